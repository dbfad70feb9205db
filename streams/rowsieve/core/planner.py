"""Makes a `Plan`. Every refusal of a rule happens here, before any record is judged."""

import difflib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from hashlib import blake2b

from rowsieve import sql
from rowsieve.core.plan import Link, Plan, Provision, Rule, SourcePlan, ViewPlan
from rowsieve.core.records import Description
from rowsieve.core.spec import FieldFilter, Reference, Spec, Sql, ViewSpec
from rowsieve.errors import Problems, UsageError
from rowsieve.sql import Expr
from rowsieve.sql.types import Table


class _NoRecords(Exception):
    """A rule needs the schema of a source that has no record yet."""


def digest(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(errors="surrogatepass"), digest_size=8).hexdigest()


def make_plan(spec: Spec, descriptions: Mapping[str, Description]) -> Plan:
    """Check all rules and raise all their problems at once. Sources missing from `descriptions` wait."""
    return _Planner(spec, descriptions).plan()


def plan_condition(spec: Spec, description: Description, view: ViewSpec, condition: Sql) -> SourcePlan:
    """A plan whose only view keeps the rows of `view`'s source that match a condition on the row alone."""
    probe = ViewSpec(view.source, view.topic, condition.place, view.dialect, condition)
    alone = Spec(spec.name, {view.source: spec.sources[view.source]}, (probe,), spec.dialect)
    source = make_plan(alone, {view.source: description}).sources[view.source]
    if source.dynamic:
        raise UsageError(f"{condition.place}: this condition cannot use a subquery or the clock. Write the values out.")
    return source


def resolve_table(spec: Spec, name: str) -> str:
    """The topic that a subquery means: the one whose name ends in `name`."""
    for fold in (str, str.lower):
        found = [topic for topic in spec.sources if f".{fold(topic)}".endswith(f".{fold(name)}")]
        if len(found) == 1:
            return found[0]
        if found:
            raise UsageError(f"the table {name} could be {' or '.join(found)}. Write more of the topic's name.")
    raise UsageError(
        f"no topic of this topology ends in {name}; it reads {', '.join(spec.sources)}. "
        "List the table's topic under `sources`."
    )


class _Planner:
    def __init__(self, spec: Spec, descriptions: Mapping[str, Description]) -> None:
        self.spec = spec
        self.descriptions = descriptions
        self.problems: list[UsageError] = []
        self.provisions: dict[bytes, Provision] = {}
        self.waiting = {topic: topic for topic in spec.sources if topic not in descriptions}
        self.shared: list[Sql | FieldFilter] = [*filter(None, [spec.all_tables]), *spec.all_tables_filters]
        self.shared_columns: list[str] = []

    def plan(self) -> Plan:
        with self._collect():
            self.shared_columns = self._shared_columns()
        sources = {}
        for topic, source in self.spec.sources.items():
            if topic in self.waiting:
                continue
            try:
                specs = [view for view in self.spec.views if view.source == topic]
                views = [self._view(view, index) for index, view in enumerate(specs)]
            except _NoRecords as missing:
                self.waiting[topic] = str(missing)
                continue
            sources[topic] = SourcePlan(source, self.descriptions[topic], views, dialect=self.spec.dialect)
            self._check_source(sources[topic])
        self._connect(sources)
        self._check_shared_applies(sources)
        if self.problems:
            raise Problems(self.problems)
        shared = digest(*sorted({name.lower() for name in self.shared_columns})) if self.shared else ""
        return Plan(self.spec, sources, self.waiting, shared)

    @contextmanager
    def _collect(self) -> Iterator[None]:
        try:
            yield
        except UsageError as problem:
            self.problems.append(problem)

    def _table(self, topic: str) -> Table:
        if topic not in self.descriptions:
            raise _NoRecords(topic)
        return self.descriptions[topic].table

    def _check(self, part: Sql | FieldFilter, source: str, dialect: str) -> Expr:
        scope = sql.Scope(self._table(source), dialect, part.place, lambda n: self._table(resolve_table(self.spec, n)))
        with self._collect():
            if isinstance(part, Sql):
                return sql.check_condition(part.text, scope)
            return sql.check_filter(part.field, part.op, part.value, scope)
        return sql.TRUE

    def _fingerprint(self, expr: Expr, source: str) -> str:
        """What an expression means for a source's records, the older ones too."""
        backfills = sorted(self.spec.sources[source].backfill.items())
        read = {name.lower() for name in sql.columns_of(expr)} if backfills else set()
        texts = [f"{name} {' '.join(fill.text.split())}" for name, fill in backfills if name.lower() in read]
        inner = [self._fingerprint(subquery.tokens, subquery.topic) for subquery in sql.subqueries_of(expr)]
        return digest(sql.fingerprint(expr), *texts, *inner)

    def _rule(self, expr: Expr, source: str) -> Rule:
        links = []
        for subquery in sql.subqueries_of(expr):
            name = digest(source, subquery.topic, self._fingerprint(subquery.tokens, subquery.topic))
            link = Link(bytes.fromhex(name), source, subquery.topic)
            self.provisions[link.id] = Provision(link, self._rule(subquery.tokens, subquery.topic))
            links.append(link)
        return Rule(expr, tuple(links))

    def _view(self, view: ViewSpec, index: int) -> ViewPlan:
        def check(part: Sql | FieldFilter | None) -> Expr | None:
            expr = self._check(part, view.source, view.dialect) if part else sql.TRUE
            return None if expr is sql.TRUE else expr  # this very node stands for text that is blank, or all comment

        def rule(expr: Expr | None) -> Rule | None:
            return None if expr is None else self._rule(expr, view.source)

        own = [expr for part in (view.where, *view.filters) if (expr := check(part)) is not None]
        applies = bool(self.shared) and not self._lacking(view.source)
        keep = [self._check(part, view.source, self.spec.dialect) for part in self.shared if applies]
        mark = check(view.delete_when)
        if mark is not None and view.soft_deletes == "remove":
            keep, mark = [*keep, sql.is_not_true(mark)], None
        gate = check(view.snapshot_where)
        if view.snapshot_where and not self.descriptions[view.source].has_ops:
            self._refuse(
                view.snapshot_where.place,
                f"the flattened records of {view.source} do not say which come from a snapshot. "
                "Add `op` to the flattening transform's `add.fields`, or remove `snapshot_where`.",
            )
        references = tuple(found for item in view.referenced_by if (found := self._reference(view, item)))
        if not view.referenced_by:
            keep, own = keep + own, []
        kept, wanted = sql.all_of(keep) if keep else sql.TRUE, sql.all_of(own) if own else None
        prints = ["" if expr is None else self._fingerprint(expr, view.source) for expr in (kept, wanted, mark, gate)]
        return ViewPlan(
            view,
            index,
            self._rule(kept, view.source),
            rule(wanted),
            references,
            rule(mark),
            rule(gate),
            applies,
            digest(*prints, *sorted(link.id.hex() for link, _ in references)),
        )

    def _reference(self, parent: ViewSpec, reference: Reference) -> tuple[Link, Rule] | None:
        child = next(view for view in self.spec.views if view.topic == reference.view)
        key = self.spec.sources[parent.source].key or self.descriptions[parent.source].key_columns
        with self._collect():
            if len(key) != len(reference.columns):
                raise UsageError(
                    f"{reference.place}: the key of {parent.source} is ({', '.join(key)}), but `columns` lists "
                    f"{len(reference.columns)}. List one column of {child.source} for each, in that order."
                )
            asked, given = sql.key_match(
                self._table(parent.source), key, self._table(child.source), reference.columns, reference.place
            )
            name = digest(parent.source, child.topic, self._fingerprint(given, child.source))
            link = Link(bytes.fromhex(name), parent.source, child.source)
            self.provisions[link.id] = Provision(link, Rule(given), child.topic)
            return link, Rule(asked)
        return None

    def _shared_columns(self) -> list[str]:
        names = [part.field for part in self.shared if isinstance(part, FieldFilter)]
        if condition := self.spec.all_tables:
            names += sql.column_names(condition.text, self.spec.dialect, condition.place)
        return names

    def _lacking(self, source: str) -> list[str]:
        return [name for name in self.shared_columns if not sql.find_column(self._table(source), name)]

    def _check_shared_applies(self, sources: Mapping[str, SourcePlan]) -> None:
        viewed = [topic for topic, source in sources.items() if source.views]
        if self.waiting or not viewed or not all(map(self._lacking, viewed)):
            return
        closest = min(viewed, key=lambda topic: len(self._lacking(topic)))
        name = self._lacking(closest)[0]
        near = difflib.get_close_matches(name, [column for t in viewed for column in self._table(t).columns], 1)
        advice = f"Did you mean {near[0]}?" if near and near[0] != name else "Correct the rule, or remove it."
        self._refuse(
            self.shared[0].place,
            f"`all_tables` applies to no view, since no table has all its columns: {closest} lacks {name}. {advice}",
        )

    def _check_source(self, source: SourcePlan) -> None:
        spec, description = source.spec, source.description
        place = spec.place or next((view.spec.place for view in source.views), spec.topic)
        for name in (*spec.key, *spec.backfill):
            if not sql.find_column(description.table, name):
                near = difflib.get_close_matches(name, list(description.table.columns), 1, 0)
                self._refuse(place, f"{spec.topic} has no column {name}. Did you mean {''.join(near)}?")
        if not description.keyed and (description.flat or not spec.key):
            declare = (
                "" if description.flat else f"Name the columns that identify a row in `sources.{spec.topic}.key`, or "
            )
            self._refuse(
                place,
                f"the records of {spec.topic} have no key, so its rows cannot be told apart. "
                f"{declare}{'s' if declare else 'S'}et the connector's `message.key.columns`.",
            )

    def _connect(self, sources: dict[str, SourcePlan]) -> None:
        """Hold back the sources that depend on one that waits, and tell the others what to provide."""
        links = [provision.link for provision in self.provisions.values()]
        while link := next((x for x in links if x.asker in sources and x.provider in self.waiting), None):
            self.waiting[link.asker] = self.waiting[link.provider]
            del sources[link.asker]
        for provision in self.provisions.values():
            if provision.link.asker in sources:
                source = sources[provision.link.provider]
                sources[source.topic] = replace(source, provisions=[*source.provisions, provision])
        for view in (view for source in sources.values() for view in source.views if view.dynamic):
            if self.spec.guarantee != "exactly_once":
                self._refuse(
                    view.spec.place,
                    "rules on other tables or on the clock keep indexes that must commit with the output. "
                    "Set `guarantee: exactly_once`.",
                )

    def _refuse(self, place: str, cause: str) -> None:
        self.problems.append(UsageError(f"{place}: {cause}"))
