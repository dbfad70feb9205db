"""Comparisons, lists, NULL tests and logic, for every dialect."""

from collections.abc import Callable
from typing import Any

from rowsieve.sql.tree import Expr, bare
from rowsieve.sql.types import INSTANTS, INTEGERS, TEXTS, Kind, SqlType
from rowsieve.sql.values import calendar
from rowsieve.sql.values.text import writer

K = Kind


class Untranslatable(Exception):
    pass


class Printer:
    """What every dialect can say: logic, and comparisons of columns and literals."""

    quotes = '""'
    instants = ("DATE", "TIMESTAMP_NTZ", "TIMESTAMP")
    backslashes = False  # whether they escape in a quoted literal

    def __init__(self, table_name: Callable[[str], str] | None, now: int | None) -> None:
        self.table_name, self.now = table_name, now

    def condition(self, expr: Expr) -> str:
        op, args = expr.op, expr.args
        if op in ("and", "or"):
            return "(" + f" {op.upper()} ".join([self.condition(arg) for arg in args]) + ")"
        if op == "not":
            return f"(NOT {self.condition(args[0])})"
        if op == "const":
            return {True: "(1 = 1)", False: "(1 = 0)", None: "(1 = NULL)"}[expr.value]
        if op == "holds" or (op == "is" and expr.value is not None):
            test = self.condition(args[0])
            return f"(CASE WHEN {'NOT ' * (expr.value is False)}{test} THEN 1 ELSE 0 END = 1)"
        if op == "is":
            return f"({self.value(args[0])} IS NULL)"
        if op == "compare":
            return f"({self.compared(args[0], expr.value)} {expr.value} {self.compared(args[1], expr.value)})"
        if op == "distinct":
            a, b = [self.compared(arg, "=") for arg in args]
            return f"(CASE WHEN {a} = {b} OR ({a} IS NULL AND {b} IS NULL) THEN 1 ELSE 0 END = 0)"
        if op == "in":
            items = [self.compared(Expr("const", args[0].type, (), value), "=") for value in expr.value]
            return f"({self.compared(args[0], '=')} IN ({', '.join(items)}))"
        return self.other_condition(expr)

    def other_condition(self, expr: Expr) -> str:
        return f"({self.value(expr)} <> {self.literal(False, expr.type)})"

    def identifier(self, name: str) -> str:
        opener, closer = self.quotes[0], self.quotes[1]
        return opener + name.replace(closer, closer * 2) + closer

    def string(self, text: str) -> str:
        if "\0" in text:
            raise Untranslatable
        return "'" + (text.replace("\\", "\\\\") if self.backslashes else text).replace("'", "''") + "'"

    def compared(self, expr: Expr, op: str) -> str:
        if expr.kind is K.CHAR or (expr.kind in (K.ENUM, K.UUID) and op not in ("=", "<>")):
            raise Untranslatable
        value = self.value(expr)
        return self.exact_text(value, op) if expr.kind in (K.TEXT, K.ENUM) else value

    def exact_text(self, sql: str, op: str) -> str:
        raise NotImplementedError

    def value(self, expr: Expr) -> str:
        expr = bare(expr)
        if expr.op == "const":
            return "NULL" if expr.is_null else self.literal(expr.value, expr.type)
        if expr.op == "column":
            return self.identifier(expr.value.name)
        if expr.op == "call" and expr.value.name in ("cast(int) numeric", "cast(date) timestamp"):
            return self.value(expr.args[0])
        if expr.op == "call" and expr.value.name == "cast(boolean) integer":
            return self.bit(self.value(expr.args[0]))
        raise Untranslatable

    def bit(self, sql: str) -> str:
        return f"CAST({sql} AS INT)"

    def literal(self, value: Any, type_: SqlType) -> str:
        kind, text = type_.kind, writer(type_)(value)
        if kind is K.BOOLEAN:
            return "TRUE" if value else "FALSE"
        if kind in INTEGERS or (kind is K.NUMERIC and value.is_finite() and len(text) <= 38):
            return text
        if kind is K.DOUBLE and abs(value) < float("inf"):
            return text if "e" in text else f"{text}e0"
        if kind in (*TEXTS, K.ENUM, K.UUID):
            return self.string(text)
        days = value if kind is K.DATE else value // calendar.DAY if kind in (K.TIMESTAMP, K.TIMESTAMPTZ) else None
        if days is not None and 1000 <= calendar.civil(days)[0] <= 9999:
            return self.instant(text.replace("+00", "+00:00"), kind)
        raise Untranslatable

    def instant(self, text: str, kind: Kind) -> str:
        return f"CAST('{text}' AS {self.instants[INSTANTS.index(kind)]})"


class MySql(Printer):
    quotes = "``"

    def string(self, text: str) -> str:
        # Whether a backslash escapes depends on sql_mode, and hexadecimal does not.
        return f"_utf8mb4 X'{text.encode().hex()}'" if "\\" in text or not text.isascii() else super().string(text)

    def exact_text(self, sql: str, op: str) -> str:
        return f"CAST(CONVERT({sql} USING utf8mb4) AS BINARY)"

    def bit(self, sql: str) -> str:
        return f"({sql} <> 0)"

    def instant(self, text: str, kind: Kind) -> str:
        return f"DATE '{text}'" if kind is K.DATE else f"TIMESTAMP '{text}'"

    def compared(self, expr: Expr, op: str) -> str:
        plain = super().compared(expr, op)
        return self.bit(plain) if expr.kind is K.BOOLEAN else plain


class SqlServer(Printer):
    quotes = "[]"
    instants = ("DATE", "DATETIME2", "DATETIMEOFFSET")

    def string(self, text: str) -> str:
        return "N" + super().string(text)

    def exact_text(self, sql: str, op: str) -> str:
        if op not in ("=", "<>"):
            raise Untranslatable  # it pads the shorter text with blanks
        return f"(CAST({sql} AS NVARCHAR(MAX)) + N'.') COLLATE Latin1_General_100_BIN2"

    def literal(self, value: Any, type_: SqlType) -> str:
        return str(int(value)) if type_.kind is K.BOOLEAN else super().literal(value, type_)

    def compared(self, expr: Expr, op: str) -> str:
        plain, digits = super().compared(expr, op), bare(expr).type.precision
        # DATETIME counts in 1/300 of a second, and records carry it rounded to milliseconds.
        return (
            f"CAST({plain} AS DATETIME2(3))"
            if (bare(expr).op, expr.kind, digits) == ("column", K.TIMESTAMP, 3)
            else plain
        )


class Snowflake(Printer):
    instants = ("DATE", "TIMESTAMP_NTZ", "TIMESTAMP_TZ")
    backslashes = True

    def exact_text(self, sql: str, op: str) -> str:
        return f"COLLATE({sql}, 'utf8')"


class Databricks(Printer):
    quotes, backslashes = "``", True

    def string(self, text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"

    def exact_text(self, sql: str, op: str) -> str:
        return f"CAST({sql} AS BINARY)"
