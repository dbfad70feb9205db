"""SQL Server."""

from functools import partial
from typing import TYPE_CHECKING

from rowsieve.errors import EvaluationError
from rowsieve.sql.diagnostics import Refusal
from rowsieve.sql.dialects import dates, paths, texts
from rowsieve.sql.functions import patterns, strings
from rowsieve.sql.functions.table import Family, share
from rowsieve.sql.tree import Expr, const
from rowsieve.sql.types import INSTANTS, TEXT, Kind
from rowsieve.sql.values.documents import read_json
from rowsieve.sql.values.regex import like_source

if TYPE_CHECKING:
    from rowsieve.sql.calls import Calls

family = Family("Further functions", "tsql")
_STYLES = {
    23: "YYYY-MM-DD",
    101: "MM/DD/YYYY",
    102: "YYYY.MM.DD",
    103: "DD/MM/YYYY",
    104: "DD.MM.YYYY",
    105: "DD-MM-YYYY",
    108: "HH24:MI:SS",
    110: "MM-DD-YYYY",
    111: "YYYY/MM/DD",
    112: "YYYYMMDD",
    120: "YYYY-MM-DD HH24:MI:SS",
}


@family.macro("isnull(any, any) T")
def _isnull(rules: "Calls", value: Expr, fallback: Expr) -> Expr:
    """Unlike COALESCE, it gives the fallback the first value's type."""
    if value.kind is Kind.UNKNOWN:
        return rules.coalesce([value, fallback])
    rules.comparison_type(value, fallback, "=")
    fallback = rules.cast(fallback, value.type)
    return value if value.op == "const" and not value.is_null else Expr("coalesce", value.type, (value, fallback))


@family.macro("convert(any, int) text")
def _styled(rules: "Calls", value: Expr, style: Expr) -> Expr:
    """What CONVERT's third argument does to the value before the cast."""
    if style.op != "const" or style.value not in _STYLES:
        raise Refusal(f"this style is not supported; use one of {', '.join(map(str, _STYLES))}", style.span)
    template = const(_STYLES[style.value][: 10 if value.kind is Kind.DATE else None], TEXT)
    if value.kind in INSTANTS:
        return rules.sql("to_char(a, b)", value, template)
    return rules.sql("a::timestamp" if style.value in (23, 120) else "to_timestamp(a, b)::timestamp", value, template)


@family.macro("datename(unit, any) text")
def _datename(rules: "Calls", unit: Expr, value: Expr) -> Expr:
    named = dict.fromkeys(("month", "mm", "m"), "FMMonth") | dict.fromkeys(("weekday", "dw", "w"), "FMDay")
    if unit.value.lower() in named:
        return rules.sql("to_char(a, b)", dates.instant(rules, value), const(named[unit.value.lower()], TEXT))
    return rules.convert(rules.call("datepart", unit, value), TEXT)


def _patindex(pattern: str, text: str) -> int:
    source = like_source(pattern.lstrip("%"), "", True)
    return patterns.instr("tsql", text, f"(?s){'' if pattern.startswith('%') else '^'}{source}$")


def _stuff(text: str, start: int, length: int, new: str | None) -> str | None:
    if None in (text, start, length) or not 0 < start <= len(text) or length < 0:
        return None
    return strings.overlay(text, new or "", start, length)


def _json_value(text: str, path: str) -> str | None:
    paths.steps(path)
    try:
        value = paths.follow(read_json(text or "null"), path)
    except ValueError:
        raise EvaluationError("the text is not valid JSON") from None
    return None if isinstance(value, dict | list) else paths.scalar_text(value)


family.same_as("+(text, text) text", "a || b")
family.define("concat(out...) text", partial(strings.concat_ws, ""), strict=False, sql="concat({all})")
family.define("concat_ws(text, out...) text", lambda by, *parts: strings.concat_ws(by or "", *parts), strict=False)
family.same_as("len(text) int", "length(rtrim(a))")
family.same_as("left(text, int) text", "substr(a, 1, b)")
family.same_as("right(text, int) text", "reverse(substr(reverse(a), 1, b))")
family.same_as("substring(text, int, int) text", "substr(a, b, c)")
family.same_as("replicate(text, int) text", "CASE WHEN b >= 0 THEN repeat(a, b) END")
family.same_as("space(int) text", "CASE WHEN a >= 0 THEN repeat(' ', a) END")
family.same_as("unicode|ascii(text) int", "ascii(nullif(a, ''))")
family.same_as("nchar|char(int) text", "chr(a)")
family.define(
    "charindex(text, text, int?) int",
    lambda part, text, start=1: texts.locate(part, text, max(start, 1)) if part else 0,
)
family.define("patindex(text, text) int", _patindex)
family.define("stuff(text, int, int, text) text", _stuff, strict=False)
family.define("json_value(text, text) text", _json_value, probe=True)
family.same_as("getdate|getutcdate|sysdatetime|sysutcdatetime() timestamp", "now()::timestamp")
family.same_as("sysdatetimeoffset() timestamptz", "now()")
family.same_as("datefromparts(int, int, int) date", "make_date(a, b, c)")
family.same_as("eomonth(date, int) date", "(date_trunc('month', a) + (b + 1) * INTERVAL '1 month')::date - 1")
share("translate", "tsql")
