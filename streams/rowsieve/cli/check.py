"""`rowsieve check`."""

import argparse

from rowsieve.audit.check import Check, check
from rowsieve.cli import logs
from rowsieve.cli.inspecting import open_inputs, print_json
from rowsieve.cli.tables import print_table
from rowsieve.errors import Problems, RowsieveError, UsageError

_APPLIES = {True: "applies", False: "does not apply", None: "-"}


def run(args: argparse.Namespace) -> int:
    try:
        with open_inputs(args) as inputs:
            report, shared = check(inputs), bool(inputs.plan.all_tables)
        code = UsageError.exit_code if report.errors else 0
    except RowsieveError as error:
        if not args.json:
            raise
        problems = error.problems if isinstance(error, Problems) else [error]
        report, shared, code = Check([str(problem) for problem in problems]), False, error.exit_code
    report.errors, report.warnings = (list(map(logs.redact, texts)) for texts in (report.errors, report.warnings))
    if args.json:
        print_json(report)
        return code
    print_table(
        ["source", "partitions", "state"], [[s.source, s.partitions or "-", s.state or "-"] for s in report.sources]
    )
    print()
    rows = [[view.view, view.source, _APPLIES[view.all_tables]][: 2 + shared] for view in report.views]
    print_table(["view", "source", "all_tables"][: 2 + shared], rows)
    for warning in report.warnings:
        print(f"\nwarning: {warning}")
    if report.errors:
        raise Problems(map(UsageError, report.errors))
    print("\nNo errors.")
    return 0
