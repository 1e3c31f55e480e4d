"""Iceberg cubes of tables and files, as users hold and ask for them."""

import datetime as dt
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from starlode import mining
from starlode.cli.main import main
from starlode.warehouse.errors import DataError, UsageError
from tests.waiting import ctrl_c_while_threads_work

SALES = pa.table(
    {
        "Country": ["UK", "UK", "US", "US", "US", None],
        "City": ["Richmond", "York", "Richmond", "Richmond", "Reno", None],
        "Net Sales": [5, -4, 7, 1, 2, 9],
    }
)


def wide(rows=3000, levels=12):
    random = np.random.default_rng(0)
    return pa.table(
        {f"d{n}": random.integers(0, 9, rows) for n in range(levels)} | {"x": random.integers(-2, 9, rows)}
    )


def test_cells_come_in_member_order_with_the_unknown_member_apart_from_the_total():
    result = mining.iceberg(SALES, "net sales", hierarchy="country, city")
    assert result.columns == ["Country", "City", "count", "Net Sales", "rolled_up"]
    assert result.rows() == [
        ("UK", "Richmond", 1, 5, ""),
        ("UK", "York", 1, -4, ""),
        ("UK", None, 2, 1, "City"),
        ("US", "Reno", 1, 2, ""),
        ("US", "Richmond", 2, 8, ""),
        ("US", None, 3, 10, "City"),
        (None, None, 1, 9, ""),
        (None, None, 1, 9, "City"),
        (None, None, 6, 20, "Country, City"),
    ]


@pytest.mark.parametrize("condition", ['"Net Sales" >= 5', 'avg("Net Sales") >= 5'])
def test_a_cell_is_found_below_one_that_misses_the_condition(condition):
    rows = mining.iceberg(SALES, hierarchy=[["Country", "City"]], having=condition, where="Country=UK").rows()
    assert rows == [("UK", "Richmond", 1, "")]


@pytest.mark.parametrize(
    "condition", ["count > 99", "x >= 500", "x <= -30", "count(distinct d0) > 9", "max(x) > 9", "avg(x) < -3"]
)
def test_a_condition_prunes_the_search(condition):
    table = wide()
    assert (
        len(mining.iceberg(table, by=table.column_names[:-1], having=condition, max_results=9000).rows())
        < 200
    )


def test_two_hierarchies_may_share_their_top():
    table = pa.table({"country": ["UK", "US"], "city": ["York", "York"], "zone": [1, 1]})
    rows = mining.iceberg(table, hierarchy=["country,city", "country,zone"]).rows()
    assert [row[-1] for row in rows] == ["", "zone", "city", "city, zone"] * 2 + ["country, city, zone"]


def test_top_ranks_on_the_first_measure_unless_sorted():
    def cities(**options):
        return mining.iceberg(SALES, "Net Sales as net", by="City", **options).to_arrow()["net"].to_pylist()

    assert cities(top=2) == [20, 13]
    assert cities(sort="net", top=2) == [-4, 2]
    assert cities(sort="-city") == [-4, 13, 2, 9, 20]
    assert cities(sort=["-count", "-net"], having="net > 0") == [20, 13, 9, 2]


def test_a_share_is_compared_exactly():
    table = pa.table({"kind": ["a"] * 7 + ["b"] * 18})
    assert [row[1] for row in mining.iceberg(table, by="kind", min_support=0.28).rows()] == [7, 18, 25]


def test_sums_keep_every_digit():
    cents = pa.array([Decimal("12345678901234567890123456.01")] * 3, pa.decimal128(28, 2))
    table = pa.table({"kind": [1, 1, 1], "money": cents, "big": [2**62, 2**62, 1 - 2**62]})
    assert mining.iceberg(table, "money", "big", by="kind").rows()[0] == (
        1, 3, Decimal("37037036703703703670370368.03"), 2**62 + 1, "",
    )  # fmt: skip


def test_a_sum_that_no_type_can_hold_is_refused():
    table = pa.table({"kind": [1, 1], "x": pa.array([Decimal(9 * 10**37)] * 2, pa.decimal128(38, 0))})
    with pytest.raises(DataError, match="more than 38 digits"):
        mining.iceberg(table, "x", by="kind")


def test_a_data_frame_with_an_index_categories_and_gaps():
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(
                ["small", "large", None, "small"], ["small", "large", "unused"], ordered=True
            ),
            "paid": [True, False, True, True],
            "price": [1.5, np.nan, 2.0, 0.5],
            "day": pd.to_datetime(["2024-01-02", "2024-01-01", None, "2024-03-01"]),
        }
    ).set_index("size")
    assert mining.iceberg(frame, "paid", "price", "max(day)", by="size").rows() == [
        ("small", 2, 2, 2.0, dt.datetime(2024, 3, 1), ""),
        ("large", 1, 0, None, dt.datetime(2024, 1, 1), ""),
        (None, 1, 1, 2.0, None, ""),
        (None, 4, 3, 4.0, dt.datetime(2024, 3, 1), "size"),
    ]


@pytest.mark.parametrize(
    "column",
    [
        pa.array([None] * 4),
        pa.array([0.0, -0.0, float("nan"), -float("nan")]),
        pa.array(["a", "a", "b", "b"], pa.string_view()),
        pa.array([b"a", b"a", b"b", b"b"]),
        pa.array([2**64 - 1, 2**64 - 1, 0, 0], pa.uint64()),
        pa.array([1, 1, 2, 2], pa.timestamp("ns", "Europe/Paris")),
        pa.array([1, 1, 2, 2], pa.duration("s")),
        pa.array([Decimal("1.5"), Decimal("1.5"), None, None]),
        pa.DictionaryArray.from_arrays([0, 1, 2, None], ["a", "a", None]),
        pa.chunked_array(
            [pa.array(["a", "b"]).dictionary_encode(), pa.array(["b", "a"]).dictionary_encode()]
        ),
    ],
    ids=lambda column: str(column.type),
)
def test_members_of_any_type_are_grouped_as_in_sql(column):
    result = mining.iceberg(pa.table({"level": column}), "count(distinct level)", "min(level)", by="level")
    assert result.to_arrow()["count"].to_pylist() == ([4, 4] if column.type == pa.null() else [2, 2, 4])


def test_names_that_need_quoting():
    table = pa.table({'a "b", c': ["x'); --"], "select": [2], "key_0": [3]})
    result = mining.iceberg(table, "select", "median(key_0)", by=['a "b", c', "key_0"], closed=True)
    assert result.rows() == [("x'); --", 3, 1, 2, 3.0, "")]


def test_too_many_cells_are_refused_with_a_threshold_that_fits():
    table = wide(levels=40)
    options = {"by": table.column_names[:-1], "max_results": 50_000}
    with pytest.raises(UsageError, match="more than 50,000 cells") as refusal:
        mining.iceberg(table, **options)
    count = int(re.search(r"--min-count (\d+)", refusal.value.hint)[1])
    assert 361 < mining.iceberg(table, min_count=count, **options).to_arrow().num_rows <= 50_000


def test_the_limit_itself_is_allowed():
    assert len(mining.iceberg(SALES, by="Country", max_results=4).rows()) == 4
    with pytest.raises(UsageError, match="more than 3 cells"):
        mining.iceberg(SALES, by="Country", max_results=3)


def test_cells_that_were_counted_first_are_then_kept(monkeypatch):
    table = wide(levels=5)
    expected = mining.iceberg(table, "x", by=table.column_names[:-1]).to_arrow()
    monkeypatch.setattr("starlode.mining.cubing.search._KEPT_UNCOUNTED", 100)
    options = {"by": table.column_names[:-1], "max_results": len(expected)}
    assert mining.iceberg(table, "x", **options).to_arrow() == expected
    with pytest.raises(UsageError, match="more than"):
        mining.iceberg(table, "x", **options | {"max_results": len(expected) - 1})


def test_ctrl_c_ends_a_long_search_at_once():
    table = wide(rows=20_000, levels=60)
    mining.iceberg(table, by="d0")  # compiles it
    with pytest.raises(KeyboardInterrupt), ctrl_c_while_threads_work():  # the search itself would take years
        mining.iceberg(table, by=table.column_names[:-1], max_results=10**18)


def test_an_empty_result_says_why():
    result = mining.iceberg(SALES, 'median("Net Sales")', by="Country", min_count=7)
    assert not result.rows() and result.notes == ("No cell meets the conditions, among 6 facts.",)


@pytest.mark.parametrize(
    ("measures", "options", "message"),
    [
        ([], {"by": None}, "at least one level"),
        ([], {"by": "Contry"}, "Did you mean 'Country'"),
        (["sum(Sales)"], {}, "Did you mean 'Net Sales'"),
        (["City"], {}, "City does not hold numbers"),
        (["avg(City)"], {}, "City does not hold numbers"),
        (['ytd("Net Sales")'], {}, "needs a warehouse"),
        (["sum(distinct City)"], {}, "Only count"),
        (["Net Sales as count"], {}, "Two columns would be called 'count'"),
        (["count(distinct *)"], {}, "needs the columns"),
        ([], {"having": "Net Sales"}, "--having: A condition must compare"),
        ([], {"having": "count >"}, "Cannot read"),
        ([], {"having": "count > (select 1)"}, "only columns"),
        ([], {"hierarchy": "City"}, "two columns or more"),
        ([], {"hierarchy": ["City,Country", "Country,City"]}, "under itself"),
        ([], {"min_count": 0}, "--min-count: 0 is not"),
        ([], {"max_dimensions": 0}, "--max-dimensions: 0 is not"),
    ],
)
def test_a_wrong_call_is_explained(measures, options, message):
    with pytest.raises(UsageError, match=message):
        mining.iceberg(SALES, *measures, **{"by": "Country", **options})


def test_the_command_reads_a_file_as_people_save_it(tmp_path, capfd):
    path = tmp_path / "sales.csv"
    path.write_text("Région;Montant\nNord;1,10\nNord;2,25\nSud;0,05\n", encoding="cp1252")
    with pytest.raises(SystemExit, match="0"):
        main(["mine", "iceberg", "montant", "--from", str(path), "--by", "région", "--min-count", "2"])
    assert capfd.readouterr().out.splitlines() == [
        "Région,count,Montant,rolled_up",
        "Nord,2,3.35,",
        ",3,3.40,Région",
    ]
