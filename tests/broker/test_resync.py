"""`rowsieve resync`."""

import json
from collections import Counter

import pytest

from tests.support.fold import fold

LONG_AGO = "2020-01-01T00:00:00Z"


@pytest.mark.parametrize("state", ["keys", "rows"])
def test_each_mode_sends_the_view_again_and_deletes_only_what_it_should(scenario, state):
    orders = scenario.begin(partitions=1)
    orders.configure(source={"state": state})
    orders.start()
    orders.await_exact()

    def resync(*flags):
        """The operations that it caused."""
        before = len(orders.records())
        printed = orders.command("resync", orders.view, *flags).stdout
        assert printed in (f"{orders.view} was sent again.\n", f"{orders.view} was swept.\n")
        orders.assert_exact()
        return Counter(json.loads(message.value())["op"] for message in orders.records()[before:] if message.value())

    assert resync() == {"u": 10}
    assert resync("--empty-first") == {"d": 10, "c": 10}
    assert resync("--delete-where", "n = 9") == {"d": 2, "c": 2, "u": 8}

    del orders.table.rows[9]  # a delete that the connector missed
    since = orders.snapshot(snapshot="incremental")
    refusal = orders.command("resync", orders.view, "--sweep", "--since", since, expect=2).stderr
    assert "no end-of-snapshot marker" in refusal
    assert resync("--sweep", "--since", since, "--snapshot-complete")["d"] == 1


def test_without_a_worker_a_request_waits_for_the_next_one_and_a_sweep_is_refused(orders):
    assert "Start `rowsieve run`" in orders.command("resync", orders.view, expect=2).stderr
    orders.catch_up()
    assert "The request is posted" in orders.command("resync", orders.view, "--empty-first").stdout
    orders.catch_up()
    assert len(orders.records()) == 40
    orders.assert_exact()

    del orders.table.rows[9]
    since = orders.snapshot()
    refusal = orders.command("resync", orders.view, "--sweep", "--since", since, expect=1).stderr
    assert "no worker is running" in refusal
    assert 9 in fold(orders.records())


def test_requests_that_are_wrong_or_could_delete_live_rows_are_refused_and_not_posted(orders):
    def refusal(*flags, view=orders.view):
        return orders.command("resync", view, *flags, expect=2).stderr

    orders.catch_up()
    assert f"Did you mean {orders.view}?" in refusal(view=f"{orders.view}s")
    assert "--sweep needs --since" in refusal("--sweep")
    assert "not in the past" in refusal("--sweep", "--since", "2999-01-01")
    assert "use --empty-first" in refusal("--delete-where", " ")
    assert "note" in refusal("--delete-where", "nose = 'x'")
    orders.configure(least=6)
    assert "other rules" in refusal()
    orders.configure(view={"snapshot_where": "n > 7"})
    assert "Remove `snapshot_where`" in refusal("--sweep", "--since", LONG_AGO)
    assert not orders.kafka.read(f"{orders.kafka.name}.inbox.{orders.source}")
