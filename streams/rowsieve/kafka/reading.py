"""Reads spans of topics, for restores, repairs and samples."""

import contextlib
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import cast

from confluent_kafka import Consumer, KafkaError, TopicPartition

from rowsieve.core.ports import Message
from rowsieve.errors import Unavailable
from rowsieve.kafka import memory
from rowsieve.kafka.clients import introduce
from rowsieve.kafka.cluster import DENIED, Cluster, Place, read_denial

log = logging.getLogger(__name__)

BATCH = 1000  # larger ones fall out of the processor's cache between the fetch and the write
LOST_PLACE = {
    KafkaError._AUTO_OFFSET_RESET,
    KafkaError.OFFSET_OUT_OF_RANGE,
    KafkaError._LOG_TRUNCATION,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError._UNKNOWN_TOPIC,
}
_CONSUMERS = 2
_LONG_READ = 100_000
_FRESH_S, _SILENCE_S = 2, 10  # a consumer that has lived through an outage may never deliver again


class Reading:
    """The core's `History`. However many topics a read covers, it takes one consumer, from a small pool."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._idle: list[Consumer] = []
        self._lent = 0
        self._returned_at = 0.0
        self.records = self._tidied_at = 0

    def bounds(self, topics: Sequence[str], partition: int) -> dict[str, tuple[int, int]]:
        found = self._cluster.bounds((topic, partition) for topic in topics)
        return {topic: span for (topic, _), span in found.items()}

    def read(self, partition: int, spans: Mapping[str, tuple[int, int]]) -> Iterator[Sequence[Message]]:
        return self.read_all({(topic, partition): span for topic, span in spans.items()})

    def read_all(self, spans: Mapping[Place, tuple[int, int]]) -> Iterator[Sequence[Message]]:
        """The committed records within the spans, in order within each partition. Batches may be empty.

        An end may lie behind an open transaction, or on a marker. So a partition is done when the consumer's position
        has passed its end, not when a record has.
        """
        ends = {place: end for place, (start, end) in spans.items() if start < end}
        if not ends:
            return
        while self._lent == _CONSUMERS:
            yield ()
        if time.monotonic() > self._returned_at + _FRESH_S:
            self.close()
        consumer = self._idle.pop() if self._idle else self._new_consumer()
        self._lent += 1
        try:
            starts = {place: spans[place][0] for place in ends}
            heard = _assign(consumer, starts)
            while ends:
                if batch := _within(consumer, starts, ends):
                    self.records += len(batch)
                    heard = time.monotonic()
                elif ends and time.monotonic() > heard + _SILENCE_S:
                    self._explain_silence(starts, ends)
                    consumer.close()
                    consumer = self._new_consumer()
                    heard = _assign(consumer, starts)
                yield batch
        finally:
            self._lent -= 1
            consumer.unassign()
            self._idle.append(consumer)
            self._returned_at = time.monotonic()
            if not self._lent and self.records > self._tidied_at + _LONG_READ:
                self._tidied_at = self.records
                self.close()
                memory.return_free()

    def _new_consumer(self) -> Consumer:
        return self._cluster.clients.reader(**{"fetch.wait.max.ms": 10})

    def _explain_silence(self, reached: Mapping[Place, int], ends: Mapping[Place, int]) -> None:
        with contextlib.suppress(Unavailable):
            for (topic, number), (_, stable) in self._cluster.bounds(ends, stable=True).items():
                place = topic, number
                cause = (
                    f"a transaction has been open since offset {stable}. If it outlives its timeout, find and abort it "
                    "with Kafka's `kafka-transactions.sh find-hanging`"
                    if stable < ends[place]
                    else f"nothing arrives at offset {reached[place]} of {ends[place]}. Trying a new consumer"
                )
                log.warning("reading %s[%d]: %s.", topic, number, cause)

    def tail(self, bounds: Mapping[Place, tuple[int, int]], count: int) -> list[Message]:
        """The records at each partition's last `count` offsets, oldest first."""
        spans = {place: (max(first, end - count), end) for place, (first, end) in bounds.items()}
        messages = [message for batch in self.read_all(spans) for message in batch]
        newest: dict[Place, int] = {}

        def age(message: Message) -> int:  # timestamps order the partitions, but never reorder one
            place = message.topic(), message.partition()
            newest[place] = max(newest.get(place, 0), message.timestamp()[1])
            return newest[place]

        return sorted(messages, key=age)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


def _assign(consumer: Consumer, starts: Mapping[Place, int]) -> float:
    introduce(consumer, {topic for topic, _ in starts})
    consumer.assign([TopicPartition(*place, start) for place, start in starts.items()])
    return time.monotonic()


def _within(consumer: Consumer, starts: dict[Place, int], ends: dict[Place, int]) -> list[Message]:
    """The next records that lie before `ends`. It advances `starts`, and takes finished partitions out of both."""
    arrived = consumer.consume(BATCH, 0) or consumer.consume(BATCH, 0.01)
    if len(ends) == 1 and arrived and not any(map(type(arrived[0]).error, arrived)):
        ((place, end),) = ends.items()
        last = cast(Message, arrived[-1])
        if last.offset() < end - 1:
            starts[place] = last.offset() + 1
            return cast(list[Message], arrived)
    batch, done = [], []
    for item in arrived:
        message, error = cast(Message, item), item.error()
        place = message.topic(), message.partition()
        if error and error.code() in DENIED:
            raise read_denial(place[0], error)
        if error and error.code() in LOST_PLACE and place in ends:
            raise Unavailable(f"{place[0]}[{place[1]}] changed while it was being read: {error.str()}")
        if place in ends and (not error or error.code() == KafkaError._PARTITION_EOF):
            reached = starts[place] = message.offset() + (not error)
            if not error and reached <= ends[place]:
                batch.append(message)
            if reached >= ends[place]:
                del starts[place], ends[place]
                done.append(TopicPartition(*place))
    if done and ends:
        consumer.incremental_unassign(done)
    return batch
