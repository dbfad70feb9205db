"""What a change becomes in each view.

    The view held the key   The row matches    Output
    no                      no, or a delete    nothing: another tenant's keys must not leak
    no                      yes                `c` (a snapshot's `r` stays `r`) with a null `before`
    yes                     yes                the input's bytes; only a replayed `c` becomes `u`
    yes                     no, or a delete    `d`, then a tombstone
    unknown                 yes                the input's operation with a null `before`, which could leak values
    unknown                 no, or a delete    `d` with a neutral `before`, then a tombstone: a missed delete is worse
                                               than a needless one

A row that is judged again without having changed gets a record only where its membership or its mark changes.
"""

from collections.abc import Mapping

from rowsieve.core.members import NOWHERE, Slots
from rowsieve.core.partition import Change, Partition
from rowsieve.core.plan import ViewPlan
from rowsieve.core.ports import Headers, Write
from rowsieve.errors import BadRecord

OLD_KEY, NEW_KEY = "__debezium.oldkey", "__debezium.newkey"
POSITION = "__rowsieve.position"
"""A header of flat output, which has no `source` block: a restore needs it to order rows against truncates."""

_KEY_CHANGE = frozenset([OLD_KEY, NEW_KEY])
_RECORD_OVERHEAD = 128
_HEADER_ALLOWANCE = 64 * 1024  # headers are only measured when the rest comes this close to the limit


class Mover:
    def __init__(self, part: Partition) -> None:
        self._part = part
        self._views = [
            (view, view.topic, view.spec.output == "flat", part.host.topic(view.topic).max_bytes - _RECORD_OVERHEAD)
            for view in part.plan.views
        ]
        self.roomy = min((limit for *_, limit in self._views), default=0) - _HEADER_ALLOWANCE
        """A key and a value that are shorter than this together fit every view."""

    def untouched(self, slots: Slots) -> list[str]:
        """The topics of these views if an update that stays in them is simply forwarded to each, else none."""
        views = [self._views[index][0] for index in slots if index >= 0]
        simple = not self._part.unsure and all(view.spec.output == "same" for view in views)
        return [view.topic for view in views] if simple and not self._part.plan.description.flat else []

    def move(
        self,
        change: Change,
        held: Slots,
        wanted: Slots,
        old: bytes | None = None,
        shown: Mapping[str, bytes] | None = None,
        resend: Slots = NOWHERE,
        frozen: Slots = NOWHERE,
    ) -> None:
        """Take a key from the views that hold it to those that want it. A `BadRecord` leaves everything as it was.

        `old` is the record that the views hold, where known, and `shown` names those that hold another. Members of
        the views in `resend` are written again. The views in `frozen` get nothing.
        """
        part, layout, op, key = self._part, change.layout, change.op, change.key
        number, unsure = part.number, part.unsure if change.live else NOWHERE
        timestamp = change.timestamp if change.live else part.now_ms
        headers = change.headers
        for name, _ in headers or ():
            if name in _KEY_CHANGE:  # it can reveal a key outside the view
                headers = [header for header in headers or () if header[0] not in _KEY_CHANGE]
                break
        writes: list[Write] = []
        entered = []

        for index in wanted:
            if index < 0 or index in frozen:
                continue
            view, topic, flat, limit = self._views[index]
            value, extra = change.value, headers
            if index not in held:
                value = layout.without_before(value) if op != "u" or index in unsure else layout.with_op(value, "c")
                entered.append(index)
            elif change.live and op != "c" and not (shown and topic in shown):
                pass
            elif change.live or index in resend or (~index in held) != (~index in wanted) or topic in (shown or ()):
                value = layout.with_op(value, "r" if op == "r" else "u")
            else:
                continue
            if flat:
                value = layout.flatten(value, topic, ~index in wanted if view.mark else None)
                if change.position:
                    extra = [*(h for h in headers or () if h[0] != POSITION), (POSITION, b"%d" % change.position)]
            if len(value) + len(key) > self.roomy:
                _check_size(view, len(value) + len(key), extra, limit)
            writes.append((topic, value, key, number, timestamp, extra))

        if unsure or not held <= wanted:
            left = [index for index in (held | unsure) - wanted if index >= 0 and index not in frozen]
            for index in left:
                view, topic, flat, limit = self._views[index]
                before = shown.get(topic, old) if shown else old
                if not flat and (deletion := self._deletion(change, before, index in held, limit)):
                    writes.append((topic, deletion, key, number, timestamp, headers))
                writes.append((topic, None, key, number, timestamp, headers))
            for index in left:
                part.tally.move_outs[index] += 1

        for index in entered:
            part.tally.move_ins[index] += 1
        part.writes += writes
        if part.remembers:
            part.members.set(change.short, wanted, 0 if part.ledger.rows and not change.borrowed else change.position)

    def _deletion(self, change: Change, old: bytes | None, held: bool, limit: int) -> bytes | None:
        """The `d` event. A record's own `before` is what the view showed, unless the connector is repeating itself."""
        fresh = held and change.live and not change.borrowed
        fresh = fresh and not 0 < change.position < self._part.members.position(change.short)
        deletion = change.layout.deletion(change.value, change.key, old, fresh)
        size = len(deletion or b"") + len(change.key)
        if size > self.roomy and size + _header_bytes(change.headers) > limit:
            return change.layout.deletion(change.value, change.key)
        return deletion


def _header_bytes(headers: Headers | None) -> int:
    return sum(len(name) + len(value or b"") + 8 for name, value in headers or ())


def _check_size(view: ViewPlan, size: int, headers: Headers | None, limit: int) -> None:
    size += _header_bytes(headers)
    if size > limit:
        raise BadRecord(
            f"at {size} bytes it is too large for the view {view.topic}. "
            f"Raise that topic's `max.message.bytes` to at least {size + _RECORD_OVERHEAD}."
        )
