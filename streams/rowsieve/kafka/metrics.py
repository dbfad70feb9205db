"""Every metric of the worker. Counters move when a commit succeeds."""

import contextlib
import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from rowsieve.core.partition import Partition, Tally

_PLACE, _VIEW = ("source", "partition"), ("view", "partition")
_STALLED_S = 120


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(name, text, labels, namespace="rowsieve", registry=registry)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(name, text, labels, namespace="rowsieve", registry=registry)

        self.events = counter("events", "Source records handled", "source")
        self.move_ins = counter("move_ins", "Rows that entered a view", "view")
        self.move_outs = counter("move_outs", "Rows that left a view", "view")
        self.guesses = counter("guesses", "Older records judged with a guess for a column that they lack", "source")
        self.dead_letters = counter("dead_letters", "Bad records that were set aside", "source")
        self.aborts = counter("aborts", "Commits that failed, and were rewound")
        self.partitions_lost = counter("partitions_lost", "Partitions that the group took away without notice")
        self.history_records = counter("history_records", "Records read for restores and repairs")
        self.members = gauge("members", "Rows in a view", *_VIEW)
        self.inexact = gauge("inexact", "Changes that a view has missed", *_VIEW)
        self.remarks = gauge("reference_remarks", "Parents kept against their rule, or dangling", "remark", *_VIEW)
        self.lag = gauge("lag", "Source offsets not yet committed", *_PLACE)
        self.restore_progress = gauge("restore_progress", "The share of a restore that is done", *_PLACE)
        self.commit_seconds = Histogram("commit_seconds", "Time to commit", namespace="rowsieve", registry=registry)

        self.ready = False
        self._beat = time.monotonic()

    def beat(self) -> None:
        self._beat = time.monotonic()

    @property
    def live(self) -> bool:
        return time.monotonic() < self._beat + _STALLED_S

    def count(self, part: Partition, tally: Tally) -> None:
        source, views = part.plan.topic, part.plan.views
        self.events.labels(source).inc(tally.events)
        for counter, amount in ((self.guesses, tally.guesses), (self.dead_letters, tally.dead_letters)):
            if amount:
                counter.labels(source).inc(amount)
        for counter, amounts in ((self.move_ins, tally.move_ins), (self.move_outs, tally.move_outs)):
            for index, amount in amounts.items():
                if index >= 0:
                    counter.labels(views[index].topic).inc(amount)

    def measure(self, part: Partition) -> None:
        for view, count in (part.progress.members or {}).items():
            self.members.labels(view, part.number).set(count)
            self.inexact.labels(view, part.number).set(part.progress.inexact.get(view, 0))
        for remark, count in part.remarks.items():
            self.remarks.labels(*remark.split(" ", 1), part.number).set(count)

    def forget(self, part: Partition) -> None:
        gone = [(gauge, [part.plan.topic]) for gauge in (self.lag, self.restore_progress)]
        gone += [(gauge, [view]) for gauge in (self.members, self.inexact) for view in part.plan.by_topic]
        gone += [(self.remarks, remark.split(" ", 1)) for remark in part.remarks]
        for gauge, labels in gone:
            with contextlib.suppress(KeyError):
                gauge.remove(*labels, part.number)
