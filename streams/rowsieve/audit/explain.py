"""Explains one row, clause by clause."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from rowsieve import sql
from rowsieve.audit.inputs import Inputs
from rowsieve.audit.judge import Case, Outcome, cases
from rowsieve.audit.preview import ready, spans_for
from rowsieve.audit.recompute import recompute
from rowsieve.audit.values import Texts, key_columns, key_texts, row_texts
from rowsieve.core.plan import Rule, SourcePlan, ViewPlan
from rowsieve.core.spec import ViewSpec
from rowsieve.errors import BadRecord, Problems, RowsieveError, UsageError

_ANSWERS = {True: "true", False: "false", None: "null"}


@dataclass
class Clause:
    rule: str  # required, where (beside referenced_by), referenced_by, snapshot_where or delete_when
    text: str
    answer: str  # true, false, null or error
    values: Texts = field(default_factory=dict)


@dataclass
class Explanation:
    view: str
    key: Texts
    outcome: Outcome
    error: str | None
    clauses: list[Clause]


def explain(inputs: Inputs, wanted: Sequence[ViewSpec], key: str, now: int) -> list[Explanation]:
    """One explanation for each view whose source has a row with this key. It reads the sources whole."""
    views, _ = ready(inputs, wanted)
    tests, problems = {}, []
    for name in dict.fromkeys(view.spec.source for view in views):
        try:
            tests[name] = _key_test(inputs.plan.sources[name], key)
        except UsageError as problem:
            problems.append(problem)
    if not tests:
        raise Problems(problems)
    views = [view for view in views if view.spec.source in tests]
    spans, found = spans_for(inputs, views, None), []
    with recompute(inputs, now, spans, lambda _: None, lambda _: None) as run:
        for batch in inputs.read({place: span for own in spans.values() for place, span in own.items()}, "sources"):
            run.feed(batch)
        run.finish()
        for name, matches in tests.items():
            for case in filter(matches, cases(run, name)):
                found += [_explain(case, view) for view in views if view.spec.source == name]
    if not found:
        raise RowsieveError(f"no row of {' or '.join(tests)} has this key: it was deleted, or has no record there.")
    return found


def _key_test(source: SourcePlan, text: str) -> Callable[[Case], bool]:
    """`text` has a value for each column of the key, in its order or as `column=value`, with commas between."""
    names = key_columns(source)
    if not names:
        return lambda case: list(key_texts(case.part.reader, case.change.key).values()) == [text]
    values = next(csv.reader([text.replace("\n", " ").replace("\r", " ")]), []) if names[1:] else [text]
    named = {name.lower(): value for name, equals, value in (value.partition("=") for value in values) if equals}
    if len(values) != len(names):
        raise UsageError(f"--key: the key of {source.topic} is ({', '.join(names)}). Give one value for each column.")
    if named.keys() == {name.lower() for name in names}:
        values = [named[name.lower()] for name in names]
    scope = sql.Scope(source.description.table, source.dialect, f"--key, for {source.topic}")
    rule = Rule(sql.all_of([sql.check_filter(n, "=", value, scope) for n, value in zip(names, values, strict=True)]))

    def matches(case: Case) -> bool:
        with suppress(BadRecord):
            return bool(case.binding.condition(rule)(case.row, None))
        return False

    return matches


def _explain(case: Case, view: ViewPlan) -> Explanation:
    clauses = list(_clauses(case, "required", view.keep))
    if view.own:
        clauses += _clauses(case, "where", view.own)
    for reference, (link, key) in zip(view.spec.referenced_by, view.references, strict=True):
        text = f"referenced by {reference.view} ({', '.join(reference.columns)})"
        clauses.append(Clause("referenced_by", text, _ANSWERS[case.referenced_through(link, key)]))
    if view.gate and case.gated(view):
        clauses += _clauses(case, "snapshot_where", view.gate)
    if view.mark:
        clauses += _clauses(case, "delete_when", view.mark)
    key_text = key_texts(case.part.reader, case.change.key)
    return Explanation(view.topic, key_text, case.outcome(view), case.error(view), clauses)


def _clauses(case: Case, name: str, rule: Rule) -> Iterator[Clause]:
    links = dict(zip(sql.subqueries_of(rule.expr), rule.links, strict=True))
    for text, term in sql.clauses(rule.expr):
        context = case.context(tuple(links[each] for each in sql.subqueries_of(term)), name == "snapshot_where")
        try:
            answer = _ANSWERS[sql.compile_condition(term, case.binding.access)(case.row, context)]
        except BadRecord:
            answer = "error"
        yield Clause(name, text, answer, row_texts(case.binding, case.row, sql.columns_of(term)))
