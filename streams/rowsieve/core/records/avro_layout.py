"""Avro records in Confluent's framing."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from rowsieve.core.records import documents
from rowsieve.core.records.avro_reader import Pick, Reader, compile_reader
from rowsieve.core.records.avro_schema import MISMATCH, AvroType, field_types, standalone, without_null
from rowsieve.core.records.bounded import Bounded
from rowsieve.core.records.envelope import DELETED, POSITION_FIELDS, Form, position, rowless_op
from rowsieve.core.records.flat import FLAT_FIELDS, change_reader
from rowsieve.core.records.keys import key_type, without_source_types
from rowsieve.core.records.layout import Decoded, Layout, Patch, Read, Setting
from rowsieve.core.records.wire import FRAME, MALFORMED, frame, schema_id
from rowsieve.errors import BadRecord

_NULL, _PRESENT = b"\0", b"\2"  # the branches of ["null", ...]
_OFFSETS = Pick("end", ("before",)), Pick("end", ("after",)), Pick("end", ("op",))
_MARK = {"name": DELETED, "type": [{"type": "null"}, {"type": "string"}], "default": None}
_MARKS = {None: b"", "true": b"\2\x08true", "false": b"\2\x0afalse"}


class AvroLayout(Layout):
    def __init__(self, setting: Setting, form: Form, identifier: int, avro: AvroType) -> None:
        super().__init__(setting, form, avro.shape, frame(identifier))
        self.schema_id = identifier
        self._avro = avro
        self._last = b"", (0, 0, 0)  # a record is mostly rewritten right after it was read
        self._types = types = field_types(avro.node)
        # Debezium's own arrangement, in which images and the operation can be cut out and replaced.
        self._splices = (
            form is Form.ENVELOPE
            and self.row_shape is not None
            and not avro.shape.optional
            and list(types)[:2] == ["before", "after"]
            and types["before"] == types["after"] == [{"type": "null"}, without_null(types["after"])]
            and types["op"] == {"type": "string"}
        )
        self._flat_types: Bounded[tuple[str, bool], tuple[bytes, AvroType]] = Bounded(self._flat_type)
        self._key_types: Bounded[tuple[str, ...], tuple[bytes, AvroType]] = Bounded(self._key_type)
        self._neutral_writers: Bounded[bytes, Callable[[bytes], bytes] | None] = Bounded(self._neutral_writer)

    def reader(self) -> Read:
        if self.form is Form.CONTROL:
            return lambda value: (self, "" if self._load(value) else "x", None, 0, False)
        return self._flat_reader() if self.flat else self._envelope_reader()

    def _compile(self, *picks: Pick) -> Reader:
        return compile_reader(self._avro.node, FRAME, picks)

    def _envelope_reader(self) -> Read:
        document, suspect = self.form is Form.DOCUMENT, self._suspect()
        names = tuple(name for name in self._fields if name in self._setting.wanted)
        basics = *_OFFSETS, Pick("value", ("op",)), Pick("value" if document else "row", ("after",), names)
        pick_all = self._compile(*basics, *(Pick("value", ("source", name)) for name in POSITION_FIELDS))
        source = self._avro.shape.fields.get("source")
        has_lsn = source is not None and "lsn" in source.fields
        pick_lsn = self._compile(*basics, Pick("value", ("source", "lsn"))) if has_lsn else None

        def read(value: bytes) -> Decoded:
            place = None
            if pick_lsn:
                middle, end, at, op, after, place = pick_lsn(value)
            if type(place) is not int or not 0 < place < 2**63:
                middle, end, at, op, after, lsn, file, pos, scn, snapshot, ts_ms = pick_all(value)
                place = position(lsn, file, pos, scn, snapshot, ts_ms)
            self._last = value, (middle, end, at)
            if after is None or op not in {"u", "c", "r"}:
                return self, "x" if op is None and not self._load(value) else rowless_op(op), None, place, False
            if document:
                return self, op, documents.parse(after), place, False
            return self, op, after, place, bool(self.placeholders(value)) if op != "r" and suspect(value) else False

        return read

    def _flat_reader(self) -> Read:
        names = tuple(name for name in self._fields if name in self._setting.wanted or name in FLAT_FIELDS)
        pick, change, suspect = self._compile(Pick("row", (), names)), change_reader(names), self._suspect()

        def read(value: bytes) -> Decoded:
            (row,) = pick(value)
            if row is None:
                return self, "x", None, 0, False
            op, place = change(row)
            if op not in {"u", "c", "r"}:
                return self, op, None, place, False
            return self, op, row, place, bool(self.placeholders(value)) if op != "r" and suspect(value) else False

        return read

    @cached_property
    def _pick_offsets(self) -> Reader:
        return self._compile(*_OFFSETS)

    def _offsets(self, value: bytes) -> tuple[int, int, int]:
        """Where `before`, `after` and the operation's letter end."""
        last, offsets = self._last
        if last is value:
            return offsets
        try:
            return self._pick_offsets(value)  # type: ignore[no-any-return]
        except MALFORMED:
            raise BadRecord(MISMATCH) from None

    def with_op(self, value: bytes, op: str) -> bytes:
        if not self._splices:
            return super().with_op(value, op)
        middle, _, at = self._offsets(value)
        if middle == FRAME + 1 and value[at - 1] == ord(op):
            return value
        return b"".join((self.prefix, _NULL, value[middle : at - 1], op.encode(), value[at:]))

    def without_before(self, value: bytes) -> bytes:
        return value if self._splices and value[FRAME] == _NULL[0] else super().without_before(value)

    def deletion(self, value: bytes, key: bytes, old: bytes | None = None, trust_before: bool = False) -> bytes | None:
        if self.flat and DELETED not in self._fields:
            return None
        if self._splices:
            middle, end, at = self._offsets(value)
            before = value[FRAME:middle]
            if old is not None:
                before = old[slice(*self._offsets(old)[:2])] if old.startswith(self.prefix) else _NULL
            elif not trust_before or before == _NULL:
                write = self._neutral_writers[key[:FRAME]]
                before = write(key) if write else _NULL
            elif value[at - 1] == ord("d") and not self._placeholder.suspect(before):
                return value
            if before != _NULL and not self._placeholder.suspect(before):
                return b"".join((self.prefix, before, _NULL, value[end : at - 1], b"d", value[at:]))
        return super().deletion(value, key, old, trust_before)

    def _neutral_writer(self, key_frame: bytes) -> Callable[[bytes], bytes] | None:
        """From a key to a neutral `before`, if keys of this schema have fields that can be copied as they are."""
        identifier = schema_id(key_frame)
        if identifier is None:
            return None
        key, types = key_type(identifier, self._setting.schemas), field_types(self._row_node)
        if key.shape.type != "struct" or self._neutral.keys() != types.keys():
            return None
        key_fields = field_types(key.node)
        if any(without_source_types(types.get(name)) != without_source_types(key_fields[name]) for name in key_fields):
            return None
        pieces = [_PRESENT, *(AvroType(node).write(self._neutral[name]) for name, node in types.items())]
        slots = [list(types).index(name) + 1 for name in key_fields]
        pick_ends = compile_reader(key.node, FRAME, [Pick("end", (name,)) for name in key_fields])

        def write(data: bytes) -> bytes:
            try:
                ends = pick_ends(data)
            except MALFORMED:
                raise BadRecord(MISMATCH) from None
            row, start = pieces.copy(), FRAME
            for slot, end in zip(slots, ends, strict=True):
                row[slot], start = data[start:end], end
            return b"".join(row)

        return None if key.shape.optional else write

    def image(self, value: bytes, side: str = "after") -> dict[str, Any] | None:
        if not self._splices:
            return super().image(value, side)
        middle, end, _ = self._offsets(value)
        data = value[middle:end] if side == "after" else value[FRAME:middle]
        return None if data == _NULL else self._row_type.read(data[1:])

    def _load(self, value: bytes) -> dict[str, Any]:
        return self._avro.read(value[FRAME:]) or {}

    def _rewrite(self, value: bytes, changes: Mapping[str, Any]) -> bytes:
        payload = self._load(value)
        for name, wire in changes.items():
            payload[name] = payload[name] | wire if isinstance(wire, Patch) else wire
        return self.prefix + self._avro.write(payload)

    @cached_property
    def _row_node(self) -> Any:
        if self.row_shape is None:
            raise BadRecord("the record has no row")
        return without_null(self._avro.node if self.flat else self._types["after"])

    @cached_property
    def _row_type(self) -> AvroType:
        return AvroType(self._row_node)

    def _bare_row(self, value: bytes, view_topic: str, mark: str | None) -> bytes:
        head, avro = self._flat_types[view_topic, mark is not None]
        if self._splices and DELETED not in self._fields:
            middle, end, _ = self._offsets(value)
            if value[middle:end] != _NULL:
                return head + value[middle + 1 : end] + _MARKS[mark]
        payload = self._load(value)
        row = payload if self.flat else payload.get("after") or payload.get("before")
        if not isinstance(row, dict):
            raise BadRecord("the change has no row to flatten")
        return head + avro.write(row if mark is None else row | {DELETED: mark})

    def _flat_type(self, wanted: tuple[str, bool]) -> tuple[bytes, AvroType]:
        view_topic, marked = wanted
        extra = [_MARK] if marked and DELETED not in self._fields else []
        return self._register(f"{view_topic}-value", self._row_node | {"fields": [*self._row_node["fields"], *extra]})

    def _write_key(self, fields: dict[str, Any]) -> bytes:
        head, avro = self._key_types[tuple(fields)]
        return head + avro.write(fields)

    def _key_type(self, names: tuple[str, ...]) -> tuple[bytes, AvroType]:
        known, namespace = {field["name"]: field for field in self._row_node["fields"]}, self._row_node["namespace"]
        if not known.keys() >= set(names):
            raise BadRecord("a key column is missing from the record's schema")
        fields = [without_source_types(known[name]) for name in names]
        node = {"type": "record", "name": "Key", "namespace": namespace, "fields": fields}
        node["connect.name"] = f"{namespace}.Key".lstrip(".")
        return self._register(f"{self._setting.spec.topic}-rowsieve-key", node)

    def _register(self, subject: str, node: Any) -> tuple[bytes, AvroType]:
        return frame(self._setting.schemas.register(subject, standalone(node))), AvroType(node)
