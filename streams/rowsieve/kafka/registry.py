"""The schema registry, as the core's `Schemas`."""

import json
import logging
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from rowsieve.errors import BadRecord, RowsieveError, Unavailable, UsageError

if TYPE_CHECKING:
    from confluent_kafka.schema_registry import SchemaRegistryClient

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_SCHEMA_NOT_FOUND, _INCOMPATIBLE = 40403, 409
_NUMBERS = ("timeout", "cache.", "max.retries", "retries.")


class Registry:
    """The client is loaded at the first Avro record, so JSON topologies need neither it nor a registry."""

    def __init__(self, properties: Mapping[str, str], read_only: bool = False) -> None:
        """With `read_only`, nothing is registered, and new schemas get ids that only this object knows."""
        self._properties = properties
        self._read_only = read_only
        self._schemas: dict[int, Any] = {}
        self._texts: dict[int, Any] = {}

    @cached_property
    def _client(self) -> "SchemaRegistryClient":
        from confluent_kafka.schema_registry import SchemaRegistryClient

        if not self._properties:
            raise UsageError("the records are in Avro. Add `schema_registry: {url: ...}` to the topology.")
        try:
            given = {key: int(v) if key.startswith(_NUMBERS) else v for key, v in self._properties.items()}
            return SchemaRegistryClient({"timeout": 3, "max.retries": 0, **given})
        except (ValueError, TypeError, OSError) as error:
            raise UsageError(f"the topology's `schema_registry` settings: {error}. Correct them.") from None

    def get(self, schema_id: int) -> Any:
        if schema_id not in self._schemas:
            found = self._call(lambda client: client.get_schema(schema_id), _SCHEMA_NOT_FOUND)
            if found is None:
                raise BadRecord(f"the registry has no schema with the id {schema_id}. Is it the connector's registry?")
            if found.schema_type not in (None, "AVRO") or found.references:
                raise BadRecord(
                    f"schema {schema_id} is not a self-contained Avro schema. Use the Avro or JSON converter."
                )
            self._schemas[schema_id], self._texts[schema_id] = json.loads(found.schema_str or ""), found
        return self._schemas[schema_id]

    def register(self, subject: str, schema: Any) -> int:
        from confluent_kafka.schema_registry import Schema

        if self._read_only:
            known = (number for number, other in self._schemas.items() if other == schema)
            number = next(known, 2**31 - 1 - len(self._schemas))
            self._schemas[number] = schema
            return number
        return self._register(subject, Schema(json.dumps(schema, separators=(",", ":")), "AVRO"))

    def publish(self, subject: str, schema_id: int) -> None:
        """Put a source's schema under a view's subject too, since Connect's converter looks it up there."""
        self.get(schema_id)
        if (given := self._register(subject, self._texts[schema_id])) != schema_id:
            raise RowsieveError(
                f"the registry gave schema {schema_id} the id {given} under the subject {subject}, so sinks could not "
                "read the view. Use a registry in which one schema has one id."
            )

    def _register(self, subject: str, schema: Any) -> int:
        number = self._call(lambda client: client.register_schema(subject, schema), _INCOMPATIBLE)
        if number is None:  # partitions meet the source's schemas in any order, and a view must carry them all
            log.info("setting the compatibility of the subject %s to NONE, since it follows its source", subject)
            self._call(lambda client: client.set_compatibility(subject, "NONE"))
            number = self._call(lambda client: client.register_schema(subject, schema))
        return int(number or 0)

    def _call(self, call: "Callable[[SchemaRegistryClient], Result]", expected: int | None = None) -> Result | None:
        from confluent_kafka.schema_registry.error import SchemaRegistryError

        client = self._client
        try:
            return call(client)
        except SchemaRegistryError as error:
            status = error.http_status_code
            if expected in (error.error_code, status):
                return None
            if status < 500 and status not in (408, 429):
                raise RowsieveError(
                    f"the schema registry answered {status}: {error.error_message}. "
                    "Check its address, the credentials and their rights under `schema_registry`."
                ) from None
            raise Unavailable(f"the schema registry answered {status}") from None
        except Exception as error:  # the HTTP library behind the client is its own business
            raise Unavailable(f"cannot reach the schema registry at {self._properties.get('url')}: {error}") from None
