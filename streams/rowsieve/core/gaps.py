"""What users are told when a source has lost records or gained partitions, wherever that comes to light."""

from rowsieve.core.keys import REBUILD
from rowsieve.errors import RowsieveError


def expired_unread(start: int, first: int) -> str:
    return f"offsets {start} to {first - 1} expired before they were read"


def missed_changes(partition: str, cause: str, advice: str = "") -> RowsieveError:
    return RowsieveError(
        f"{partition}: {cause}. The views have missed changes. To go on, start once with `rowsieve run --accept-gap`, "
        "take a new snapshot, and when it has ended run `rowsieve resync --sweep --since <its start>` for each view. "
        f"{advice}".rstrip()
    )


def partial_source(topic: str, number: int, first: int, advice: str = "") -> RowsieveError:
    return RowsieveError(
        f"{topic}[{number}]: the records before offset {first} have expired, so the views would lack the rows that "
        f"have not changed since. Set `sources.{topic}.allow_partial: true`, and take a new snapshot to bring those "
        f"rows in. {advice}".rstrip()
    )


def partitions_added(topic: str) -> RowsieveError:
    return RowsieveError(f"partitions were added to {topic}, so a key's changes may lie on two. {REBUILD}")
