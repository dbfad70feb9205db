"""The Debezium signal that asks for an incremental snapshot."""

import json
from typing import Any

from rowsieve.core.plan import SourcePlan


def collection(source: SourcePlan) -> str:
    """The table's name as its connector spells it."""
    origin = source.description.origin
    if not origin.get("table"):
        return source.topic.partition(".")[2] or source.topic
    levels = ("schema", "table") if origin.get("connector") == "postgresql" else ("db", "schema", "table")
    return ".".join(origin[level] for level in levels if origin.get(level))


def snapshot_signal(source: SourcePlan, condition: str | None = None) -> dict[str, Any]:
    data: dict[str, Any] = {"data-collections": [collection(source)], "type": "incremental"}
    if condition:
        data["additional-conditions"] = [{"data-collection": collection(source), "filter": condition}]
    return {"type": "execute-snapshot", "data": data}


def snapshot_advice(source: SourcePlan) -> str:
    return f"This Debezium signal starts an incremental snapshot: {json.dumps(snapshot_signal(source))}"
