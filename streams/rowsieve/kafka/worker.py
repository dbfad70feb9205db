"""The worker's life: wait for sources, check the rules, take a generation, and work in shifts until told to stop."""

import contextlib
import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from rowsieve.core.adopt import Superseded
from rowsieve.core.advice import warnings_for
from rowsieve.core.binding import Reader
from rowsieve.core.plan import Plan
from rowsieve.core.ports import Host, TopicInfo
from rowsieve.disk.checkpoint import Folder
from rowsieve.disk.store import DiskError, scratch_store
from rowsieve.errors import RowsieveError, Unavailable
from rowsieve.kafka.cluster import Cluster
from rowsieve.kafka.control import Control, Stop, rules_digest
from rowsieve.kafka.expired import check_waiting, plan_for
from rowsieve.kafka.metrics import Metrics
from rowsieve.kafka.provision import provision
from rowsieve.kafka.reading import Reading
from rowsieve.kafka.receipts import FinishLine
from rowsieve.kafka.registry import Registry
from rowsieve.kafka.shift import Dispatch, Setup, Shift
from rowsieve.kafka.survey import Survey, survey
from rowsieve.kafka.watch import Watch

log = logging.getLogger(__name__)

_LOOK_FOR_SOURCES_S, _FINISH_CHECK_S = 1.0, 0.1
_TAG = 8  # a member's name ends with this much of its rules' digest


@dataclass(frozen=True)
class Options:
    until_caught_up: bool = False
    accept_gap: bool = False
    released: frozenset[str] = frozenset()
    redact: Callable[[str], str] = field(default=str)


class Worker:
    """Runs on one thread, and blocks. Only `stop` may be called from another."""

    def __init__(self, cluster: Cluster, options: Options) -> None:
        self.topology = cluster.topology
        self.metrics = Metrics()
        self._cluster = cluster
        self._options = options
        self._reading = Reading(cluster)
        self._control = Control(cluster, self._reading)
        self._registry = Registry(self.topology.schema_registry)
        self._digest = rules_digest(self.topology.spec)
        self._name = f"{socket.gethostname()}-{os.getpid()}"
        self._state_dir = self.topology.state_dir / self.topology.spec.name
        self._generation = 0
        self._stopping = threading.Event()
        self._said: set[str] = set()

    def stop(self) -> None:
        self._stopping.set()

    def run(self, dispatch: Dispatch) -> None:
        try:
            while not self._stopping.is_set():
                try:
                    self._run_plan(dispatch)
                except Unavailable as outage:
                    log.warning("%s. Trying again.", str(outage).rstrip("."))
                    self._pause(2)
        except Superseded as news:
            if self._options.until_caught_up:
                raise RowsieveError(f"{news}. Run it with the current topology.") from None
            log.warning("%s. It has left the group, and waits to be stopped.", news)
            self.metrics.ready = False
            while not self._pause(1):
                pass
        except RowsieveError as error:
            self._record_stop(error)
            raise
        except (DiskError, OSError) as error:
            raise RowsieveError(
                f"the local state in {self.topology.state_dir} failed: {error}. Free some space there, or delete it: "
                "it is rebuilt from Kafka."
            ) from None
        finally:
            self._reading.close()

    def _run_plan(self, dispatch: Dispatch) -> None:
        """Work until stopped, or until a source that was missing has records, which calls for a new plan."""
        found = survey(self._cluster, self._reading, self._registry)
        plan = plan_for(self._cluster, self._reading, self._registry, found)
        if not self._can_start(plan, found):
            return
        for warning in warnings_for(plan, self._registry, found.samples):
            self._say(warning)
        topics = provision(self._cluster, plan, found.topics)
        if not self._generation and not self._take_generation():
            return
        for source in (name for name, planned in plan.sources.items() if planned.keeps_rows):
            self._control.keep_samples(source, found.samples[source])
        with contextlib.closing(Folder(self._state_dir, "scratch")) as scratch:
            self._work(self._setup(plan, found, topics, scratch, dispatch), found)

    def _can_start(self, plan: Plan, found: Survey) -> bool:
        """Say which sources are awaited. If there is nothing to run, pause; or stop, if there never will be."""
        if not self._options.accept_gap:
            check_waiting(self._cluster, self._reading, plan, found)
        for source, awaited in plan.waiting.items():
            lack = "has no records yet" if awaited in found.topics else "does not exist yet"
            lack = "has no readable row yet" if found.samples.get(awaited) else lack
            self._say(
                f"waiting for the source topic {awaited}, which {lack}" + f" ({source} needs it)" * (source != awaited)
            )
        bounded, all_exist = self._options.until_caught_up, found.topics.keys() == plan.spec.sources.keys()
        if plan.sources and (all_exist or not bounded):
            return True
        if bounded and all_exist:
            self.stop()
        else:
            self._pause(_LOOK_FOR_SOURCES_S)
        return False

    def _setup(
        self, plan: Plan, found: Survey, topics: Mapping[str, TopicInfo], scratch: Folder, dispatch: Dispatch
    ) -> Setup:
        options = self._options
        host = Host(
            topics,
            self._reading,
            partial(scratch_store, scratch.path),
            self._generation,
            self._digest,
            found.ends,
            options.accept_gap,
            options.released,
        )
        readers = {name: Reader(s, self._registry, self._registry.publish) for name, s in plan.sources.items()}
        limits = {place: end for place, end in found.ends.items() if options.until_caught_up and place[0] in readers}
        name = f"{self._name}-{self._digest[:_TAG]}"
        return Setup(self._cluster, plan, readers, host, limits, self._state_dir, name, self.metrics, dispatch)

    def _work(self, setup: Setup, found: Survey) -> None:
        shift, drain = Shift(setup), False
        finish = FinishLine(self._cluster, setup.limits, self._digest) if self._options.until_caught_up else None
        watch = Watch(self._cluster, setup, found, self._reading, self._registry)
        log.info("running %d views of %d sources as %s", len(setup.plan.views), len(setup.plan.sources), self._name)
        check_at, counted = 0.0, self._reading.records
        try:
            while not self._stopping.is_set() and not watch.new_plan_needed():
                self.metrics.beat()
                shift.turn()
                if self._reading.records > counted:
                    self.metrics.history_records.inc(self._reading.records - counted)
                    counted = self._reading.records
                if finish and time.monotonic() >= check_at and shift.quiet and all(o.task.at_end for o in shift.active):
                    check_at = time.monotonic() + _FINISH_CHECK_S
                    with contextlib.suppress(Unavailable):
                        if finish.crossed():
                            log.info("caught up")
                            self.stop()
            drain = True
        except RowsieveError:
            drain = True  # a stop leaves every task between two records, so the work before it is kept
            raise
        finally:
            shift.close(drain)

    def _take_generation(self) -> bool:
        """Rules that were current before may be an old worker restarting in a rolling deploy, or a rollback.

        Either way they wait until no worker with the current rules is left.
        """
        while self._digest in (rules := self._control.rules()).earlier and self._digest != rules.topology:
            if rules.topology[:_TAG] not in self._rules_at_work():
                break
            self._say("these rules have been replaced before; standing by until the workers with the newer ones stop")
            self.metrics.ready = True
            if self._pause(1):
                return False
        self.metrics.ready = False
        self._generation = self._control.register(self._digest)
        self._control.record_stop(None)
        if rules.topology and self._rules_at_work() - {self._digest[:_TAG]}:
            self._say("workers with earlier rules are in the group; their partitions keep those rules until they stop")
        return True

    def _rules_at_work(self) -> set[str]:
        """Not their generations: workers that start together with the same new rules may each take another."""
        return {member.client_id[-_TAG:] for member in self._cluster.members()}

    def _record_stop(self, error: RowsieveError) -> None:
        with contextlib.suppress(RowsieveError):
            if self._generation:
                message = self._options.redact(str(error))
                self._control.record_stop(Stop(at_ms=time.time_ns() // 10**6, worker=self._name, message=message))

    def _pause(self, seconds: float) -> bool:
        self.metrics.beat()
        return self._stopping.wait(seconds)

    def _say(self, warning: str) -> None:
        if warning not in self._said:
            self._said.add(warning)
            log.warning("%s", warning)
