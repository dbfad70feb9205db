"""One parent's update moves all its children in through a subquery, and another moves them out again."""

import time

from tests.bench import results
from tests.bench.processes import MIB
from tests.bench.sections.related import Shop
from tests.bench.worker import Worker

TIERS = {"move-in": 0, "move-out": 9}


def run(cluster, options):
    moves = {}
    with cluster.scope() as shared, cluster.scope() as scope:
        shop = Shop(cluster, shared)
        shop.put_customer(1, TIERS["move-out"])
        for key in range(options.children):
            shop.put_item(key, 1)
        shop.flush()
        with Worker(cluster, scope, shop.topology("subquery", scope.target)) as worker:
            shop.settle(worker, "subquery")
            for move, tier in TIERS.items():
                before = worker.peak_own = worker.memory()[1]
                began = time.monotonic()
                shop.put_customer(1, tier)
                shop.flush()
                worker.wait_for_members(options.children if move == "move-in" else 0)
                seconds = time.monotonic() - began
                shop.settle(worker, "subquery")
                shop.check("subquery", scope.target)
                moves[move] = {
                    "seconds": seconds,
                    "own_mib_before": before / MIB,
                    "peak_own_mib": worker.peak_own / MIB,
                    "aborts": worker.metric("rowsieve_aborts_total"),
                }
    results.store("fan-out", value={"children": options.children, "moves": moves})


def tables(stored):
    if entry := stored.get("fan-out"):
        yield f"### A parent with {entry['children']:,} children"
        yield results.table(
            ["Move", "Seconds", "Own MiB before", "Peak own MiB", "Aborted transactions so far"],
            (
                [move, f"{f['seconds']:.1f}", *(f"{f[k]:,.0f}" for k in ("own_mib_before", "peak_own_mib", "aborts"))]
                for move, f in entry["moves"].items()
            ),
        )
