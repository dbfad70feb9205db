"""MySQL 8."""

from functools import partial
from operator import and_, lshift, or_, rshift, xor
from typing import TYPE_CHECKING, Any

from rowsieve.sql.dialects import dates, paths
from rowsieve.sql.functions import documents, patterns, strings
from rowsieve.sql.functions.documents import MISSING
from rowsieve.sql.functions.table import Family
from rowsieve.sql.tree import Expr, const
from rowsieve.sql.types import BIGINT, INTEGER, Json
from rowsieve.sql.values.documents import dump
from rowsieve.sql.values.numbers import EXACT, to_integer

if TYPE_CHECKING:
    from rowsieve.sql.calls import Calls

family = Family("Further functions", "mysql")


def _substring(text: str, start: int, length: int | None = None) -> str:
    if not start or abs(start) > len(text):
        return ""
    return text[start - (start > 0) :][: None if length is None else max(length, 0)]


def _trim(leading: bool, trailing: bool, text: str, part: str) -> str:
    """It removes repeats of a whole text, not a set of characters."""
    start, end = 0, len(text)
    while part and leading and text.startswith(part, start):
        start += len(part)
    while part and trailing and text.endswith(part, start, end):
        end -= len(part)
    return text[start:end]


def _pad(left: bool, text: str, length: int, fill: str) -> str | None:
    return None if length < 0 else "" if not fill and length > len(text) else strings.pad(left, text, length, fill)


def _bits(operation: Any, *args: Any) -> Any:
    """On unsigned 64-bit integers."""
    a, *rest = (to_integer(arg) % 2**64 for arg in args)
    rest = [min(rest[0], 64)] if operation in (lshift, rshift) else rest
    return EXACT.create_decimal(operation(a, *rest) % 2**64)


def _unquote(document: Json) -> str:
    return document.value if isinstance(document.value, str) else dump(document.value)


def _contains(value: Any, wanted: Any) -> bool:
    if isinstance(value, list):
        return all(
            any(_contains(item, each) for item in value) for each in (wanted if isinstance(wanted, list) else [wanted])
        )
    if isinstance(value, dict) and isinstance(wanted, dict):
        return all(key in value and _contains(value[key], item) for key, item in wanted.items())
    return documents.contains(value, wanted, False)


def _at(measure: Any, document: Json, path: str = "$") -> Any:
    value = paths.follow(document, path, True)
    return None if value is MISSING else measure(value)


@family.macro("xor(any, any) bool")
def _xor(rules: "Calls", a: Expr, b: Expr) -> Expr:
    return rules.compare("<>", rules.condition(a), rules.condition(b))


@family.macro("field(any, any...) int")
def _field(rules: "Calls", value: Expr, *items: Expr) -> Expr:
    positions = [const(index, INTEGER) for index in range(len(items) + 1)]
    return rules.case([rules.compare("=", value, item) for item in items], positions[1:], positions[0])


family.same_as("length(text) int", "octet_length(a)")
family.define("ascii(text) int", lambda text: text.encode()[0] if text else 0)
family.define("substring|substr|mid(text, int, int?) text", _substring)
family.define("lpad(text, int, text) text", partial(_pad, True))
family.define("rpad(text, int, text) text", partial(_pad, False))
family.define("strcmp(text, text) int", lambda a, b: (a > b) - (a < b))
family.define("hex(bytea) text", lambda data: data.hex().upper())
family.define("hex(text) text", lambda text: text.encode().hex().upper())
family.define("hex(bigint) text", lambda number: f"{number % 2**64:X}")
for _side in ("both", "leading", "trailing"):
    family.define(f"trim {_side}(text, text) text", partial(_trim, _side != "trailing", _side != "leading"))
for _symbol, _operation in (("&", and_), ("|", or_), ("#", xor), ("<<", lshift), (">>", rshift)):
    family.define(f"{_symbol}(numeric, numeric) numeric", partial(_bits, _operation))
family.define("bit_not(numeric) numeric", partial(_bits, int.__invert__))
family.define("unsigned(numeric) numeric", partial(_bits, int))
family.macro("unsigned(text) numeric")(lambda rules, text: rules.call("unsigned", rules.convert(text, BIGINT)))

family.define("regexp_like|~(text, text, text?) bool", partial(patterns.search, "mysql"), probe=True)
family.define("regexp_substr(text, text, int?, int?, text?) text", partial(patterns.substr, "mysql"), probe=True)
family.define("regexp_instr(text, text, int?, int?, int?, text?) int", partial(patterns.instr, "mysql"), probe=True)
family.define(
    "regexp_replace(text, text, text, int?, int?, text?) text", partial(patterns.replace, "mysql"), probe=True
)

family.same_as("sysdate|utc_timestamp|localtime() timestamp", "now()::timestamp")
family.same_as("now|sysdate|utc_timestamp|current_timestamp(int) timestamp", "now()::timestamp")
family.same_as("curdate|utc_date() date", "current_date")
family.same_as("curtime|current_time|utc_time() time", "localtime")
family.same_as("date(date) date", "a")
family.same_as("time(timestamp) time", "a::time")
family.same_as("dayname(date) text", "to_char(a, 'FMDay')")
family.same_as("monthname(date) text", "to_char(a, 'FMMonth')")
family.same_as("to_days(date) int", "a - DATE '1970-01-01' + 719528")
family.same_as("unix_timestamp() bigint", "floor(extract(epoch FROM now()))::bigint")
family.same_as(
    "unix_timestamp(timestamp) numeric", "greatest(trim_scale(extract(epoch FROM a)), 0) + 0 * extract(year FROM a)"
)
family.same_as("from_unixtime(double) timestamp", "CASE WHEN a >= 0 THEN to_timestamp(a)::timestamp END")
family.same_as("time_to_sec(time) bigint", "trunc(extract(epoch FROM a))::bigint")
for _names, _op in (("date_add|adddate", "+"), ("date_sub|subdate", "-")):
    family.macro(f"{_names}(any, interval) timestamp")(partial(dates.shifted, _op))
    family.macro(f"{_names.split('|')[1]}(any, int) timestamp")(
        partial(
            lambda op, rules, value, days: dates.shifted(op, rules, value, rules.sql("INTERVAL '1 day' * a", days)), _op
        )
    )

family.define("json_extract|->(jsonb, text) jsonb", partial(_at, Json), probe=True)
family.define("->>(jsonb, text) text", partial(_at, lambda value: _unquote(Json(value))), probe=True)
family.define("json_unquote(jsonb) text", _unquote)
family.define("json_value(jsonb, text) text", partial(_at, paths.scalar_text), probe=True)
family.define("json_length(jsonb, text?) int", partial(_at, lambda v: len(v) if isinstance(v, dict | list) else 1))
family.define(
    "json_contains(jsonb, jsonb, text?) bool",
    lambda d, wanted, path="$": _at(partial(_contains, wanted=wanted.value), d, path),
)
family.macro("member of(any, jsonb) bool")(
    lambda rules, value, array: rules.sql("a @> b", array, documents.to_jsonb(rules, value))
)
family.macro("json_array(any?...) jsonb")(documents.build_array)
family.macro("json_object(any?...) jsonb")(documents.build_object)
for _name in ("json_extract", "->", "->>", "json_value"):  # a text column may hold JSON
    family.macro(f"{_name}(text, text) jsonb")(
        partial(lambda name, rules, text, path: rules.call(name, rules.sql("a::jsonb", text), path), _name)
    )
