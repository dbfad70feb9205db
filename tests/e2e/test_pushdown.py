"""A real Debezium snapshot with the settings that `rowsieve pushdown` prints."""

import json

from tests.support.capture import Capture, View
from tests.support.shop import Shop
from tests.support.worker import rowsieve

EU_ORDERS = View("eu_orders", "orders", "region = 'EU' AND total >= 500")
VIEWS = [
    EU_ORDERS,
    View("urgent_orders", "orders", "note = 'it''s \"urgent\"' AND region <> 'EU'"),
    View("bulk_items", "items", "quantity IN (97, 98, 99)"),
    EU_ORDERS.parent("eu_customers", "customers", "customer_id"),
]


def test_a_snapshot_with_pushdowns_settings_reads_fewer_rows_and_gives_the_same_views(
    kafka, connect, new_database, tmp_path
):
    shop = Shop(new_database(), seed=3, tables=("orders", "items", "customers"))

    def snapshot(label, overrides=None):
        capture = Capture(kafka, connect, shop, partitions=2, label=label, overrides=overrides)
        topology = capture.topology(tmp_path / f"{label}.yaml", VIEWS)
        rowsieve("run", topology, "--until-caught-up")
        for view in VIEWS:
            capture.assert_exact(view)
        return topology, {table: len(kafka.read(capture.source(table))) for table in shop.tables}

    topology, whole = snapshot("whole")
    _, pushed = snapshot("pushed", json.loads(rowsieve("pushdown", topology, "--json").stdout)["connector"])

    assert pushed["orders"] < whole["orders"] / 2
    assert pushed["items"] < whole["items"] / 2
    assert pushed["customers"] == whole["customers"]
