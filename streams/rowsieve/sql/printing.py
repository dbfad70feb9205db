"""Prints a typed tree as SQL with the same meaning, whatever the database's collation and time zone."""

from collections.abc import Callable
from typing import Any

from rowsieve.sql.advice import text_of
from rowsieve.sql.casts import sql_type
from rowsieve.sql.limits import deep
from rowsieve.sql.tree import Expr, bare, walk
from rowsieve.sql.types import FLOATS, INSTANTS, INTEGERS, TEXTS, TIMESTAMP, Kind, SqlType, array_of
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
        if expr.op == "call" and expr.value.name == "cast(int) numeric":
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


class Postgres(Printer):
    """Says everything. An instant is a UTC `timestamp` and a label is `text`, so no session setting matters."""

    depth = 0  # of the subquery being printed

    def string(self, text: str) -> str:
        plain = super().string(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain

    def literal(self, value: Any, type_: SqlType) -> str:
        if type_.kind is K.BOOLEAN and value is not None:
            return "TRUE" if value else "FALSE"
        if type_.kind is K.INTEGER and value is not None and value >= 0:
            return str(value)
        if (type_.element or type_).kind is K.TIMESTAMPTZ:
            type_ = array_of(TIMESTAMP) if type_.element else TIMESTAMP
        return f"{'NULL' if value is None else self.string(writer(type_)(value))}::{sql_type(type_)}"

    def condition(self, expr: Expr) -> str:
        if expr.op == "holds" or (expr.op == "is" and expr.value is not None):
            return f"({self.condition(expr.args[0])} IS {'FALSE' if expr.value is False else 'TRUE'})"
        if expr.op == "distinct":
            return "({} IS DISTINCT FROM {})".format(*[self.compared(arg, "=") for arg in expr.args])
        if expr.op == "is" and expr.args[0].op == "column":
            return f"({self.name(expr.args[0])} IS NULL)"
        return super().condition(expr)

    def other_condition(self, expr: Expr) -> str:
        if expr.op in ("any", "all"):
            value, array = [self.compared(arg, expr.value) for arg in expr.args]
            return f"({value} {expr.value} {expr.op.upper()} ({array}))"
        return self.subquery(expr) if expr.op == "subquery" else self.value(expr)

    def compared(self, expr: Expr, op: str) -> str:
        sql, kind = self.value(expr), (expr.type.element or expr.type).kind
        if kind is K.ENUM and op not in ("=", "<>"):
            if expr.type.element:
                raise Untranslatable
            return f"array_position({self.literal(list(expr.type.labels), array_of(expr.type))}, {sql})"
        return f'{sql} COLLATE "C"' if kind in (*TEXTS, K.ENUM) and expr.op != "const" else sql

    def name(self, column: Expr) -> str:
        return f"sub{self.depth}." * bool(self.depth) + self.identifier(column.value.name)

    def column(self, expr: Expr) -> str:
        name, kind = self.name(expr), expr.kind
        if kind is K.TIMESTAMPTZ:
            return f"timezone('UTC', {name})"
        if kind is K.TEXT and expr.type.precision is None:  # it may be a char(n), whose padding ::text would drop
            return f'(CASE WHEN {name} IS NOT NULL THEN concat({name}) END COLLATE "default")'
        if kind is K.OPAQUE or (expr.type.element and expr.type.element.kind is K.TIMESTAMPTZ):
            raise Untranslatable
        if kind in TEXTS:
            return f'({name}::{sql_type(expr.type)} COLLATE "default")'
        exact = kind in (K.BOOLEAN, K.DATE, K.TIMESTAMP, *INTEGERS, *FLOATS) and not expr.value.inferred
        return name if exact else f"{name}::{sql_type(expr.type)}"

    def value(self, expr: Expr) -> str:
        op = expr.op
        if op == "const":
            return self.literal(expr.value, expr.type)
        if op == "column":
            return self.column(expr)
        if op == "now" and self.now is not None:
            return self.literal(self.now, TIMESTAMP)
        if op not in ("call", "case", "coalesce"):
            if expr.kind is not K.BOOLEAN:
                raise Untranslatable
            return self.condition(expr)
        ordered = op == "call" and expr.value.name.startswith(("greatest", "least", "width_bucket"))
        args = [self.compared(arg, "=") if ordered else self.value(arg) for arg in expr.args]
        if op == "case":
            branches = " ".join(f"WHEN {a} THEN {b}" for a, b in zip(args[:-1:2], args[1::2], strict=True))
            return f"CASE {branches} ELSE {args[-1]} END"
        template = "coalesce({all})" if op == "coalesce" else expr.value.sql
        if template is None:
            raise Untranslatable
        sql: str = template.format(*args, all=", ".join(args))
        return f'({sql} COLLATE "default")' if ordered and expr.kind in TEXTS else sql

    def subquery(self, expr: Expr) -> str:
        """Uncorrelated, so that the outer table needs no name: the correlated columns are matched by IN."""
        if self.table_name is None:
            raise Untranslatable
        outer = [self.compared(arg, "=") for arg in expr.args]
        where, *selected = expr.value.tokens.args
        self.depth += 1
        inner = [self.compared(arg, "=") for arg in selected]
        source = f"FROM {self.table_name(expr.value.topic)} AS sub{self.depth} WHERE {self.condition(where)}"
        self.depth -= 1

        def exists(count: int, also: str = "") -> str:
            if not count:
                return f"EXISTS (SELECT 1 {source}{also})"
            return f"((({', '.join(outer[:count])}) IN (SELECT {', '.join(inner[:count])} {source}{also})) IS TRUE)"

        if expr.value.form == "exists":
            return exists(len(outer))
        if expr.value.form == "in" or len(outer) == 1:
            return f"(({', '.join(outer)}) IN (SELECT {', '.join(inner)} {source}))"
        keys = len(outer) - 1
        unknown = f"({outer[-1]} IS NULL AND {exists(keys)}) OR {exists(keys, f' AND {inner[-1]} IS NULL')}"
        return f"({exists(len(outer))} OR (({unknown}) AND NULL))"


_PRINTERS = {"postgres": Postgres, "mysql": MySql, "tsql": SqlServer, "snowflake": Snowflake, "databricks": Databricks}


@deep
def to_sql(
    expr: Expr, dialect: str, *, table_name: Callable[[str], str] | None = None, now: int | None = None
) -> str | None:
    """The condition as SQL, or None if it cannot be said exactly.

    `table_name` gives a topic's quoted table, for subqueries; `now` fixes the clock. Only postgres uses them.
    """
    try:
        return _PRINTERS[dialect](table_name, now).condition(expr)
    except Untranslatable:
        return None


@deep
def pushable(expr: Expr, dialect: str) -> tuple[str | None, list[str]]:
    """SQL that keeps at least the condition's rows at any time (None for all rows), and the parts left out of it."""
    left_out: list[str] = []

    def keeping(part: Expr, answer: bool, surely: bool = True) -> str | None:
        """SQL that is TRUE at least where the part is `answer`, or with `surely` off, where it is not the opposite."""
        if part.op == "not":
            return keeping(part.args[0], not answer, surely)
        if part.op == "holds":
            return keeping(part.args[0], answer, answer)
        if part.op in ("and", "or"):
            parts = [keeping(arg, answer, surely) for arg in part.args]
            known, every = [sql for sql in parts if sql], (part.op == "and") == answer
            if not known or (not every and None in parts):
                return None
            return known[0] if len(known) == 1 else "(" + (" AND " if every else " OR ").join(known) + ")"
        if part.op == "const" and (part.value is answer or (part.is_null and not surely)):
            return None
        sql = None if any(node.op in ("now", "subquery") for node in walk(part)) else to_sql(part, dialect)
        if sql is None:
            left_out.append(text_of(part))
            return None
        if surely:
            return sql if answer else f"(NOT {sql})"
        return f"(CASE WHEN {'NOT ' * answer}{sql} THEN 0 ELSE 1 END = 1)"

    return keeping(expr, True), list(dict.fromkeys(left_out))
