"""Sources that hold no row, as when a quiet table's records have all expired.

Such a source cannot show its columns, yet its views must still follow their rules, and a gap must still be a stop.
"""

from contextlib import suppress

from rowsieve.core import gaps
from rowsieve.core.plan import Plan
from rowsieve.core.planner import make_plan
from rowsieve.core.records import Description, Schemas, describe
from rowsieve.errors import BadRecord, UsageError
from rowsieve.kafka.cluster import Cluster, places_of
from rowsieve.kafka.reading import Reading
from rowsieve.kafka.status import last_progress
from rowsieve.kafka.survey import Survey

_SAMPLE = 500


def plan_for(cluster: Cluster, reading: Reading, schemas: Schemas, found: Survey) -> Plan:
    """The plan, with the columns of such sources taken from their views. If those do not suffice, the sources wait."""
    spec, lacking = cluster.topology.spec, found.topics.keys() - found.descriptions.keys()
    lent = {source: shown for source in lacking if (shown := _describe_views(cluster, reading, schemas, source))}
    if lent:
        with suppress(UsageError):
            return make_plan(spec, found.descriptions | lent)
    return make_plan(spec, found.descriptions)


def _describe_views(cluster: Cluster, reading: Reading, schemas: Schemas, source: str) -> Description | None:
    spec = cluster.topology.spec
    views = cluster.topics(view.topic for view in spec.views if view.source == source and view.output == "same")
    bounds = cluster.bounds(places_of({name: topic.partitions for name, topic in views.items()}), stable=True)
    try:
        return describe(spec.sources[source], [(m.key(), m.value()) for m in reading.tail(bounds, _SAMPLE)], schemas)
    except (BadRecord, UsageError):
        return None


def check_waiting(cluster: Cluster, reading: Reading, plan: Plan, found: Survey) -> None:
    """Stop if a source that has to wait has lost records that were never read."""
    firsts = {place: first for place, (first, _) in found.bounds.items() if first and place[0] in plan.waiting}
    progress = last_progress(cluster, reading, list(firsts))
    for (topic, number), first in firsts.items():
        known = progress.get((topic, number))
        if known and known.offset < first:
            raise gaps.missed_changes(f"{topic}[{number}]", gaps.expired_unread(known.offset, first))
        if not known and not plan.spec.sources[topic].allow_partial:
            raise gaps.partial_source(topic, number, first)
