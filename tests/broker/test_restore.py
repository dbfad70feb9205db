"""A partition's next owner learns the members from the view, whatever its log and the local files look like."""

from tests.broker.scenario import get, metric
from tests.support.events import Event, as_json, envelope
from tests.support.waiting import eventually

STRANGER = Event(as_json({"id": 999}), envelope("c", {"id": 999, "n": 9, "note": ""}))


def test_committed_records_hidden_behind_an_open_transaction_are_awaited(scenario):
    orders = scenario.begin(partitions=1)
    earlier = orders.start()
    orders.await_exact()
    with orders.transaction(orders.view, [STRANGER]):
        orders.table.update(0, n=9)
        orders.send()
        eventually(lambda: metric(earlier, "events_total") == 21)
        earlier.stop()
        orders.lose_local_state()
        orders.table.delete(0)
        orders.send()
        worker = orders.start()
        eventually(lambda: metric(worker, "history_records_total") >= 10)
        assert get(worker, "/ready")[0] == 503
    orders.await_exact()
    assert "Something else wrote" not in worker.log


def test_markers_at_the_end_of_the_source_and_the_view_are_not_waited_for(scenario):
    orders = scenario.begin(partitions=1)
    orders.table.update(0, n=9)
    with orders.transaction(orders.source, orders.table.take(), commit=True):
        pass
    orders.catch_up()
    for topic in (orders.source, orders.view):
        with orders.transaction(topic, [STRANGER]):
            pass
    orders.lose_local_state()
    orders.catch_up()
    orders.assert_exact()
    assert orders.status()["views"][0]["lag"] == 0


def test_a_checkpoint_older_than_delete_retention_ms_is_discarded(orders):
    orders.catch_up()
    assert "not using the local checkpoint" not in orders.catch_up()
    orders.kafka.configure(orders.view, {"delete.retention.ms": 1})
    orders.churn()
    assert "not using the local checkpoint of the members: it is too old" in orders.catch_up()
    orders.assert_exact()


def test_a_lost_stale_or_corrupt_state_folder_only_costs_time(orders):
    both = orders, orders.beside_row_state()
    folder, old = orders.state_dir, orders.folder / "old"

    def go_on():
        for each in both:
            each.churn()
        log = orders.catch_up()
        for each in both:
            each.assert_exact()
            assert each.repeats() == 0
        assert "Something else wrote" not in log
        return log

    go_on()
    folder.rename(old)
    go_on()

    orders.lose_local_state()
    old.rename(folder)
    assert "not using" not in go_on()

    for partition in folder.glob("*/*-0"):
        (partition / "members").write_bytes((partition / "members").read_bytes()[:-5])
        (partition / "state").write_bytes(b"")
    for partition in folder.glob("*/*-1"):
        for name in ("members", "rows.lmdb"):
            (partition / name).write_bytes(b"\xff" * 9000)
    assert go_on().count("not using the local checkpoint") == 8


def test_a_view_that_lost_history_or_was_deleted_is_filled_again(orders):
    kafka = orders.kafka
    orders.catch_up()
    kafka.configure(orders.view, {"cleanup.policy": "delete"})
    orders.expire(orders.view, before=2)
    kafka.configure(orders.view, {"cleanup.policy": "compact"})
    orders.churn()
    assert f"the view {orders.view} has lost records" in orders.catch_up()
    orders.assert_exact(strict=False)

    kafka.delete(orders.view)
    orders.churn()
    orders.catch_up()
    orders.assert_exact()


def test_a_view_that_is_deleted_under_a_running_worker_is_built_again(orders):
    worker = orders.start()
    orders.await_exact()
    orders.kafka.admin.delete_topics([orders.view])[orders.view].result()
    orders.churn()
    worker.wait_for_log(f"the topic {orders.view} was deleted")
    eventually(lambda: worker.log.count("created ") == 2)
    orders.await_exact()


def test_a_stranger_in_the_view_is_found_and_deleted(orders):
    orders.catch_up()
    orders.send([STRANGER], orders.view)
    assert "Something else wrote to it" in orders.catch_up()
    orders.assert_exact()
