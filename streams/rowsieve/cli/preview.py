"""`rowsieve preview`."""

import argparse
import time

from rowsieve.audit.explain import Explanation, explain
from rowsieve.audit.preview import Preview, preview
from rowsieve.cli import logs
from rowsieve.cli.inspecting import open_inputs, print_json, show
from rowsieve.cli.tables import print_table

_OUTCOMES = {"kept": "kept", "false": "dropped as false", "null": "dropped as NULL", "error": "error"}


def run(args: argparse.Namespace) -> int:
    now = time.time_ns() // 1000 if args.now is None else args.now
    with open_inputs(args) as inputs:
        views = inputs.views(args.view)
        if args.key is not None:
            explanations = explain(inputs, views, args.key, now)
            print_json({"explanations": explanations}) if args.json else _print_explanations(explanations)
        else:
            report = preview(inputs, views, None if args.all else args.sample, now)
            report.warnings = list(map(logs.redact, report.warnings))
            print_json(report) if args.json else _print_preview(report)
    return 0


def _print_preview(report: Preview) -> None:
    for source in report.sources:
        extent = "all" if source.whole else "the newest"
        print(f"{source.source}: {extent} {source.records:,} records" + " (--all reads the rest)" * (not source.whole))
    existing = any(view.add is not None for view in report.views)
    rows = [
        [view.view, sum(view.rows.values()), *view.rows.values()]
        + ["-" if count is None else count for count in (view.add, view.remove) if existing]
        for view in report.views
    ]
    print()
    print_table(["view", "rows", *_OUTCOMES.values(), *["would add", "would remove"] * existing], rows)
    for view in report.views:
        print(f"\n{view.view}", end="\n" if view.examples else ": no rows\n")
        for example in view.examples:
            details = [show(example.key), show(example.values), example.error]
            print(f"  {_OUTCOMES[example.outcome]:17} {'  '.join(filter(None, details))}")
    for warning in report.warnings:
        print(f"\nwarning: {warning}")


def _print_explanations(explanations: list[Explanation]) -> None:
    for number, row in enumerate(explanations):
        cause = f": {row.error}" if row.error else ""
        print("\n" * bool(number) + f"{row.view}, {show(row.key)}: {_OUTCOMES[row.outcome]}{cause}")
        if row.clauses:
            cells = [[c.rule, c.text, c.answer.upper(), show(c.values)] for c in row.clauses]
            print_table(["rule", "clause", "answer", "values"], cells)
        if {"where", "referenced_by"} <= {clause.rule for clause in row.clauses}:
            print("Either all of `where`, or one reference, is enough.")
