"""Conditions: SQL is parsed, checked into a typed tree, and compiled to a Python function for each record schema."""

from rowsieve.sql.advice import clauses, equality_terms, lint, loosened
from rowsieve.sql.checker import check_condition, check_value, column_expr, column_names, key_match
from rowsieve.sql.compiler import compile_condition, compile_value
from rowsieve.sql.diagnostics import UnknownColumn
from rowsieve.sql.filters import check_filter
from rowsieve.sql.fingerprint import fingerprint
from rowsieve.sql.printing.queries import pushable, to_sql
from rowsieve.sql.scope import Scope, find_column
from rowsieve.sql.tree import TRUE, Expr, Subquery, all_of, any_of, columns_of, is_not_true, subqueries_of, uses_clock
from rowsieve.sql.typenames import parse_type, type_name

__all__ = [
    "TRUE",
    "Expr",
    "Scope",
    "Subquery",
    "UnknownColumn",
    "all_of",
    "any_of",
    "check_condition",
    "check_filter",
    "check_value",
    "clauses",
    "column_expr",
    "column_names",
    "columns_of",
    "compile_condition",
    "compile_value",
    "equality_terms",
    "find_column",
    "fingerprint",
    "is_not_true",
    "key_match",
    "lint",
    "loosened",
    "parse_type",
    "pushable",
    "subqueries_of",
    "to_sql",
    "type_name",
    "uses_clock",
]
