"""Turns a source record into the changes that it stands for. Live records and history are read alike."""

from collections.abc import Iterator

from rowsieve.core import truncate
from rowsieve.core.keys import Keys
from rowsieve.core.partition import Change, Partition
from rowsieve.core.ports import Message
from rowsieve.core.records import Layout
from rowsieve.errors import BadRecord
from rowsieve.sql.types import Row

Decoded = tuple[Layout, str, Row | None, int, bool]


class Changes:
    def __init__(self, part: Partition) -> None:
        self._part = part
        self.keys = Keys(part)
        self.just_deleted: bytes | None = None  # the key of a `d` whose tombstone adds nothing, if it is next

    def of(self, message: Message, decoded: Decoded | None) -> Iterator[Change]:
        """The changes of a row record, or of a tombstone (`decoded` is None). A delete has the op `d`."""
        part, key, value = self._part, message.key(), message.value()
        if decoded is None or value is None or decoded[1] == "x":
            repeated, self.just_deleted = key == self.just_deleted, None
            if key is not None and not repeated and not part.plan.built_key:
                template = part.plan.description.template
                change = self._change(message, key, template, part.reader.decode(template)[0], "d", 0)
                change.borrowed = True
                yield change
            return
        layout, op, _, position, _ = decoded
        self.just_deleted = None
        if position > truncate.floor(part) or not truncate.is_void(part, layout, value, op, position):
            if part.plan.built_key:
                key, former = self.keys.build(layout, value, op)
                if key is None:
                    raise BadRecord("this delete has no `before` to take a key from. Set REPLICA IDENTITY FULL.")
                if former:
                    yield self._change(message, former, value, layout, "d", position)
            yield self._change(message, key, value, layout, op, position)
        if op == "d":
            self.just_deleted = key

    def _change(
        self, message: Message, key: bytes | None, value: bytes, layout: Layout, op: str, position: int
    ) -> Change:
        short = self.keys.shorten(key)
        timestamp, headers = message.timestamp()[1], message.headers()
        return Change(key or b"", short, value, layout, op, position, timestamp, headers, True, message.offset())
