"""Says why a view keeps or drops a row, once a run with row state has read its records."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from rowsieve.audit.shelf import rows_of
from rowsieve.core.links import GIVES, make_token
from rowsieve.core.partition import Partition
from rowsieve.core.plan import Link, Rule, ViewPlan
from rowsieve.core.rows import StoredRow
from rowsieve.core.settle import Review, Settler
from rowsieve.core.verdict import Verdict
from rowsieve.replay.local import LocalRun
from rowsieve.sql.types import Row

Outcome = Literal["kept", "false", "null", "error"]


@dataclass
class _Context:
    """Looks straight into the providers' indexes, so it also answers what the run itself never had to ask."""

    provides: Callable[[Link, bytes | None], bool]
    links: tuple[Link, ...]
    now: int

    def wake_at(self, instant: int) -> None:
        pass

    def exists(self, subquery: int, token: bytes) -> bool:
        return self.provides(self.links[subquery], token)


class Case:
    """The latest version of one row."""

    def __init__(self, run: LocalRun, part: Partition, settler: Settler, stored: StoredRow) -> None:
        self._run, self._settler, self._exempt = run, settler, stored.exempt
        self.part = part
        self.change, self.binding, row, self._holes = settler.recall(stored)
        self._row = row or {}

    @cached_property
    def row(self) -> Row:
        """With all its columns."""
        return self.change.layout.fields(self.change.value) or {}

    def outcome(self, view: ViewPlan) -> Outcome:
        if view in self._verdict.failed:
            return "error"
        if view.index in self._verdict.wanted:
            return "kept"
        answers = [self.answer(view, view.keep)]
        if answers == [True] and view.references and not self.referenced(view):
            answers.append(self.answer(view, view.own) if view.own else False)
        if all(answers) and view.gate and self.gated(view):
            answers.append(self.answer(view, view.gate))
        return "null" if None in answers else "false"

    def error(self, view: ViewPlan) -> str | None:
        fault = self._judge([view]).fault
        return str(fault).removeprefix(f"view {view.topic}: ") if fault else None

    def gated(self, view: ViewPlan) -> bool:
        """Whether `snapshot_where` binds this row."""
        return self.change.op == "r" and view.topic not in self._exempt

    def answer(self, view: ViewPlan, rule: Rule) -> Any:
        return self.binding.condition(rule)(self._row, self.context(rule.links, rule is view.gate))

    def context(self, links: tuple[Link, ...], of_gate: bool) -> _Context:
        now, change = self.part.progress.now, self.change
        if of_gate:
            now = (change.layout.source(change.value).get("ts_ms") or change.timestamp) * 1000
        return _Context(self._provides, links, now)

    def referenced(self, view: ViewPlan) -> bool:
        return any(self.referenced_through(link, key) for link, key in view.references)

    def referenced_through(self, link: Link, key: Rule) -> bool:
        return self._provides(link, self.binding.value(key)(self._row, None))

    @cached_property
    def _verdict(self) -> Verdict:
        return self._judge(None)

    def _judge(self, views: list[ViewPlan] | None) -> Verdict:
        exempt = frozenset(self.part.plan.by_topic[topic].index for topic in self._exempt)
        review = Review(self.part, views or self.part.plan.views)
        return self._settler.verdict(self.change, self.binding, self._row, self._holes, exempt, review)

    def _provides(self, link: Link, values: bytes | None) -> bool:
        if values is None:
            return False
        prefix, count = GIVES + make_token(link, values), self.part.host.topics[link.provider].partitions
        return any(self._run.tasks[link.provider, n].part.store.scan(prefix, limit=1) for n in range(count))


def cases(run: LocalRun, source: str) -> Iterator[Case]:
    for (topic, _), task in run.tasks.items():
        if topic == source:
            settler = Settler(task.part)
            for stored in rows_of(task.part.rows):
                yield Case(run, task.part, settler, stored)
