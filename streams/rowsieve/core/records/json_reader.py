"""The hot path for JSON: msgspec builds only the fields that are wanted, and checks the syntax of the rest."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple, TypedDict

import msgspec

from rowsieve.core.records import documents
from rowsieve.core.records.envelope import position, rowless_op
from rowsieve.core.records.flat import change_reader
from rowsieve.core.records.layout import Decoded, Layout, Read
from rowsieve.core.records.shapes import INTEGER_BITS, Shape
from rowsieve.sql.types import Row

_BRACE = ord("}")
_WIRE_TYPES: dict[str, Any] = {**dict.fromkeys(INTEGER_BITS, int | None), "string": str | None, "boolean": bool | None}


class _Source(msgspec.Struct, gc=False):
    lsn: Any = None
    file: Any = None
    pos: Any = None
    scn: Any = None
    snapshot: Any = None
    ts_ms: Any = None


class _Skipped(msgspec.Struct, gc=False):
    """Any object."""


class Plan(NamedTuple):
    """What a layout tells its reader."""

    layout: Layout
    skip: int  # the length of the wrapper's head, which the caller has matched; 0 if there is none to skip
    body: Callable[[bytes], bytes] | None  # finds the payload in a wrapper where skipping does not
    suspect: Callable[[bytes], object]
    narrowed: Callable[[Row], Layout]  # the layout for a row that may lack wanted columns


def row_type(names: Mapping[str, Shape | None], total: bool) -> Any:
    """A dict of these fields. Those that need no conversion later are checked against their schema here."""
    fields = {name: _WIRE_TYPES.get(shape.type, Any) if shape else Any for name, shape in names.items()}
    return TypedDict("Wanted", fields, total=total)  # type: ignore[operator]


def envelope_reader(plan: Plan, row: Any, width: int) -> Read:
    """`row` is a `row_type` of `width` fields, or `str` for MongoDB's documents."""
    layout, skip, find_body, suspect, narrowed = plan
    document = row is str
    fields = [
        ("op", str),
        ("before", (str if document else _Skipped) | None, None),
        ("after", row | None, None),
        ("source", _Source | None, None),
    ]
    parse = _parser(msgspec.defstruct("Envelope", fields, gc=False))  # type: ignore[arg-type]

    def read(value: bytes) -> Decoded:
        body = value[skip:-1] if skip and value[-1] == _BRACE else find_body(value) if find_body else value
        if not body.isascii():
            body.decode()  # msgspec does not look inside the texts that it skips
        event = parse(body)
        if event is None:
            return layout, "x", None, 0, False
        op, after, source = event.op, event.after, event.source
        if source is None:
            place = 0
        elif type(place := source.lsn) is not int or not 0 < place < 2**63:
            place = position(None, source.file, source.pos, source.scn, source.snapshot, source.ts_ms)
        if after is None or op not in {"u", "c", "r"}:
            return layout, rowless_op(op), None, place, False
        if document:
            return layout, op, documents.parse(after), place, False
        gaps = bool(layout.placeholders(value)) if op != "r" and suspect(body) else False
        return layout if len(after) == width else narrowed(after), op, after, place, gaps

    return read


def flat_reader(plan: Plan, row: Any, names: frozenset[str], required: frozenset[str]) -> Read:
    """`row` is a type of dict that takes `names`. One that lacks any of `required` has a narrower layout."""
    layout, skip, find_body, suspect, narrowed = plan
    parse, change = _parser(row), change_reader(names)

    def read(value: bytes) -> Decoded:
        body = value[skip:-1] if skip and value[-1] == _BRACE else find_body(value) if find_body else value
        if not body.isascii():
            body.decode()
        fields = parse(body)
        if fields is None:
            return layout, "x", None, 0, False
        op, place = change(fields)
        if op not in {"u", "c", "r"}:
            return layout, op, None, place, False
        gaps = bool(layout.placeholders(value)) if op != "r" and suspect(body) else False
        return layout if fields.keys() >= required else narrowed(fields), op, fields, place, gaps

    return read


def _parser(type_: Any) -> Callable[[bytes], Any]:
    return msgspec.json.Decoder(type_ | None, float_hook=Decimal).decode
