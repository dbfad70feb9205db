"""A topology's rules, checked against its sources' newest schemas."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from rowsieve import sql
from rowsieve.core.records import Description
from rowsieve.core.spec import SourceSpec, Spec, ViewSpec
from rowsieve.sql import Expr
from rowsieve.sql.types import SqlType


@dataclass(frozen=True)
class Link:
    """A set of tokens that one source's rows provide and another's ask about."""

    id: bytes
    asker: str
    provider: str


@dataclass(frozen=True)
class Rule:
    expr: Expr
    links: tuple[Link, ...] = ()  # one for each of the expression's subqueries

    @cached_property
    def dynamic(self) -> bool:
        return bool(self.links) or sql.uses_clock(self.expr)


@dataclass(frozen=True)
class Provision:
    """What a source's rows provide to a link: a subquery's tokens, or the keys that a view's members reference."""

    link: Link
    tokens: Rule
    view: str | None = None


@dataclass(frozen=True, eq=False)
class ViewPlan:
    """A row belongs if `keep` holds and, where there are references, if `own` holds or a child references it."""

    spec: ViewSpec
    index: int
    keep: Rule
    own: Rule | None
    references: tuple[tuple[Link, Rule], ...]
    mark: Rule | None  # `delete_when`, where it marks rows instead of removing them
    gate: Rule | None  # `snapshot_where`
    all_tables: bool  # whether that rule applies here
    fingerprint: str

    @property
    def topic(self) -> str:
        return self.spec.topic

    @property
    def shape(self) -> str:
        return f"{self.spec.output}/{self.spec.soft_deletes}"

    @cached_property
    def rules(self) -> list[Rule]:
        return [rule for rule in (self.keep, self.own, self.mark, self.gate) if rule] + [r for _, r in self.references]

    @cached_property
    def dynamic(self) -> bool:
        """Whether a row can move without changing. The clock of `snapshot_where` stands still."""
        moving = any(rule.dynamic for rule in (self.keep, self.own, self.mark) if rule)
        return moving or bool(self.references or (self.gate and self.gate.links))

    @cached_property
    def columns(self) -> dict[str, SqlType]:
        return {name: kind for rule in self.rules for name, kind in sql.columns_of(rule.expr).items()}


@dataclass(eq=False)
class SourcePlan:
    spec: SourceSpec
    description: Description
    views: list[ViewPlan]
    provisions: list[Provision] = field(default_factory=list)
    dialect: str = "postgres"

    @property
    def topic(self) -> str:
        return self.spec.topic

    @cached_property
    def dynamic(self) -> bool:
        return bool(self.provisions) or any(view.dynamic for view in self.views)

    @cached_property
    def keeps_rows(self) -> bool:
        return self.spec.state == "rows" or self.dynamic

    @cached_property
    def remembers(self) -> bool:
        return self.keeps_rows or self.spec.state != "none"

    @cached_property
    def built_key(self) -> tuple[str, ...]:
        """The columns to build keys from, or none where the records' own keys serve."""
        names = tuple(
            column.name for name in self.spec.key if (column := sql.find_column(self.description.table, name))
        )
        return () if self.description.keyed and set(names) == set(self.description.key_columns) else names

    @cached_property
    def columns(self) -> set[str]:
        """Every column that a rule or a backfill may read."""
        names = {name for view in self.views for name in view.columns}
        names.update(name for provision in self.provisions for name in sql.columns_of(provision.tokens.expr))
        for backfill in self.spec.backfill.values():
            names.update(sql.column_names(backfill.text, self.dialect, backfill.place))
        return names

    @cached_property
    def by_topic(self) -> dict[str, ViewPlan]:
        return {view.topic: view for view in self.views}


@dataclass(frozen=True)
class Plan:
    spec: Spec
    sources: Mapping[str, SourcePlan]
    waiting: Mapping[str, str]  # a source that cannot start, to the source without records that it waits for
    all_tables: str = ""  # a digest of the columns that this rule names

    @property
    def views(self) -> list[ViewPlan]:
        return [view for source in self.sources.values() for view in source.views]
