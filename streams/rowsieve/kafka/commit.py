"""The one function that owns the order of a commit."""

from collections.abc import Sequence

from confluent_kafka import Consumer, TopicPartition

from rowsieve.core import ledger, mail
from rowsieve.core.partition import Tally
from rowsieve.core.ports import Write
from rowsieve.disk.checkpoint import Mark
from rowsieve.kafka.cluster import Cluster
from rowsieve.kafka.owned import Owned, now_us
from rowsieve.kafka.receipts import Receipt
from rowsieve.kafka.sender import Sender


def commit(
    cluster: Cluster, sender: Sender, member: Consumer, partitions: Sequence[Owned], checkpoints: Sequence[Owned]
) -> list[Tally]:
    """Make the partitions' work durable, and checkpoint some of them.

    A crash before step 5 ends leaves nothing under `exactly_once`, and at worst repeats under `at_least_once`. After
    that, the local files are only behind, and the next restore reads what they lack.
    """
    # 1. The views' records and the letters.
    for owned in partitions:
        sender.send([*owned.task.take_writes(), *_letters(owned)])

    # 2. Without a transaction, state must never get ahead of the output that it stands for.
    marked = [owned for owned in partitions if owned in checkpoints or owned.task.cut_wanted]
    if marked or not sender.transactional:
        sender.flush()

    # 3. The topics' ends, for checkpoints and cuts. They are ours only if step 5 shows that we still own them.
    bounds = cluster.bounds((topic, owned.part.number) for owned in marked for topic in owned.logs)
    marks = {o: Mark(now_us() // 1000, {topic: bounds[topic, o.part.number] for topic in o.logs}) for o in marked}

    # 4. Row state, the ledger and the progress.
    for owned in partitions:
        ends = {topic: end for topic, (_, end) in marks[owned].bounds.items()} if owned in marks else None
        sender.send(owned.task.take_state(ends))

    # 5. The offsets of every partition that wrote, with the group's metadata, and the transaction's end.
    sender.commit([_offset(owned) for owned in partitions], member)

    # 6. The local store, and the checkpoints.
    tallies = [owned.task.committed() for owned in partitions]
    for owned in checkpoints:
        owned.checkpoint(marks[owned])
    return tallies


def _letters(owned: Owned) -> list[Write]:
    inbox, now = owned.part.spec.inbox_topic, owned.part.now_ms
    return [
        (inbox(source), record, None, number, now, None)
        for (source, number), letters in owned.task.take_letters().items()
        for record in mail.seal(letters)
    ]


def _offset(owned: Owned) -> TopicPartition:
    progress = owned.part.progress
    receipt = Receipt(topology=owned.part.host.topology, inbox=progress.inbox, busy=progress.busy)
    return TopicPartition(*owned.place, progress.offset, metadata=ledger.encode(receipt).decode())
