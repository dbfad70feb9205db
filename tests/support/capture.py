"""The shop as Debezium captures it, views of it, and PostgreSQL's verdict on them."""

from dataclasses import dataclass

from tests.support.fold import decode_json, differences, fold
from tests.support.shop import as_stored
from tests.support.waiting import eventually
from tests.support.worker import write_topology


@dataclass(frozen=True)
class View:
    name: str
    table: str
    condition: str  # for PostgreSQL, and for Rowsieve too unless the view has a child
    child: tuple[str, str] | None = None  # the view and the column that reference this one

    @property
    def query(self):
        return f"SELECT * FROM {self.table} WHERE {self.condition}"

    def parent(self, name, table, column):
        """The view of the rows of `table` that this view's `column` references."""
        return View(
            name, table, f"id IN (SELECT {column} FROM {self.table} WHERE {self.condition})", (self.name, column)
        )


class Capture:
    """A Debezium connector on the shop, returned once its snapshot is in Kafka.

    `partitions` is a count for every table, or a count by table. `name` is for the topology and prefixes its topics.
    """

    def __init__(self, kafka, connect, shop, partitions, label="shop", overrides=None):
        self.name = kafka.topic(label)
        self.shop = shop
        self._kafka = kafka
        self._connect = connect
        # Tables are read in this order, so that a row in `fence` marks the end of the snapshot too.
        tables = [*shop.tables, "fence"]
        shop.database.execute("CREATE TABLE IF NOT EXISTS fence (id serial PRIMARY KEY)")
        for table in shop.tables:
            kafka.create(self.source(table), partitions if isinstance(partitions, int) else partitions[table])
        kafka.create(self.source("fence"))
        config = {
            "table.include.list": ",".join(f"public.{table}" for table in tables),
            "publication.name": label,
        }
        self.connector = connect.source(self.name, shop.database, config | (overrides or {}))
        self.await_connector()

    def source(self, table):
        return f"{self.name}.public.{table}"

    def topic(self, view_name):
        return f"{self.name}.{view_name}"

    def topology(self, path, views, sources=None, **settings):
        """Write a topology. `sources` holds settings by table."""
        if sources:
            settings["sources"] = {self.source(table): options for table, options in sources.items()}
        return write_topology(path, self.name, [self._rule(view) for view in views], **settings)

    def await_connector(self):
        """Wait until Debezium has sent all that is committed now."""
        fence = self.shop.database.execute("INSERT INTO fence DEFAULT VALUES RETURNING id").fetchone()

        def connector_caught_up():
            self._connect.check()
            return any(decode_json(message.key()) == fence for message in self._kafka.read(self.source("fence")))

        eventually(connector_caught_up, timeout=180)

    def assert_exact(self, view, rows=None):
        """Assert that these rows, by default the view's topic folded, are PostgreSQL's answer in keys and values."""
        rows = fold(self._kafka.read(self.topic(view.name))) if rows is None else rows
        self._compare(f"view {view.name}", {key: as_stored(row) for key, row in rows.items()}, view)

    def assert_sunk(self, view, target):
        """Assert the same of the table that the sink writes, which has the view's name."""
        self._connect.check()
        assert target.execute("SELECT to_regclass(%s) AS t", [view.name]).fetchone()["t"], "the sink has made no table"
        self._compare(f"the sink's table {view.name}", target.rows(f"SELECT * FROM {view.name}"), view)

    def _compare(self, what, rows, view):
        expected = self.shop.database.rows(view.query)
        assert expected, f"{view.query} is empty, which proves nothing"
        wrong = differences(rows, expected)
        assert not wrong, f"{what} differs from PostgreSQL in {len(wrong)} rows:\n" + "\n".join(wrong[:5])

    def _rule(self, view):
        rule = {"from": self.source(view.table), "to": self.topic(view.name)}
        if view.child:
            return rule | {"referenced_by": [{"view": self.topic(view.child[0]), "columns": [view.child[1]]}]}
        return rule | {"where": view.condition}
