"""A truncate arrives on one partition, and other workers own the rest."""

from tests.support.fold import fold
from tests.support.waiting import eventually


def test_a_truncate_read_early_or_late_by_several_workers_or_replayed_removes_just_the_older_rows(scenario):
    orders, table = scenario.begin(partitions=4), scenario.table
    orders.await_owners(*(first := [orders.start(), orders.start()]))
    orders.await_exact()

    def insert(keys):
        for key in keys:
            table.insert(id=key, n=9, note="")
        return table.take()

    def truncate():
        table.truncate()
        return table.take()

    def of_partition_0(events, wanted):
        return [event for event in events if (event.partition(4) == 0) == wanted]

    # Early: the other partitions hear of it before they read the rows that it removed.
    older, mark = insert(range(100, 120)), truncate()
    orders.send(of_partition_0(older, True) + mark, partition=0)
    orders.await_exact()
    orders.send(of_partition_0(older, False) + insert(range(200, 220)))
    orders.await_exact()

    # Late: they have already read the rows that followed it.
    mark, newer = truncate(), insert(range(210, 230))
    orders.send(of_partition_0(newer, False))
    eventually(lambda: len(fold(orders.records())) > 20)
    orders.send(mark + of_partition_0(newer, True), partition=0)
    orders.await_exact()

    # Replayed by a connector, to a worker that has only what Kafka holds.
    for worker in first:
        worker.stop()
    orders.lose_local_state()
    table.repeat(len(table.events))
    orders.send()
    orders.catch_up()
    orders.assert_exact()
    assert orders.expected().keys() == set(range(210, 230))
