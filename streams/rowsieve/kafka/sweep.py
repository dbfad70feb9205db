"""What must hold before a sweep, which deletes every member that has no source record since a given time."""

import math

from rowsieve.core.binding import Reader
from rowsieve.core.plan import SourcePlan
from rowsieve.errors import BadRecord, UsageError
from rowsieve.kafka.cluster import Place
from rowsieve.kafka.reading import Reading

_FIRST, _LAST = ("first", "first_in_data_collection"), ("last", "last_in_data_collection")


def check_history(
    source: SourcePlan, view: str, reading: Reading, bounds: dict[Place, tuple[int, int]], since_ms: int
) -> None:
    """Without row state, a row whose record has expired cannot be told from one that the snapshot did not bring.

    A view keeps its source's timestamps, so it shows whether a member had such a record. Call it once caught up.
    """
    for place, (first, end) in bounds.items():
        if first and not source.keeps_rows and _forgotten(source, view, reading, place, (first, end), since_ms):
            raise UsageError(
                f"{place[0]}[{place[1]}] has lost records from after --since, so a sweep could delete rows that still "
                "exist. If they were from before the snapshot began, give a later --since; else snapshot again."
            )


def _forgotten(
    source: SourcePlan, view: str, reading: Reading, place: Place, span: tuple[int, int], since_ms: int
) -> set[bytes | None]:
    """The members that were last written since then, and have no record left in this partition of the source."""
    oldest_ms = next((batch[0].timestamp()[1] for batch in reading.read_all({place: span}) if batch), math.inf)
    until_ms = oldest_ms - 1 if source.built_key else oldest_ms  # the source's records do not carry a built key
    keys: set[bytes | None] = set()
    for batch in reading.read(place[1], reading.bounds([view], place[1])) if since_ms <= until_ms else ():
        for message in batch:
            if message.value() and since_ms <= message.timestamp()[1] <= until_ms:
                keys.add(message.key())
            else:
                keys.discard(message.key())
    for batch in reading.read_all({place: span}) if keys else ():
        keys.difference_update(message.key() for message in batch)
    return keys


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
