"""A long IN list beside a short one that keeps the same rows."""

from tests.bench import replay, results

KEPT = (1, 2, 3)
ITEMS = 10_000


def run(cluster, options):
    lists = {"short": KEPT, "long": (*range(100, 100 + ITEMS - len(KEPT)), *KEPT)}
    variants = {name: [f"tenant_id IN ({', '.join(map(str, items))})"] for name, items in lists.items()}
    events = options.events // 2
    measured = replay.compare(cluster, variants, lambda row: row["tenant_id"] in KEPT, events, 6, options.runs)
    results.store("in-list", value=replay.entry(measured, "long", "short", events))


def tables(stored):
    if entry := stored.get("in-list"):
        yield f"### A long `IN` list in `replay`: {entry['events']:,} events"
        yield replay.table(entry, {"short": f"{len(KEPT)} items", "long": f"{ITEMS:,} items"})
