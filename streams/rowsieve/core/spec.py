"""What a topology says about its sources and views, before any of it has met a schema."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from rowsieve.sql.types import SqlType


@dataclass(frozen=True)
class Sql:
    """SQL as the user wrote it."""

    text: str
    place: str  # "shop.yaml:12 (view eu.orders, where)"


@dataclass(frozen=True)
class FieldFilter:
    field: str
    op: str  # lower case, single blanks
    value: str | tuple[str, ...] | None  # the text as written; a tuple for a YAML list
    place: str


@dataclass(frozen=True)
class Reference:
    view: str
    columns: tuple[str, ...]
    place: str


@dataclass(frozen=True)
class ViewSpec:
    source: str
    topic: str
    place: str = ""
    dialect: str = "postgres"
    where: Sql | None = None
    filters: tuple[FieldFilter, ...] = ()
    snapshot_where: Sql | None = None
    delete_when: Sql | None = None
    soft_deletes: Literal["remove", "mark"] = "remove"
    output: Literal["same", "flat"] = "same"
    referenced_by: tuple[Reference, ...] = ()


@dataclass(frozen=True)
class SourceSpec:
    topic: str
    place: str = ""
    types: Mapping[str, SqlType] = field(default_factory=dict)
    key: tuple[str, ...] = ()
    state: Literal["none", "keys", "rows"] = "keys"
    allow_partial: bool = False
    backfill: Mapping[str, Sql] = field(default_factory=dict)
    placeholder: str = "__debezium_unavailable_value"  # the connector's `unavailable.value.placeholder`


@dataclass(frozen=True)
class Spec:
    name: str
    sources: Mapping[str, SourceSpec]  # every topic that is read, declared or not
    views: tuple[ViewSpec, ...]
    dialect: str = "postgres"
    all_tables: Sql | None = None
    all_tables_filters: tuple[FieldFilter, ...] = ()
    guarantee: Literal["exactly_once", "at_least_once"] = "exactly_once"
    on_error: Literal["stop", "dead_letter"] = "stop"
    on_rule_change: Literal["reconcile", "keep"] = "reconcile"
    dead_letter_topic: str = ""

    def state_topic(self, source: str) -> str:
        return f"{self.name}.state.{source}"

    def inbox_topic(self, source: str) -> str:
        return f"{self.name}.inbox.{source}"

    @property
    def control_topic(self) -> str:
        return f"{self.name}.control"
