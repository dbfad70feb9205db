"""Equality and order, where Python's own differ from SQL's, and the tokens that stand for equal values."""

import operator
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from rowsieve.errors import EvaluationError
from rowsieve.sql.types import FLOATS, Kind, SqlType
from rowsieve.sql.values.calendar import span
from rowsieve.sql.values.documents import json_key
from rowsieve.sql.values.numbers import EXACT, numeric_text

Key = Callable[[Any], Any]
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
WITH_NAN = (Kind.NUMERIC, *FLOATS)


def same(value: Any) -> Any:
    return value


def unpadded(text: str) -> str:
    return text.rstrip(" ")


def _nan_last(number: Any) -> tuple[int, Any]:
    return (0, number) if number == number else (1, 0)


_KEYS: dict[Kind, Key] = {Kind.CHAR: unpadded, Kind.INTERVAL: span, Kind.JSON: json_key}
_KEYS |= dict.fromkeys(WITH_NAN, _nan_last)


def key_for(type_: SqlType, op: str = "=") -> Key:
    """Maps values to hashable ones that Python's `op` compares as SQL does. `same` where none is needed."""
    if type_.element is not None:
        key = key_for(type_.element, op)
        return lambda items: tuple([(1,) if item is None else (0, key(item)) for item in items])
    if type_.kind is Kind.ENUM and op not in ("=", "<>"):
        ranks = {label: rank for rank, label in enumerate(type_.labels)}

        def rank(label: str) -> int:
            if label not in ranks:
                raise EvaluationError("a value is not among its enum's labels, so it has no order; declare them all")
            return ranks[label]

        return rank
    return _KEYS.get(type_.kind, same)


def canonical(key: Any) -> str:
    """One text for all equal keys, and another for any other. Fingerprints and tokens store it."""
    if isinstance(key, str):
        return f"s{len(key)}:{key}"
    if isinstance(key, int):
        return f"n{key:d};"
    if isinstance(key, tuple):
        return "(" + "".join([canonical(part) for part in key]) + ")"
    if isinstance(key, bytes):
        return f"x{key.hex()};"
    if isinstance(key, float):
        key = Decimal(repr(key))
    return "_" if key is None else f"n{numeric_text(EXACT.normalize(key))};"


def canonical_for(type_: SqlType) -> Callable[[Any], str]:
    """The same from a value, and the same for equal numbers of different types."""
    if type_.element is not None:
        each = canonical_for(type_.element)
        return lambda items: "(" + "".join(["_" if item is None else each(item) for item in items]) + ")"
    key = key_for(type_)
    return canonical if key in (same, _nan_last) else lambda value: canonical(key(value))


def tokenizer(types: Sequence[SqlType]) -> Callable[..., bytes]:
    """From a tag and a value for each of the first types, none NULL, to their token."""
    writers = [canonical_for(type_) for type_ in types]

    def token(tag: str, *values: Any) -> bytes:
        parts = [write(value) for write, value in zip(writers, values, strict=False)]
        return (tag + "".join(parts)).encode(errors="surrogatepass")

    return token
