"""The table that conditions are generated for, and awkward values of each type as PostgreSQL reads them."""

from rowsieve.sql import parse_type
from rowsieve.sql.types import Column, Table

MOOD = "enum('sad','ok','Happy')"
COLUMNS = {
    "flag": "bool",
    "flag2": "bool",
    "small": "smallint",
    "qty": "int",
    "few": "int",
    "big": "bigint",
    "price": "numeric(10,2)",
    "amount": "numeric",
    "ratio": "real",
    "weight": "double precision",
    "label": "text",
    "note": "text",
    "code": "char(5)",
    "mood": MOOD,
    "ref": "uuid",
    "raw": "bytea",
    "born": "date",
    "due": "date",
    "opens": "time",
    "placed": "timestamp",
    "sent": "timestamptz",
    "wait": "interval",
    "doc": "jsonb",
    "tags": "text[]",
    "sizes": "int[]",
}
TABLE = Table("db.public.things", {name: Column(name, parse_type(text)) for name, text in COLUMNS.items()})

_STAMPS = (
    "2024-02-29 00:00:00|2024-01-31 23:59:59.999999|2023-12-31 12:30:45.5|1969-12-31 23:59:59|2025-03-30 01:30:00|"
    "2025-10-26 02:30:00|2000-01-01|2021-01-03T08:15|1900-03-01 06:00|2024-03-31 10:00:00.123"
)
POOLS = {
    "bool": "true|false",
    "smallint": "0|1|-1|2|7|100|32767|-32768",
    "int": "0|1|2|3|-1|-2|5|7|12|30|-7|250|1000|2147483647|-2147483648",
    "bigint": "0|1|-3|10|250|4294967296|9007199254740993|9223372036854775807|-9223372036854775808",
    "numeric": "0|0.00|1|-1|0.5|1.50|2.5|-2.5|0.1|0.001|19.99|250|249.995|-1.28|9999.9999|10000|123456789.123456789|"
    "NaN|"
    "Infinity|-Infinity|1.05|3",
    "real": "0|0.1|0.5|-1.5|2.5|16777216|1e-7|1234567|3e38|NaN|Infinity",
    "double": "0|-0|0.1|0.3|0.5|1|-1|-2.5|3.5|30|45|90|100|1e15|1e-5|123456.789|1e300|NaN|Infinity|-Infinity",
    "text": "|a|A|ab|abc|Abc|abc | abc|b|a,b,,c|OSL|OSL  |12|-7| 3.50 |1e3|true|2024-02-29|Zoë Müller|straße|ÉCOLE é|"
    "ΣΑΣ|"
    "日本語|🚀x|a%b_c|back\\slash|O'Hara|two\nlines|hello big world|aXbXc|İi",
    "char": "|a|OSL|OSL  | OSL|abcde|é|ab",
    "enum": "sad|ok|Happy",
    "uuid": "c0ffee00-1234-4abc-8def-0123456789ab|00000000-0000-0000-0000-000000000000|"
    "{FFFFFFFF00004000800000000000000A}",
    "bytea": "\\x|\\x00|\\xcafe|abc|\\x61ff5c|a\\\\b\\001",
    "date": "2024-02-29|2024-01-31|2023-12-31|2021-01-03|1970-01-01|1969-12-31|2000-01-01|2025-03-30|0001-01-01|"
    "1999-Jan-08|20240301|infinity|-infinity",
    "time": "00:00|08:30:00|12:00:00.5|23:59:59.999999|24:00:00|5:07 pm",
    "timestamp": f"{_STAMPS}|2024-02-29 12:00+05|infinity|-infinity",
    "timestamptz": f"{_STAMPS}|2024-02-29 05:30+05:30|2025-03-15T05:00:00.000-07:00|2024-07-01 12:00 Europe/Oslo|"
    "infinity",
    "interval": "0|1 day|24 hours|1 mon|30 days|-1 mon|1 year 2 mons 3 days 04:05:06.5|-1 days +02:00:00|90 minutes|"
    "1.5 weeks|"
    "P1Y2M3DT4H|2 years ago|1-6|3 12:00|0.25 months|-00:00:01.25|400 days",
    "jsonb": 'null|true|1|2.50|"a"|"12"|[]|{}|[1,2,3]|["a","b",null]|[[1],{"a":1}]|{"a":1}|{"a":1.0,"b":"x"}|'
    '{"a":{"b":[10,"é"]},"ab":null,"b":true}|{"b":[1,2],"a":"line\\nbreak"}',
    "text[]": '{}|{a}|{a,b}|{b,a,a}|{a,NULL}|{"a b","",abc}|{0}|{a,b,1}|{"NULL","x\\"y"}',
    "int[]": "{}|{1}|{1,2,3}|{3,1}|{2,NULL}|{0,7,250}",
}
POOLS = {kind: listed.split("|") for kind, listed in POOLS.items()}
KIND_OF = {
    name: {"numeric(10,2)": "numeric", "double precision": "double", "char(5)": "char", MOOD: "enum"}.get(text, text)
    for name, text in COLUMNS.items()
}
SQL_TYPES = {"double": "float8", "char": "char(5)", "enum": "mood"}


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def random_row(random):
    """Each column's text, or None."""

    def value(name):
        if name == "few":
            return str(random.randint(-2, 5))
        if name == "price":
            return random.choice(["0", "19.99", "250", "-1.28", "0.5", "2.5", "99999999.99", "1"])
        return random.choice(POOLS[KIND_OF[name]])

    return {name: None if random.random() < 0.12 else value(name) for name in COLUMNS}
