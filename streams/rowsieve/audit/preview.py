"""Counts what each view would keep, and how that differs from what its topic holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from rowsieve.audit.check import warnings
from rowsieve.audit.inputs import Inputs, Spans, providers
from rowsieve.audit.judge import Case, Outcome, cases
from rowsieve.audit.recompute import Fault, recompute
from rowsieve.audit.shelf import Shelf, located, open_shelf, shelve_members
from rowsieve.audit.values import Texts, key_texts, row_texts
from rowsieve.core.plan import ViewPlan
from rowsieve.core.rows import row_id
from rowsieve.core.spec import ViewSpec
from rowsieve.core.verdict import describe_remark
from rowsieve.errors import UsageError
from rowsieve.replay.local import LocalRun

_EXAMPLES = 3
_OUTCOMES: tuple[Outcome, ...] = ("kept", "false", "null", "error")


@dataclass
class Example:
    outcome: Outcome
    key: Texts
    values: Texts  # of the columns that the rules read
    error: str | None


@dataclass
class SourcePreview:
    source: str
    whole: bool
    records: int = 0
    bad_records: int = 0


@dataclass
class ViewPreview:
    view: str
    source: str
    rows: dict[Outcome, int] = field(default_factory=lambda: dict.fromkeys(_OUTCOMES, 0))
    add: int | None = None  # None: the view has no topic yet
    remove: int | None = None
    examples: list[Example] = field(default_factory=list)


@dataclass
class Preview:
    sources: list[SourcePreview]
    views: list[ViewPreview]
    warnings: list[str]


def ready(inputs: Inputs, wanted: Sequence[ViewSpec]) -> tuple[list[ViewPlan], list[str]]:
    """The views that can be judged, and why the others cannot."""
    views = inputs.planned(wanted)
    reasons = list(dict.fromkeys(inputs.waiting(view.source) for view in wanted if view.source in inputs.plan.waiting))
    if not views:
        raise UsageError(f"there is nothing to preview: {'; '.join(reasons)}. See `rowsieve check`.")
    return views, reasons


def spans_for(inputs: Inputs, views: Sequence[ViewPlan], sample: int | None) -> dict[str, Spans]:
    """What to read of each source. A sample of a table that other rules look into would give wrong answers."""
    whole = providers(inputs.plan, views)
    names = [name for name in inputs.plan.sources if name in whole or any(v.spec.source == name for v in views)]
    return {name: inputs.spans(name, None if name in whole else sample) for name in names}


def preview(inputs: Inputs, wanted: Sequence[ViewSpec], sample: int | None, now: int) -> Preview:
    """`sample` is the number of each source's newest records to read, or None for all."""
    views, doubts = ready(inputs, wanted)
    spans = spans_for(inputs, views, sample)
    sources = {name: SourcePreview(name, own == inputs.spans(name)) for name, own in spans.items()}
    reports = {view.topic: ViewPreview(view.topic, view.spec.source) for view in views}
    first_faults: dict[str, Fault] = {}

    def on_fault(fault: Fault) -> None:
        sources[fault.source].bad_records += fault.offset >= 0
        first_faults.setdefault(fault.source, fault)

    with open_shelf() as shelf, recompute(inputs, now, sources, lambda _: None, on_fault) as run:
        for batch in inputs.read({place: span for own in spans.values() for place, span in own.items()}, "sources"):
            run.feed(batch)
            for name, count in Counter(message.topic() for message in batch).items():
                sources[name].records += count
        run.finish()
        members = shelve_members(inputs, reports, shelf)
        for topic in members:
            reports[topic].add = reports[topic].remove = 0
        for name, source in sources.items():
            own = [view for view in views if view.spec.source == name]
            for case in cases(run, name) if own else ():
                for view in own:
                    _count(case, view, reports[view.topic], shelf, members)
            for view in own if source.whole and not inputs.expired(name) else ():
                if view.topic in members:  # those that are left have no row
                    reports[view.topic].remove = (reports[view.topic].remove or 0) + members[view.topic]
        doubts += _remarks(run, reports)
    doubts += [
        f"{name} has {'bad records' if sources[name].whole else 'records that are bad within the sample'}. "
        f"The first is on {fault}"
        for name, fault in first_faults.items()
    ]
    doubts += [
        f"the first records of {name} have expired, so only the rows that changed since are counted"
        for name, source in sources.items()
        if source.whole and inputs.expired(name)
    ]
    return Preview(list(sources.values()), list(reports.values()), warnings(inputs, sources) + doubts)


def _count(case: Case, view: ViewPlan, report: ViewPreview, shelf: Shelf, members: dict[str, int]) -> None:
    outcome = case.outcome(view)
    report.rows[outcome] += 1
    if report.rows[outcome] <= _EXAMPLES:
        key, error = key_texts(case.part.reader, case.change.key), case.error(view) if outcome == "error" else None
        report.examples.append(Example(outcome, key, row_texts(case.binding, case.row, view.columns), error))
        report.examples.sort(key=lambda example: _OUTCOMES.index(example.outcome))
    if report.add is not None and report.remove is not None:
        held = shelf.section(view.topic).get(row_id(located(case.part.number, case.change.key))) is not None
        members[view.topic] -= held
        report.add += outcome == "kept" and not held
        report.remove += outcome in ("false", "null") and held


def _remarks(run: LocalRun, reports: dict[str, ViewPreview]) -> list[str]:
    counts = sum((task.part.remarks for task in run.tasks.values()), Counter())
    return [describe_remark(remark, n) for remark, n in sorted(counts.items()) if remark.split()[1] in reports]
