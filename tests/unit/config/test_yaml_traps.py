import json

import pytest

from tests.unit.config.samples import FULL, MINIMAL, field_filter, view


@pytest.mark.parametrize("text", ["NO", "off", "010", "0x1F", "1.10", "1e3", "1_000", "null", "NULL", "2026-01-01"])
def test_text_that_yaml_would_convert_stays_as_written(read, text):
    spec = read(
        f"name: {text}\nsources:\n  a:\n    backfill: {{{text}: {text}}}\nviews:\n  - from: a\n    to: {text}\n"
        f"    filters: [{{field: {text}, op: =, value: {text}}}, {{field: f, op: in, value: [{text}, ~, 12:30]}}]"
    ).spec
    one, several = spec.views[0].filters
    assert {spec.name, spec.views[0].topic, one.field, one.value, spec.sources["a"].backfill[text].text} == {text}
    assert several.value == (text, "~", "12:30")


@pytest.mark.parametrize("style", [{}, {"ensure_ascii": False}, {"indent": "\t"}, {"separators": (",", ":")}])
def test_json_keeps_every_character(read, style):
    text = "a = '\U0001f600 \x7f\x85\u2028\uffff\xa0 \\ / \" #x\t\x00' -- c\nOR b"
    topology = {"name": "n", "views": [{"from": "a", "to": "b", "where": text, "delete_when": None}]}
    only = read(json.dumps(topology, **style)).spec.views[0]
    assert (only.where.text, only.delete_when) == (text, None)


def test_json_keeps_numbers_as_written_and_knows_its_lines(read):
    text = '{"name": "n", "views": [{"from": "a", "to": "b",\n"filters": [{"field": "f", "op": "=", "value": 1.10}]}]}'
    found = read(text).spec.views[0].filters[0]
    assert found.value == "1.10"
    assert "t.yaml:2 " in found.place


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_other_encodings_and_line_endings_give_the_same_topology(read, encoding, ending):
    assert read(FULL.replace("\n", ending).encode(encoding)) == read(FULL)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (view("where: note = 'see #4'"), 5, "` #`"),
        (view("where: é = 'é' OR doc #>> '{a}' = 'x'"), 5, "` #`"),
        (view("where: a = 1 -- first", "  AND b = 2"), 5, "swallow"),
        (view("where: >", "  a = 1 -- first", "  AND b = 2"), 5, "swallow"),
        (view("dialect: mysql", "where: >", "  a = 1 # first", "  AND b = 2"), 6, "swallow"),
        (view("where: \"BSART\" = 'NB'"), 5, "first character"),
        (view("where: 'EU' = region"), 5, "first character"),
        (view("where: [a] = 1"), 5, "first character"),
        (view("where: `a` = 1"), 5, "first character"),
        (view("where: [active]"), 5, "reads it as a list"),
        (view("where: !deleted"), 5, "leading `!`"),
        (view("where: ! deleted"), 5, "leading `!`"),
        (view("where: note = 'a: b'"), 5, "colon"),
        (view("where: 'a", "output: flat"), 5, "Close the quote"),
        ("```yaml\n" + MINIMAL + "```", 1, "Markdown"),
        (view("where: null"), 5, "write FALSE"),
        (field_filter("!=", "value: 1"), 7, 'op: "!="'),
        (field_filter(">", "value: 1"), 7, 'op: ">"'),
        (field_filter(">=", "value: 1"), 7, 'op: ">="'),
        (view("filters: [{field: f, op: !=, value: 1}]"), 5, "operator in quotes"),
        (view("filters: [{field: f, op: >, value: 1}]"), 5, "operator in quotes"),
        (view("filters: [{field: f, op: in, value: a, b}]"), 5, "comma"),
        (field_filter("=", "value: Order #12"), 8, "` #`"),
        (field_filter("=", "value: #fff"), 8, "` #`"),
        (field_filter("=", "value: |", "  IT"), 8, "line break"),
        (field_filter("in", "value:", "  - a", "    - b"), 8, "Align"),
        (field_filter("regex", "value: [abc]"), 8, "in quotes"),
        (field_filter("regex", r'value: "\d+"'), 8, "backslash"),
        (field_filter("regex", r'value: "\bx"'), 8, "backspace"),
        (field_filter("=", "value: \u201cIT\u201d"), 8, "curly quotes"),
        (field_filter("=", "value: IT\xa0"), 8, "non-breaking"),
        (field_filter("=", "value: a\x85b"), 8, "U+0085"),
        (field_filter("=", "value: *x"), 8, "alias"),
        (MINIMAL + "\twhere: a", 5, "tabs"),
        (MINIMAL + "\xa0\xa0\xa0\xa0where: a", 5, "non-breaking"),
        (view("where:\xa0a = 1"), 5, "non-breaking"),
        (view("where: a = 'é'").encode("cp1252"), 5, "UTF-8"),
        (MINIMAL + "kafka: {client.id: ${A}}", 5, "${VAR} in quotes"),
        ('{"name": "\\ud83d", "views": [{"from": "a", "to": "b"}]}', 1, "surrogate"),
        ('{"name": "a",\n"name": "b", "views": [{"from": "a", "to": "b"}]}', 2, "duplicate"),
    ],
)
def test_text_that_yaml_would_change_is_refused_with_the_cause(refusal, text, line, words):
    message = refusal(text)
    assert message.startswith((f"t.yaml:{line}:", f"t.yaml:{line} ("))
    assert words in message


@pytest.mark.parametrize(
    ("lines", "condition"),
    [
        (["where: a = 'it''s'  # Bob's rule"], "a = 'it''s'"),
        (["where: a = 'x#y' #note"], "a = 'x#y'"),
        (["where: a = '--'", "  AND b = 2 -- it's last"], "a = '--' AND b = 2 -- it's last"),
        (["where: |-", "  a = ' #' -- first", "  AND b"], "a = ' #' -- first\nAND b"),
        (["where: a = '\u201c\xa0\u201d'"], "a = '\u201c\xa0\u201d'"),
    ],
)
def test_harmless_comments_and_odd_characters_inside_sql_text_are_accepted(read, lines, condition):
    assert read(view(*lines)).spec.views[0].where.text == condition


def test_merged_keys_yield_to_own_keys_and_to_earlier_merges(read):
    anchors = "x-a: &a {from: a, where: one, output: flat}\nx-b: &b {where: two, delete_when: gone}\n"
    only = read(anchors + "name: n\nviews:\n  - {output: same, <<: [*a, *b], to: v}").spec.views[0]
    assert (only.source, only.where.text, only.delete_when.text, only.output) == ("a", "one", "gone", "same")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(30)), "aliases expanded"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]", "aliases expanded"),
        ("a: &a [*a]", "no such anchor"),
        ("[" * 100_000 + "]" * 100_000, "nesting"),
        ("[" * 100 + "]" * 100, "nesting"),
        ("- " * 100_000, "nesting"),
        ("".join(f"k{i}: 1\n" for i in range(1100)), "stopped after"),
    ],
    ids=["laughs", "long text", "self", "brackets", "json", "dashes", "mistakes"],
)
def test_runaway_documents_are_refused(refusal, text, words):
    assert words in refusal(text)
