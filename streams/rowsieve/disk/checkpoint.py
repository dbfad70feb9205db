"""A partition's folder, and the two checkpoints in it that shorten a restore: `members`, and `state` for the store.

Format 1: a CRC-32 of the rest, then frames, each after its length. The first is a JSON header, and the others are in
`marshal` form. A checkpoint that is in any doubt is not used, and Kafka is read instead.
"""

import fcntl
import itertools
import logging
import marshal
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from rowsieve.core.partition import Partition
from rowsieve.core.restore import Bounds, HeadStart
from rowsieve.disk.store import DiskStore
from rowsieve.errors import UsageError

log = logging.getLogger(__name__)

FORMAT = 1
_SLICE = 100_000
_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


class Mark(msgspec.Struct):
    """Offsets up to which the state is known to be complete, and when that was."""

    taken_ms: int
    bounds: dict[str, tuple[int, int]]


class _Header(msgspec.Struct):
    format: int
    python: str
    mark: Mark
    ids: dict[str, str]
    subject: list[str]  # what else must be the same for the checkpoint to apply


class Folder:
    """Locked while in use. A worker that finds it locked, by one that is paused perhaps, takes the next."""

    def __init__(self, state_dir: Path, name: str) -> None:
        try:
            for attempt in itertools.count():
                self.path = state_dir / (f"{name}~{attempt}" if attempt else name)
                self.path.mkdir(parents=True, exist_ok=True, mode=0o700)
                self._lock = (self.path / "lock").open("ab")
                try:
                    fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    self._lock.close()
        except OSError as error:
            raise UsageError(f"cannot keep state in {state_dir}: {error.strerror}. Set `state_dir`.") from None
        for leftover in self.path.glob("scratch-*"):
            shutil.rmtree(leftover, ignore_errors=True)
        self.store = DiskStore(self.path / "rows.lmdb")

    def load(self, part: Partition, bounds: Bounds, now_ms: int) -> HeadStart:
        """Fill `part.members` from its checkpoint, and leave the store either valid or empty."""
        head = HeadStart()
        with self._open("state", part, [part.state_topic], bounds, now_ms, self._store_crc) as found:
            if found:
                head.notes = dict(marshal.loads(next(found[1])))
                head.offsets |= found[0]
        if not head.offsets:
            self.store.path.unlink(missing_ok=True)
        (self.path / "state").unlink(missing_ok=True)  # the store is about to change
        with self._open("members", part, list(part.plan.by_topic), bounds, now_ms, lambda: _slots(part)) as found:
            if found and part.remembers:
                groups, sizes = marshal.loads(next(found[1]))
                for group in groups:
                    part.members.intern(group)
                part.members.sizes = sizes
                for data in found[1]:
                    part.members.entries.update(marshal.loads(data))
                head.offsets |= found[0]
        return head

    def save_members(self, part: Partition, mark: Mark) -> None:
        """Call only while the members in memory are the committed ones."""
        if part.plan.remembers:
            entries = iter(part.members.entries.items())
            slices = iter(lambda: dict(itertools.islice(entries, _SLICE)), {})
            contents = itertools.chain([(part.members.groups, part.members.sizes)], slices)
            self._write("members", part, mark, _slots(part), contents)

    def save_state(self, part: Partition, mark: Mark, notes: dict[bytes, bytes]) -> None:
        """Call only while the store is closed, or has no file."""
        self._write("state", part, mark, self._store_crc(), [notes])

    def close(self) -> None:
        self.store.close()
        self._lock.close()

    @contextmanager
    def _open(
        self,
        name: str,
        part: Partition,
        topics: list[str],
        bounds: Bounds,
        now_ms: int,
        subject: Callable[[], list[str]],
    ) -> Iterator[tuple[dict[str, int], Iterator[bytes]] | None]:
        """The offsets and the frames of a checkpoint, if it is whole and still fits the topics."""
        if not (self.path / name).is_file():
            yield None
            return
        with (self.path / name).open("rb") as file:
            whole = int.from_bytes(file.read(4)) == _crc(file)
            file.seek(4)
            frames = iter(lambda: file.read(int.from_bytes(file.read(4))), b"")
            try:
                header = msgspec.json.decode(next(frames, b""), type=_Header) if whole else None
            except msgspec.DecodeError:
                header = None
            if header is None or (header.format, header.python) != (FORMAT, _PYTHON):
                doubt = "it is damaged, or from another release"
            elif not all(_fits(header, topic, part, bounds, now_ms) for topic in topics):
                doubt = "it is too old, or its topics have changed"
            elif header.subject != subject():
                doubt = "the views or the store have changed since"
            else:
                yield {topic: header.mark.bounds[topic][1] for topic in topics}, frames
                return
        log.info("%s: not using the local checkpoint of the %s: %s", part.name, name, doubt)
        yield None

    def _write(self, name: str, part: Partition, mark: Mark, subject: list[str], contents: Iterable[Any]) -> None:
        header = _Header(FORMAT, _PYTHON, mark, {topic: part.host.topic(topic).id for topic in mark.bounds}, subject)
        fresh, crc = self.path / f"{name}.new", 0
        try:
            with fresh.open("wb") as file:
                file.seek(4)
                for data in itertools.chain([msgspec.json.encode(header)], (marshal.dumps(c, 2) for c in contents)):
                    framed = len(data).to_bytes(4) + data
                    crc = zlib.crc32(framed, crc)
                    file.write(framed)
                file.seek(0)
                file.write(crc.to_bytes(4))
            fresh.replace(self.path / name)
        except OSError as error:
            log.warning("%s: cannot write a checkpoint to %s: %s", part.name, self.path, error.strerror)

    def _store_crc(self) -> list[str]:
        if not self.store.path.exists():
            return []
        with self.store.path.open("rb") as file:
            return [str(_crc(file))]


def _fits(header: _Header, topic: str, part: Partition, bounds: Bounds, now_ms: int) -> bool:
    """A checkpoint older than the topic's `delete.retention.ms` may have missed tombstones."""
    info, was = part.host.topic(topic), header.mark.bounds.get(topic)
    recent = info.tombstone_ms is None or now_ms - header.mark.taken_ms < info.tombstone_ms
    same = was is not None and was[0] == bounds[topic][0] and was[1] <= bounds[topic][1]
    return recent and same and header.ids.get(topic) == info.id


def _slots(part: Partition) -> list[str]:
    return [f"rows {part.plan.keeps_rows}", *(f"{view.topic} {bool(view.mark)}" for view in part.plan.views)]


def _crc(file: BinaryIO) -> int:
    crc = 0
    while chunk := file.read(1 << 20):
        crc = zlib.crc32(chunk, crc)
    return crc
