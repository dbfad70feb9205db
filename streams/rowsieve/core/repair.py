"""Brings views in line with their rules by sending only the difference. `resync` is a repair that sends more.

The rows come from row state, or from a scratch table that a scan of the source topic fills. The partition takes no live
records meanwhile. A repair that is cut short starts its scan again, and finds a smaller difference.
"""

import logging

from rowsieve.core.binding import Reader
from rowsieve.core.ledger import Repair
from rowsieve.core.partition import Partition
from rowsieve.core.planner import plan_condition
from rowsieve.core.ports import STEP, Steps
from rowsieve.core.rescan import GONE, Rescan
from rowsieve.core.rows import RowTable, StoredRow
from rowsieve.core.settle import Review, Settler, slots_of
from rowsieve.core.signals import snapshot_advice
from rowsieve.core.spec import Sql
from rowsieve.core.toast import Toast
from rowsieve.errors import BadRecord, UsageError

log = logging.getLogger(__name__)


class Repairer:
    def __init__(self, part: Partition, settler: Settler, toast: Toast, job: Repair) -> None:
        self._part = part
        self._settler = settler
        self._toast = toast
        self._job = job
        self._views = [view for view in part.plan.views if view.topic in job.views]
        self._scope = slots_of(self._views)

    def run(self) -> Steps:
        part, job = self._part, self._job
        names = ", ".join(job.views[:5]) + (" and others" if len(job.views) > 5 else "") or "its indexes"
        log.info("%s: %s %s", part.name, "resync of" if job.requested else "repairing", names)
        for view in self._views if job.sweep else ():
            part.ledger.views[view.topic].swept = max(part.ledger.views[view.topic].swept, job.sweep or 0)
        if part.ledger.rows:
            whole = not part.ledger.partial
            yield from self._apply(part.rows, whole, total=True)
        else:
            job.cursor = b""
            with part.host.scratch() as store:
                table = RowTable(store)
                scan = Rescan(part, self._settler, self._toast, table)
                whole = scan.whole
                if not whole and not job.sweep:
                    yield from self._borrow(scan)
                total = bool(job.resend) or any(part.ledger.views[view.topic].swept for view in self._views)
                yield from scan.collect(total)
                yield from self._apply(table, whole, total)
        for view in self._views if job.requested and not job.failures else ():
            part.ledger.views[view.topic].inexact = 0
        if not whole and not job.sweep and self._views:
            log.warning(
                "%s: the source has lost history. Members were judged by their last record, but rows that have no "
                "record left cannot be admitted to %s. %s",
                *(part.name, names, snapshot_advice(part.plan)),
            )
        log.info("%s: repaired %s", part.name, names)

    def _borrow(self, scan: Rescan) -> Steps:
        part, job = self._part, self._job
        yield from part.await_commit()
        if job.empty is not None and job.view_ends is None:
            job.view_ends = {topic: end for topic, (_, end) in part.host.history.bounds(job.views, part.number).items()}
        others = [view for view in part.plan.views if view.topic not in job.views and view.spec.output == "same"]
        exact = [view for view in others if not part.ledger.views[view.topic].inexact and job.view_ends is None]
        yield from scan.borrow(self._views + exact, job.view_ends)

    def _apply(self, table: RowTable, whole: bool, total: bool) -> Steps:
        """Go through the table. If it is `total`, it has every known row, so a member without one is an orphan."""
        part, job = self._part, self._job
        if job.empty is not None:
            yield from self._empty(table, job.empty)
        views = self._views + [view for view in self._settler.moving if view.topic not in job.views]
        resend = frozenset(view.index for view in self._views if view.topic in job.resend)
        review, done = Review(part, views, resend, repair=True), 0
        report = part.reporter("repair has been through %d rows")
        while (found := table.after(job.cursor))[0]:
            for row in found[0]:
                if row.value == GONE and not row.fault:
                    self._evict(row.key)
                elif not self._settler.revisit(row, review):
                    job.failures += 1
            job.cursor, done = found[1], done + len(found[0])
            report(done)
            yield True
        if total and self._views and (whole or job.sweep):
            for count, short in enumerate(list(part.members.entries), 1):
                if not table.has(short):
                    self._evict(short)
                if count % STEP == 0:
                    yield True

    def _empty(self, table: RowTable, condition: str) -> Steps:
        part, job = self._part, self._job
        try:
            text = Sql(condition, "--delete-where")
            plans = [plan_condition(part.spec, part.plan.description, view.spec, text) for view in self._views]
        except UsageError as problem:
            log.error(
                "%s: this resync deletes nothing first, since its condition no longer fits: %s", part.name, problem
            )
            plans = []
        for reader in (Reader(plan, part.reader.schemas) for plan in plans):
            while (found := table.after(job.cursor))[0]:
                for row in found[0]:
                    if row.value != GONE and not row.fault and _matches(reader, row):
                        self._evict(row.key, row)
                job.cursor = found[1]
                yield True
        job.empty, job.cursor = None, b""

    def _evict(self, short: bytes, row: StoredRow | None = None) -> None:
        part = self._part
        held = part.members.held(short)
        if not held.isdisjoint(self._scope):
            change = part.deletion(short, part.plan.description.template)
            if row and part.reader.decode(row.value)[0].flat == change.layout.flat:
                change = part.deletion(short, row.value)
            else:
                row = None
            change.position = part.members.position(short)
            old, shown = (row.value, row.shown) if row else (None, None)
            self._settler.mover.move(change, held, held - self._scope, old, shown, frozen=held - self._scope)


def _matches(reader: Reader, stored: StoredRow) -> bool:
    """A row for which the condition has no answer is not deleted. The merge that follows still writes it again."""
    try:
        layout, _, row, _, _ = reader.decode(stored.value)
        return bool(reader.bind(layout).select(row or {}))
    except BadRecord:
        return False
