"""A first pass over a file of records, for what a broker would tell: partition counts and the newest schemas."""

import heapq
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rowsieve.core.records import Description, Schemas, describe
from rowsieve.core.spec import Spec
from rowsieve.errors import BadRecord, UsageError, gather
from rowsieve.replay.files import Record

_SAMPLE = 2000
_MOST_PARTITIONS = 4096


@dataclass
class Survey:
    descriptions: dict[str, Description]
    partitions: dict[str, int]
    topics: set[str]  # all that the file has, sources or not


def survey(spec: Spec, records: Callable[[], Iterable[Record]], schemas: Schemas) -> Survey:
    tails: dict[str, dict[int, deque[Record]]] = defaultdict(lambda: defaultdict(lambda: deque(maxlen=_SAMPLE)))
    topics = set()
    for record in records():
        topics.add(record.topic())
        if record.topic() in spec.sources:
            if not 0 <= record.partition() < _MOST_PARTITIONS:
                raise UsageError(f"line {record.line} of the input: partitions go from 0 to {_MOST_PARTITIONS - 1}.")
            tails[record.topic()][record.partition()].append(record)

    def describe_source(topic: str) -> Description | None:
        newest = list(heapq.merge(*tails[topic].values(), key=lambda record: (record.timestamp()[1], record.line)))
        try:
            description = describe(spec.sources[topic], [(r.key(), r.value()) for r in newest], schemas)
            if description is None and len(newest) >= _SAMPLE:  # the tail is all deletes
                everything = [(r.key(), r.value()) for r in records() if r.topic() == topic]
                return describe(spec.sources[topic], everything, schemas)
        except BadRecord as fault:
            first = newest[0]
            raise BadRecord(f"topic {topic}, partition {first.partition()}, offset {first.offset()}: {fault}") from None
        return description

    return Survey(gather(tails, describe_source), {topic: max(tail) + 1 for topic, tail in tails.items()}, topics)
