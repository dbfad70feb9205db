"""Message keys: their short form in state, the guard on their schema, and keys for tables that have none."""

from rowsieve.core.partition import Partition
from rowsieve.core.records import Layout, key_shape, schema_id
from rowsieve.errors import BadRecord, RowsieveError

REBUILD = (
    "Take a new snapshot into a new source topic (change the connector's `topic.prefix`), "
    "and point the topology's views at it and at new topics."
)
_NEXT_FIELD = b',"'  # within a text, the quote would be escaped
_COMMA = ord(",")


class Keys:
    def __init__(self, part: Partition) -> None:
        self._part = part
        self._prefix, self._cut = b"", -1  # no key passes until the first has been checked
        self._further = -1  # how many fields follow a JSON key's first

    def shorten(self, key: bytes | None) -> bytes:
        """Check a key's schema against the partition's, and cut off what all keys share."""
        if key is None:
            raise BadRecord(
                f"it has no key. If the table has none, name its identifying columns in "
                f"`sources.{self._part.plan.topic}.key`."
            )
        short = key.removeprefix(self._prefix)
        if len(key) - len(short) == self._cut:
            further = self._further
            if further < 0 or (short.count(_NEXT_FIELD) if _COMMA in short else 0) == further:
                return short
        return self._check(key)

    def _check(self, key: bytes) -> bytes:
        part, ledger = self._part, self._part.ledger
        prefix, fields = key_shape(key)
        if ledger.key_prefix is None:
            ledger.key_prefix, ledger.key_fields = prefix, fields
        if ledger.key_prefix and not prefix:
            raise BadRecord("its key is not in the encoding of the topic's other keys.")
        if ledger.key_prefix and (prefix, fields) != (ledger.key_prefix, ledger.key_fields):
            raise RowsieveError(
                f"{part.name}: the key's schema has changed, so one row's changes may now lie under two keys and on "
                f"two partitions. {REBUILD}"
            )
        part.reader.publish("key", schema_id(key) if prefix else None)
        self._prefix, self._cut = ledger.key_prefix, len(ledger.key_prefix)
        self._further = len(fields) - 1 if self._prefix and not schema_id(key) else -1
        return key[len(self._prefix) :]

    def build(self, layout: Layout, value: bytes, op: str) -> tuple[bytes | None, bytes | None]:
        """For a declared key: the row's key, and the one that it had before an update, if that differs."""
        columns = self._part.plan.built_key
        before = layout.build_key(value, columns, "before") if op in ("u", "d") and not layout.flat else None
        if op == "d" and not layout.flat:
            return before, None
        key = layout.build_key(value, columns)
        return key, before if before != key else None
