"""Repairing a view after its rule changed, beside building it fresh.

Both rules keep eight tiers of ten, so a quarter of the members move out and as many move in. Each figure is one
whole `rowsieve run --until-caught-up`, start-up included.
"""

from tests.bench import results, throughput, workload
from tests.bench.check import check_members
from tests.bench.cluster import Source, read
from tests.bench.worker import Worker

STEPS = {"build": range(8), "repair": range(2, 10)}


def run(cluster, options):
    keys = range(options.events * 5 // 4)
    with cluster.scope() as scope:
        source = Source(cluster, scope, workload.CUSTOMERS).fill(workload.customers(keys))
        measured = throughput.interleave({"repair": lambda: _measure(cluster, source, keys)}, options.runs)["repair"]
    results.store("repair", value={"members": options.events, "figures": measured})


def _measure(cluster, source, keys):
    figures = {}
    with cluster.scope() as scope:
        for step, tiers in STEPS.items():
            view = {"from": source.topic, "to": scope.target, "where": f"tier BETWEEN {tiers[0]} AND {tiers[-1]}"}
            with Worker(cluster, scope, {"views": [view]}, "--until-caught-up") as worker:
                figures[f"{step}_seconds"], figures[f"{step}_cpu_seconds"] = worker.finish()
            check_members(read(scope.target), {source.codec.key(key) for key in keys if key % 10 in tiers})
    return figures


def tables(stored):
    if entry := stored.get("repair"):
        figures, units = entry["figures"], ("seconds", "cpu_seconds")
        rows = [[step.title(), *(results.spread(figures[f"{step}_{unit}"]) for unit in units)] for step in STEPS]
        ratios = (figures[f"repair_{unit}"]["median"] / figures[f"build_{unit}"]["median"] for unit in units)
        yield f"### Repairing a view of {entry['members']:,} members"
        yield results.table(["Step", "Seconds", "CPU-seconds"], [*rows, ["Ratio", *(f"{r:.2f}" for r in ratios)]])
