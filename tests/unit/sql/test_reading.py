"""What is read from a checked condition: its fingerprint, index terms, clauses, warnings and SQL."""

from dataclasses import replace

import pytest

from rowsieve import sql
from rowsieve.sql.types import TEXT, Column
from tests.unit.sql.harness import ORDERS, check, run, table


def test_a_stored_fingerprint_stays_what_it_was():
    expr = check(
        "status IN ('a', 'b') AND total * 2 >= 500 AND id IN (SELECT id FROM customers) AND due < current_date"
    )
    assert sql.fingerprint(expr) == "a4be3f77643127a901d52a61a676bc08"


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("qty in (1,2) and vip", "WHERE ((VIP)) /* why */ AND\n orders.qty IN (2, 1, 2)"),
        ("total >= 250", "'250.00' <= total"),
        ("qty BETWEEN 1 AND 2", "qty >= 1 AND qty <= 2"),
        ("status != 'a'", "status NOT IN ('a')"),
    ],
)
def test_another_spelling_keeps_the_fingerprint(a, b):
    assert sql.fingerprint(check(a)) == sql.fingerprint(check(b))


def test_a_widened_column_keeps_the_fingerprint():
    text = "a + 1 > 5 AND a IN (1, 2) AND b * 2 > 1.5 AND b = 3 AND c = 'x' AND a > b"
    narrow, wide = table(a="int", b="numeric(5,1)", c="varchar(3)"), table(a="bigint", b="numeric(9,4)", c="text")
    assert sql.fingerprint(check(text, on=narrow)) == sql.fingerprint(check(text, on=wide))


def test_conditions_that_differ_in_meaning_differ_in_fingerprint():
    texts = [
        *("qty > 1", "qty >= 1", "qty < 1", "id > 1", "qty > 2", "qty > id", "id > qty", "NOT qty > 1", "qty / 2 > 1"),
        *("status = 'a'", "status = 'A'", "status IN ('a', 'b')", "status = 'a,b'", "status LIKE 'a'", "vip IS NULL"),
        *("vip IS TRUE", "vip IS FALSE", "(total * 1.0)::text = ''", "(total * 1)::text = ''"),
        *(f"placed + INTERVAL '{length}' > sent" for length in ("1 month", "30 days")),
        *(f"id IN (SELECT id FROM {rest})" for rest in ("orders", "customers", "customers WHERE credit > 0")),
    ]
    exprs = [*map(check, texts), check("qty / 2 > 1", "mysql")]
    assert len(set(map(sql.fingerprint, exprs))) == len(exprs)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("qty = 5 AND status IN ('a', 'b', NULL) AND total > 1", {"qty": {5}, "status": {"a", "b"}}),
        ("qty IN (1, 2) AND (qty = 2 OR qty = 3)", {"qty": {2}}),
        ("qty = 1 OR id = 1", {}),
        ("tags = '{a}' AND doc = '{}'", {}),
        ("NOT qty = 1 AND depot = 'OSL' AND lower(status) = 'a' AND weight = 'NaN' AND due = placed", {}),
    ],
)
def test_equality_terms_hold_only_what_hashing_decides(text, terms):
    assert sql.equality_terms(check(text)) == terms


def test_clauses_carry_the_users_text():
    found = sql.clauses(check("qty > 1 AND\n  (vip OR memo IS NULL) AND total BETWEEN 1 AND 2"))
    assert [(text, run(expr)) for text, expr in found] == [
        ("qty > 1", True),
        ("(vip OR memo IS NULL)", True),
        ("total >= 1", True),
        ("total <= 2", False),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("qty NOT IN (1, NULL)", "the list holds a NULL"),
        ("memo = NULL", "use IS NULL"),
        ("status <> 'closed'", "add OR status IS NULL"),
        ("status NOT IN ('a', 'b')", "add OR status IS NULL"),
        ("grade IS NOT NULL", "replace.null.with.default"),
        ("id NOT IN (SELECT id FROM customers)", "use NOT EXISTS"),
        ("status <> 'closed' OR status IS NULL", None),
        ("required <> 'x' AND memo IS NULL AND qty IN (1, 2)", None),
    ],
)
def test_a_legal_but_doubtful_condition_gets_one_warning(text, words):
    more = [Column("grade", TEXT, has_default=True, default="b"), Column("required", TEXT, optional=False)]
    orders = replace(ORDERS, columns=ORDERS.columns | {column.name: column for column in more})
    assert [words in warning for warning in sql.lint(check(text, on=orders), orders)] == ([True] if words else [])


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("status IN ('paid', 'sent')", "Paid", "case"),
        ("status LIKE 'pa%'", "Paid", "case"),
        ("status = 'Paid'", "Paid  ", "blanks"),
        ("status = '''Paid'''", "Paid", "quotes"),
        ("status = 'paid'", " PAID", "both"),
    ],
)
def test_the_first_loosened_variant_that_keeps_a_row_names_the_cause(text, status, words):
    assert words in next(advice for advice, variant in sql.loosened(check(text)) if run(variant, status=status))


@pytest.mark.parametrize(
    ("dialect", "printed"),
    [
        ("postgres", r"""("a""]`"::text COLLATE "default") COLLATE "C" = E'it''s \\'::text"""),
        ("mysql", """CAST(CONVERT(`a"]``` USING utf8mb4) AS BINARY) = CAST(CONVERT(_utf8mb4 X'69742773205c' """),
        ("tsql", r"""(CAST([a"]]`] AS NVARCHAR(MAX)) + N'.') COLLATE Latin1_General_100_BIN2 = (CAST(N'it''s \' """),
        ("snowflake", r"""COLLATE("a""]`", 'utf8') = COLLATE('it''s \\', 'utf8')"""),
        ("databricks", r"""CAST(`a"]``` AS BINARY) = CAST('it\'s \\' AS BINARY)"""),
    ],
)
def test_printed_sql_quotes_names_and_text_and_compares_exactly(dialect, printed):
    expr = check(r""""a""]`" = 'it''s \'""", on=table(**{'a"]`': "varchar(9)"}))
    assert printed in sql.to_sql(expr, dialect)


@pytest.mark.parametrize(
    ("text", "pushed", "left_out"),
    [
        ("qty > 1 AND sent > now()", "([qty] > 1)", ["sent > now()"]),
        ("qty > 1 OR md5(status) = 'x'", None, ["md5(status) = 'x'"]),
        (
            "NOT (qty > 1 OR id IN (SELECT id FROM customers))",
            "(NOT ([qty] > 1))",
            ["id IN (SELECT id FROM customers)"],
        ),
        ("NOT (qty > 1 AND sent > now())", None, ["sent > now()"]),
        ("vip AND due >= '2024-01-01'", "(([vip] <> 0) AND ([due] >= CAST('2024-01-01' AS DATE)))", []),
        ("", None, []),
    ],
)
def test_what_cannot_be_pushed_down_widens_the_query(text, pushed, left_out):
    assert sql.pushable(check(text), "tsql") == (pushed, left_out)
