"""The layouts that a source has shown so far, and which of them a record has."""

from collections.abc import Collection
from typing import Any

from rowsieve.core.records import avro_schema
from rowsieve.core.records.avro_layout import AvroLayout
from rowsieve.core.records.bounded import Bounded
from rowsieve.core.records.envelope import OPENING_FIELDS, Form, classify
from rowsieve.core.records.json_layout import JsonLayout
from rowsieve.core.records.keys import opening
from rowsieve.core.records.layout import Decoded, Layout, Read, Setting
from rowsieve.core.records.shapes import Shape, from_connect
from rowsieve.core.records.untyped import Conventions
from rowsieve.core.records.wire import MALFORMED, Schemas, is_wrapper, members, parse_schema, schema_id, wrapper_head
from rowsieve.core.spec import SourceSpec
from rowsieve.errors import BadRecord
from rowsieve.sql.types import Table

Hint = bytes | tuple[()]
"""How records begin that are probably of the same layout. `startswith` never matches the empty tuple."""

_JSON_MISMATCH = "the record is not valid UTF-8, or one of its fields is missing or has another type than it must"


class Catalog:
    def __init__(
        self, spec: SourceSpec, schemas: Schemas, table: Table, conventions: Conventions, wanted: Collection[str]
    ) -> None:
        self._setting = Setting(spec, schemas, table, conventions, frozenset(wanted), lambda value: self.find(value)[0])
        self._avro: Bounded[int, Layout] = Bounded(self._avro_layout)
        self._wrapped: Bounded[tuple[bytes, bytes], Layout] = Bounded(self._wrapped_layout)
        self._plain: Bounded[tuple[Form, bytes | None, bytes], Layout] = Bounded(self._plain_layout)

    def decoder(self) -> Read:
        """Tries the last record's reader on one that begins alike. If that fails, it starts over with care."""
        readers: Bounded[Layout, Read] = Bounded(lambda layout: layout.reader())
        hint: Hint = ()
        read: Read

        def decode(value: bytes) -> Decoded:
            nonlocal hint, read
            if value.startswith(hint):
                try:
                    return read(value)
                except (*MALFORMED, BadRecord):
                    pass
            layout, found = self.find(value)
            try:
                read, hint = readers[layout], found
                return read(value)
            except MALFORMED:
                raise BadRecord(_JSON_MISMATCH if layout.schema_id is None else avro_schema.MISMATCH) from None

        return decode

    def find(self, value: bytes) -> tuple[Layout, Hint]:
        """The layout by the record's schema; without one, by whether it is an envelope."""
        identifier = schema_id(value)
        if identifier is not None:
            layout = self._avro[identifier]
            return layout, layout.prefix
        payload, schema, head = value, None, b""
        found = None if value.strip() == b"null" else members(value)
        if found and is_wrapper(found):
            payload, schema, head = bytes(found["payload"]), bytes(found["schema"]), wrapper_head(value, found)
            if schema != b"null":
                return self._wrapped[schema, head], head or ()
            found = None if payload == b"null" else members(payload)
        form = Form.CONTROL if found is None else self._plain_form(found)
        layout = self._plain[form, schema, head]
        if not found or form is Form.CONTROL or (schema and not head):
            return layout, ()
        if form is Form.FLAT and next(iter(found)) in OPENING_FIELDS:
            return layout, ()  # a flat row's reader takes any object, so its hint must fit nothing else
        return layout, head + opening(payload)

    def _plain_form(self, found: dict[str, Any]) -> Form:
        first = {name: memoryview(raw)[0] for name, raw in found.items()}
        structs, texts = ([name for name in first if first[name] == ord(mark)] for mark in '{"')
        form = self._checked(classify(found, structs, texts), found)
        return Form.DOCUMENT if form is Form.ENVELOPE and self._setting.conventions.documents else form

    def _form(self, shape: Shape) -> Form:
        fields = shape.fields
        structs, texts = ([name for name in fields if fields[name].type == kind] for kind in ("struct", "string"))
        form = self._checked(classify(fields, structs, texts), fields)
        if form is Form.ENVELOPE and any(side in fields and side not in structs for side in ("before", "after")):
            raise BadRecord("the schema's `before` or `after` is not a row")
        if form is Form.ENVELOPE and "after" not in fields and "message" not in fields:
            raise BadRecord("the change event's schema has no `after`")
        return form

    def _checked(self, form: Form, names: Collection[str]) -> Form:
        """Any object could pass for a flat row that lacks some columns, but not for one that lacks them all."""
        columns = self._setting.table.columns
        if form is Form.FLAT and (not names or (columns and columns.keys().isdisjoint(names))):
            raise BadRecord(
                "the record is neither a change event nor a row of this table. Check that only Debezium writes here"
            )
        return form

    def _avro_layout(self, identifier: int) -> Layout:
        avro = avro_schema.parse(self._setting.schemas.get(identifier))
        return AvroLayout(self._setting, self._form(avro.shape), identifier, avro)

    def _wrapped_layout(self, wrapper: tuple[bytes, bytes]) -> Layout:
        schema, head = wrapper
        try:
            shape = from_connect(parse_schema(schema))
        except MALFORMED:
            raise BadRecord("the record's `schema` is not one that Connect's JSON converter writes") from None
        return JsonLayout(self._setting, self._form(shape), shape, schema, head)

    def _plain_layout(self, kind: tuple[Form, bytes | None, bytes]) -> Layout:
        form, schema, head = kind
        return JsonLayout(self._setting, form, None, schema, head)
