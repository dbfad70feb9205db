"""The metadata beside each committed offset, and the test for "caught up" that it allows across workers.

Format 1: `{"format": 1, "topology": <digest of the rules>, "inbox": <offset>, "busy": <bool>}`.
"""

from collections.abc import Mapping

from rowsieve.core import ledger
from rowsieve.errors import RowsieveError
from rowsieve.kafka.cluster import Cluster, Place

_MOST_ROUNDS = 50


class Receipt(ledger.Versioned):
    topology: str
    inbox: int
    busy: bool


def receipts(cluster: Cluster, places: list[Place]) -> dict[Place, tuple[int, Receipt]]:
    """The committed offset and the receipt of each source partition that has them."""
    found = {}
    for place, (offset, metadata) in cluster.offsets(places).items() if places else ():
        try:
            found[place] = offset, ledger.decode(Receipt, metadata.encode(), place[0])
        except RowsieveError:
            continue  # a tool has moved the offset; the next commit puts it back
    return found


class FinishLine:
    """Whether the whole group has read the sources to `ends`, and every letter that this caused.

    Reading letters causes more. The group is done when no inbox grew while it read them all; beside workers that never
    stop, that may not happen, so it is also done after more rounds than any chain of rules needs.
    """

    def __init__(self, cluster: Cluster, ends: Mapping[Place, int], topology: str | None) -> None:
        """With `topology`, each partition must also follow the rules with that digest."""
        self._cluster = cluster
        self._ends = ends
        self._topology = topology
        self._inboxes: dict[Place, int] = {}
        self._rounds = 0

    def crossed(self) -> bool:
        found = receipts(self._cluster, list(self._ends))
        for place, end in self._ends.items():
            offset, receipt = found.get(place, (0, None))
            if not receipt or offset < end or receipt.busy or self._topology not in (None, receipt.topology):
                return False
        while all(found[place][1].inbox >= end for place, end in self._inboxes.items()):
            inbox = self._cluster.topology.spec.inbox_topic
            bounds = self._cluster.bounds((inbox(topic), number) for topic, number in self._ends)
            latest = {(topic, number): bounds[inbox(topic), number][1] for topic, number in self._ends}
            self._rounds += 1
            if latest == self._inboxes or self._rounds > _MOST_ROUNDS:
                return True
            self._inboxes = latest
        return False
