"""What can be done with the records of one schema, in any encoding.

This is the plain path: parse, change, write. The encodings' subclasses add shortcuts that must give the same records.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rowsieve.core.records import documents
from rowsieve.core.records.columns import Columns, LearntColumns, SchemaColumns
from rowsieve.core.records.envelope import DELETED, OP, Form, flat_source, is_marked, is_metadata
from rowsieve.core.records.keys import key_values
from rowsieve.core.records.neutral import carry, neutral
from rowsieve.core.records.shapes import Shape
from rowsieve.core.records.toast import Placeholder, never
from rowsieve.core.records.untyped import Conventions
from rowsieve.core.records.wire import MALFORMED, Schemas, encode_json
from rowsieve.core.spec import SourceSpec
from rowsieve.errors import BadRecord
from rowsieve.sql.types import Access, Row, SqlType, Table

Decoded = tuple["Layout", str, Row | None, int, bool]
Read = Callable[[bytes], Decoded]


@dataclass(frozen=True)
class Setting:
    """What all layouts of one source share."""

    spec: SourceSpec
    schemas: Schemas
    table: Table  # the description's
    conventions: Conventions
    wanted: frozenset[str]
    layout_of: Callable[[bytes], "Layout"]


class Patch(dict[str, Any]):
    """New values for some of a struct's fields, where a plain dict would replace the struct."""


class Layout(ABC):
    """One schema's records. Each method takes a `value` that the decoder gave this layout for.

    Rewritten records keep their encoding, their schema, and all that the method does not name.
    """

    schema_id: int | None = None

    def __init__(self, setting: Setting, form: Form, shape: Shape | None, prefix: bytes) -> None:
        self.prefix = prefix
        """The leading bytes that all its records share."""
        self.form = form
        self.flat = form is Form.FLAT
        self._setting = setting
        self.has_schema = shape is not None
        row = shape if self.flat or shape is None else shape.fields.get("after")
        self.row_shape = row if row is not None and row.type == "struct" else None
        self._fields: Mapping[str, Shape] = self.row_shape.fields if self.row_shape else {}

    @abstractmethod
    def reader(self) -> Read:
        """The hot path. It raises one of `MALFORMED` for a value that is broken, or is not of this layout."""

    @abstractmethod
    def _load(self, value: bytes) -> dict[str, Any]:
        """The whole payload in wire form; empty if it is null."""

    @abstractmethod
    def _rewrite(self, value: bytes, changes: Mapping[str, Any]) -> bytes:
        """Set fields of the payload."""

    @abstractmethod
    def _bare_row(self, value: bytes, view_topic: str, mark: str | None) -> bytes:
        """The row as a record of its own, with `__deleted` set to `mark` unless that is None."""

    @abstractmethod
    def _write_key(self, fields: dict[str, Any]) -> bytes:
        """A key of these columns."""

    @cached_property
    def columns(self) -> Columns:
        setting = self._setting
        if self.row_shape is None:
            return LearntColumns(setting.table, setting.conventions)
        implied = setting.table.columns if setting.conventions.documents else {}
        return SchemaColumns(self.row_shape, setting.spec, setting.conventions, implied)

    @property
    def table(self) -> Table:
        """This schema's own columns."""
        return self.columns.table

    def access(self, name: str, as_type: SqlType) -> Access:
        """How to read a column as the type that the newest schema gives it. A value that is not one is a bad record."""
        return self.columns.access(name, as_type)

    def image(self, value: bytes, side: str = "after") -> dict[str, Any] | None:
        """The whole row in wire form, without the fields that flattening adds. A flat delete is its own `before`."""
        return self._image(self._load(value), side)

    def fields(self, value: bytes) -> dict[str, Any] | None:
        """All that a rule could read of the record's latest image, the fields that flattening adds too."""
        payload = self._load(value)
        if self.flat:
            return {name: wire for name, wire in payload.items() if name != DELETED}
        return self._image(payload, "before" if payload.get("after") is None else "after")

    def source(self, value: bytes) -> dict[str, Any]:
        """The envelope's `source`, or as much of it as flattening kept."""
        payload = self._load(value)
        source = flat_source(payload) if self.flat else payload.get("source")
        return source if isinstance(source, dict) else {}

    def placeholders(self, value: bytes) -> list[str]:
        """The columns of the after-image that hold a TOAST placeholder."""
        return self._gaps(self.image(value))

    def with_op(self, value: bytes, op: str) -> bytes:
        """Set the operation, and drop all that tells of the old row. Returns `value` itself if that changes nothing.

        A flat record stays as it is: its `__op` is a column of the row that sinks store.
        """
        if self.flat:
            return value
        payload = self._load(value)
        wanted = {"op": op, "before": None, "updateDescription": None}
        changes = {name: wire for name, wire in wanted.items() if payload.get(name, wire) != wire}
        return self._rewrite(value, changes) if changes else value

    def without_before(self, value: bytes) -> bytes:
        """`with_op` for a record that keeps its operation."""
        return value if self.flat else self.with_op(value, self._load(value)["op"])

    def deletion(self, value: bytes, key: bytes, old: bytes | None = None, trust_before: bool = False) -> bytes | None:
        """A delete of `key`, modelled on any change. None for flat records that do not mark their deletes.

        Its `before` is the row of the record `old`; else, if trusted, that of `value`; else the key with neutral
        values. It never holds a placeholder.
        """
        payload = self._load(value)
        if self.flat and DELETED not in payload:
            return None
        own = self._image(payload, "before") if trust_before and old is None else None
        if own is not None and (self.flat or payload.get("op") == "d") and not self._gaps(own):
            return value
        before: Any
        if self.form is Form.DOCUMENT:
            before = payload["before"] if own is not None else self._old_document(key, old)
        elif own is not None:
            before = Patch({name: self._neutral.get(name) for name in self._gaps(own)})
        else:
            before = self._neutral | self._key_columns(key) | (self._carried(old) if old is not None else {})
        if self.flat:
            blank = {name: None for name in payload if not is_metadata(name) and own is None}
            marks = {DELETED: self._mark(payload, True), OP: "d"}
            return self._rewrite(value, blank | before | {name: marks[name] for name in marks if name in payload})
        changes = {"before": before, "after": None, "op": "d"}
        return self._rewrite(value, changes | ({"updateDescription": None} if "updateDescription" in payload else {}))

    def fill(self, value: bytes, old: bytes | None) -> bytes:
        """Replace placeholders from the record's own `before`, else from the row of `old`. The rest stay."""
        payload = self._load(value)
        after, before = self._image(payload, "after") or {}, {} if self.flat else self._image(payload, "before") or {}
        gaps, earlier_gaps = self._gaps(after), self._gaps(before)
        if not gaps and not earlier_gaps:
            return value
        known = {name: wire for name, wire in (self._carried(old) if old else {}).items() if wire is not None}
        known |= {name: before[name] for name in gaps if name not in earlier_gaps and self._is_real(name, before)}
        filled = Patch({name: known[name] for name in gaps if name in known})
        earlier = Patch({name: known.get(name, self._neutral.get(name)) for name in earlier_gaps})
        changes = filled if self.flat else {side: it for side, it in (("after", filled), ("before", earlier)) if it}
        return self._rewrite(value, changes) if changes else value

    def flatten(self, value: bytes, view_topic: str, deleted: bool | None = None) -> bytes:
        """The bare row with its schema, marked with `__deleted` unless that is None. A delete gives its `before`."""
        if self.flat:
            if deleted is None:
                return value
            if DELETED in (payload := self._load(value)):
                mark = self._mark(payload, deleted)
                return value if payload[DELETED] == mark else self._rewrite(value, {DELETED: mark})
        text = None if deleted is None else "true" if deleted else "false"
        if self.form is not Form.DOCUMENT:
            return self._bare_row(value, view_topic, text)
        payload = self._load(value)
        document = payload.get("after") or payload.get("before") or ""
        parsed = documents.parse(document)
        return documents.as_json(document) if text is None else encode_json(parsed | {DELETED: text})

    def build_key(self, value: bytes, columns: Sequence[str], side: str = "after") -> bytes | None:
        """The key that Debezium would write if these columns were the primary key. None if that side is null."""
        row = self.image(value, side)
        if row is None:
            return None
        fields = {name: documents.follow(row, name) for name in columns}
        if missing := [name for name, wire in fields.items() if wire is None] or self._gaps(fields):
            raise BadRecord(
                f"the key column {missing[0]} is NULL or unavailable in the change's `{side}`. "
                "Declare a `key` that every row has, and give the table REPLICA IDENTITY FULL"
            )
        return encode_json(fields) if self.form is Form.DOCUMENT else self._write_key(fields)

    def _image(self, payload: dict[str, Any], side: str) -> dict[str, Any] | None:
        if self.flat:
            if not payload or (side == "before" and not is_marked(payload.get(DELETED)) and payload.get(OP) != "d"):
                return None
            return {name: wire for name, wire in payload.items() if not is_metadata(name)}
        image = payload.get(side)
        if image is not None and self.form is Form.DOCUMENT:
            return documents.parse(image)
        if image is not None and not isinstance(image, dict):
            raise BadRecord(f"the change's `{side}` is not a row")
        return image

    @cached_property
    def _placeholder(self) -> Placeholder:
        return Placeholder(self._setting.spec.placeholder, self.row_shape, avro=self.schema_id is not None)

    def _gaps(self, row: Row | None) -> list[str]:
        if row is None or self._setting.conventions.documents:
            return []
        holds = self._placeholder.holds
        return [name for name, wire in row.items() if holds(wire)]

    def _is_real(self, name: str, before: Row) -> bool:
        """Outside the replica identity, `before` holds made-up values. One large enough for TOAST is none of them."""
        wire, shape = before.get(name), self._fields.get(name)
        return bool(wire) and wire not in ("{}", "AA==", b"\0") and (shape is None or wire != shape.default)

    @cached_property
    def _neutral(self) -> dict[str, Any]:
        if self.row_shape is None and self._setting.conventions.documents:
            return {"_id": None}
        return {
            name: neutral(self._fields.get(name), column.type)
            for name, column in self.table.columns.items()
            if not (self.flat and is_metadata(name)) and (self.row_shape is None or name in self._fields)
        }

    def _adopt(self, row: Row, origins: Mapping[str, Shape]) -> dict[str, Any]:
        """Those of another record's values that this layout's columns can hold."""
        adopted = {}
        for name, wire in row.items():
            if name in self._neutral or self.row_shape is None:
                with suppress(*MALFORMED):
                    adopted[name] = carry(wire, origins.get(name), self._fields.get(name), self.schema_id is not None)
        return adopted

    def _carried(self, old: bytes) -> dict[str, Any]:
        layout = self._setting.layout_of(old)
        row = layout.image(old) or {}
        gaps = layout._gaps(row)
        row = {name: wire for name, wire in row.items() if name not in gaps} if gaps else row
        return row if layout is self else self._adopt(row, layout._fields)

    def _key_columns(self, key: bytes) -> dict[str, Any]:
        fields = key_values(key, self._setting.schemas)
        if self._setting.conventions.documents and "id" in fields:
            fields = {"_id": fields["id"]}
        return self._adopt({name: wire for name, wire in fields.items() if name in self._neutral}, {})

    def _old_document(self, key: bytes, old: bytes | None) -> str:
        document = old and self._setting.layout_of(old).image(old)
        if not document:
            document = fields = key_values(key, self._setting.schemas)
            if isinstance(fields.get("id"), str):  # the key holds the `_id` as JSON text
                document = documents.parse(f'{{"_id": {fields["id"]}}}')
        return encode_json(document).decode()

    def _mark(self, payload: dict[str, Any], deleted: bool) -> bool | str:
        shape = self._fields.get(DELETED)
        boolean = shape.type == "boolean" if shape else isinstance(payload[DELETED], bool)
        return deleted if boolean else "true" if deleted else "false"

    def _suspect(self) -> Callable[[bytes], object]:
        """The search for placeholders, which the connectors that send none are spared."""
        conventions = self._setting.conventions
        exempt = conventions.documents or conventions.connector in ("mysql", "mariadb")
        return never if exempt else self._placeholder.suspect
