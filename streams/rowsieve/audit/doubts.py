"""The keys for which a source topic no longer shows, or does not yet show, what a view should hold."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress

import msgspec

from rowsieve.audit.cluster_inputs import ClusterInputs
from rowsieve.audit.cuts import Cuts
from rowsieve.audit.findings import Difference
from rowsieve.audit.inputs import Place, providers
from rowsieve.audit.recompute import Fault
from rowsieve.audit.shelf import Shelf, located, parts
from rowsieve.core.binding import Reader
from rowsieve.core.plan import ViewPlan
from rowsieve.core.ports import Message
from rowsieve.core.rows import row_id
from rowsieve.errors import BadRecord

BAD_RECORD = "keys whose last source record is bad are unverifiable"
_EXPIRED = "keys whose source history has expired are unverifiable"
_RELATED = "a table that its rules read has lost history, so the keys that depend on it are unverifiable"
_GUESS = "members that are older than a column which the rules read are unverifiable without a `backfill`"
_AHEAD = "keys that changed again after the compared offsets are unverifiable"
_TRUNCATE = "a truncate has not reached every partition yet, and the keys that it may remove are unverifiable"

_decode = msgspec.msgpack.Decoder(tuple[int, list[str]]).decode


class Doubts:
    def __init__(self, inputs: ClusterInputs, cuts: Cuts, shelf: Shelf, sources: Collection[str]) -> None:
        self._inputs, self._cuts, self._shelf = inputs, cuts, shelf
        self.bounds = inputs.cluster.bounds(place for place in cuts.of if place[0] in sources)
        self._partial = {
            place
            for place, (first, _) in self.bounds.items()
            if first > cuts.of[place].ledger.start or cuts.of[place].ledger.partial
        }
        configs = inputs.cluster.configs(sources)
        self._compacted = {name for name in sources if "compact" in configs[name].get("cleanup.policy", "")}
        self.bad: Counter[str] = Counter()  # by view, the keys whose last record is bad
        self._faulty: set[str] = set()
        self.untruncated: set[Place] = set()

    def fault(self, fault: Fault, offset: int) -> None:
        key = located(fault.partition, fault.key)
        self._forgive(fault.source, key, offset + 1)
        self._shelf.section("bad", fault.source).put(row_id(key), msgspec.msgpack.encode((offset, fault.views)))
        self._faulty.add(fault.source)
        self.bad.update(fault.views)

    def saw(self, batch: Sequence[Message]) -> None:
        """Call after the batch was fed."""
        for message in batch if self._partial or self._faulty else ():
            source, key = message.topic(), located(message.partition(), message.key())
            if (source, message.partition()) in self._partial:
                self._shelf.section("seen", source).put(row_id(key), b"1")
            if source in self._faulty:
                self._forgive(source, key, message.offset())

    def read_ahead(self) -> None:
        """Compaction may have replaced a record by a later one, and `at_least_once` may have sent a later one."""
        repeats = self._inputs.plan.spec.guarantee != "exactly_once"
        bounds = self._inputs.cluster.bounds((p for p in self.bounds if repeats or p[0] in self._compacted), True)
        spans = {place: (max(first, self._cuts.of[place].offset), end) for place, (first, end) in bounds.items()}
        for batch in self._inputs.read(spans):
            for message in batch:
                key = row_id(located(message.partition(), message.key()))
                self._shelf.section("ahead", message.topic()).put(key, b"1")

    def excuse(self, view: ViewPlan, reader: Reader, difference: Difference) -> str | None:
        """Why a difference proves nothing, if it does not."""
        source, key = view.spec.source, row_id(difference.key)
        place = source, parts(difference.key)[0]
        if (fault := self._shelf.section("bad", source).get(key)) and view.topic in _decode(fault)[1]:
            return BAD_RECORD
        if place in self.untruncated:
            return _TRUNCATE
        if self._shelf.section("ahead", source).get(key):
            return _AHEAD
        if difference.kind == "extra" and (place in self._partial or source in self._compacted):
            seen = place not in self._partial or self._shelf.section("seen", source).get(key)
            if _plausible(view, reader, difference.actual, only_snapshot_rows=bool(seen)):
                return _EXPIRED
        if difference.kind == "extra" and _guessed(view, reader, difference.actual):
            return _GUESS
        related = providers(self._inputs.plan, [view]) if self._partial and difference.kind != "stale" else set()
        return _RELATED if any(topic in related for topic, _ in self._partial) else None

    def _forgive(self, source: str, key: bytes, offset: int) -> None:
        """A record at `offset` supersedes any earlier bad one."""
        section = self._shelf.section("bad", source)
        if (data := section.get(row_id(key))) and (fault := _decode(data))[0] < offset:
            section.delete(row_id(key))
            self.bad.subtract(fault[1])


def _guessed(view: ViewPlan, reader: Reader, value: bytes) -> bool:
    """A repair evicts no member on a guess, where a fresh run does not admit it."""
    with suppress(BadRecord):
        return view.index in reader.bind(reader.decode(value)[0], quietly=True).guessing
    return False


def _plausible(view: ViewPlan, reader: Reader, value: bytes, only_snapshot_rows: bool) -> bool:
    """Whether lost records could explain a member. Its own row must match, as far as that alone can tell.

    Where the key's last record is at hand, only one thing can be lost: the change that let it past `snapshot_where`.
    """
    if only_snapshot_rows and not view.gate:
        return False
    with suppress(BadRecord):
        layout = reader.decode(value)[0]
        binding = reader.bind(layout, quietly=True)
        if view.keep.dynamic or binding.guessed or layout.flat != reader.plan.description.flat:
            return True
        return bool(binding.condition(view.keep)(layout.fields(value) or {}, None))
    return False
