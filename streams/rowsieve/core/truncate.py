"""A truncate arrives on one partition, and the others may hear of it before or after the rows around it.

So it is ordered against rows by the source's log position. Members from before it are deleted, and a watermark drops
such changes when they arrive later: from a lagging partition, or from a connector that repeats itself. A row without a
position, from an incremental snapshot, is ordered by its offset where the truncate is on its own partition, and by the
source's time where the two are clearly apart. Anything else is a stop.
"""

import logging

from rowsieve.core.keys import REBUILD
from rowsieve.core.ledger import Truncate, Watermark
from rowsieve.core.mail import Truncated
from rowsieve.core.members import NOWHERE
from rowsieve.core.partition import Partition
from rowsieve.core.ports import STEP, Steps
from rowsieve.core.records import Layout
from rowsieve.core.settle import Settler
from rowsieve.errors import BadRecord, RowsieveError

log = logging.getLogger(__name__)

NO_FLOOR = -(2**63)
_CLOCK_SKEW_MS = 60_000


def floor(part: Partition) -> int:
    """Changes at positions above this are never void."""
    mark = part.ledger.watermark
    return mark.position if mark and mark.position > 0 else NO_FLOOR


def is_void(part: Partition, layout: Layout, value: bytes, op: str, position: int) -> bool:
    """Whether a change at or below the floor was made before the last truncate."""
    mark = part.ledger.watermark
    if mark is None:
        return False
    if position <= 0:
        return not mark.own and _older(part, position, mark)
    later_by = (layout.source(value).get("ts_ms") or 0) - mark.source_ms
    if position == mark.position:
        return not (op == "r" and later_by > 0)  # a snapshot carries the position of the last change before it
    if later_by > _CLOCK_SKEW_MS:
        raise RowsieveError(
            f"{part.name}: a change that was made after the last truncate has an earlier log position, as happens "
            f"when a database is restored or replaced. {REBUILD}"
        )
    return True


def _older(part: Partition, position: int, mark: Watermark) -> bool:
    """Order a row that has only its source time, negated, in place of a position."""
    if position == 0 or abs(-position - mark.source_ms) <= _CLOCK_SKEW_MS:
        raise RowsieveError(
            f"{part.name}: a row has no log position, so it cannot be ordered against the truncate on another "
            f"partition. This happens when a table is truncated around an incremental snapshot. {REBUILD}"
        )
    return -position < mark.source_ms


def observe(part: Partition, layout: Layout, value: bytes, position: int, offset: int) -> None:
    """A truncate in this partition's own records."""
    if position <= 0 and part.partitions > 1:
        raise BadRecord(
            "this truncate has no log position, so it cannot be ordered against the rows on other partitions. "
            "Give the topic one partition, or delete the rows instead of truncating."
        )
    if 0 < position <= floor(part) and is_void(part, layout, value, "t", position):
        return
    letter = Truncated(position, layout.source(value).get("ts_ms") or 0, value)
    part.send_to_others(letter)
    part.ledger.start = offset + 1
    accept(part, letter, own=True)


def accept(part: Partition, letter: Truncated, own: bool = False) -> None:
    if own or letter.position > floor(part):
        part.ledger.watermark = mark = Watermark(letter.position, letter.source_ms, own)
        part.ledger.jobs.append(Truncate(mark, letter.template))


def run(part: Partition, settler: Settler, job: Truncate) -> Steps:
    """Delete what the truncate removed. What was deleted before a crash is simply no longer there."""
    mark = job.mark
    if any(entry.unsure for entry in part.ledger.views.values()):
        raise RowsieveError(
            f"{part.name}: the table was truncated, but a view's topic has lost history, so its members are not all "
            "known. Empty the sink's table, and point the view at a new topic."
        )

    def removed(position: int) -> bool:
        if position > 0 and mark.position > 0:
            return position <= mark.position
        return mark.own or _older(part, position, mark)

    log.info("%s: applying a truncate", part.name)
    while part.ledger.rows:
        rows, cursor = part.rows.after(job.cursor)
        if not rows:
            break
        for row in rows:
            if removed(row.position):
                settler.remove(part.deletion(row.key, job.template), row)
        job.cursor = cursor
        yield True
    for count, short in enumerate(list(part.members.entries), 1):
        position = part.members.position(short)
        if not part.ledger.rows:
            gone = removed(position)
        else:  # only a member that has no row is left to judge
            gone = not part.rows.has(short) and (position == 0 or removed(position))
        if gone:
            settler.mover.move(part.deletion(short, job.template), part.members.held(short), NOWHERE)
        if count % STEP == 0:
            yield True
