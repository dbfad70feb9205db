"""What a payload is, what happened to its row, and where in the database's log."""

import re
from collections.abc import Collection, Mapping
from enum import Enum
from functools import lru_cache
from typing import Any

from rowsieve.errors import BadRecord

DELETED, OP = "__deleted", "__op"
ENVELOPE_FIELDS = frozenset(
    ("before", "after", "source", "op", "ts_ms", "ts_us", "ts_ns", "transaction", "updateDescription", "message")
)
_TRANSACTION_FIELDS = frozenset(("status", "id", "event_count", "data_collections"))
OPENING_FIELDS = ENVELOPE_FIELDS | {"status", "schema", "payload", "databaseName"}
"""What a payload other than a flat row can begin with."""

POSITION_FIELDS = ("lsn", "file", "pos", "scn", "snapshot", "ts_ms")
"""The fields of `source` that `position` takes, in its order."""

# Flattening's `add.fields` calls a field of `source` either `__source_lsn` or, as here, `__lsn`.
_SOURCE_FIELDS = "version|connector|name|snapshot|db|sequence|schema|table|collection|txId|lsn|xmin|file|pos|row|gtid"
_FROM_SOURCE = re.compile(rf"__(?:source_(\w+)|({_SOURCE_FIELDS}|server_id|scn|commit_scn|change_lsn|commit_lsn|ord))")
_FROM_ENVELOPE = re.compile(r"__(?:deleted|op|ts_[mun]s|transaction_\w+|total_order|data_collection_order)")
_FILE_NUMBER = re.compile(r"\.([0-9]{1,9})\Z")


class Form(Enum):
    ENVELOPE = "envelope"
    DOCUMENT = "envelope whose images are MongoDB documents"
    FLAT = "flat row"
    CONTROL = "heartbeat, transaction or schema change"


def classify(names: Collection[str], structs: Collection[str], texts: Collection[str]) -> Form:
    """From a payload's field names, and which of them hold a struct or a text."""
    found = set(names)
    if "_id" in found:
        return Form.FLAT
    images = found & {"before", "after"}
    signs = bool(images) + ("source" in structs) + (found <= ENVELOPE_FIELDS)  # a row's columns may show one
    if "op" in found and signs >= 2:
        return Form.DOCUMENT if "updateDescription" in found or images & set(texts) else Form.ENVELOPE
    if images and "source" in structs:
        raise BadRecord("the change event has no `op`")
    schema_change = "source" in structs and found & {"ddl", "tableChanges"}
    return Form.CONTROL if schema_change or found == {"ts_ms"} or found >= _TRANSACTION_FIELDS else Form.FLAT


def rowless_op(op: Any) -> str:
    """The operation of a change that gives no row."""
    if op in ("d", "t"):
        return str(op)
    if op == "m":
        return ""
    if op in ("c", "u", "r"):
        raise BadRecord(
            "the change has no `after`, so the row cannot be judged. "
            "For MongoDB, set the connector's capture.mode=change_streams_update_full and take a new snapshot"
        )
    raise BadRecord("the change's operation is none of Debezium's: c, u, r, d, t or m")


def is_marked(deleted: Any) -> bool:
    """Flattening writes `__deleted` as text, except for MongoDB."""
    return deleted is True or bool(deleted == "true")


@lru_cache(maxsize=4096)
def is_metadata(name: str) -> bool:
    """Whether flattening added this field to a row."""
    return name.startswith("__") and bool(_FROM_ENVELOPE.fullmatch(name) or _FROM_SOURCE.fullmatch(name))


def source_field(name: str) -> str | None:
    """The field of `source` that flattening copied under this name."""
    match = _FROM_SOURCE.fullmatch(name)
    return match and (match[1] or match[2])


def flat_source(row: Mapping[str, Any]) -> dict[str, Any]:
    return {field: value for name, value in row.items() if (field := source_field(name))}


def position(lsn: Any, file: Any, pos: Any, scn: Any, snapshot: Any, ts_ms: Any) -> int:
    """The place in the database's log, which is positive; failing that, minus the time; failing that, 0."""
    if type(lsn) is int and 0 < lsn < 2**63:
        return lsn
    if snapshot != "incremental":  # such a row carries the position of some other change
        if type(file) is str and type(pos) is int and 0 < pos < 2**32 and (number := _file_number(file)):
            return number << 32 | pos
        if type(scn) is str and scn.isdecimal() and len(scn) < 19 and int(scn):
            return int(scn)
    return -ts_ms if type(ts_ms) is int and 0 < ts_ms < 2**63 else 0


@lru_cache(maxsize=64)
def _file_number(file: str) -> int:
    match = _FILE_NUMBER.search(file)
    return int(match[1]) if match else 0
