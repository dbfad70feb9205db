"""The ceiling for any Python job: copy every record in transactions, and decode nothing.

Its clients have the same settings as Rowsieve's. Takes the job as JSON.
"""

import json
import signal
import sys
import threading
import time

from confluent_kafka import Consumer, Producer


def main(job):
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    common = {"bootstrap.servers": job["bootstrap"], "socket.nagle.disable": True}
    consumer = Consumer(
        common
        | {
            "group.id": job["name"],
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
            "isolation.level": "read_committed",
            "enable.auto.offset.store": False,
            "fetch.wait.max.ms": 100,
            "fetch.queue.backoff.ms": 10,
            "max.partition.fetch.bytes": 256 * 1024,
            "queued.min.messages": 20_000,
            "queued.max.messages.kbytes": 32 * 1024,
        }
    )
    producer = Producer(
        common
        | {
            "transactional.id": job["name"],
            "compression.type": job["compression"],
            "linger.ms": job["linger"],
            "delivery.report.only.error": True,
        }
    )
    producer.init_transactions()
    consumer.subscribe([job["source"]])
    target, produce = job["target"], producer.produce
    while not stopping.is_set():
        deadline = time.monotonic() + job["commit_interval"] / 1000
        began = False
        while (left := deadline - time.monotonic()) > 0:
            batch = consumer.consume(5000, left)
            if batch and not began:
                producer.begin_transaction()
                began = True
            for m in batch:
                produce(target, m.value(), m.key(), m.partition(), timestamp=m.timestamp()[1], headers=m.headers())
            producer.poll(0)
        if began:
            positions = consumer.position(consumer.assignment())
            producer.send_offsets_to_transaction(positions, consumer.consumer_group_metadata())
            producer.commit_transaction()
    consumer.close()


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
