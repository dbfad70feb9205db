"""How large a condition may be, and the stack that the largest one needs."""

import sys
from collections.abc import Callable
from functools import wraps
from threading import RLock
from typing import ParamSpec, TypeVar

MAX_CHARACTERS = 10_000_000
MAX_LIST_ITEMS = 200_000
MAX_TERMS = 10_000  # in one chain of AND or OR
MAX_DEPTH = 2_000  # operators applied to one another's results, as in a + b + c
MAX_NESTING = 200  # brackets, calls, CASE and NOT
MAX_NODES = 200_000  # in the typed tree, where a list of literals is one
MAX_TEXT = 50_000_000  # characters in a text that a function builds

_FRAMES = 12 * MAX_DEPTH + 50 * MAX_NESTING
_LOCK = RLock()
P = ParamSpec("P")
T = TypeVar("T")


def deep(function: Callable[P, T]) -> Callable[P, T]:
    """Lets `function` recurse over the deepest tree that the limits allow."""

    @wraps(function)
    def with_room(*args: P.args, **kwargs: P.kwargs) -> T:
        with _LOCK:
            usual = sys.getrecursionlimit()
            sys.setrecursionlimit(max(usual, _FRAMES))
            try:
                return function(*args, **kwargs)
            finally:
                sys.setrecursionlimit(usual)

    return with_room
