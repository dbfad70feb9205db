"""Kafka Connect's data model, which both the JSON and the Avro converter describe in their own way."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

DECIMAL = "org.apache.kafka.connect.data.Decimal"
VARIABLE_DECIMAL = "io.debezium.data.VariableScaleDecimal"
FIXED_SIZE = "connect.fixed.size"
INTEGER_BITS = {"int8": 8, "int16": 16, "int32": 32, "int64": 64}
MAX_DEPTH = 32
MAX_FIXED_SIZE = 65536
MAX_SCALE = 16383  # PostgreSQL's, the largest of any source

_ALIASES = {"float32": "float", "float64": "double"}
_TYPES = {*INTEGER_BITS, "float", "double", "boolean", "string", "bytes", "array", "map", "struct"}


@dataclass(frozen=True, slots=True)
class Shape:
    """One Connect schema."""

    type: str  # "int32", "struct" and so on; "other" for Avro that Connect never writes
    name: str = ""  # the logical type
    optional: bool = False
    default: Any = None  # in wire form
    parameters: Mapping[str, str] = field(default_factory=dict)
    fields: Mapping[str, "Shape"] = field(default_factory=dict)
    items: "Shape | None" = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not all(isinstance(text, str) for text in self.parameters.values()):
            raise TypeError("names and parameters are text")
        if self.name == DECIMAL and abs(self.scale) > MAX_SCALE:
            raise ValueError("scale out of range")

    @property
    def scale(self) -> int:
        return int(self.parameters["scale"])

    @property
    def labels(self) -> tuple[str, ...]:
        """An enum's, in order."""
        allowed = self.parameters.get("allowed") if self.short_name == "Enum" else None
        return tuple(label.replace("\\,", ",") for label in re.split(r"(?<!\\),", allowed)) if allowed else ()

    def number(self, parameter: str) -> int | None:
        text = self.parameters.get(parameter, "")
        return int(text) if re.fullmatch(r"[0-9]{1,10}", text) else None

    @property
    def short_name(self) -> str:
        """The logical type without its package: Debezium's and Connect's agree where they share a name."""
        known = self.name.startswith(("io.debezium.", "org.apache.kafka.connect.data."))
        return self.name.rpartition(".")[2] if known else ""


def from_connect(schema: Any, depth: int = 0) -> Shape:
    """Read the JSON converter's form. Raises one of `MALFORMED` for anything else."""
    kind = _ALIASES.get(schema["type"], schema["type"])
    if kind not in _TYPES or depth > MAX_DEPTH:
        raise ValueError("not a Connect schema")
    fields = {item["field"]: from_connect(item, depth + 1) for item in schema["fields"]} if kind == "struct" else {}
    if not all(isinstance(name, str) for name in fields):
        raise TypeError("field names are text")
    return Shape(
        kind,
        schema.get("name") or "",
        bool(schema.get("optional")),
        schema.get("default"),
        schema.get("parameters") or {},
        fields,
        from_connect(schema["items"], depth + 1) if kind == "array" else None,
    )
