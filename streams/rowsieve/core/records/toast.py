"""The placeholder that Debezium sends for a large value that an update left alone.

Its form follows the column's type: the text, its bytes, a map from it to itself, an array that holds it or a UUID made
from it, or an array of its character codes in any numeric type.
"""

import re
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from hashlib import md5
from typing import Any
from uuid import UUID

from rowsieve.core.records import numbers
from rowsieve.core.records.shapes import DECIMAL, INTEGER_BITS, VARIABLE_DECIMAL, Shape
from rowsieve.core.records.wire import MALFORMED, encode_json

_SCALES = range(39)


class Placeholder:
    """Recognises the forms that one layout's columns can take; without a schema, all of them."""

    def __init__(self, setting: str, row: Shape | None, avro: bool) -> None:
        data = setting.encode()
        if setting.startswith("hex:"):
            with suppress(ValueError):
                data = bytes.fromhex(setting[4:])
        self._data, self._text = data, data.decode(errors="replace")
        self._uuid = str(UUID(bytes=md5(data, usedforsecurity=False).digest(), version=3))
        self._codes = [byte - 256 if byte > 127 else byte for byte in data]
        self._texts = {self._text, encode_json({self._text: self._text}).decode()}
        shapes = None if row is None else list(_leaves(row.fields.values()))
        encoded = not avro and (shapes is None or any(s.type == "bytes" and s.name != DECIMAL for s in shapes))
        if encoded:
            self._texts |= {b64encode(data).decode(), urlsafe_b64encode(data).decode()}
        arrays = [] if row is None else [shape.items for shape in row.fields.values() if shape.items]
        odd_arrays = [items for items in arrays if items.name or items.type not in ("string", "bytes", "boolean")]
        self.suspect: Callable[[bytes], object] = (
            self._avro_search(odd_arrays) if avro else self._json_search(encoded, row is None or bool(odd_arrays))
        )
        """A cheap search of a record's bytes: if it finds nothing, the record holds no placeholder."""

    def holds(self, wire: Any) -> bool:
        kind = type(wire)
        if kind is str:
            return wire in self._texts
        if kind is list:
            if len(wire) == 1 and type(wire[0]) is not list and (wire[0] == self._uuid or self.holds(wire[0])):
                return True
            return len(wire) == len(self._codes) and self._are_codes(wire)
        return bool(wire == self._data if kind is bytes else kind is dict and wire == {self._text: self._text})

    def _are_codes(self, items: list[Any]) -> bool:
        try:
            if all(type(item) in (int, float, Decimal) for item in items):
                return items == self._codes
            if all(type(item) is dict for item in items):
                return [numbers.from_variable(item) for item in items] == self._codes
            found = [numbers.unscaled(item) for item in items]
        except MALFORMED:
            return False
        return any(found == [code * 10**scale for code in self._codes] for scale in _SCALES)

    def _json_search(self, encoded: bool, arrays: bool) -> Callable[[bytes], object]:
        text = _plainest(self._data)
        base64 = _plainest(b64encode(self._data)) if encoded else b""
        text_byte, base64_byte = _rarest(text), _rarest(base64)
        code = self._codes[0] if self._codes else 0
        openings = [b"%d(?![0-9])" % code, rb"\{", b'"' + self._uuid.encode()]
        openings += [b'"' + re.escape(b64encode(numbers.twos_complement(code * 10**scale))) for scale in _SCALES]
        find_array = re.compile(rb"\[\s*(?:%b)" % b"|".join(openings)).search
        if not text or (encoded and not base64):
            return bool

        # Looking for one byte is several times faster than for a text. A `[` after a quote is inside a string.
        def suspect(body: bytes) -> object:
            if text_byte in body and body.find(text) >= 0:
                return True
            if encoded and base64_byte in body and body.find(base64) >= 0:
                return True
            if not arrays or (at := body.find(91)) < 0:
                return False
            return (body[at - 1] != 34 or body.rfind(91) != at) and find_array(body, at)

        return suspect

    def _avro_search(self, arrays: list[Shape]) -> Callable[[bytes], object]:
        data = self._data
        if self._text.encode() != data or not data:
            return bool
        if not arrays:
            byte = _rarest(data)
            return lambda body: byte in body and body.find(data) >= 0
        if any(items.type not in (*INTEGER_BITS, "string") or items.name == VARIABLE_DECIMAL for items in arrays):
            return bool
        zigzag = (self._codes[0] << 1) ^ (self._codes[0] >> 7)
        code = bytes([zigzag] if zigzag < 128 else [zigzag, 1])
        needles = (data, self._uuid.encode(), code)
        return lambda body: any(needle in body for needle in needles)


def never(body: bytes) -> object:
    """The search of what cannot hold a placeholder."""
    return False


def _leaves(shapes: Iterable[Shape]) -> Iterator[Shape]:
    return (shape.items or shape for shape in shapes)


def _plainest(data: bytes) -> bytes:
    """The longest part that no JSON writer escapes, and that both base64 alphabets share."""
    return max(re.split(rb"[^A-Za-z0-9_]", data), key=len)


def _rarest(data: bytes) -> int:
    return next((byte for byte in b"XZQJzqj" if byte in data), data[0] if data else 0)
