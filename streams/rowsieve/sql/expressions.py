"""Checks the untyped tree, node by node. Names and subqueries are left to the subclass that has a table."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cache

from rowsieve.errors import EvaluationError, UsageError
from rowsieve.sql import casts
from rowsieve.sql.calls import Calls
from rowsieve.sql.diagnostics import Refusal, Span, brief
from rowsieve.sql.functions import arrays, documents, intervals
from rowsieve.sql.functions.table import unit_positions
from rowsieve.sql.limits import MAX_DEPTH, MAX_NESTING, MAX_NODES
from rowsieve.sql.syntax.nodes import Node
from rowsieve.sql.syntax.parser import parse
from rowsieve.sql.tree import Expr, Function, all_of, any_of, const, negation
from rowsieve.sql.types import BIGINT, BOOLEAN, BYTES, DOUBLE, INTEGER, NUMERIC, TEXT, UNKNOWN, Kind, SqlType
from rowsieve.sql.values.text import reader

QUANTIFIERS = {"any": "any", "some": "any", "all": "all"}
_PATTERNS = ("like", "ilike", "similar to", "~", "~*")
_BIT_OPERATORS = ("&", "|", "#", "<<", ">>")
_ARITHMETIC = ("+", "-", "*", "/", "%", "||", *_BIT_OPERATORS)
_EXACT_COLLATION = re.compile(r"c|posix|ucs_basic|binary|utf8|\w+_(bin2?|binary)", re.IGNORECASE)


@cache
def _template(text: str) -> Node:
    node = parse(text, "postgres")
    assert node is not None
    return node


class Expressions(Calls):
    def __init__(self, dialect: str, arguments: Sequence[Expr] = ()) -> None:
        super().__init__(dialect)
        self.arguments = arguments
        self.depth = 0

    def span(self, node: Node) -> Span | None:
        return None

    def sql(self, template: str, *args: Expr) -> Expr:
        inner = Expressions("postgres", args)
        inner.topics = self.topics
        return inner.check(_template(template))

    def check(self, node: Node) -> Expr:
        self.depth += 1
        try:
            if self.depth > MAX_DEPTH + MAX_NESTING:
                raise Refusal(f"more than {MAX_DEPTH:,} operators are chained; split the expression")
            expr: Expr = getattr(self, f"check_{node.op}")(node)
            if expr.size > MAX_NODES:
                raise Refusal(f"the condition has more than {MAX_NODES:,} parts once written out; simplify it")
        except Refusal as refusal:
            refusal.span = refusal.span or self.span(node)
            raise
        finally:
            self.depth -= 1
        span = self.span(node)
        return expr if span is None else expr.at(span)

    def each(self, nodes: Sequence[Node]) -> list[Expr]:
        return [self.check(node) for node in nodes]

    def compared(self, node: Node) -> Expr:
        """An operand of a comparison, where a collation that compares exactly changes nothing."""
        exact = node.op == "collate" and _EXACT_COLLATION.fullmatch(node.value)
        return self.check(node.args[0] if exact else node)

    def check_name(self, node: Node) -> Expr:
        return self.arguments[ord(node.value[0]) - ord("a")]

    def check_keyword(self, node: Node) -> Expr:
        return const(node.value, UNKNOWN if node.value is None else BOOLEAN)

    def check_string(self, node: Node) -> Expr:
        if not node.value.isascii() and re.search("[\ud800-\udfff]", node.value):
            raise Refusal("the literal holds half of a surrogate pair; write the character itself")
        return const(node.value, UNKNOWN)

    def check_bytes(self, node: Node) -> Expr:
        return const(node.value, BYTES)

    def check_number(self, node: Node) -> Expr:
        text = node.value
        digits = text.removeprefix("-")
        if digits.isdigit() and len(digits) < 20 and -(2**63) <= int(text) < 2**63:
            return const(int(text), INTEGER if -(2**31) <= int(text) < 2**31 else BIGINT)
        inexact = "e" in text.lower() and self.dialect in ("mysql", "tsql", "databricks")
        try:
            value: Decimal | float = reader(DOUBLE if inexact else NUMERIC)(text)
        except EvaluationError:
            raise Refusal("this number is malformed or out of range; write it like 1234.5") from None
        return const(value, DOUBLE if inexact else NUMERIC)

    def check_interval(self, node: Node) -> Expr:
        return intervals.literal(self, self.check(node.args[0]), node.value)

    def check_array(self, node: Node) -> Expr:
        return arrays.construct(self, *self.each(node.args))

    def check_row(self, node: Node) -> Expr:
        raise Refusal("a list in brackets is no value; use IN to compare with each of its items")

    def check_star(self, node: Node) -> Expr:
        raise Refusal("* is no value; name a column")

    def check_select(self, node: Node) -> Expr:
        raise Refusal(
            "a subquery can only follow IN or EXISTS, and cannot use aggregates; rewrite it with one of those"
        )

    def check_collate(self, node: Node) -> Expr:
        raise Refusal(
            "text always compares exactly, so remove the collation; to ignore case, use lower() on both sides"
        )

    def check_cast(self, node: Node) -> Expr:
        inner = node.args[0]
        if self.dialect == "mysql" and node.value.lower().startswith("unsigned"):
            return self.call("unsigned", self.check(inner))
        if inner.op == "string" and self.dialect == "postgres" and not casts.is_type(node.value):
            return const(inner.value, SqlType(Kind.UNKNOWN, labels=(node.value,)))  # it may name an enum's type
        target = self._type(node)
        if inner.op == "array" and target.element is not None:
            items = [self.cast(item, target.element) for item in self.each(inner.args)]
            return arrays.construct(self, *items) if items else const([], target)
        value = self.check(inner)
        if value.kind is Kind.JSON and self.dialect == "snowflake" and target.kind not in casts.FROM_VARIANT:
            value = self.convert(value, TEXT)
        if value.kind is Kind.UNKNOWN and value.op == "const" and self.dialect != "postgres":
            value = self.convert(value, TEXT)
        return self.cast(value, target)

    def check_try_cast(self, node: Node) -> Expr:
        if self.dialect in ("postgres", "mysql"):
            raise Refusal(f"{self.dialect} has no TRY_CAST; guard a CAST with CASE")
        value, target = self.check(node.args[0]), self._type(node)
        value = self.convert(value, TEXT) if value.kind is Kind.UNKNOWN else value
        steps, step = [], self.cast(Expr("column", value.type), target)
        while step.op == "call":
            steps.append(step.value)
            step = step.args[0]
        for function in reversed(steps):
            impl = function.impl and casts.or_null(function.impl)
            value = self.apply(
                Function(f"try {function.name}", impl), [value], TEXT if target.kind is Kind.CHAR else target
            )
        return value

    def _type(self, node: Node) -> SqlType:
        try:
            target = casts.cast_type(node.value, self.dialect)
        except UsageError as error:
            raise Refusal(f"{error} (a type of your own, such as an enum, needs no cast)") from None
        if target is None:
            raise Refusal(f"a cast to {brief(node.value)} cannot be computed exactly; choose another type")
        return target

    def check_and(self, node: Node) -> Expr:
        return all_of([self.condition(arg) for arg in self.each(node.args)])

    def check_or(self, node: Node) -> Expr:
        return any_of([self.condition(arg) for arg in self.each(node.args)])

    def check_not(self, node: Node) -> Expr:
        return negation(self.condition(self.check(node.args[0])))

    def check_is(self, node: Node) -> Expr:
        return self.test(self.check(node.args[0]), node.value)

    def check_distinct(self, node: Node) -> Expr:
        return any_of([self.distinct(a, b) for a, b in zip(*self.rows(*node.args), strict=True)])

    def rows(self, left: Node, right: Node) -> tuple[list[Expr], list[Expr]]:
        a, b = ([self.compared(n) for n in (side.args if side.op == "row" else [side])] for side in (left, right))
        if len(a) != len(b) or not 0 < len(a) <= 100:
            raise Refusal(f"one side has {len(a)} values and the other {len(b)}; use IN to compare with a list")
        return a, b

    def check_compare(self, node: Node) -> Expr:
        left, right = node.args
        if left.op == "compare" and not left.bracketed:
            raise Refusal("comparisons do not chain; join them with AND, or use BETWEEN")
        if right.op == "call" and right.value in QUANTIFIERS and len(right.args) == 1:
            return self.quantified(QUANTIFIERS[right.value], node.value, self.compared(left), self.check(right.args[0]))
        return self.compare_rows(node.value, *self.rows(left, right))

    def compare(self, op: str, a: Expr, b: Expr) -> Expr:
        if self.dialect in ("mysql", "snowflake") and (a.kind is Kind.JSON) != (b.kind is Kind.JSON):
            a, b = documents.beside_scalar(self, op, a, b)
        return super().compare(op, a, b)

    def check_between(self, node: Node) -> Expr:
        value, low, high = map(self.compared, node.args)
        orders = [(low, high), (high, low)] if node.value else [(low, high)]
        return any_of([all_of([self.compare(">=", value, a), self.compare("<=", value, b)]) for a, b in orders])

    def check_in(self, node: Node) -> Expr:
        left, *items = node.args
        if left.op == "row":
            return any_of([self.compare_rows("=", *self.rows(left, item)) for item in items])
        value = self.compared(left)
        if value.kind is Kind.JSON and self.dialect != "postgres":
            return any_of([self.compare("=", value, item) for item in self.each(items)])
        return self.within(value, self.each(items))

    def check_case(self, node: Node) -> Expr:
        *args, otherwise = self.each(node.args)
        if node.value:
            operand, *args = args
            args[::2] = [self.compare("=", operand, choice) for choice in args[::2]]
        return self.case(args[::2], args[1::2], otherwise)

    def check_call(self, node: Node) -> Expr:
        name, args = node.value, node.args
        if name == "-" and len(args) == 1 and args[0].op == "number" and args[0].value[0] != "-":
            return self.check_number(args[0]._replace(value=f"-{args[0].value}"))
        if name == "overlaps" and len(args) == 2:
            return self.call(name, *(value for row in self.rows(*args) for value in row))
        if name in _PATTERNS and len(args) > 1:
            return self._match(node)
        if self.dialect != "postgres" and name in _ARITHMETIC:
            mixed = {name} | {
                arg.value for arg in args if arg.op == "call" and not arg.bracketed and len(arg.args) == 2
            }
            if len(mixed & set(_ARITHMETIC)) > 1 and mixed & set(_BIT_OPERATORS):
                raise Refusal("databases rank bit operators differently; add brackets")
        units = unit_positions(self.entries(name), len(args))
        words = [index in units and arg.op == "name" and len(arg.value) == 1 for index, arg in enumerate(args)]
        nodes = [
            arg._replace(op="string", value=arg.value[0]) if word else arg
            for arg, word in zip(args, words, strict=True)
        ]
        return self.call(name, *self.each(nodes))

    def _match(self, node: Node) -> Expr:
        subject, pattern, *escape = node.args
        value, rest = self.compared(subject), self.each(escape)
        if pattern.op != "call" or pattern.value not in QUANTIFIERS:
            return self.call(node.value, value, self.compared(pattern), *rest)
        patterns = self.each(pattern.args)
        if self.dialect == "postgres":
            array = self.convert(patterns[0], SqlType(Kind.ARRAY, element=TEXT)) if len(patterns) == 1 else None
            if array is None or array.op != "const" or array.value is None:
                raise Refusal("patterns after ANY or ALL must be an array of literals, as in ARRAY['a%', 'b%']")
            patterns = [const(item, TEXT) for item in array.value]
        elif node.negated:
            raise Refusal("databases read NOT LIKE ANY differently; write NOT (x LIKE ANY (...))")
        # x NOT LIKE ANY (...) negates each match, and the caller negates the whole.
        every = (QUANTIFIERS[pattern.value] == "all") != node.negated
        return (all_of if every else any_of)([self.call(node.value, value, each, *rest) for each in patterns])
