"""Columns across the files of one source, and across loads."""

import datetime as dt
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from starlode.warehouse.errors import DataError, ModelError


def test_column_order_case_and_dialect_may_differ_between_files(read):
    result = read(
        "Id,Unit Price\n1,2.5\n", "UNIT  PRICE ;id\n3,5;2\n", "", "Id,Unit Price\n", "Id,Unit Price\n3,4\n"
    )
    assert list(result.types) == ["Id", "Unit Price"]
    assert result.rows == [(1, Decimal("2.5")), (2, Decimal("3.5")), (3, 4)]
    assert [file.rows for file in result.batch.files] == [1, 1, 0, 0, 1]


@pytest.mark.parametrize(
    ("first", "then", "widened", "value"),
    [
        ("2.55", "0.001", ("DECIMAL(18,2)", "DECIMAL(18,3)"), Decimal("0.001")),
        ("2", "2.5", ("BIGINT", "DECIMAL(18,1)"), Decimal("2.5")),
        ("123456789012345678", "0.5", ("BIGINT", "DECIMAL(38,1)"), Decimal("0.5")),
        ("536365", "C536379", ("BIGINT", "VARCHAR"), "C536379"),
        ("7", "007", ("BIGINT", "VARCHAR"), "007"),
        ("2024-01-05", "2024-01-06 10:00", ("DATE", "TIMESTAMP"), dt.datetime(2024, 1, 6, 10)),
        ("", "2024-01-06", ("VARCHAR", "DATE"), dt.date(2024, 1, 6)),
        ("2.5", "0.3333333333333333", ("DECIMAL(18,1)", "DOUBLE"), 1 / 3),
        ("2.55", "3", None, Decimal("3.00")),
        ("007", "12", None, "12"),
        ("abc", "17850.0", None, "17850.0"),
        ("2024-01-06 10:00", "2024-01-07", None, dt.datetime(2024, 1, 7)),
        ("2024-01-06", "45298", None, dt.date(2024, 1, 7)),
        ("5", "", None, None),
    ],
)
def test_a_type_is_pinned_and_widened_only_without_loss(read_column, first, then, widened, value):
    before = read_column(first)
    result = read_column(then, after=before)
    assert (result.batch.widened.get("x"), result.column()) == (widened, [value])
    assert result.types["x"] == (widened[1] if widened else before.types["x"])


def test_a_customer_stays_one_after_the_column_has_become_text(read_column):
    widened = read_column("A1", "17850.0", after=read_column("17850"))
    assert widened.column() == ["A1", "17850"]
    assert read_column("17850.0", after=widened).column() == ["17850"]


@pytest.mark.parametrize(
    ("first", "then"), [("2.5", "abc"), ("2024-01-05", "soon"), ("true", "7"), ("$1", "abc")]
)
def test_a_value_that_no_wider_type_holds_is_rejected(read_column, first, then):
    assert [reject[1:3] for reject in read_column(then, after=read_column(first)).rejects] == [("x", then)]


def test_a_measured_integer_never_becomes_text(read_column):
    result = read_column("3", "many", after=read_column("1", measure="sum(x)"), measure="sum(x)")
    assert (result.column(), len(result.rejects)) == ([3], 1)


def test_times_that_gain_a_zone_stop_the_read(read_column):
    with pytest.raises(DataError, match="'x' held times without a zone and now holds times with a zone"):
        read_column("2024-01-05T10:00:00Z", after=read_column("2024-01-05 10:00"))


def test_a_new_column_is_added_and_reported(read):
    result = read("b,A\n2,3\n", after=read("a\n1\n"))
    assert (list(result.types), result.batch.added) == (["a", "b"], ("b",))
    assert "'b' is new in a.csv" in result.notes


def test_a_vanished_column_stops_the_read_until_the_model_says(read):
    first = read("a,b\n1,2\n")
    with pytest.raises(DataError, match=r"'b', which earlier rows have, is missing(.|\n)*New here: 'c'"):
        read("a,c\n1,2\n", after=first)
    with pytest.raises(DataError, match=r"b\.csv: The column 'b'"):
        read("a,b\n1,2\n", "a\n1\n")
    assert read("a\n3\n", after=first, optional_columns=("B",)).rows == [(3, None)]
    assert read("a\n3\n", after=first, drop=("b",)).rows == [(3,)]


def test_a_dropped_column_is_not_read_but_its_rows_are(read):
    result = read("a,Secret\n1,01/02/2024\n,03/04/2024\n", drop=("secret",))
    assert result.rows == [(1,), (None,)]


def test_a_ragged_row_is_not_quoted_where_it_may_hold_a_dropped_value(read):
    (reject,) = read("a,secret\n1,x\n2,hush,hush\n3,y\n", drop=("secret",)).rejects
    assert "hush" not in str(reject)


@pytest.mark.parametrize("setting", [{"drop": ("emial",)}, {"types": {"emial": "text"}}])
def test_a_misspelt_column_in_a_setting_is_an_error(read, setting):
    with pytest.raises(ModelError, match="Did you mean 'email'"):
        read("id,email\n1,x\n", **setting)


VALUES = st.one_of(
    st.integers(-(10**17), 10**17), st.decimals(-9, 9, places=4).map("{:f}".format), st.just("")
)


@settings(max_examples=25)
@given(st.lists(st.lists(VALUES, min_size=1, max_size=3), min_size=2, max_size=3))
def test_loads_one_by_one_end_with_the_type_and_the_values_of_one_load(read_column, loads):
    result, values = None, []
    for load in loads:
        result = read_column(*load, after=result)
        values += result.column()
    whole = read_column(*(value for load in loads for value in load))
    assert values == whole.column() == [None if v == "" else Decimal(v) for load in loads for v in load]
    assert result.types == whole.types
