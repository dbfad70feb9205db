"""What `check` reports of a topology whose rules fit its sources."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from rowsieve import sql
from rowsieve.audit.inputs import Inputs
from rowsieve.core.advice import warnings_for
from rowsieve.core.binding import Reader
from rowsieve.core.plan import SourcePlan
from rowsieve.core.ports import Message
from rowsieve.errors import BadRecord, UsageError

_SAMPLE = 2000


@dataclass
class SourceCheck:
    source: str
    partitions: int | None  # None: it does not exist
    state: str | None  # None: its rules could not be checked


@dataclass
class ViewCheck:
    view: str
    source: str
    all_tables: bool | None


@dataclass
class Check:
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    sources: list[SourceCheck] = field(default_factory=list)
    views: list[ViewCheck] = field(default_factory=list)


def check(inputs: Inputs) -> Check:
    plan, report = inputs.plan, Check()
    for name, spec in plan.spec.sources.items():
        source = plan.sources.get(name)
        state = None if source is None else "rows" if source.keeps_rows else spec.state
        report.sources.append(SourceCheck(name, inputs.partitions.get(name), state))
        if name not in inputs.partitions:
            place = spec.place or next(view.place for view in plan.spec.views if view.source == name)
            report.errors.append(f"{place}: {inputs.absence(name)}. Correct the name, or start the connector first.")
        elif source is None:
            report.warnings.append(f"{inputs.waiting(name)}, so only the syntax of its rules was checked")
    applies = {view.topic: view.all_tables for view in plan.views}
    report.views = [ViewCheck(view.topic, view.source, applies.get(view.topic)) for view in plan.spec.views]
    report.errors += map(str, [*_syntax_errors(inputs), *inputs.refusals()])
    report.warnings += warnings(inputs, plan.sources)
    return report


def warnings(inputs: Inputs, sources: Iterable[str]) -> list[str]:
    """What the rules, and the newest records of these sources, give reason to doubt."""
    tails: dict[str, list[Message]] = {name: [] for name in sources}
    for batch in inputs.read({place: span for name in tails for place, span in inputs.spans(name, _SAMPLE).items()}):
        for message in batch:
            tails[message.topic()].append(message)
    samples = {name: [(message.key(), message.value()) for message in tail] for name, tail in tails.items()}
    found = warnings_for(inputs.plan, inputs.schemas, samples)
    for name, tail in tails.items():
        if holes := _toast_holes(inputs, inputs.plan.sources[name], tail):
            found.append(
                f"some records of {name} lack the unchanged TOAST value of {', '.join(sorted(holes))}, and a member's "
                f"would be a bad record. Set `sources.{name}.state: rows`, or REPLICA IDENTITY FULL on the table."
            )
    return found


def _toast_holes(inputs: Inputs, source: SourcePlan, tail: list[Message]) -> set[str]:
    reader, holes = Reader(source, inputs.schemas), set[str]()
    for message in () if source.keeps_rows else tail:
        with suppress(BadRecord):
            if (value := message.value()) and (decoded := reader.decode(value))[4]:
                holes.update(decoded[0].placeholders(decoded[0].fill(value, None)))
    return holes


def _syntax_errors(inputs: Inputs) -> list[UsageError]:
    """In the conditions that have no schema to be checked against."""
    errors = []
    for view in (view for view in inputs.plan.spec.views if view.source in inputs.plan.waiting):
        for condition in filter(None, (view.where, view.snapshot_where, view.delete_when)):
            try:
                sql.column_names(condition.text, view.dialect, condition.place)
            except UsageError as error:
                errors.append(error)
    return errors
