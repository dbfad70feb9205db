"""Runs a plan's tasks in one process, with no broker: letters are delivered at once, and each step is a commit."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Self

from rowsieve.core.binding import Reader
from rowsieve.core.plan import Plan
from rowsieve.core.ports import Host, Message, TopicInfo, Write
from rowsieve.core.records import Schemas
from rowsieve.core.task import Task
from rowsieve.disk.store import scratch_store


class _NoHistory:
    def bounds(self, topics: Sequence[str], partition: int) -> dict[str, tuple[int, int]]:
        return dict.fromkeys(topics, (0, 0))

    def read(self, partition: int, spans: Mapping[str, tuple[int, int]]) -> Iterator[Sequence[Message]]:
        return iter(())


class LocalRun:
    """A first run over records that the caller supplies. It keeps its state in a temporary folder."""

    def __init__(
        self, plan: Plan, schemas: Schemas, partitions: Mapping[str, int], now: int, emit: Callable[[list[Write]], None]
    ) -> None:
        """`partitions` has each source's partition count, and `now` is in microseconds."""
        self._now = now
        self._emit = emit
        self._stores = ExitStack()
        host = Host({topic: TopicInfo(count) for topic, count in partitions.items()}, _NoHistory(), scratch_store)
        self.tasks: dict[tuple[str, int], Task] = {}
        for topic, source in plan.sources.items():
            reader = Reader(source, schemas)
            for number in range(partitions[topic]):
                task = Task(plan, reader, number, host, self._stores.enter_context(scratch_store()))
                self.tasks[topic, number] = task
                for _ in task.restore(now):
                    pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stores.close()

    def feed(self, messages: Sequence[Message]) -> None:
        """Handle records of any sources and partitions, and all that follows from them."""
        batches = defaultdict(list)
        for message in messages:
            batches[message.topic(), message.partition()].append(message)
        for place, batch in batches.items():
            if task := self.tasks.get(place):
                task.receive(batch)
        self._settle()

    def finish(self, now: int | None = None) -> None:
        """There is no more input: let waiting records go on, and then move the clock to `now`."""
        self._settle()
        while held := {task: task.backlog for task in self.tasks.values() if task.backlog}:
            self._settle()
            if all(task.backlog == backlog for task, backlog in held.items()):
                min(held, key=lambda task: task.toast.waiting_since or 0).toast.give_up()
                self._settle()
        if now is not None:
            self._now = now
            self._settle()

    def _settle(self) -> None:
        for task in self.tasks.values():
            task.toast.ask_again()
        active = True
        while active:
            active = False
            for task in self.tasks.values():
                try:
                    active |= task.step(self._now) or bool(task.part.ledger.jobs)
                finally:
                    self._emit(task.take_writes())
                for place, letters in task.take_letters().items():
                    self.tasks[place].receive_mail(letters)
                    active = True
                task.part.store.changes.clear()
                task.committed()
