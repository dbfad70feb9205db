"""Rules on other tables and on the clock, in seeded histories, partitionings and orders, against PostgreSQL."""

import random
from datetime import UTC, datetime

import psycopg
import pytest

from tests.support.addresses import postgres_url, require
from tests.support.events import EPOCH_MS, Table
from tests.support.simulation import Simulation

TYPES = {"types": {"seen": "timestamp(3)"}}
CONDITIONS = [
    "parent IN (SELECT id FROM customers WHERE n > 4)",
    "parent NOT IN (SELECT parent FROM customers WHERE n > 7)",
    "n = 1 OR NOT (parent IN (SELECT parent FROM lines WHERE n < 2))",
    "(parent IN (SELECT parent FROM lines WHERE n = 3)) IS NULL",
    "EXISTS (SELECT 1 FROM lines l WHERE l.parent = orders.id AND l.n > 3)",
    "NOT EXISTS (SELECT 1 FROM lines l WHERE l.parent = orders.id AND l.n = orders.n)",
    "n IN (SELECT c.n FROM customers c WHERE c.parent = orders.parent)",
    "id IN (SELECT parent FROM lines WHERE n IN (SELECT n FROM customers WHERE parent < 4))",
    "parent IN (SELECT o.id FROM orders o WHERE o.n > 5)",
    "seen > now() - INTERVAL '10 minutes'",
    "seen BETWEEN now() AND now() + INTERVAL '20 minutes' OR n = 0",
    "parent IN (SELECT id FROM customers WHERE seen < now()) AND seen > now() - INTERVAL '30 minutes'",
    "n > 4",
]


def values(rng):
    seen = EPOCH_MS + rng.randrange(60) * 60_000 + 30_000
    return {"parent": rng.choice([None, *range(12)]), "n": rng.choice([None, *range(10)]), "seen": seen}


def topology(rng):
    """Views, and for each the query that it must equal."""
    first, second, lines = rng.choice(CONDITIONS), rng.choice(CONDITIONS), f"n > {rng.randrange(8)}"
    own, excluded = f"n = {rng.randrange(10)}", f"n = {rng.randrange(10)}"
    referenced = {"columns": ["parent"]}
    views = [
        {"from": "orders", "to": "a", "where": first},
        {"from": "orders", "to": "b", "delete_when": second},
        {"from": "lines", "to": "children", "where": lines},
        {"from": "orders", "to": "parents", "where": own, "referenced_by": [{"view": "children", **referenced}]},
        {
            "from": "customers",
            "to": "grandparents",
            "delete_when": excluded,
            "referenced_by": [{"view": "parents", **referenced}, {"view": "a", **referenced}],
        },
    ]
    parents = f"{own} OR id IN (SELECT parent FROM lines WHERE {lines})"
    return views, {
        "a": f"orders WHERE {first}",
        "b": f"orders WHERE ({second}) IS NOT TRUE",
        "parents": f"orders WHERE {parents}",
        "grandparents": f"customers WHERE ({excluded}) IS NOT TRUE "
        f"AND id IN (SELECT parent FROM orders WHERE ({parents}) OR ({first}))",
    }


@pytest.fixture(scope="module")
def postgres():
    require("postgres")
    with psycopg.connect(postgres_url(), autocommit=True) as connection:
        for name in ("customers", "orders", "lines"):
            connection.execute(f"CREATE TEMPORARY TABLE {name} (id int, parent int, n int, seen timestamptz)")
        yield connection


def assert_equal_to_postgres(postgres, sim, tables, queries):
    for name, table in tables.items():
        postgres.execute(f"DELETE FROM {name}")
        insert = f"INSERT INTO {name} VALUES (%(id)s, %(parent)s, %(n)s, to_timestamp(%(seen)s / 1000))"
        postgres.cursor().executemany(insert, list(table.rows.values()))
    now = f"TIMESTAMPTZ '{datetime.fromtimestamp(sim.now / 1e6, UTC).isoformat()}'"
    for view, query in queries.items():
        keys = [key for (key,) in postgres.execute(f"SELECT id FROM {query.replace('now()', now)}")]
        assert sim.view(view) == {key: tables[query.split()[0]].rows[key] for key in keys}, query


@pytest.mark.parametrize("seed", range(40))
def test_views_converge_to_what_postgresql_selects(postgres, tmp_path, seed):
    rng = random.Random(seed)
    tables = {name: Table() for name in ("customers", "orders", "lines")}
    sim = Simulation(tmp_path, {name: rng.randint(1, 4) for name in tables}, seed, crashes=0.02)
    for name, table in tables.items():
        table.insert("r", id=0, parent=0, n=0, seen=EPOCH_MS)
        sim.produce(name, table.take())
    choices = [topology(rng) for _ in range(3)]
    try:
        for round_number in range(8):
            if round_number == 0 or rng.random() < 0.4:
                views, queries = rng.choice(choices)
                sim.start(views, sources=dict.fromkeys(tables, TYPES))
            for name, table in tables.items():
                table.churn(rng, values, rng.randrange(20), keys=12, truncates=0.01)
                if rng.random() < 0.1:
                    table.repeat(rng.randint(1, 20))
                sim.produce(name, table.take())
            sim.shuffle(rng.randrange(150))
            sim.now += rng.randrange(12) * 60_000_000
            if round_number % 4 == 3:
                assert_equal_to_postgres(postgres, sim.settle(), tables, queries)
    finally:
        sim.stop()
