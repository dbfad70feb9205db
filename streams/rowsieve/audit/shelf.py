"""Scratch tables on disk, so that memory does not grow with the size of rows or topics."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from rowsieve.audit.inputs import Inputs
from rowsieve.core.binding import Reader
from rowsieve.core.plan import ViewPlan
from rowsieve.core.ports import STEP, Store
from rowsieve.core.rows import RowTable, StoredRow, row_id
from rowsieve.disk.store import DiskError, scratch_store
from rowsieve.errors import BadRecord, RowsieveError

_PARTITION_BYTES = 4
_COMMIT_EVERY = 5 * STEP  # an open transaction holds its pages in memory


class Shelf:
    """One store, in named sections."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._sections: dict[tuple[object, ...], _Section] = {}
        self._uncommitted = 0

    def section(self, *name: object) -> Store:
        if name not in self._sections:
            self._sections[name] = _Section(self, len(self._sections).to_bytes(4))
        return self._sections[name]

    def changed(self) -> Store:
        self._uncommitted = (self._uncommitted + 1) % _COMMIT_EVERY
        if not self._uncommitted:
            self.store.commit()
        return self.store


@contextmanager
def open_shelf() -> Iterator[Shelf]:
    try:
        with scratch_store() as store:
            yield Shelf(store)
    except DiskError as error:
        raise RowsieveError(f"a temporary file failed: {error}. Set TMPDIR to a folder with more room.") from None


class _Section:
    def __init__(self, shelf: Shelf, prefix: bytes) -> None:
        self._shelf = shelf
        self._prefix = prefix

    def get(self, key: bytes) -> bytes | None:
        return self._shelf.store.get(self._prefix + key)

    def put(self, key: bytes, value: bytes) -> None:
        self._shelf.changed().put(self._prefix + key, value)

    def delete(self, key: bytes) -> bool:
        return self._shelf.changed().delete(self._prefix + key)

    def commit(self) -> None:
        self._shelf.store.commit()

    def scan(self, prefix: bytes, after: bytes = b"", limit: int = STEP) -> list[tuple[bytes, bytes]]:
        entries = self._shelf.store.scan(self._prefix + prefix, after and self._prefix + after, limit)
        return [(key[len(self._prefix) :], value) for key, value in entries]


def rows_of(table: RowTable) -> Iterator[StoredRow]:
    rows, cursor = table.after(b"")
    while rows:
        yield from rows
        rows, cursor = table.after(cursor)


def located(partition: int, key: bytes | None) -> bytes:
    """A key on its partition. Records on two partitions have no order, so they are never folded together."""
    return partition.to_bytes(_PARTITION_BYTES) + (key or b"")


def parts(location: bytes) -> tuple[int, bytes]:
    return int.from_bytes(location[:_PARTITION_BYTES]), location[_PARTITION_BYTES:]


def shelve_members(inputs: Inputs, views: Iterable[str], shelf: Shelf) -> dict[str, int]:
    """Put the keys of each view that has a topic in a section of its name, and count them."""
    spans = inputs.view_spans(views)
    counts = {topic: 0 for topic, _ in spans}
    for batch in inputs.read(spans, "views") if spans else ():
        for message in batch:
            keys, key = shelf.section(message.topic()), row_id(located(message.partition(), message.key()))
            if message.value() is None:
                counts[message.topic()] -= keys.delete(key)
            elif keys.get(key) is None:
                counts[message.topic()] += 1
                keys.put(key, b"1")
    return counts


class Fold:
    """A view's last record for each key, as a sink would hold it. The table's keys are `located`."""

    def __init__(self, store: Store, view: ViewPlan, reader: Reader) -> None:
        self.table = RowTable(store)
        self._deletes = ("x",) if view.mark else ("x", "d")
        self._decode = reader.decode

    def apply(self, partition: int, key: bytes | None, value: bytes | None) -> None:
        op, prefix = "x" if value is None else "u", b""
        if value:
            with suppress(BadRecord):  # it stays, and equals no row
                layout, op, *_ = self._decode(value)
                prefix = layout.prefix
        if value is None or op in self._deletes:
            self.table.delete(located(partition, key))
        else:
            self.table.put(StoredRow(located(partition, key), value, b"", 0, 0), prefix)
