"""The control topic: one compacted partition for what concerns a whole topology.

Format 1, JSON. The key `rules` holds the current generation of the rules, `stop` the last stop of a worker, and
`sample/<source>` some records of a source with row state, for when its topic has expired to nothing.
"""

import dataclasses
import json
import time
from typing import Any

from rowsieve.core import ledger
from rowsieve.core.planner import digest
from rowsieve.core.spec import Spec
from rowsieve.kafka.cluster import Cluster
from rowsieve.kafka.reading import Reading

Sample = tuple[bytes | None, bytes | None]

_REMEMBERED = 50
_SAMPLE_BYTES = 300_000


class Rules(ledger.Versioned):
    topology: str = ""
    generation: int = 0  # milliseconds, so that it grows even if this topic is lost
    earlier: list[str] = []  # noqa: RUF012 (msgspec copies it)


class Stop(ledger.Versioned):
    at_ms: int
    worker: str
    message: str


class _Samples(ledger.Versioned):
    records: list[Sample]


def rules_digest(spec: Spec) -> str:
    """Tells two versions of a topology's rules apart. Where in the file they stand does not count."""

    def without_places(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: value for name, value in pairs if name != "place"}

    return digest(json.dumps(dataclasses.asdict(spec, dict_factory=without_places), default=str, sort_keys=True))


class Control:
    def __init__(self, cluster: Cluster, reading: Reading) -> None:
        self._cluster = cluster
        self._reading = reading
        self._topic = cluster.topology.spec.control_topic

    def rules(self) -> Rules:
        return self._get("rules", Rules) or Rules()

    def register(self, topology: str) -> int:
        """Make these rules the current ones, and return their generation."""
        current = self.rules()
        if current.topology != topology:
            generation = max(current.generation + 1, time.time_ns() // 10**6)
            earlier = [current.topology, *current.earlier][:_REMEMBERED]
            self._put("rules", current := Rules(topology=topology, generation=generation, earlier=earlier))
        return current.generation

    def last_stop(self) -> Stop | None:
        return self._get("stop", Stop)

    def record_stop(self, stop: Stop | None) -> None:
        if stop or self.last_stop():
            self._put("stop", stop)

    def samples(self, source: str) -> list[Sample]:
        found = self._get(f"sample/{source}", _Samples)
        return found.records if found else []

    def keep_samples(self, source: str, samples: list[Sample]) -> None:
        kept, size = list[Sample](), 0
        for key, value in reversed(samples):
            if value and (size := size + len(value) + len(key or b"")) <= _SAMPLE_BYTES:
                kept.insert(0, (key, value))
        if kept:
            self._put(f"sample/{source}", _Samples(records=kept))

    def _get(self, key: str, kind: type[ledger.Note]) -> ledger.Note | None:
        if not self._cluster.topics([self._topic]):
            return None
        value = None
        for batch in self._reading.read_all(self._cluster.bounds([(self._topic, 0)])):
            for message in batch:
                if message.key() == key.encode():
                    value = message.value()
        return ledger.decode(kind, value, self._topic) if value else None

    def _put(self, key: str, note: ledger.Versioned | None) -> None:
        self._cluster.write(self._topic, key, ledger.encode(note) if note else None)
