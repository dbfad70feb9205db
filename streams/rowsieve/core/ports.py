"""What the core needs from whoever runs it: records, a sorted store, and a way to read topics again."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

Headers = list[tuple[str, bytes | None]]

Write = tuple[str, bytes | None, bytes | None, int, int, Headers | None]
"""Topic, value, key, partition, timestamp and headers."""

Steps = Iterator[bool]
"""Long work, cut up. It may be committed or dropped at each yield, and yields False while it only waits."""

STEP = 1000
"""How many rows one step handles."""


class Message(Protocol):
    """confluent-kafka's own message type fits, so nothing is copied on the way in."""

    def topic(self) -> str: ...
    def partition(self) -> int: ...
    def offset(self) -> int: ...
    def key(self) -> bytes | None: ...
    def value(self) -> bytes | None: ...
    def headers(self) -> Headers | None: ...
    def timestamp(self) -> tuple[int, int]: ...


class Store(Protocol):
    """A sorted map on disk, for keys of up to 500 bytes. Changes are lost unless committed."""

    def get(self, key: bytes) -> bytes | None: ...
    def put(self, key: bytes, value: bytes) -> None: ...
    def delete(self, key: bytes) -> bool: ...
    def commit(self) -> None: ...

    def scan(self, prefix: bytes, after: bytes = b"", limit: int = STEP) -> list[tuple[bytes, bytes]]:
        """The first entries whose keys start with `prefix` and sort after `after`."""


class History(Protocol):
    """Reads what topics hold."""

    def bounds(self, topics: Sequence[str], partition: int) -> dict[str, tuple[int, int]]:
        """Each topic's first offset and its end, counting open transactions."""

    def read(self, partition: int, spans: Mapping[str, tuple[int, int]]) -> Iterator[Sequence[Message]]:
        """The committed records within each topic's span. An empty batch means that none has arrived yet."""


@dataclass(frozen=True)
class TopicInfo:
    partitions: int
    id: str = ""  # changes when the topic is deleted and created again
    max_bytes: int = 2**31
    tombstone_ms: int | None = None  # how long a compacted topic keeps tombstones


@dataclass(frozen=True)
class Host:
    """The surroundings that all of a run's tasks share."""

    topics: Mapping[str, TopicInfo]  # every source; views and internal topics too, where they are real
    history: History
    scratch: Callable[[], AbstractContextManager[Store]]
    generation: int = 0
    topology: str = ""  # the digest of the rules of that generation
    described: Mapping[tuple[str, int], int] = field(default_factory=dict)  # the ends when the schemas were read
    accept_gap: bool = False
    released: frozenset[str] = frozenset()  # views that may stop being bound by `all_tables`

    def topic(self, name: str) -> TopicInfo:
        return self.topics.get(name) or TopicInfo(0)
