"""A topology's sources on a Kafka cluster."""

from collections.abc import Iterable

from rowsieve.audit.inputs import Batches, Inputs, Place, Spans
from rowsieve.config import Topology
from rowsieve.core.planner import make_plan
from rowsieve.errors import UsageError
from rowsieve.kafka.cluster import Cluster, places_of
from rowsieve.kafka.provision import misfits
from rowsieve.kafka.reading import Reading
from rowsieve.kafka.registry import Registry
from rowsieve.kafka.survey import survey


class ClusterInputs(Inputs):
    def __init__(self, topology: Topology) -> None:
        self.cluster = Cluster(topology)
        self.reading = Reading(self.cluster)
        self.schemas = Registry(topology.schema_registry, read_only=True)
        try:
            found = survey(self.cluster, self.reading, self.schemas)
            self.plan = make_plan(topology.spec, found.descriptions)
        except BaseException:
            self.close()
            raise
        self.topics, self.partitions, self.bounds = found.topics, found.partitions, found.bounds

    def close(self) -> None:
        self.reading.close()

    def absence(self, source: str) -> str:
        return f"the source topic {source} does not exist"

    def view_spans(self, views: Iterable[str]) -> dict[Place, tuple[int, int]]:
        counts = {name: topic.partitions for name, topic in self.cluster.topics(views).items()}
        return self.cluster.bounds(places_of(counts))

    def refusals(self) -> list[UsageError]:
        found = misfits(self.cluster, self.plan, self.topics)
        for name, source in self.plan.sources.items():
            if self.expired(name) and not source.spec.allow_partial and not self.cluster.offsets([(name, 0)]):
                found.append(
                    UsageError(
                        f"the first records of {name} have expired, so its views would lack the rows that have not "
                        f"changed since. Set `sources.{name}.allow_partial: true`, and take a new snapshot."
                    )
                )
        return found

    def _read(self, spans: Spans) -> Batches:
        return self.reading.read_all(spans)
