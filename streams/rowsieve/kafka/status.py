"""What the cluster says about a topology's views. It reads only."""

from collections import Counter
from dataclasses import dataclass, field

from rowsieve.core import ledger
from rowsieve.core.ledger import Progress
from rowsieve.kafka.cluster import Cluster, Place, places_of
from rowsieve.kafka.control import Control, Stop, rules_digest
from rowsieve.kafka.reading import Reading
from rowsieve.kafka.receipts import receipts


@dataclass
class PartitionStatus:
    partition: int
    lag: int
    members: int | None
    owner: str | None
    busy: bool


@dataclass
class ViewStatus:
    view: str
    source: str
    state: str
    lag: int
    members: int | None
    inexact: int
    remarks: dict[str, int]
    partitions: list[PartitionStatus]


@dataclass
class Status:
    name: str
    workers: list[str]
    views: list[ViewStatus] = field(default_factory=list)
    last_stop: Stop | None = None


def last_progress(cluster: Cluster, reading: Reading, places: list[Place]) -> dict[Place, Progress]:
    """The last committed progress of source partitions. It ends each commit, so it is near the state topic's end."""
    sources = {(cluster.topology.spec.state_topic(topic), number): (topic, number) for topic, number in places}
    existing = cluster.topics({topic for topic, _ in sources})
    known = [place for place in sources if place[0] in existing and place[1] < existing[place[0]].partitions]
    bounds, found, count = cluster.bounds(known, stable=True), {}, 4
    while bounds:
        for batch in reading.read_all(
            {place: (max(first, end - count), end) for place, (first, end) in bounds.items()}
        ):
            for message in batch:
                if message.key() == ledger.PROGRESS and (value := message.value()):
                    found[sources[message.topic(), message.partition()]] = ledger.decode(
                        Progress, value, message.topic()
                    )
        bounds = {
            p: (first, end) for p, (first, end) in bounds.items() if sources[p] not in found and end - first > count
        }
        count *= 32
    return found


def status(cluster: Cluster, reading: Reading) -> Status:
    spec = cluster.topology.spec
    counts = {name: topic.partitions for name, topic in cluster.topics(spec.sources).items()}
    places = places_of(counts)
    bounds, progress = cluster.bounds(places, stable=True), last_progress(cluster, reading, places)
    digest = rules_digest(spec)
    outdated = {place for place, (_, receipt) in receipts(cluster, places).items() if receipt.topology != digest}
    members = cluster.members()
    owners = {place: member.client_id for member in members for place in member.places}
    result = Status(spec.name, sorted(m.client_id for m in members), last_stop=Control(cluster, reading).last_stop())
    for view in spec.views:
        own = [place for place in places if place[0] == view.source]
        partitions, inexact, remarks = [], 0, Counter[str]()
        for place in own:
            known = progress.get(place) or Progress(offset=bounds[place][0])
            lag, count = max(bounds[place][1] - known.offset, 0), (known.members or {}).get(view.topic)
            partitions.append(PartitionStatus(place[1], lag, count, owners.get(place), known.busy))
            inexact += known.inexact.get(view.topic, 0)
            remarks.update({r.split()[0]: n for r, n in known.remarks.items() if r.split()[1] == view.topic})
        states = {
            "waiting for source": not own,
            "not started": not any(place in progress for place in own),
            "stopped": not any(p.owner for p in partitions),
            "other rules": not outdated.isdisjoint(own),
            "working": any(p.busy or not p.owner for p in partitions),
            "running": True,
        }
        counted = [p.members for p in partitions if p.members is not None]
        state, lag = next(name for name, holds in states.items() if holds), sum(p.lag for p in partitions)
        total = sum(counted) if counted else None
        result.views.append(ViewStatus(view.topic, view.source, state, lag, total, inexact, dict(remarks), partitions))
    return result
