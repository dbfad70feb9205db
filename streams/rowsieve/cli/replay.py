"""`rowsieve replay`."""

import argparse
import difflib
import itertools
import logging
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from rowsieve.cli import logs
from rowsieve.core.plan import Plan
from rowsieve.core.planner import make_plan
from rowsieve.core.ports import Write
from rowsieve.core.verdict import describe_remark
from rowsieve.errors import UsageError
from rowsieve.replay.files import FileSchemas, Record, format_record, read_records
from rowsieve.replay.local import LocalRun
from rowsieve.replay.survey import Survey, survey

log = logging.getLogger(__name__)

_BATCH = 1000


def rereadable(path: Path) -> Callable[[], Iterable[Record]]:
    """A file is read anew for each pass. A pipe is held in memory."""
    if str(path) != "-" and path.is_file():
        return lambda: read_records(path)
    held = list(read_records(path))
    return lambda: held


def run(args: argparse.Namespace) -> int:
    spec = logs.load_topology(args.topology).spec
    now = time.time_ns() // 1000 if args.now is None else args.now
    schemas, records = FileSchemas(args.schemas), rereadable(args.input)
    found = survey(spec, records, schemas)
    plan = make_plan(spec, found.descriptions)
    _explain_missing(plan, found, args.input)
    offsets: Counter[tuple[str, int]] = Counter()

    def emit(writes: list[Write]) -> None:
        lines = []
        for write in writes:
            place = write[0], write[3]
            lines.append(format_record(*write, offsets[place]))
            offsets[place] += 1
        sys.stdout.buffer.write(b"".join(lines))

    with LocalRun(plan, schemas, found.partitions, now, emit) as local:
        stream = iter(records())
        while batch := list(itertools.islice(stream, _BATCH)):
            local.feed(batch)
        local.finish(args.advance_to)
        for remark, count in sorted(sum((task.part.remarks for task in local.tasks.values()), Counter()).items()):
            log.warning("%s", describe_remark(remark, count))
    if args.schemas_out:
        schemas.save(args.schemas_out)
    elif schemas.added:
        log.warning("the output uses Avro schemas that the input does not have. Save them with --schemas-out.")
    return 0


def _explain_missing(plan: Plan, found: Survey, path: Path) -> None:
    """A source without records has empty views. That is an error where it suggests a wrong name, or stalls another."""
    for source, awaited in plan.waiting.items():
        near = difflib.get_close_matches(awaited, sorted(found.topics - plan.spec.sources.keys()), 1)
        lack = f"{path} has no row of the source {awaited}." + (f" Did you mean {near[0]}?" if near else "")
        if source != awaited:
            raise UsageError(f"{lack} The rules of {source} need its columns: add one of its records.")
        if found.topics and found.topics.isdisjoint(plan.spec.sources):
            raise UsageError(f"{lack} Its topics are {', '.join(sorted(found.topics)[:10])}; name one in `from`.")
        log.warning("%s", lack)
