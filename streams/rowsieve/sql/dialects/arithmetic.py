"""Arithmetic and rounding outside PostgreSQL."""

import math
from collections.abc import Callable
from dataclasses import replace
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal
from functools import partial
from typing import TYPE_CHECKING, Any

from rowsieve.sql.casts import or_null
from rowsieve.sql.diagnostics import Refusal
from rowsieve.sql.functions.table import OTHERS, Family
from rowsieve.sql.tree import Expr, Function, bare, const
from rowsieve.sql.types import INTEGER, NUMERIC, Kind, SqlType
from rowsieve.sql.values import numbers
from rowsieve.sql.values.numbers import scale_of

if TYPE_CHECKING:
    from rowsieve.sql.calls import Calls

family = Family("Numbers", OTHERS)
_SIZED = "tsql databricks"  # a decimal result has a declared size there, of at most 38 digits


def _size(rules: "Calls", expr: Expr) -> tuple[int, int] | None:
    """Its precision and scale, where the types tell."""
    if expr.type.precision is not None and expr.type.scale is not None:
        return expr.type.precision, expr.type.scale
    if expr.op == "const" and isinstance(expr.value, Decimal) and expr.value.is_finite():
        return max(len(expr.value.as_tuple().digits), scale_of(expr.value)), scale_of(expr.value)
    if expr.op == "call" and expr.value.name == "cast(int) numeric":
        longest = 19 if rules.dialect == "tsql" else 20
        return {Kind.SMALLINT: 5, Kind.INTEGER: 10}.get(bare(expr.args[0]).kind, longest), 0
    if expr.op == "call" and expr.value.name in ("-(numeric)", "abs(numeric)"):
        return _size(rules, expr.args[0])
    return None


def _sized(op: str, rules: "Calls", a: Expr, b: Expr) -> Expr:
    left, right = _size(rules, a), _size(rules, b)
    if left is None or right is None:
        if op == "/":
            raise Refusal(
                f"in {rules.dialect} a quotient's digits depend on declared sizes; cast both sides to decimal(p,s)"
            )
        return rules.sql(f"a {op} b", a, b)
    (p1, s1), (p2, s2) = left, right
    scale = {"*": s1 + s2, "/": max(6, s1 + p2 + 1)}.get(op, max(s1, s2))
    whole = {"*": p1 - s1 + p2 - s2 + 1, "/": p1 - s1 + s2}.get(op, max(p1 - s1, p2 - s2) + 1)
    kept = scale
    if whole + scale > 38:
        sum_in_tsql = rules.dialect == "tsql" and op in "+-"
        kept = min(scale, 39 - whole) if sum_in_tsql else max(38 - whole, min(scale, 6))
    if op == "/":
        rounding = ROUND_DOWN if rules.dialect == "tsql" else ROUND_HALF_UP
        divide = partial(numbers.divide_to, scale=kept, rounding=rounding)
        result = rules.apply(Function(f"divide to {kept} {rounding}", divide, monotone=(0,)), [a, b], NUMERIC)
    else:
        result = rules.sql(f"a {op} b" if kept == scale else f"round(a {op} b, c)", a, b, const(kept, INTEGER))
    return replace(result, type=SqlType(Kind.NUMERIC, min(38, whole + scale), kept))


def _mysql_divide(a: Decimal, b: Decimal) -> Decimal | None:
    """With the default div_precision_increment."""
    return numbers.divide_to(a, b, min(30, scale_of(a) + 4)) if b else None


def _snowflake_divide(a: Decimal, b: Decimal) -> Decimal:
    return numbers.divide_to(a, b, max(scale_of(a), min(scale_of(a) + 6, 12)))


def _fmod(a: float, b: float) -> float:
    if not b:
        raise numbers.division_by_zero()
    return math.fmod(a, b)


def _round_double(exact: Callable[[Any], Any], x: float, digits: int = 0, rounding: str = ROUND_HALF_UP) -> float:
    return float(numbers.rescale(Decimal(exact(x)), digits, rounding))


def _mysql_round(rounder: Callable[[float], int], x: float, digits: int = 0) -> float:
    unit = 10.0 ** min(abs(digits), 308)
    if digits < 0:
        return rounder(x / unit) * unit
    return rounder(x * unit) / unit if math.isfinite(x * unit) else x


for _op in "+-*":
    family.same_as(f"{_op}(int, int) int", f"a {_op} b", only=_SIZED)
    family.same_as(f"{_op}(bigint, bigint) bigint", f"a {_op} b")
    family.macro(f"{_op}(numeric, numeric) numeric", only=_SIZED)(partial(_sized, _op))
    family.same_as(f"{_op}(numeric, numeric) numeric", f"a {_op} b", only="mysql snowflake")
    family.same_as(f"{_op}(double, double) double", f"a {_op} b")
    family.same_as(f"{_op}(real, real) real", f"a {_op} b", only=_SIZED)
for _t in ("int", "bigint", "numeric", "double"):
    family.same_as(f"-({_t}) {_t}", "-a")
    family.same_as(f"abs({_t}) {_t}", "abs(a)")
    family.same_as(f"floor({_t}) {_t}", "a" if "int" in _t else "floor(a)")
    family.same_as(f"ceiling|ceil({_t}) {_t}", "a" if "int" in _t else "ceil(a)")
    if _t != "double":
        family.same_as(f"mod|%({_t}, {_t}) {_t}", "a % b", only="tsql snowflake databricks")
        family.same_as(f"mod|%({_t}, {_t}) {_t}", "a % nullif(b, 0)", only="mysql")
        family.same_as(f"round({_t}) {_t}", f"round(a::numeric)::{_t}")
        family.same_as(f"round({_t}, int) {_t}", f"round(a::numeric, b)::{_t}")
        family.same_as(f"truncate|trunc({_t}, int) {_t}", f"trunc(a::numeric, b)::{_t}", only="mysql snowflake")
        family.same_as(f"truncate|trunc({_t}) {_t}", f"trunc(a::numeric)::{_t}", only="snowflake")
    if "int" in _t:
        family.same_as(f"/({_t}, {_t}) {_t}", "a / b", only="tsql")
        for _op in "&|#":
            family.same_as(f"{_op}({_t}, {_t}) {_t}", f"a {_op} b", only=_SIZED)
        family.same_as(f"bit_not({_t}) {_t}", "~a", only=_SIZED)

family.same_as("/(bigint, bigint) double", "a::float8 / b", only="databricks")
family.macro("/(numeric, numeric) numeric", only=_SIZED)(partial(_sized, "/"))
family.define("/(numeric, numeric) numeric", _mysql_divide, only="mysql", monotone=(0,))
family.define("/(numeric, numeric) numeric", _snowflake_divide, only="snowflake", monotone=(0,))
family.same_as("/(double, double) double", "a / b", only="tsql snowflake databricks")
family.same_as("/(real, real) real", "a / b", only="tsql")
family.same_as("/(double, double) double", "a / nullif(b, 0)", only="mysql")
family.same_as("div(numeric, numeric) bigint", "div(a, nullif(b, 0))::bigint", only="mysql")
family.same_as("div(numeric, numeric) bigint", "div(a, b)::bigint", only="databricks")
family.define("mod|%(double, double) double", _fmod, only="snowflake databricks")
family.define("mod|%(double, double) double", or_null(_fmod), only="mysql")

_STEPS: dict[str, Any] = {"monotone": (0,), "steps": True}
family.define("round(double, int?) double", partial(_mysql_round, round), only="mysql", **_STEPS)
family.define("truncate(double, int) double", partial(_mysql_round, math.trunc), only="mysql", **_STEPS)
family.define("round(double, int?) double", partial(_round_double, repr), only="databricks", **_STEPS)
family.define("round(double, int?) double", partial(_round_double, float), only="tsql snowflake", **_STEPS)
family.same_as("round(numeric, int, int) numeric", "CASE WHEN c = 0 THEN round(a, b) ELSE trunc(a, b) END", only="tsql")

family.same_as("power|pow(double, double) double", "power(a, b)", only="mysql snowflake databricks")
family.same_as("power(double, double) double", "power(a, b)", only="tsql")
family.same_as("power(bigint, double) bigint", "trunc(power(a::float8, b))::bigint", only="tsql")
family.same_as("power(numeric, double) numeric", "round(power(a::float8, b)::numeric, scale(a))", only="tsql")
family.same_as("square(double) double", "a * a", only="tsql snowflake")
family.same_as("atan2|atn2(double, double) double", "atan2(a, b)")
family.same_as("sqrt(double) double", "sqrt(a)", only="tsql snowflake")
family.same_as("sqrt(double) double", "CASE WHEN a >= 0 THEN sqrt(a) END", only="mysql")
family.same_as("sqrt(double) double", "CASE WHEN a < 0 THEN 'NaN' ELSE sqrt(a) END", only="databricks")
family.same_as("ln|log(double) double", "CASE WHEN a > 0 THEN ln(a) END", only="mysql databricks")
family.same_as("log10(double) double", "CASE WHEN a > 0 THEN log10(a) END", only="mysql databricks")
family.same_as(
    "log(double, double) double", "CASE WHEN a > 0 AND b > 0 THEN ln(b) / nullif(ln(a), 0) END", only="mysql"
)
family.same_as("log(double) double", "ln(a)", only="tsql")
family.same_as("log10(double) double", "log10(a)", only="tsql")
family.same_as("log(double, double) double", "ln(a) / ln(b)", only="tsql")
family.same_as("ln(double) double", "ln(a)", only="snowflake")
family.same_as("log(double, double) double", "ln(b) / ln(a)", only="snowflake databricks")
family.same_as("exp(double) double", "exp(a)")
for _name in ("degrees", "radians"):
    family.same_as(f"{_name}(double) double", f"{_name}(a)", only="mysql snowflake databricks")
