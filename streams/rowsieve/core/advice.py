"""Warnings for rules that are legal and probably wrong."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from rowsieve import sql
from rowsieve.core.binding import Binding, Reader
from rowsieve.core.plan import Plan, ViewPlan
from rowsieve.core.records import Schemas
from rowsieve.errors import BadRecord
from rowsieve.sql import Expr
from rowsieve.sql.types import Row

_ROWS_TRIED = 200_000  # for all of a source's views together, so that a thousand views do not slow the start
_FEWEST_ROWS = 20


def warnings_for(
    plan: Plan, schemas: Schemas, samples: Mapping[str, Sequence[tuple[bytes | None, bytes | None]]]
) -> list[str]:
    """What the rules themselves, and a sample of each source's (key, value) records, give reason to doubt."""
    found = []
    for topic, source in plan.sources.items():
        reader, rows = Reader(source, schemas), []
        most = max(_ROWS_TRIED // (10 * len(source.views) + 1), _FEWEST_ROWS)
        for _, value in samples.get(topic, ())[-most:]:
            with suppress(BadRecord):
                if value and (decoded := reader.decode(value))[2] is not None:
                    rows.append((reader.bind(decoded[0], quietly=True), decoded[2]))
        for view in source.views:
            doubts = [doubt for rule in view.rules for doubt in sql.lint(rule.expr, source.description.table)]
            found += doubts + [f"{view.spec.place}: {miss}" for miss in _near_misses(view, rows)]
    return list(dict.fromkeys(found))


def _near_misses(view: ViewPlan, rows: list[tuple[Binding, Row]]) -> list[str]:
    rule = view.own or view.keep
    variants = [] if rule.dynamic or not rows else sql.loosened(rule.expr)
    if not variants or _count(rule.expr, rows):
        return []
    for advice, variant in variants:
        if count := _count(variant, rows):
            return [f"the view keeps none of {len(rows)} sampled rows, but {count} nearly match. {advice}"]
    return []


def _count(expr: Expr, rows: list[tuple[Binding, Row]]) -> int:
    compiled = {binding: sql.compile_condition(expr, binding.access) for binding in {binding for binding, _ in rows}}
    count = 0
    for binding, row in rows:
        with suppress(BadRecord):
            count += bool(compiled[binding](row, None))
    return count
