"""A cache that input cannot grow without limit."""

from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

LIMIT = 512


class Bounded(dict[K, V]):
    """Makes each value when it is first asked for, and forgets the oldest once it is full."""

    def __init__(self, make: Callable[[K], V]) -> None:
        super().__init__()
        self._make = make

    def __missing__(self, key: K) -> V:
        value = self._make(key)
        if len(self) >= LIMIT:
            del self[next(iter(self))]
        self[key] = value
        return value
