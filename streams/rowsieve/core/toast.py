"""Fills the placeholders that stand for unchanged TOAST values: from the record's `before`, else from row state.

A key change needs the row under its old key, and its `d` and `c` may lie on different partitions. The one that reads
the `d` keeps the departed row for a week. The one that reads the `c` waits, and asks the others until one hands the row
over. The `d` was produced first, so two partitions never wait for each other. If all have read as far as they can and
none has the row, the placeholders stay.

A connector that restarts repeats changes. One with placeholders cannot be filled from a later version of its row, so it
is dropped. To recognise it after the row's delete, the position of each delete is kept for a week too.
"""

from hashlib import blake2b

import orjson

from rowsieve.core.mail import RowHanded, RowWanted
from rowsieve.core.partition import Change, Hold, Partition
from rowsieve.core.records import key_values
from rowsieve.core.rows import StoredRow, row_id
from rowsieve.core.transitions import NEW_KEY, OLD_KEY

_DEPARTED, _DELETED, _EXPIRY = b"X", b"D", b"E"
_KEEP_MS = 7 * 24 * 3600 * 1000
_PATIENCE_MS = 15_000  # the `d` can reach its broker a little after the `c`
_ASK_EVERY_MS = 500


class Toast:
    def __init__(self, part: Partition) -> None:
        self._part = part
        self._wanted: RowWanted | None = None
        self._handed: bytes | None = None
        self._since = self._asked = 0
        self._empty_handed: set[int] = set()

    @property
    def waiting_since(self) -> int | None:
        """The timestamp of the record that waits for a row, if one does."""
        return self._wanted.timestamp if self._wanted else None

    def ask_again(self) -> None:
        """For a host whose clock stands still."""
        self._asked = -_ASK_EVERY_MS

    def give_up(self) -> None:
        """For a host that knows that no more input will come."""
        self._empty_handed = set(range(self._part.partitions)) - {self._part.number}

    def is_repeat(self, change: Change, old: StoredRow | None) -> bool:
        if change.position <= 0:
            return False
        if old:  # a transaction that was open during a snapshot has changes at positions before the snapshot's
            return change.position < old.position and self._part.reader.decode(old.value)[1] != "r"
        return change.position < int(self._part.store.get(_DELETED + row_id(change.short)) or 0)

    def fill(self, change: Change, old: StoredRow | None) -> list[str]:
        """Fill `change.value`, and return the columns that are still unknown. May `Hold`."""
        layout = change.layout
        old_key = dict(change.headers or ()).get(OLD_KEY)
        change.value = layout.fill(change.value, old.value if old and not old_key else None)
        holes = layout.placeholders(change.value)
        if holes and old_key and self._part.plan.keeps_rows and (departed := self._fetch(change, old_key)):
            change.value = layout.fill(change.value, departed)
            holes = layout.placeholders(change.value)
        return holes

    def deleted(self, change: Change, old: StoredRow) -> None:
        """Keep what later records may need of a row that `change` deletes."""
        part = self._part
        if change.position > 0:
            self._keep(_DELETED + row_id(change.short), b"%d" % change.position)
        if any(name == NEW_KEY for name, _ in change.headers or ()):
            old_key = b"" if change.position > 0 else orjson.dumps(key_values(change.key, part.reader.schemas), repr)
            name = _DEPARTED + _name(change.position, old_key)
            if change.position <= 0 or part.store.get(name) is None:  # on a repeat, the key may have a new row
                self._keep(name, old.value)

    def _keep(self, name: bytes, value: bytes) -> None:
        store, now = self._part.store, self._part.now_ms
        for key, _ in store.scan(_EXPIRY, limit=2):
            if int.from_bytes(key[1:9]) < now:
                store.delete(key[9:])
                store.delete(key)
        store.put(name, value)
        store.put(_EXPIRY + (now + _KEEP_MS).to_bytes(8) + name, b"1")

    def _fetch(self, change: Change, old_key: bytes) -> bytes | None:
        part = self._part
        wanted = RowWanted(_name(change.position, old_key), part.number, change.timestamp)
        if wanted != self._wanted:
            self._wanted, self._handed, self._since, self._asked = wanted, None, part.now_ms, -_ASK_EVERY_MS
            self._empty_handed.clear()
        record = self._handed or part.store.get(_DEPARTED + wanted.change)
        if record or len(self._empty_handed) == part.partitions - 1:
            self._wanted = None
            return record
        if part.now_ms >= self._asked + _ASK_EVERY_MS:
            self._asked = part.now_ms
            part.send_to_others(wanted)
        raise Hold

    def wanted(self, letter: RowWanted, at_end: bool) -> None:
        part = self._part
        record = part.store.get(_DEPARTED + letter.change)
        own = self._wanted  # of two that wait, the later has passed the other's `d`
        passed = own is not None and (own.timestamp, own.partition) > (letter.timestamp, letter.partition)
        if record or at_end or passed:
            part.send(part.plan.topic, letter.partition, RowHanded(letter.change, part.number, record))

    def handed(self, letter: RowHanded) -> None:
        if self._wanted and letter.change == self._wanted.change:
            self._handed = self._handed or letter.record
            if self._part.now_ms >= self._since + _PATIENCE_MS:
                self._empty_handed.add(letter.partition)


def _name(position: int, old_key: bytes) -> bytes:
    """Both halves of a key change have one position. Flat records have none, and go by the old key as JSON."""
    return blake2b(b"%d" % position if position > 0 else old_key, digest_size=16).digest()
