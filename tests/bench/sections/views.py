"""A view for each tenant, beside one view that keeps the same rows."""

from tests.bench import check, replay, results, throughput, workload
from tests.bench.cluster import Source
from tests.bench.contenders import Rowsieve

IN_REPLAY, ON_KAFKA = 1000, 200


def _variants(tenants):
    return {
        "one": [f"tenant_id BETWEEN 1 AND {tenants} AND status = 'open'"],
        "many": [f"tenant_id = {tenant} AND status = 'open'" for tenant in range(1, tenants + 1)],
    }


def _is_open(row):
    return row["status"] == "open"


def run(cluster, options):
    events = options.events // 2
    measured = replay.compare(cluster, _variants(IN_REPLAY), _is_open, events, IN_REPLAY, options.runs)
    results.store("views", "replay", value=replay.entry(measured, "many", "one", events))

    with cluster.scope() as scope:
        source = Source(cluster, scope, workload.ORDERS, steps={"view": check.view(_is_open)})
        source.fill(workload.orders(events, ON_KAFKA))
        field = {name: Rowsieve(cluster, conditions) for name, conditions in _variants(ON_KAFKA).items()}
        measured = throughput.compare(field, source, options.runs)
    ratio = throughput.ratio(measured["many"], measured["one"])
    results.store("views", "kafka", value={"events": events, "variants": measured, "ratio": ratio})


def tables(stored):
    if entry := stored.get("views", {}).get("replay"):
        yield f"### Many views in `replay`: {entry['events']:,} events"
        yield replay.table(entry, {"one": "1 view", "many": f"{IN_REPLAY:,} views"})
    if entry := stored.get("views", {}).get("kafka"):
        yield f"### Many views on Kafka: {entry['events']:,} events"
        yield results.table(
            ["Rules", *results.THROUGHPUT_HEADER, "Over 1 view, per CPU-second"],
            [
                ["1 view", *results.throughput_cells(entry["variants"]["one"]), ""],
                [f"{ON_KAFKA} views", *results.throughput_cells(entry["variants"]["many"]), f"{entry['ratio']:.2f}"],
            ],
        )
