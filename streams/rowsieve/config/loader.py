"""Loads a topology file: parse it, expand variables, check its shape, then build and check what it says."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rowsieve.config import rules, settings, topics
from rowsieve.config.document import Node, parse
from rowsieve.config.encoding import read_text
from rowsieve.config.model import Topology, Web
from rowsieve.config.report import Report, shown
from rowsieve.config.shape import conform
from rowsieve.core.spec import Reference, SourceSpec, Spec, ViewSpec
from rowsieve.errors import UsageError
from rowsieve.sql.typenames import parse_type
from rowsieve.sql.types import SqlType

MAX_MIB = 32

Fields = Mapping[str, Node]


def load(path: Path, environ: Mapping[str, str] = os.environ) -> Topology:
    """Raises `UsageError`, with every mistake that can be seen without the data. Conditions are not parsed here."""
    report = Report(str(path))
    fields = conform(settings.expand(parse(read_text(path, MAX_MIB), report), environ, report), report)
    kafka, registry = settings.kafka_properties(fields, report), settings.registry_properties(fields, report)
    topology = Topology(
        spec=_spec(fields, report),
        kafka=kafka,
        schema_registry=registry,
        topic_config=settings.topic_properties(fields, report),
        state_dir=_state_dir(fields, report),
        web=Web(**_given(_inside(fields, "web"), "host", "port", "enabled")),
        secrets=settings.secrets(kafka, registry),
        **_given(fields, "commit_interval_ms"),
    )
    report.raise_if_any()
    return topology


def _given(fields: Fields, *keys: str) -> dict[str, Any]:
    """The values that are there and sound. The dataclasses hold the defaults for the rest."""
    return {key: fields[key].value for key in keys if key in fields and fields[key].value is not None}


def _inside(fields: Fields, key: str) -> Any:
    """The mapping or list under a key; empty if it is missing or wrong."""
    return _given(fields, key).get(key, {})


def _state_dir(fields: Fields, report: Report) -> Path:
    text = _given(fields, "state_dir").get("state_dir", str(Topology.state_dir))
    if not text.isprintable():
        message = "the path has a control character, as a backslash in double quotes gives. Use single quotes."
        report.add(fields["state_dir"].line, "state_dir", message)
        return Topology.state_dir
    return Path(os.path.expanduser(text))


def _spec(fields: Fields, report: Report) -> Spec:
    name = topics.legal(fields["name"], "name", report)
    dialect = _given(fields, "dialect").get("dialect", Spec.dialect)
    entries: list[Fields] = [node.value for node in _inside(fields, "views") if node.value]
    views = tuple(_view(entry, dialect, report) for entry in entries)

    sources, source_lines = {}, {}
    for topic, node in _inside(fields, "sources").items():
        source = _source(topic, node, dialect, report)
        if topics.legal(Node(topic, node.line), "sources", report):
            sources[topic], source_lines[topic] = source, node.line
    for view, entry in zip(views, entries, strict=True):
        if view.source and view.source not in sources:
            line = source_lines[view.source] = entry["from"].line
            sources[view.source] = SourceSpec(view.source, report.place(line, f"source {view.source}"))

    dead_letters = name and f"{name}.dead-letter"
    if "dead_letter_topic" in fields:
        dead_letters = topics.legal(fields["dead_letter_topic"], "dead_letter_topic", report)
    all_tables = _inside(fields, "all_tables")
    spec = Spec(
        name=name,
        sources=sources,
        views=views,
        dialect=dialect,
        all_tables=rules.condition(all_tables, "where", "all_tables", dialect, report),
        all_tables_filters=rules.filters(all_tables, "all_tables", report),
        dead_letter_topic=dead_letters,
        **_given(fields, "guarantee", "on_error", "on_rule_change"),
    )
    topics.check_uses(spec, source_lines, [entry["to"].line for entry in entries], fields, report)
    children = {entry["to"].value: [child["view"] for child in _children(entry)] for entry in entries}
    topics.check_references({view: nodes for view, nodes in children.items() if view}, report)
    return spec


def _view(fields: Fields, default_dialect: str, report: Report) -> ViewSpec:
    topic = topics.legal(fields["to"], "to", report)
    owner = f"view {topic}".rstrip()
    dialect = _given(fields, "dialect").get("dialect", default_dialect)
    view = ViewSpec(
        source=topics.legal(fields["from"], f"{owner}, from", report),
        topic=topic,
        place=report.place(min(fields["from"].line, fields["to"].line), owner),
        dialect=dialect,
        where=rules.condition(fields, "where", owner, dialect, report),
        filters=rules.filters(fields, owner, report),
        snapshot_where=rules.condition(fields, "snapshot_where", owner, dialect, report),
        delete_when=rules.condition(fields, "delete_when", owner, dialect, report),
        referenced_by=tuple(_reference(child, f"{owner}, referenced_by", report) for child in _children(fields)),
        **_given(fields, "soft_deletes", "output"),
    )
    if view.soft_deletes == "mark":
        line, reported = fields["soft_deletes"].line, {key for key, node in fields.items() if node.value is None}
        if view.output != "flat" and "output" not in reported:
            report.add(line, owner, "`soft_deletes: mark` sets `__deleted` in a flat row. Add `output: flat`.")
        if view.delete_when is None and "delete_when" not in reported:
            report.add(line, owner, "`soft_deletes: mark` needs to know which rows to mark. Add `delete_when`.")
    return view


def _children(view: Fields) -> list[Fields]:
    return [node.value for node in _inside(view, "referenced_by") if node.value and node.value["view"].value]


def _reference(fields: Fields, subject: str, report: Report) -> Reference:
    columns = tuple(node.value for node in _inside(fields, "columns"))
    return Reference(fields["view"].value, columns, report.place(fields["view"].line, subject))


def _source(topic: str, node: Node, dialect: str, report: Report) -> SourceSpec:
    fields, owner = node.value or {}, f"source {topic[: topics.MAX_LENGTH]}"
    key: dict[str, None] = {}
    for column in _inside(fields, "key"):
        if column.value and column.value in key:
            report.add(column.line, f"{owner}, key", f"{shown(column.value)} is listed twice. Keep one.")
        key[column.value] = None
    backfill = {
        column: sql
        for column, item in _inside(fields, "backfill").items()
        if (sql := rules.sql(item, f"{owner}, backfill of {column}", dialect, report))
    }
    return SourceSpec(
        topic=topic,
        place=report.place(node.line, owner),
        types=_types(_inside(fields, "types"), owner, report),
        key=tuple(key),
        backfill=backfill,
        **_given(fields, "state", "allow_partial", "placeholder"),
    )


def _types(fields: Fields, owner: str, report: Report) -> dict[str, SqlType]:
    types = {}
    for column, text in _given(fields, *fields).items():
        try:
            types[column] = parse_type(text)
        except UsageError as error:
            report.add(fields[column].line, f"{owner}, type of {column}", str(error))
    return types
