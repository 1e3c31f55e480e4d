"""Names and values reach DuckDB as they are."""

import datetime as dt
from decimal import Decimal

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from starlode.warehouse.quoting import KEYWORDS, identifier, literal


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as connection:
        yield connection


def test_the_keywords_are_duckdbs_own(connection):
    select = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'"
    assert {word for (word,) in connection.sql(select).fetchall()} == KEYWORDS


def test_every_keyword_can_name_a_table_and_a_column(connection):
    for (word,) in connection.sql("SELECT keyword_name FROM duckdb_keywords()").fetchall():
        name = identifier(word)
        select = f"SELECT {name}.{name} AS {name} FROM (SELECT 7 AS {name}) AS {name} GROUP BY {name}.{name}"
        assert connection.sql(f"SELECT {name} FROM ({select})").fetchall() == [(7,)]


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
def test_any_text_can_be_a_name(connection, name):
    assert connection.sql(f"SELECT 1 AS {identifier(name)}").columns == [name]


@given(st.text() | st.integers(-(2**63), 2**63) | st.floats(allow_nan=False) | st.dates() | st.booleans())
def test_any_value_comes_back(connection, value):
    assert connection.sql(f"SELECT {literal(value)}").fetchall() == [(value,)]


@pytest.mark.parametrize(
    "value", [None, Decimal("1E+3"), Decimal("-0.10"), dt.datetime(2024, 2, 29, 1, 2, 3)]
)
def test_other_values_come_back(connection, value):
    assert connection.sql(f"SELECT {literal(value)}").fetchall() == [(value,)]
