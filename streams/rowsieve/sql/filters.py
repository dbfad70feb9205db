"""Field filters, checked into the same tree as the condition that says the same."""

import re
from decimal import Decimal

from rowsieve.errors import EvaluationError
from rowsieve.sql.checker import Checker
from rowsieve.sql.diagnostics import Refusal, Span, brief
from rowsieve.sql.functions.patterns import FULL_MATCH
from rowsieve.sql.limits import MAX_LIST_ITEMS, deep
from rowsieve.sql.scope import Scope, find_column, unknown_column
from rowsieve.sql.tree import Expr, const, negation
from rowsieve.sql.types import BOOLEAN, INTEGER, INTEGERS, NUMERIC, TEXT, UNKNOWN, Kind, SqlType
from rowsieve.sql.values.regex import compile_regex
from rowsieve.sql.values.text import reader

_COMPARISONS = {"=": "=", "!=": "<>", "<>": "<>", ">": ">", ">=": ">=", "<": "<", "<=": "<="}
_NULL_TESTS = ("is null", "not null", "is not null")
_RE2_ONLY = re.compile(r"\\(?![dDsSwWtn])[a-zA-Z]|(?!^\(\?i\))\(\?[^:]")
_OPERATORS = "=, !=, >, >=, <, <=, in, not in, is null, not null or regex"


@deep
def check_filter(field: str, op: str, value: str | tuple[str, ...] | None, scope: Scope) -> Expr:
    """`value` is plain text, read as the column's type. Raises UsageError."""
    op = " ".join(op.lower().split())
    head = f"{field} {op} "
    checker = Checker(scope, (head + (", ".join(value) if isinstance(value, tuple) else value or "")).rstrip("\n"))
    source = checker.source

    def literal(text: str, start: int) -> Expr:
        return Expr("const", UNKNOWN, (), text, Span(scope.place, source, start, start + len(text)))

    def build() -> Expr:
        column, name = find_column(scope.table, field), Span(scope.place, source, 0, len(field))
        if column is None:
            refusal = unknown_column(scope.table, field)
            refusal.span = name
            raise refusal
        subject = checker.column(scope.table, column).at(name)
        if op in _NULL_TESTS:
            if value:
                raise Refusal(f"{op} takes no value; remove it")
            return checker.test(subject, None) if op == "is null" else negation(checker.test(subject, None))
        if op not in (*_COMPARISONS, "in", "not in", "regex"):
            raise Refusal(f"unknown operator {brief(op)!r}; use {_OPERATORS}")
        if value is None:
            raise Refusal(f"{op} needs a value; to test for NULL, use `is null`")
        if op in ("in", "not in"):
            items, start = [], len(head)
            for text in _items(value):
                start = source.find(text, start)
                items.append(_typed(checker, subject, literal(text, start)))
            found = checker.within(subject, items)
            return found if op == "in" else negation(found)
        if isinstance(value, tuple):
            raise Refusal(f"{op} takes one value; use `in` for a list")
        if op == "regex":
            return _regex(checker, subject, literal(value, len(head)))
        return checker.compare(_COMPARISONS[op], subject, _typed(checker, subject, literal(value, len(head))))

    return checker.run(lambda: build().at(Span(scope.place, source, 0, len(source.rstrip()))))


def _items(value: str | tuple[str, ...]) -> tuple[str, ...]:
    items = value if isinstance(value, tuple) else tuple(item.strip() for item in value.split(","))
    if not items or (isinstance(value, str) and "" in items):
        raise Refusal("the list is empty or has an empty item; remove the stray comma, or write a YAML list")
    if len(items) > MAX_LIST_ITEMS:
        raise Refusal(f"the list has more than {MAX_LIST_ITEMS:,} items; put them in a table and use a subquery")
    return items


def _typed(checker: Checker, subject: Expr, literal: Expr) -> Expr:
    """Reads the value strictly, as no dialect's loose reading of SQL applies to plain text."""
    kind = subject.kind
    if kind in (Kind.TEXT, Kind.UNKNOWN, Kind.OPAQUE):
        return literal
    if kind in INTEGERS:  # a column of whole JSON numbers may hold a fraction later, and any bound is a fair one
        try:
            number: Decimal = reader(NUMERIC)(literal.value)
        except EvaluationError:
            return checker.convert(literal, subject.type, subject)
        whole = number.is_finite() and abs(number) < 2**63 and number == int(number)
        return const(int(number), SqlType(Kind.BIGINT)) if whole else const(number, NUMERIC)
    return checker.convert(literal, subject.type, subject)


def _regex(checker: Checker, subject: Expr, pattern: Expr) -> Expr:
    try:
        compile_regex(pattern.value, "filter")
    except EvaluationError as error:
        raise Refusal(str(error), pattern.span) from None
    if subject.kind is Kind.NUMERIC and subject.type.scale is not None:
        subject = checker.sql("round(a, b)", subject, const(subject.type.scale, INTEGER))
    text = checker.output(subject) if subject.kind is Kind.CHAR else checker.sql("a::text", subject)
    if not _RE2_ONLY.search(pattern.value):  # then it is a condition that PostgreSQL can run too
        flags = "(?i)" * pattern.value.startswith("(?i)")
        return checker.sql("a ~ b", text, const(f"{flags}^(?:{pattern.value.removeprefix(flags)})$", TEXT))
    return checker.apply(FULL_MATCH, [text, checker.convert(pattern, TEXT)], BOOLEAN)
