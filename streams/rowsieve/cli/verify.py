"""`rowsieve verify`."""

import argparse

from rowsieve.audit import postgres
from rowsieve.audit.database import verify_database
from rowsieve.audit.findings import ViewReport, passed
from rowsieve.audit.verify import verify
from rowsieve.cli import logs
from rowsieve.cli.inspecting import open_cluster, print_json, show
from rowsieve.cli.tables import print_table
from rowsieve.errors import UsageError


def run(args: argparse.Namespace) -> int:
    reports = _against_sources(args) if args.database is None else _against_database(args)
    for report in reports:
        report.notes = list(map(logs.redact, report.notes))
    print_json({"ok": passed(reports), "views": reports}) if args.json else _print(reports)
    return int(not passed(reports))


def _against_sources(args: argparse.Namespace) -> list[ViewReport]:
    if args.sink:
        raise UsageError("--sink names a table in the database of --database. Give that too.")
    with open_cluster(args) as inputs:
        return verify(inputs, inputs.views(args.view), args.timeout)


def _against_database(args: argparse.Namespace) -> list[ViewReport]:
    if not args.database.strip():
        raise UsageError("--database is blank. Write it like postgresql://user@host:5432/db.")
    for password in postgres.passwords(args.database):
        logs.hide(password)
    sinks = dict(args.sink)
    with postgres.connect(args.database) as database, open_cluster(args) as inputs:
        return verify_database(inputs, inputs.views([*args.view, *sinks]), database, sinks)


def _print(reports: list[ViewReport]) -> None:
    headers = ["view", "result", "expected", "actual", "missing", "extra", "stale", "unverifiable"]
    rows = [
        [r.view, r.result, r.expected.rows, r.actual.rows, r.missing, r.extra, r.stale, r.unverifiable] for r in reports
    ]
    print_table(headers, rows)
    for report in reports:
        print(f"\n{report.view}")
        if report.expected.rows or report.actual.rows:
            print(f"  key checksums: expected {report.expected.checksum}, actual {report.actual.checksum}")
        for found in report.differences:
            columns = f"  differs in {', '.join(map(repr, found.columns))}" if found.columns else ""
            print(f"  {found.kind:8} {show(found.key)}{columns}")
        for note in report.notes:
            print(f"  note: {note}")
