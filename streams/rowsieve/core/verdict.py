"""Judges one row view by view, for the cases that `Binding.select` does not cover.

These are snapshot limits, TOAST holes, errors that concern only some views, and rules on other tables or the clock.
For the last, the evaluation itself shows what the answer depends on: the tokens that it asked for, and the earliest
instant at which a comparison with the clock can turn.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from rowsieve import sql
from rowsieve.core.binding import Binding
from rowsieve.core.links import ANSWER, NO, YES, make_token
from rowsieve.core.members import NOWHERE, Slots
from rowsieve.core.partition import Change, Partition
from rowsieve.core.plan import Link, Provision, Rule, ViewPlan
from rowsieve.errors import BadRecord
from rowsieve.sql.types import Row

AGAINST_RULE, DANGLING = "against-rule", "dangling"


def describe_remark(remark: str, count: int) -> str:
    kind, view = remark.split(" ", 1)
    if kind == AGAINST_RULE:
        return f"the view {view} keeps {count} rows that its own condition does not match, as children reference them"
    return f"the view {view} excludes {count} rows that kept children reference, so those references dangle"


class _Open(Exception):
    """The token's home has not answered yet."""


@dataclass(slots=True)
class Verdict:
    """The outcome for one row, and the `Context` of the conditions that reach it."""

    part: Partition
    binding: Binding
    change: Change
    row: Row
    holes: Collection[str]  # columns whose TOAST value is unknown
    now: int
    wanted: Slots = NOWHERE
    undecided: Slots = NOWHERE
    failed: tuple[ViewPlan, ...] = ()
    fault: BadRecord | None = None
    asks: tuple[bytes, ...] = ()
    wake: int | None = None
    remarks: tuple[str, ...] = ()
    _links: tuple[Link, ...] = ()

    def wake_at(self, instant: int) -> None:
        if self.wake is None or instant < self.wake:
            self.wake = instant

    def exists(self, subquery: int, token: bytes) -> bool:
        return self._ask(self._links[subquery], token)

    def judge(self, views: Iterable[ViewPlan], exempt: Slots) -> None:
        """Add the views' answers. Those in `exempt` held the key before, so `snapshot_where` does not bind them."""
        for view in views:
            try:
                if self.holes:
                    self._need(view.columns)
                if self._belongs(view) and (view.index in exempt or self._passes_gate(view)):
                    self._need(self.holes)
                    marked = view.mark and self._holds(view.mark)
                    self.wanted |= {view.index, ~view.index} if marked else {view.index}
            except _Open:
                self.undecided |= {view.index}
            except BadRecord as fault:
                self.undecided |= {view.index}
                self.failed += (view,)
                self.fault = self.fault or BadRecord(f"view {view.topic}: {fault}")

    def tokens(self, provision: Provision, slots: Slots) -> list[bytes] | None:
        """What the row gives to a link, or None while that is undecided."""
        if provision.view is not None:
            index = self.part.plan.by_topic[provision.view].index
            if index in self.undecided:
                return None
            if index not in slots:
                return []
        try:
            if self.holes:
                self._need(sql.columns_of(provision.tokens.expr))
            self._links = provision.tokens.links
            found = self.binding.value(provision.tokens)(self.row, self)
        except _Open:
            return None
        except BadRecord as fault:
            self.fault = self.fault or BadRecord(f"a rule of {provision.link.asker} reads this table: {fault}")
            return None
        return [make_token(provision.link, values) for values in ([found] if isinstance(found, bytes) else found or ())]

    def outcome(self, held: Slots) -> Slots:
        """The slots after this verdict: an undecided view stays as it is."""
        if not self.undecided:
            return self.wanted
        return self.wanted.union(slot for slot in held if max(slot, ~slot) in self.undecided)

    def _holds(self, rule: Rule) -> bool:
        self._links = rule.links
        return bool(self.binding.condition(rule)(self.row, self))

    def _belongs(self, view: ViewPlan) -> bool:
        allowed = self._holds(view.keep)
        if not view.references or (allowed and view.own and self._holds(view.own)):
            return allowed
        try:
            referenced = any(self._ask(link, self.binding.value(key)(self.row, None)) for link, key in view.references)
        except _Open:
            if allowed:
                raise
            return False  # the answer would only be counted
        if referenced and (view.own or not allowed):
            self.remarks += (f"{AGAINST_RULE if allowed else DANGLING} {view.topic}",)
        return allowed and referenced

    def _passes_gate(self, view: ViewPlan) -> bool:
        if view.gate is None or self.change.op != "r":
            return True
        now, wake = self.now, self.wake
        if view.gate.dynamic:
            self.now = (self.change.layout.source(self.change.value).get("ts_ms") or self.change.timestamp) * 1000
        try:
            return self._holds(view.gate)
        finally:
            self.now, self.wake = now, wake

    def _ask(self, link: Link, values: bytes | None) -> bool:
        if values is None:
            return False
        token = make_token(link, values)
        self.asks += (token,)
        answer = self.part.store.get(ANSWER + token)
        if answer not in (YES, NO):
            raise _Open
        return answer == YES

    def _need(self, columns: Collection[str]) -> None:
        if missing := [
            name for name in self.holes if name in columns or any(c.startswith(f"{name}.") for c in columns)
        ]:
            remedy = (
                "No earlier record of the row is known here: take an incremental snapshot of it"
                if self.part.plan.keeps_rows
                else f"Set `sources.{self.part.plan.topic}.state: rows`"
            )
            raise BadRecord(
                f"the connector left out the unchanged TOAST value of {', '.join(missing)}. {remedy}, "
                "or set REPLICA IDENTITY FULL on the table."
            )
