"""Posts requests to the owners of a source's partitions. Only an owner ever writes to a view."""

from collections.abc import Sequence

from rowsieve.core import mail
from rowsieve.errors import UsageError
from rowsieve.kafka.cluster import Cluster, Place
from rowsieve.kafka.receipts import receipts


def post(cluster: Cluster, source: str, letter: mail.Letter) -> dict[Place, int]:
    """Send a letter to every partition. Returns the inbox offset after it, for each source partition."""
    inbox = cluster.topology.spec.inbox_topic(source)
    topic = cluster.topics([inbox]).get(inbox)
    if topic is None:
        raise UsageError(f"no worker has run the source {source} under this name yet. Start `rowsieve run` first.")
    (record,) = mail.seal([letter])
    offsets = cluster.write(inbox, None, record, topic.partitions)
    return {(source, number): offset + 1 for number, offset in enumerate(offsets)}


def outstanding(cluster: Cluster, posted: dict[Place, int]) -> Sequence[Place]:
    """The partitions that have not yet read their letter, or are still busy."""
    found = receipts(cluster, list(posted))
    return [p for p, after in posted.items() if p not in found or found[p][1].inbox < after or found[p][1].busy]
