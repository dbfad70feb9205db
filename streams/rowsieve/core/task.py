"""One source partition at work. Its host hands it records, lets it take steps, and commits what it wrote.

A task never undoes anything. When a transaction aborts, the host drops the task and restores a new one.
"""

from collections.abc import Callable, Sequence

from rowsieve.core import ledger, mail, restore, truncate
from rowsieve.core.adopt import adopt_rules, check_source
from rowsieve.core.binding import Reader
from rowsieve.core.intake import Intake
from rowsieve.core.ledger import BuildRows, DropRows, Job, ProvideAgain, Repair, Truncate
from rowsieve.core.links import Home
from rowsieve.core.partition import Partition, Tally
from rowsieve.core.plan import Plan
from rowsieve.core.ports import Host, Message, Steps, Store, Write
from rowsieve.core.repair import Repairer
from rowsieve.core.rescan import Rescan
from rowsieve.core.restore import Bounds, HeadStart
from rowsieve.core.settle import Settler
from rowsieve.core.toast import Toast


class Task:
    def __init__(self, plan: Plan, reader: Reader, number: int, host: Host, store: Store) -> None:
        self.part = part = Partition(plan, reader, number, host, store)
        self.toast = Toast(part)
        self.notes: dict[bytes, bytes] = {}  # the ledger and the progress, as last committed
        self._taken: dict[bytes, bytes] = {}
        self.at_end = False  # the host says so once it has handed over all that the source holds
        self.cut_wanted = False
        self._settler = Settler(part)
        self._home = Home(part)
        self._intake = Intake(part, self._settler, self.toast)
        self._job: Steps | None = None
        self._unsettled = True
        self._complete_at = host.described.get((part.plan.topic, number), 0)  # from here on a provider is ready

    def restore(
        self, now: int, committed: int | None = None, head_start: Callable[[Bounds], HeadStart] | None = None
    ) -> Steps:
        """Load the state, and compare it with the topics and the rules. `committed` is the group's offset."""
        part, views = self.part, list(self.part.plan.by_topic)
        bounds = part.host.history.bounds([part.plan.topic, part.state_topic, *views], part.number)
        head = head_start(bounds) if head_start else HeadStart()
        spans = {topic: (head.offsets.get(topic, first), end) for topic, (first, end) in bounds.items()}
        self.notes = head.notes
        yield from restore.load_state(part, spans[part.state_topic], self.notes)
        self._taken = dict(self.notes)
        fresh = not part.ledger.partitions
        check_source(part, bounds[part.plan.topic], committed, now)
        if part.remembers:
            yield from restore.load_members(part, {topic: spans[topic] for topic in views})
        part.progress.now = max(part.progress.now, now)
        adopt_rules(part, self._settler.index, bounds, fresh)
        part.dirty = True

    @property
    def backlog(self) -> int:
        return len(self._intake.backlog)

    @property
    def busy(self) -> bool:
        """Whether the views may yet change without further input."""
        part = self.part
        unready = not all(part.ledger.links.values())
        return bool(part.ledger.jobs or unready or (self._unsettled and part.plan.dynamic))

    def receive(self, messages: Sequence[Message]) -> None:
        self._intake.backlog += messages

    def passed(self, offset: int) -> None:
        """Nothing before `offset` is still to come. Transaction markers and compaction leave such holes."""
        if not self._intake.backlog and not self.part.ledger.jobs and offset > self.part.progress.offset:
            self.part.progress.offset, self.part.dirty = offset, True

    def receive_mail(self, letters: Sequence[mail.Letter]) -> None:
        """Letters are never held up by a job: whatever is long about them is queued."""
        part = self.part
        part.dirty = self._unsettled = True
        for letter in letters:
            match letter:
                case mail.Answer():
                    self._settler.index.answered(letter)
                case mail.Provide() | mail.Subscribe():
                    self._home.receive(letter)
                case mail.Providing():
                    self._home.providing(letter)
                case mail.Truncated():
                    truncate.accept(part, letter)
                case mail.RowWanted():
                    self.toast.wanted(letter, self.at_end and not self.backlog and not part.ledger.jobs)
                case mail.RowHanded():
                    self.toast.handed(letter)
                case mail.Resync(view, empty, sweep):
                    part.ledger.jobs.append(Repair([view], [] if sweep else [view], empty, sweep, requested=True))
                case mail.CutWanted():
                    self.cut_wanted = True

    def step(self, now: int) -> bool:
        """Do a bounded piece of work: of a job, else of the backlog and of rows to revisit. False if there was none."""
        part = self.part
        part.progress.now = max(part.progress.now, now)
        if part.ledger.jobs:
            return self._step_job()
        worked = bool(self._intake.backlog) and self._intake.run()
        if part.plan.dynamic and not part.ledger.jobs:
            self._unsettled = self._home.step() | self._settler.step()
            part.dirty |= self._unsettled or part.progress.busy != self.busy
            for provision in part.plan.provisions if part.progress.offset >= self._complete_at else ():
                if not part.ledger.links[provision.link.id.hex()]:
                    self._settler.index.announce(provision.link, ready=True)
            worked |= self._unsettled
        return worked

    def _step_job(self) -> bool:
        part = self.part
        job, self._job = self._job or self._run(part.ledger.jobs[0]), None  # one that raises starts again
        worked = next(job, None)
        if worked is None:
            del part.ledger.jobs[0]
        else:
            self._job = job
        part.dirty |= worked is not False
        return worked is not False

    def _run(self, job: Job) -> Steps:
        part = self.part
        match job:
            case DropRows():
                yield from part.rows.drop()
            case BuildRows():
                yield from Rescan(part, self._settler, self.toast, part.rows).build(job)
            case ProvideAgain():
                yield from self._settler.index.provide_again(job)
            case Truncate():
                yield from self._with_members(truncate.run(part, self._settler, job))
            case Repair():
                yield from self._with_members(Repairer(part, self._settler, self.toast, job).run())

    def _with_members(self, steps: Steps) -> Steps:
        """With `state: none`, the members are read from the views for as long as a job needs them."""
        part = self.part
        if not part.plan.remembers:
            yield from part.await_commit()
            part.members.clear()
            yield from restore.load_members(part, part.host.history.bounds(list(part.plan.by_topic), part.number))
            part.remembers = True
        yield from steps
        if not part.plan.remembers:
            part.remembers = False
            part.members.clear()

    def take_writes(self) -> list[Write]:
        """The records for views and the dead-letter topic."""
        writes, self.part.writes = self.part.writes, []
        return writes

    def take_letters(self) -> dict[tuple[str, int], list[mail.Letter]]:
        """The letters to send, by source and partition."""
        letters = dict(self.part.letters)
        self.part.letters.clear()
        return letters

    def take_state(self, cut_ends: dict[str, int] | None = None) -> list[Write]:
        """The records for the state topic that end a commit. The progress comes last."""
        part, progress = self.part, self.part.progress
        counts = part.members.counts()
        progress.members = {view.topic: counts[view.index] for view in part.plan.views} if part.plan.remembers else None
        progress.inexact = {topic: entry.inexact for topic, entry in part.ledger.views.items() if entry.inexact}
        progress.remarks, progress.busy = dict(+part.remarks), self.busy
        changes, part.store.changes = part.store.changes, {}
        if (encoded := ledger.encode(part.ledger)) != self.notes.get(ledger.LEDGER):
            changes[ledger.LEDGER] = self._taken[ledger.LEDGER] = encoded
        if cut_ends is not None and self.cut_wanted and not part.ledger.jobs:
            self.cut_wanted = False
            cut = ledger.Cut(progress.offset, progress.inbox, progress.now, cut_ends, part.ledger)
            changes[ledger.CUT] = ledger.encode(cut)
        changes[ledger.PROGRESS] = self._taken[ledger.PROGRESS] = ledger.encode(progress)
        topic, number, now = part.state_topic, part.number, part.now_ms
        return [(topic, value, key, number, now, None) for key, value in changes.items()]

    def committed(self) -> Tally:
        """All that was taken is durable. Returns what the commit covered."""
        part = self.part
        part.disk.commit()
        part.commits += 1
        self.notes = dict(self._taken)
        part.dirty = self.cut_wanted and not part.ledger.jobs
        tally, part.tally = part.tally, Tally()
        return tally

    def close(self) -> None:
        """Drop a job that is under way, and with it its scratch store and its reads."""
        self._job = None
