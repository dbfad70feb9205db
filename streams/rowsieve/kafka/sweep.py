"""What must hold before a sweep, which deletes every member that has no source record since a given time."""

from rowsieve.core.binding import Reader
from rowsieve.core.plan import SourcePlan
from rowsieve.errors import BadRecord, UsageError
from rowsieve.kafka.cluster import Place
from rowsieve.kafka.reading import Reading

_FIRST, _LAST = ("first", "first_in_data_collection"), ("last", "last_in_data_collection")


def check_history(source: SourcePlan, reading: Reading, bounds: dict[Place, tuple[int, int]], since_ms: int) -> None:
    """Without row state, a row whose record has expired cannot be told from one that the snapshot did not bring."""
    for place, (first, end) in bounds.items() if not source.keeps_rows else ():
        oldest = next((batch[0] for batch in reading.read_all({place: (first, end)}) if batch), None)
        if first and oldest and oldest.timestamp()[1] > since_ms:
            raise UsageError(
                f"{place[0]}[{place[1]}] has lost its records up to a time after --since, so a sweep could delete rows "
                "that still exist. If that was before the snapshot began, give a later --since; else snapshot again."
            )


def check_snapshot(reader: Reader, reading: Reading, bounds: dict[Place, tuple[int, int]], since_ms: int) -> None:
    """A snapshot of the table must have both begun and ended since then. Each marker reaches only one partition."""
    began, ended, latest_read = [], [], 0
    for batch in reading.read_all(bounds):
        for message in batch:
            try:
                if (value := message.value()) and (decoded := reader.decode(value))[1] == "r":
                    marker, at = decoded[0].source(value).get("snapshot"), message.timestamp()[1]
                    latest_read = max(latest_read, at if marker != "incremental" else 0)
                    began += [at] * (marker in _FIRST)
                    ended += [at] * (marker in _LAST)
            except BadRecord:
                continue
    topic = reader.plan.topic
    if max(ended, default=-1) < max(since_ms, latest_read):
        raise UsageError(
            f"{topic} has no end-of-snapshot marker since then, so a sweep could delete rows that the snapshot has yet "
            "to bring. Wait for it. An incremental snapshot or an empty table sends none: once it has ended, add "
            "--snapshot-complete."
        )
    if began and max([at for at in ended if at < max(ended)], default=-1) < max(began) < since_ms:
        raise UsageError(
            f"the last snapshot of {topic} began before --since, so a sweep would delete the rows that it read first. "
            "Give a time just before it began."
        )
