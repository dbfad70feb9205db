"""Record keys, which may be in another encoding than their values."""

import re
from functools import lru_cache
from typing import Any

import orjson

from rowsieve.core.records import avro_schema
from rowsieve.core.records.avro_reader import Reader, compile_reader
from rowsieve.core.records.avro_schema import AvroType
from rowsieve.core.records.wire import FRAME, MALFORMED, Schemas, exact, is_wrapper, members, schema_id, wrapper_head
from rowsieve.errors import BadRecord

_OPENING = re.compile(rb'\s*\{\s*"(?:[^"\\]|\\.)*+"\s*:')


def opening(payload: bytes) -> bytes:
    """A JSON object up to the colon after its first name; b"" for anything else."""
    match = _OPENING.match(payload)
    return match[0] if match else b""


def key_shape(key: bytes) -> tuple[bytes, tuple[str, ...]]:
    """The leading bytes that all keys of this one's schema share, and a JSON key's field names."""
    if schema_id(key) is not None:
        return key[:FRAME], ()
    try:
        found = members(key)
    except BadRecord:
        return b"", ()
    if not is_wrapper(found):
        return opening(key), tuple(found)
    head = wrapper_head(key, found)
    return head and head + opening(key[len(head) :]), tuple(json_key(key))


def key_values(key: bytes, schemas: Schemas) -> dict[str, Any]:
    """The key's fields in wire form. A key that is not a struct, such as a bare text, has none."""
    identifier = schema_id(key)
    if identifier is None:
        return {name: exact(raw) for name, raw in json_key(key).items()}
    avro = key_type(identifier, schemas)
    try:
        _checker(avro)(key)
    except MALFORMED:
        raise BadRecord("the record's key does not match its Avro schema") from None
    value = avro.read(key[FRAME:])
    return value if isinstance(value, dict) else {}


def json_key(key: bytes) -> dict[str, Any]:
    """The fields of a JSON key, each as its own bytes."""
    try:
        found = members(key)
        return members(found["payload"]) if "payload" in found and is_wrapper(found) else found
    except BadRecord:
        return {}


def without_source_types(schema: Any) -> Any:
    """Debezium leaves propagated source types out of keys. They differ between a snapshot and the stream."""
    if isinstance(schema, list):
        return [without_source_types(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {name: without_source_types(item) for name, item in schema.items() if not name.startswith("__debezium.")}
    return {name: item for name, item in kept.items() if item or name not in ("parameters", "connect.parameters")}


def key_type(identifier: int, schemas: Schemas) -> AvroType:
    schema = schemas.get(identifier)
    try:
        return _parsed(orjson.dumps(schema))
    except orjson.JSONEncodeError:
        return avro_schema.parse(schema)


@lru_cache(maxsize=256)
def _checker(avro: AvroType) -> Reader:
    """Stricter than fastavro, which takes a negative branch of a union."""
    return compile_reader(avro.node, FRAME, ())


@lru_cache(maxsize=256)
def _parsed(schema: bytes) -> AvroType:
    """Cached by content, since an id means something only within one registry."""
    return avro_schema.parse(orjson.loads(schema))
