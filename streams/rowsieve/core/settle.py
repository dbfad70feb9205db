"""Brings the views, and row state, in line with one row: because it changed, or because its answer may have."""

from collections.abc import Collection, Iterable, Sequence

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


class Review:
    """The views that rows are judged for. They include all that can move, since a row has one set of dependencies."""

    def __init__(
        self, part: Partition, views: Sequence[ViewPlan], resend: Slots = NOWHERE, repair: bool = False
    ) -> None:
        self.views = views
        self.moving = [view for view in views if view.dynamic]
        self.slots = slots_of(views)
        self.resend = resend
        self.repair = repair
        self.gated = any(view.gate for view in views)
        self.swept = max((entry.swept for entry in part.ledger.views.values()), default=0)


def slots_of(views: Iterable[ViewPlan]) -> Slots:
    return frozenset([slot for view in views for slot in (view.index, ~view.index)])


class Settler:
    def __init__(self, part: Partition) -> None:
        self._part = part
        self.mover = Mover(part)
        self.index = Index(part)
        self.moving = [view for view in part.plan.views if view.dynamic]
        self._all = Review(part, part.plan.views)

    def verdict(
        self, change: Change, binding: Binding, row: Row, holes: Collection[str], exempt: Slots, review: Review
    ) -> Verdict:
        verdict, views = Verdict(self._part, binding, change, row, holes, self._part.progress.now), review.views
        if len(views) > len(review.moving) and not holes and not (review.gated and change.op == "r"):
            try:
                verdict.wanted, views = binding.select(row) & review.slots, review.moving
            except BadRecord:
                views = review.views  # find out which of them it concerns
        if views:
            verdict.judge(views, exempt)
        return verdict

    def change(self, change: Change, binding: Binding, row: Row, holes: Collection[str], old: StoredRow | None) -> None:
        """A new version of a row."""
        part = self._part
        held = part.members.held(change.short)
        verdict = self.verdict(change, binding, row, holes, held, self._all)
        wanted = verdict.outcome(held)
        gives = self._gives(verdict, wanted, old)
        self._report(verdict)
        shown = old.shown if old else None
        if held or wanted or part.unsure:
            self.mover.move(change, held, wanted, old.value if old else None, shown, frozen=verdict.undecided)
        if not part.plan.keeps_rows:
            return
        new = StoredRow(change.short, change.value, b"", change.timestamp, change.position)
        views = part.plan.views
        if change.op == "r" and held:
            new.exempt = tuple(views[index].topic for index in sorted(held) if index >= 0 and views[index].gate)
        if old and verdict.undecided and (behind := [views[index].topic for index in verdict.undecided & held]):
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

    def revisit(self, stored: StoredRow, review: Review) -> bool:
        """Judge an unchanged row again. False if it is a bad record."""
        part = self._part
        held = part.members.held(stored.key)
        try:
            verdict, scope = self._reconsider(stored, review, held)
            others = held - scope
            wanted = verdict.outcome(held) | others
            gives = self._gives(verdict, wanted, stored)
            self._report(verdict)
            if held != wanted or review.resend or stored.shown:
                frozen = others | verdict.undecided
                self.mover.move(verdict.change, held, wanted, stored.value, stored.shown, review.resend, frozen)
        except BadRecord as fault:
            part.reject(fault, review.views, -1, (part.full_key(stored.key), stored.value, stored.headers))
            return False
        if part.plan.keeps_rows:
            self._put_back(stored, verdict, gives, review.resend & held, scope)
        return verdict.fault is None

    def _reconsider(self, stored: StoredRow, review: Review, held: Slots) -> tuple[Verdict, Slots]:
        """The verdict on a stored row, and the slots that it decides."""
        if stored.fault:
            raise BadRecord(stored.fault)
        part, scope, exempt = self._part, review.slots, NOWHERE
        change, binding, row, holes = self.recall(stored)
        if stored.exempt:
            exempt = frozenset(view.index for view in review.views if view.topic in stored.exempt)
        if change.layout.flat != part.plan.description.flat:  # lent by a flat view, and of no use to the others
            review = Review(part, [view for view in review.views if view.spec.output == "flat"], repair=review.repair)
            scope = review.slots
        if stored.timestamp < review.swept:
            alive = [view for view in review.views if stored.timestamp >= part.ledger.views[view.topic].swept]
            review = Review(part, alive, repair=review.repair)
        verdict = self.verdict(change, binding, row or {}, holes, exempt, review)
        if review.repair and binding.guessing:  # a repair evicts no member on a guess
            spared = (binding.guessing & held & review.slots) - verdict.wanted
            verdict.wanted |= {slot for slot in held if max(slot, ~slot) in spared}
            part.tally.guesses += 1
        return verdict, scope

    def _put_back(self, old: StoredRow, verdict: Verdict, gives: Sequence[bytes], owed: Slots, scope: Slots) -> None:
        """Store a revisited row again, if anything about it changed. `owed` are views that wanted it resent."""
        part, views = self._part, self._part.plan.by_topic
        new = StoredRow(old.key, old.value, old.schema, old.timestamp, old.position, old.exempt, old.headers)
        if owed or old.shown:
            settled = scope - verdict.undecided
            behind = {part.plan.views[index].topic: old.value for index in owed & verdict.undecided}
            behind |= {t: was for t, was in (old.shown or {}).items() if t in views and views[t].index not in settled}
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
            new.asks, new.gives = verdict.asks, tuple(gives)
            new.wake, new.remarks = verdict.wake, verdict.remarks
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
        store, budget, review = self._part.store, STEP, Review(self._part, self.moving)
        for name, cursor in store.scan(CHANGED):
            prefix = ASKS + name[1:]
            askers = store.scan(prefix, cursor, budget)
            for key, _ in askers:
                self._wake(key[len(prefix) :], review)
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
                    self._wake(key[len(horizon) :], review)
                    store.delete(key)
            return True
        return budget < STEP

    def _wake(self, identity: bytes, review: Review) -> None:
        if stored := self._part.rows.by_id(identity):
            self.revisit(stored, review)
