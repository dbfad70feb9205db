"""Brings the views, and row state, in line with one row: because it changed, or because its answer may have."""

from collections.abc import Collection, Sequence

from rowsieve.core.binding import Binding
from rowsieve.core.links import ASKS, CHANGED, LINK_BYTES, Index
from rowsieve.core.members import NOWHERE, Slots
from rowsieve.core.partition import Change, Partition
from rowsieve.core.plan import ViewPlan
from rowsieve.core.ports import STEP
from rowsieve.core.rows import StoredRow, row_id
from rowsieve.core.transitions import Mover
from rowsieve.core.verdict import Verdict
from rowsieve.errors import BadRecord
from rowsieve.sql.types import Row

_TIMER = b"T"
_LAST_INSTANT = 2**63 - 1


def _timer(instant: int, identity: bytes) -> bytes:
    return _TIMER + min(max(instant, 0), _LAST_INSTANT).to_bytes(8) + identity


class Settler:
    def __init__(self, part: Partition) -> None:
        self._part = part
        self.mover = Mover(part)
        self.index = Index(part)
        self.moving = [view for view in part.plan.views if view.dynamic]
        self._gated = any(view.gate for view in part.plan.views)

    def verdict(
        self,
        change: Change,
        binding: Binding,
        row: Row,
        holes: Collection[str],
        exempt: Slots,
        views: Sequence[ViewPlan] | None = None,
    ) -> Verdict:
        """Judge a row for `views`, or for all."""
        verdict = Verdict(self._part, binding, change, row, holes, self._part.progress.now)
        if views is None:
            views = self._part.plan.views
            if not holes and not (self._gated and change.op == "r"):
                try:
                    verdict.wanted.update(binding.select(row))
                    views = self.moving
                except BadRecord:
                    pass  # find out below which views it concerns
        verdict.judge(views, exempt)
        return verdict

    def change(self, change: Change, binding: Binding, row: Row, holes: Collection[str], old: StoredRow | None) -> None:
        """A new version of a row."""
        part = self._part
        held = part.members.held(change.short)
        verdict = self.verdict(change, binding, row, holes, held)
        wanted = verdict.outcome(held)
        gives = self._gives(verdict, wanted, old)
        self._report(verdict)
        shown = old.shown if old else None
        if held or wanted or part.unsure:
            frozen = frozenset(verdict.undecided)
            self.mover.move(change, held, wanted, old.value if old else None, shown, frozen=frozen)
        if not part.plan.keeps_rows:
            return
        new = StoredRow(change.short, change.value, b"", change.timestamp, change.position)
        views = part.plan.views
        if change.op == "r" and held:
            new.exempt = tuple(views[index].topic for index in sorted(held) if index >= 0 and views[index].gate)
        if old and (behind := [views[index].topic for index in verdict.undecided & held]):
            new.shown = {topic: (shown or {}).get(topic, old.value) for topic in behind}
        if part.plan.dynamic:
            new.headers = change.headers
            self._reindex(old, new, verdict, gives)
        part.rows.put(new, change.layout.prefix)

    def remove(self, change: Change, old: StoredRow | None) -> None:
        """The row is gone."""
        part = self._part
        held = part.members.held(change.short)
        if held or part.unsure:
            self.mover.move(change, held, NOWHERE, old.value if old else None, old.shown if old else None)
        if old:
            self._reindex(old, StoredRow(old.key, b"", b"", 0, 0), None, ())
            part.rows.delete(old.key)

    def recall(self, stored: StoredRow) -> tuple[Change, Binding, Row | None, Collection[str]]:
        """Read a stored row again."""
        part, value = self._part, stored.value
        layout, op, row, _, gaps = part.reader.decode(value)
        key = part.full_key(stored.key)
        change = Change(key, stored.key, value, layout, op, stored.position, stored.timestamp, stored.headers, False)
        return change, part.reader.bind(layout), row, layout.placeholders(value) if gaps else ()

    def revisit(
        self, stored: StoredRow, views: Sequence[ViewPlan], resend: Slots = NOWHERE, repairing: bool = False
    ) -> bool:
        """Judge an unchanged row again for `views`, which include all that can move. False if it is a bad record."""
        part = self._part
        try:
            if stored.fault:
                raise BadRecord(stored.fault)
            change, binding, row, holes = self.recall(stored)
            held, by_topic = part.members.held(stored.key), part.plan.by_topic
            exempt = frozenset([by_topic[topic].index for topic in stored.exempt if topic in by_topic])
            judged = [view for view in views if stored.timestamp >= part.ledger.views[view.topic].swept]
            verdict = self.verdict(change, binding, row or {}, holes, exempt, judged)
            in_scope = {view.index for view in views}
            if change.layout.flat != part.plan.description.flat:  # lent by a flat view, and no use to the others
                in_scope = {view.index for view in views if view.spec.output == "flat"}
                verdict.wanted = {slot for slot in verdict.wanted if max(slot, ~slot) in in_scope}
            if repairing and binding.guessing:
                spared = binding.guessing & held & {view.index for view in judged} - verdict.wanted
                part.tally.guesses += 1
                verdict.wanted.update(slot for slot in held if max(slot, ~slot) in spared)
            others = frozenset([slot for slot in held if max(slot, ~slot) not in in_scope])
            wanted = verdict.outcome(held) | others
            gives = self._gives(verdict, wanted, stored)
            self._report(verdict)
            if held != wanted or resend or stored.shown:
                frozen = others.union(verdict.undecided)
                self.mover.move(change, held, wanted, stored.value, stored.shown, resend, frozen)
        except BadRecord as fault:
            part.reject(fault, list(views), -1, (part.full_key(stored.key), stored.value, stored.headers))
            return False
        if part.plan.keeps_rows:
            self._restore(stored, verdict, gives, resend & held, in_scope)
        return verdict.fault is None

    def _restore(self, old: StoredRow, verdict: Verdict, gives: Sequence[bytes], owed: Slots, judged: set[int]) -> None:
        """Put a revisited row back, if anything about it changed."""
        part, views = self._part, self._part.plan.by_topic
        new = StoredRow(old.key, old.value, old.schema, old.timestamp, old.position, old.exempt, old.headers)
        settled = judged - verdict.undecided
        behind = {part.plan.views[index].topic: old.value for index in owed & verdict.undecided}
        behind |= {t: value for t, value in (old.shown or {}).items() if t in views and views[t].index not in settled}
        new.shown = behind or None
        self._reindex(old, new, verdict, gives)
        if new != old:
            part.rows.put(new, verdict.change.layout.prefix)

    def _report(self, verdict: Verdict) -> None:
        if verdict.fault:
            change = verdict.change
            self._part.reject(verdict.fault, verdict.failed, change.offset, (change.key, change.value, change.headers))

    def _gives(self, verdict: Verdict, slots: Slots, old: StoredRow | None) -> list[bytes]:
        gives = []
        for provision in self._part.plan.provisions:
            tokens = verdict.tokens(provision, slots)
            if tokens is None:
                tokens = [token for token in (old.gives if old else ()) if token[:LINK_BYTES] == provision.link.id]
            gives += tokens
        return gives

    def _reindex(self, old: StoredRow | None, new: StoredRow, verdict: Verdict | None, gives: Sequence[bytes]) -> None:
        """Record in `new` what the verdict depends on, and bring the indexes from `old` to it."""
        part, identity = self._part, row_id(new.key)
        if verdict:
            new.asks, new.gives = tuple(sorted(verdict.asks)), tuple(gives)
            new.wake, new.remarks = verdict.wake, tuple(verdict.remarks)
        asks, gave, wake, remarks = (old.asks, old.gives, old.wake, old.remarks) if old else ((), (), None, ())
        if asks != new.asks:
            self.index.ask(identity, asks, new.asks)
        if gave != new.gives:
            self.index.give(identity, gave, new.gives)
        if wake != new.wake:
            if wake is not None:
                part.store.delete(_timer(wake, identity))
            if new.wake is not None:
                part.store.put(_timer(new.wake, identity), b"1")
        if remarks != new.remarks:
            part.remarks.subtract(remarks)
            part.remarks.update(new.remarks)

    def step(self) -> bool:
        """Revisit some rows whose tokens have a new answer or whose timers are due. False if there are none."""
        store, budget = self._part.store, STEP
        for name, cursor in store.scan(CHANGED):
            prefix = ASKS + name[1:]
            askers = store.scan(prefix, cursor, budget)
            for key, _ in askers:
                self._wake(key[len(prefix) :])
            if len(askers) == budget:
                store.put(name, askers[-1][0])
            else:
                store.delete(name)
            if (budget := budget - max(len(askers), 1)) == 0:
                break
        horizon = _timer(self._part.progress.now + 1, b"")
        if any(key < horizon for key, _ in store.scan(_TIMER, limit=1)):
            for key, _ in store.scan(_TIMER):
                if key < horizon:
                    self._wake(key[len(horizon) :])
                    store.delete(key)
            return True
        return budget < STEP

    def _wake(self, identity: bytes) -> None:
        if stored := self._part.rows.by_id(identity):
            self.revisit(stored, self.moving)
