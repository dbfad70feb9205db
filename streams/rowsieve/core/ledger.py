"""What a partition records about itself in its state topic, in the same transaction as its output.

Format 1. Three JSON records, under keys that start with a zero byte. Every other key in the topic is row state.
"""

from typing import TypeVar

import msgspec
from msgspec import Struct, field

from rowsieve.errors import RowsieveError

FORMAT = 1
NOTE = b"\x00"
LEDGER = NOTE + b"ledger"
PROGRESS = NOTE + b"progress"
CUT = NOTE + b"cut"


class Versioned(Struct, kw_only=True):
    format: int = FORMAT


class Watermark(Struct, omit_defaults=True):
    """A truncate. Changes that the source made before it are void."""

    position: int  # not positive where the connector gives none
    source_ms: int
    own: bool = False  # it arrived on this partition, so offsets order it too


class Truncate(Struct, tag="truncate"):
    mark: Watermark
    template: bytes  # the truncate's own record, the model for the deletes
    cursor: bytes = b""


class BuildRows(Struct, tag="build-rows"):
    offset: int | None = None  # the next source offset; None until the views have lent their rows


class DropRows(Struct, tag="drop-rows"):
    pass


class Repair(Struct, tag="repair", omit_defaults=True):
    views: list[str]
    resend: list[str] = []  # of `views`, those whose members are written again even if nothing changed
    empty: str | None = None  # first delete the members that match this condition
    sweep: int | None = None  # rows with no source record since this time, in milliseconds, are gone
    requested: bool = False
    view_ends: dict[str, int] | None = None  # fixed before `empty` deletes what may be a row's only copy
    cursor: bytes = b""
    failures: int = 0


class ProvideAgain(Struct, tag="provide-again"):
    link: str
    cursor: bytes = b""


Job = Truncate | BuildRows | DropRows | Repair | ProvideAgain


class ViewEntry(Struct, omit_defaults=True):
    rules: str  # the fingerprint of the rules that this partition of the view reflects
    shape: str
    topic_id: str = ""
    first_offset: int = 0
    all_tables: str = ""  # a digest of the columns that `all_tables` names, if it applied
    swept: int = 0  # source records older than this, in milliseconds, are of rows that are gone
    unsure: bool = False  # members may have been forgotten
    inexact: int = 0  # changes that the view missed


class Ledger(Versioned):
    """Written when it changes."""

    generation: int = 0
    topology: str = ""  # a digest of the rules as written, which tells two generations apart
    source_id: str = ""
    partitions: int = 0
    key_prefix: bytes | None = None
    key_fields: tuple[str, ...] = ()
    declared_key: tuple[str, ...] = ()
    partial: bool = False  # some of the source's history was never read
    watermark: Watermark | None = None
    start: int = 0  # the offset after the last truncate on this partition
    rows: bool = False
    views: dict[str, ViewEntry] = field(default_factory=dict)
    links: dict[str, bool] = field(default_factory=dict)  # those that it provides for, and whether it said "ready"
    jobs: list[Job] = field(default_factory=list)


class Progress(Versioned):
    """Written last in every commit."""

    offset: int = 0
    inbox: int = 0
    now: int = 0  # microseconds; the partition's clock, which never steps back
    busy: bool = False
    members: dict[str, int] | None = None
    inexact: dict[str, int] = field(default_factory=dict)
    remarks: dict[str, int] = field(default_factory=dict)  # "<remark> <view>" to its number of rows


class Cut(Versioned):
    """Offsets at which the source and its views agree, written on request."""

    offset: int
    inbox: int
    now: int
    ends: dict[str, int]
    ledger: Ledger


Note = TypeVar("Note", bound=Versioned)


def decode(kind: type[Note], data: bytes, topic: str) -> Note:
    try:
        if (found := msgspec.json.decode(data, type=Versioned).format) > FORMAT:
            raise RowsieveError(
                f"{topic} holds state of format {found}, and this release reads up to {FORMAT}. Upgrade Rowsieve."
            )
        return msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError:
        raise RowsieveError(
            f"{topic} holds a record that Rowsieve did not write. Give the topology a `name` of its own."
        ) from None


encode = msgspec.json.encode
