"""Rows and keys as text, in PostgreSQL's notation."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from rowsieve.core.binding import Binding, Reader
from rowsieve.core.plan import SourcePlan
from rowsieve.core.records import key_values
from rowsieve.core.records.wire import encode_json
from rowsieve.errors import BadRecord
from rowsieve.sql.types import Row, SqlType
from rowsieve.sql.values.text import writer

Texts = dict[str, str | None]
"""Column name to its value; None is NULL."""


def key_columns(source: SourcePlan) -> tuple[str, ...]:
    """Those of the key's columns that rows have."""
    names = source.built_key or source.description.key_columns
    return names if all(name in source.description.table.columns for name in names) else ()


def getter(binding: Binding, name: str, type_: SqlType) -> Callable[[Row], Any]:
    """From a row to a column's value. The function may raise `BadRecord`."""
    access = binding.access(name, type_)
    if access.compute:
        return access.compute
    field, convert = access.field, access.convert
    return lambda row: wire if (wire := row.get(field)) is None or convert is None else convert(wire)


def row_texts(binding: Binding, row: Row, names: Iterable[str]) -> Texts:
    texts: Texts = {}
    for name in names:
        type_ = binding.plan.description.table.columns[name].type
        try:
            value = getter(binding, name, type_)(row)
            texts[name] = None if value is None else writer(type_)(value)
        except BadRecord:
            texts[name] = _wire_text(row.get(name))
    return texts


def key_texts(reader: Reader, key: bytes) -> Texts:
    """A key's fields. One that has none is given whole, under the name `key`."""
    fields: dict[str, Any] = {}
    with suppress(BadRecord):
        fields = key_values(key, reader.schemas)
    if not fields:
        return {"key": key.decode(errors="backslashreplace")}
    if not fields.keys() <= reader.plan.description.table.columns.keys():
        return {name: _wire_text(wire) for name, wire in fields.items()}
    newest = reader.decode(reader.plan.description.template)[0]
    return row_texts(reader.bind(newest), fields, fields)


def _wire_text(wire: Any) -> str | None:
    return wire if wire is None or isinstance(wire, str) else encode_json(wire).decode()
