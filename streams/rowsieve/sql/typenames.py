"""Type names, as users and connectors of every dialect write them."""

import difflib
import re
from functools import lru_cache

from rowsieve.errors import UsageError
from rowsieve.sql.types import Kind, SqlType, array_of

_SPELLINGS = {
    Kind.BOOLEAN: "boolean, bool, bit",
    Kind.SMALLINT: "smallint, int2, tinyint, smallserial, serial2, byte, short",
    Kind.INTEGER: "integer, int, int4, mediumint, serial, serial4, year",
    Kind.BIGINT: "bigint, int8, bigserial, serial8, long, oid, signed, signed integer, signed int",
    Kind.NUMERIC: "numeric, decimal, dec, number, fixed, money, smallmoney",
    Kind.REAL: "real, float4, binary_float",
    Kind.DOUBLE: "double precision, double, float8, float, binary_double",
    Kind.TEXT: "text, varchar, character varying, char varying, nvarchar, varchar2, nvarchar2, string, tinytext, "
    "mediumtext, longtext, ntext, clob, nclob, citext, name, set, xml, sysname, national character varying",
    Kind.CHAR: "character, char, bpchar, nchar, national character",
    Kind.ENUM: "enum",
    Kind.UUID: "uuid, uniqueidentifier",
    Kind.BYTES: "bytea, binary, varbinary, blob, tinyblob, mediumblob, longblob, bytes, image, raw",
    Kind.DATE: "date",
    Kind.TIME: "time, time without time zone",
    Kind.TIMESTAMP: "timestamp, timestamp without time zone, datetime, datetime2, smalldatetime, timestamp_ntz",
    Kind.TIMESTAMPTZ: "timestamptz, timestamp with time zone, timestamp with local time zone, datetimeoffset, "
    "timestamp_tz, timestamp_ltz",
    Kind.INTERVAL: "interval",
    Kind.JSON: "jsonb, json, variant",
    Kind.OPAQUE: "geometry, geography, point, timetz, time with time zone",
}
KINDS = {name: kind for kind, names in _SPELLINGS.items() for name in names.split(", ")}
_IMPLIED = {"smallmoney": (10, 4), "datetime": (3, None), "smalldatetime": (0, None)}
_UNSIGNED = {Kind.SMALLINT: SqlType(Kind.INTEGER), Kind.INTEGER: SqlType(Kind.BIGINT)}
_TIMES = (Kind.TIME, Kind.TIMESTAMP, Kind.TIMESTAMPTZ, Kind.INTERVAL)
_LABEL = r"'((?:[^']|'')*)'"
_LABELS = re.compile(rf"(enum|set) ?\(\s*({_LABEL}(?:\s*,\s*{_LABEL})*)\s*\)", re.IGNORECASE)
_SIZE = re.compile(r"\( ?(max|[0-9]{1,10}) ?(?:, ?(-?[0-9]{1,4}) ?)?\)")
_ARRAY = re.compile(r"(\[[0-9]*\]|\sarray)\Z", re.IGNORECASE)


@lru_cache(maxsize=1024)
def parse_type(text: str) -> SqlType:
    """The type that `text` names. Raises UsageError, to which the caller adds the place."""
    written = text.strip()
    if suffix := _ARRAY.search(written):
        if _ARRAY.search(written[: suffix.start()].rstrip()):
            raise UsageError(f"the type {text!r} has several dimensions; only arrays of one dimension are supported")
        return array_of(parse_type(written[: suffix.start()]))
    if written.startswith("_") and written[1:].lower() in KINDS:  # PostgreSQL's catalog name of an array
        return array_of(parse_type(written[1:]))
    if listed := _LABELS.fullmatch(written):
        labels = tuple(label.replace("''", "'") for label in re.findall(_LABEL, listed[2]))
        return SqlType(Kind.ENUM, labels=labels) if listed[1].lower() == "enum" else SqlType(Kind.TEXT)

    plain = " ".join(written.lower().split())
    size = _SIZE.search(plain)
    words = _SIZE.sub(" ", plain, count=1).split()
    name = " ".join(word for word in words if word not in ("unsigned", "zerofill", "identity"))
    kind = KINDS.get(name)
    if kind is None:
        near = difflib.get_close_matches(name[:50], KINDS, n=1)
        fix = (
            f"did you mean {near[0]}?" if near else "use one such as text, bigint, numeric(10,2), date or timestamp(3)"
        )
        raise UsageError(f"unknown type {text!r}; {fix}")
    if "unsigned" in words and kind in (Kind.SMALLINT, Kind.INTEGER, Kind.BIGINT):
        return _UNSIGNED.get(kind, SqlType(Kind.NUMERIC, 20, 0))
    if kind is Kind.ENUM:
        if size:
            raise UsageError(f"the type {text!r} needs its labels in quotes, as in enum('low','high')")
        return SqlType(Kind.TEXT)  # with no labels there is no order
    if size is None or size[1] == "max":
        return SqlType(kind, *_IMPLIED.get(name, (None, None)))
    return _sized(text, name, kind, int(size[1]), None if size[2] is None else int(size[2]))


def _sized(text: str, name: str, kind: Kind, precision: int, scale: int | None) -> SqlType:
    if kind is Kind.NUMERIC:
        if not 1 <= precision <= 1000 or abs(scale or 0) > 1000:
            raise UsageError(f"the type {text!r} is out of range; a numeric has 1 to 1000 digits")
        return SqlType(kind, precision, scale or 0)
    if name == "float" and scale is None:
        return SqlType(Kind.REAL if precision <= 24 else Kind.DOUBLE)
    if name == "bit" and precision > 1:
        return SqlType(Kind.BIGINT)
    if kind in _TIMES and (precision > 9 or scale is not None):
        raise UsageError(f"the type {text!r} is out of range; a time has 0 to 9 fractional digits")
    if kind in (Kind.TEXT, Kind.CHAR) and (precision < 1 or scale is not None):
        raise UsageError(f"the type {text!r} needs one length of at least 1")
    return SqlType(kind, precision if kind in (*_TIMES, Kind.TEXT, Kind.CHAR) else None)


def type_name(type_: SqlType) -> str:
    """PostgreSQL's name for the type."""
    if type_.element is not None:
        return f"{type_name(type_.element)}[]"
    if type_.kind is Kind.ENUM:
        return "enum({})".format(",".join("'{}'".format(label.replace("'", "''")) for label in type_.labels))
    if type_.precision is None:
        return str(type_.kind.value)
    if type_.kind is Kind.NUMERIC and type_.scale is not None:
        return f"numeric({type_.precision},{type_.scale})"
    if type_.kind is Kind.NUMERIC:
        return "numeric"
    return f"{'varchar' if type_.kind is Kind.TEXT else type_.kind.value}({type_.precision})"
