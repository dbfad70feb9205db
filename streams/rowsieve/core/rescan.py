"""Finds each row's last record in the source topic, as of the committed offset.

Where the source has lost history, the views lend the rows that they hold, and the source's records override those.
"""

from collections.abc import Iterator, Mapping, Sequence

from rowsieve.core import truncate
from rowsieve.core.changes import Changes, Decoded
from rowsieve.core.ledger import BuildRows
from rowsieve.core.partition import Change, Hold, Partition
from rowsieve.core.plan import ViewPlan
from rowsieve.core.ports import Message, Steps
from rowsieve.core.restore import inspect
from rowsieve.core.rows import RowTable, StoredRow
from rowsieve.core.settle import Review, Settler
from rowsieve.core.toast import Toast
from rowsieve.errors import BadRecord

GONE = b""
"""In a scratch table, the value of a member whose last record is a delete."""


class Rescan:
    def __init__(self, part: Partition, settler: Settler, toast: Toast, table: RowTable) -> None:
        self._part = part
        self._settler = settler
        self._toast = toast
        self._table = table
        self._changes = Changes(part)
        self._gated = [view for view in part.plan.views if view.gate]
        first = part.host.history.bounds([part.plan.topic], part.number)[part.plan.topic][0]
        self._start = max(first, part.ledger.start)
        self.whole = not part.ledger.partial and first <= part.ledger.start

    def build(self, job: BuildRows) -> Steps:
        """Fill row state. It commits as it goes, and resumes at `job.offset`."""
        part = self._part
        if job.offset is None:
            if not self.whole:
                part.ledger.partial = True
                yield from part.await_commit()
                yield from self.borrow(part.plan.views, None)
            job.offset = self._start
        for batch in self._read(max(job.offset, self._start), "building row state"):
            for message in batch:
                while True:
                    try:
                        self._record(message)
                        break
                    except Hold:
                        yield False
                    except BadRecord as fault:
                        part.reject(fault, [], message.offset(), (message.key(), message.value(), message.headers()))
                        break
                job.offset = message.offset() + 1
            yield bool(batch)

    def collect(self, everything: bool) -> Steps:
        """Fill a scratch table: with every row, or only with those that some view has on the wrong side."""
        part, table, shorten = self._part, self._table, self._changes.keys.shorten
        decode, bind, held, floor = part.reader.decode, part.reader.bind, part.members.held, truncate.floor(part)
        sift = not (everything or self._gated or part.plan.built_key)
        for batch in self._read(self._start, "repair"):
            for message in batch:
                try:
                    value = message.value()
                    if sift and value is not None:
                        layout, _, row, position, gaps = decode(value)
                        if row is not None and not gaps and position > floor:
                            short, self._changes.just_deleted = shorten(message.key()), None
                            try:
                                if bind(layout).select(row) == held(short):
                                    table.delete(short)
                                    continue
                            except BadRecord:
                                pass  # it matters only if this is the row's last record
                            table.put(StoredRow(short, value, b"", message.timestamp()[1], position), layout.prefix)
                            continue
                    self._record(message)
                except BadRecord as fault:
                    if key := message.key():
                        cause = f"its last record, at offset {message.offset()}, is bad: {fault}"
                        table.put(StoredRow(part.short_key(key), value or GONE, b"", 0, 0, fault=cause))
            table.store.commit()
            yield bool(batch)

    def borrow(self, views: Sequence[ViewPlan], ends: Mapping[str, int] | None) -> Steps:
        """Take the members' rows from `views`, each overriding those before it, and flat ones coming first.

        With `ends`, the views are read up to those offsets, and former members count too.
        """
        part = self._part
        bounds = part.host.history.bounds([view.topic for view in views], part.number)
        for view in sorted(views, key=lambda view: view.spec.output != "flat"):
            first, end = bounds[view.topic]
            for batch in part.host.history.read(part.number, {view.topic: (first, (ends or {}).get(view.topic, end))}):
                for message in batch:
                    short, value = part.short_key(message.key() or b""), message.value()
                    if value is None and ends:
                        self._table.delete(short)
                    elif value and (ends or view.index in part.members.held(short)):
                        op, position = inspect(part, view, message, value)
                        if op != "d":
                            timestamp = max(message.timestamp()[1], part.ledger.views[view.topic].swept)
                            self._table.put(StoredRow(short, value, b"", timestamp, position, (view.topic,)))
                if self._table is not part.rows:
                    self._table.store.commit()
                yield bool(batch)

    def _read(self, start: int, purpose: str) -> Iterator[Sequence[Message]]:
        part = self._part
        report = part.reporter(f"{purpose} has read up to offset %d of %d")
        for batch in part.host.history.read(part.number, {part.plan.topic: (start, part.progress.offset)}):
            yield batch
            if batch:
                report(batch[-1].offset(), part.progress.offset)

    def _record(self, message: Message) -> None:
        part, table, value = self._part, self._table, message.value()
        lasting = table is part.rows
        decoded: Decoded | None = None if value is None else part.reader.decode(value)
        if decoded and decoded[1] in ("", "t"):
            return
        former = None
        for change in self._changes.of(message, decoded):
            old = table.get(change.short)
            if old and (old.fault or old.value == GONE):
                old = None
            if change.op == "d" or decoded is None:
                former = old
                if lasting and old:
                    self._toast.deleted(change, old)
                if lasting or not part.members.held(change.short):
                    table.delete(change.short)
                else:
                    table.put(StoredRow(change.short, GONE, b"", change.timestamp, 0))
                continue
            if decoded[4]:
                if lasting and self._toast.is_repeat(change, old):
                    continue
                self._toast.fill(change, (former or old) if lasting else None)
            row = StoredRow(
                change.short, change.value, b"", change.timestamp, change.position, self._exempt(change, old)
            )
            table.put(row, change.layout.prefix)

    def _exempt(self, change: Change, old: StoredRow | None) -> tuple[str, ...]:
        """The views with a `snapshot_where` that, under today's rules, held this key before a snapshot read it."""
        if change.op != "r" or not self._gated or (old is None and self.whole):
            return ()
        held = self._part.members.held(change.short)
        if old and self.whole:
            earlier, binding, row, holes = self._settler.recall(old)
            exempt = frozenset(view.index for view in self._gated if view.topic in old.exempt)
            review = Review(self._part, self._gated)
            held = self._settler.verdict(earlier, binding, row or {}, holes, exempt, review).outcome(held)
        return tuple(view.topic for view in self._gated if view.index in held)
