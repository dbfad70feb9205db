"""The state of one source partition, and the writes that it has yet to hand over."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rowsieve.core.binding import Reader
from rowsieve.core.ledger import Ledger, Progress
from rowsieve.core.mail import Letter
from rowsieve.core.members import NOWHERE, Members, Slots
from rowsieve.core.plan import Plan, ViewPlan
from rowsieve.core.ports import Headers, Host, Steps, Store, Write
from rowsieve.core.records import Layout
from rowsieve.core.rows import LoggedStore, RowTable
from rowsieve.errors import BadRecord, RowsieveError

log = logging.getLogger(__name__)

_REPORT_MS = 5000


class Hold(Exception):
    """The record cannot be handled yet. It stays first in line."""


@dataclass(slots=True)
class Change:
    """A record of one row: live from the source, or read again from state or history."""

    key: bytes
    short: bytes  # the key without the prefix that all keys share
    value: bytes
    layout: Layout
    op: str
    position: int
    timestamp: int
    headers: Headers | None
    live: bool = True
    offset: int = -1
    borrowed: bool = False  # `value` is another row's record, there only as the model for a delete


@dataclass
class Tally:
    """Counts since the last commit."""

    events: int = 0
    guesses: int = 0
    dead_letters: int = 0
    move_ins: defaultdict[int, int] = field(default_factory=lambda: defaultdict(int))
    move_outs: defaultdict[int, int] = field(default_factory=lambda: defaultdict(int))


class Partition:
    def __init__(self, plan: Plan, reader: Reader, number: int, host: Host, store: Store) -> None:
        self.topology = plan
        self.spec = plan.spec
        self.plan = reader.plan
        self.reader = reader
        self.number = number
        self.host = host
        self.name = f"{self.plan.topic}[{number}]"
        self.partitions = host.topics[self.plan.topic].partitions
        self.state_topic = plan.spec.state_topic(self.plan.topic)

        self.ledger = Ledger()
        self.progress = Progress()
        self.members = Members(sum(2 if view.mark else 1 for view in self.plan.views))
        self.remembers = self.plan.remembers
        self.unsure: Slots = NOWHERE  # views that may hold a key which `members` does not know of
        self.disk = store
        self.store = LoggedStore(store)
        self.rows = RowTable(self.store)
        self.remarks: Counter[str] = Counter()

        self.writes: list[Write] = []
        self.letters: defaultdict[tuple[str, int], list[Letter]] = defaultdict(list)
        self.tally = Tally()
        self.dirty = False
        self.commits = 0
        self.restored = 0  # records read to restore it
        self._last_warning = 0

    @property
    def now_ms(self) -> int:
        return self.progress.now // 1000

    def send(self, source: str, partition: int, letter: Letter) -> None:
        self.letters[source, partition].append(letter)

    def send_to_others(self, letter: Letter) -> None:
        for number in range(self.partitions):
            if number != self.number:
                self.send(self.plan.topic, number, letter)

    def await_commit(self) -> Steps:
        """Wait until all that was written so far can be read back."""
        self.dirty, seen = True, self.commits
        while self.commits == seen:
            yield False

    def reporter(self, text: str) -> Callable[..., None]:
        """For a long job: a function that logs `text` with the figures it is given, every few seconds."""
        due = self.now_ms + _REPORT_MS

        def report(*figures: int) -> None:
            nonlocal due
            if self.now_ms > due:
                due = self.now_ms + _REPORT_MS
                log.info("%s: %s", self.name, text % figures)

        return report

    def full_key(self, short: bytes) -> bytes:
        return (self.ledger.key_prefix or b"") + short

    def short_key(self, key: bytes) -> bytes:
        return key.removeprefix(self.ledger.key_prefix or b"")

    def deletion(self, short: bytes, template: bytes) -> Change:
        """A delete that no record of the row stands for."""
        layout = self.reader.decode(template)[0]
        return Change(self.full_key(short), short, template, layout, "d", 0, self.now_ms, None, False, borrowed=True)

    def reject(
        self,
        fault: BadRecord,
        views: Sequence[ViewPlan],
        offset: int,
        record: tuple[bytes | None, bytes | None, Headers | None],
    ) -> None:
        """Stop at a bad record, or write it to the dead-letter topic. `offset` is -1 for a row read from state."""
        place = f"topic {self.plan.topic}, partition {self.number}"
        place += f", offset {offset}" if offset >= 0 else ", a row that was judged again"
        if self.spec.on_error == "stop":
            raise RowsieveError(
                f"{place}: {fault}\nNothing from this record on was committed. Mend the cause and start again, "
                "or set `on_error: dead_letter` to go on without it."
            ) from None
        key, value, headers = record
        cause = {
            "error": str(fault),
            "topic": self.plan.topic,
            "partition": str(self.number),
            "offset": str(offset),
            "views": ",".join(view.topic for view in views),
        }
        headers = [*(headers or ()), *((f"rowsieve.{name}", text.encode()) for name, text in cause.items())]
        self.writes.append((self.spec.dead_letter_topic, value, key, 0, self.now_ms, headers))
        self.tally.dead_letters += 1
        for view in views:
            self.ledger.views[view.topic].inexact += 1
        if self.now_ms >= self._last_warning + 10_000:
            self._last_warning = self.now_ms
            log.warning(
                "%s: %s\nThe record went to %s, and these views are now inexact: %s. To recover, mend the cause, have "
                "the source send the row again (update it, or take an incremental snapshot), and run "
                "`rowsieve resync`.",
                place,
                fault,
                self.spec.dead_letter_topic,
                cause["views"] or "those that read this table in a subquery",
            )
