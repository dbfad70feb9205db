"""History that is gone, and keys that have moved. Each is a stop with its remedy."""

from confluent_kafka.admin import NewPartitions

from tests.support.events import Event, as_json, envelope
from tests.support.fold import fold
from tests.support.waiting import eventually

REBUILD = "Take a new snapshot into a new source topic"


def recover_by_a_sweep(orders):
    worker = orders.start("--accept-gap")
    eventually(lambda: worker.log.count("restored ") >= 2)
    assert "inexact until a sweep" in worker.log
    assert "was swept" in orders.command("resync", orders.view, "--sweep", "--since", orders.snapshot()).stdout
    orders.await_exact()


def test_expired_history_stops_a_first_start_unless_it_is_allowed(orders):
    orders.expire(orders.source)
    assert "allow_partial" in orders.catch_up(expect=1)
    orders.table.rows.clear()
    orders.table.insert(id=50, n=9, note="")
    orders.send()
    message = orders.catch_up(expect=1)
    assert "have expired" in message and "allow_partial" in message and "execute-snapshot" in message
    assert not orders.records()
    orders.configure(source={"allow_partial": True})
    orders.catch_up()
    orders.assert_exact()


def test_offsets_lost_to_retention_stop_until_the_gap_is_accepted_and_a_sweep_finds_the_missed_deletes(orders):
    orders.catch_up()
    orders.churn()
    orders.expire(orders.source)
    message = orders.catch_up(expect=1)
    assert "expired before they were read" in message and "--accept-gap" in message
    assert fold(orders.records()).keys() - orders.table.rows.keys()
    recover_by_a_sweep(orders)
    assert orders.status()["views"][0]["inexact"] == 0


def test_a_gap_is_a_stop_even_where_no_topic_is_left_to_show_the_columns(orders):
    orders.configure(view={"output": "flat"})
    orders.catch_up()
    orders.churn()
    orders.expire(orders.source)
    assert "expired before they were read" in orders.catch_up(expect=1)


def test_a_tightened_rule_evicts_members_although_the_whole_source_has_expired(orders):
    orders.catch_up()
    orders.expire(orders.source)
    orders.configure(least=8)
    assert "execute-snapshot" in orders.catch_up()
    orders.assert_exact()


def test_a_recreated_source_stops_although_it_has_grown_past_the_old_offsets(orders):
    orders.catch_up()
    orders.kafka.delete(orders.source)
    orders.table.delete(9)
    orders.table.take()
    orders.kafka.create(orders.source, 2)
    for _ in range(3):
        orders.table.snapshot()
    orders.send()
    assert "deleted and created again" in orders.catch_up(expect=1)
    assert 9 in fold(orders.records())
    recover_by_a_sweep(orders)


def test_a_sweep_is_refused_where_part_of_the_snapshot_has_expired(scenario):
    orders = scenario.begin(partitions=1)
    since = orders.snapshot()
    orders.catch_up()
    orders.expire(orders.source, before=27)  # up to the snapshot's row 6
    refusal = orders.command("resync", orders.view, "--sweep", "--since", since, expect=2).stderr
    assert "could delete rows that still exist" in refusal


def test_a_worker_away_from_a_compacted_source_for_longer_than_its_tombstones_last_stops(scenario):
    orders = scenario.begin(config={"cleanup.policy": "compact"})
    orders.catch_up()
    orders.kafka.configure(orders.source, {"delete.retention.ms": 1})
    orders.churn()
    message = orders.catch_up(expect=1)
    assert "longer than its `delete.retention.ms`" in message and "--accept-gap" in message


def test_added_partitions_stop_a_running_worker_and_every_later_start(orders):
    def grow(*topics):
        for future in orders.kafka.admin.create_partitions([NewPartitions(topic, 3) for topic in topics]).values():
            future.result()
        eventually(lambda: all(len(orders.kafka.partitions(topic)) == 3 for topic in topics))

    worker = orders.start()
    orders.await_exact()
    grow(orders.source)
    assert worker.wait() == 1
    assert "partitions were added" in worker.log and REBUILD in worker.log
    assert REBUILD in orders.catch_up(expect=2)

    grow(*(topic for topic in orders.kafka.topics() if topic != orders.source and "control" not in topic))
    assert "had 2 partitions and now has 3" in orders.catch_up(expect=1)
    orders.assert_exact()


def test_a_changed_key_schema_stops_even_with_dead_letters(orders):
    orders.configure(on_error="dead_letter")
    orders.catch_up()
    orders.send([Event(as_json({"id": 9, "n": 9}), envelope("u", orders.table.rows[9]))])
    message = orders.catch_up(expect=1)
    assert "the key's schema has changed" in message and REBUILD in message
    orders.assert_exact()


def test_a_keyless_table_needs_a_declared_key_and_one_partition(scenario):
    kafka, table = scenario.kafka, scenario.table
    for key in range(10):
        table.insert(id=key, n=key)
    events = [event._replace(key=None) for event in table.take()]
    scenario.send(events, kafka.create(scenario.source, 2))
    assert f"sources.{scenario.source}.key" in scenario.catch_up(expect=2)
    scenario.configure(source={"key": ["id"]})
    assert "message.key.columns" in scenario.catch_up(expect=2)

    kafka.delete(scenario.source)
    scenario.send(events, kafka.create(scenario.source, 1))
    scenario.catch_up()
    scenario.assert_exact()
