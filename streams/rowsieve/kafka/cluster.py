"""Questions and orders to the cluster: topics, their settings and offsets, and the consumer group."""

import contextlib
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import ConfigResource, NewTopic, ResourceType

from rowsieve.config import Topology
from rowsieve.errors import RowsieveError, Unavailable, UsageError
from rowsieve.kafka.clients import Clients, code_of, reason

Place = tuple[str, int]
"""A topic and a partition."""

Result = TypeVar("Result")

DENIED = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
}
_REFUSED = {
    KafkaError.INVALID_CONFIG: "Adjust `topic_config`",
    KafkaError.POLICY_VIOLATION: "Adjust `topic_config`, or create the topic yourself",
    KafkaError.INVALID_REPLICATION_FACTOR: "Topics get as many replicas as their source: start the missing brokers",
    KafkaError.TOPIC_EXCEPTION: "Choose another name",
}
_NO_USE_WAITING = ("authentication error", "authentication failed", "certificate verify failed")
_REQUEST_S, _PATIENCE_S, _FIRST_CONTACT_S = 5, 12, 15


@dataclass(frozen=True)
class Topic:
    partitions: int
    replicas: int
    id: str


@dataclass(frozen=True)
class Member:
    client_id: str
    host: str
    places: tuple[Place, ...]


def denial(what: str, error: KafkaException) -> RowsieveError:
    return RowsieveError(
        f"Kafka does not allow this user to {what}: {reason(error)}. Grant the ACLs that the manual lists."
    )


def read_denial(topic: str | None, error: KafkaError) -> RowsieveError:
    """A consumer looks up its group even if it never joins it, and a refusal of that has no topic."""
    return denial(f"read {topic}" if topic else "use the consumer group", KafkaException(error))


class Cluster:
    def __init__(self, topology: Topology) -> None:
        """Connects, or says within seconds why it cannot."""
        self.topology = topology
        self.clients = Clients(topology)
        self._admin = self._former = self.clients.admin()
        self._renewed_at = time.monotonic()
        self._observers: dict[bool, Consumer] = {}
        patience_ms = topology.kafka.get("socket.connection.setup.timeout.ms", "")
        deadline = time.monotonic() + (int(patience_ms) / 1000 if patience_ms.isdecimal() else _FIRST_CONTACT_S)
        while not self._answers():
            cause = self.clients.last_error or "no answer"
            if time.monotonic() > deadline or any(words in cause.lower() for words in _NO_USE_WAITING):
                raise Unavailable(
                    f"cannot reach Kafka at {topology.kafka.get('bootstrap.servers')}: {cause}. Check that it is "
                    "running, and the address and the security settings under `kafka` in the topology."
                )
        self.clients.quiet = False

    def _answers(self) -> bool:
        try:
            self._admin.list_topics(self.topology.spec.control_topic, timeout=2)
        except KafkaException:
            return False
        finally:
            self._admin.poll(0)
        return True

    def _renew(self) -> None:
        """A client that has once lost all brokers may never find the group's coordinator again.

        The former one lives on until its last request has ended.
        """
        if time.monotonic() > self._renewed_at + 2 * _REQUEST_S:
            self._former, self._admin, self._renewed_at = self._admin, self.clients.admin(), time.monotonic()

    def _ask(self, what: str, question: Callable[[], Result]) -> Result:
        """Ask again while leaders move or a new topic settles."""
        deadline = time.monotonic() + _PATIENCE_S
        while True:
            try:
                return question()
            except KafkaException as error:
                if code_of(error) in DENIED:
                    raise denial(what, error) from None
                if code_of(error) == KafkaError._TIMED_OUT:
                    self._renew()
                if remedy := _REFUSED.get(code_of(error)):
                    raise UsageError(f"Kafka refused to {what}: {reason(error)}. {remedy}.") from None
                if time.monotonic() > deadline:
                    raise Unavailable(f"cannot {what}: {reason(error)}. Check that Kafka is running.") from None
            self._admin.poll(0.1)

    def topics(self, names: Iterable[str]) -> dict[str, Topic]:
        """Those of the topics that exist."""
        wanted = TopicCollection(list(names))

        def ask() -> dict[str, Topic]:
            found = {}
            for name, future in self._admin.describe_topics(wanted, request_timeout=_REQUEST_S).items():
                if topic := _answer(future, f"describe the topic {name}", KafkaError.UNKNOWN_TOPIC_OR_PART):
                    found[name] = Topic(len(topic.partitions), len(topic.partitions[0].replicas), str(topic.topic_id))
            return found

        return self._ask("describe the topology's topics", ask) if wanted.topic_names else {}

    def configs(self, names: Iterable[str]) -> dict[str, dict[str, str]]:
        resources = [ConfigResource(ResourceType.TOPIC, name) for name in names]

        def ask() -> dict[str, dict[str, str]]:
            futures = self._admin.describe_configs(resources, request_timeout=_REQUEST_S)
            found = {r.name: _answer(future, f"read the settings of {r.name}") for r, future in futures.items()}
            return {name: {key: entry.value for key, entry in entries.items()} for name, entries in found.items()}

        return self._ask("read the settings of the topology's topics", ask) if resources else {}

    def create(self, topics: Sequence[NewTopic]) -> None:
        """Create topics, unless another worker just did, and wait until they are known."""

        def ask() -> None:
            for name, future in self._admin.create_topics(list(topics), request_timeout=30).items():
                _answer(future, f"create the topic {name}", KafkaError.TOPIC_ALREADY_EXISTS)
            if len(self.topics(topic.topic for topic in topics)) < len(topics):
                raise KafkaException(KafkaError(KafkaError.LEADER_NOT_AVAILABLE))

        if topics:
            self._ask(f"create the topic {topics[0].topic}" + (" and others" if topics[1:] else ""), ask)

    def bounds(self, places: Iterable[Place], stable: bool = False) -> dict[Place, tuple[int, int]]:
        """Each partition's first offset and its end. The `stable` end stops at the first open transaction."""
        wanted = list(dict.fromkeys(places))

        def ask() -> dict[Place, tuple[int, int]]:
            # Not the admin client: when its request times out, it may answer with a made-up offset, or crash.
            # A consumer that fails is dropped, and with it what it believed about the partitions' leaders.
            observer = self._observers.pop(stable) if stable in self._observers else self.clients.observer(stable)
            firsts, ends = (_edges(observer, wanted, edge) for edge in (OFFSET_BEGINNING, OFFSET_END))
            self._observers[stable] = observer
            return {place: (firsts[place], ends[place]) for place in wanted}

        return self._ask("read the offsets of the topology's topics", ask) if wanted else {}

    def _ask_coordinator(self, what: str, question: Callable[[], Result]) -> Result:
        """Only once a broker answers: librdkafka may abort if such a request expires while it seeks the coordinator."""

        def ask() -> Result:
            self._admin.list_topics(self.topology.spec.control_topic, timeout=_REQUEST_S)
            return question()

        return self._ask(what, ask)

    def offsets(self, places: Sequence[Place]) -> dict[Place, tuple[int, str]]:
        """The group's offset and its metadata, for each partition that has one."""

        def ask() -> dict[Place, tuple[int, str]]:
            wanted = ConsumerGroupTopicPartitions(self.clients.group, [TopicPartition(*place) for place in places])
            futures = self._admin.list_consumer_group_offsets([wanted], request_timeout=_REQUEST_S)
            return offsets_in(futures[self.clients.group].result().topic_partitions)

        return self._ask_coordinator("read the group's offsets", ask)

    def members(self) -> list[Member]:
        def ask() -> list[Member]:
            future = self._admin.describe_consumer_groups([self.clients.group], request_timeout=_REQUEST_S)
            group = _answer(future[self.clients.group], "describe the consumer group", KafkaError.GROUP_ID_NOT_FOUND)
            return [
                Member(m.client_id, m.host, tuple((p.topic, p.partition) for p in m.assignment.topic_partitions))
                for m in (group.members if group else ())
            ]

        return self._ask_coordinator("describe the consumer group", ask)

    def write(self, topic: str, key: str | None, value: bytes | None, partitions: int = 1) -> list[int]:
        """Write a record to each of a topic's first partitions, outside any transaction, and return their offsets."""
        offsets, errors = [-1] * partitions, []

        def delivered(error: KafkaError | None, record: Any) -> None:
            if error:
                errors.append(error)
            else:
                offsets[record.partition()] = record.offset()

        producer = self.clients.producer({"linger.ms": 0}, **{"delivery.report.only.error": False})
        self._ask(f"write to {topic}", lambda: producer.list_topics(topic, _REQUEST_S))  # or it idles before it starts
        for number in range(partitions):
            producer.produce(topic, value, key, number, on_delivery=delivered)
        if producer.flush(_FIRST_CONTACT_S) or errors:
            if errors and errors[0].code() in DENIED:
                raise denial(f"write to {topic}", KafkaException(errors[0]))
            cause = errors[0].str() if errors else "no answer"
            raise Unavailable(f"cannot write to {topic}: {cause}. Check that Kafka is running.")
        return offsets

    def purge(self, offsets: Mapping[Place, int]) -> None:
        """Ask the brokers to drop the records before these offsets. Failing only costs disk."""
        if offsets:
            with contextlib.suppress(KafkaException):
                self._admin.delete_records([TopicPartition(*place, offset) for place, offset in offsets.items()])
        self._admin.poll(0)


def offsets_in(partitions: Sequence[TopicPartition]) -> dict[Place, tuple[int, str]]:
    for partition in partitions:
        if partition.error:
            raise KafkaException(partition.error)
    return {(p.topic, p.partition): (p.offset, p.metadata or "") for p in partitions if p.offset >= 0}


def _edges(observer: Consumer, places: Sequence[Place], edge: int) -> dict[Place, int]:
    observer.poll(0)  # or its error events pile up
    answers = observer.offsets_for_times([TopicPartition(*place, edge) for place in places], _REQUEST_S)
    found = {place: offset for place, (offset, _) in offsets_in(answers).items()}
    if len(found) < len(places):
        raise KafkaException(KafkaError(KafkaError.LEADER_NOT_AVAILABLE))
    return found


def places_of(topics: Mapping[str, int]) -> list[Place]:
    """Every partition of topics with these partition counts."""
    return [(topic, number) for topic, count in topics.items() for number in range(count)]


def _answer(future: "Future[Any]", what: str, unless: int | None = None) -> Any:
    """The result for one resource of a request, or None for the error `unless`."""
    try:
        return future.result()
    except KafkaException as error:
        if code_of(error) in DENIED:
            raise denial(what, error) from None
        if code_of(error) != unless:
            raise
        return None
