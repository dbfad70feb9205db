"""A partition that this worker owns: its task, its folder, and how far its restore has come."""

import logging
import time
from pathlib import Path

from rowsieve.core import gaps
from rowsieve.core.binding import Reader
from rowsieve.core.plan import Plan
from rowsieve.core.ports import Host, Steps
from rowsieve.core.restore import Bounds, HeadStart
from rowsieve.core.task import Task
from rowsieve.core.verdict import describe_remark
from rowsieve.disk.checkpoint import Folder, Mark
from rowsieve.errors import RowsieveError
from rowsieve.kafka.cluster import Cluster
from rowsieve.kafka.stable import StableOffsets

log = logging.getLogger(__name__)

_REPORT_S = 10


def now_us() -> int:
    return time.time_ns() // 1000


class Owned:
    def __init__(
        self,
        cluster: Cluster,
        stable: StableOffsets,
        plan: Plan,
        reader: Reader,
        number: int,
        host: Host,
        state_dir: Path,
    ) -> None:
        source = reader.plan.topic
        if number >= host.topics[source].partitions:
            raise gaps.partitions_added(source)
        self.place = source, number
        self.inbox = plan.spec.inbox_topic(source), number
        self.folder = Folder(state_dir, f"{source}-{number}")
        self.task = Task(plan, reader, number, host, self.folder.store)
        self.part = self.task.part
        self.restoring: Steps | None = self._reporting(self._restore(cluster, stable))
        self.restored_share = 0.0
        self.fetching = False
        self.next_offset = 0  # the source offset after those that the task was handed
        self.mark: Mark | None = None
        self._to_read = 0
        self._remarked: set[str] = set()

    @property
    def active(self) -> bool:
        return self.restoring is None

    @property
    def logs(self) -> list[str]:
        """The topics that its state is restored from."""
        return [self.part.state_topic, *self.part.plan.by_topic]

    def _reporting(self, steps: Steps) -> Steps:
        """Say now and then how far a long restore has come, or why it may be standing still."""
        due, read = time.monotonic() + _REPORT_S, 0
        for worked in steps:
            if time.monotonic() > due:
                if self.part.restored > read:
                    log.info("restoring %s: %d%% done", self.part.name, 100 * self.restored_share)
                else:
                    log.warning("restoring %s: waiting for Kafka, or for an open transaction to end", self.part.name)
                due, read = time.monotonic() + _REPORT_S, self.part.restored
            yield worked

    def _restore(self, cluster: Cluster, stable: StableOffsets) -> Steps:
        part, started = self.part, time.monotonic()
        committed = yield from stable.await_one(self.place)
        for worked in self.task.restore(now_us(), committed, self._head_start):
            self.restored_share = min(part.restored / max(self._to_read, 1), 0.99)
            yield worked
        first, end = cluster.bounds([self.inbox])[self.inbox]
        if not first <= part.progress.inbox <= end and self.task.notes:
            raise RowsieveError(
                f"{self.inbox[0]}[{part.number}] has lost letters that were not read, so truncates or related rows may "
                "have been missed. Build the views again under a new `name`, into new topics."
            )
        part.progress.inbox = max(part.progress.inbox, first)
        self.next_offset, self.restored_share = part.progress.offset, 1.0
        log.info("restored %s: %d members in %.2f s", part.name, len(part.members.entries), time.monotonic() - started)

    def _head_start(self, bounds: Bounds) -> HeadStart:
        self.mark = Mark(now_us() // 1000, {topic: bounds[topic] for topic in self.logs})
        head = self.folder.load(self.part, bounds, self.mark.taken_ms)
        self._to_read = sum(end - head.offsets.get(topic, first) for topic, (first, end) in self.mark.bounds.items())
        return head

    def warn_of_remarks(self) -> None:
        for remark, count in self.part.progress.remarks.items():
            if remark not in self._remarked:
                self._remarked.add(remark)
                log.warning("%s: %s", self.part.name, describe_remark(remark, count))

    def checkpoint(self, mark: Mark) -> None:
        """Call right after the commit that proved this worker still the owner when `mark` was taken."""
        self.mark = mark
        self.folder.save_members(self.part, mark)
        if not self.folder.store.path.exists():
            self.folder.save_state(self.part, mark, self.task.notes)

    def release(self) -> None:
        """Drop whatever is uncommitted. The store is left as of the last commit, and vouched for."""
        self.task.close()
        self.folder.store.close()
        if self.active and self.mark:
            self.folder.save_state(self.part, self.mark, self.task.notes)
        self.restoring = iter(())
        self.folder.close()
