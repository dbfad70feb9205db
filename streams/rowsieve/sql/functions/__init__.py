"""Every function and operator. Importing a family's module adds its entries to the table."""

from rowsieve.sql.functions import (
    arithmetic,
    arrays,
    binary,
    conditional,
    dates,
    documents,
    formatting,
    intervals,
    maths,
    number_formats,
    patterns,
    strings,
)

__all__ = [
    "arithmetic",
    "arrays",
    "binary",
    "conditional",
    "dates",
    "documents",
    "formatting",
    "intervals",
    "maths",
    "number_formats",
    "patterns",
    "strings",
]
