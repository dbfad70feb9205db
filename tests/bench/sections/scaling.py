"""Rowsieve against itself: with four workers, with row state, and over ten times the events."""

from tests.bench import check, results, throughput, workload
from tests.bench.cluster import Source
from tests.bench.contenders import Rowsieve

VARIANTS = ("workers", "rows", "long")


def _source(cluster, scope, events):
    throughput.note(f"filling {events:,} events")
    source = Source(cluster, scope, workload.ORDERS, steps={"view": check.view(workload.matches)})
    return source.fill(workload.orders(events))


def run(cluster, options):
    field = {
        "baseline": Rowsieve(cluster),
        "workers": Rowsieve(cluster, workers=4),
        "rows": Rowsieve(cluster, state="rows"),
    }
    chosen = {name: contender for name, contender in field.items() if name in ("baseline", *options.scaling)}
    with cluster.scope() as scope:
        measured = throughput.compare(chosen, _source(cluster, scope, options.events), options.runs)
    baseline = measured["baseline"]

    def store(name, events, figures):
        entry = {"events": events, "figures": figures, "ratio": throughput.ratio(figures, baseline)}
        results.store("scaling", name, value=entry)

    for name, figures in measured.items():
        store(name, options.events, figures)
    if "long" in options.scaling:  # once, since it is as long as ten of the others
        with cluster.scope() as scope:
            source = _source(cluster, scope, options.events * 10)
            store("long", source.count, throughput.compare({"long": field["baseline"]}, source, 1)["long"])


def tables(stored):
    labels = {"workers": "4 workers", "rows": "`state: rows`"}
    if entries := stored.get("scaling"):
        yield "### Workers, row state and a longer topic"
        yield results.table(
            ["Run", "Events", *results.THROUGHPUT_HEADER, "Over the first, per CPU-second"],
            (
                [
                    labels.get(name, "1 worker, `state: keys`"),
                    f"{entry['events']:,}",
                    *results.throughput_cells(entry["figures"]),
                    f"{entry['ratio']:.2f}",
                ]
                for name, entry in entries.items()
            ),
        )
