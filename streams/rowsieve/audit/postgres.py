"""Read-only queries to PostgreSQL, whose answers come as text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from rowsieve import sql
from rowsieve.errors import RowsieveError, Unavailable, UsageError
from rowsieve.sql.types import TEXT, SqlType

if TYPE_CHECKING:
    from psycopg import Connection

_SETTINGS = """
    SET default_transaction_read_only = on; SET TimeZone = 'UTC'; SET DateStyle = 'ISO, YMD'; SET bytea_output = hex;
    SET extra_float_digits = 3; SET standard_conforming_strings = on; SET row_security = off
"""
_COLUMNS = """
    SELECT attname, typtype = 'e', format_type(CASE WHEN typtype = 'd' THEN typbasetype ELSE atttypid END, NULL)
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped
"""
_SHORTEST_SECRET = 4
_PASSWORDS = re.compile(r"://[^:/@]*:(.*)@|password\s*=\s*(?:'((?:[^'\\]|\\.)*)'|([^&\s]*))")


class QueryFailed(RowsieveError):
    pass


def passwords(url: str) -> set[str]:
    """Every spelling of the password in a connection string, well-formed or not."""
    found = {group for match in _PASSWORDS.finditer(url) for group in match.groups() if group}
    found |= {piece for text in found for piece in re.split("[@/?]", text)}  # unescaped, it is taken for a host
    return {text for text in found | set(map(unquote, found)) if len(text) >= _SHORTEST_SECRET}


class Database:
    def __init__(self, connection: "Connection[Any]") -> None:
        self._connection = connection

    def columns(self, table: str) -> dict[str, SqlType | None]:
        """None for a type that Rowsieve does not know. A table that does not exist has no columns."""
        with _failures():
            found = self._connection.execute(_COLUMNS, [table]).fetchall()
        types: dict[str, SqlType | None] = {}
        for name, is_enum, type_name in found:
            types[name] = TEXT if is_enum else None
            with suppress(UsageError):
                types[name] = types[name] or sql.parse_type(type_name)
        return types

    def rows(self, query: str) -> Iterator[Sequence[str | None]]:
        with _failures(), self._connection.cursor().copy(f"COPY ({query}) TO STDOUT") as copy:
            yield from copy.rows()


@contextmanager
def _failures() -> Iterator[None]:
    import psycopg

    try:
        yield
    except psycopg.DataError as error:  # its message may quote a value
        raise QueryFailed(f"the query failed in PostgreSQL on some row: {type(error).__name__}") from None
    except psycopg.Error as error:
        raise QueryFailed(f"the query failed in PostgreSQL: {error.diag.message_primary or error}") from None


@contextmanager
def connect(url: str) -> Iterator[Database]:
    try:
        import psycopg
    except ImportError:
        raise UsageError("--database needs psycopg. Install it with `pip install 'rowsieve[postgres]'`.") from None
    try:
        given: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.Error:  # its message quotes pieces of the string
        raise UsageError("--database is not a PostgreSQL URL. Write it like postgresql://user@host:5432/db.") from None
    try:
        connection = psycopg.connect(autocommit=True, **{"connect_timeout": 10, **given, "client_encoding": "utf8"})
    except (psycopg.Error, UnicodeError) as error:
        raise Unavailable(
            f"cannot connect to the database: {' '.join(str(error).split())}. Check --database."
        ) from None
    with connection:
        with _failures():
            connection.execute(_SETTINGS)
        yield Database(connection)
