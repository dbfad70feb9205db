"""Letters between partitions. Each source has an inbox topic, partitioned like it and read by the same owners.

Format 1: a record is the MessagePack array `[1, [letter, ...]]`, and a letter is an array that starts with its tag.
Letters from one sender arrive in order, and reading one twice does no harm.
"""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct

from rowsieve.errors import RowsieveError

FORMAT = 1
_PER_RECORD = 2000


class _Letter(Struct, array_like=True):
    pass


class Truncated(_Letter, tag=1):
    position: int
    source_ms: int
    template: bytes


class Resync(_Letter, tag=2):
    view: str
    empty: str | None = None
    sweep: int | None = None


class CutWanted(_Letter, tag=3):
    pass


class RowWanted(_Letter, tag=4):
    change: bytes
    partition: int
    timestamp: int


class RowHanded(_Letter, tag=5):
    change: bytes
    partition: int
    record: bytes | None  # None: the sender has read all that it can, and has no such row


class Provide(_Letter, tag=6):
    token: bytes
    partition: int
    present: bool


class Subscribe(_Letter, tag=7):
    token: bytes
    partition: int
    wanted: bool


class Answer(_Letter, tag=8):
    token: bytes
    present: bool


class Providing(_Letter, tag=9):
    """A partition starts afresh on a link (`ready` is false), or has sent all that it had."""

    link: bytes
    partition: int
    partitions: int
    ready: bool


Letter = Truncated | Resync | CutWanted | RowWanted | RowHanded | Provide | Subscribe | Answer | Providing

_decoder = msgspec.msgpack.Decoder(tuple[int, list[Letter]])


def seal(letters: Sequence[Letter]) -> Iterator[bytes]:
    """Pack letters into records. One that carries a source record ends its record, to bound the size."""
    start = 0
    for end, letter in enumerate(letters, 1):
        if end == len(letters) or end - start == _PER_RECORD or isinstance(letter, Truncated | RowHanded):
            yield msgspec.msgpack.encode((FORMAT, letters[start:end]))
            start = end


def unseal(data: bytes, place: str) -> list[Letter]:
    try:
        version, letters = _decoder.decode(data)
    except msgspec.DecodeError:
        version, letters = None, []
    if version != FORMAT:
        raise RowsieveError(
            f"{place}: this record is from a later release of Rowsieve, or not from Rowsieve at all. "
            "Upgrade this worker, and let nothing else write to the topic."
        )
    return letters
