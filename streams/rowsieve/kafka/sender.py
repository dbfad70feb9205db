"""The producer, and the calls that a commit is made of under each guarantee."""

import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka import Message as Delivery

from rowsieve.core.ports import TopicInfo, Write
from rowsieve.errors import RowsieveError, UsageError
from rowsieve.kafka.clients import code_of, introduce, reason
from rowsieve.kafka.cluster import DENIED, Cluster, denial

_TRANSACTION_MS = 10_000  # a killed worker's transaction holds up readers for this long
_CALL_S = 10
_HOPELESS = {
    KafkaError.MSG_SIZE_TOO_LARGE: "Raise the topic's `max.message.bytes`",
    KafkaError.RECORD_LIST_TOO_LARGE: "Raise the topic's `segment.bytes`",
    KafkaError.INVALID_RECORD: "Check the topic's settings",
    KafkaError.INVALID_TIMESTAMP: "Views keep the source's timestamps: lift the topic's `message.timestamp.*.max.ms`",
    KafkaError.INVALID_TRANSACTION_TIMEOUT: "Lower `transaction.timeout.ms`",
}


class Sender:
    """After any `KafkaException` from here, nothing since the last commit counts, and `reset` must be called."""

    def __init__(self, cluster: Cluster, topics: Mapping[str, TopicInfo]) -> None:
        spec = cluster.topology.spec
        self.transactional = spec.guarantee == "exactly_once"
        self._clients = cluster.clients
        self._topics = [topic for topic in topics if topic not in spec.sources]
        batch_bytes = min(info.max_bytes for info in topics.values())
        self._defaults = {"batch.size": min(batch_bytes, 1_000_000), "message.timeout.ms": 30_000}
        self.timeout_ms = _timeout(cluster) if self.transactional else _TRANSACTION_MS
        self._fixed: dict[str, Any] = {"on_delivery": self._failed}
        if self.transactional:
            self._defaults = {"batch.size": self._defaults["batch.size"], "transaction.timeout.ms": self.timeout_ms}
            self._fixed["transactional.id"] = f"{spec.name}-{uuid.uuid4().hex}"
        self._producer = self._clients.producer(self._defaults, **self._fixed)
        self._ready = False
        self._failure: tuple[KafkaError, str] | None = None
        self.open = False

    def prepare(self) -> None:
        if not self._ready:
            introduce(self._producer, self._topics)
            if self.transactional:
                self._producer.init_transactions(_CALL_S)
            self._ready = True

    def send(self, writes: Iterable[Write]) -> None:
        if self.transactional and not self.open:
            self.prepare()
            self._producer.begin_transaction()
        self.open = True
        produce: Callable[..., None] = self._producer.produce
        for topic, value, key, partition, timestamp, headers in writes:
            try:
                produce(topic, value, key, partition, None, None, timestamp if timestamp > 0 else 0, headers)
            except BufferError:
                self._make_room(partial(produce, topic, value, key, partition, None, None, max(timestamp, 0), headers))
        self._producer.poll(0)

    def _make_room(self, produce: Callable[[], None]) -> None:
        """Wait for the queue to shrink. Each record in it is delivered, or fails, within its timeout."""
        while True:
            queued = self._producer.flush(0.02)
            self._check()
            try:
                return produce()
            except BufferError:
                if not queued:
                    self._failure = KafkaError(KafkaError._QUEUE_FULL), ""  # a write is lost, so no commit may follow
                    raise RowsieveError(
                        "a record is larger than the producer's whole queue. Raise `queue.buffering.max.kbytes` under "
                        "`kafka`."
                    ) from None

    def flush(self) -> None:
        while self._producer.flush(_CALL_S):
            self._check()
        self._check()

    def commit(self, offsets: list[TopicPartition], member: Consumer) -> None:
        """The group's metadata goes with the offsets, so the broker refuses a worker that has lost its place."""
        self._check()
        if self.transactional:
            _retry(
                lambda: self._producer.send_offsets_to_transaction(offsets, member.consumer_group_metadata(), _CALL_S)
            )
            _retry(lambda: self._producer.commit_transaction(_CALL_S))
        else:
            self.flush()
            for partition in member.commit(offsets=offsets, asynchronous=False):
                if partition.error:
                    raise KafkaException(partition.error)
        self.open = False

    def abort(self) -> None:
        """Give up what is uncommitted, if Kafka can be told. If not, it times out or the next producer ends it."""
        try:
            if self.open and self.transactional:
                self._producer.abort_transaction(3)
            self._producer.purge()
        except KafkaException:
            pass
        self.open = False

    def explain(self, error: KafkaException) -> KafkaException:
        """Once a transaction has failed, most calls only report an "erroneous state". Beginning one tells the cause."""
        try:
            self._producer.poll(0)  # takes in the failed deliveries, and raises a fatal error
            if self.transactional and self.open and code_of(error) == KafkaError._STATE:
                self._producer.begin_transaction()
        except KafkaException as cause:
            return cause
        return error

    def reset(self, error: KafkaException) -> None:
        """Start afresh with a new producer, or stop if trying again cannot help."""
        failure, topic = self._failure or (error.args[0], "")
        self.abort()
        for cause in (error, KafkaException(failure)):
            if code_of(cause) == KafkaError.TOPIC_AUTHORIZATION_FAILED:  # a transaction's refusal names no topic
                raise denial(f"write to {topic or 'every view and internal topic'}", cause) from None
            if code_of(cause) in DENIED:
                raise denial("commit", cause) from None
            if remedy := _HOPELESS.get(code_of(cause)):
                raise RowsieveError(f"Kafka refuses what is written to {topic or 'it'}: {reason(cause)}. {remedy}.")
        self._producer = self._clients.producer(self._defaults, **self._fixed)
        self._ready, self._failure = False, None

    def _failed(self, error: KafkaError | None, record: Delivery) -> None:
        if error and not self._failure and error.code() not in (KafkaError._PURGE_QUEUE, KafkaError._PURGE_INFLIGHT):
            self._failure = error, record.topic() or ""

    def _check(self) -> None:
        if self._failure:
            raise KafkaException(self._failure[0])


def _timeout(cluster: Cluster) -> int:
    interval, given = cluster.topology.commit_interval_ms, cluster.topology.kafka.get("transaction.timeout.ms", "")
    if given.isdecimal() and int(given) <= interval:
        raise UsageError(
            f"`transaction.timeout.ms` is {given}, so a transaction would time out within the `commit_interval_ms` of "
            f"{interval}. Make the timeout some seconds longer than the interval."
        )
    return int(given) if given.isdecimal() else _TRANSACTION_MS + interval


def _retry(call: Callable[[], None]) -> None:
    deadline = time.monotonic() + 2 * _CALL_S
    while True:
        try:
            return call()
        except KafkaException as error:
            if not error.args[0].retriable() or time.monotonic() > deadline:
                raise
