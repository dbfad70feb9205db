"""Finds offsets at which each source partition and its views agree.

Running workers are asked by letter, and answer within a commit. With no worker, the last commit is the answer.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from rowsieve.audit.cluster_inputs import ClusterInputs
from rowsieve.audit.inputs import Place, Spans
from rowsieve.core import ledger, mail
from rowsieve.core.ledger import Cut, Ledger, Progress
from rowsieve.errors import Unavailable
from rowsieve.kafka.cluster import places_of
from rowsieve.kafka.receipts import receipts
from rowsieve.kafka.requests import post

log = logging.getLogger(__name__)

_POLL_S, _ASK_AGAIN_S, _CALM_S = 0.1, 10, 20
_TRUNCATE_TRIES, _POSTERS = 5, 8


@dataclass
class Cuts:
    of: dict[Place, Cut]  # lacks the partitions that no worker has committed yet
    live: bool  # whether workers gave them
    unsettled: set[str] = field(default_factory=set)  # sources whose stopped workers left related rows half moved


def take_cuts(inputs: ClusterInputs, sources: Collection[str], timeout: float) -> Cuts:
    spec, deadline, tries = inputs.plan.spec, time.monotonic() + timeout, 0
    while True:
        spans = inputs.view_spans(map(spec.state_topic, sources))
        places = {at: (name, at[1]) for name in sources for at in spans if at[0] == spec.state_topic(name)}
        cuts = _ask(inputs, places, spans, deadline) if inputs.cluster.members() else _at_rest(inputs, places, spans)
        tries += 1
        late = time.monotonic() > deadline
        if cuts and (late or not cuts.live or not _premature(cuts, tries)):
            return cuts
        if late:
            raise Unavailable(
                f"the workers gave no consistent offsets within {timeout:g} s. They do so only after a restore or a "
                "repair has ended: see `rowsieve status`, or raise --timeout."
            )
        time.sleep(_POLL_S)


def await_calm(inputs: ClusterInputs, sources: Collection[str]) -> None:
    """Give running workers some time to move related rows: until each partition has been idle once."""
    busy = places_of({name: inputs.partitions[name] for name in sources})
    deadline = time.monotonic() + _CALM_S
    while time.monotonic() < deadline and inputs.cluster.members():
        busy = [place for place, (_, receipt) in receipts(inputs.cluster, busy).items() if receipt.busy]
        if not busy:
            return
        time.sleep(_POLL_S)


def _premature(cuts: Cuts, tries: int) -> bool:
    """Whether a table that others read is still being loaded, or a truncate is on its way between partitions."""
    marks = defaultdict(set)
    for (source, _), cut in cuts.of.items():
        marks[source].add(cut.ledger.watermark and cut.ledger.watermark.position)
    loading = not all(all(cut.ledger.links.values()) for cut in cuts.of.values())
    return loading or (tries < _TRUNCATE_TRIES and any(len(positions) > 1 for positions in marks.values()))


def _ask(inputs: ClusterInputs, places: Mapping[Place, Place], spans: Spans, deadline: float) -> Cuts | None:
    """`places` leads from a state partition to its source's. None if the workers left, or did not answer in time."""
    cluster, posted, found = inputs.cluster, dict[Place, int](), dict[Place, Cut]()
    unread, again = {place: end for place, (_, end) in spans.items()}, 0.0
    while unread:
        if time.monotonic() > again:  # a worker that dies between the letter and its answer takes the request along
            if again:
                log.info("waiting for the owners of %d partitions", len(unread))
            with ThreadPoolExecutor(_POSTERS) as pool:  # related tables' offsets should be close in time
                for offsets in pool.map(lambda s: post(cluster, s, mail.CutWanted()), {places[p][0] for p in unread}):
                    posted = offsets | posted
            again = time.monotonic() + _ASK_AGAIN_S
        time.sleep(_POLL_S)
        news = {place: (unread[place], end) for place, (_, end) in cluster.bounds(unread).items()}
        for place, data in _notes(inputs, news, ledger.CUT).items():
            cut = ledger.decode(Cut, data[ledger.CUT], place[0])
            if cut.inbox >= posted[places[place]]:
                found[places[place]] = cut
        unread = {place: end for place, (_, end) in news.items() if places[place] not in found}
        if unread and (time.monotonic() > deadline or not cluster.members()):
            return None
    return Cuts(found, live=True)


def _at_rest(inputs: ClusterInputs, places: Mapping[Place, Place], spans: Spans) -> Cuts | None:
    """None if a worker started meanwhile."""
    sources, cuts = inputs.plan.sources, Cuts({}, live=False)
    notes = _notes(inputs, spans, ledger.LEDGER, ledger.PROGRESS)
    views = inputs.view_spans(view for name in {name for name, _ in places.values()} for view in sources[name].by_topic)
    for place, data in notes.items():
        (source, number), progress = places[place], ledger.decode(Progress, data.get(ledger.PROGRESS, b"{}"), place[0])
        entries = ledger.decode(Ledger, data.get(ledger.LEDGER, b"{}"), place[0])
        ends = {view: views.get((view, number), (0, 0))[1] for view in entries.views}
        cuts.of[source, number] = Cut(progress.offset, progress.inbox, progress.now, ends, entries)
        if sources[source].dynamic and (progress.busy or _has_mail(inputs, source, number, progress.inbox)):
            cuts.unsettled.add(source)
    ends_now = {place: end for place, (_, end) in inputs.cluster.bounds(spans).items()}
    unchanged = all(ends_now[place] == end for place, (_, end) in spans.items())
    return cuts if unchanged and not inputs.cluster.members() else None


def _notes(inputs: ClusterInputs, spans: Spans, *keys: bytes) -> dict[Place, dict[bytes, bytes]]:
    """The last value of each of these keys, for the partitions that have any."""
    found: dict[Place, dict[bytes, bytes]] = defaultdict(dict)
    for batch in inputs.read(spans):
        for message in batch:
            if (key := message.key()) in keys and key and (value := message.value()):
                found[message.topic(), message.partition()][key] = value
    return found


def _has_mail(inputs: ClusterInputs, source: str, number: int, offset: int) -> bool:
    inbox = inputs.plan.spec.inbox_topic(source), number
    first, end = inputs.cluster.bounds([inbox])[inbox]
    return any(
        not isinstance(letter, mail.CutWanted)
        for batch in inputs.read({inbox: (max(first, offset), end)})
        for message in batch
        for letter in mail.unseal(message.value() or b"", inbox[0])
    )
