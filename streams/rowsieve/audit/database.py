"""Compares views with tables in PostgreSQL: the source's, under the view's rules as one query, or a sink's.

A table and a topic share no offsets, so a key counts only if it is wrong in the same way in every pass.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import msgspec

from rowsieve import sql
from rowsieve.audit.cluster_inputs import ClusterInputs
from rowsieve.audit.findings import Pass, ViewReport, differences, in_passes
from rowsieve.audit.postgres import Database, QueryFailed
from rowsieve.audit.shelf import Fold, Shelf, open_shelf, rows_of
from rowsieve.audit.tables import quoted, table_name
from rowsieve.audit.values import Texts, getter, key_columns
from rowsieve.core.binding import Binding, Reader
from rowsieve.core.plan import Plan, SourcePlan, ViewPlan
from rowsieve.core.records.envelope import is_metadata
from rowsieve.core.rows import RowTable, StoredRow
from rowsieve.core.spec import ViewSpec
from rowsieve.errors import BadRecord
from rowsieve.sql import Expr
from rowsieve.sql.types import BOOLEAN, BYTES, NUMBERS, Kind, Row, SqlType, array_of
from rowsieve.sql.values.numbers import EXACT
from rowsieve.sql.values.order import canonical_for, unpadded
from rowsieve.sql.values.text import reader as text_reader
from rowsieve.sql.values.text import writer

_FAMILIES = (
    dict.fromkeys(NUMBERS, "number")
    | dict.fromkeys((Kind.TEXT, Kind.CHAR, Kind.ENUM, Kind.UUID, Kind.JSON), "text")
    | dict.fromkeys((Kind.TIMESTAMP, Kind.TIMESTAMPTZ), "instant")
    | {kind: kind.value for kind in (Kind.BOOLEAN, Kind.BYTES, Kind.DATE, Kind.TIME)}
)  # an interval is in none: Debezium turns its months into days
_UNREADABLE = object()

_encode, _decode = msgspec.msgpack.encode, msgspec.msgpack.decode


class _NotOneQuery(Exception):
    pass


@dataclass
class _Target:
    table: str
    is_sink: bool
    names: dict[str, str]  # the compared columns, with the key's first: from the topic's name to the table's
    types: list[SqlType]
    key_size: int
    notes: list[str]


def verify_database(
    inputs: ClusterInputs, wanted: Sequence[ViewSpec], database: Database, sinks: Mapping[str, str]
) -> list[ViewReport]:
    """`sinks` has a sink's table, as SQL writes it, for the views that are not to be compared with their source's."""

    def compare(views: Sequence[ViewPlan], this: Pass) -> list[ViewReport]:
        return [_compare(inputs, database, view, sinks.get(view.topic), this) for view in views]

    reports = in_passes(inputs.planned(wanted), compare, lambda _: True)
    return [
        reports.get(view.topic) or ViewReport(view.topic, "skipped", notes=[inputs.waiting(view.source)])
        for view in wanted
    ]


def _compare(inputs: ClusterInputs, database: Database, view: ViewPlan, sink: str | None, this: Pass) -> ViewReport:
    source = inputs.plan.sources[view.spec.source]
    try:
        target = _target(database, source, view, sink)
        report = ViewReport(view.topic, notes=target.notes)
        query = f"SELECT {', '.join(quoted([name]) for name in target.names.values())} FROM {target.table}"
        query += "" if target.is_sink else f" WHERE {_condition(inputs.plan, view)}"
        with open_shelf() as shelf:
            table = _shelve(shelf, "table", target, _table_rows(database, query, target))
            topic = _shelve(shelf, "topic", target, _view_rows(inputs, shelf, view, source, target))
            expected, actual = (topic, table) if target.is_sink else (table, topic)
            for difference in differences(report, expected, actual, partial(_differing_columns, target)):
                this.note(report, difference, difference.expected, partial(_show_key, target))
    except _NotOneQuery as reason:
        return ViewReport(view.topic, "skipped", notes=[f"its rules cannot be one query: {reason}"])
    except QueryFailed as failure:
        return ViewReport(view.topic, "unverified", notes=[str(failure)])
    return report


def _target(database: Database, source: SourcePlan, view: ViewPlan, sink: str | None) -> _Target:
    """Without a name, the source's table; failing that, the one that Debezium's JDBC sink would make of the view."""
    usual = view.topic.replace(".", "_")
    tables = [sink] if sink else [quoted(table_name(source)), quoted([usual]), quoted([usual.lower()])]
    table, theirs = next(((name, found) for name in tables if (found := database.columns(name))), ("", {}))
    if not table:
        raise QueryFailed(f"the database has no table {' or '.join(tables[:2])}. Name a sink's table with --sink")
    is_sink = bool(sink) or table != tables[0]
    if not is_sink and source.description.origin.get("connector", "postgresql") != "postgresql":
        is_sink = True  # the records come from another kind of database
    ours, key = source.description.table.columns, key_columns(source)
    folded = {name.lower(): name for name in theirs}
    names, left_out = {}, []
    for name in dict.fromkeys([*key, *ours]):
        other = name if name in theirs else folded.get(name.lower(), "")
        if _family(ours[name].type) is not None and _family(ours[name].type) == _family(theirs.get(other)):
            names[name] = other
        elif not is_metadata(name):
            left_out.append(name)
    if not key or not set(key) <= names.keys():
        raise QueryFailed(f"{table} lacks the key ({', '.join(key)}), or has it with other types. See `types`")
    notes = [f"compared with the {'sink' if is_sink else 'source'} table {table}"]
    if left_out:
        notes.append(f"not compared, since the table lacks them or holds them in another form: {', '.join(left_out)}")
    return _Target(table, is_sink, names, [ours[name].type for name in names], len(key), notes)


def _family(type_: SqlType | None) -> str | None:
    if type_ and type_.element:
        return (inner := _family(type_.element)) and f"{inner}[]"
    return _FAMILIES.get(type_.kind) if type_ else None


def _condition(plan: Plan, view: ViewPlan) -> str:
    def table_of(topic: str) -> str:
        return quoted(table_name(plan.sources[topic]))

    text = sql.to_sql(_membership(plan, view), "postgres", table_name=table_of, now=time.time_ns() // 1000)
    if text is None:
        raise _NotOneQuery("PostgreSQL has no exact equal of some part of them")
    return text


def _membership(plan: Plan, view: ViewPlan) -> Expr:
    """A view's rules as one condition, with each reference as a subquery on the child's table."""
    if view.gate:
        raise _NotOneQuery(f"`snapshot_where` makes {view.topic} depend on how each row arrived")
    reasons = [view.own.expr] if view.own else []
    for link, key in view.references:
        child = plan.sources[link.provider]
        provision = next(provision for provision in child.provisions if provision.link == link)
        kept = _membership(plan, child.by_topic[provision.view or ""])
        selected = Expr("provides", array_of(BYTES), (kept, *provision.tokens.expr.args), "in")
        reasons.append(Expr("subquery", BOOLEAN, key.expr.args, sql.Subquery(child.topic, selected)))
    return sql.all_of([view.keep.expr, sql.any_of(reasons)]) if reasons else view.keep.expr


def _table_rows(database: Database, query: str, target: _Target) -> Iterator[list[Any]]:
    readers = [text_reader(type_) for type_ in target.types]
    for texts in database.rows(query):
        yield [None if text is None else _attempt(read, text) for read, text in zip(readers, texts, strict=True)]


def _view_rows(
    inputs: ClusterInputs, shelf: Shelf, view: ViewPlan, source: SourcePlan, target: _Target
) -> Iterator[list[Any]]:
    reader = Reader(source, inputs.schemas)
    fold = Fold(shelf.section("fold"), view, reader)
    for batch in inputs.read(inputs.view_spans([view.topic]), view.topic):
        for message in batch:
            fold.apply(message.partition(), message.key(), message.value())

    @cache
    def getters(binding: Binding) -> list[Callable[[Row], Any]]:
        return [getter(binding, name, type_) for name, type_ in zip(target.names, target.types, strict=True)]

    for stored in rows_of(fold.table):
        try:
            layout = reader.decode(stored.value)[0]
            row = layout.fields(stored.value) or {}
        except BadRecord as fault:
            raise QueryFailed(f"the view holds a record that cannot be read: {fault}") from None
        yield [_attempt(get, row) for get in getters(reader.bind(layout, quietly=True))]


def _attempt(read: Callable[[Any], Any], wire: Any) -> Any:
    try:
        return read(wire)
    except BadRecord:
        return _UNREADABLE


def _shelve(shelf: Shelf, side: str, target: _Target, rows: Iterator[list[Any]]) -> RowTable:
    """Store rows in a form in which equal values are equal bytes. A key that comes twice is stale."""
    table, size = RowTable(shelf.section(side)), target.key_size
    writers = [_key_writer(type_) for type_ in target.types[:size]] + list(map(canonical_for, target.types[size:]))
    for row in rows:
        texts = [x if x is None else side if x is _UNREADABLE else put(x) for put, x in zip(writers, row, strict=True)]
        key = _encode(texts[:size])
        if table.has(key):
            texts[0] = f"twice in the {side}"
        table.put(StoredRow(key, _encode(texts), b"", 0, 0))
    return table


def _key_writer(type_: SqlType) -> Callable[[Any], str]:
    """Text that people can read, and that is the same for equal values."""
    write = writer(type_)
    if type_.kind is Kind.NUMERIC:
        return lambda value: write(EXACT.normalize(value))
    return unpadded if type_.kind is Kind.CHAR else write


def _differing_columns(target: _Target, expected: bytes, actual: bytes) -> list[str]:
    return [name for name, a, b in zip(target.names, _decode(expected), _decode(actual), strict=True) if a != b]


def _show_key(target: _Target, key: bytes) -> Texts:
    return dict(zip(target.names, _decode(key), strict=False))
