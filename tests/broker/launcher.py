"""`python -m tests.broker.launcher ACTION POINT ARGS...` is `rowsieve ARGS...` with one fault in a commit.

The fault strikes the first commit that covers source records, which is put off until it has some of every source. It
also takes checkpoints, so that it goes through every step, and all that was sent before the fault reaches the broker.
A source that waits for a TOASTed value is not waited for in turn, since only a commit can bring it that value.
"""

import os
import signal
import sys
import threading

from confluent_kafka import KafkaError, KafkaException

from rowsieve.cli import main
from rowsieve.core.partition import Tally
from rowsieve.core.task import Task
from rowsieve.disk.checkpoint import Folder
from rowsieve.kafka import clients, shift
from rowsieve.kafka.cluster import Cluster
from rowsieve.kafka.sender import Sender


class Producer(clients.Producer):
    """Unlike its base, this class can be patched."""


POINTS = {  # the fault comes just before the call
    "1-letters": (Task, "take_letters"),
    "2-flush": (Sender, "flush"),
    "3-ends": (Cluster, "bounds"),
    "4-state": (Task, "take_state"),
    "5-offsets": (Sender, "commit"),
    "5-end": (Producer, "commit_transaction"),
    "6-store": (Task, "committed"),
    "6-checkpoint": (Folder, "save_members"),
}


def abort():
    raise KafkaException(KafkaError(KafkaError._TIMED_OUT))


ACTIONS = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "pause": lambda: signal.pthread_kill(threading.get_ident(), signal.SIGSTOP),
    "abort": abort,
}


def plant(action, point):
    owner, name = POINTS[point]
    real_commit, real_call, real_flush = shift.commit, getattr(owner, name), Sender.flush

    def commit(cluster, sender, member, partitions, checkpoints):
        covered = {owned.place[0] for owned in partitions if owned.part.tally.events}
        if checkpoints or not covered:
            return real_commit(cluster, sender, member, partitions, checkpoints)
        stalled = {owned.place[0] for owned in partitions if owned.task.toast.waiting_since is not None}
        if covered | stalled != cluster.topology.spec.sources.keys():
            return [Tally() for _ in partitions]

        def strike(*args, **options):
            real_flush(sender)
            shift.commit = real_commit
            setattr(owner, name, real_call)
            print(f"fault: {action} at {point}", file=sys.stderr, flush=True)
            ACTIONS[action]()
            return real_call(*args, **options)

        setattr(owner, name, strike)
        try:
            return real_commit(cluster, sender, member, partitions, partitions)
        finally:
            setattr(owner, name, real_call)

    clients.Producer, shift.commit = Producer, commit


if __name__ == "__main__":
    plant(*sys.argv[1:3])
    sys.exit(main(sys.argv[3:]))
