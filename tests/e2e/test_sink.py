"""From PostgreSQL through Debezium, Rowsieve and Debezium's JDBC sink to a second database."""

from tests.support.capture import Capture, View
from tests.support.fold import fold
from tests.support.shop import Shop
from tests.support.waiting import eventually


def eu_orders(condition):
    return View("eu_orders", "orders", condition)


def test_the_sinks_table_follows_the_snapshot_live_changes_a_tighter_rule_and_a_wider_one(
    kafka, connect, new_database, workers, tmp_path
):
    shop, target = Shop(new_database(), seed=2, tables=("orders",)), new_database()
    view = eu_orders("region = 'EU' AND total >= 500")
    with shop.writing():
        capture = Capture(kafka, connect, shop, partitions=4)
    topic = capture.topic(view.name)

    def start():
        return workers.start(capture.topology(tmp_path / "shop.yaml", [view]))

    def sunk():
        if not worker.running:
            raise RuntimeError(worker.describe())
        capture.assert_sunk(view, target)

    def judge():
        """Writes rest only here, since a moving table cannot be compared. Returns the number of members."""
        capture.await_connector()
        eventually(sunk, interval=0.5)
        eventually(lambda: capture.assert_exact(view))
        return len(fold(kafka.read(topic)))

    worker = start()
    eventually(lambda: bool(kafka.partitions(topic)) or not worker.running)
    connect.sink(topic, target, view.name)
    judge()

    shop.write(2000)
    members = [judge()]

    for condition in ("region = 'EU' AND total > 800", "region IN ('EU', 'US') AND total >= 100"):
        view = eu_orders(condition)
        with shop.writing():
            worker.stop()
            written = kafka.end_offsets(topic)
            worker = start()
            eventually(lambda before=written, new=worker: kafka.end_offsets(topic) != before or not new.running)
            shop.write(500)
        members.append(judge())

    original, tightened, widened = members
    assert tightened < original < widened
    worker.stop()
