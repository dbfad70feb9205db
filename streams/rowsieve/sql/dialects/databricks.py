"""Databricks SQL, in ANSI mode."""

from functools import partial
from typing import Any

from rowsieve.errors import EvaluationError
from rowsieve.sql.dialects import paths
from rowsieve.sql.functions import arrays, documents, patterns
from rowsieve.sql.functions.table import Family, share
from rowsieve.sql.types import Json
from rowsieve.sql.values.documents import read_json

family = Family("Further functions", "databricks")


def _parsed(text: str) -> Json | None:
    try:
        return read_json(text)
    except ValueError:
        return None


def _field(document: Json | None, key: str | int) -> Json | None:
    """A name after a colon matches in any case."""
    value = document and document.value
    if isinstance(key, str) and isinstance(value, dict):
        keys = [other for other in value if other.lower() == key.lower()]
        if len(keys) > 1:
            raise EvaluationError("a JSON object has two fields that differ only in case")
        key = keys[0] if keys else key
    return documents.wrapped(documents.child(value, key))


def _item(items: list[Any], index: int) -> Any:
    if not 0 <= index < len(items):
        raise EvaluationError("the index is outside the array")
    return items[index]


def _get_json_object(document: Json | None, path: str) -> str | None:
    return paths.scalar_text(paths.follow(document or Json(None), path))


def _extract(text: str, pattern: str, group: int = 1) -> str:
    return patterns.substr("databricks", text, pattern, group=group) or ""


family.define("regexp_like|rlike|regexp|~(text, text) bool", partial(patterns.search, "databricks"), probe=True)
family.define("regexp_extract(text, text, int?) text", _extract, probe=True)
family.define("regexp_substr(text, text) text", partial(patterns.substr, "databricks"), probe=True)
family.define("regexp_count(text, text) int", partial(patterns.count, "databricks"), probe=True)
family.define("regexp_replace(text, text, text, int?) text", partial(patterns.replace, "databricks"), probe=True)
family.same_as("btrim(text, text) text", "btrim(a, b)")
family.same_as("replace(text, text) text", "replace(a, b, '')")
family.same_as("isnotnull(any) bool", "a IS NOT NULL")
family.same_as("isnan(double) bool", "coalesce(a = 'NaN', FALSE)")
family.same_as("pmod(bigint, bigint) bigint", "CASE WHEN a % b < 0 THEN (a % b + b) % b ELSE a % b END")
family.same_as("curdate() date", "current_date")
family.same_as("getdate() timestamptz", "now()")
family.same_as("date_add|dateadd(date, int) date", "a + b")
family.same_as("date_sub(date, int) date", "a - b")
family.same_as("date_diff(date, date) int", "a - b")
family.same_as("add_months(date, int) date", "(a + b * INTERVAL '1 month')::date")
family.macro("trunc(date, text) date")(
    lambda rules, day, unit: rules.sql("a::date", rules.call("date_trunc", unit, day))
)
family.same_as("unix_timestamp() bigint", "floor(extract(epoch FROM now()))::bigint")
family.same_as("unix_timestamp|unix_seconds(timestamp) bigint", "floor(extract(epoch FROM a))::bigint")
family.same_as("timestamp_seconds(double) timestamptz", "to_timestamp(a)")
family.same_as("timestamp_millis(bigint) timestamptz", "TIMESTAMPTZ 'epoch' + a * INTERVAL '1 millisecond'")
family.same_as("from_utc_timestamp(timestamptz, text) timestamp", "a AT TIME ZONE b")
family.same_as("to_utc_timestamp(timestamp, text) timestamptz", "a AT TIME ZONE b")
for _key in ("text", "int"):
    family.define(f":(jsonb, {_key}) jsonb", _field)
    family.define(f":(text, {_key}) jsonb", lambda text, key: _field(_parsed(text), key))
family.define(":(jsonb) text", lambda document: paths.scalar_text(document.value))
family.define("get_json_object(jsonb, text) text", _get_json_object, probe=True)
family.define("get_json_object(text, text) text", lambda text, path: _get_json_object(_parsed(text), path), probe=True)
family.macro("array(any...) T[]")(arrays.construct)
family.define("[](T[], int) T", _item)
family.define("element_at(T[], int) T", lambda items, i: _item(items, i - 1 if i >= 0 else len(items) + i))
family.same_as("array_contains(T[], T) bool", "b = ANY (a)")
family.same_as("size|array_size|cardinality(T[]) int", "cardinality(a)")
share("lpad, rpad, translate, split_part, chr, cbrt, sinh, cosh, tanh, make_date, <<, >>", "databricks")
