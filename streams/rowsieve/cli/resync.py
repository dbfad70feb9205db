"""`rowsieve resync`."""

import argparse
import difflib
import logging
import time
from collections.abc import Callable
from contextlib import closing

from rowsieve.cli import logs
from rowsieve.core.binding import Reader
from rowsieve.core.mail import Resync
from rowsieve.core.planner import plan_condition
from rowsieve.core.spec import Sql, ViewSpec
from rowsieve.errors import RowsieveError, UsageError
from rowsieve.kafka import sweep
from rowsieve.kafka.cluster import Cluster
from rowsieve.kafka.control import Control, rules_digest
from rowsieve.kafka.expired import plan_for
from rowsieve.kafka.reading import Reading
from rowsieve.kafka.receipts import receipts
from rowsieve.kafka.registry import Registry
from rowsieve.kafka.requests import outstanding, post
from rowsieve.kafka.survey import survey

log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> int:
    topology = logs.load_topology(args.topology)
    views = {view.topic: view for view in topology.spec.views}
    if args.view not in views:
        near = difflib.get_close_matches(args.view, list(views), 1, 0)
        raise UsageError(f"{args.topology} has no view {args.view}. Did you mean {near[0]}?")
    view = views[args.view]
    _check_flags(args, view)
    cluster = Cluster(topology)
    with closing(Reading(cluster)) as reading:
        _check_source(args, view, cluster, reading)
    since_ms = args.since // 1000 if args.sweep else None
    posted = post(cluster, view.source, Resync(view.topic, "" if args.empty_first else args.delete_where, since_ms))
    if not args.no_wait and _wait(cluster, lambda: not outstanding(cluster, posted)):
        print(f"{view.topic} was {'swept' if args.sweep else 'sent again'}.")
    else:
        print(f"The request is posted. The workers will carry it out on all {len(posted)} partitions of {view.topic}.")
    return 0


def _check_flags(args: argparse.Namespace, view: ViewSpec) -> None:
    if args.sweep != (args.since is not None) or (args.snapshot_complete and not args.sweep):
        raise UsageError("--sweep needs --since, the time just before the snapshot began; --since needs --sweep.")
    if args.sweep and not 0 < args.since <= time.time_ns() // 1000:
        raise UsageError("--since is not in the past, so every member would be deleted. Check its time zone.")
    if args.sweep and view.snapshot_where:
        raise UsageError(
            f"{view.snapshot_where.place}: a snapshot may leave out rows that this view got from live changes, and a "
            "sweep would delete them. Remove `snapshot_where`, and take a whole snapshot first."
        )
    if args.delete_where is not None and not args.delete_where.strip():
        raise UsageError("--delete-where is blank. To delete every member first, use --empty-first.")


def _check_source(args: argparse.Namespace, view: ViewSpec, cluster: Cluster, reading: Reading) -> None:
    spec, registry = cluster.topology.spec, Registry(cluster.topology.schema_registry, read_only=True)
    found = survey(cluster, reading, registry)
    source = plan_for(cluster, reading, registry, found).sources.get(view.source)
    if source is None:
        raise UsageError(
            f"the view {view.topic} has not started, since a source has no records. See `rowsieve status`."
        )
    if not cluster.topics([view.topic]):
        raise UsageError(f"no worker has built the view {view.topic} yet. Start `rowsieve run` with this topology.")
    if Control(cluster, reading).rules().topology not in ("", rules_digest(spec)):
        raise UsageError(
            f"the views follow other rules than {args.topology} has, and a resync would send what those keep. "
            "Start `rowsieve run` with this topology first, or give the one that the workers have."
        )
    if args.delete_where:
        plan_condition(spec, source.description, view, Sql(args.delete_where, "--delete-where"))
    if args.sweep:
        bounds = {place: span for place, span in found.bounds.items() if place[0] == view.source}
        if not args.snapshot_complete:
            sweep.check_snapshot(Reader(source, registry), reading, bounds, args.since // 1000)

        def caught_up() -> bool:
            offsets = receipts(cluster, list(bounds))
            return all(place in offsets and offsets[place][0] >= end for place, (_, end) in bounds.items())

        log.info("waiting until every partition has read the snapshot")
        if not _wait(cluster, caught_up):
            raise RowsieveError("the views have not read the whole snapshot, and no worker is running. Start one.")
        sweep.check_history(source, view.topic, reading, bounds, args.since // 1000)


def _wait(cluster: Cluster, done: Callable[[], bool]) -> bool:
    """False if no worker is there to do it."""
    while not done():
        if not cluster.members():
            return done()
        time.sleep(0.2)
    return True
