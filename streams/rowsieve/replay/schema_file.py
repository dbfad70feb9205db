"""Avro schemas in a file, which stands in for a registry: a JSON object from schema id to schema."""

import json
import re
from pathlib import Path
from typing import Any

from rowsieve.config.encoding import read_text
from rowsieve.errors import BadRecord, UsageError

MAX_MIB = 256
_FORM = 'Write a JSON object from schema id to Avro schema, as in {"1": {"type": "record", ...}}.'


class FileSchemas:
    """Schemas go in and come out as parsed JSON. `added` says whether `register` has given out a new id."""

    def __init__(self, path: Path | None) -> None:
        self.added = False
        self._path = path
        self._schemas = _read(path) if path else {}
        self._ids = {_identity(schema): schema_id for schema_id, schema in reversed(self._schemas.items())}

    def get(self, schema_id: int) -> Any:
        if schema_id in self._schemas:
            return self._schemas[schema_id]
        if self._path is None:
            raise UsageError("The records are Avro. Pass --schemas with a JSON file from schema id to Avro schema.")
        raise BadRecord(f"schema id {schema_id} is not in {self._path}. Add it from the registry.")

    def register(self, subject: str, schema: Any) -> int:
        """An equal schema keeps its id, under any subject. Another gets the id after the highest."""
        schema = _parsed(schema)
        identity = _identity(schema)
        if identity not in self._ids:
            self._ids[identity] = max(self._schemas, default=0) + 1
            self._schemas[self._ids[identity]] = schema
            self.added = True
        return self._ids[identity]

    def save(self, path: Path) -> None:
        try:
            path.write_text(json.dumps(dict(sorted(self._schemas.items()))) + "\n", encoding="utf-8")
        except OSError as error:
            raise UsageError(f"{path}: cannot be written: {error.strerror}. Choose another path.") from None


def _identity(schema: Any) -> str:
    return json.dumps(schema, sort_keys=True)


def _parsed(schema: Any) -> Any:
    """A registry hands out schemas as JSON text. A bare word is the name of a primitive type."""
    return json.loads(schema) if isinstance(schema, str) and not schema.isalpha() else schema


def _read(path: Path) -> dict[int, Any]:
    entries = _decode(read_text(path, MAX_MIB), path)
    if not isinstance(entries, dict):
        raise UsageError(f"{path}: this is not a JSON object. {_FORM}")
    schemas = {}
    for name, entry in entries.items():
        if not re.fullmatch("0|[1-9][0-9]{0,9}", name) or int(name) >= 2**31:
            raise UsageError(f"{path}: {name[:40]!r} is not a schema id. {_FORM}")
        try:
            schema = _parsed(entry)
        except (ValueError, RecursionError):
            schema = None
        if not isinstance(schema, str | list) and not (isinstance(schema, dict) and "type" in schema):
            raise UsageError(f"{path}: the entry for id {name} is not an Avro schema. {_FORM}")
        schemas[int(name)] = schema
    return schemas


def _decode(text: str, path: Path) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in pairs:
            if found.setdefault(name, value) != value:
                raise UsageError(f"{path}: {name[:40]!r} appears twice in one object, with different values. Keep one.")
        return found

    try:
        return json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}: this is not valid JSON: {error.msg}. {_FORM}") from None
    except (ValueError, RecursionError):
        raise UsageError(f"{path}: the JSON is nested too deeply, or a number in it is too long. {_FORM}") from None
