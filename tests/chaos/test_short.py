"""The short version of `make chaos`. It restarts Kafka Connect.

It leaves out the broker restart, which sometimes ends in a hanging transaction: see docs/operations.md.
"""

from tests.chaos.faults import KINDS
from tests.chaos.run import run
from tests.support.addresses import require


def test_views_stay_exact_through_one_fault_of_each_kind_but_a_broker_restart(tmp_path):
    require("kafka", "postgres", "connect")
    figures = run(tmp_path, faults=KINDS, seed=1, without="restart_broker")
    assert len(figures["faults"]) == KINDS - 1
    assert figures["view records checked"] > 0
