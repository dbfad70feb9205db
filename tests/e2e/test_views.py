"""PostgreSQL, Debezium, Kafka and two workers, judged by PostgreSQL's own answers."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.capture import Capture, View
from tests.support.connect import PLAIN_JSON
from tests.support.shop import Shop
from tests.support.waiting import eventually
from tests.support.worker import rowsieve

VIEWS = [
    View("eu_orders", "orders", "region = 'EU' AND total >= 500"),
    View("odd_orders", "orders", "NOT (region IN ('EU', 'US')) OR customer_id IS NULL"),
    View("bulk_items", "items", "quantity BETWEEN 40 AND 89"),
]


def test_views_equal_postgres_after_a_snapshot_20000_changes_and_a_restart(
    kafka, connect, new_database, workers, tmp_path
):
    shop = Shop(new_database(), seed=1, tables=("orders", "items"))
    capture = Capture(kafka, connect, shop, partitions=4, overrides=PLAIN_JSON)
    topology = capture.topology(tmp_path / "shop.yaml", VIEWS, {"orders": {"types": {"total": "numeric(10,2)"}}})
    first, second = workers.start(topology), workers.start(topology)

    def both_work_and_views_are_exact():
        for worker in (first, second):
            if not worker.running:
                raise RuntimeError(worker.describe())
        assert kafka.busy_members(capture.name) == 2
        for view in VIEWS:
            capture.assert_exact(view)

    eventually(both_work_and_views_are_exact, interval=1)

    shop.write(8000)
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(shop.write, 8000)
        first.stop()
        first = workers.start(topology)
        writing.result()
    eventually(lambda: kafka.busy_members(capture.name) == 2)
    shop.write(4000)
    assert shop.changes.total() >= 20_000
    assert min(shop.changes[kind] for kind in ("insert", "update", "key change", "delete")) > 1000

    capture.await_connector()
    eventually(both_work_and_views_are_exact, interval=1)
    first.stop()
    second.stop()
    rowsieve("run", topology, "--until-caught-up")
    for view in VIEWS:
        assert len(kafka.partitions(capture.topic(view.name))) == 4
        capture.assert_exact(view)
