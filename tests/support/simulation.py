"""The core's tasks on topics in memory, with a seeded schedule of deliveries, steps, commits and crashes."""

import json
import random
from collections import defaultdict
from contextlib import ExitStack, suppress

from rowsieve.config import load
from rowsieve.core import mail
from rowsieve.core.binding import Reader
from rowsieve.core.planner import make_plan
from rowsieve.core.ports import Host, TopicInfo
from rowsieve.core.records import describe
from rowsieve.core.task import Task
from rowsieve.disk.store import scratch_store
from rowsieve.errors import RowsieveError
from rowsieve.replay.files import FileSchemas, Record
from tests.support.events import EPOCH_MS
from tests.support.fold import fold


class _Running:
    """A task with its open transaction."""

    def __init__(self, simulation, source, number):
        self.files = ExitStack()
        store = self.files.enter_context(scratch_store(simulation.folder))
        self.task = Task(simulation.plan, simulation.readers[source], number, simulation.host, store)
        self.part = self.task.part
        for _ in self.task.restore(simulation.now, simulation.offsets.get((source, number))):
            pass
        self.next_offset = self.part.progress.offset


class Simulation:
    def __init__(self, folder, partitions, seed=0, crashes=0.0):
        """`partitions` has each source's partition count. `crashes` is the chance of one at each turn."""
        self.folder, self.partitions, self.crashes = folder, partitions, crashes
        self.rng = random.Random(seed)
        self.now = EPOCH_MS * 1000
        self.logs = defaultdict(list)
        self.first = defaultdict(int)
        self.offsets, self.ids, self.max_bytes = {}, {}, {}
        self.schemas = FileSchemas(None)
        self.running = {}
        self._generation = 0

    def append(self, topic, value, key, partition, timestamp, headers):
        log = self.logs[topic, partition]
        log.append(Record(topic, partition, len(log), timestamp, key, value, headers))

    def produce(self, topic, events):
        for event in events:
            self.now += 1000
            number = event.partition(self.partitions[topic])
            self.append(topic, event.value, event.key, number, self.now // 1000, event.headers)

    def expire(self, topic):
        """Drop all that the topic holds now."""
        self.first.update({place: len(log) for place, log in self.logs.items() if place[0] == topic})

    def records(self, topic):
        return [record for place, log in sorted(self.logs.items()) if place[0] == topic for record in log]

    def view(self, topic, strict=True):
        return fold(self.records(topic), strict)

    def ends(self):
        return {place: len(log) for place, log in self.logs.items()}

    def since(self, ends, topic):
        return [r for r in self.records(topic) if r.offset() >= ends.get((topic, r.partition()), 0)]

    def post(self, source, letter):
        for number in range(self.partitions[source]):
            self.append(self.plan.spec.inbox_topic(source), *mail.seal([letter]), None, number, 0, None)

    def bounds(self, topics, partition):
        return {topic: (self.first[topic, partition], len(self.logs[topic, partition])) for topic in topics}

    def read(self, partition, spans):
        for topic, (start, end) in spans.items():
            assert start >= self.first[topic, partition]
            while start < end:
                batch = self.logs[topic, partition][start : min(end, start + self.rng.choice([3, 50, 5000]))]
                start += len(batch)
                yield batch

    def start(self, views, host=None, **settings):
        """Start with these rules, as after a crash. `host` has further fields of the core's `Host`."""
        self.stop()
        path = self.folder / "topology.yaml"
        path.write_text(json.dumps({"name": "test", "views": views, **settings}))
        spec = load(path).spec
        descriptions = {}
        for topic, source in spec.sources.items():
            records = sorted(self.records(topic), key=Record.timestamp)
            descriptions[topic] = describe(source, [(r.key(), r.value()) for r in records], self.schemas)
        self.plan = make_plan(spec, descriptions)
        self.readers = {topic: Reader(source, self.schemas) for topic, source in self.plan.sources.items()}
        topics = {view.topic: view.source for view in spec.views} | {topic: topic for topic in spec.sources}
        infos = {
            topic: TopicInfo(self.partitions[source], self.ids.get(topic, ""), self.max_bytes.get(topic, 2**31))
            for topic, source in topics.items()
        }
        self._generation += 1
        fields = {
            "generation": self._generation,
            "topology": path.read_text(),
            "described": self.ends(),
            **(host or {}),
        }
        self.host = Host(infos, self, lambda: scratch_store(self.folder), **fields)
        for topic in spec.sources:
            for number in range(self.partitions[topic]):
                self.running[topic, number] = _Running(self, topic, number)
        return self

    def stop(self):
        while self.running:
            running = self.running.popitem()[1]
            running.task.close()
            running.files.close()

    def shuffle(self, turns):
        """Let partitions act in a random order, a little at a time."""
        for _ in range(turns):
            place = self.rng.choice(sorted(self.running))
            running = self.running[place]
            if self.rng.random() < self.crashes:
                running.task.close()
                running.files.close()
                self.running[place] = _Running(self, *place)
            else:
                self.turn(running, self.rng.choice([0, 1, 5, 40]), self.rng.choice([0, 1, 5]), self.rng.random() < 0.5)

    def settle(self, limit=3000):
        """Run until nothing more happens. A stop keeps the work before it, as in the worker."""
        for _ in range(limit):
            turns = [self.turn(running, 10**6, 10**6, True) for running in self.running.values()]
            if not any(turns):
                return self
            self.now += 100_000 * any(running.task.backlog for running in self.running.values())
        raise AssertionError("the simulation does not come to rest")

    def turn(self, running, records, letters, commit):
        task, part = running.task, running.part
        source, inbox = self.logs[part.plan.topic, part.number], part.spec.inbox_topic(part.plan.topic)
        batch = source[running.next_offset :][:records]
        task.receive(batch)
        running.next_offset += len(batch)
        task.at_end = running.next_offset == len(source)
        for record in self.logs[inbox, part.number][part.progress.inbox :][:letters]:
            task.receive_mail(mail.unseal(record.value(), inbox))
            part.progress.inbox += 1
        try:
            worked = task.step(self.now)
        except RowsieveError:
            with suppress(RowsieveError):
                self._commit(running)
            raise
        active = bool(worked or part.dirty or part.letters or task.backlog or part.ledger.jobs)
        if commit and (part.dirty or part.letters or part.writes):
            self._commit(running)
        return active

    def _commit(self, running):
        task, part = running.task, running.part
        for write in task.take_writes():
            self.append(*write)
        for (source, number), letters in task.take_letters().items():
            for record in mail.seal(letters):
                self.append(part.spec.inbox_topic(source), record, None, number, 0, None)
        for write in task.take_state():
            self.append(*write)
        self.offsets[part.plan.topic, part.number] = part.progress.offset
        task.committed()
