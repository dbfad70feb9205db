"""What `check`, `preview`, `verify` and `pushdown` share: their inputs, a progress bar, and ways to print."""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import msgspec

from rowsieve.audit.inputs import Batches, FileInputs, Inputs
from rowsieve.audit.values import Texts
from rowsieve.cli import logs
from rowsieve.cli.replay import rereadable
from rowsieve.errors import UsageError
from rowsieve.replay.files import FileSchemas

if TYPE_CHECKING:
    from rowsieve.audit.cluster_inputs import ClusterInputs

_LONGEST_VALUE = 60


@contextmanager
def open_inputs(args: argparse.Namespace) -> Iterator[Inputs]:
    """The file of `--input`, else the topology's cluster."""
    if args.input is not None:
        spec = logs.load_topology(args.topology).spec
        inputs = FileInputs(spec, str(args.input), rereadable(args.input), FileSchemas(args.schemas))
        inputs.watch = progress
        yield inputs
    elif args.schemas is not None:
        raise UsageError("--schemas goes with --input. For Kafka, name the registry under `schema_registry`.")
    else:
        with open_cluster(args) as from_cluster:
            yield from_cluster


@contextmanager
def open_cluster(args: argparse.Namespace) -> Iterator["ClusterInputs"]:
    from rowsieve.audit.cluster_inputs import ClusterInputs

    with closing(ClusterInputs(logs.load_topology(args.topology))) as inputs:
        inputs.watch = progress
        yield inputs


def progress(label: str, total: int, batches: Batches) -> Batches:
    """A bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield from batches
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(f"Reading {label}"), total=total)
        for batch in batches:
            yield batch
            bar.advance(task, len(batch))


def print_json(report: object) -> None:
    print(json.dumps(msgspec.to_builtins(report), indent=2))


def show(texts: Texts) -> str:
    """Values on one line. Quotes make blanks visible, and control characters are escaped."""
    return ", ".join(f"{_shown(name, bare=True)}={_shown(text)}" for name, text in texts.items())


def _shown(text: str | None, bare: bool = False) -> str:
    if text is None:
        return "NULL"
    if text.isprintable() and (bare or text.removeprefix("-").replace(".", "", 1).isdecimal()):
        return text
    return repr(text[:_LONGEST_VALUE]) + "..." * (len(text) > _LONGEST_VALUE)
