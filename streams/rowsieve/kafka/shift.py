"""One stretch of work in the consumer group, under one plan: own partitions, feed their tasks, and commit."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka import OFFSET_END, Consumer, KafkaException, TopicPartition

from rowsieve.core.binding import Reader
from rowsieve.core.plan import Plan
from rowsieve.core.ports import Host
from rowsieve.core.task import Task
from rowsieve.errors import RowsieveError, Unavailable
from rowsieve.kafka.cadence import Cadence
from rowsieve.kafka.clients import reason
from rowsieve.kafka.cluster import DENIED, Cluster, Place, denial
from rowsieve.kafka.commit import commit
from rowsieve.kafka.fetcher import Fetcher
from rowsieve.kafka.metrics import Metrics
from rowsieve.kafka.owned import Owned, now_us
from rowsieve.kafka.sender import Sender
from rowsieve.kafka.stable import StableOffsets

log = logging.getLogger(__name__)

Dispatch = Callable[[str, Sequence[Task]], bool]
"""Has a source's agent take one step of each task. True if any had work."""

_IDLE_WAIT_S, _BUSY_WAIT_S, _TURN_S = 0.1, 0.005, 0.1
_TASKS_A_BATCH = 8
_HEARTBEAT_S, _CHECKPOINT_S = 60, 300


@dataclass(frozen=True)
class Setup:
    cluster: Cluster
    plan: Plan
    readers: Mapping[str, Reader]
    host: Host
    limits: Mapping[Place, int]
    state_dir: Path
    member_name: str
    metrics: Metrics
    dispatch: Dispatch


class Shift:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._cluster, self._metrics = setup.cluster, setup.metrics
        self._sender = Sender(setup.cluster, setup.host.topics)
        self._cadence = Cadence(setup.cluster.topology.commit_interval_ms / 1000, self._sender.timeout_ms / 1000)
        self._fetcher = Fetcher(setup.cluster, setup.limits)
        self._stable = StableOffsets(setup.cluster.clients)
        self._member = setup.cluster.clients.member(setup.member_name)
        self._assigned: set[Place] = set()
        self._owned: dict[Place, Owned] = {}
        self._joined = self._worked = False
        self._trouble: Exception | None = None  # raised in a rebalance callback
        self._measured_at = self._resume_at = 0.0
        self._heartbeat_at = self._checkpoint_at = time.monotonic()
        self._member.subscribe(
            list(setup.plan.sources), on_assign=self._on_assign, on_revoke=self._on_revoke, on_lost=self._on_lost
        )

    @property
    def active(self) -> list[Owned]:
        return [owned for owned in self._owned.values() if owned.active]

    @property
    def settled(self) -> bool:
        """Whether every assigned partition is restored, and has no job."""
        return self._joined and sum(not owned.part.ledger.jobs for owned in self.active) == len(self._assigned)

    @property
    def quiet(self) -> bool:
        """Whether, besides, all that has arrived is handled and committed."""
        return self.settled and not any(o.part.dirty or o.task.backlog or o.task.busy for o in self.active)

    @property
    def _behind(self) -> bool:
        """Whether there is more work at hand: source records, or a job that does not wait."""
        return self._fetcher.behind or (self._worked and any(owned.part.ledger.jobs for owned in self.active))

    def turn(self) -> None:
        """One round of the loop. Whatever goes wrong with Kafka ends in a rewind to the last commit."""
        try:
            self._poll_group()
            for place in sorted(self._assigned - self._owned.keys()):
                setup = self._setup
                reader = setup.readers[place[0]]
                self._owned[place] = Owned(
                    setup.cluster, self._stable, setup.plan, reader, place[1], setup.host, setup.state_dir
                )
            self._fetcher.fetch(self._patience())
            self._worked = self._restore() | self._work()
            self._commit_if_due()
            self._measure()
        except (KafkaException, Unavailable) as error:
            self._rewind(error)

    def close(self, drain: bool) -> None:
        """Leave the group: after a last commit and checkpoints if `drain`, else dropping what is uncommitted."""
        try:
            if drain:
                self._commit(self.active)
        except (KafkaException, RowsieveError) as error:
            cause = reason(error) if isinstance(error, KafkaException) else error
            log.warning("the last commit failed, so the next start repeats its work: %s", cause)
        finally:
            self._sender.abort()
            self._release(self._owned)
            with contextlib.suppress(KafkaException):
                self._member.unsubscribe()  # `close` alone leaves a member without partitions in the group
            self._member.close()
            self._fetcher.close()
            self._stable.close()

    def _poll_group(self) -> None:
        while (event := self._member.poll(0)) and (error := event.error()):
            if error.code() in DENIED:
                raise denial("join the group or read the sources", KafkaException(error))
            if error.fatal() or error.name().startswith(("INVALID_", "INCONSISTENT_")):
                raise RowsieveError(f"cannot join the consumer group: {error.str()}. Check `name` and `kafka`.")
        trouble, self._trouble = self._trouble, None
        if trouble:
            raise trouble

    def _patience(self) -> float:
        """How long a fetch may wait."""
        if self._worked:
            return 0
        if not self.settled:
            return _BUSY_WAIT_S if self._joined else 4 * _BUSY_WAIT_S
        if any(owned.part.dirty for owned in self._owned.values()):
            return min(self._cadence.due(behind=False) - time.monotonic(), _IDLE_WAIT_S)
        return _IDLE_WAIT_S

    def _restore(self) -> bool:
        """Give the restores a turn. The loop keeps polling the group in between, so a long one loses no partition."""
        restoring, worked = [owned for owned in self._owned.values() if not owned.active], False
        if restoring:
            self._sender.prepare()
            if self._sender.open:
                self._commit()  # loading a checkpoint may take longer than a transaction may stay open
        for owned in restoring:
            deadline = time.monotonic() + _TURN_S
            while (step := next(owned.restoring or iter(()), None)) and time.monotonic() < deadline:
                worked = True
            if step is None:
                owned.restoring, worked = None, True
                self._fetcher.add(owned)
        return worked

    def _work(self) -> bool:
        worked, due = False, dict[str, list[Task]]()
        try:
            for owned in self.active if time.monotonic() >= self._resume_at else ():
                if owned.part.ledger.jobs:  # jobs read topics, which is the worker's business and no agent's
                    worked |= owned.task.step(now_us())
                    self._send([owned.task])
                elif owned.task.backlog or owned.part.plan.dynamic:
                    due.setdefault(owned.place[0], []).append(owned.task)
            for source, tasks in due.items():
                for start in range(0, len(tasks), _TASKS_A_BATCH):
                    worked |= self._setup.dispatch(source, tasks[start : start + _TASKS_A_BATCH])
                    self._send(tasks[start : start + _TASKS_A_BATCH])
        except Unavailable as outage:  # the record stays first in line, and a job starts again
            log.warning("%s. Trying again.", str(outage).rstrip("."))
            self._resume_at = time.monotonic() + 2
        for owned in self.active:
            self._fetcher.regulate(owned)
        return worked

    def _send(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            if writes := task.take_writes():
                task.part.dirty = True
                self._sender.send(writes)
        if self._sender.open:
            self._commit_if_due()

    def _commit_if_due(self) -> None:
        now = time.monotonic()
        if now >= self._checkpoint_at + _CHECKPOINT_S:
            self._checkpoint_at = now
            self._commit(self.active)
        elif now >= self._heartbeat_at + _HEARTBEAT_S:  # shows that an idle partition was not left unread
            self._heartbeat_at = now
            for owned in self.active:
                owned.part.dirty = True
            self._commit()
            self._cluster.purge({o.inbox: o.part.progress.inbox for o in self.active if o.part.progress.inbox})
            self._fetcher.check_pulse()
        elif now >= self._cadence.due(self._behind):
            self._commit()

    def _commit(self, checkpoints: Sequence[Owned] = ()) -> None:
        partitions = [o for o in self.active if o.part.dirty or o.part.letters or o.part.writes or o in checkpoints]
        if not partitions:
            return
        began = time.monotonic()
        for owned in partitions:
            owned.part.progress.now = max(owned.part.progress.now, now_us())
        with self._metrics.commit_seconds.time():
            tallies = commit(self._cluster, self._sender, self._member, partitions, checkpoints)
        self._cadence.committed(began, time.monotonic())
        for owned, tally in zip(partitions, tallies, strict=True):
            self._metrics.count(owned.part, tally)
            owned.warn_of_remarks()

    def _measure(self) -> None:
        """Once a second, and before turning ready, so that a worker that is ready shows its restores as done."""
        ready = self.settled
        if time.monotonic() >= self._measured_at + 1 or (ready and not self._metrics.ready):
            self._measured_at = time.monotonic()
            for owned in self._owned.values():
                self._metrics.restore_progress.labels(*owned.place).set(owned.restored_share)
                if owned.active:
                    self._metrics.measure(owned.part)
                    self._metrics.lag.labels(*owned.place).set(self._fetcher.lag(owned))
        self._metrics.ready = ready

    def _rewind(self, error: KafkaException | Unavailable) -> None:
        """Drop all tasks. They are restored from what Kafka holds, whichever way a commit in doubt went."""
        if isinstance(error, KafkaException):
            error = self._sender.explain(error)
        log.warning("going back to the last commit: %s", reason(error) if isinstance(error, KafkaException) else error)
        self._metrics.aborts.inc()
        self._metrics.ready = False
        self._release(self._owned)
        self._fetcher.close()  # a consumer that has lived through an outage may never deliver again
        self._fetcher = Fetcher(self._cluster, self._setup.limits)
        if isinstance(error, KafkaException):
            self._sender.reset(error)
        else:
            self._sender.abort()
        time.sleep(_IDLE_WAIT_S)

    def _release(self, places: Iterable[Place]) -> None:
        for place in list(places):
            if owned := self._owned.pop(place, None):
                self._fetcher.remove(owned)
                self._metrics.forget(owned.part)
                owned.release()

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        ends = [TopicPartition(p.topic, p.partition, OFFSET_END) for p in partitions]
        consumer.incremental_assign(ends)
        consumer.pause(ends)
        self._assigned.update((p.topic, p.partition) for p in partitions)
        self._joined = True

    def _on_revoke(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        places = {(p.topic, p.partition) for p in partitions}
        try:
            self._commit([owned for owned in self.active if owned.place in places])
        except Exception as error:
            self._trouble = error
            self._sender.abort()
            self._release(self._owned)
        self._assigned -= places
        self._release(places)

    def _on_lost(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._metrics.partitions_lost.inc(len(partitions))
        self._trouble = Unavailable("the group has given this worker's partitions to others")
        self._assigned -= {(p.topic, p.partition) for p in partitions}
        self._joined = False
        self._release(self._owned)
