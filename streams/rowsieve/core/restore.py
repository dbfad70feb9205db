"""Rebuilds a partition's state from its state topic and from the views themselves.

A view's own topic is the record of who is in it, so that cannot disagree with what consumers saw.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rowsieve.core import ledger
from rowsieve.core.partition import Partition
from rowsieve.core.plan import ViewPlan
from rowsieve.core.ports import Message, Steps
from rowsieve.core.records import key_shape
from rowsieve.core.transitions import POSITION
from rowsieve.errors import BadRecord, RowsieveError

Bounds = Mapping[str, tuple[int, int]]


@dataclass
class HeadStart:
    """What a checkpoint already holds: the topics up to these offsets, and the state topic's notes."""

    offsets: dict[str, int] = field(default_factory=dict)
    notes: dict[bytes, bytes] = field(default_factory=dict)


def load_state(part: Partition, span: tuple[int, int], notes: dict[bytes, bytes]) -> Steps:
    for batch in part.host.history.read(part.number, {part.state_topic: span}):
        for message in batch:
            key, value = message.key() or ledger.NOTE, message.value()
            if key.startswith(ledger.NOTE):
                notes[key] = value or b""
            elif value is None:
                part.disk.delete(key)
            else:
                part.disk.put(key, value)
        part.disk.commit()
        part.restored += len(batch)
        yield bool(batch)
    if data := notes.get(ledger.LEDGER):
        part.ledger = ledger.decode(ledger.Ledger, data, part.state_topic)
    if data := notes.get(ledger.PROGRESS):
        part.progress = ledger.decode(ledger.Progress, data, part.state_topic)
    part.remarks.update(part.progress.remarks)


def load_members(part: Partition, spans: Bounds) -> Steps:
    """A key enters a view at any record, and leaves it at its tombstone."""
    members, prefix = part.members, part.ledger.key_prefix
    views = {view.topic: (view, frozenset([view.index]), frozenset([~view.index])) for view in part.plan.views}
    all_in_rows = part.ledger.rows and part.plan.keeps_rows and not (part.ledger.partial or part.ledger.jobs)
    no_positions = all_in_rows or part.plan.description.flat
    for batch in part.host.history.read(part.number, spans):
        for message in batch:
            view, member, marked = views[message.topic()]
            key, value = message.key() or b"", message.value()
            if prefix is None:  # the view has records that no ledger accounts for
                prefix, part.ledger.key_fields = key_shape(key)
                part.ledger.key_prefix = prefix
            short = key.removeprefix(prefix)
            held = members.held(short)
            if value is None:
                if held:
                    members.set(short, held - member - marked, members.position(short))
                continue
            slots = held | member if held else member
            op, position = ("u", 0) if no_positions and not view.mark else inspect(part, view, message, value)
            if view.mark:
                slots = slots | marked if op == "d" else slots - marked
            if held and (held != member or op == "d"):
                position = _later(position, members.position(short))
            members.set(short, slots, position)
        part.restored += len(batch)
        yield bool(batch)


def _later(one: int, other: int) -> int:
    """Views are read in no order, and one may hold an older version. A negated time stands in for a position."""
    return max(one, other) if one > 0 or other > 0 else min(one, other)


def inspect(part: Partition, view: ViewPlan, message: Message, value: bytes) -> tuple[str, int]:
    """The operation and the source position of a view's record."""
    try:
        layout, op, _, position, _ = part.reader.decode(value)
    except BadRecord as fault:
        raise RowsieveError(
            f"topic {view.topic}, partition {part.number}, offset {message.offset()}: this record is not one that "
            f"Rowsieve wrote for {part.plan.topic} ({fault}). Point the view at a topic of its own."
        ) from None
    if layout.flat:
        position = int(dict(message.headers() or ()).get(POSITION) or 0)
    return op, position
