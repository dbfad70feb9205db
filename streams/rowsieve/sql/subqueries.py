"""Turns a checked subquery into tokens that inner rows provide and outer rows ask for.

A token stands for one value of the correlated columns, and for IN also of the selected column. Where NULL must be told
from FALSE, a row also provides "some row" and, if its selected value is NULL, "a NULL row".
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from rowsieve.sql.diagnostics import Refusal
from rowsieve.sql.predicates import Predicates
from rowsieve.sql.tree import TRUE, Expr, Form, Subquery, all_of, holds, rewrite, terms, walk
from rowsieve.sql.types import BOOLEAN, BYTES, Context, SqlType, array_of
from rowsieve.sql.values.order import tokenizer

MATCH, SOME_ROW, NULL_ROW = "=", "*", "_"


def _reads(expr: Expr) -> set[str]:
    return {node.op for node in walk(expr)} & {"column", "outer"}


def _lifted(expr: Expr) -> Expr:
    return rewrite(expr, lambda node: replace(node, op="column") if node.op == "outer" else node)


def build(
    rules: Predicates, topic: str, where: Expr, asked: Sequence[Expr], selected: Sequence[Expr], nulls_matter: bool
) -> Expr:
    """`asked` holds the values before IN and `selected` those after SELECT. Both are empty for EXISTS."""
    own, pairs = [], []
    for term in terms(where):
        sides = {frozenset(_reads(side)): side for side in term.args}
        outer = sides.pop(frozenset({"outer"}), None)
        if "outer" not in _reads(term):
            own.append(term)
        elif "column" not in _reads(term):
            pairs.append((_lifted(holds(term)), TRUE))
        elif (term.op, term.value) == ("compare", "=") and outer and frozenset({"column"}) in sides:
            pairs.append((_lifted(outer), sides[frozenset({"column"})]))
        else:
            reason = "a subquery may use the outer row only in equalities joined by AND, as in o.customer_id = c.id"
            raise Refusal(f"{reason}; move this test out of the subquery", term.span)
    if len(asked) > 1 and nulls_matter:
        raise Refusal("several columns can be matched by IN but not by NOT IN; use NOT EXISTS")
    for value, column in zip(asked, selected, strict=True):
        if "outer" in _reads(column):
            raise Refusal("a subquery must select a column of its own table; qualify or correct the name", column.span)
        pairs.append(rules.comparable(value, column))
    form: Form = "exists" if not asked else "in_or_null" if nulls_matter else "in"
    tokens = Expr("provides", array_of(BYTES), (holds(all_of(own)), *(inner for _, inner in pairs)), form)
    return Expr("subquery", BOOLEAN, tuple(outer for outer, _ in pairs), Subquery(topic, tokens))


def provider(form: Form, types: Sequence[SqlType]) -> Callable[..., tuple[bytes, ...]]:
    """From an inner row's values to its tokens."""
    token = tokenizer(types)

    def plain(*values: Any) -> tuple[bytes, ...]:
        return () if None in values else (token(MATCH, *values),)

    def with_nulls(*values: Any) -> tuple[bytes, ...]:
        *keys, value = values
        if None in keys:
            return ()
        return token(SOME_ROW, *keys), token(NULL_ROW, *keys) if value is None else token(MATCH, *values)

    return with_nulls if form == "in_or_null" else plain


def asker(form: Form, types: Sequence[SqlType], index: int) -> Callable[..., bool | None]:
    """From the context and an outer row's values to the subquery's answer."""
    token = tokenizer(types)

    def plain(ctx: Context, *values: Any) -> bool | None:
        if None in values:
            return None if form == "in" and values[-1] is None else False
        return bool(ctx.exists(index, token(MATCH, *values)))

    def with_nulls(ctx: Context, *values: Any) -> bool | None:
        *keys, value = values
        if None in keys:
            return False
        if value is not None and ctx.exists(index, token(MATCH, *values)):
            return True
        return None if ctx.exists(index, token(SOME_ROW if value is None else NULL_ROW, *keys)) else False

    return with_nulls if form == "in_or_null" else plain
