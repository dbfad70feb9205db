"""Dates, times and intervals, from each form in which Debezium sends them. Bad input raises one of `MALFORMED`."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Any

from rowsieve.core.records.numbers import integer
from rowsieve.core.records.wire import Convert
from rowsieve.sql.types import INFINITY, Interval

DAY = 86_400_000_000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_MICROSECOND = timedelta(microseconds=1)
_EPOCH_DAY = EPOCH.toordinal()
_CYCLE_YEARS, _CYCLE_DAYS = 400, 146097
_WORDS = {"infinity": INFINITY, "-infinity": -INFINITY}

# PostgreSQL's infinities arrive as its JDBC driver's marks, which overflow in dates: one way in a snapshot, another
# in the stream.
_LATEST, _EARLIEST = 9223372036825200000, -9223372036832400000
_INFINITE_DAYS = {-2147472692: INFINITY, -622191234: INFINITY, -2147472691: -INFINITY, -625821272: -INFINITY}

_DATE = r"([-+]?\d{4,9})-(\d\d)-(\d\d)"
_CLOCK = r"(\d\d):(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?"
_ZONE = r"(?:Z|([-+])(\d\d)(?::(\d\d)(?::(\d\d))?)?)?"
_ISO_DATE = re.compile(f"{_DATE}Z?", re.ASCII)
_ISO_TIME = re.compile(_CLOCK + _ZONE, re.ASCII)
_ISO_INTERVAL = re.compile(
    r"P(?=.)(?:(-?\d+)Y)?(?:(-?\d+)M)?(?:(-?\d+)D)?(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?)(\d+)(?:\.(\d{1,9}))?S)?)?",
    re.ASCII,
)


def days(wire: Any) -> int:
    return _INFINITE_DAYS.get(integer(wire), wire)


def micros_from(digits: int) -> Convert:
    """For a count of seconds with 3, 6 or 9 fractional digits. What is finer than a microsecond is cut off."""
    factor, divisor = (1000 if digits == 3 else 1), (1000 if digits == 9 else 1)

    def convert(wire: Any) -> int:
        count = integer(wire) * factor
        if _EARLIEST < count < _LATEST:
            return count // divisor
        return INFINITY if count > 0 else -INFINITY

    return convert


def duration_from(digits: int) -> Convert:
    micros = micros_from(digits)
    return lambda wire: Interval(0, 0, micros(wire))


def iso_date(text: str) -> int:
    if text in _WORDS:
        return _WORDS[text]
    year, month, day = map(int, _groups(_ISO_DATE, text))
    cycles, year = divmod(year - 1, _CYCLE_YEARS)  # Python's dates end at the years 1 and 9999
    count = date(year + 1, month, day).toordinal() - _EPOCH_DAY + cycles * _CYCLE_DAYS
    return _INFINITE_DAYS.get(count, count) if abs(count) < 2**32 else days((count + 2**31) % 2**32 - 2**31)


def iso_time(text: str) -> int:
    """In UTC."""
    clock, offset = _clock(text)
    return (clock - offset) % DAY if offset else clock


def iso_timestamp(text: str) -> int:
    """In UTC, which a text without a zone is taken to be in."""
    if text[-1:] == "Z" and text[10:11] == "T":
        try:
            return (datetime.fromisoformat(text) - EPOCH) // _MICROSECOND
        except ValueError:
            pass
    if text in _WORDS:
        return _WORDS[text]
    day, _, rest = text.replace(" ", "T").partition("T")
    clock, offset = _clock(rest)
    count = iso_date(day) * DAY + clock - offset
    return INFINITY if count >= _LATEST else -INFINITY if count <= _EARLIEST else count


def iso_interval(text: str) -> Interval:
    *whole, sign, seconds, fraction = _groups(_ISO_INTERVAL, text)
    years, months, day_count, hours, minutes = (int(part or 0) for part in whole)
    rest = _micros("", "", seconds, fraction)
    return Interval(years * 12 + months, day_count, (hours * 60 + minutes) * 60_000_000 + (-rest if sign else rest))


def _clock(text: str) -> tuple[int, int]:
    hours, minutes, seconds, fraction, sign, *zone = _groups(_ISO_TIME, text)
    if minutes > "59" or seconds > "59":
        raise ValueError("not a time")
    offset = _micros(*zone)
    return _micros(hours, minutes, seconds, fraction), -offset if sign == "-" else offset


def _micros(hours: str, minutes: str, seconds: str, fraction: str = "") -> int:
    whole = (int(hours or 0) * 60 + int(minutes or 0)) * 60 + int(seconds or 0)
    return whole * 1_000_000 + int(fraction[:6].ljust(6, "0"))


def _groups(pattern: re.Pattern[str], text: str) -> tuple[str, ...]:
    match = pattern.fullmatch(text)
    if match is None:
        raise ValueError("not in ISO 8601")
    return match.groups("")
