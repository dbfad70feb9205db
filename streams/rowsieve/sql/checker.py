"""Checks SQL against a table. Every refusal happens here, before any row is judged."""

from collections.abc import Callable, Sequence

from rowsieve.errors import Problems, UsageError
from rowsieve.sql import clock, subqueries
from rowsieve.sql.diagnostics import Refusal, Span
from rowsieve.sql.expressions import QUANTIFIERS, Expressions
from rowsieve.sql.functions.table import DIALECTS, TABLE, unit_positions
from rowsieve.sql.limits import deep
from rowsieve.sql.scope import Scope, find_column, unknown_column, unqualified
from rowsieve.sql.syntax.nodes import BadSyntax, Node
from rowsieve.sql.syntax.parser import parse
from rowsieve.sql.tree import TRUE, Expr, all_of, any_of, negation
from rowsieve.sql.types import BYTES, TEXT, Column, Kind, SqlType, Table

_MAX_PROBLEMS = 20


class Checker(Expressions):
    def __init__(self, scope: Scope, source: str) -> None:
        super().__init__(scope.dialect)
        self.scope, self.source = scope, source
        self.whole = Span(scope.place, source, 0, len(source))
        self.tables: list[tuple[Table, str | None]] = [(scope.table, None)]  # with their aliases; the innermost last
        self.only_truth: set[int] = set()  # the ids of the nodes whose NULL counts the same as FALSE
        self.refusals: list[Refusal] = []

    def span(self, node: Node) -> Span:
        return Span(self.scope.place, self.source, node.start, node.end)

    def run(self, build: Callable[[], Expr]) -> Expr:
        """Raises all that `build` refuses as one UsageError."""
        try:
            expr = build()
            clock.check_schedulable(expr)
        except Refusal as refusal:
            self.refusals.append(refusal)
        if self.refusals:
            problems = Problems(refusal.error(self.whole) for refusal in self.refusals)
            raise problems.problems[0] if len(problems.problems) == 1 else problems
        return expr

    def where(self, node: Node) -> Expr:
        self.only_truth.add(id(node))
        return self.condition(self.check(node))

    def _terms(self, node: Node) -> list[Expr]:
        """Goes on after a refused term, so that one run reports them all."""
        found = []
        for arg in node.args:
            try:
                found.append(self.where(arg) if id(node) in self.only_truth else self.condition(self.check(arg)))
            except Refusal as refusal:
                if len(self.refusals) >= _MAX_PROBLEMS:
                    raise
                self.refusals.append(refusal)
        return found

    def check_and(self, node: Node) -> Expr:
        return all_of(self._terms(node))

    def check_or(self, node: Node) -> Expr:
        return any_of(self._terms(node))

    def column(self, table: Table, column: Column, op: str = "column") -> Expr:
        if column.inferred and column.type.kind is not Kind.UNKNOWN:
            self.topics[id(column)] = table.topic
        expr = Expr(op, column.type, (), column)
        plain_text = self.dialect != "postgres" and expr.kind in (Kind.CHAR, Kind.ENUM)
        return self.convert(expr, TEXT) if plain_text else expr

    def check_name(self, node: Node) -> Expr:
        for level, (table, alias) in enumerate(reversed(self.tables)):
            rest = unqualified(table, alias, node.value)
            column = find_column(table, ".".join(node.value)) or (rest and find_column(table, ".".join(rest)))
            if column and level > 1:
                raise Refusal("a subquery can refer to the query just around it, and no further out; restructure it")
            if column:
                return self.column(table, column, "outer" if level else "column")
            if rest:
                raise unknown_column(table, ".".join(rest))
        raise unknown_column(self.tables[-1][0], ".".join(node.value), len(node.value) == 1)

    def check_call(self, node: Node) -> Expr:
        if node.value == "exists" and [arg.op for arg in node.args] == ["select"]:
            return self._subquery(node.args[0], None, False)
        return super().check_call(node)

    def check_in(self, node: Node) -> Expr:
        if [arg.op for arg in node.args[1:]] == ["select"]:
            return self._subquery(node.args[1], node.args[0], id(node) not in self.only_truth)
        return super().check_in(node)

    def check_compare(self, node: Node) -> Expr:
        left, right = node.args
        if right.op != "call" or right.value not in QUANTIFIERS or [arg.op for arg in right.args] != ["select"]:
            return super().check_compare(node)
        form = node.value, QUANTIFIERS[right.value]
        if form == ("=", "any"):
            return self._subquery(right.args[0], left, id(node) not in self.only_truth)
        if form == ("<>", "all"):
            return negation(self._subquery(right.args[0], left, True))
        raise Refusal("a subquery can only be matched by equality; use IN, NOT IN or EXISTS")

    def _subquery(self, select: Node, left: Node | None, nulls_matter: bool) -> Expr:
        name, alias = select.value
        if self.scope.tables is None:
            raise Refusal("a subquery cannot be used here; put it in a view's `where`")
        try:
            table = self.scope.tables(".".join(name.value))
        except UsageError as error:
            raise Refusal(str(error), self.span(name)) from None
        asked = [] if left is None else [self.compared(arg) for arg in (left.args if left.op == "row" else [left])]
        where, *columns = select.args
        self.tables.append((table, alias))
        try:
            selected = self.each([column for column in columns if asked or column.op != "star"])
            condition = self.where(where)
        finally:
            self.tables.pop()
        if asked and len(asked) != len(selected):
            raise Refusal(f"the subquery selects {len(selected)} columns, and IN has {len(asked)}; select as many")
        expr = subqueries.build(self, table.topic, condition, asked, selected if asked else [], nulls_matter)
        clock.check_schedulable(expr.value.tokens)
        return expr


def syntax_of(text: str, dialect: str, place: str) -> Node | None:
    if dialect not in DIALECTS:
        raise UsageError(f"{place}: unknown dialect {dialect!r}; use one of {', '.join(DIALECTS)}")
    try:
        return parse(text, dialect)
    except BadSyntax as error:
        raise Refusal(error.reason).error(Span(place, text, min(error.start, len(text)), error.end)) from None


@deep
def check_condition(text: str, scope: Scope) -> Expr:
    """A blank text gives TRUE. Raises UsageError."""
    text = text.removeprefix("\ufeff")
    node, checker = syntax_of(text, scope.dialect, scope.place), Checker(scope, text)
    return TRUE if node is None else checker.run(lambda: checker.where(node))


@deep
def check_value(text: str, scope: Scope, as_type: SqlType) -> Expr:
    """An expression whose value is stored in a column of this type. Raises UsageError."""
    node, checker = syntax_of(text, scope.dialect, scope.place), Checker(scope, text)

    def build() -> Expr:
        if node is None:
            raise Refusal("the value is blank; write NULL, a literal or an expression")
        value = checker.check(node)
        if as_type.kind is Kind.UNKNOWN:
            return checker.convert(value, TEXT) if value.kind is Kind.UNKNOWN and value.op == "const" else value
        return checker.assign(value, as_type)

    return checker.run(build)


@deep
def column_names(text: str, dialect: str, place: str) -> list[str]:
    """The names that a condition uses outside its subqueries, as written. It needs no table."""
    root = syntax_of(text.removeprefix("\ufeff"), dialect, place)
    found: dict[str, None] = {}
    pending = [] if root is None else [root]
    while pending:
        node = pending.pop()
        if node.op == "name":
            found[".".join(node.value)] = None
        elif node.op != "select":
            units = unit_positions(TABLE[dialect].get(node.value, []), len(node.args)) if node.op == "call" else set()
            pending.extend(reversed([a for i, a in enumerate(node.args) if i not in units or a.op != "name"]))
    return list(found)


def column_expr(table: Table, name: str) -> Expr:
    column = find_column(table, name)
    if column is None:
        raise unknown_column(table, name).error(Span(table.topic, name, 0, len(name)))
    return Expr("column", column.type, (), column)


def key_match(
    table: Table, columns: Sequence[str], other: Table, other_columns: Sequence[str], place: str
) -> tuple[Expr, Expr]:
    """A value over each table: the same token where the columns are pairwise equal, and NULL if one of them is."""
    text = f"({', '.join(columns)}) = ({', '.join(other_columns)})"
    checker = Checker(Scope(table, "postgres", place), text)

    def read(owner: Table, name: str, start: int) -> Expr:
        column, start = find_column(owner, name), text.index(name, start)
        span = Span(place, text, start, start + len(name))
        if column is None:
            refusal = unknown_column(owner, name)
            refusal.span = span
            raise refusal
        return checker.column(owner, column).at(span)

    def build() -> Expr:
        if len(columns) != len(other_columns) or not columns:
            raise Refusal(f"{len(columns)} columns cannot match {len(other_columns)}; list one for each key column")
        names = zip(columns, other_columns, strict=True)
        pairs = [checker.comparable(read(table, a, 0), read(other, b, text.index(") = ("))) for a, b in names]
        return Expr("token", BYTES, tuple(Expr("token", BYTES, side) for side in zip(*pairs, strict=True)))

    own, theirs = checker.run(build).args
    return own, theirs
