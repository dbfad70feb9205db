"""Fetches the owned partitions' source records and letters, and hands them to their tasks.

Its consumer is not the group's member, so a rebalance never happens inside a fetch, and each partition starts at
exactly the offset that its restored state names.
"""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import cast

from confluent_kafka import KafkaError, TopicPartition
from confluent_kafka import Message as Arrival

from rowsieve.core import mail
from rowsieve.core.ports import Message
from rowsieve.errors import Unavailable
from rowsieve.kafka.clients import introduce
from rowsieve.kafka.cluster import DENIED, Cluster, Place, read_denial
from rowsieve.kafka.owned import Owned
from rowsieve.kafka.reading import BATCH, LOST_PLACE

_LONGEST_BACKLOG = 10 * BATCH
_GATHER_S = 0.01
_topic, _partition, _error = Arrival.topic, Arrival.partition, Arrival.error


def _runs(arrived: list[Arrival]) -> Iterator[tuple[Place, list[Arrival]]]:
    """Records arrive in long runs from one partition, which can be told apart without a Python step for each."""
    for topic, of_topic in groupby(arrived, _topic):
        for number, run in groupby(of_topic, _partition):
            yield cast(Place, (topic, number)), list(run)


class Fetcher:
    def __init__(self, cluster: Cluster, limits: Mapping[Place, int]) -> None:
        """A source partition is not read past its limit, where it has one."""
        self._consumer = cluster.clients.reader()
        self._cluster = cluster
        self._limits = limits
        self._due: dict[Place, int] = {}
        self._owners: dict[Place, Owned] = {}
        self._known: set[str] = set()
        self.behind = False  # the last fetch left records waiting

    def add(self, owned: Owned) -> None:
        self._owners[owned.inbox] = self._owners[owned.place] = owned
        if owned.place[0] not in self._known:  # only once: the question waits behind the fetches under way
            self._known.add(owned.place[0])
            introduce(self._consumer, [owned.inbox[0], owned.place[0]])
        self._consumer.incremental_assign([TopicPartition(*owned.inbox, owned.part.progress.inbox)])
        self.regulate(owned)

    def remove(self, owned: Owned) -> None:
        if self._owners.pop(owned.inbox, None):
            del self._owners[owned.place]
            places = [owned.inbox, owned.place] if owned.fetching else [owned.inbox]
            self._consumer.incremental_unassign([TopicPartition(*place) for place in places])

    def regulate(self, owned: Owned) -> None:
        """Fetch a source partition only while its task keeps up. Letters are always fetched."""
        task = owned.task
        finished = owned.next_offset >= self._limits.get(owned.place, 2**63)
        task.at_end |= finished
        task.passed(owned.next_offset)
        crowded = (
            task.backlog > _LONGEST_BACKLOG if owned.fetching else task.backlog > 0 or bool(owned.part.ledger.jobs)
        )
        if owned.fetching and (finished or crowded):
            self._consumer.incremental_unassign([TopicPartition(*owned.place)])
        elif not (owned.fetching or finished or crowded):
            self._consumer.incremental_assign([TopicPartition(*owned.place, owned.next_offset)])
        owned.fetching = not (finished or crowded)

    def fetch(self, wait: float) -> None:
        """Wait up to `wait` seconds for a first record, and then a moment of what is left for company."""
        consumer, deadline = self._consumer, time.monotonic() + wait
        arrived = consumer.consume(BATCH, 0)
        if not arrived and wait > 0 and (arrived := consumer.consume(1, wait)):
            arrived += consumer.consume(BATCH, max(min(deadline - time.monotonic(), _GATHER_S), 0))
        self.behind = len(arrived) >= BATCH
        batches: dict[Place, list[Message]] = defaultdict(list)
        ends: dict[Place, int] = {}
        for place, run in _runs(arrived):
            if not any(map(_error, run)):
                batches[place] += cast(list[Message], run)
                continue
            for message in run:
                if error := message.error():
                    self._on_event(error, place, cast(Message, message).offset(), ends)
                else:
                    batches[place].append(cast(Message, message))
        for place in batches.keys() | ends.keys():
            if owned := self._owners.get(place):
                deliver = self._deliver_records if place == owned.place else self._deliver_letters
                deliver(owned, batches.get(place, []), ends.get(place, -1))

    def _on_event(self, error: KafkaError, place: Place, offset: int, ends: dict[Place, int]) -> None:
        if error.code() == KafkaError._PARTITION_EOF:
            ends[place] = offset
        elif error.code() in DENIED:
            raise read_denial(place[0], error)
        elif error.code() in LOST_PLACE and place in self._owners:
            raise Unavailable(f"lost its place in {place[0]}[{place[1]}]: {error.str()}")

    def _deliver_records(self, owned: Owned, batch: list[Message], end: int) -> None:
        reached, limit = max(batch[-1].offset() + 1 if batch else 0, end), self._limits.get(owned.place, 2**63)
        owned.task.receive(batch if reached <= limit else [message for message in batch if message.offset() < limit])
        owned.task.at_end = end == reached
        owned.next_offset = max(owned.next_offset, min(reached, limit))

    def _deliver_letters(self, owned: Owned, batch: list[Message], end: int) -> None:
        progress = owned.part.progress
        for message in batch:
            place = f"topic {message.topic()}, partition {message.partition()}, offset {message.offset()}"
            owned.task.receive_mail(mail.unseal(message.value() or b"", place))
            progress.inbox = message.offset() + 1
        if end > progress.inbox:
            progress.inbox, owned.part.dirty = end, True

    def check_pulse(self) -> None:
        """Raise if a partition has not moved since the last check, although it had something to read then."""
        reached = {
            place: owned.next_offset if place == owned.place else owned.part.progress.inbox
            for place, owned in self._owners.items()
            if owned.fetching or place == owned.inbox
        }
        for place, offset in reached.items():
            if self._due.get(place) == offset:
                raise Unavailable(f"nothing arrives from {place[0]}[{place[1]}] at offset {offset}")
        self._due = {}
        with contextlib.suppress(Unavailable):
            bounds = self._cluster.bounds(reached, stable=True)
            self._due = {place: offset for place, offset in reached.items() if offset < bounds[place][1]}

    def lag(self, owned: Owned) -> int:
        end = self._consumer.get_watermark_offsets(TopicPartition(*owned.place), cached=True)[1]
        return max(max(end, owned.next_offset) - owned.part.progress.offset, 0)

    def close(self) -> None:
        self._consumer.close()
