"""Checks how a topology's topics relate: legal names, one use for each, and no circle of references."""

import re
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from rowsieve.config.document import Node
from rowsieve.config.report import Report, shown, suggestion
from rowsieve.core.spec import Spec

MAX_LENGTH = 249
_MAX_SUGGESTIONS = 20  # each is a search through all views
_KAFKAS_OWN = ("__consumer_offsets", "__transaction_state", "__share_group_state", "__cluster_metadata")


def legal(node: Node, subject: str, report: Report) -> str:
    """The name, or "" if it is missing or Kafka would refuse it."""
    name: str | None = node.value
    if name is None:
        return ""
    if odd := re.search(r"[^A-Za-z0-9._-]", name):
        fix = "Use only ASCII letters, digits, '.', '_' and '-'."
        fix += " Variables do not expand here." if "${" in name else ""
        report.add(node.line, subject, f"{shown(name)} has {odd[0]!r}, which a topic's name cannot have. {fix}")
    elif len(name) > MAX_LENGTH:
        report.add(node.line, subject, f"the name has {len(name)} characters. Shorten it to Kafka's {MAX_LENGTH}.")
    elif name in ("", ".", "..", *_KAFKAS_OWN):
        report.add(node.line, subject, f"Kafka does not allow {name!r} as a topic's name. Choose another.")
    else:
        return name
    return ""


def check_uses(
    spec: Spec, source_lines: Mapping[str, int], view_lines: list[int], fields: Mapping[str, Node], report: Report
) -> None:
    """Every topic has one use. Kafka refuses to create a topic that differs from another only in '.' and '_'."""
    uses = {source.replace(".", "_"): (source, f"a source (line {line})") for source, line in source_lines.items()}

    def claim(topic: str, use: str, line: int, fix: str) -> None:
        if len(topic) > MAX_LENGTH:
            report.add(line, "", f"the name of {use}, {shown(topic)}, is longer than Kafka's {MAX_LENGTH}. {fix}")
        elif (folded := topic.replace(".", "_")) not in uses:
            uses[folded] = topic, f"{use} (line {line})"
        else:
            other, other_use = uses[folded]
            alike = "" if other == topic else f", since Kafka cannot tell it from {other}"
            report.add(line, "", f"{topic} cannot be {use}: it is already {other_use}{alike}. {fix}")

    if spec.name:
        line = fields["name"].line
        internal = [topic for source in spec.sources for topic in (spec.state_topic(source), spec.inbox_topic(source))]
        for topic in (spec.control_topic, *internal):
            claim(topic, "an internal topic", line, "Choose a shorter or another `name`.")
    if spec.dead_letter_topic:
        line = fields.get("dead_letter_topic", fields["name"]).line
        claim(spec.dead_letter_topic, "the dead-letter topic", line, "Set another `dead_letter_topic`.")
    for view, line in zip(spec.views, view_lines, strict=True):
        if view.topic:
            claim(view.topic, "a view", line, "Give this view a topic of its own in `to`.")


def check_references(references: Mapping[str, list[Node]], report: Report) -> None:
    """`references` has each view's topic, with the `view` of each entry in its `referenced_by`."""
    graph: dict[str, dict[str, int]] = {}
    unknown = 0
    for view, children in references.items():
        graph[view] = {child.value: child.line for child in children if child.value in references}
        for child in children:
            if child.value not in references:
                unknown += 1
                advice = suggestion(child.value, references) if unknown <= _MAX_SUGGESTIONS else "Correct the name."
                message = f"no view has {shown(child.value)} as its `to`. {advice}"
                report.add(child.line, f"view {view}, referenced_by", message)
    while cycle := _cycle(graph):
        message = f"`referenced_by` forms a cycle: {' -> '.join(cycle)}. Remove one of these references."
        report.add(graph[cycle[0]][cycle[1]], f"view {cycle[0]}, referenced_by", message)
        graph = {view: children for view, children in graph.items() if view not in cycle}


def _cycle(graph: Mapping[str, Mapping[str, int]]) -> list[str]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []
