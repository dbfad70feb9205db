"""JSON records, with or without Connect's schema wrapper."""

import re
from collections.abc import Mapping
from copy import copy
from functools import cached_property
from typing import Any

import msgspec

from rowsieve.core.records import json_reader
from rowsieve.core.records.bounded import Bounded
from rowsieve.core.records.columns import LearntColumns
from rowsieve.core.records.envelope import DELETED, Form
from rowsieve.core.records.flat import FLAT_FIELDS
from rowsieve.core.records.keys import json_key, key_shape, without_source_types
from rowsieve.core.records.layout import Decoded, Layout, Patch, Read, Setting
from rowsieve.core.records.shapes import Shape
from rowsieve.core.records.toast import never
from rowsieve.core.records.wire import encode_json, exact, head_for, members, parse_schema
from rowsieve.errors import BadRecord
from rowsieve.sql.types import Row

_BEFORE, _AFTER, _SOURCE, _OP = b'{"before":', b',"after":', b',"source":', b',"op":"'
_ENDING = rb',"op":"[a-z]"(?:,"ts_[mun]s":(?:[0-9]+|null)|,"transaction":null)*+\}'
_LONE_VALUE = [re.compile(rb'(-?[1-9][0-9]*|"[ !#-\[\]-~]*")' + closing).fullmatch for closing in (rb"\}", rb"\}\}")]
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


class JsonLayout(Layout):
    """`schema` is the wrapper's, as its own bytes. `head` is the wrapper up to its payload, if nothing follows that."""

    def __init__(self, setting: Setting, form: Form, shape: Shape | None, schema: bytes | None, head: bytes) -> None:
        super().__init__(setting, form, shape, head)
        self._schema = schema
        self._head = head or (b'{"schema":%b,"payload":' % schema if schema else b"")
        self._tail = b"}" if schema else b""
        self._opening = head + _BEFORE
        self._null_before = self._opening + b"null,"
        self._ending = re.compile(_ENDING + re.escape(self._tail)).fullmatch
        self._compact = bool(head or not schema)  # the payload ends the record
        self._splices = form is Form.ENVELOPE and self._compact
        # For keys of one field: how the last began, and the neutral row on either side of its value.
        self._last_key = b"\xff", _LONE_VALUE[False], b"", b""
        self._narrower: Bounded[frozenset[str], Layout] = Bounded(self._without)
        self._flat_heads: Bounded[bool, bytes] = Bounded(self._flat_head)
        self._key_heads: Bounded[tuple[str, ...], bytes] = Bounded(self._key_head)

    def reader(self) -> Read:
        if self.form is Form.CONTROL:
            return self._read_control
        find_body = (_no_body if self.prefix else self._body) if self._schema else None
        plan = json_reader.Plan(self, len(self.prefix), find_body, self._suspect(), self._narrowed)
        if self.form is Form.DOCUMENT:
            return json_reader.envelope_reader(plan, str, 0)
        names = self._setting.wanted | (FLAT_FIELDS if self.flat else frozenset())
        if self.row_shape is not None:
            names = names.intersection(self._fields)
        row = json_reader.row_type({name: self._fields.get(name) for name in names}, total=self.row_shape is not None)
        if not self.flat:
            return json_reader.envelope_reader(plan, row, len(names))
        if self.row_shape is None and self._setting.conventions.documents:
            return json_reader.flat_reader(plan, dict[str, Any], names, frozenset())
        return json_reader.flat_reader(plan, row, names, names & self._setting.wanted)

    def _read_control(self, value: bytes) -> Decoded:
        return self, "" if self._load(value) else "x", None, 0, False

    def _narrowed(self, row: Row) -> Layout:
        return self._narrower[self._setting.wanted.difference(row)]

    def _without(self, lacking: frozenset[str]) -> Layout:
        narrower = copy(self)
        narrower.columns = LearntColumns(self._setting.table, self._setting.conventions, lacking)
        return narrower

    def with_op(self, value: bytes, op: str) -> bytes:
        if (at := self._op_offset(value)) > 0:
            start = len(self._opening)
            if value.startswith(b"null", start):
                return value if value[at] == ord(op) else b"%b%b%b" % (value[:at], op.encode(), value[at + 1 :])
            if end := _image_end(value, start, _AFTER):
                return b"".join((self._opening, b"null", value[end:at], op.encode(), value[at + 1 :]))
        return super().with_op(value, op)

    def without_before(self, value: bytes) -> bytes:
        return value if self._splices and value.startswith(self._null_before) else super().without_before(value)

    def deletion(self, value: bytes, key: bytes, old: bytes | None = None, trust_before: bool = False) -> bytes | None:
        if (at := self._op_offset(value)) > 0 and (images := self._images(value)):
            before, _, end = images
            suspect = self._placeholder.suspect
            if old is not None:
                before = found[1] if old.startswith(self._opening) and (found := self._images(old)) else b"null"
                if not self.has_schema and before != b"null":  # no schema says that the columns are the same
                    before = before if members(before).keys() >= self._neutral.keys() else b"null"
            elif not trust_before or before == b"null":
                before, suspect = self._neutral_before(key), never
            elif value[at] == ord("d") and not suspect(before):
                return value
            if before != b"null" and not suspect(before):
                return b"".join((self._opening, before, b',"after":null', value[end:at], b"d", value[at + 1 :]))
        elif self.flat and value.find(b"__deleted", len(self.prefix)) < 0:
            return None
        return super().deletion(value, key, old, trust_before)

    def _op_offset(self, value: bytes) -> int:
        """Where the operation's letter is, if the record is written as Debezium writes it; else 0.

        In valid JSON a quote after a comma and before a letter opens a string, so this is a real name. No brace
        follows it but the last, so it is the envelope's.
        """
        if self._splices and value.startswith(self._opening):
            at = value.rfind(_OP)
            if at > 0 and self._ending(value, at):
                return at + len(_OP)
        return 0

    def _images(self, value: bytes) -> tuple[bytes, bytes, int] | None:
        """`before`, `after`, and the offset where they end."""
        start = len(self._opening)
        middle = _image_end(value, start, _AFTER)
        end = middle and _image_end(value, middle + len(_AFTER), _SOURCE)
        return (value[start:middle], value[middle + len(_AFTER) : end], end) if end else None

    def _neutral_before(self, key: bytes) -> bytes:
        """Null unless the key's fields can be copied as they are."""
        head, lone_value, opening, closing = self._last_key
        if key.startswith(head) and (match := lone_value(key, len(head))):
            return opening + match[1] + closing
        fields = json_key(key)
        row = self._neutral | fields
        if not fields or len(row) > len(self._neutral):
            return b"null"
        if len(fields) == 1 and not key.startswith(head) and (head := key_shape(key)[0]):
            opening, _, closing = encode_json(row | dict.fromkeys(fields, msgspec.Raw(b"\0"))).partition(b"\0")
            self._last_key = head, _LONE_VALUE[key.endswith(b"}}") and head.count(b"{") > 1], opening, closing
        return encode_json(row)

    def _body(self, value: bytes) -> bytes:
        if self.prefix and value.endswith(b"}"):
            return value[len(self.prefix) : -1]
        return bytes(members(value)["payload"]) if self._schema else value

    def _load(self, value: bytes) -> dict[str, Any]:
        payload = exact(self._body(value))
        if payload is not None and not isinstance(payload, dict):
            raise BadRecord("the record's payload is not a JSON object")
        return payload or {}

    def _rewrite(self, value: bytes, changes: Mapping[str, Any]) -> bytes:
        found = members(self._body(value))
        for name, wire in changes.items():
            found[name] = members(found[name]) | wire if isinstance(wire, Patch) else wire
        return self._head + encode_json(found) + self._tail

    def _bare_row(self, value: bytes, view_topic: str, mark: str | None) -> bytes:
        row = self._body(value)
        if not self.flat:
            found = members(row)
            images = (bytes(found[side]) for side in ("after", "before") if side in found)
            row = next((image for image in images if image.startswith(b"{")), b"")
            if not row:
                raise BadRecord("the change has no row to flatten")
        if mark is not None:
            row = encode_json(members(row) | {DELETED: mark})
        return self._flat_heads[mark is not None] + row + self._tail

    @cached_property
    def _row_schema(self) -> dict[str, Any]:
        schema = parse_schema(self._schema or b"")
        row = schema if self.flat else next(field for field in schema["fields"] if field["field"] == "after")
        return {name: item for name, item in row.items() if name != "field"}

    def _flat_head(self, marked: bool) -> bytes:
        if self.row_shape is None:
            return self._head
        fields = self._row_schema["fields"]
        if marked and DELETED not in self._fields:
            fields = [*fields, {"type": "string", "optional": True, "field": DELETED}]
        return head_for(self._row_schema | {"fields": fields, "optional": False})

    def _write_key(self, fields: dict[str, Any]) -> bytes:
        payload = encode_json(fields)
        if not payload.isascii():
            payload = _ASTRAL.sub(_surrogates, payload.decode()).encode()
        return self._key_heads[tuple(fields)] + payload + self._tail

    def _key_head(self, names: tuple[str, ...]) -> bytes:
        if self.row_shape is None:
            return self._head
        known = {field["field"]: field for field in self._row_schema["fields"]}
        if not known.keys() >= set(names):
            raise BadRecord("a key column is missing from the record's schema")
        name = f"{self.row_shape.name.removesuffix('.Value') or self._setting.spec.topic}.Key"
        fields = [without_source_types(known[name]) for name in names]
        return head_for({"type": "struct", "fields": fields, "optional": False, "name": name})


def _no_body(value: bytes) -> bytes:
    raise ValueError("the wrapper does not end with its payload")


def _image_end(value: bytes, start: int, follower: bytes) -> int:
    """Where the image at `start` ends, if `follower` is next and it holds no inner brace; else 0."""
    end = start + 4 if value.startswith(b"null", start) else value.find(125, start) + 1
    return end if value.startswith(follower, end) and value.find(123, start + 1, end) < 0 else 0


def _surrogates(match: re.Match[str]) -> str:
    """Connect's JSON converter escapes what is beyond the basic plane, in upper case."""
    units = match[0].encode("utf-16-be").hex().upper()
    return f"\\u{units[:4]}\\u{units[4:]}"
