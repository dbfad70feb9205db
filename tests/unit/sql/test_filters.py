import pytest

from rowsieve.errors import UsageError
from rowsieve.sql import check_filter, fingerprint
from tests.unit.sql.harness import check, run, scope


@pytest.mark.parametrize(
    ("field", "op", "value", "where"),
    [
        ("status", "=", "'IT'", "status = '''IT'''"),
        ("STATUS", "!=", "paid", "status <> 'paid'"),
        ("total", ">=", "500", "total >= 500.00"),
        ("qty", "<", "2.5", "qty < 2.5"),
        ("qty", "IN", " 3 ,1, 2", "qty IN (1, 2, 3)"),
        ("status", "not  in", ("a, b", " c"), "status NOT IN ('a, b', ' c')"),
        ("due", ">", "2026-06-30", "due > DATE '2026-06-30'"),
        ("status", "regex", "a|b", "status ~ '^(?:a|b)$'"),
        ("vip", "=", "true", "vip = TRUE"),
        ("memo", "is null", None, "memo IS NULL"),
        ("memo", "Not Null", None, "memo IS NOT NULL"),
    ],
)
def test_a_filter_means_the_same_as_its_condition(field, op, value, where):
    assert fingerprint(check_filter(field, op, value, scope())) == fingerprint(check(where))


@pytest.mark.parametrize(
    ("field", "pattern", "matches"),
    [
        ("status", "Pa|x", False),
        ("status", "(?i)paid|sent", True),
        ("total", r"9\.99", True),
        ("qty", r"\d", True),
        ("depot", "OSL", False),
        ("depot", r"OSL\s*", True),
        ("status", r"\p{Lu}(?i:AID)\b", True),
        ("memo", ".*", None),
    ],
)
def test_a_regex_must_match_the_whole_text_of_the_value(field, pattern, matches):
    assert run(check_filter(field, "regex", pattern, scope())) is matches


@pytest.mark.parametrize("dialect", ["postgres", "mysql"])
@pytest.mark.parametrize(
    ("field", "op", "value", "words"),
    [
        ("statsu", "=", "x", "did you mean status"),
        ("total", "=", "1,5", "cannot read '1,5' for total"),
        ("qty", "in", "1, two", "cannot read 'two' for qty"),
        ("qty", "in", "1,,2", "empty item"),
        ("qty", "=", None, "needs a value"),
        ("qty", "=", ("1", "2"), "use `in`"),
        ("qty", "is null", "1", "takes no value"),
        ("qty", "between", "1", "unknown operator"),
        ("status", "regex", "(a", "invalid"),
    ],
)
def test_a_wrong_filter_is_refused_in_every_dialect(field, op, value, words, dialect):
    with pytest.raises(UsageError, match=words):
        check_filter(field, op, value, scope(dialect))
