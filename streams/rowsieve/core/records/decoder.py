"""Reads a source's record values, as cheaply as their likeness to the last one allows."""

from collections.abc import Collection

from rowsieve.core.records.catalog import Catalog
from rowsieve.core.records.description import Description
from rowsieve.core.records.wire import Schemas
from rowsieve.core.spec import SourceSpec


class Decoder:
    """`decode(value)` gives `(layout, op, row, position, gaps)`, or raises `BadRecord`.

    op        c, u, r, d or t; "" for a record to skip; "x" for a null payload. A flat row without `__op` is a u.
    row       at least those of `columns` that the after-image has, in wire form; None unless op is c, u or r
    position  the place in the database's log; failing that, minus `source.ts_ms`; failing that, 0
    gaps      whether any column of the after-image holds a TOAST placeholder

    It takes any mix of layouts, and is fastest on a run of one.
    """

    def __init__(self, spec: SourceSpec, description: Description, columns: Collection[str], schemas: Schemas) -> None:
        self.decode = Catalog(spec, schemas, description.table, description.conventions, columns).decoder()
