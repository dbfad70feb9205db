"""What a source's records say about it: its columns, its key and its format."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, NamedTuple

from rowsieve.core.records import documents, untyped
from rowsieve.core.records.catalog import Catalog
from rowsieve.core.records.columns import Columns, LearntColumns, SchemaColumns
from rowsieve.core.records.envelope import OP, Form
from rowsieve.core.records.keys import key_values
from rowsieve.core.records.layout import Layout
from rowsieve.core.records.toast import Placeholder
from rowsieve.core.records.untyped import Conventions
from rowsieve.core.records.wire import Schemas
from rowsieve.core.spec import SourceSpec
from rowsieve.errors import BadRecord, Problems, UsageError
from rowsieve.sql.typenames import type_name
from rowsieve.sql.types import Column, Kind, SqlType, Table

Values = Mapping[str, list[Any]]
"""Each column's wire values, newest first."""


@dataclass(frozen=True)
class Description:
    table: Table  # the newest schema's columns, with the declared types
    key_columns: tuple[str, ...]  # empty where keys are null, or are not structs
    keyed: bool
    flat: bool
    has_ops: bool  # False for flat records without `__op`
    has_schema: bool
    template: bytes = field(repr=False)  # the newest value with a row
    key_template: bytes | None = field(repr=False)
    origin: dict[str, str]  # connector, name, db, schema and table, where known
    conventions: Conventions = field(default_factory=Conventions)


class _Change(NamedTuple):
    key: bytes | None
    key_fields: tuple[str, ...]
    value: bytes
    layout: Layout
    op: str
    row: dict[str, Any]  # empty for a truncate, and for a delete that has no `before`


def describe(
    spec: SourceSpec, samples: Sequence[tuple[bytes | None, bytes | None]], schemas: Schemas
) -> Description | None:
    """Learn from (key, value) pairs, oldest first. None if none of them changes a row.

    Unreadable samples are skipped, unless all are. Declared types that do not fit are a `UsageError`.
    """
    changes = _changes(spec, samples, schemas)
    with_rows = [change for change in changes if change.row]
    if not with_rows:
        return None
    newest = with_rows[0]
    layout = newest.layout
    origin = _origin(layout.source(newest.value))
    mongodb = layout.form is Form.DOCUMENT or (layout.flat and "_id" in newest.row and newest.key_fields == ("id",))
    alike = with_rows if layout.row_shape is None else [change for change in with_rows if change.layout is layout]
    values = _values(spec, alike, mongodb and layout.row_shape is None)
    conventions = Conventions(origin.get("connector", ""), mongodb)
    columns: Columns
    if layout.row_shape is None:
        conventions = _with_modes(conventions, spec.types, values)
        columns = _learnt(spec, values, conventions)
    else:
        table = _from_schemas(spec, changes, conventions).table
        conventions = _with_modes(conventions, _types_in_text(table, layout), values)
        columns = _from_schemas(spec, changes, conventions)
    _check_types(spec, columns, values, conventions)
    return Description(
        table=columns.table,
        key_columns=("_id",) if mongodb and newest.key_fields == ("id",) else newest.key_fields,
        keyed=newest.key is not None,
        flat=layout.flat,
        has_ops=not layout.flat or OP in newest.row,
        has_schema=layout.has_schema,
        template=newest.value,
        key_template=newest.key,
        origin=origin,
        conventions=conventions,
    )


def _changes(spec: SourceSpec, samples: Sequence[tuple[bytes | None, bytes | None]], schemas: Schemas) -> list[_Change]:
    """Newest first."""
    decode = Catalog(spec, schemas, Table(spec.topic, {}), Conventions(), ()).decoder()
    changes, readable, problem = [], False, None
    for key, value in reversed(samples):
        if value is None:
            continue
        try:
            layout, op, *_ = decode(value)
            if op not in ("", "x"):
                key_fields = () if key is None else tuple(key_values(key, schemas))
                changes.append(_Change(key, key_fields, value, layout, op, layout.fields(value) or {}))
            readable = True
        except BadRecord as error:
            problem = problem or error
    if problem and not readable:
        raise problem
    return _without_strays(changes)


def _without_strays(changes: list[_Change]) -> list[_Change]:
    """Any JSON object passes for a flat row. One that has nothing in common with the usual rows is not one."""
    rows = [change for change in changes if not change.layout.flat and change.row] or changes
    usual = rows[len(rows) // 2].row.keys() if rows else set()
    return [change for change in changes if not change.layout.flat or not usual.isdisjoint(change.row)]


def _origin(source: dict[str, Any]) -> dict[str, str]:
    found = {"table": source.get("collection"), **source}
    return {
        name: found[name] for name in ("connector", "name", "db", "schema", "table") if type(found.get(name)) is str
    }


def _values(spec: SourceSpec, changes: list[_Change], nested: bool) -> Values:
    """A delete's values may be made up, so they count only where there are no others."""
    rows = [change.row for change in changes if change.op != "d"] or [change.row for change in changes]
    if nested:
        return documents.by_path(rows)
    holds = Placeholder(spec.placeholder, None, avro=False).holds
    return {name: [row[name] for row in rows if name in row and not holds(row[name])] for name in changes[0].row}


def _types_in_text(table: Table, layout: Layout) -> dict[str, SqlType]:
    """The columns whose schema says only that they are strings."""
    fields = layout.row_shape.fields if layout.row_shape else {}
    texts = [name for name, shape in fields.items() if (shape.items or shape).type == "string"]
    return {name: table.columns[name].type for name in texts if name in table.columns}


def _with_modes(conventions: Conventions, types: Mapping[str, SqlType], values: Values) -> Conventions:
    """A connector has one mode for all its decimals, and one for all its binary values."""

    def texts(kind: Kind) -> Iterator[str]:
        for name, type_ in types.items():
            for wire in values.get(name, ()) if (type_.element or type_).kind is kind else ():
                yield from (item for item in (wire if type(wire) is list else [wire]) if type(item) is str)

    decimals, binary = untyped.decimal_mode(texts(Kind.NUMERIC)), untyped.binary_mode(texts(Kind.BYTES))
    return replace(conventions, decimals=decimals, binary=binary)


def _learnt(spec: SourceSpec, values: Values, conventions: Conventions) -> LearntColumns:
    infer = documents.infer if conventions.documents else untyped.infer
    columns = {
        name: Column(name, spec.types.get(name) or infer(found), inferred=name not in spec.types)
        for name, found in values.items()
    }
    return LearntColumns(Table(spec.topic, columns), conventions)


def _from_schemas(spec: SourceSpec, changes: list[_Change], conventions: Conventions) -> SchemaColumns:
    """Flattened documents each have a schema of their own, so for them all schemas count."""
    shapes = [shape for layout in dict.fromkeys(change.layout for change in changes) if (shape := layout.row_shape)]
    older: Mapping[str, Column] = {}
    for shape in reversed(shapes if conventions.documents else shapes[:1]):
        columns = SchemaColumns(shape, spec, conventions, older)
        older = columns.table.columns
    return columns


def _contradiction(columns: Columns, name: str, values: Values, conventions: Conventions) -> str | None:
    """What the records hold, if the schema or the newest value shows that it is not the declared type."""
    type_ = columns.table.columns[name].type
    if isinstance(columns, SchemaColumns) and name in columns.clashes:
        return type_name(type_)
    newest = next((wire for wire in values.get(name, ()) if wire is not None), None)
    convert = columns.access(name, type_).convert
    try:
        if convert and newest is not None:
            convert(newest)
    except BadRecord:
        if type_.kind is Kind.NUMERIC and type_.scale is None and conventions.decimals == "base64":
            return "base64, which needs the column's scale, as in numeric(10,2)"
        return "values that are not of that type"
    return None


def _check_types(spec: SourceSpec, columns: Columns, values: Values, conventions: Conventions) -> None:
    table, problems = columns.table, []
    place = spec.place or f"source {spec.topic}"
    for name, declared in spec.types.items():
        if name not in table.columns:
            known = {column.casefold(): column for column in table.columns}
            nearest = get_close_matches(name.casefold(), known, n=1)
            fix = f"Did you mean {known[nearest[0]]}?" if nearest else f"Its columns are {', '.join(table.columns)}."
            problems.append(UsageError(f"{place}: `types` names the column {name}, which {spec.topic} lacks. {fix}"))
        elif held := _contradiction(columns, name, values, conventions):
            problems.append(
                UsageError(
                    f"{place}: `types` declares {name} as {type_name(declared)}, but the records of {spec.topic} hold "
                    f"{held}. Declare the type that the column has in the database, or remove the entry."
                )
            )
    if problems:
        raise problems[0] if len(problems) == 1 else Problems(problems)
