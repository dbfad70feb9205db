"""The database's name for a source's table."""

from collections.abc import Sequence

from rowsieve.core.plan import SourcePlan
from rowsieve.core.signals import collection

DIALECTS = {"postgresql": "postgres", "mysql": "mysql", "mariadb": "mysql", "sqlserver": "tsql"}
"""By the connector's name in a record's `source`."""

_QUOTES = {"postgres": ('"', '"'), "mysql": ("`", "`"), "tsql": ("[", "]")}


def table_name(source: SourcePlan) -> list[str]:
    """Its parts. The table's own name may hold a dot."""
    name, table = collection(source), source.description.origin.get("table", "")
    return [*name.removesuffix(table).split(".")[:-1], table] if table else name.split(".")


def quoted(parts: Sequence[str], dialect: str = "postgres") -> str:
    opener, closer = _QUOTES[dialect]
    return ".".join(opener + part.replace(closer, closer * 2) + closer for part in parts)
