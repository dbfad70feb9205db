"""Writes one Python function for a typed tree. Literals and helpers are bound names: no user text becomes source."""

import ast
from collections.abc import Callable, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from functools import partial
from typing import Any

from rowsieve.sql import subqueries
from rowsieve.sql.tree import Expr, Subquery, bare
from rowsieve.sql.types import Access, Context, Kind, Row, SqlType
from rowsieve.sql.values.numbers import EXACT
from rowsieve.sql.values.order import COMPARISONS, WITH_NAN, key_for, same, tokenizer

Compiled = Callable[[Row, Context | None], Any]
Accessor = Callable[[str, SqlType], Access]

LOGIC = ("and", "or", "not", "holds", "subquery", "provides")
"""Operations whose result changes only when an argument's does."""

_OPERATORS = {"=": ast.Eq, "<>": ast.NotEq, "<": ast.Lt, "<=": ast.LtE, ">": ast.Gt, ">=": ast.GtE}
_AT: dict[str, Any] = {"lineno": 1, "col_offset": 0}
_LOAD, _STORE = ast.Load(), ast.Store()
_MAX_DEPTH = 20  # deeper subtrees become functions of their own, as Python's compiler recurses
_LEAVES = ("const", "column", "now")


def name(identifier: str) -> ast.expr:
    return ast.Name(identifier, _LOAD, **_AT)


def assign(identifier: str, code: ast.expr) -> ast.expr:
    return ast.NamedExpr(ast.Name(identifier, _STORE, **_AT), code, **_AT)


def literal(value: bool | None) -> ast.expr:
    return ast.Constant(value, **_AT)


def invoke(function: ast.expr, *args: ast.expr) -> ast.expr:
    return ast.Call(function, list(args), [], **_AT)


def choose(test: ast.expr, then: ast.expr, otherwise: ast.expr) -> ast.expr:
    return ast.IfExp(test, then, otherwise, **_AT)


def relate(a: ast.expr, op: type[ast.cmpop], b: ast.expr) -> ast.expr:
    return ast.Compare(a, [op()], [b], **_AT)


def is_(a: ast.expr, value: bool | None) -> ast.expr:
    return relate(a, ast.Is, literal(value))


def either(parts: Sequence[ast.expr], op: type[ast.boolop] = ast.Or) -> ast.expr:
    return parts[0] if len(parts) == 1 else ast.BoolOp(op(), list(parts), **_AT)


def pack(parts: Sequence[ast.expr]) -> ast.expr:
    return ast.Tuple(list(parts), _LOAD, **_AT)


def first(parts: ast.expr) -> ast.expr:
    return ast.Subscript(parts, ast.Constant(0, **_AT), _LOAD, **_AT)


class Generator:
    """`watch` gives, for a part that reads the clock, a function that reports when the part may next change."""

    def __init__(
        self, access: Accessor, indexes: Mapping[Subquery, int], watch: Callable[[Expr], Compiled] | None = None
    ) -> None:
        self.access, self.indexes, self.watch = access, indexes, watch
        self.bound: dict[str, Any] = {}
        self.count = self.depth = 0

    def function(self, expr: Expr, faults: Any = (), recover: Callable[..., Any] | None = None) -> Compiled:
        """If the code raises one of `faults`, the result is that of `recover(error, row, ctx)`."""
        body: ast.stmt = ast.Return(self.value(expr), **_AT)
        if recover is not None:
            rescue = ast.Return(invoke(self.bind(recover), name("error"), name("row"), name("ctx")), **_AT)
            body = ast.Try([body], [ast.ExceptHandler(self.bind(faults), "error", [rescue], **_AT)], [], [], **_AT)
        parameters = [ast.arg("row", **_AT), ast.arg("ctx", **_AT)]
        arguments = ast.arguments([], parameters, None, [], [], None, [literal(None)])
        definition = ast.FunctionDef(name="evaluate", args=arguments, body=[body], decorator_list=[], **_AT)
        exec(compile(ast.Module([definition], []), "<condition>", "exec"), self.bound)
        function: Compiled = self.bound.pop("evaluate")
        return function

    def bind(self, value: Any) -> ast.expr:
        identifier = f"k{len(self.bound)}"
        self.bound[identifier] = value
        return name(identifier)

    def keep(self, code: ast.expr) -> tuple[ast.expr, ast.expr]:
        """Code that also stores its value, and code that reads it again."""
        variable = self.variable()
        return assign(variable, code), name(variable)

    def variable(self) -> str:
        self.count += 1
        return f"v{self.count}"

    def outside(self, function: Callable[..., Any]) -> ast.expr:
        return invoke(self.bind(function), name("row"), name("ctx"))

    def value(self, expr: Expr) -> ast.expr:
        expr = bare(expr)
        if self.depth >= _MAX_DEPTH and expr.args:
            return self.outside(Generator(self.access, self.indexes, self.watch).function(expr))
        watch = self.watch
        watched = watch is not None and expr.clock and expr.op not in LOGIC
        self.depth, self.watch = self.depth + 1, None if watched else watch
        code: ast.expr = getattr(self, f"write_{expr.op}")(expr)
        self.depth, self.watch = self.depth - 1, watch
        return first(pack([code, self.outside(watch(expr))])) if watch and watched else code

    def strict(self, args: Sequence[Expr], build: Callable[..., ast.expr]) -> ast.expr:
        """NULL if any argument is, else what `build` makes of their values."""
        if any(arg.is_null for arg in args):
            return literal(None)
        tests, values = [], []
        for arg in args:
            if arg.op == "const":
                values.append(self.bind(arg.value))
            else:
                store, load = self.keep(self.value(arg))
                tests.append(is_(store, None))
                values.append(load)
        if len(tests) > 1 and any(bare(arg).op not in _LEAVES for arg in args[1:]):
            tests = [relate(literal(True), ast.In, pack(tests))]  # an error counts even beside a NULL
        return choose(either(tests), literal(None), build(*values)) if tests else build(*values)

    def keyed(self, type_: SqlType, op: str, code: ast.expr) -> ast.expr:
        key = key_for(type_, op)
        return code if key is same else invoke(self.bind(key), code)

    def read(self, field: str, convert: Callable[[Any], Any] | None, then: Callable[..., ast.expr] = same) -> ast.expr:
        wire = invoke(ast.Attribute(name("row"), "get", _LOAD, **_AT), self.bind(field))
        if convert is None:
            return wire
        store, load = self.keep(wire)
        return choose(is_(store, None), literal(None), then(invoke(self.bind(convert), load)))

    def write_const(self, expr: Expr) -> ast.expr:
        return self.bind(expr.value)

    def write_now(self, expr: Expr) -> ast.expr:
        return ast.Attribute(name("ctx"), "now", _LOAD, **_AT)

    def write_column(self, expr: Expr) -> ast.expr:
        access = self.access(expr.value.name, expr.type)
        if access.compute is not None:
            return invoke(self.bind(access.compute), name("row"))
        return self.read(access.field, access.convert)

    def write_call(self, expr: Expr) -> ast.expr:
        call = partial(invoke, self.bind(expr.value.impl))
        return self.strict(expr.args, call) if expr.value.strict else call(*[self.value(arg) for arg in expr.args])

    def scaled(self, expr: Expr, literals: Sequence[Any]) -> tuple[str, Callable[[Any], int], list[Decimal]] | None:
        """For a decimal column that can be read as an integer: its field, its reader and the literals in its units."""
        if expr.op != "column" or expr.kind is not Kind.NUMERIC:
            return None
        access = self.access(expr.value.name, expr.type)
        if access.compute or not access.scaled or not all(v.is_finite() and abs(v.adjusted()) < 1000 for v in literals):
            return None
        return access.field, access.scaled[0], [EXACT.scaleb(value, access.scaled[1]) for value in literals]

    def write_compare(self, expr: Expr) -> ast.expr:
        (a, b), op = expr.args, expr.value
        relation = _OPERATORS[op]
        if b.op != "const" or b.is_null:
            return self.strict(
                [a, b], lambda x, y: relate(self.keyed(a.type, op, x), relation, self.keyed(a.type, op, y))
            )
        if scaled := self.scaled(a, [b.value]):
            field, unscaled, (bound,) = scaled
            whole = int(bound.to_integral_value(ROUND_CEILING if op in ("<", ">=") else ROUND_FLOOR))
            limit = self.bind(whole if whole == bound or op not in ("=", "<>") else None)
            return self.read(field, unscaled, lambda x: relate(x, relation, limit))
        if a.kind in WITH_NAN and b.value == b.value:
            return self.strict([a, b], partial(self._against_number, op))
        key = self.bind(key_for(a.type, op)(b.value))
        return self.strict([a], lambda x: relate(self.keyed(a.type, op, x), relation, key))

    def _against_number(self, op: str, x: ast.expr, number: ast.expr) -> ast.expr:
        """NaN is greater than every number."""
        plain = relate(x, _OPERATORS[op], number)
        return plain if op in ("=", "<>") else choose(relate(x, ast.Eq, x), plain, literal(op[0] == ">"))

    def write_in(self, expr: Expr) -> ast.expr:
        (a,) = expr.args
        if scaled := self.scaled(a, expr.value):
            field, unscaled, bounds = scaled
            members = self.bind(frozenset(int(bound) for bound in bounds if bound == int(bound)))
            return self.read(field, unscaled, lambda x: relate(x, ast.In, members))
        members = self.bind(frozenset(map(key_for(a.type), expr.value)))
        return self.strict([a], lambda x: relate(self.keyed(a.type, "=", x), ast.In, members))

    def write_distinct(self, expr: Expr) -> ast.expr:
        key = key_for(expr.args[0].type)
        a, b = [self.value(arg) for arg in expr.args]
        if key is same:
            return relate(a, ast.NotEq, b)
        return invoke(self.bind(lambda x, y: x is not y if x is None or y is None else key(x) != key(y)), a, b)

    def write_any(self, expr: Expr) -> ast.expr:
        key, test, decisive = key_for(expr.args[0].type, expr.value), COMPARISONS[expr.value], expr.op == "any"

        def quantify(value: Any, items: list[Any] | None) -> bool | None:
            if items is None or (value is None and items):
                return None
            if any(item is not None and test(key(value), key(item)) is decisive for item in items):
                return decisive
            return None if None in items else not decisive

        return invoke(self.bind(quantify), *[self.value(arg) for arg in expr.args])

    write_all = write_any

    def write_and(self, expr: Expr) -> ast.expr:
        stores, loads = zip(*[self.keep(self.value(arg)) for arg in expr.args], strict=True)
        return choose(either([is_(store, False) for store in stores]), literal(False), either(loads, ast.And))

    def write_or(self, expr: Expr) -> ast.expr:
        stores, loads = zip(*[self.keep(self.value(arg)) for arg in expr.args], strict=True)
        return either([*stores, choose(either([is_(load, None) for load in loads]), literal(None), literal(False))])

    def write_not(self, expr: Expr) -> ast.expr:
        return self.strict(expr.args, lambda x: ast.UnaryOp(ast.Not(), x, **_AT))

    def write_holds(self, expr: Expr) -> ast.expr:
        (inner,) = expr.args
        parts = inner.args if inner.op == "and" else [inner]
        return is_(either([self.value(part) for part in parts], ast.And), True)

    def write_is(self, expr: Expr) -> ast.expr:
        return is_(self.value(expr.args[0]), expr.value)

    def write_case(self, expr: Expr) -> ast.expr:
        # Each result is wrapped in a tuple, which is true, so that any number of branches stays flat.
        *parts, otherwise = [self.value(arg) for arg in expr.args]
        branches = [either([when, pack([then])], ast.And) for when, then in zip(parts[::2], parts[1::2], strict=True)]
        return first(either([*branches, pack([otherwise])]))

    def write_coalesce(self, expr: Expr) -> ast.expr:
        variable = self.variable()
        tests = [is_(assign(variable, self.value(arg)), None) for arg in expr.args]
        return choose(either(tests, ast.And), literal(None), name(variable))

    def write_subquery(self, expr: Expr) -> ast.expr:
        ask = subqueries.asker(expr.value.form, [arg.type for arg in expr.args], self.indexes[expr.value])
        return invoke(self.bind(ask), name("ctx"), *[self.value(arg) for arg in expr.args])

    def write_provides(self, expr: Expr) -> ast.expr:
        where, *values = expr.args
        provide = self.bind(subqueries.provider(expr.value, [value.type for value in values]))
        return choose(self.value(where), invoke(provide, *[self.value(value) for value in values]), pack([]))

    def write_token(self, expr: Expr) -> ast.expr:
        token = partial(tokenizer([arg.type for arg in expr.args]), subqueries.MATCH)
        return self.strict(expr.args, partial(invoke, self.bind(token)))
