"""A topology's sources as they are now, with its rules checked against them."""

import difflib
import itertools
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from rowsieve.core.plan import Plan, ViewPlan
from rowsieve.core.planner import make_plan
from rowsieve.core.ports import STEP, Message
from rowsieve.core.records import Schemas
from rowsieve.core.spec import Spec, ViewSpec
from rowsieve.errors import UsageError
from rowsieve.replay.files import Record
from rowsieve.replay.survey import survey

Place = tuple[str, int]
Spans = Mapping[Place, tuple[int, int]]
Batches = Iterator[Sequence[Message]]

Watch = Callable[[str, int, Batches], Batches]
"""Passes batches on, and may show their progress: it gets a label, and about how many records will come."""


def unwatched(_label: str, _total: int, batches: Batches) -> Batches:
    return batches


class Inputs(ABC):
    plan: Plan
    schemas: Schemas
    partitions: Mapping[str, int]  # of the sources that exist
    bounds: Spans
    watch: Watch = staticmethod(unwatched)

    @abstractmethod
    def _read(self, spans: Spans) -> Batches: ...

    @abstractmethod
    def absence(self, source: str) -> str:
        """What to say of a source that does not exist."""

    def view_spans(self, views: Iterable[str]) -> dict[Place, tuple[int, int]]:
        """All that these views hold now. One without a topic has no entry."""
        return {}

    def refusals(self) -> list[UsageError]:
        """Why a worker would not start on these topics, though the rules are sound."""
        return []

    def expired(self, source: str) -> bool:
        return any(first for (topic, _), (first, _) in self.bounds.items() if topic == source)

    def read(self, spans: Spans, label: str = "") -> Batches:
        """The records within the spans, in order within each partition. With a label, the progress is shown."""
        batches = filter(None, self._read(spans))
        return self.watch(label, size(spans), batches) if label else batches

    def spans(self, source: str, most: int | None = None) -> dict[Place, tuple[int, int]]:
        """The whole source, or about its last `most` records."""
        own = {place: span for place, span in self.bounds.items() if place[0] == source}
        if most is None or size(own) <= most:
            return own
        total = size(own)
        return {place: (end + (first - end) * most // total, end) for place, (first, end) in own.items()}

    def waiting(self, source: str) -> str:
        """Why a source is not in the plan."""
        awaited = self.plan.waiting[source]
        if awaited != source:
            return f"the rules of {source} need the columns of {awaited}, which has no row yet"
        return f"the source {source} has no row yet" if source in self.partitions else self.absence(source)

    def views(self, wanted: Collection[str]) -> list[ViewSpec]:
        """The views that `--view` names, or all."""
        known = [view.topic for view in self.plan.spec.views]
        for name in wanted:
            if name not in known:
                near = difflib.get_close_matches(name, known, 1, 0)
                raise UsageError(f"--view: the topology has no view {name}. Did you mean {near[0]}?")
        return [view for view in self.plan.spec.views if not wanted or view.topic in wanted]

    def planned(self, views: Iterable[ViewSpec]) -> list[ViewPlan]:
        """Those of the views that do not wait for a source."""
        sources = self.plan.sources
        return [sources[view.source].by_topic[view.topic] for view in views if view.source in sources]


class FileInputs(Inputs):
    """Its spans count a partition's records, whatever offsets the file gives them."""

    def __init__(self, spec: Spec, name: str, records: Callable[[], Iterable[Record]], schemas: Schemas) -> None:
        found = survey(spec, records, schemas)
        self.plan, self.schemas, self.partitions = make_plan(spec, found.descriptions), schemas, found.partitions
        counts = Counter((record.topic(), record.partition()) for record in records())
        self.bounds = {place: (0, count) for place, count in counts.items()}
        self._name, self._records, self._others = name, records, sorted(found.topics - spec.sources.keys())

    def absence(self, source: str) -> str:
        near = difflib.get_close_matches(source, self._others, 1)
        return f"{self._name} has no record of the source {source}" + (f" (did you mean {near[0]}?)" if near else "")

    def _read(self, spans: Spans) -> Batches:
        seen: Counter[Place] = Counter()

        def within(record: Message) -> bool:
            place = record.topic(), record.partition()
            seen[place] += 1
            return place in spans and seen[place] > spans[place][0]

        records = filter(within, self._records())
        while batch := list(itertools.islice(records, STEP)):
            yield batch


def size(spans: Spans) -> int:
    return sum(max(end - first, 0) for first, end in spans.values())


def providers(plan: Plan, views: Iterable[ViewPlan]) -> set[str]:
    """The sources that these views' subqueries and references read, however indirectly."""
    links = [provision.link for source in plan.sources.values() for provision in source.provisions]
    askers = {view.spec.source for view in views if view.references or any(rule.links for rule in view.rules)}
    found: set[str] = set()
    while new := {link.provider for link in links if link.asker in askers | found} - found:
        found |= new
    return found
