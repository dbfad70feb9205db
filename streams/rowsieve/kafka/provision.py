"""Creates the views and the internal topics that are missing, and refuses those that do not fit."""

import logging
from dataclasses import dataclass

from confluent_kafka.admin import NewTopic

from rowsieve.core.keys import REBUILD
from rowsieve.core.plan import Plan
from rowsieve.core.ports import TopicInfo
from rowsieve.errors import Problems, UsageError
from rowsieve.kafka.cluster import Cluster, Topic

log = logging.getLogger(__name__)

_WEEK_MS = str(7 * 24 * 3600 * 1000)
_DEFAULT_BYTES = 1_048_588
_INHERITED = ("min.insync.replicas", "max.message.bytes")
_VIEW = {"cleanup.policy": "compact", "min.compaction.lag.ms": _WEEK_MS, "delete.retention.ms": _WEEK_MS}
_STATE = {
    "cleanup.policy": "compact",
    "delete.retention.ms": _WEEK_MS,
    "segment.bytes": str(64 << 20),
    "segment.ms": "3600000",
}
_INBOX = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", "segment.bytes": str(64 << 20)}
_DEAD_LETTERS = {"cleanup.policy": "delete", "retention.ms": "-1"}


@dataclass(frozen=True)
class _Wanted:
    source: str
    partitions: int | None  # None: one is created, and any number will do
    config: dict[str, str]
    place: str


def provision(cluster: Cluster, plan: Plan, sources: dict[str, Topic]) -> dict[str, TopicInfo]:
    """Returns what the core needs to know of every topic that the plan touches."""
    configs = cluster.configs(plan.sources)
    wanted = _wanted(cluster, plan, sources, configs)
    existing = cluster.topics(wanted)
    configs |= cluster.configs(existing)
    if problems := _misfits(wanted, existing, configs):
        raise Problems(problems)
    missing = {name: topic for name, topic in wanted.items() if name not in existing}
    cluster.create(
        [NewTopic(name, t.partitions or 1, sources[t.source].replicas, config=t.config) for name, t in missing.items()]
    )
    if missing:
        log.info("created %s", ", ".join(missing) if len(missing) <= 10 else f"{len(missing)} topics")
    configs |= cluster.configs(missing)
    topics = {name: sources[name] for name in plan.sources} | existing | cluster.topics(missing)
    return {name: _info(topic, configs[name]) for name, topic in topics.items()}


def misfits(cluster: Cluster, plan: Plan, sources: dict[str, Topic]) -> list[UsageError]:
    """What `provision` would refuse. It creates nothing."""
    try:
        wanted = _wanted(cluster, plan, sources, cluster.configs(plan.sources))
    except UsageError as problem:
        return [problem]
    existing = cluster.topics(wanted)
    return _misfits(wanted, existing, cluster.configs(existing))


def _wanted(
    cluster: Cluster, plan: Plan, sources: dict[str, Topic], configs: dict[str, dict[str, str]]
) -> dict[str, _Wanted]:
    spec, wanted = plan.spec, {}
    overrides = {**cluster.topology.topic_config, "message.timestamp.type": "CreateTime"}
    for name, source in plan.sources.items():
        count, inherited = sources[name].partitions, {k: v for k, v in configs[name].items() if k in _INHERITED}
        for view in source.views:
            wanted[view.topic] = _Wanted(name, count, _VIEW | inherited | overrides, view.spec.place)
        # A stored row can carry an older version of itself, and a dead letter is larger than what was too large.
        limit = max(int(inherited.get("max.message.bytes", 0)), int(overrides.get("max.message.bytes", 0)))
        roomy = inherited | overrides | {"max.message.bytes": str(min(4 * max(limit, _DEFAULT_BYTES), 10**9))}
        wanted[spec.state_topic(name)] = _Wanted(name, count, _STATE | roomy, "")
        wanted[spec.inbox_topic(name)] = _Wanted(name, count, roomy | _INBOX, "")
        wanted.setdefault(spec.control_topic, _Wanted(name, None, _STATE | roomy, ""))
        if spec.on_error == "dead_letter":
            wanted.setdefault(spec.dead_letter_topic, _Wanted(name, None, _DEAD_LETTERS | roomy, ""))
        if source.built_key and count > 1:
            raise UsageError(
                f"{source.spec.place}: {name} has {count} partitions, and its records are not spread by the declared "
                "`key`, so one row's changes have no order. Set the connector's `message.key.columns`, or give the "
                "topic one partition."
            )
    return wanted


def _misfits(
    wanted: dict[str, _Wanted], existing: dict[str, Topic], configs: dict[str, dict[str, str]]
) -> list[UsageError]:
    return [p for name, topic in existing.items() if (p := _misfit(name, wanted[name], topic, configs[name]))]


def _misfit(name: str, wanted: _Wanted, topic: Topic, config: dict[str, str]) -> UsageError | None:
    place = f"{wanted.place}: " if wanted.place else ""
    if wanted.partitions not in (None, topic.partitions):
        return UsageError(
            f"{place}{name} has {topic.partitions} partitions, but its source {wanted.source} has {wanted.partitions}. "
            "If you made this topic, delete it, or name another, and Rowsieve will create it. If partitions were added "
            f"to the source, one key's changes may now lie on two of them. {REBUILD}"
        )
    policy, needed = config.get("cleanup.policy"), wanted.config["cleanup.policy"]
    if policy not in (None, needed):
        harm = "rows would expire from it or never be merged" if needed == "compact" else "its records have no keys"
        return UsageError(f"{place}{name} has cleanup.policy={policy}, and {harm}. Set it to exactly `{needed}`.")
    return None


def _info(topic: Topic, config: dict[str, str]) -> TopicInfo:
    compacted = "compact" in config.get("cleanup.policy", "")
    tombstone_ms = int(config["delete.retention.ms"]) if compacted else None
    return TopicInfo(topic.partitions, topic.id, int(config.get("max.message.bytes", _DEFAULT_BYTES)), tombstone_ms)
