"""Which views hold each key of one partition.

A key costs one dictionary entry however many views there are. Its value is a single integer: the source position of
the row's last change, shifted, plus the number of an interned set of slots. Where row state has the position, it is 0
here, and the integer costs nothing.
"""

from collections import Counter

Slots = frozenset[int]
"""The views that hold a key, by index. `~index` beside an index says that the row is marked as deleted there."""

NOWHERE: Slots = frozenset()


class Members:
    def __init__(self, slots: int) -> None:
        self.entries: dict[bytes, int] = {}
        self.shift = min(slots, 32)
        self.groups: list[Slots] = []
        self.sizes: list[int] = []
        self.mask = (1 << self.shift) - 1
        self._numbers: dict[Slots, int] = {}

    def held(self, key: bytes) -> Slots:
        entry = self.entries.get(key)
        return NOWHERE if entry is None else self.groups[entry & self.mask]

    def position(self, key: bytes) -> int:
        return self.entries[key] >> self.shift

    def set(self, key: bytes, slots: Slots, position: int) -> None:
        entry = self.entries.get(key)
        if entry is not None:
            self.sizes[entry & self.mask] -= 1
        if slots:
            number = self._numbers.get(slots)
            if number is None:
                number = self.intern(slots)
            self.sizes[number] += 1
            self.entries[key] = position << self.shift | number
        elif entry is not None:
            del self.entries[key]

    def intern(self, slots: Slots) -> int:
        number = self._numbers[slots] = len(self.groups)
        self.groups.append(slots)
        self.sizes.append(0)
        return number

    def counts(self) -> Counter[int]:
        """The number of members by view index."""
        counts: Counter[int] = Counter()
        for slots, size in zip(self.groups, self.sizes, strict=True):
            for slot in slots if size else ():
                counts[slot] += size
        return counts

    def clear(self) -> None:
        self.entries.clear()
        self.sizes = [0] * len(self.groups)
