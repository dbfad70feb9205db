"""One layout's columns, and the `Access` to each."""

from binascii import a2b_base64
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any, NoReturn, Protocol

from rowsieve.core.records import documents, numbers, typed, untyped
from rowsieve.core.records.casts import Clash, cast, then
from rowsieve.core.records.envelope import DELETED
from rowsieve.core.records.shapes import DECIMAL, Shape
from rowsieve.core.records.untyped import INTEGERS, TEXTS, Conventions
from rowsieve.core.records.wire import MALFORMED, Convert
from rowsieve.core.spec import SourceSpec
from rowsieve.errors import BadRecord
from rowsieve.sql.typenames import type_name
from rowsieve.sql.types import Access, Column, Kind, Row, SqlType, Table


class Columns(Protocol):
    table: Table

    def access(self, name: str, as_type: SqlType) -> Access: ...


class SchemaColumns:
    """The columns that a schema lists. One that cannot hold its declared type keeps its own, and is in `clashes`."""

    def __init__(self, row: Shape, spec: SourceSpec, conventions: Conventions, implied: Mapping[str, Column]) -> None:
        """`implied` are columns that are NULL where the schema lacks them."""
        self._shapes = row.fields
        self._readings: dict[str, typed.Reading] = {}
        self.clashes: list[str] = []
        for name, shape in row.fields.items():
            try:
                self._readings[name] = typed.reading(shape, spec.types.get(name), conventions)
            except Clash:
                self._readings[name] = typed.reading(shape, None, conventions)
                self.clashes.append(name)
        own = {name: self._column(name) for name in row.fields if name != DELETED}
        self.table = Table(spec.topic, own | {name: implied[name] for name in implied if name not in own})

    def _column(self, name: str) -> Column:
        shape, (type_, convert) = self._shapes[name], self._readings[name]
        if shape.default is not None:
            with suppress(*MALFORMED):
                default = (convert or untyped.converter(type_, Conventions(), declared=False))(shape.default)
                return Column(name, type_, shape.optional, has_default=True, default=default)
        return Column(name, type_, shape.optional)

    def access(self, name: str, as_type: SqlType) -> Access:
        if name not in self._readings:
            return Access(name)
        shape, (own, convert) = self._shapes[name], self._readings[name]
        problem = f"column {name} holds a value that is not a valid {type_name(own)}"
        try:
            change = cast(own, as_type)
        except Clash:
            change = _refuse
        if change is not None:
            problem = (
                f"column {name} is {type_name(own)} in this record, and its value has no exact equal as "
                f"{type_name(as_type)}, which the rules read. Take a new snapshot into a new topic"
            )
        convert = then(convert, change)
        if convert is None:
            return Access(name)
        convert, scale = _guarded(convert, problem), untyped.scale_of(as_type)
        if shape.name == DECIMAL and as_type.kind is Kind.NUMERIC and shape.scale >= 0 and scale in (None, shape.scale):
            return Access(name, convert, _scaled(convert, shape.scale, problem))
        return Access(name, convert)


class LearntColumns:
    """The columns of records without a schema: those of the source's description, less any that they lack."""

    def __init__(self, table: Table, conventions: Conventions, lacking: Collection[str] = ()) -> None:
        self._conventions = conventions
        self._described = table
        self.table = Table(table.topic, {name: item for name, item in table.columns.items() if name not in lacking})

    def access(self, name: str, as_type: SqlType) -> Access:
        column, conventions = self._described.columns.get(name), self._conventions
        declared = column is not None and not column.inferred
        problem = (
            f"column {name} holds a value that cannot be read as {type_name(as_type)}. "
            "Records without a schema do not name their types: declare the right one under the source's `types`"
        )
        if conventions.documents:
            convert = _guarded(documents.converter(as_type, conventions, declared), problem)
            return Access(name, convert, compute=_at_path(name, convert) if "." in name else None)
        if as_type.kind in (Kind.UNKNOWN, Kind.OPAQUE):
            return Access(name)
        if as_type.kind in (*INTEGERS, *TEXTS):
            return Access(name, _exactly(int if as_type.kind in INTEGERS else str, problem))
        convert, scale = _guarded(untyped.converter(as_type, conventions, declared), problem), untyped.scale_of(as_type)
        precise = declared and as_type.kind is Kind.NUMERIC and conventions.decimals == "base64"
        if precise and scale is not None and scale >= 0:
            return Access(name, convert, _scaled(convert, scale, problem))
        return Access(name, convert)


def _refuse(wire: Any) -> NoReturn:
    raise TypeError("another type")


def _guarded(convert: Convert, problem: str) -> Convert:
    def guarded(wire: Any) -> Any:
        try:
            return convert(wire)
        except MALFORMED:
            raise BadRecord(problem) from None

    return guarded


def _exactly(expected: type, problem: str) -> Convert:
    def check(wire: Any) -> Any:
        if type(wire) is expected:
            return wire
        raise BadRecord(problem)

    return check


def _at_path(name: str, convert: Convert) -> Callable[[Row], Any]:
    return lambda row: None if (wire := documents.follow(row, name)) is None else convert(wire)


def _scaled(convert: Convert, scale: int, problem: str) -> tuple[Callable[[Any], int], int]:
    """Two's complement is the unscaled number already. Any other form takes the long way."""
    from_bytes = int.from_bytes
    slowly = _guarded(lambda wire: numbers.to_unscaled(convert(wire), scale), problem)

    def unscaled(wire: Any) -> int:
        try:
            data = wire if type(wire) is bytes else a2b_base64(wire, strict_mode=True)
        except (TypeError, ValueError):
            data = b""
        return from_bytes(data, signed=True) if 0 < len(data) < 64 else slowly(wire)

    return unscaled, scale
