"""Every command and flag."""

import argparse
from datetime import UTC, datetime, timedelta
from pathlib import Path


def instant(text: str) -> int:
    """An ISO 8601 time, in UTC unless it says otherwise, as microseconds since 1970."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time. Write it like 2026-06-15T12:00:00Z.") from None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def sink(text: str) -> tuple[str, str]:
    view, _, table = text.partition("=")
    if not view or not table:
        raise argparse.ArgumentTypeError(f"{text!r} does not name a view and a table. Write it like eu.orders=orders.")
    return view, table


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"rowsieve {version('rowsieve')}")
        parser.exit()


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="rowsieve", description="Exact filtered views of Debezium change topics.")
    top.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str, as_json: bool = False) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.", allow_abbrev=False)
        if name != "demo":
            added.add_argument("topology", type=Path, help="the topology file")
        if as_json:
            added.add_argument("--json", action="store_true", help="print the result as JSON")
        logging = added.add_argument_group("logs")
        logging.add_argument("--log-format", choices=["text", "json"], default="text")
        logging.add_argument("--log-level", choices=["info", "warning", "error"], default="info")
        return added

    def from_file(added: argparse.ArgumentParser, required: bool = False) -> None:
        text = "records as `kcat -J` writes them, plain or gzipped; - is standard input"
        added.add_argument("--input", type=Path, required=required, metavar="FILE", help=text)
        added.add_argument("--schemas", type=Path, metavar="FILE", help="a JSON object from schema id to Avro schema")

    def some_views(added: argparse.ArgumentParser) -> None:
        added.add_argument("--view", action="append", default=[], help="only this view; may be repeated")

    run = command("run", "keep the views in step with their sources")
    run.add_argument("--until-caught-up", action="store_true", help="exit at the offsets that are the end now")
    run.add_argument("--workers", type=positive, default=1, metavar="N", help="supervise N worker processes")
    run.add_argument("--accept-gap", action="store_true", help="go on although a source has lost unread records")
    run.add_argument(
        "--release", action="append", default=[], metavar="VIEW", help="let `all_tables` stop applying to this view"
    )

    replay = command("replay", "run the rules on a file of records, with no broker")
    from_file(replay, required=True)
    replay.add_argument("--schemas-out", type=Path, metavar="FILE", help="write the schemas, with any new ones, here")
    replay.add_argument("--now", type=instant, metavar="TIME", help="fix the clock")
    replay.add_argument("--advance-to", type=instant, metavar="TIME", help="move the clock after the last record")

    command("demo", "show the worker at work on an embedded broker")

    from_file(command("check", "check the rules against the sources' schemas", as_json=True))

    preview = command("preview", "count and explain what the rules keep", as_json=True)
    from_file(preview)
    some_views(preview)
    extent = preview.add_mutually_exclusive_group()
    extent.add_argument(
        "--sample", type=positive, default=20_000, metavar="N", help="read each source's newest N records (20000)"
    )
    extent.add_argument("--all", action="store_true", help="read the sources whole")
    extent.add_argument("--key", help="explain the row with this key, as in 42, or 7,EU for two columns")
    preview.add_argument("--now", type=instant, metavar="TIME", help="fix the clock")

    command("status", "show each view's lag, members, owners and errors", as_json=True)

    verify = command("verify", "compute each view again from its source, and compare", as_json=True)
    some_views(verify)
    verify.add_argument("--database", metavar="URL", help="compare with the tables in this PostgreSQL database instead")
    verify.add_argument(
        "--sink", type=sink, action="append", default=[], metavar="VIEW=TABLE", help="a sink's table in that database"
    )
    verify.add_argument(
        "--timeout", type=positive, default=120, metavar="SECONDS", help="how long to wait for busy workers (120)"
    )

    resync = command("resync", "ask the workers to send a view again")
    resync.add_argument("view", help="the view's topic")
    how = resync.add_mutually_exclusive_group()
    how.add_argument("--empty-first", action="store_true", help="delete every member first")
    how.add_argument("--delete-where", metavar="CONDITION", help="delete the members that match first")
    how.add_argument("--sweep", action="store_true", help="delete the members that a new snapshot did not bring")
    resync.add_argument("--since", type=instant, metavar="TIME", help="for --sweep: just before the snapshot began")
    resync.add_argument("--snapshot-complete", action="store_true", help="for --sweep: do without the end marker")
    resync.add_argument("--no-wait", action="store_true", help="exit once the request is posted")

    from_file(command("pushdown", "print Debezium settings that make a snapshot read less", as_json=True))
    return top
