"""Text and conditional functions that several dialects share."""

from typing import TYPE_CHECKING

from rowsieve.sql.functions import conditional, strings
from rowsieve.sql.functions.table import OTHERS, Family
from rowsieve.sql.tree import Expr, negation
from rowsieve.sql.values.regex import compile_like

if TYPE_CHECKING:
    from rowsieve.sql.calls import Calls

family = Family("Text", OTHERS)
choices = Family("Conditional", OTHERS)


def locate(part: str, text: str, start: int = 1) -> int:
    return text.find(part, start - 1) + 1 if start > 0 else 0


def _substring(text: str, start: int, length: int | None = None) -> str:
    """A negative start counts from the end, and 0 is 1."""
    first = start - 1 if start > 0 else len(text) + start if start else 0
    return text[max(first, 0) : None if length is None else max(first + max(length, 0), 0)]


def _substring_index(text: str, separator: str, count: int) -> str:
    parts = text.split(separator) if separator and count else []
    return separator.join(parts[:count] if count > 0 else parts[count:])


def _find_in_set(item: str, listed: str) -> int:
    items = listed.split(",") if listed else []
    return items.index(item) + 1 if item in items else 0


@choices.macro("if(any, any, any) T", only="mysql")
@choices.macro("iif(any, any, any) T", only="tsql")
@choices.macro("iff|if(any, any, any) T", only="snowflake databricks")
def _if(rules: "Calls", condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    return rules.case([condition], [then], otherwise)


@choices.macro("decode(any, any, any...) T", only="snowflake databricks")
def _decode(rules: "Calls", value: Expr, *rest: Expr) -> Expr:
    matches = [negation(rules.distinct(value, choice)) for choice in rest[:-1:2]]
    return rules.case(matches, rest[1::2], rest[-1] if len(rest) % 2 else rules.sql("NULL"))


choices.macro("ifnull(any, any) T", only="mysql")(conditional.coalesce)
choices.macro("ifnull|nvl(any, any) T", only="snowflake databricks")(conditional.coalesce)
choices.macro("nvl2(any, any, any) T", only="snowflake databricks")(
    lambda rules, value, then, otherwise: rules.case([rules.test(value, None)], [otherwise], then)
)
choices.same_as("isnull(any) bool", "a IS NULL", only="mysql databricks")
choices.same_as("zeroifnull(any) T", "coalesce(a, 0)", only="snowflake databricks")
choices.same_as("nullifzero(any) T", "nullif(a, 0)", only="snowflake databricks")
choices.macro("equal_null(any, any) bool", only="snowflake databricks")(
    lambda rules, a, b: negation(rules.distinct(a, b))
)

_NOT_TSQL = "mysql snowflake databricks"
family.define("concat(out...) text", lambda *parts: "".join(parts), only=_NOT_TSQL)
family.define(
    "concat_ws(text, out...) text", strings.concat_ws, only="mysql databricks", strict=False, sql="concat_ws({all})"
)
family.same_as("||(text, text) text", "a || b", only="tsql snowflake databricks")
family.same_as("char_length|character_length(text) int", "length(a)", only=_NOT_TSQL)
family.same_as("length|len(text) int", "length(a)", only="snowflake databricks")
family.same_as("octet_length(text) int", "octet_length(a)", only=_NOT_TSQL)
family.same_as("length|octet_length(bytea) int", "length(a)", only=_NOT_TSQL)
family.same_as("lcase(text) text", "lower(a)", only="mysql databricks")
family.same_as("ucase(text) text", "upper(a)", only="mysql databricks")
family.same_as("left(text, int) text", "CASE WHEN b < 0 THEN left(a, 0) ELSE left(a, b) END", only=_NOT_TSQL)
family.same_as("right(text, int) text", "CASE WHEN b < 0 THEN left(a, 0) ELSE right(a, b) END", only=_NOT_TSQL)
family.define("substr|substring(text, int, int?) text", _substring, only="snowflake databricks")
family.define("substring_index(text, text, int) text", _substring_index, only="mysql databricks")
family.define("find_in_set(text, text) int", _find_in_set, only="mysql databricks")
family.define("locate|position|charindex(text, text, int?) int", locate, only=_NOT_TSQL)
family.same_as("instr(text, text) int", "strpos(a, b)", only="mysql databricks")
family.same_as("repeat(text, int) text", "repeat(a, b)", only=_NOT_TSQL)
family.same_as("space(int) text", "repeat(' ', a)", only=_NOT_TSQL)
family.same_as("md5(text) text", "md5(a)", only=_NOT_TSQL)
family.same_as("contains(text, text) bool", "strpos(a, b) > 0", only="snowflake databricks")
family.same_as("startswith(text, text) bool", "starts_with(a, b)", only="snowflake databricks")
family.same_as("endswith(text, text) bool", "right(a, length(b)) = b", only="snowflake databricks")
for _name, _side in (("trim|btrim", "both"), ("ltrim", "leading"), ("rtrim", "trailing")):
    _own = _name[-5:]
    family.same_as(f"{_name}(text) text", f"{_own}(a)")
    family.same_as(f"{_name}(text, text) text", f"{_own}(a, b)", only="tsql snowflake")
    family.same_as(f"trim {_side}(text, text) text", f"{_own}(a, b)", only="tsql snowflake databricks")

patterns = Family("Patterns", OTHERS)
patterns.same_as("like(text, text) bool", "a LIKE b", only="mysql databricks")
patterns.same_as("like(text, text) bool", "a LIKE b ESCAPE ''", only="snowflake")
patterns.same_as("like(text, text, text) bool", "a LIKE b ESCAPE c", only=_NOT_TSQL)
patterns.same_as("ilike(text, text) bool", "a ILIKE b", only="databricks")
patterns.same_as("ilike(text, text) bool", "a ILIKE b ESCAPE ''", only="snowflake")
patterns.same_as("ilike(text, text, text) bool", "a ILIKE b ESCAPE c", only="snowflake databricks")
patterns.define(
    "like(text, text, text?) bool",
    lambda text, pattern, escape="": compile_like(pattern, escape, True)(text),
    only="tsql",
    probe=True,
)
