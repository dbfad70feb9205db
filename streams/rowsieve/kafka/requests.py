"""Posts requests to the owners of a source's partitions. Only an owner ever writes to a view."""

from collections.abc import Sequence

from confluent_kafka import KafkaError

from rowsieve.core import mail
from rowsieve.errors import Unavailable, UsageError
from rowsieve.kafka.cluster import Cluster, Place
from rowsieve.kafka.receipts import receipts


def post(cluster: Cluster, source: str, letter: mail.Letter) -> dict[Place, int]:
    """Send a letter to every partition. Returns the inbox offset after it, for each source partition."""
    inbox = cluster.topology.spec.inbox_topic(source)
    topic = cluster.topics([inbox]).get(inbox)
    if topic is None:
        raise UsageError(f"no worker has run the source {source} under this name yet. Start `rowsieve run` first.")
    outcomes: list[tuple[KafkaError | None, int, int]] = []
    producer = cluster.clients.producer(
        on_delivery=lambda error, record: outcomes.append((error, record.partition(), record.offset())),
        **{"delivery.report.only.error": False},
    )
    (record,) = mail.seal([letter])
    for number in range(topic.partitions):
        producer.produce(inbox, record, partition=number)
    unsent, errors = producer.flush(20), [error.str() for error, _, _ in outcomes if error]
    if unsent or errors:
        raise Unavailable(f"cannot write to {inbox}: {errors[0] if errors else 'no answer'}. Run the command again.")
    return {(source, number): offset + 1 for _, number, offset in outcomes}


def outstanding(cluster: Cluster, posted: dict[Place, int]) -> Sequence[Place]:
    """The partitions that have not yet read their letter, or are still busy."""
    found = receipts(cluster, list(posted))
    return [p for p, after in posted.items() if p not in found or found[p][1].inbox < after or found[p][1].busy]
