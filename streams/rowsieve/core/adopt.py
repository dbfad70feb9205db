"""Compares a restored partition with its topics and with today's rules: stops, or queues jobs to close the gap."""

import logging

from rowsieve.core import gaps
from rowsieve.core.keys import REBUILD
from rowsieve.core.ledger import BuildRows, DropRows, ProvideAgain, Repair, ViewEntry
from rowsieve.core.links import GIVES, Index
from rowsieve.core.partition import Partition
from rowsieve.core.plan import ViewPlan
from rowsieve.core.restore import Bounds
from rowsieve.core.signals import snapshot_advice
from rowsieve.errors import RowsieveError, UsageError

log = logging.getLogger(__name__)

_MIXED = "mixed"  # in place of a fingerprint: `on_rule_change: keep` has left rows of earlier rules


class Superseded(RowsieveError):
    """A worker with newer rules has written this partition. Going on would repair its views backwards."""


def check_source(part: Partition, span: tuple[int, int], committed: int | None, now: int) -> None:
    """Make sure that the source still holds everything from where this partition stopped."""
    ledger, progress, info = part.ledger, part.progress, part.host.topic(part.plan.topic)
    first, end = span
    if ledger.generation > part.host.generation and ledger.topology != part.host.topology:
        raise Superseded(f"{part.name} already follows newer rules than this worker has")
    if not ledger.partitions:
        _first_start(part, first, committed)
    elif ledger.partitions != info.partitions:
        raise RowsieveError(
            f"{part.plan.topic} had {ledger.partitions} partitions and now has {info.partitions}, so one key's changes "
            f"may lie on two of them. {REBUILD}"
        )
    elif ledger.declared_key != part.plan.built_key:
        raise UsageError(f"`sources.{part.plan.topic}.key` has changed. Change it back, or use a new `name` and views.")
    elif ledger.source_id != info.id or progress.offset > end:
        _gap(part, first, "the topic was deleted and created again, or has lost its end")
        ledger.watermark, ledger.start = None, 0
    elif progress.offset < first:
        _gap(part, first, gaps.expired_unread(progress.offset, first))
    elif info.tombstone_ms is not None and progress.offset < end and now - progress.now > info.tombstone_ms * 1000:
        _gap(part, progress.offset, "no worker ran for longer than its `delete.retention.ms`, so deletes may be lost")
    elif committed != progress.offset:
        log.warning(
            "%s: the consumer group's offset is %s, but the views reflect the source up to %d. Going on from there.",
            part.name,
            "gone" if committed is None else committed,
            progress.offset,
        )
    ledger.source_id, ledger.partitions, ledger.declared_key = info.id, info.partitions, part.plan.built_key
    ledger.generation, ledger.topology = max(ledger.generation, part.host.generation), part.host.topology


def _first_start(part: Partition, first: int, committed: int | None) -> None:
    if committed:
        raise RowsieveError(
            f"{part.name}: the consumer group {part.spec.name} has an offset here, but {part.state_topic} holds no "
            "state. Either that topic was deleted, or the group belongs to something else. Use a new `name`."
        )
    if first and not part.plan.spec.allow_partial:
        raise gaps.partial_source(part.plan.topic, part.number, first, snapshot_advice(part.plan))
    part.ledger.partial, part.progress.offset = first > 0, first


def _gap(part: Partition, resume: int, cause: str) -> None:
    if not part.host.accept_gap:
        raise gaps.missed_changes(part.name, cause, snapshot_advice(part.plan))
    log.warning("%s: %s. Going on from offset %d; the views are inexact until a sweep.", part.name, cause, resume)
    part.ledger.partial, part.progress.offset = True, resume
    for entry in part.ledger.views.values():
        entry.inexact += 1


def adopt_rules(part: Partition, index: Index, bounds: Bounds, fresh: bool) -> None:
    """Record today's rules in the ledger. `fresh` says that nothing of the source was read yet."""
    ledger, plan = part.ledger, part.plan
    known, ledger.views = ledger.views, {}
    repair = Repair([])
    counts = part.members.counts()
    for view in plan.views:
        _adopt_view(part, view, known.pop(view.topic, None), bounds[view.topic], counts[view.index], repair)
    if fresh and repair.resend:
        log.warning("%s: %s held records before this topology's first start", part.name, ", ".join(repair.resend))

    links = {provision.link.id.hex(): provision.link for provision in plan.provisions}
    reindex = plan.keeps_rows and (links.keys() != ledger.links.keys() or bool(known and plan.dynamic))
    ledger.links = {name: ready for name, ready in ledger.links.items() if name in links}
    again = []
    for name, link in links.items():
        if name not in ledger.links:
            index.announce(link, ready=False)
            again += [ProvideAgain(name)] if part.store.scan(GIVES + link.id, limit=1) else []

    if plan.keeps_rows != ledger.rows:
        ledger.jobs = [job for job in ledger.jobs if not isinstance(job, BuildRows | DropRows)]
        ledger.jobs[:0] = [] if fresh else [DropRows(), BuildRows()] if plan.keeps_rows else [DropRows()]
        ledger.rows = plan.keeps_rows
        part.remarks.clear()
    if not fresh and (repair.views or reindex):
        for job in ledger.jobs:
            if isinstance(job, Repair):
                job.cursor = b""  # the rows before it were judged by the former rules
        ledger.jobs += [repair, *again]
    unsure = [view.index for view in plan.views if ledger.views[view.topic].unsure or not plan.remembers]
    part.unsure = frozenset(unsure)


def _adopt_view(
    part: Partition, view: ViewPlan, entry: ViewEntry | None, span: tuple[int, int], members: int, repair: Repair
) -> None:
    topic, topic_id = view.topic, part.host.topic(view.topic).id
    shared = part.topology.all_tables
    if entry and shared and entry.all_tables == shared and not view.all_tables and topic not in part.host.released:
        raise UsageError(
            f"`all_tables` used to apply to the view {topic}, but {part.plan.topic} no longer has all its columns, so "
            "a repair would admit the rows that it kept out. Write the condition in the view's own `where`, with the "
            f"new column names, and start once with `--release {topic}`."
        )
    if entry is None or entry.topic_id != topic_id:
        entry = ViewEntry(view.fingerprint, view.shape, topic_id, span[0], swept=entry.swept if entry else 0)
        repair.views.append(topic)
        repair.resend += [topic] if span[1] > span[0] and (members or not part.remembers) else []
    elif span[0] > entry.first_offset:
        log.warning("%s: the view %s has lost records, and is being filled again", part.name, topic)
        entry.unsure = entry.rules != view.fingerprint or not history_is_whole(part) or entry.unsure
        entry.first_offset, entry.rules = span[0], view.fingerprint
        repair.views.append(topic)
    elif entry.shape != view.shape or _miscounted(part, topic, members):
        entry.rules = view.fingerprint
        repair.views.append(topic)
        repair.resend.append(topic)
    elif entry.rules != view.fingerprint:
        reconcile = part.spec.on_rule_change == "reconcile" or view.dynamic
        entry.rules = view.fingerprint if reconcile else _MIXED
        repair.views += [topic] if reconcile else []
    entry.shape, entry.all_tables = view.shape, shared if view.all_tables else ""
    part.ledger.views[topic] = entry


def _miscounted(part: Partition, topic: str, members: int) -> bool:
    recorded = (part.progress.members or {}).get(topic, members)
    if recorded == members or not part.remembers or part.spec.guarantee != "exactly_once":
        return False
    log.warning(
        "%s: the view %s has %d members where %d were committed. Something else wrote to it; sending it again.",
        *(part.name, topic, members, recorded),
    )
    return True


def history_is_whole(part: Partition) -> bool:
    """Whether every row's last record is at hand, in row state or in the source topic."""
    if part.ledger.partial:
        return False
    topic = part.plan.topic
    return part.ledger.rows or part.host.history.bounds([topic], part.number)[topic][0] <= part.ledger.start
