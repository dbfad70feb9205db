"""Which type two values meet in, and how an expression gets there."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rowsieve.errors import EvaluationError
from rowsieve.sql import casts
from rowsieve.sql.diagnostics import Refusal, Span, brief
from rowsieve.sql.tree import Expr, Function, bare, const, walk
from rowsieve.sql.typenames import type_name
from rowsieve.sql.types import (
    BIGINT,
    DOUBLE,
    FLOATS,
    INSTANTS,
    INTEGERS,
    NUMBERS,
    NUMERIC,
    TEXT,
    TEXTS,
    TIMESTAMP,
    Kind,
    SqlType,
    array_of,
)
from rowsieve.sql.values.text import EXAMPLES, reader, writer

K = Kind
# What an implicit conversion costs when overloads compete. Up to 10, the costs reproduce PostgreSQL's choices.
_COSTS = {
    **{(a, b): 1 for index, a in enumerate(INTEGERS) for b in INTEGERS[index + 1 :]},
    **{(a, K.NUMERIC): 3 for a in INTEGERS},
    **{(a, K.DOUBLE): 2 for a in NUMBERS},
    **{(a, K.REAL): 10 for a in (*INTEGERS, K.NUMERIC)},
    (K.CHAR, K.TEXT): 1,
    (K.DATE, K.TIMESTAMPTZ): 1,
    (K.DATE, K.TIMESTAMP): 2,
    (K.TIMESTAMP, K.TIMESTAMPTZ): 1,
    (K.TIME, K.INTERVAL): 3,
    # Records do not always reveal these differences.
    (K.BIGINT, K.INTEGER): 11,
    (K.ENUM, K.TEXT): 11,
    (K.UUID, K.TEXT): 11,
}
_LENIENT_COSTS = {
    **_COSTS,
    **{(a, K.DOUBLE): 4 for a in (*INTEGERS, K.NUMERIC)},
    **{(K.BOOLEAN, b): 12 for b in NUMBERS},
    **{(a, K.TEXT): 13 for a in (*INTEGERS, K.NUMERIC, K.DATE)},
    **{(a, K.DATE): 12 for a in INSTANTS[1:]},
    (K.TIMESTAMPTZ, K.TIMESTAMP): 1,
    (K.TEXT, K.TIMESTAMP): 14,
    (K.TEXT, K.DATE): 15,
}
_OWN_COSTS = {
    "postgres": _COSTS,
    "mysql": _LENIENT_COSTS | {(K.TEXT, K.DOUBLE): 12},
    "snowflake": _LENIENT_COSTS | {(K.JSON, K.TEXT): 12, (K.JSON, K.DOUBLE): 13, (K.NUMERIC, K.BIGINT): 14},
}


def unsized(type_: SqlType) -> SqlType:
    if type_.element is not None:
        return array_of(unsized(type_.element))
    return type_ if type_.precision is None and type_.scale is None else SqlType(type_.kind)


def describe(expr: Expr) -> str:
    kind = "text" if expr.kind is K.UNKNOWN else "an enum" if expr.kind is K.ENUM else type_name(expr.type)
    return f"{brief(expr.span.text, 40)} ({kind})" if expr.span else kind


def is_inferred(expr: Expr) -> bool:
    node = bare(expr)
    return node.op in ("column", "outer") and node.value.inferred


class Conversions:
    def __init__(self, dialect: str) -> None:
        self.dialect = dialect
        self.topics: dict[int, str] = {}  # by the id of each inferred Column met so far

    def mismatch(self, reason: str, fix: str, *operands: Expr, span: Span | None = None) -> Refusal:
        """If an operand's type was only learnt from values, declaring it is the likelier fix."""
        for node in (node for operand in operands for node in walk(operand)):
            if node.op in ("column", "outer") and id(node.value) in self.topics:
                fix = (
                    f"these records have no schema, so the type of {node.value.name} is only what its JSON values look "
                    f"like; declare it under sources.{self.topics[id(node.value)]}.types, as in "
                    f'{{{node.value.name}: "{"numeric(10,2)" if node.kind is K.TEXT else "date"}"}}'
                )
                break
        return Refusal(f"{reason}; {fix}", span)

    def apply(self, function: Function, args: Sequence[Expr], type_: SqlType) -> Expr:
        """The call, or its result if all arguments are constants."""
        if any(arg.op != "const" for arg in args):
            return Expr("call", type_, tuple(args), function, args[0].span if len(args) == 1 else None)
        values = [arg.value for arg in args]
        if function.strict and any(value is None for value in values):
            return const(None, type_)
        try:
            return const(values[0] if function.impl is None else function.impl(*values), type_)
        except EvaluationError as error:
            raise Refusal(f"this has no value: {error}") from None
        except (ArithmeticError, ValueError, RecursionError):
            raise Refusal("this has no value: an argument is out of range") from None

    def cost(self, expr: Expr, target: SqlType) -> int | None:
        """None if the conversion is not implicit."""
        if expr.kind is K.UNKNOWN:
            return {K.TEXT: 1, K.DOUBLE: 2}.get(target.kind, 4)
        if expr.kind is target.kind:
            own = expr.type.element
            return 0 if own is None or target.element is None else self.cost(const(None, own), target.element)
        costs = (
            _COSTS if is_inferred(expr) or bare(expr).kind is K.ENUM else _OWN_COSTS.get(self.dialect, _LENIENT_COSTS)
        )
        return costs.get((expr.kind, target.kind))

    def convert(self, expr: Expr, target: SqlType, *context: Expr) -> Expr:
        """The expression as the target type, whatever its size. `context` holds what the type came from."""
        if expr.kind is K.UNKNOWN:
            return self._adopt(expr, unsized(target), context)
        if expr.type == target or unsized(expr.type) == unsized(target):
            return expr
        function = casts.conversion(unsized(expr.type), unsized(target), self.dialect)
        if function is None:
            reason = f"{describe(expr)} cannot be cast to {type_name(target)}"
            if self.dialect != "postgres":
                reason += f" exactly as {self.dialect} would"
            raise self.mismatch(reason, "compare it with a value of its own type", expr)
        return self.apply(function, [expr], unsized(target)).at(expr.span)

    def _adopt(self, expr: Expr, target: SqlType, context: Sequence[Expr]) -> Expr:
        if expr.op != "const":
            read = BIGINT if target.kind in INTEGERS else target
            return self.convert(replace(expr, type=read), target)
        if expr.value is None:
            return Expr("const", target, (), None, expr.span)
        if expr.type.labels and target.kind is not K.ENUM:
            reason = f"unknown type {brief(expr.type.labels[0])}; correct it, or remove the cast"
            raise Refusal(reason, expr.span)
        try:
            return Expr("const", target, (), reader(target, self.dialect)(expr.value), expr.span)
        except EvaluationError as error:
            if target.kind is K.ENUM:
                fix = f"use one of its labels: {brief(', '.join(target.labels), 200)}"
            elif expr.value.strip().lower() in ("now", "today", "tomorrow", "yesterday"):
                fix = "use now() or CURRENT_DATE, with an interval if need be"
            else:
                fix = f"write it like {EXAMPLES[target.kind]}" if target.kind in EXAMPLES else "test it with IS NULL"
            owner = f" for {describe(context[0])}" if context else ""
            reason = f"cannot read '{brief(expr.value)}'{owner}: {error}"
            raise self.mismatch(reason, fix, *context, span=expr.span) from None

    def cast(self, expr: Expr, target: SqlType) -> Expr:
        result = self.convert(expr, target)
        function = casts.sizing(target, self.dialect)
        if function is not None:
            result = self.apply(function, [result], target)
        return self.convert(result, TEXT) if target.kind is K.CHAR and self.dialect != "postgres" else result

    def assign(self, expr: Expr, target: SqlType) -> Expr:
        """The value as a column of this type would store it."""
        kinds = {expr.kind, target.kind}
        related = any(kinds <= set(family) for family in (NUMBERS, INSTANTS, (K.ENUM, *TEXTS)))
        if not (related or target.kind in TEXTS or self.cost(expr, target) is not None):
            raise self.mismatch(f"{describe(expr)} is no value for a column of {type_name(target)}", "cast it", expr)
        text = expr.value.rstrip(" ") if expr.op == "const" and isinstance(expr.value, str) else ""
        if target.kind in TEXTS and len(text) > (target.precision or len(text)):
            raise Refusal(f"the text is too long for {type_name(target)}; shorten it")
        return self.cast(expr, target)

    def output(self, expr: Expr) -> Expr:
        """Its text as CONCAT sees it, which in PostgreSQL keeps padding and writes booleans as t and f."""
        sql = {K.CHAR: "textin(bpcharout({0}))", K.BOOLEAN: "left({0}::text, 1)"}.get(expr.kind)
        if sql is None or self.dialect != "postgres":
            return self.convert(expr, TEXT)
        return self.apply(Function(f"output({expr.kind.value})", writer(expr.type), sql), [expr], TEXT)

    def common_type(self, exprs: Sequence[Expr]) -> SqlType:
        """The type of a CASE or a COALESCE with these branches."""
        typed = [expr for expr in exprs if expr.kind is not K.UNKNOWN]
        if not typed:
            return TEXT
        found = typed[0].type
        for expr in typed[1:]:
            wider = self._wider(found, expr.type)
            if wider is None and self.dialect == "mysql" and K.TEXT in (found.kind, expr.kind):
                wider = None if any(map(is_inferred, typed)) else TEXT
            if wider is None:
                reason = f"{describe(typed[0])} and {describe(expr)} have no common type"
                raise self.mismatch(reason, "cast one of them", *typed)
            found = wider
        return unsized(found)

    def _wider(self, a: SqlType, b: SqlType) -> SqlType | None:
        kinds = {a.kind, b.kind}
        if a.element is not None and b.element is not None:
            element = self._wider(a.element, b.element)
            return element and array_of(element)
        if unsized(a) == unsized(b) or kinds <= set(TEXTS):
            return a
        for ladder in (NUMBERS, INSTANTS, (K.TIME, K.INTERVAL), (K.UUID, K.TEXT), (K.ENUM, K.TEXT)):
            if kinds <= set(ladder) and len(kinds) == 2:
                wider = max(a, b, key=lambda type_: ladder.index(type_.kind))
                return DOUBLE if wider.kind is K.REAL and self.dialect != "postgres" else wider
        if self.dialect != "postgres" and K.BOOLEAN in kinds and kinds & set(NUMBERS):
            return b if a.kind is K.BOOLEAN else a
        return None

    def comparison_type(self, a: Expr, b: Expr, op: str) -> SqlType:
        kinds = {a.kind, b.kind}
        if K.OPAQUE in kinds:
            found = None
        elif K.UNKNOWN in kinds:
            found = self._with_unknown(*((a, b) if a.kind is K.UNKNOWN else (b, a)), op)
        elif len(kinds) == 1 and a.kind not in (K.ENUM, K.ARRAY):
            found = a.type
        elif kinds <= set(NUMBERS) and kinds & set(FLOATS):
            found = DOUBLE
        elif kinds == set(TEXTS):  # a varchar gives way to char(n), and text does not
            found = SqlType(K.CHAR) if (a if a.kind is K.TEXT else b).type.precision else TEXT
        elif K.ENUM in kinds and a.type != b.type:
            found = TEXT if op in ("=", "<>") and kinds <= {K.ENUM, *TEXTS} else None
        elif (is_inferred(a) or is_inferred(b)) and not kinds <= set(NUMBERS):
            found = a.type if a.type == b.type else None
        else:
            found = self._wider(a.type, b.type) or self._lenient(a, b)
        if found is None:
            fix = "quote the literal, or cast one side" if kinds & set(TEXTS) else "cast one side"
            raise self.mismatch(f"cannot compare {describe(a)} with {describe(b)}", fix, a, b)
        return unsized(found)

    def _with_unknown(self, unknown: Expr, other: Expr, op: str) -> SqlType:
        if other.kind is K.UNKNOWN:
            return TEXT
        if unknown.op != "const":
            return NUMERIC if other.kind in INTEGERS else other.type
        text = unknown.value
        if text is None:
            return other.type
        if other.kind is K.TEXT and is_inferred(other) and _hides_a_type(text, op):
            reason = f"{describe(other)} would be compared with '{brief(text)}' as text, not as a number or a time"
            raise self.mismatch(reason, "cast it", other)
        if self.dialect == "mysql" and other.kind is K.DATE and ":" in text:
            return TIMESTAMP  # MySQL keeps the literal's time
        if self.dialect == "mysql" and other.kind is K.BOOLEAN and not is_inferred(other):
            return DOUBLE
        if self.dialect != "postgres" and other.kind in NUMBERS and not is_inferred(other):
            if other.kind in FLOATS or not re.fullmatch(r"\s*[+-]?[0-9]*\.?[0-9]+\s*", text):
                return DOUBLE if self.dialect in ("mysql", "databricks") else other.type
            return NUMERIC if other.kind is K.NUMERIC or "." in text or len(text) > 18 else BIGINT
        return other.type

    def _lenient(self, a: Expr, b: Expr) -> SqlType | None:
        """The comparisons that only the other dialects make."""
        if self.dialect == "postgres" or K.ENUM in (bare(a).kind, bare(b).kind):  # MySQL would use a label's index
            return None
        for one, other in ((a, b), (b, a)):
            if one.kind is K.TEXT and other.kind in (*INSTANTS, K.TIME):
                return other.type
            if one.kind is K.TEXT and other.kind in (*NUMBERS, K.BOOLEAN) and self.dialect == "mysql":
                return DOUBLE
            if one.kind is K.JSON and other.kind in (*NUMBERS, K.BOOLEAN, K.TEXT) and self.dialect == "snowflake":
                return NUMERIC if other.kind in INTEGERS else other.type
        return None


def _hides_a_type(text: str, op: str) -> bool:
    """Whether the literal suggests that a JSON string stands for a decimal or an instant."""
    if re.match(r"\d{4}-\d\d-\d\d[ T]\d\d:", text):
        return True
    return op not in ("=", "<>") and bool(re.fullmatch(r"[+-]?\d+(\.\d+)?|\d{4}-\d\d-\d\d", text))
