"""Reading a flat row, whose operation and position are among its fields, in either encoding."""

from collections.abc import Callable, Collection

from rowsieve.core.records.envelope import DELETED, OP, POSITION_FIELDS, is_marked, position, rowless_op
from rowsieve.sql.types import Row

_POSITION_NAMES = [(f"__source_{field}", f"__{field}") for field in POSITION_FIELDS[:-1]]
_TIME = "__source_ts_ms"  # `__ts_ms` is the connector's time, not the database's

FLAT_FIELDS = frozenset((DELETED, OP, _TIME, *(name for pair in _POSITION_NAMES for name in pair)))
"""What `change_reader` reads."""


def change_reader(names: Collection[str]) -> Callable[[Row], tuple[str, int]]:
    """From a row that has no more than these fields to its operation and position."""
    pairs = [pair if set(pair) & set(names) else None for pair in _POSITION_NAMES]
    placed = frozenset(name for pair in pairs if pair for name in pair)

    def change(row: Row) -> tuple[str, int]:
        get = row.get
        op = get(OP)
        if (mark := get(DELETED)) is not None and mark != "false" and is_marked(mark):
            op = "d"
        elif op is None:
            op = "u"
        elif op not in ("u", "c", "r"):
            op = rowless_op(op)
        if placed.isdisjoint(row):
            return op, position(None, None, None, None, None, get(_TIME))
        lsn, file, pos, scn, snapshot = (pair and get(pair[0], get(pair[1])) for pair in pairs)
        return op, position(lsn, file, pos, scn, snapshot, get(_TIME))

    return change
