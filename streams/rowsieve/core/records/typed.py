"""The SQL type of a field that has a schema, and how to read it.

The schema's logical name decides. Where it says too little, a propagated source type or a declared one adds the rest.
"""

from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from rowsieve.core.records import numbers, times, untyped
from rowsieve.core.records.casts import Clash, cast, then
from rowsieve.core.records.shapes import DECIMAL, INTEGER_BITS, MAX_SCALE, Shape
from rowsieve.core.records.untyped import INTEGERS, TEXTS, TIMESTAMPS, Conventions
from rowsieve.core.records.wire import Convert
from rowsieve.sql.types import Kind, SqlType


class Reading(NamedTuple):
    type: SqlType
    convert: Convert | None = None  # None where the wire value is the SQL value


def _of(kind: Kind, convert: Convert | None = None, precision: int | None = None) -> Reading:
    return Reading(SqlType(kind, precision), convert)


_PRIMITIVES = {
    "boolean": _of(Kind.BOOLEAN),
    "int8": _of(Kind.SMALLINT),
    "int16": _of(Kind.SMALLINT),
    "int32": _of(Kind.INTEGER),
    "int64": _of(Kind.BIGINT),
    "float": _of(Kind.REAL, numbers.real),
    "double": _of(Kind.DOUBLE, numbers.double),
    "string": _of(Kind.TEXT),
    "bytes": _of(Kind.BYTES, numbers.binary),
    "map": _of(Kind.JSON, untyped.json_value),
    "struct": _of(Kind.JSON, untyped.json_value),
}
_LOGICAL = {
    "VariableScaleDecimal": _of(Kind.NUMERIC, numbers.from_variable),
    "Date": _of(Kind.DATE, times.days),
    "IsoDate": _of(Kind.DATE, times.iso_date),
    "Time": _of(Kind.TIME, times.micros_from(3), 3),
    "MicroTime": _of(Kind.TIME, times.micros_from(6)),
    "NanoTime": _of(Kind.TIME, times.micros_from(9), 9),
    "IsoTime": _of(Kind.TIME, times.iso_time),
    "ZonedTime": _of(Kind.TIME, times.iso_time),
    "Timestamp": _of(Kind.TIMESTAMP, times.micros_from(3), 3),
    "MicroTimestamp": _of(Kind.TIMESTAMP, times.micros_from(6)),
    "NanoTimestamp": _of(Kind.TIMESTAMP, times.micros_from(9), 9),
    "IsoTimestamp": _of(Kind.TIMESTAMP, times.iso_timestamp),
    "ZonedTimestamp": _of(Kind.TIMESTAMPTZ, times.iso_timestamp),
    "MicroDuration": _of(Kind.INTERVAL, times.duration_from(6)),
    "NanoDuration": _of(Kind.INTERVAL, times.duration_from(9)),
    "Interval": _of(Kind.INTERVAL, times.iso_interval),
    "Uuid": _of(Kind.UUID, untyped.uuid),
    "Json": _of(Kind.JSON, untyped.json_text),
}
_SOURCE_KINDS = {
    **dict.fromkeys(("BPCHAR", "CHAR", "CHARACTER", "NCHAR"), Kind.CHAR),
    **dict.fromkeys(("NUMERIC", "DECIMAL", "NUMBER", "MONEY", "SMALLMONEY"), Kind.NUMERIC),
    **dict.fromkeys(("BYTEA", "BINARY", "VARBINARY", "IMAGE", "RAW"), Kind.BYTES),
    **dict.fromkeys(("BLOB", "TINYBLOB", "MEDIUMBLOB", "LONGBLOB"), Kind.BYTES),
    "UNIQUEIDENTIFIER": Kind.UUID,
}
_MAX_DECLARED_DIGITS = 1000  # PostgreSQL reports a larger length for a numeric that has none

# What a field with no logical name may turn out to be.
_STRING_KINDS = (*TEXTS, Kind.UUID, Kind.JSON)
_TEMPORAL_KINDS = (Kind.DATE, Kind.TIME, Kind.INTERVAL, *TIMESTAMPS)
_MAY_BE = {
    **dict.fromkeys(INTEGER_BITS, (*INTEGERS, Kind.NUMERIC, Kind.BOOLEAN, *_TEMPORAL_KINDS)),
    "double": (Kind.REAL, Kind.DOUBLE),
    "string": (*_STRING_KINDS, Kind.BYTES, *_TEMPORAL_KINDS),
}


def reading(shape: Shape, declared: SqlType | None, conventions: Conventions) -> Reading:
    """Raises `Clash` where the field cannot hold the declared type."""
    if shape.items is not None:
        if declared and declared.kind is not Kind.ARRAY:
            raise Clash
        items = replace(shape.items, parameters={**shape.parameters, **shape.items.parameters})
        element, convert = reading(items, declared and declared.element, conventions)
        return Reading(SqlType(Kind.ARRAY, element=element), untyped.each(convert or _checked(element)))
    if declared:
        return _as_declared(shape, declared, conventions)
    if not shape.name and (propagated := _source_type(shape)):
        with suppress(Clash):
            return _as_declared(shape, propagated, conventions)
    return _natural(shape)


def _checked(type_: SqlType) -> Convert:
    return untyped.converter(type_, Conventions(), declared=False)


def _natural(shape: Shape) -> Reading:
    name = shape.short_name
    if shape.name == DECIMAL:
        scale = shape.scale
        type_ = SqlType(Kind.NUMERIC, shape.number("connect.decimal.precision"), scale)
        return Reading(type_, lambda wire: numbers.from_fixed(wire, scale))
    if shape.type == "string" and shape.labels:
        return Reading(SqlType(Kind.ENUM, labels=shape.labels))
    if name == "Bits" and shape.type == "bytes":
        if (shape.number("length") or 64) < 64:
            return _of(Kind.BIGINT, numbers.bits)
        return Reading(SqlType(Kind.NUMERIC, scale=0), lambda wire: Decimal(numbers.bits(wire)))
    if name in _LOGICAL:
        return _LOGICAL[name]
    if name and shape.type == "struct":  # geometries and sparse vectors
        return _of(Kind.OPAQUE)
    return _PRIMITIVES.get(shape.type, _of(Kind.OPAQUE))


def _as_declared(shape: Shape, declared: SqlType, conventions: Conventions) -> Reading:
    natural = _natural(shape)
    have, want = natural.type.kind, declared.kind
    if want is Kind.NUMERIC and have in (Kind.TEXT, Kind.DOUBLE):
        scale = untyped.scale_of(declared)
        read: Convert = numbers.from_text if have is Kind.TEXT else then(numbers.double, numbers.from_number)
        return Reading(declared, lambda wire: numbers.at_scale(read(wire), scale))
    if have in TEXTS and want in TEXTS:
        return Reading(declared)
    if have in _STRING_KINDS and want in _STRING_KINDS and shape.type == "string":
        return Reading(declared, untyped.converter(declared, conventions, declared=True))
    if not shape.name and want in _MAY_BE.get(shape.type, ()):
        return Reading(declared, untyped.converter(declared, conventions, declared=True))
    if have is want is Kind.NUMERIC and natural.type.scale is not None:
        if untyped.scale_of(declared) not in (None, natural.type.scale):
            raise Clash
        return natural
    if have is want and have is not Kind.NUMERIC:
        return natural
    if have is Kind.DATE or (have is Kind.NUMERIC and want not in (Kind.NUMERIC, *INTEGERS)):
        raise Clash
    return Reading(declared, then(natural.convert, cast(natural.type, declared)))


def _source_type(shape: Shape) -> SqlType | None:
    """What `column.propagate.source.type` adds to a text or a double. PostgreSQL's array types begin with `_`."""
    name = shape.parameters.get("__debezium.source.column.type", "").upper().lstrip("_").partition(" ")[0]
    kind = _SOURCE_KINDS.get(name)
    length, scale = (shape.number(f"__debezium.source.column.{part}") for part in ("length", "scale"))
    if kind is None or shape.type not in ("string", "double"):
        return None
    if kind is Kind.NUMERIC and length and length <= _MAX_DECLARED_DIGITS and scale is not None and scale <= MAX_SCALE:
        return SqlType(kind, length, scale)
    return SqlType(kind, length if kind is Kind.CHAR and length != 2**31 - 1 else None)
