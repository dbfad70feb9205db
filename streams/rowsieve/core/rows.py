"""Row state: the latest record of each source row, in a sorted store.

Format 1, whose number stands in the ledger. The first byte of a key says what it is:

    R  a row, by key            S  a schema prefix that rows share      T  a row's timer, by instant
    A  a row that asks for a token     V  the answer to a token     F  a token whose rows are being revisited
    G  a row that gives a token        H  a token at its home       L  a link's providers, at a home
    B  a link whose answers are being sent again     X  a row that left by a key change
    D  the position at which a row was deleted     E  the expiry of an X or a D
"""

from hashlib import blake2b

import msgspec
from msgspec import Struct

from rowsieve.core.ports import STEP, Headers, Steps, Store

_ROW, _SCHEMA = b"R", b"S"
_LONGEST_ID = 200


class StoredRow(Struct, array_like=True, gc=False):
    key: bytes  # without the prefix that all keys share
    value: bytes
    schema: bytes  # in the store, the name of the prefix that was cut from `value`
    timestamp: int
    position: int
    exempt: tuple[str, ...] = ()  # views that held the key before this snapshot read, so `snapshot_where` is moot
    headers: Headers | None = None
    asks: tuple[bytes, ...] = ()
    gives: tuple[bytes, ...] = ()
    wake: int | None = None
    shown: dict[str, bytes] | None = None  # views that still hold an older record, while their answer is open
    remarks: tuple[str, ...] = ()
    fault: str | None = None  # in a repair's scratch store: why the key's last record cannot be read


_decode = msgspec.msgpack.Decoder(StoredRow).decode
_encode = msgspec.msgpack.Encoder().encode


def row_id(key: bytes) -> bytes:
    """The key, or a digest of one that is too long for the store."""
    return key if len(key) < _LONGEST_ID else blake2b(key).digest().ljust(_LONGEST_ID, b"#")


class LoggedStore:
    """A store that remembers its changes until they have been written to the changelog."""

    def __init__(self, store: Store) -> None:
        self.changes: dict[bytes, bytes | None] = {}
        self._store = store

    def get(self, key: bytes) -> bytes | None:
        return self._store.get(key)

    def scan(self, prefix: bytes, after: bytes = b"", limit: int = STEP) -> list[tuple[bytes, bytes]]:
        return self._store.scan(prefix, after, limit)

    def put(self, key: bytes, value: bytes) -> None:
        self._store.put(key, value)
        self.changes[key] = value

    def delete(self, key: bytes) -> bool:
        if found := self._store.delete(key):
            self.changes[key] = None
        return found

    def commit(self) -> None:
        self._store.commit()


class RowTable:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._names: dict[bytes, bytes] = {b"": b""}
        self._prefixes: dict[bytes, bytes] = {b"": b""}

    def get(self, key: bytes) -> StoredRow | None:
        return self.by_id(row_id(key))

    def has(self, key: bytes) -> bool:
        return self.store.get(_ROW + row_id(key)) is not None

    def by_id(self, identity: bytes) -> StoredRow | None:
        data = self.store.get(_ROW + identity)
        return None if data is None else self._unpack(data)

    def put(self, row: StoredRow, prefix: bytes = b"") -> None:
        """Store a row. `prefix` is the schema that its value starts with, which is kept only once."""
        value = row.value
        if len(prefix) < 64 or not value.startswith(prefix):
            prefix = b""
        name = self._names.get(prefix)
        if name is None:
            name = self._names[prefix] = blake2b(prefix, digest_size=12).digest()
            self.store.put(_SCHEMA + name, prefix)
        row.value, row.schema = value[len(prefix) :], name
        self.store.put(_ROW + row_id(row.key), _encode(row))
        row.value = value

    def delete(self, key: bytes) -> None:
        self.store.delete(_ROW + row_id(key))

    def after(self, cursor: bytes) -> tuple[list[StoredRow], bytes]:
        """The next rows, and the cursor that follows them. The empty cursor is the start."""
        entries = self.store.scan(_ROW, cursor)
        return [self._unpack(data) for _, data in entries], entries[-1][0] if entries else cursor

    def drop(self) -> Steps:
        """Delete the rows and all that refers to them. What other partitions have told this one stays."""
        self._names = {b"": b""}
        for kind in b"RSTAVFGXDE":
            while entries := self.store.scan(bytes([kind])):
                for key, _ in entries:
                    self.store.delete(key)
                yield True

    def _unpack(self, data: bytes) -> StoredRow:
        row = _decode(data)
        if row.schema:
            prefix = self._prefixes.get(row.schema)
            if prefix is None:
                prefix = self._prefixes[row.schema] = self.store.get(_SCHEMA + row.schema) or b""
            row.value = prefix + row.value
        return row
