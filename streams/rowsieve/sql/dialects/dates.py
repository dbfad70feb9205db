"""Dates and times outside PostgreSQL. Weeks start as each database has it by default."""

import re
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING

from rowsieve.sql.conversions import describe, is_inferred
from rowsieve.sql.diagnostics import Refusal, brief
from rowsieve.sql.functions import intervals
from rowsieve.sql.functions.table import OTHERS, Family
from rowsieve.sql.tree import Expr, Function, const
from rowsieve.sql.types import BIGINT, INSTANTS, INTEGERS, INTERVAL, TEXT, TIMESTAMP, Kind
from rowsieve.sql.values import calendar as cal
from rowsieve.sql.values.calendar import DAY
from rowsieve.sql.values.numbers import quotient
from rowsieve.sql.values.timetext import require_finite

if TYPE_CHECKING:
    from rowsieve.sql.calls import Calls

family = Family("Dates and times", OTHERS)
_LENGTHS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond")
_ALIASES = {
    "mysql": "",
    "tsql": "year yy yyyy, quarter qq q, month mm m, dayofyear dy y, day dd d, week wk ww, dayofweek weekday dw w, "
    "hour hh, minute mi n, second ss s, millisecond ms, microsecond mcs, weekiso iso_week isowk isoww",
    "snowflake": "year y yy yyy yyyy yr yrs, quarter q qtr qtrs, month mm mon mons, day d dd dayofmonth, "
    "week w wk weekofyear woy wy, weekiso week_iso, dayofweek weekday dow dw, dayofweekiso weekday_iso dow_iso, "
    "dayofyear yearday doy dy, hour h hh hr hrs, minute m mi min mins, second s sec secs, millisecond ms msec, "
    "microsecond us usec, epoch epoch_second epoch_seconds",
    "databricks": "year y yr yrs yyyy yy, quarter qtr, month mon mons mm, day d dd, week w, dayofweek dow, "
    "dayofweekiso dow_iso dayofweek_iso, dayofyear doy, hour h hr hrs, minute m min mins, second s sec secs",
}
_UNITS = {
    dialect: {form: unit for unit in _LENGTHS for form in (unit, f"{unit}s")}
    | {alias: group.split()[0] for group in groups.split(", ") for alias in group.split()}
    for dialect, groups in _ALIASES.items()
}
_PARTS = {unit: f"extract({unit} FROM a)" for unit in ("year", "quarter", "month", "week", "day", "hour", "minute")} | {
    "second": "floor(extract(second FROM a))",
    "dayofyear": "extract(doy FROM a)",
    "dayofweek": "extract(dow FROM a) + 1",
    "dayofweekiso": "extract(isodow FROM a)",
    "weekiso": "extract(week FROM a)",
    "epoch": "floor(extract(epoch FROM a))",
    "millisecond": "floor(extract(millisecond FROM a)) % 1000",
    "microsecond": "extract(microsecond FROM a) % 1000000",
}
_OWN_PARTS = {
    ("snowflake", "dayofweek"): "extract(dow FROM a)",
    ("mysql", "week"): "floor((extract(doy FROM a) + 6 - extract(dow FROM a)) / 7)",
    ("tsql", "week"): "floor((extract(doy FROM a) + 12 - extract(dow FROM a)) / 7)",
}
_FORMATS = {
    "mysql": "%Y YYYY, %y YY, %m MM, %c FMMM, %d DD, %e FMDD, %H HH24, %k FMHH24, %h HH12, %I HH12, %i MI, %s SS, "
    "%S SS, %f US, %p AM, %M FMMonth, %b Mon, %W FMDay, %a Dy, %j DDD, %T HH24:MI:SS, %v IW, %x IYYY",
    "snowflake": "YYYY YYYY, YY YY, MMMM FMMonth, MON Mon, MM MM, DD DD, DY Dy, HH24 HH24, HH12 HH12, HH HH24, "
    "MI MI, SS SS, AM AM, PM AM, FF3 MS, FF6 US",
    "databricks": "yyyy YYYY, yy YY, MMMM FMMonth, MMM Mon, MM MM, M FMMM, dd DD, d FMDD, HH HH24, hh HH12, mm MI, "
    "ss SS, SSSSSS US, SSS MS, EEEE FMDay, EEE Dy, E Dy, a AM",
    "tsql": "yyyy YYYY, yy YY, MMMM FMMonth, MMM Mon, MM MM, dddd FMDay, ddd Dy, dd DD, HH HH24, hh HH12, mm MI, "
    "ss SS, fff MS, tt AM",
}


def _unit(rules: "Calls", literal: Expr, allowed: Collection[str]) -> str:
    unit = _UNITS[rules.dialect].get(literal.value.lower())
    if unit is None or unit not in allowed:
        raise Refusal(
            f"{brief(literal.value)} is no unit for this; use year, month, day, hour or the like", literal.span
        )
    return unit


def instant(rules: "Calls", value: Expr) -> Expr:
    """A date or a timestamp, from whatever the dialect reads as one."""
    if value.kind in INSTANTS:
        return value
    if value.kind is Kind.UNKNOWN and value.op == "const" and len(value.value or "") <= 10 and rules.dialect == "mysql":
        return rules.sql("a::date", value)
    if value.kind in (Kind.UNKNOWN, Kind.TEXT) and not is_inferred(value):
        return rules.convert(value, TIMESTAMP)
    if value.kind in INTEGERS and rules.dialect == "tsql" and not is_inferred(value):
        return rules.sql("(DATE '1900-01-01' + a::int)::timestamp", value)
    raise rules.mismatch(f"{describe(value)} is no date or timestamp", "cast it", value)


def shifted(op: str, rules: "Calls", value: Expr, by: Expr) -> Expr:
    """A date stays a date if it moves by whole days."""
    value = instant(rules, value)
    unit = by if by.op != "call" or not by.value.name.startswith("*(interval") else by.args[0]
    whole_days = unit.op == "const" and not (unit.value and unit.value.micros)
    return rules.sql(f"(a {op} b)::date" if value.kind is Kind.DATE and whole_days else f"a {op} b", value, by)


@family.macro("dateadd|timestampadd|timeadd|date_add(unit, numeric, any) timestamp", only="snowflake databricks")
@family.macro("timestampadd(unit, numeric, any) timestamp", only="mysql")
@family.macro("dateadd(unit, numeric, any) timestamp", only="tsql")
def _add(rules: "Calls", literal: Expr, amount: Expr, value: Expr) -> Expr:
    unit = _unit(rules, literal, (*_LENGTHS, "dayofyear", "dayofweek"))
    if amount.op == "call" and amount.value.name == "cast(int) numeric":
        amount = amount.args[0]
    by = rules.sql("b * a::float8", rules.convert(amount, BIGINT), intervals.one(unit if unit in _LENGTHS else "day"))
    value = instant(rules, value)
    keeps_date = value.kind is Kind.DATE and unit not in _LENGTHS[5:] and rules.dialect != "databricks"
    return rules.sql("(a + b)::date" if keeps_date else "a + b", value, by)


def _boundaries(unit: str, first_weekday: int, start: int, end: int) -> int:
    def period(micros: int) -> int:
        if unit in cal.MICROS_IN:
            return require_finite(micros) // cal.MICROS_IN[unit]
        year, month, _ = cal.civil(require_finite(micros) // DAY)
        return (
            (micros // DAY + 4 - first_weekday) // 7
            if unit == "week"
            else (year * 12 + month - 1) // cal.MONTHS_IN[unit]
        )

    return period(end) - period(start)


def _whole_units(unit: str, start: int, end: int) -> int:
    if unit not in cal.MONTHS_IN:
        return quotient(require_finite(end) - require_finite(start), cal.MICROS_IN.get(unit, 7 * DAY))
    return quotient(intervals.age(end, start).months, cal.MONTHS_IN[unit])


@family.macro("datediff|timestampdiff|timediff|date_diff(unit, any, any) bigint", only="snowflake databricks")
@family.macro("timestampdiff(unit, any, any) bigint", only="mysql")
@family.macro("datediff|datediff_big(unit, any, any) bigint", only="tsql")
def _difference(rules: "Calls", literal: Expr, start: Expr, end: Expr) -> Expr:
    unit = _unit(rules, literal, _LENGTHS)
    name, impl = f"whole {unit}s", partial(_whole_units, unit)
    if rules.dialect in ("tsql", "snowflake"):
        name, impl = f"{unit} boundaries@{rules.dialect}", partial(_boundaries, unit, int(rules.dialect == "snowflake"))
    args = [rules.convert(instant(rules, value), TIMESTAMP) for value in (start, end)]
    return rules.apply(Function(name, impl, monotone=(0, 1), steps=unit != "microsecond"), args, BIGINT)


def _part(unit: str, rules: "Calls", value: Expr) -> Expr:
    if value.kind is not Kind.TIME:
        value = instant(rules, value)
        value = rules.convert(value, TIMESTAMP) if unit in _LENGTHS[5:] else value
    elif rules.dialect == "mysql":  # its TIME may be negative
        return rules.sql(f"abs({_PARTS[unit].replace('floor', 'trunc')})::int", rules.convert(value, INTERVAL))
    sql = _OWN_PARTS.get((rules.dialect, unit), _PARTS[unit])
    return rules.sql(f"({sql})::{'bigint' if unit == 'epoch' else 'int'}", value)


@family.macro("extract|date_part(unit, any) int", only="snowflake databricks")
@family.macro("extract(unit, any) int", only="mysql")
@family.macro("datepart(unit, any) int", only="tsql")
def _named_part(rules: "Calls", literal: Expr, value: Expr) -> Expr:
    unit = _unit(rules, literal, _PARTS)
    if (rules.dialect, unit) == ("databricks", "second"):
        return rules.sql("extract(second FROM a::timestamp)", instant(rules, value))
    return _part(unit, rules, value)


@family.macro("date_trunc(unit, any) timestamp", only="snowflake databricks")
@family.macro("datetrunc(unit, any) timestamp", only="tsql")
def truncated(rules: "Calls", literal: Expr, value: Expr) -> Expr:
    unit, value = _unit(rules, literal, _LENGTHS), instant(rules, value)
    sql = f"date_trunc('{unit}', a::timestamp)"
    if (rules.dialect, unit) == ("tsql", "week"):
        sql = "date_trunc('week', a + INTERVAL '1 day') - INTERVAL '1 day'"
    return rules.sql(f"({sql})::date" if value.kind is Kind.DATE and rules.dialect != "databricks" else sql, value)


def template(rules: "Calls", literal: Expr) -> Expr:
    """The dialect's format for dates as one of to_char's."""
    if literal.op != "const" or literal.is_null:
        raise Refusal("the format must be a literal", literal.span)
    fields = dict(pair.split() for pair in _FORMATS[rules.dialect].split(", "))
    text, parts = literal.value.upper() if rules.dialect == "snowflake" else literal.value, []
    runs = {"mysql": "%.", "snowflake": "|".join(fields)}.get(rules.dialect, r"([A-Za-z])\1*")
    for found in re.finditer(f"(?s){runs}|.", text):
        if found[0] not in fields and not re.fullmatch("[-/:., _T]" if len(text) > 1 else "", found[0]):
            raise Refusal(f"the format's {brief(found[0])} is not supported; use the date's parts", literal.span)
        parts.append(fields.get(found[0], found[0]))
    return const(
        "".join(
            part + '""' * (part[-1] == following[:1]) for part, following in zip(parts, [*parts[1:], ""], strict=False)
        ),
        TEXT,
    )


@family.macro("date_format(any, text) text", only="mysql databricks")
@family.macro("to_char|to_varchar(any, text) text", only="snowflake")
@family.macro("format(any, text) text", only="tsql")
def _format(rules: "Calls", value: Expr, literal: Expr) -> Expr:
    return rules.sql("to_char(a, b)", instant(rules, value), template(rules, literal))


for _names, _result, _dialects in (
    ("to_date|date", "date", "snowflake databricks"),
    ("to_timestamp|to_timestamp_ntz", "timestamp", "snowflake databricks"),
    ("str_to_date", "timestamp", "mysql"),
):
    family.macro(f"{_names}(text, text) {_result}", only=_dialects)(
        partial(
            lambda result, rules, text, form: rules.sql(f"to_{result}(a, b)::{result}", text, template(rules, form)),
            _result,
        )
    )
    family.macro(f"{_names.replace('str_to_date', 'timestamp')}(any) {_result}", only=_dialects)(
        partial(lambda result, rules, value: rules.sql(f"a::{result}", instant(rules, value)), _result)
    )
for _name in ("year", "month", "day"):
    family.macro(f"{_name}(any) int")(partial(_part, _name))
_NOT_TSQL = "mysql snowflake databricks"
for _name in ("quarter", "week", "hour", "minute", "second", "dayofweek", "dayofyear"):
    family.macro(f"{_name}(any) int", only=_NOT_TSQL)(partial(_part, _name))
family.macro("dayofmonth(any) int", only=_NOT_TSQL)(partial(_part, "day"))
family.macro("weekofyear|weekiso(any) int", only=_NOT_TSQL)(partial(_part, "weekiso"))
family.macro("dayofweekiso(any) int", only="snowflake")(partial(_part, "dayofweekiso"))
family.macro("microsecond(any) int", only="mysql")(partial(_part, "microsecond"))
family.same_as("weekday(date) int", "extract(isodow FROM a)::int - 1", only="mysql databricks")
family.same_as("last_day|eomonth(date) date", "(date_trunc('month', a) + INTERVAL '1 month')::date - 1")
family.same_as("datediff(date, date) int", "a - b", only="mysql databricks")
for _op in "+-":
    for _t in ("date", "timestamp", "timestamptz"):
        family.macro(f"{_op}({_t}, interval) {_t}", only=_NOT_TSQL)(partial(shifted, _op))
    family.same_as(f"{_op}(date, int) date", f"a {_op} b", only="snowflake databricks")
    family.same_as(f"{_op}(timestamp, int) timestamp", f"a {_op} b * INTERVAL '1 day'", only="tsql")
    family.same_as(f"{_op}(interval, interval) interval", f"a {_op} b", only="databricks")
family.macro("+(interval, any) timestamp", only=_NOT_TSQL)(lambda rules, by, value: shifted("+", rules, value, by))
family.same_as("-(date, date) int", "a - b", only="snowflake")
family.same_as("-(timestamp, timestamp) interval", "a - b", only="databricks")
