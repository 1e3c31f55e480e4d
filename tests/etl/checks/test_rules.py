"""Declared checks, from the model file to their rejects."""

import datetime as dt
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from starlode.api.project import read_model
from starlode.etl.checks.freshness import latest_instant, staleness
from starlode.etl.checks.rules import failed_checks
from starlode.warehouse.connection import connect
from starlode.warehouse.errors import ModelError
from starlode.warehouse.quoting import literals

MODEL = """\
time_zone: Asia/Tokyo
dimensions:
  product: {source: rows, key: a}
  pair: {source: rows, key: [a, b]}
  keyless: {source: rows, attributes: [a]}
facts:
  sales: {source: rows, measures: {n: count(*)}}
sources:
  rows:
    path: rows.csv
    checks:
"""
NOW = dt.datetime(2024, 1, 10, 12, tzinfo=dt.UTC)


@pytest.fixture(scope="module")
def connection():
    with connect() as connection:
        yield connection


@pytest.fixture
def model(tmp_path):
    def model(checks):
        (tmp_path / "starlode.yaml").write_text(MODEL + textwrap.indent(checks, " " * 6))
        return read_model(tmp_path)[0]

    return model


def select(columns, rows):
    values = ", ".join(f"({at}, {literals(row)})" for at, row in enumerate(rows))
    casts = ", ".join(f'CAST("{name}" AS {type_}) AS "{name}"' for name, type_ in columns.items())
    return f"""SELECT _id, {casts} FROM (VALUES {values}) AS v(_id, "{'", "'.join(columns)}")"""


@pytest.fixture
def failures(connection, model):
    def failures(checks, columns, rows, earlier=None, **others):
        earlier = earlier and select(columns, earlier)
        sql = failed_checks(
            connection, model(checks), "rows", select(columns, rows), columns, earlier=earlier, **others
        )
        return connection.sql(f"FROM ({sql}) ORDER BY ALL").fetchall()

    return failures


@pytest.mark.parametrize(
    ("checks", "type_", "values", "failing"),
    [
        ("not_null: A", "VARCHAR", ["x", None, " "], {1: "it is empty", 2: "it is empty"}),
        ("range: {a: 0.5..10}", "BIGINT", [0, 1, 10, 11, None], {0: "it is below 0.5", 3: "it is above 10"}),
        ("range: {a: -1..}", "DECIMAL(18,2)", ["-1", "-1.01"], {1: "it is below -1"}),
        ("range: {a: ..10}", "VARCHAR", ["9", "11", "x"], {1: "it is above 10", 2: "it is not a number"}),
        (
            "range: {a: ..2024-01-31}",
            "TIMESTAMP",
            ["2024-01-31 23:00", "2024-02-01"],
            {1: "it is above 2024-01-31"},
        ),
        ("range: {abs(a): ..5}", "BIGINT", [-6, 5], {0: "it is above 5"}),
        (
            "allowed: {a: [NO, it's]}",
            "VARCHAR",
            ["NO", "it's", "no", None],
            {2: "it is not one of 'NO', 'it''s'"},
        ),
        ("allowed: {a: [1, 2.5]}", "BIGINT", [1, 3], {1: "it is not one of '1', '2.5'"}),
        ("pattern: {a: '[0-9]{3}'}", "BIGINT", [123, 1234, None], {1: "it does not match [0-9]{3}"}),
        ("conditions: {even: a % 2 = 0}", "BIGINT", [2, 3, None], {1: "it fails a % 2 = 0"}),
    ],
)
def test_a_check_rejects_the_rows_that_fail_it(failures, checks, type_, values, failing):
    found = failures(checks, {"a": type_}, [(value,) for value in values])
    assert {row: reason for row, _, _, reason in found} == failing


def test_a_reject_names_the_column_and_the_value_of_each_failure(failures):
    checks = "range: {Unit Price: 0..}\nconditions:\n  paid: '\"Unit Price\" > b'"
    assert failures(checks, {"Unit Price": "BIGINT", "b": "BIGINT", "c": "BIGINT"}, [(-1, 2, 3)]) == [
        (0, "Unit Price", "-1", "it is below 0"),
        (0, "paid", "Unit Price = -1, b = 2", 'it fails "Unit Price" > b'),
    ]


def test_a_key_must_exist_in_its_dimension_whatever_its_type(failures):
    members = {"product": "SELECT unnest(['17850', NULL]) AS k", "pair": "SELECT 17850 AS k, 'x' AS l"}
    rows = [("17850.0", "x"), ("17850.0", "y"), ("7", None), (None, "x")]
    found = failures(
        "exists: {product: a, pair: [a, b]}", {"a": "DOUBLE", "b": "VARCHAR"}, rows, members=members
    )
    assert found == [(1, "a, b", "17850.0, y", "it is not in pair"), (2, "a", "7.0", "it is not in product")]


def test_a_row_that_fails_another_check_makes_no_later_one_a_repeat(failures):
    found = failures("unique: a\nrange: {b: 0..}", {"a": "BIGINT", "b": "BIGINT"}, [(1, -1), (1, 0), (1, 0)])
    assert [row[:2] for row in found] == [(0, "b"), (2, "a")]


KEYS = st.lists(st.tuples(*[st.sampled_from([None, "1", "12", "2", "22"])] * 2), min_size=1, max_size=8)


@settings(max_examples=30)
@given(rows=KEYS, earlier=KEYS)
def test_only_the_first_row_with_a_key_passes_unique(failures, rows, earlier):
    repeats = [at for at, key in enumerate(rows) if None not in key and key in earlier + rows[:at]]
    found = failures("unique: [[a, b]]", {"a": "VARCHAR", "b": "VARCHAR"}, rows, earlier)
    assert [row[0] for row in found] == repeats


def test_all_checks_that_do_not_fit_are_reported_with_their_lines(failures):
    checks = """\
not_null: [amont]
range: {amount: 1..ten}
pattern: {amount: '[a'}
conditions:
  number: amount + 1
  total: sum(amount) > 0
"""
    with pytest.raises(ModelError) as caught:
        failures(checks, {"amount": "BIGINT"}, [(1,)])
    for line, text in enumerate(
        [
            "There is no column",
            "'ten' is not a number",
            "The pattern",
            None,
            "'amount + 1' is not",
            "Cannot use",
        ],
        12,
    ):
        assert text is None or f"starlode.yaml:{line}: {text}" in str(caught.value)


@pytest.mark.parametrize(
    ("checks", "message"),
    [
        ("range: {a: 5}", "not a range"),
        ("allowed: {a: []}", "List the values"),
        ("exists: {prodcut: a}", "Did you mean 'product'"),
        ("exists: {keyless: a}", "no `key`"),
        ("exists: {pair: a}", "columns for a, b"),
        ("freshness: soon", "cannot be 'soon'"),
    ],
)
def test_a_malformed_check_is_an_error_of_the_model(model, checks, message):
    with pytest.raises(ModelError, match=message):
        model(checks)


@pytest.mark.parametrize(
    ("type_", "values", "latest"),
    [
        ("DATE", ["2024-01-08", "2099-01-01"], "2024-01-08 15:00"),
        ("BIGINT", [20240108, 0], "2024-01-08 15:00"),
        ("TIMESTAMP", ["2024-01-08 09:00"], "2024-01-08 00:00"),
        ("TIMESTAMP WITH TIME ZONE", ["2024-01-08 09:00:00+01"], "2024-01-08 08:00"),
        ("DATE", [None], None),
    ],
)
def test_the_latest_value_is_an_instant_and_never_far_ahead(connection, model, type_, values, latest):
    model_file, columns = model("freshness: {max_age: 1 day, column: a}"), {"a": type_}
    found = latest_instant(
        connection, model_file, "rows", select(columns, [(v,) for v in values]), columns, NOW
    )
    assert found == (latest and dt.datetime.fromisoformat(f"{latest}Z"))


def test_a_source_is_stale_once_it_is_older_than_its_limit(model):
    freshness = model("freshness: 26 hours").model.sources["rows"].checks.freshness
    assert staleness("rows", freshness, NOW - dt.timedelta(hours=26), NOW) is None
    assert staleness("rows", freshness, NOW - dt.timedelta(hours=27), NOW) == (
        "The last new rows in rows are 27 hours old, and the limit is 26 hours."
    )
    assert "not fresh" in staleness("rows", freshness, None, NOW)
