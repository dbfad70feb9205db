"""The core's `Store`, on LMDB."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import lmdb

from rowsieve.core.ports import STEP

DiskError = lmdb.Error

_FIRST_MAP = 1 << 30


class DiskStore:
    """One write transaction is always open, so closing without a commit undoes what came since the last.

    Nothing is synced before `close`: only a checkpoint, with its checksum, makes the file trusted again.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._env: lmdb.Environment | None = None
        self._open: lmdb.Transaction[bytes] | None = None

    def _begin(self) -> "lmdb.Transaction[bytes]":
        if self._env is None:
            self._env = lmdb.open(
                str(self.path), map_size=_FIRST_MAP, subdir=False, lock=False, sync=False, readahead=False, mode=0o600
            )
        info = self._env.info()
        if (wanted := 2 * self.path.stat().st_size + _FIRST_MAP * 3 // 4) > info["map_size"]:
            self._env.set_mapsize((wanted // _FIRST_MAP + 1) * _FIRST_MAP)
        self._open = self._env.begin(write=True)
        return self._open

    def _absent(self) -> bool:
        """A store that nothing was put in costs no file."""
        return self._env is None and not self.path.exists()

    def get(self, key: bytes) -> bytes | None:
        if self._open is None and self._absent():
            return None
        return (self._open or self._begin()).get(key)

    def put(self, key: bytes, value: bytes) -> None:
        (self._open or self._begin()).put(key, value)

    def delete(self, key: bytes) -> bool:
        return (self._open or self._begin()).delete(key)

    def scan(self, prefix: bytes, after: bytes = b"", limit: int = STEP) -> list[tuple[bytes, bytes]]:
        entries: list[tuple[bytes, bytes]] = []
        if self._open is None and self._absent():
            return entries
        with (self._open or self._begin()).cursor() as cursor:
            if cursor.set_range(max(prefix, after + b"\0")):
                for entry in cursor:
                    if not entry[0].startswith(prefix):
                        break
                    entries.append(entry)
                    if len(entries) == limit:
                        break
        return entries

    def commit(self) -> None:
        if self._open is not None:
            transaction, self._open = self._open, None
            transaction.commit()

    def close(self) -> None:
        if self._open is not None:
            self._open.abort()
        if self._env is not None:
            self._env.close()
        self._env = self._open = None


@contextmanager
def scratch_store(parent: Path | None = None) -> Iterator[DiskStore]:
    """A store that is deleted afterwards."""
    folder = Path(tempfile.mkdtemp(prefix="scratch-", dir=parent))
    store = DiskStore(folder / "rows.lmdb")
    try:
        yield store
    finally:
        store.close()
        shutil.rmtree(folder, ignore_errors=True)
