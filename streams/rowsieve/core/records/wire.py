"""The outermost layer of a record: Confluent's framing, exact JSON, and Connect's schema wrapper."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any, Protocol

import msgspec
import orjson

from rowsieve.errors import BadRecord

Convert = Callable[[Any], Any]

MALFORMED = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, EOFError, RecursionError)
"""What parsers raise on bad input. Their texts can quote it, so they never reach a message."""

FRAME = 5  # a zero byte, then the schema id


class Schemas(Protocol):
    """A schema registry."""

    def get(self, schema_id: int) -> Any:
        """The Avro schema as parsed JSON. Raises `BadRecord` for an unknown id, and `Unavailable` with no answer."""

    def register(self, subject: str, schema: Any) -> int:
        """The id of `schema` under `subject`, where it is added if it is new."""


def schema_id(data: bytes) -> int | None:
    """The id in Confluent's framing, or None for any other data. Registries count from 1."""
    if len(data) < FRAME or data[0]:
        return None
    return int.from_bytes(data[1:FRAME]) or None


def frame(identifier: int) -> bytes:
    return identifier.to_bytes(FRAME)


encode_json = msgspec.json.Encoder(decimal_format="number").encode
_exact = msgspec.json.Decoder(float_hook=Decimal).decode
_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode

_NOT_JSON = (
    "the record is neither a well-formed JSON object nor Avro in Confluent's framing. "
    "Check that only Debezium writes to this topic, with Connect's JSON converter or Confluent's Avro converter"
)


def exact(data: bytes | str | msgspec.Raw) -> Any:
    """Parse JSON so that no number passes through a float."""
    try:
        return _exact(data)
    except MALFORMED:
        raise BadRecord(_NOT_JSON) from None


def members(data: bytes | msgspec.Raw) -> dict[str, Any]:
    """A JSON object's members, each as its own bytes, which `encode_json` writes back as they are."""
    try:
        return _members(data)
    except MALFORMED:
        raise BadRecord(_NOT_JSON) from None


def is_wrapper(found: dict[str, Any]) -> bool:
    """Whether these `members` are Connect's wrapper, and not a row with columns of the same names."""
    return len(found) == 2 and "payload" in found and "schema" in found and memoryview(found["schema"])[0] in b"{n"


def wrapper_head(data: bytes, found: dict[str, Any]) -> bytes:
    """All of a wrapper that precedes its payload, or b"" if more than the closing brace follows that."""
    payload = bytes(found["payload"])
    regular = next(iter(found)) == "schema" and data.endswith(payload + b"}")
    return data[: -len(payload) - 1] if regular else b""


def parse_schema(text: bytes) -> Any:
    """A Connect schema. Only a default can be a number too long for orjson."""
    if b'"default"' in text:
        return exact(text)
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        raise BadRecord(_NOT_JSON) from None


def head_for(schema: Any) -> bytes:
    """The wrapper for a Connect schema, up to its payload."""
    return b'{"schema":%b,"payload":' % encode_json(schema)
