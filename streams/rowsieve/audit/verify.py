"""Computes views again from their source topics, and compares them with what their own topics hold."""

from collections.abc import Sequence
from functools import partial

from rowsieve.audit.cluster_inputs import ClusterInputs
from rowsieve.audit.cuts import Cuts, await_calm, take_cuts
from rowsieve.audit.doubts import BAD_RECORD, Doubts
from rowsieve.audit.findings import Difference, Pass, ViewReport, add_note, differences, in_passes
from rowsieve.audit.inputs import Place, providers
from rowsieve.audit.recompute import Fault, recompute
from rowsieve.audit.shelf import Fold, Shelf, located, open_shelf, parts, shelve_members
from rowsieve.audit.values import Texts, key_texts
from rowsieve.core import mail, truncate
from rowsieve.core.binding import Reader
from rowsieve.core.plan import ViewPlan
from rowsieve.core.ports import Write
from rowsieve.core.rows import row_id
from rowsieve.core.spec import ViewSpec
from rowsieve.errors import BadRecord
from rowsieve.replay.local import LocalRun

_CLOCK_SLACK_US = 1_000_000  # a worker may stop between a timer's instant and its move


def verify(inputs: ClusterInputs, wanted: Sequence[ViewSpec], timeout: float) -> list[ViewReport]:
    reports = in_passes(inputs.planned(wanted), partial(_compare, inputs, timeout), lambda view: view.dynamic)
    return [reports.get(view.topic) or without_source(inputs, view) for view in wanted]


def without_source(inputs: ClusterInputs, view: ViewSpec) -> ViewReport:
    """The report for a view whose source, or a table that it reads, has no row to learn the columns from."""
    report = ViewReport(view.topic, "unverified", notes=[inputs.waiting(view.source)])
    if view.source in inputs.partitions and inputs.plan.waiting[view.source] == view.source:
        with open_shelf() as shelf:
            members = shelve_members(inputs, [view.topic], shelf).get(view.topic, 0)
        report.actual.rows = members
        if inputs.expired(view.source):
            report.result, report.unverifiable = "ok", members
        else:
            report.result, report.extra = "differs" if members else "ok", members
    return report


def _compare(inputs: ClusterInputs, timeout: float, views: Sequence[ViewPlan], this: Pass) -> list[ViewReport]:
    if this.number:
        await_calm(inputs, _sources(inputs, views))
    cuts = take_cuts(inputs, _sources(inputs, views), timeout)
    reports = {view.topic: ViewReport(view.topic) for view in views}
    for view in views:
        if obstacle := _obstacle(inputs, cuts, view):
            reports[view.topic] = ViewReport(view.topic, "unverified", notes=[obstacle])
    views = [view for view in views if reports[view.topic].result == "ok"]
    sources = _sources(inputs, views)
    readers = {name: Reader(inputs.plan.sources[name], inputs.schemas) for name in sources}
    with open_shelf() as shelf:
        actual, expected = (
            {view.topic: Fold(shelf.section(side, view.topic), view, readers[view.spec.source]) for view in views}
            for side in ("actual", "expected")
        )
        _fold_views(inputs, cuts, views, actual, shelf)
        doubts = Doubts(inputs, cuts, shelf, sources)
        _fold_sources(inputs, cuts, doubts, expected, 0 if cuts.live else this.number * _CLOCK_SLACK_US)
        doubts.read_ahead()
        for view in views:
            report, reader = reports[view.topic], readers[view.spec.source]
            compare = partial(_differing_columns, view, reader)
            for difference in differences(report, expected[view.topic].table, actual[view.topic].table, compare):
                if excuse := doubts.excuse(view, reader, difference):
                    report.unverifiable += excuse != BAD_RECORD
                    add_note(report, excuse)
                else:
                    this.note(report, difference, _version(shelf, view, reader, difference), partial(_show_key, reader))
            _conclude(report, view, cuts, doubts)
    return list(reports.values())


def _sources(inputs: ClusterInputs, views: Sequence[ViewPlan]) -> set[str]:
    return {view.spec.source for view in views} | providers(inputs.plan, views)


def _obstacle(inputs: ClusterInputs, cuts: Cuts, view: ViewPlan) -> str | None:
    """Why a view cannot be compared at these offsets."""
    others = providers(inputs.plan, [view])
    for source in sorted({view.spec.source, *others}):
        for number in range(inputs.partitions[source]):
            cut = cuts.of.get((source, number))
            if cut is None or (source == view.spec.source and view.topic not in cut.ends):
                return f"no worker has run this view on partition {number} of {source} yet. Start `rowsieve run`"
            if cut.ledger.source_id != inputs.topics[source].id:
                return f"{source} was deleted and created again since a worker last read it"
            half_done = source in cuts.unsettled or not all(cut.ledger.links.values())
            if cut.ledger.jobs or (others and half_done):
                return f"the workers have not finished their work on {source}. Let them catch up, and verify again"
    return None


def _fold_views(
    inputs: ClusterInputs, cuts: Cuts, views: Sequence[ViewPlan], folds: dict[str, Fold], shelf: Shelf
) -> None:
    moving = {view.topic for view in views if view.dynamic}
    sources, spans = {view.topic: view.spec.source for view in views}, {}
    for (topic, number), (first, end) in inputs.view_spans(sources).items():
        cut = cuts.of.get((sources[topic], number))
        spans[topic, number] = first, min(end, cut.ends[topic]) if cut else end
    for batch in inputs.read(spans, "views"):
        for message in batch:
            folds[message.topic()].apply(message.partition(), message.key(), message.value())
            if message.topic() in moving:
                key = row_id(located(message.partition(), message.key()))
                shelf.section("written", message.topic()).put(key, b"%d" % message.offset())


def _version(shelf: Shelf, view: ViewPlan, reader: Reader, difference: Difference) -> bytes:
    """A key that is missing twice is still moving if its row changed in between, or if it came and went."""
    row = difference.expected and repr(reader.decode(difference.expected)[0].image(difference.expected)).encode()
    return row + (shelf.section("written", view.topic).get(row_id(difference.key)) or b"")


def _fold_sources(inputs: ClusterInputs, cuts: Cuts, doubts: Doubts, folds: dict[str, Fold], earlier: int) -> None:
    """Each partition runs at its own clock, less `earlier` microseconds."""
    spans = {place: (first, min(end, cuts.of[place].offset)) for place, (first, end) in doubts.bounds.items()}
    swept = {place[0] for place in spans if any(entry.swept for entry in cuts.of[place].ledger.views.values())}

    def on_write(write: Write) -> None:
        if fold := folds.get(write[0]):
            fold.apply(write[3], write[2], write[1])

    def on_fault(fault: Fault) -> None:
        read = run.tasks[fault.source, fault.partition].part.progress.offset
        doubts.fault(fault, fault.offset if fault.offset >= 0 else read - 1)

    with recompute(inputs, 0, swept, on_write, on_fault) as run:
        for place in spans:
            run.tasks[place].part.progress.now = cuts.of[place].now - earlier
        for batch in inputs.read(spans, "sources"):
            run.feed(batch)
            doubts.saw(batch)
        run.finish()
        doubts.untruncated = {place for place in spans if not _follow_ledger(run, cuts, place)}
        run.finish()


def _follow_ledger(run: LocalRun, cuts: Cuts, place: Place) -> bool:
    """Repeat the sweeps and the truncate that the partition has applied. False if it has a truncate still to apply."""
    task, recorded = run.tasks[place], cuts.of[place].ledger
    plan, mark = task.part.plan, recorded.watermark
    applied = mark.position if mark and mark.position > 0 else truncate.NO_FLOOR
    if mark and applied > truncate.floor(task.part):  # its record has expired, or lies past another partition's cut
        task.receive_mail([mail.Truncated(mark.position, mark.source_ms, plan.description.template)])
    sweeps = {view: entry.swept for view, entry in recorded.views.items() if entry.swept and view in plan.by_topic}
    task.receive_mail([mail.Resync(view, sweep=since) for view, since in sweeps.items()])
    return applied >= truncate.floor(task.part)


def _show_key(reader: Reader, location: bytes) -> Texts:
    return key_texts(reader, parts(location)[1])


def _differing_columns(view: ViewPlan, reader: Reader, expected: bytes, actual: bytes) -> list[str] | None:
    """Only the rows count: the operation and `before` depend on the way by which a row came."""
    rows = []
    for value in (expected, actual):
        try:
            layout, op, *_ = reader.decode(value)
            rows.append((layout.image(value) or {}) | ({"__deleted": op == "d"} if view.mark else {}))
        except BadRecord:
            return []
    right, found = ({name: repr(wire) for name, wire in row.items()} for row in rows)  # so that NaN equals NaN
    return [name for name in right | found if right.get(name) != found.get(name)] or None


def _conclude(report: ViewReport, view: ViewPlan, cuts: Cuts, doubts: Doubts) -> None:
    own = {place: cut for place, cut in cuts.of.items() if place[0] == view.spec.source}
    entries = [cut.ledger.views[view.topic] for cut in own.values()]
    if any(entry.rules != view.fingerprint for entry in entries):
        report.notes.append("it was built under other rules than these, or `on_rule_change: keep` has left older rows")
    if not cuts.live and (lag := sum(doubts.bounds[place][1] - cut.offset for place, cut in own.items())) > 0:
        report.notes.append(f"no worker is running, and the last {lag} offsets of its source were not compared")
    if bad := doubts.bad[view.topic]:
        report.unverifiable += bad
        add_note(report, BAD_RECORD)
    if missed := sum(entry.inexact for entry in entries):
        report.notes.append(f"it has missed {missed} changes. Have the source send them again, then `rowsieve resync`")
        if report.unverifiable and report.result == "ok":
            report.result = "unverified"
