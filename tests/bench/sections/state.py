"""Memory and restore time as a view grows. One topic and one view for each kind of state grow through all sizes.

The first size is a tiny one, whose memory and time show what a worker costs before it holds anything.
"""

import contextlib
import shutil
import time

from tests.bench import results, workload
from tests.bench.cluster import Source
from tests.bench.processes import MIB
from tests.bench.throughput import note
from tests.bench.worker import Worker, declare

KINDS = ("keys", "rows")
TINY = 1000


def run(cluster, options):
    with cluster.scope() as shared, contextlib.ExitStack() as stack:
        source = Source(cluster, shared, workload.CUSTOMERS)
        scopes = {kind: stack.enter_context(cluster.scope()) for kind in options.states}
        measured = {kind: {} for kind in scopes}
        for size in (TINY, *sorted(set(options.keys))):
            source.fill(workload.customers(range(source.count, size)))
            for kind, scope in scopes.items():
                measured[kind][str(size)] = figures = _measure(cluster, scope, source, kind)
                note(f"  {kind} at {size:,}: {figures}")
                results.store("state", kind, value=measured[kind])


def _measure(cluster, scope, source, kind):
    view = {"from": source.topic, "to": scope.target, "where": "tier >= 0"}
    rules = {"sources": declare(source, state=kind), "views": [view]}
    with Worker(cluster, scope, rules) as worker:
        worker.catch_up(source)
        worker.wait_for_members(source.count)
    figures = {"peak_own_bytes": worker.peak_own, "partitions_lost": 0}
    for start in ("checkpoint", "cold"):
        if start == "cold":
            shutil.rmtree(scope.folder / "state", ignore_errors=True)
        with Worker(cluster, scope, rules) as worker:
            worker.wait_for_members(source.count)
            figures[f"{start}_seconds"] = time.monotonic() - worker.started
            time.sleep(1)  # a lost partition shows at the next poll
            figures["own_bytes"] = worker.memory()[1]
            figures["partitions_lost"] += worker.metric("rowsieve_partitions_lost_total")
            figures[f"{start}_logged_seconds"] = worker.restore_seconds()
        figures["peak_own_bytes"] = max(figures["peak_own_bytes"], worker.peak_own, figures["own_bytes"])
    return figures


def _rows(kind, sizes):
    previous = TINY

    def bytes_a_member(size, base):
        growth = sizes[str(size)]["own_bytes"] - sizes[str(base)]["own_bytes"]
        return f"{growth / (size - base):,.0f}" if size > base else ""

    for size, figures in zip(map(int, sizes), sizes.values(), strict=True):
        yield [
            f"`{kind}`",
            f"{size:,}",
            bytes_a_member(size, TINY),
            bytes_a_member(size, previous) if previous > TINY else "",
            f"{figures['peak_own_bytes'] / MIB:,.0f}",
            *(
                f"{figures[f'{start}_seconds']:.1f} ({max(figures[f'{start}_logged_seconds']):.2f})"
                for start in ("cold", "checkpoint")
            ),
            f"{figures['partitions_lost']:.0f}",
        ]
        previous = size


def tables(stored):
    if kinds := stored.get("state"):
        memory = ["Bytes a member", "Bytes an added member", "Peak own MiB"]
        times = ["Cold start, s (restore)", "From a checkpoint, s (restore)"]
        yield "### Memory and restore time"
        yield results.table(
            ["State", "Members", *memory, *times, "Partitions lost"],
            (row for kind, sizes in kinds.items() for row in _rows(kind, sizes)),
        )
