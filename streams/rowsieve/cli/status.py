"""`rowsieve status`."""

import argparse
from contextlib import closing
from datetime import UTC, datetime

import msgspec

from rowsieve.cli import logs
from rowsieve.cli.tables import print_table
from rowsieve.core.verdict import describe_remark
from rowsieve.kafka.cluster import Cluster
from rowsieve.kafka.reading import Reading
from rowsieve.kafka.status import status


def run(args: argparse.Namespace) -> int:
    cluster = Cluster(logs.load_topology(args.topology))
    with closing(Reading(cluster)) as reading:
        found = status(cluster, reading)
    if args.json:
        print(msgspec.json.format(msgspec.json.encode(found)).decode())
        return 0
    rows = []
    for view in found.views:
        owners = ", ".join(sorted({partition.owner for partition in view.partitions if partition.owner})) or "-"
        rows.append(
            [view.view, view.state, view.lag, "-" if view.members is None else view.members, view.inexact, owners]
        )
    print_table(["view", "state", "lag", "members", "missed", "owners"], rows)
    for view in found.views:
        if view.inexact:
            print(f"\n{view.view} is inexact. Have the source send the missed rows again, then run `rowsieve resync`.")
        for remark, count in view.remarks.items():
            print(f"\n{describe_remark(f'{remark} {view.view}', count)}")
    if stop := found.last_stop:
        when = datetime.fromtimestamp(stop.at_ms // 1000, UTC).isoformat()
        print(f"\nThe worker {stop.worker} stopped at {when}:\n{stop.message}")
    return 0
