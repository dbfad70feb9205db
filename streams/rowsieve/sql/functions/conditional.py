"""Conditional expressions and tests."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from rowsieve.sql.functions.table import ALL, Family
from rowsieve.sql.tree import Expr, Function, Range, const
from rowsieve.sql.types import Kind
from rowsieve.sql.values.order import Key, key_for

if TYPE_CHECKING:
    from rowsieve.sql.calls import Calls

family = Family("Conditional")


@family.macro("coalesce(any...) T", only=ALL)
def coalesce(rules: "Calls", *args: Expr) -> Expr:
    return rules.coalesce(args)


@family.macro("nullif(any, any) T", only=ALL)
def nullif(rules: "Calls", a: Expr, b: Expr) -> Expr:
    left, right = rules.comparable(a, b)
    # PostgreSQL returns the first value as its = operator takes it, and that mixes widths of integers and of floats.
    promoted = a.kind is not Kind.REAL and left.kind in (Kind.NUMERIC, Kind.DOUBLE, Kind.TEXT)
    result = left if a.kind is Kind.UNKNOWN or (promoted and rules.dialect == "postgres") else a
    if result is not left or a.clock or b.clock:
        return rules.case([rules.compare("=", a, b)], [const(None, result.type)], result)
    key = key_for(left.type)
    function = Function(
        "nullif", lambda x, y: None if x is None or (y is not None and key(x) == key(y)) else x, "nullif({all})", False
    )
    return rules.apply(function, [left, right], left.type)


def extreme(pick: Callable[..., Any], key: Key, *values: Any) -> Any:
    return pick((value for value in values if value is not None), key=key, default=None)


def _extreme_bounds(pick: Callable[..., Any], *ranges: Range) -> Range | None:
    lows, highs = zip(*[each for each in ranges if each[0] is not None], strict=True)
    return (pick(lows), pick(highs)) if isinstance(lows[0], int) else None


for _name, _pick in (("greatest", max), ("least", min)):
    family.define(
        f"{_name}(T...) T",
        partial(extreme, _pick),
        only="postgres tsql databricks",
        keyed="<",
        strict=False,
        bounds=partial(_extreme_bounds, _pick),
    )
    family.define(
        f"{_name}(T...) T",
        partial(extreme, _pick),
        only="mysql snowflake",
        keyed="<",
        bounds=partial(_extreme_bounds, _pick),
    )
family.define("num_nulls(any...) int", lambda *values: sum(value is None for value in values), strict=False)
family.define("num_nonnulls(any...) int", lambda *values: sum(value is not None for value in values), strict=False)
