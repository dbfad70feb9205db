"""The loop over live source records."""

from collections.abc import Iterator

from rowsieve.core import truncate
from rowsieve.core.binding import Binding
from rowsieve.core.changes import Changes, Decoded
from rowsieve.core.members import NOWHERE, Slots
from rowsieve.core.partition import Change, Hold, Partition
from rowsieve.core.ports import Message
from rowsieve.core.records import Layout
from rowsieve.core.settle import Settler
from rowsieve.core.toast import Toast
from rowsieve.errors import BadRecord, UsageError


class Intake:
    def __init__(self, part: Partition, settler: Settler, toast: Toast) -> None:
        self._part = part
        self._settler = settler
        self._toast = toast
        self._changes = Changes(part)
        self._gated = any(view.gate for view in part.plan.views)
        self._forwarding: dict[Slots, list[str]] = {}
        self.backlog: list[Message] = []

    def run(self) -> bool:
        """Handle the backlog up to a record that starts a job, must wait, or raises. False if none was handled."""
        part, waiting = self._part, self.backlog
        rest = iter(waiting)
        try:
            try:
                self._handle(rest)
            except BaseException:
                self.backlog = waiting[-1 - len(list(rest)) :]  # with the record that raised
                raise
            self.backlog = list(rest)
        except Hold:
            pass
        finally:
            if handled := len(waiting) - len(self.backlog):
                part.progress.offset = waiting[handled - 1].offset() + 1
                part.tally.events += handled
                part.dirty = True
        return handled > 0

    def _handle(self, messages: Iterator[Message]) -> None:
        """The hot loop. A whole row that needs no row state is judged here, and the two commonest outcomes end here."""
        part, mover, changes = self._part, self._settler.mover, self._changes
        decode, shorten, write = part.reader.decode, changes.keys.shorten, part.writes.append
        members, groups, mask, shift = part.members.entries, part.members.groups, part.members.mask, part.members.shift
        forwarding, roomy, number, unsure = self._forwarding, mover.roomy, part.number, part.unsure
        floor, gated = truncate.floor(part), self._gated
        plain = not (part.plan.keeps_rows or part.plan.built_key)
        bound: Layout | None = None
        for message in messages:
            try:
                value = message.value()
                if value is None:
                    self._handle_other(message, None)
                    continue
                layout, op, row, position, gaps = decoded = decode(value)
                if op == "t":
                    truncate.observe(part, layout, value, position, message.offset())
                    return
                if row is None or gaps or not plain or position <= floor or (gated and op == "r"):
                    if op:
                        self._handle_other(message, decoded)
                    continue
                changes.just_deleted = None
                if layout is not bound:
                    binding = self._bind(layout, message)
                    select, bound = binding.select, None if binding.absent else layout
                try:
                    wanted = select(row)
                except BadRecord:  # it may concern only some of the views
                    self._handle_other(message, decoded)
                    continue
                key: bytes = message.key()  # type: ignore[assignment]  # `shorten` refuses None
                short = shorten(key)
                entry = members.get(short)
                if entry is None:
                    if not (wanted or unsure):
                        continue  # it stays out
                    held = NOWHERE
                else:
                    held = groups[entry & mask]
                timestamp, headers = message.timestamp()[1], message.headers()
                if entry is not None and op == "u" and held == wanted and len(key) + len(value) < roomy:
                    if (topics := forwarding.get(held)) is None:
                        topics = forwarding[held] = mover.untouched(held)
                    if topics:  # it stays in
                        members[short] = position << shift | entry & mask
                        for topic in topics:
                            write((topic, value, key, number, timestamp, headers))
                        continue
                mover.move(Change(key, short, value, layout, op, position, timestamp, headers), held, wanted)
            except BadRecord as fault:
                record = message.key(), message.value(), message.headers()
                part.reject(fault, part.plan.views, message.offset(), record)

    def _handle_other(self, message: Message, decoded: Decoded | None) -> None:
        part, settler, toast = self._part, self._settler, self._toast
        former = None
        for change in self._changes.of(message, decoded):
            old = part.rows.get(change.short) if part.ledger.rows else None
            if change.op == "d" or decoded is None:
                part.reader.publish("value", change.layout.schema_id)
                settler.remove(change, former := old)
                if old:
                    toast.deleted(change, old)
                continue
            row, holes = decoded[2], []
            if decoded[4]:
                if part.ledger.rows and toast.is_repeat(change, old):
                    continue
                holes = toast.fill(change, former or old)
                change.layout, _, row, _, _ = part.reader.decode(change.value)
            settler.change(change, self._bind(change.layout, message), row or {}, holes, old)

    def _bind(self, layout: Layout, message: Message) -> Binding:
        part = self._part
        binding = part.reader.bind(layout)
        if binding.absent:
            if message.offset() >= part.host.described.get((part.plan.topic, part.number), 2**63):
                raise UsageError(
                    f"topic {part.plan.topic}, partition {part.number}, offset {message.offset()}: new records lack "
                    f"{', '.join(binding.absent)}, which a rule reads. If a column was dropped or renamed, change the "
                    "rule, add a `backfill` for the older records, and start again."
                )
            part.tally.guesses += bool(binding.guessed)
        return binding
