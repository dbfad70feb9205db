"""Throwaway databases on the local PostgreSQL server."""

import psycopg
from psycopg.rows import dict_row

from tests.support.addresses import postgres_url
from tests.support.kafka import unique_name
from tests.support.waiting import eventually


class Database:
    def __init__(self):
        self.name = unique_name()
        self.url = postgres_url(self.name)
        with psycopg.connect(postgres_url(), autocommit=True) as server:
            server.execute(f"CREATE DATABASE {self.name}")
        self._connection = self.connect()

    def connect(self):
        return psycopg.connect(self.url, autocommit=True, row_factory=dict_row)

    def execute(self, statement, parameters=None):
        return self._connection.execute(statement, parameters)

    def rows(self, query):
        """The query's rows by their `id`."""
        return {row["id"]: row for row in self.execute(query)}

    def close(self):
        self._connection.close()
        with psycopg.connect(postgres_url(), autocommit=True) as server:
            # A replication slot that is in use keeps a database from being dropped.
            users = "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE database = %s AND active"
            eventually(lambda: server.execute(users, [self.name]).rowcount == 0)
            server.execute(f"DROP DATABASE {self.name} WITH (FORCE)")
