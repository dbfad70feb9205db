"""A source's rules, compiled for one record schema."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn

from rowsieve import sql
from rowsieve.core.members import NOWHERE, Slots
from rowsieve.core.plan import Rule, SourcePlan, ViewPlan
from rowsieve.core.records import Decoder, Layout, Schemas
from rowsieve.core.spec import Sql
from rowsieve.errors import BadRecord
from rowsieve.sql.types import Access, Column, Context, Row, SqlType, Table

log = logging.getLogger(__name__)

Compiled = Callable[[Row, Context | None], Any]
Select = Callable[[Row], Slots]

_WORTH_INDEXING = 4


class Binding:
    def __init__(self, plan: SourcePlan, layout: Layout) -> None:
        self.plan = plan
        self.layout = layout
        newest = plan.description.table
        self.absent = sorted(n for n in plan.columns if n in newest.columns and n not in layout.table.columns)
        self._backfills = {
            column.name: text for name, text in plan.spec.backfill.items() if (column := sql.find_column(newest, name))
        }
        self.guessed = [name for name in self.absent if name not in self._backfills]
        self.guessing = frozenset(v.index for v in plan.views if not v.columns.keys().isdisjoint(self.guessed))
        self._compiled: dict[int, Compiled] = {}
        self._accesses: dict[tuple[str, SqlType], Access] = {}

    def condition(self, rule: Rule) -> Compiled:
        return self._compiled.get(id(rule)) or self._compile(rule, sql.compile_condition)

    def value(self, rule: Rule) -> Compiled:
        return self._compiled.get(id(rule)) or self._compile(rule, sql.compile_value)

    def _compile(self, rule: Rule, compiler: Callable[..., Compiled]) -> Compiled:
        compiled = self._compiled[id(rule)] = compiler(rule.expr, self.access)  # the plan keeps its rules alive
        return compiled

    def access(self, name: str, as_type: SqlType) -> Access:
        if (name, as_type) not in self._accesses:
            older = name in self.plan.description.table.columns and name not in self.layout.table.columns
            self._accesses[name, as_type] = (self._stand_in if older else self.layout.access)(name, as_type)
        return self._accesses[name, as_type]

    def _stand_in(self, name: str, as_type: SqlType) -> Access:
        """A column that this older schema lacks: its backfill, else its default, else NULL."""
        if backfill := self._backfills.get(name):
            return Access(name, compute=self._backfill(name, as_type, backfill))
        column = self.plan.description.table.columns[name]
        if column.has_default or column.optional:
            return Access(name, compute=lambda _: column.default)

        def refuse(_: Row) -> NoReturn:
            raise BadRecord(
                f"it is older than the column {name}, which has no default and cannot be NULL. "
                f"Say what the older rows hold in `sources.{self.plan.topic}.backfill`."
            )

        return Access(name, compute=refuse)

    def _backfill(self, name: str, as_type: SqlType, backfill: Sql) -> Callable[[Row], Any]:
        layout, plan = self.layout, self.plan
        columns = dict(layout.table.columns)
        named = sql.column_names(backfill.text, plan.dialect, backfill.place)
        # With no schema, nothing describes a column that is gone. It is taken to be like the one that replaced it.
        gone = [] if layout.has_schema else [old for old in named if not sql.find_column(layout.table, old)]
        columns |= {old: Column(old, as_type) for old in gone}

        def access(column: str, kind: SqlType) -> Access:
            if column in gone:
                return replace(layout.access(name, kind), field=column)
            return layout.access(column, kind)

        scope = sql.Scope(Table(plan.topic, columns), plan.dialect, backfill.place)
        compute = sql.compile_value(sql.check_value(backfill.text, scope, as_type), access)

        def value(row: Row) -> Any:
            if missing := [old for old in gone if old not in row]:
                raise BadRecord(f"it has neither the column {name} nor {missing[0]}. Correct {backfill.place}.")
            return compute(row, None)

        return value

    @cached_property
    def select(self) -> Select:
        """Which of the views that depend on the row alone want it, `snapshot_where` aside."""
        views = [view for view in self.plan.views if not view.dynamic]
        by_column: dict[str, dict[ViewPlan, frozenset[Any]]] = defaultdict(dict)
        for view in views if len(views) >= _WORTH_INDEXING else ():
            for name, values in sql.equality_terms(view.keep.expr).items():
                by_column[name][view] = values
        indexes = []
        while by_column:
            name = min(by_column, key=lambda name: _expected_candidates(by_column[name], len(views)))
            terms = by_column.pop(name)
            if len(terms) >= _WORTH_INDEXING:
                indexes.append(self._indexed(name, terms))
                views = [view for view in views if view not in terms]
                left = {name: {v: x for v, x in rest.items() if v not in terms} for name, rest in by_column.items()}
                by_column = {name: rest for name, rest in left.items() if rest}
        return _union([*indexes, *map(self._single, views)])

    def _single(self, view: ViewPlan) -> Select:
        keep, held = self.condition(view.keep), frozenset([view.index])
        if not view.mark:
            return lambda row: held if keep(row, None) else NOWHERE
        mark, marked = self.condition(view.mark), held | {~view.index}
        return lambda row: (marked if mark(row, None) else held) if keep(row, None) else NOWHERE

    def _indexed(self, name: str, terms: dict[ViewPlan, frozenset[Any]]) -> Select:
        """Look up the column's value, and try only the views that name it. Each is compiled when first tried."""
        column = sql.compile_value(sql.column_expr(self.plan.description.table, name), self.access)
        candidates: dict[Any, list[ViewPlan]] = defaultdict(list)
        for view, values in terms.items():
            for value in values:
                candidates[value].append(view)
        compiled: dict[Any, Select] = {}

        def select(row: Row) -> Slots:
            value = column(row, None)
            found = compiled.get(value)
            if found is None:
                if value not in candidates:
                    return NOWHERE
                found = compiled[value] = _union([self._single(view) for view in candidates[value]])
            return found(row)

        return select


def _expected_candidates(terms: dict[ViewPlan, frozenset[Any]], views: int) -> float:
    values = frozenset().union(*terms.values())
    return views - len(terms) + sum(map(len, terms.values())) / max(len(values), 1)


def _union(parts: Sequence[Select]) -> Select:
    if len(parts) == 1:
        return parts[0]
    return lambda row: NOWHERE.union(*[part(row) for part in parts])


class Reader:
    """Decodes one source's records and binds each schema once, for all of its partitions."""

    def __init__(self, plan: SourcePlan, schemas: Schemas, publish: Callable[[str, int], None] | None = None) -> None:
        """`publish` registers a schema id under a subject, where there is a registry."""
        self.plan = plan
        self.schemas = schemas
        self.decode = Decoder(plan.spec, plan.description, plan.columns, schemas).decode
        self._publish = publish
        self._published: set[tuple[str, int]] = set()
        self._bindings: dict[Layout, Binding] = {}

    def bind(self, layout: Layout, quietly: bool = False) -> Binding:
        binding = self._bindings.get(layout)
        if binding is None:
            if layout.flat == self.plan.description.flat:
                self.publish("value", layout.schema_id)
            binding = self._bindings[layout] = Binding(self.plan, layout)
            for name in () if quietly else binding.guessed:
                column = self.plan.description.table.columns[name]
                log.warning(
                    "%s: older records lack the column %s, which reads as %s there. If it was renamed or filled "
                    "otherwise, say so in `sources.%s.backfill`.",
                    self.plan.topic,
                    name,
                    "its default" if column.has_default else "NULL",
                    self.plan.topic,
                )
        return binding

    def publish(self, part: str, schema_id: int | None) -> None:
        if self._publish and schema_id is not None and (part, schema_id) not in self._published:
            for view in self.plan.views:
                if part == "key" or view.spec.output == "same" or (self.plan.description.flat and not view.mark):
                    self._publish(f"{view.topic}-{part}", schema_id)
            self._published.add((part, schema_id))
