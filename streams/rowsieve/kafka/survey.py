"""Finds a topology's sources on the cluster, and reads their newest schemas from their tails."""

from dataclasses import dataclass, field

from rowsieve.core.records import Description, Schemas, describe
from rowsieve.core.spec import SourceSpec
from rowsieve.errors import BadRecord, RowsieveError, UsageError, gather
from rowsieve.kafka.cluster import Cluster, Place, Topic, places_of
from rowsieve.kafka.control import Control, Sample
from rowsieve.kafka.reading import Reading

_FIRST_SAMPLE, _PLAIN_SAMPLE = 20, 2000


@dataclass
class Survey:
    topics: dict[str, Topic]  # the sources that exist
    bounds: dict[Place, tuple[int, int]]  # their first offsets and stable ends, before they were sampled
    descriptions: dict[str, Description] = field(default_factory=dict)  # those that have a row
    samples: dict[str, list[Sample]] = field(default_factory=dict)

    @property
    def partitions(self) -> dict[str, int]:
        return {name: topic.partitions for name, topic in self.topics.items()}

    @property
    def ends(self) -> dict[Place, int]:
        return {place: end for place, (_, end) in self.bounds.items()}


def survey(cluster: Cluster, reading: Reading, schemas: Schemas, only: set[str] | None = None) -> Survey:
    """Writes nothing."""
    sources = {name: spec for name, spec in cluster.topology.spec.sources.items() if only is None or name in only}
    found = Survey(cluster.topics(sources), {})
    found.bounds = cluster.bounds(places_of(found.partitions), stable=True)

    def describe_source(topic: str) -> Description | None:
        description = _describe_tail(found, sources[topic], reading, schemas, cluster.topology.spec.on_error)
        return description or describe(sources[topic], Control(cluster, reading).samples(topic), schemas)

    found.descriptions = gather(found.topics, describe_source)
    return found


def _describe_tail(
    found: Survey, source: SourceSpec, reading: Reading, schemas: Schemas, on_error: str
) -> Description | None:
    """A few records show a schema. Plain JSON needs many, and a tail of deletes needs a longer look."""
    bounds = {place: span for place, span in found.bounds.items() if place[0] == source.topic}
    longest, count = max(end - first for first, end in bounds.values()), _FIRST_SAMPLE
    while True:
        tail = reading.tail(bounds, count)
        samples = found.samples[source.topic] = [(message.key(), message.value()) for message in tail]
        try:
            description = describe(source, samples, schemas)
        except (BadRecord, UsageError) as fault:
            if count < min(longest, _PLAIN_SAMPLE):
                description = None
            elif isinstance(fault, UsageError):
                raise
            elif on_error == "dead_letter":
                return None
            else:
                place = f"topic {source.topic}, partition {tail[0].partition()}, offset {tail[0].offset()}"
                raise RowsieveError(f"{place}: {fault}") from None
        enough = description and (description.has_schema or count * len(bounds) >= _PLAIN_SAMPLE)
        if enough or count >= longest:
            return description
        count = max(count * 4, -(-_PLAIN_SAMPLE // len(bounds)))
