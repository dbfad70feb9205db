"""A `read_committed` consumer that follows the views live, and so sees each record before compaction does."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from tests.support.fold import Fold
from tests.support.kafka import reader


class LiveReader:
    """Folds the `views`, and counts their records and those of the `others` in `seen`."""

    def __init__(self, kafka, views, others):
        self.seen = Counter()
        self._folds = {topic: Fold() for topic in views}
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._consumer = reader()
        self._consumer.assign(
            [TopicPartition(topic, n, OFFSET_BEGINNING) for topic in (*views, *others) for n in kafka.partitions(topic)]
        )
        self._pool = ThreadPoolExecutor(1)
        self._following = self._pool.submit(self._follow)

    def rows(self, topic):
        with self._lock:
            return dict(self._folds[topic].rows)

    def problems(self, ended=False):
        if self._following.done():
            self._following.result()
        with self._lock:
            return [line for fold in self._folds.values() for line in (fold.all_problems() if ended else fold.problems)]

    def close(self):
        self._closing.set()
        self._pool.shutdown()
        self._consumer.close()

    def _follow(self):
        while not self._closing.is_set():
            messages = [message for message in self._consumer.consume(1000, 0.05) if not message.error()]
            with self._lock:
                for message in messages:
                    self.seen[message.topic()] += 1
                    if message.topic() in self._folds:
                        self._folds[message.topic()].add(message)
