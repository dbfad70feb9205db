"""Debezium's records: how to read them, and how to rewrite them in their own encoding.

`describe` learns a source's columns from samples. A `Decoder` then reads each value, and names the `Layout` that can
convert its columns and rewrite it. A value is in *wire form* until an `Access` has converted it: as Avro has it with
logical types left alone, or as JSON has it with fractions as `Decimal`.
"""

from rowsieve.core.records.decoder import Decoder
from rowsieve.core.records.description import Description, describe
from rowsieve.core.records.keys import key_shape, key_values
from rowsieve.core.records.layout import Layout
from rowsieve.core.records.wire import Schemas, schema_id

__all__ = ["Decoder", "Description", "Layout", "Schemas", "describe", "key_shape", "key_values", "schema_id"]
