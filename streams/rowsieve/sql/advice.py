"""What else a checked condition tells: its clauses, its index terms, and signs that it is not what was meant."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from rowsieve.sql.diagnostics import brief
from rowsieve.sql.limits import deep
from rowsieve.sql.tree import Expr, Function, bare, rewrite, terms, walk
from rowsieve.sql.types import INSTANTS, INTEGERS, TEXTS, Kind, Table

_HASHED_EXACTLY = (*INTEGERS, *INSTANTS, Kind.BOOLEAN, Kind.TEXT, Kind.ENUM, Kind.UUID, Kind.BYTES, Kind.TIME)
_MATCHERS = ("like(", "~(", "similar to(", "full match")


def text_of(expr: Expr) -> str:
    """The user's text of a part, as far as it is known."""
    if expr.span is not None:
        return " ".join(map(str.strip, expr.span.text.splitlines()))
    if expr.op in ("and", "or"):
        return f" {expr.op.upper()} ".join(f"({text_of(arg)})" for arg in expr.args)
    if expr.op in ("not", "holds"):
        return ("NOT ({})" if expr.op == "not" else "({}) IS TRUE").format(text_of(expr.args[0]))
    if expr.op == "compare":
        return f"{text_of(expr.args[0])} {expr.value} {text_of(expr.args[1])}"
    return (
        {True: "TRUE", False: "FALSE", None: "NULL"}.get(expr.value, "...")
        if expr.kind is Kind.BOOLEAN and expr.op == "const"
        else "..."
    )


@deep
def clauses(expr: Expr) -> list[tuple[str, Expr]]:
    """The terms that must all be TRUE, each with its text."""
    return [(text_of(term), term) for term in terms(expr) if term.op != "const" or term.value is not True]


def _literals(term: Expr) -> tuple[Any, ...] | None:
    """The values of `x = literal` or `x IN (literals)`."""
    if term.op == "in":
        values: tuple[Any, ...] = term.value
        return values
    if (term.op, term.value) == ("compare", "=") and term.args[1].op == "const":
        return () if term.args[1].is_null else (term.args[1].value,)
    return None


def equality_terms(expr: Expr) -> dict[str, frozenset[Any]]:
    """By column, the values of which it must have one for the condition to be TRUE."""
    found: dict[str, frozenset[Any]] = {}
    for term in terms(expr):
        choices = [
            (bare(choice.args[0]), values) for choice in terms(term, "or") if (values := _literals(choice)) is not None
        ]
        if len(choices) != len(terms(term, "or")) or any(column.op != "column" for column, _ in choices):
            continue
        column = choices[0][0]
        listed = [value for _, values in choices for value in values]
        compared = {choice.args[0].kind for choice in terms(term, "or")}
        exact = compared <= set(_HASHED_EXACTLY) or (compared == {Kind.NUMERIC} and all(v == v for v in listed))
        if (
            exact
            and column.value.type == column.type
            and all(other.value.name == column.value.name for other, _ in choices)
        ):
            allowed = frozenset(listed)
            found[column.value.name] = found.get(column.value.name, allowed) & allowed
    return found


@deep
def lint(expr: Expr, table: Table) -> list[str]:
    """Warnings about what is legal and probably wrong."""
    tested = {
        node.value.name
        for test in walk(expr)
        if test.op in ("is", "distinct", "coalesce")
        for node in map(bare, test.args)
        if node.op == "column"
    }
    return list(dict.fromkeys(_warnings(expr, table, tested, False, True)))


def _warnings(expr: Expr, table: Table, tested: set[str], negated: bool, drops: bool) -> Iterator[str]:
    """`negated` says that an odd number of NOTs stand above, and `drops` that a NULL here counts as not TRUE."""

    def warning(advice: str) -> str:
        return (f"{expr.span.place}: " if expr.span else "") + f"`{brief(text_of(expr))}` {advice}"

    inner = expr.args[0] if expr.op == "not" else expr
    choices = terms(inner, "or")
    if expr.op == "not" and not negated and len(choices) > 1 and any(_literals(each) == () for each in choices):
        yield warning("is never TRUE, because the list holds a NULL; remove the NULL")
        return
    if expr.op == "compare" and expr.args[1].is_null:
        yield warning("compares with NULL, which is never TRUE; use IS NULL or IS NOT NULL")
        return
    if expr.op == "not" and inner.op == "subquery" and inner.value.form == "in_or_null" and not negated:
        selected = bare(inner.value.tokens.args[-1])
        guarded = any(node.op == "is" for node in walk(inner.value.tokens))
        if selected.op == "column" and selected.value.optional and not guarded:
            yield warning(f"keeps nothing once any {selected.value.name} in the subquery is NULL; use NOT EXISTS")
    subject = bare(inner.args[0]) if inner.args else inner
    if subject.op == "call" and subject.value.name.startswith("cast("):
        subject = bare(subject.args[0])
    column = table.columns.get(subject.value.name) if subject.op == "column" else None
    excludes = (expr.op, expr.value) == ("compare", "<>") or (expr.op == "not" and _literals(inner))
    if column and column.optional and excludes and drops and not negated and column.name not in tested:
        yield warning(f"also drops the rows where {column.name} is NULL; to keep them, add OR {column.name} IS NULL")
    if (
        column
        and column.optional
        and column.has_default
        and column.default is not None
        and (inner.op, inner.value) == ("is", None)
    ):
        yield warning(
            f"may never see a NULL: {column.name} has a default, which the converter sends in place of NULL; "
            "set value.converter.replace.null.with.default=false on the connector"
        )
        return
    for arg in expr.args:
        yield from _warnings(
            arg, table, tested, negated != (expr.op == "not"), drops and expr.op in ("and", "or", "not")
        )


_LOOSENINGS: tuple[tuple[str, Callable[[str], str], bool], ...] = (
    ("it would keep rows if case were ignored; match the data's case, or use lower() or ILIKE", str.casefold, True),
    (
        "it would keep rows if blanks around the text were ignored; CHAR(n) values are padded, "
        "so use trim(), or declare the column as char(n) under `types`",
        str.strip,
        True,
    ),
    (
        "it would keep rows without the quotes in the value; a filter's value is plain text, so remove them",
        lambda text: text.strip("'\"\u2018\u2019\u201c\u201d"),
        False,
    ),
    (
        "it would keep rows if both case and blanks were ignored; compare lower(trim(...)) with a value in lower case",
        lambda text: text.strip().casefold(),
        True,
    ),
)


@deep
def loosened(expr: Expr) -> list[tuple[str, Expr]]:
    """Variants that compare text more loosely, mildest first, each with the advice to give if it keeps rows."""
    variants = [(advice, rewrite(expr, _loosener(tidy, both))) for advice, tidy, both in _LOOSENINGS]
    return [(advice, variant) for advice, variant in variants if variant is not expr]


def _loosener(tidy: Callable[[str], str], both_sides: bool) -> Callable[[Expr], Expr]:
    function = Function("loosened", tidy)

    def side(expr: Expr) -> Expr:
        if expr.op == "const":
            return expr if expr.is_null or tidy(expr.value) == expr.value else replace(expr, value=tidy(expr.value))
        return Expr("call", expr.type, (expr,), function) if both_sides else expr

    def change(node: Expr) -> Expr:
        if not node.args or node.args[0].kind not in TEXTS:
            return node
        args, value = node.args, node.value
        if node.op == "in":
            args, value = (side(args[0]),), tuple(map(tidy, value))
        elif (node.op, value) == ("compare", "="):
            args = tuple(map(side, args))
        elif node.op == "call" and value.name.startswith(_MATCHERS):
            pattern = side(args[1]) if value.name.startswith("like") or "\\" not in str(args[1].value) else args[1]
            args = (side(args[0]), pattern, *args[2:])
        return node if (args, value) == (node.args, node.value) else replace(node, args=args, value=value)

    return change
