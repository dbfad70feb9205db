"""Values that no schema explains: what they look like, and how to read them as a type that is known from elsewhere."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

import msgspec

from rowsieve.core.records import numbers, times
from rowsieve.core.records.wire import Convert
from rowsieve.sql.types import Json, Kind, SqlType

INTEGERS = (Kind.SMALLINT, Kind.INTEGER, Kind.BIGINT)
TEXTS = (Kind.TEXT, Kind.CHAR, Kind.ENUM)
TIMESTAMPS = (Kind.TIMESTAMP, Kind.TIMESTAMPTZ)

_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SURELY_HEX = 16  # one base64 text in four billion of this length looks like hex
_document = msgspec.json.Decoder(float_hook=lambda text: numbers.bounded(Decimal(text))).decode


@dataclass(frozen=True)
class Conventions:
    """What a source's records show of its connector. A mode is None until some value has given it away."""

    connector: str = ""
    documents: bool = False  # MongoDB: a field that a record lacks is NULL
    decimals: Literal["base64", "text"] | None = None
    binary: Literal["base64", "hex"] | None = None


def decimal_mode(texts: Iterable[str]) -> Literal["base64", "text"] | None:
    """What the first of these decimals that has only one reading shows. "1234" has both."""
    for text in texts:
        as_text = text in numbers.DECIMAL_WORDS or bool(numbers.DECIMAL_TEXT.fullmatch(text))
        if text and as_text != bool(_BASE64.fullmatch(text)):
            return "text" if as_text else "base64"
    return None


def binary_mode(texts: Iterable[str]) -> Literal["base64", "hex"] | None:
    """What these binary values show together. "cafe" has both readings."""
    length = 0
    for text in texts:
        if not numbers.HEX_TEXT.fullmatch(text):
            return "base64"
        length += _SURELY_HEX if len(text) % 4 else len(text)
    return "hex" if length >= _SURELY_HEX else None


def infer(values: Iterable[Any]) -> SqlType:
    """The type of a column's plain JSON values, newest first. Where they disagree, the newest is right."""
    present = [value for value in values if value is not None]
    kinds = [_kind(value) for value in present if not (type(value) is str and value in numbers.FLOAT_WORDS)]
    if not kinds:
        return SqlType(Kind.TEXT if present else Kind.UNKNOWN)
    if kinds[0] is Kind.ARRAY:
        items = [item for value in present if type(value) is list for item in value]
        nested = any(type(item) is list for item in items)
        return SqlType(Kind.JSON) if nested else SqlType(Kind.ARRAY, element=infer(items))
    return SqlType(Kind.NUMERIC if kinds[0] is Kind.BIGINT and Kind.NUMERIC in kinds else kinds[0])


def _kind(value: Any) -> Kind:
    if type(value) is dict:
        return Kind.NUMERIC if value.keys() == {"scale", "value"} else Kind.JSON
    if type(value) is int:
        return Kind.BIGINT if -(2**63) <= value < 2**63 else Kind.NUMERIC
    return {bool: Kind.BOOLEAN, str: Kind.TEXT, list: Kind.ARRAY}.get(type(value), Kind.NUMERIC)


def scale_of(type_: SqlType) -> int | None:
    return 0 if type_.scale is None and type_.precision is not None else type_.scale


def converter(to: SqlType, conventions: Conventions, declared: bool) -> Convert:
    """Reads any wire form of a type, and raises one of `MALFORMED` for all else.

    Unless the type was `declared`, it reads only what has one meaning: no number as a date, and no text as a number.
    """
    kind = to.kind
    if kind is Kind.ARRAY:
        return each(converter(to.element or SqlType(Kind.UNKNOWN), conventions, declared))
    if kind is Kind.NUMERIC:
        return _numeric(scale_of(to), conventions, declared)
    if kind in (Kind.DATE, Kind.TIME, Kind.INTERVAL, *TIMESTAMPS):
        from_text, from_count = _temporal(to, conventions)
        return lambda wire: from_count(wire) if declared and type(wire) is int else from_text(text(wire))
    if kind is Kind.BYTES:
        return lambda wire: _binary(wire, conventions.binary)
    if kind is Kind.BOOLEAN:
        return lambda wire: {0: False, 1: True}[wire if type(wire) is bool or declared else None]  # type: ignore[index]
    if kind is Kind.JSON:
        return lambda wire: json_text(wire) if type(wire) is str else json_value(wire)
    return _SIMPLE.get(kind, lambda wire: wire)


def each(convert: Convert) -> Convert:
    def convert_all(wire: Any) -> list[Any]:
        if type(wire) is not list:
            raise TypeError("not an array")
        return [None if item is None else convert(item) for item in wire]

    return convert_all


def text(wire: Any) -> str:
    if type(wire) is not str:
        raise TypeError("not text")
    return wire


def uuid(wire: Any) -> str:
    lowered = text(wire).lower()
    if not _UUID.fullmatch(lowered):
        raise ValueError("not a UUID")
    return lowered


def json_text(wire: str) -> Json:
    return Json(_document(wire))


def json_value(wire: Any) -> Json:
    """A struct or a map. Writing it out and back turns floats to decimals and bytes to base64."""
    return Json(_document(msgspec.json.Encoder(decimal_format="number").encode(wire)))


_SIMPLE: dict[Kind, Convert] = {
    **dict.fromkeys(INTEGERS, numbers.integer),
    **dict.fromkeys(TEXTS, text),
    Kind.REAL: numbers.real,
    Kind.DOUBLE: numbers.double,
    Kind.UUID: uuid,
}


def _numeric(scale: int | None, conventions: Conventions, declared: bool) -> Convert:
    def from_string(wire: str) -> Decimal:
        if not declared:
            return numbers.FLOAT_WORDS[wire]
        # As text, a decimal with a scale always has a point, and one of free scale never travels as bare base64.
        mode = decimal_mode([wire]) or conventions.decimals or ("text" if scale is None else scale and "base64")
        if mode == "text":
            return numbers.from_text(wire)
        if not mode or scale is None:
            raise ValueError("no single reading")
        return numbers.from_fixed(wire, scale)

    def convert(wire: Any) -> Decimal:
        read = from_string if type(wire) is str else numbers.from_variable if type(wire) is dict else None
        return numbers.at_scale((read or numbers.from_number)(wire), scale)

    return convert


def _temporal(to: SqlType, conventions: Conventions) -> tuple[Convert, Convert]:
    digits = 6 if to.precision is None else 3 if to.precision <= 3 else 6 if to.precision <= 6 else 9
    if to.kind is Kind.DATE:
        return times.iso_date, times.days
    if to.kind is Kind.INTERVAL:
        return times.iso_interval, times.duration_from(6)
    if to.kind is Kind.TIME:
        return times.iso_time, times.micros_from(6 if conventions.connector in ("mysql", "mariadb") else digits)
    return times.iso_timestamp, times.micros_from(digits)


def _binary(wire: Any, mode: str | None) -> bytes:
    if type(wire) is bytes:
        return wire
    mode = mode or binary_mode([text(wire)])
    if mode is None and wire:
        raise ValueError("no single reading")
    return bytes.fromhex(wire) if mode == "hex" else numbers.from_base64(wire)
