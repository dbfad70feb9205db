"""Rules that change, while workers with the former ones are still about."""

from tests.broker.scenario import get
from tests.support.events import Table
from tests.support.fold import fold


def test_an_old_worker_in_a_rolling_deploy_never_repairs_backwards_until_a_rollback(orders):
    old_rules, old = orders.topology, orders.start()
    orders.await_exact()
    orders.configure(least=8)
    new = orders.start()
    new.wait_for_log("repaired")
    assert "workers with earlier rules are in the group" in new.log
    new.stop()  # hands a repaired partition back
    old.wait_for_log("already follows newer rules")
    assert [get(old, page)[0] for page in ("/live", "/ready")] == [200, 503]

    new = orders.start()
    orders.churn()
    orders.await_exact()
    old.stop()
    restarted = orders.workers.start(old_rules)
    restarted.wait_for_log("standing by")
    orders.churn()
    orders.await_exact()
    assert orders.owners() == {new.process.pid}

    new.stop()
    orders.least = 5
    orders.await_exact()


def test_a_changed_rule_sends_only_the_difference_and_an_added_view_is_filled(orders):
    orders.catch_up()
    before, added = len(orders.records()), orders.kafka.topic("added")
    orders.configure(least=4, more=[{"from": orders.source, "to": added, "where": "n = 0"}])
    orders.catch_up()
    orders.assert_exact()
    assert len(orders.records()) == before + 2
    assert fold(orders.kafka.read(added)).keys() == {0, 10}


def test_all_tables_ended_by_a_rename_stops_until_the_view_is_released(scenario):
    kafka, other = scenario.kafka, Table()
    customers = kafka.create(kafka.topic("customers"))
    more = [{"from": customers, "to": kafka.topic("own-customers")}]
    other.insert(id=1, tenant=1)
    scenario.send(other.take(), customers)
    kafka.create(scenario.source)
    for key in (1, 2):
        scenario.table.insert(id=key, n=9, tenant=key)
    scenario.send()
    shared = {"more": more, "all_tables": {"where": "tenant = 1"}}
    scenario.configure(**shared)
    scenario.catch_up()

    for key in range(10, 2100):  # without schemas, the columns are those of the last 2,000 records
        scenario.table.insert(id=key, n=9, account=2)
    scenario.send()
    assert f"`all_tables` used to apply to the view {scenario.view}" in scenario.catch_up(expect=2)
    assert fold(scenario.records()).keys() == {1}

    scenario.configure(view={"where": "account = 1"}, source={"backfill": {"account": "tenant"}}, **shared)
    scenario.catch_up("--release", scenario.view)
    assert fold(scenario.records()).keys() == {1}
