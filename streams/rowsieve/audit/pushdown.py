"""Debezium settings that make a snapshot read only the rows that some rule could need.

Whatever cannot be said to the database is left out of the filter, which then reads more rows and never fewer.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rowsieve import sql
from rowsieve.audit.inputs import Inputs
from rowsieve.audit.tables import DIALECTS, quoted, table_name
from rowsieve.core.plan import SourcePlan
from rowsieve.core.records.envelope import is_metadata
from rowsieve.core.signals import collection, snapshot_signal
from rowsieve.sql import Expr
from rowsieve.sql.tree import rewrite
from rowsieve.sql.types import BOOLEAN

_OVERRIDES = "snapshot.select.statement.overrides"
_PLAIN_NAME = re.compile(r"[\w$-]+")
_CAVEATS = [
    "Rows that these settings leave out never reach Kafka until they change. A later, wider rule needs a new "
    "snapshot, and other consumers of the source topics miss those rows too.",
    "A filtered snapshot does not show that a member has stopped matching. After an outage, follow it with "
    "`rowsieve resync --sweep`.",
]
_TOAST = (
    "If a row that was left out moves in by an update, its unchanged TOAST values are unknown. "
    "Set REPLICA IDENTITY FULL on tables with large values."
)


@dataclass
class Pushdown:
    connector: dict[str, str] = field(default_factory=dict)
    signals: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def pushdown(inputs: Inputs) -> Pushdown:
    plan, found = inputs.plan, Pushdown()
    if held_back := [name for name, awaited in plan.waiting.items() if awaited != name or _reads_others(inputs, name)]:
        found.notes.append(
            f"Nothing is pushed down, since it is not known which rows of other tables {held_back[0]} needs: "
            f"{inputs.waiting(held_back[0])}."
        )
        return found
    found.notes += [f"{name} is read whole: {inputs.waiting(name)}." for name in plan.waiting]
    tables = defaultdict(list)  # a property names a table, and two connectors may each have one of that name
    for source in plan.sources.values():
        tables[collection(source)].append(source)
    overridden = []
    for name, sources in tables.items():
        conditions = [_condition(source, found.notes) for source in sources]
        if len(sources) > 1 and len(set(conditions)) > 1:
            topics = " and ".join(source.topic for source in sources)
            found.notes.append(f"{topics} are read whole: both are called {name}. Give each its own topology.")
        elif condition := conditions[0]:
            overridden.append(sources[0])
            table = quoted(table_name(sources[0]), _dialect(sources[0]) or "")
            found.connector[f"{_OVERRIDES}.{name}"] = f"SELECT * FROM {table} WHERE {condition}"
            found.signals.append(snapshot_signal(sources[0], condition))
    if overridden:
        found.connector = {_OVERRIDES: ",".join(map(collection, overridden))} | found.connector
        found.notes += _CAVEATS + [_TOAST] * any(_dialect(source) == "postgres" for source in overridden)
    return found


def _reads_others(inputs: Inputs, source: str) -> bool:
    """Whether the unchecked rules of a source may have a subquery."""
    spec = inputs.plan.spec
    views = [view for view in spec.views if view.source == source]
    conditions = [c for view in views for c in (view.where, view.snapshot_where, view.delete_when, spec.all_tables)]
    return any(condition and "select" in condition.text.lower() for condition in conditions)


def _dialect(source: SourcePlan) -> str | None:
    """That of the database, which need not be the one that the rules are written in."""
    description = source.description
    if description.conventions.documents:
        return None
    if connector := description.origin.get("connector"):
        return DIALECTS.get(connector)
    return source.dialect if source.dialect in DIALECTS.values() else None


def _needs(source: SourcePlan) -> Iterator[Expr]:
    """A row is needed if one of these can hold. A child's rows matter to its parent only as members of its view."""
    for view in source.views:
        yield sql.all_of(rule.expr for rule in (view.keep, view.gate) if rule)
    for provision in source.provisions:
        if provision.view is None:
            yield provision.tokens.expr.args[0]


def _condition(source: SourcePlan, notes: list[str]) -> str | None:
    """The filter for one source, in parentheses, or None if all its rows must be read."""
    dialect, topic = _dialect(source), source.topic
    if dialect is None:
        notes.append(f"{topic} is read whole: filters are only written for PostgreSQL, MySQL, MariaDB and SQL Server.")
        return None
    if not all(_PLAIN_NAME.fullmatch(part) for part in table_name(source)):
        notes.append(f"{topic} is read whole: its table's name cannot stand in Debezium's properties as it is.")
        return None
    needs = list(_needs(source))
    if not needs:
        notes.append(f"{topic} is read whole: no rule reads it.")
        return None
    needed = sql.any_of(needs)
    if source.description.flat:
        needed = rewrite(needed, _without_metadata)
    condition, left_out = sql.pushable(needed, dialect)
    notes += [f"{topic}: `{part}` was not pushed down." for part in left_out]
    notes += [
        f"{topic}: which rows {view.topic} needs depends on the views that reference it."
        for view in source.views
        if view.references
    ]
    if condition is None:
        notes.append(f"{topic} is read whole: any of its rows may be needed.")
        return None
    columns = [source.description.table.columns[name] for name in sql.columns_of(needed)]
    if not source.description.origin.get("table"):
        notes.append(f"{topic}: its records do not name their table. Check that it is {collection(source)}.")
    if inferred := [column.name for column in columns if column.inferred]:
        notes.append(
            f"{topic}: the types of {', '.join(inferred)} were learnt from plain JSON. "
            "If the database has others, declare them under `types` first."
        )
    # The converter sends a default in place of NULL, so the rules see a value that the database does not.
    nulls = [
        sql.to_sql(Expr("is", BOOLEAN, (sql.column_expr(source.description.table, column.name),)), dialect)
        for column in columns
        if column.optional and column.default is not None
    ]
    return f"({' OR '.join([condition, *filter(None, nulls)])})"


def _without_metadata(node: Expr) -> Expr:
    """The database does not have the fields that flattening adds. Like the clock, they may be anything."""
    return Expr("now", node.type, span=node.span) if node.op == "column" and is_metadata(node.value.name) else node
