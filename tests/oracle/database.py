"""A scratch database that answers an expression for each row of a table, with an error as one more answer."""

import uuid
from contextlib import contextmanager

import psycopg

from rowsieve.errors import EvaluationError, UsageError
from rowsieve.sql import Scope, check_value, compile_value
from rowsieve.sql.types import TEXT
from rowsieve.sql.values.text import reader
from tests.oracle.values import COLUMNS, MOOD, TABLE
from tests.unit.sql.harness import plain_access

ERROR = "<error>"
SCOPE = Scope(TABLE, "postgres", "oracle")
_DEFINITIONS = ", ".join(f"{name} {'mood' if type_ == MOOD else type_}" for name, type_ in COLUMNS.items())
_SETUP = f"""
SET timezone = 'UTC';
SET jit = off;
CREATE TYPE mood AS {MOOD};
CREATE UNLOGGED TABLE things (n int, {_DEFINITIONS});
CREATE FUNCTION answers(expression text, zone text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    query text := 'SELECT (' || expression || ')::text FROM things';
    found text[];
    one text;
BEGIN
    PERFORM set_config('timezone', zone, true);
    EXECUTE 'SELECT ARRAY(' || query || ' ORDER BY n)' INTO found;
    RETURN found;
EXCEPTION WHEN data_exception OR feature_not_supported OR program_limit_exceeded THEN
    PERFORM set_config('timezone', zone, true);
    FOR i IN 1 .. (SELECT count(*) FROM things) LOOP
        BEGIN
            EXECUTE query || ' WHERE n = ' || i INTO one;
        EXCEPTION WHEN data_exception OR feature_not_supported OR program_limit_exceeded THEN
            one := '{ERROR}';
        END;
        found := array_append(found, one);
    END LOOP;
    RETURN found;
END $$;
"""


class Database:
    def __init__(self, connection):
        self.connection, self.rows = connection, []

    def fill(self, rows):
        """Stores rows of texts. Our side reads what PostgreSQL stored, as a connector would send it."""
        self.connection.execute("DELETE FROM things")
        with self.connection.cursor().copy("COPY things FROM STDIN") as copy:
            for number, row in enumerate(rows, 1):
                copy.write_row([number, *row.values()])
        self.connection.execute("VACUUM things")
        texts = ", ".join(f"CASE WHEN {name} IS NOT NULL THEN concat({name}) END" for name in COLUMNS)
        self.rows = [
            {
                c.name: text and reader(c.type)(text) if text != "" else ""
                for c, text in zip(TABLE.columns.values(), row, strict=True)
            }
            for row in self.connection.execute(f"SELECT {texts} FROM things ORDER BY n")
        ]

    def theirs(self, sql, zone="UTC"):
        return self.connection.execute("SELECT answers(%s, %s)", [sql, zone]).fetchone()[0]

    def ours(self, sql):
        """None if we refuse it."""
        try:
            return self.evaluate(check_value(f"({sql})::text", SCOPE, TEXT))
        except UsageError:
            return None

    def evaluate(self, expr, ctx=None):
        function = compile_value(expr, plain_access)

        def answer(row):
            try:
                value = function(row, ctx)
            except EvaluationError:
                return ERROR
            return str(value).lower() if isinstance(value, bool) else value

        return [answer(row) for row in self.rows]


@contextmanager
def scratch_database(url):
    """Its locale orders text by code point and knows Unicode's cases and classes."""
    name = f"oracle_{uuid.uuid4().hex[:12]}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING 'UTF8' LC_COLLATE 'C' LC_CTYPE 'C.UTF-8'")
        try:
            with psycopg.connect(url, dbname=name, autocommit=True) as connection:
                connection.execute(_SETUP)
                yield Database(connection)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
