"""`--workers` and `--until-caught-up`."""

import json
import os
import re
import signal

from tests.broker.scenario import HASTY
from tests.support.events import Event, Table
from tests.support.fold import fold
from tests.support.waiting import eventually


def children(supervisor):
    return [int(pid) for pid in re.findall(r"started worker (\d+)", supervisor.log)]


def test_a_supervisor_restarts_a_killed_worker_and_drains_all_on_sigterm(orders):
    orders.configure(kafka=HASTY)
    supervisor = orders.start("--workers", 2, "--log-format", "json")
    eventually(lambda: len(orders.owners()) == 2)
    orders.churn()
    os.kill(children(supervisor)[0], signal.SIGKILL)
    supervisor.wait_for_log("was killed by signal 9")
    orders.churn()
    eventually(lambda: len(children(supervisor)) == 3 and orders.owners() == set(children(supervisor)[1:]))
    orders.await_exact()
    supervisor.stop()
    lines = [json.loads(line) for line in supervisor.log.splitlines()]
    assert {line["pid"] for line in lines if line["message"] == "stopping"} == set(children(supervisor)[1:])
    assert all(line.keys() == {"time", "level", "pid", "message"} for line in lines)


def test_workers_do_not_outlive_a_killed_supervisor(orders):
    supervisor = orders.start("--workers", 2)
    eventually(lambda: len(orders.owners()) == 2)
    supervisor.process.kill()
    eventually(lambda: supervisor.log.count("stopping") == 2 and not orders.owners())


def test_a_supervisor_exits_when_all_have_caught_up_or_with_the_code_of_one_that_stops(orders):
    orders.catch_up("--workers", 3)  # one more than there are partitions
    assert orders.status()["workers"] == []
    orders.assert_exact()
    orders.send([Event(b'{"id":1}', b"garbage")])
    log = orders.command("run", "--workers", 2, expect=1).stderr
    assert "Nothing from this record on" in log and "repairing" not in log


def test_until_caught_up_stops_at_the_ends_that_it_started_with_while_writes_go_on(orders):
    kafka, lines = orders.kafka, Table()
    topic, parents = kafka.create(kafka.topic("lines"), 3), kafka.topic("parents")
    for key in range(12):
        lines.insert(id=key, parent=key + 4)
    orders.send(lines.take(), topic)
    child = {"from": topic, "to": kafka.topic("children"), "where": "parent IN (SELECT id FROM orders WHERE n > 7)"}
    referenced_by = [{"view": child["to"], "columns": ["parent"]}]
    orders.configure(more=[child, {"from": orders.source, "to": parents, "referenced_by": referenced_by}])
    at_start = orders.expected()
    worker = orders.start("--until-caught-up")
    worker.wait_for_log("running 3 views")

    def write_until_it_exits():
        orders.churn(5)
        return not worker.running

    eventually(write_until_it_exits, interval=0.05)
    assert worker.wait() == 0, worker.describe()
    assert fold(orders.records()) == at_start != orders.expected()
    assert fold(kafka.read(child["to"])).keys() == {4, 5}
    assert fold(kafka.read(parents)).keys() == {8, 9}
