"""Tables and files as people have them."""

import datetime as dt
import gzip
from decimal import Decimal
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from starlode import mining
from starlode.warehouse.errors import DataError, UsageError
from tests.mining.oracles import as_counts, as_rules, as_sequences, lines_of

LINES = {"basket": "basket", "item": "item"}
BASKETS = [["ale", "bun"], ["ale", "bun", "café"], ["ale"], ["café"]]
COUNTS = {("ale",): 3, ("bun",): 2, ("café",): 2, ("ale", "bun"): 2}
both_methods = pytest.mark.parametrize("method", ["memory", "apriori"])


def counts(data, **options):
    return {
        tuple(items): count for items, count, _ in mining.itemsets(data, **{"min_count": 2} | options).rows()
    }


@both_methods
def test_an_item_twice_in_a_basket_counts_once(method):
    assert counts(lines_of([["a", "a"], ["a", "b", "a"]]), **LINES, method=method) == {("a",): 2}


@both_methods
@pytest.mark.parametrize("keys", [[1, 2, None, None], [1.0, 2.0, float("nan"), None], ["x", "y", "", " "]])
def test_lines_with_no_basket_are_left_out_and_counted(keys, method):
    result = mining.itemsets(
        pa.table({"basket": keys, "item": list("aaab")}), **LINES, min_count=1, method=method
    )
    assert result.rows() == [(["a"], 2, 1.0)]
    assert "Left out 2 lines with no basket." in result.notes


@both_methods
def test_support_is_a_share_of_all_baskets_whatever_is_left_out(method):
    lines = lines_of([["a"], ["a"], ["rare"], ["unwanted"], []])
    result = mining.itemsets(lines, **LINES, min_count=2, exclude="unwanted", method=method)
    assert result.rows() == [(["a"], 2, 0.4)]
    assert "item is unknown in 1 line" in result.notes[0]


def test_no_matrix_of_baskets_and_items_is_made():
    numbers = np.arange(200_000)  # one-hot, they would take 40 GB
    table = pa.table({"order": np.tile(numbers, 2), "sku": np.concatenate([numbers, numbers * 0 - 1])})
    assert (
        len(mining.itemsets(table, basket="order", item="sku", min_count=1, max_size=1).to_arrow()) == 200_001
    )


def test_an_itemset_in_every_basket_is_reported():
    for kind in ({}, {"closed": True}, {"maximal": True}):
        assert counts([["a", "b"], ["a", "b"]], **kind)["a", "b"] == 2


@pytest.mark.parametrize("share", [0.28, "0.28", "28%", " 28 % ", "0,28", Decimal("0.28")])
def test_thresholds_are_inclusive_and_exact(share):
    baskets = [["a", "b"]] * 7 + [["a"]] * 18
    assert ("a", "b") in counts(baskets, min_support=share, min_count=None)
    assert len(mining.rules(baskets, min_count=1, min_confidence=share).rows()) == 2
    assert ("a", "b") not in counts(baskets, min_support=0.2800001)


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.to_pandas(),
        lambda table: table.to_pandas().astype("category"),
        lambda table: table.to_pandas().astype(object),
        lambda table: table.to_pandas().set_index("basket"),
        lambda table: table.to_pandas().rename(columns={"basket": " Basket", "item": "ITEM"}),
        lambda table: (
            table.to_pandas().sample(frac=1, random_state=1).assign(basket=lambda f: f.basket * 10**15)
        ),
        lambda table: table.to_pandas().assign(basket=lambda frame: pd.to_datetime(frame.basket, unit="D")),
        lambda table: pa.concat_tables([table[:3], table[:0], table[3:]]),
        lambda table: table.cast(pa.schema({"basket": pa.uint8(), "item": pa.string_view()})),
        lambda table: table.cast(pa.schema({"basket": pa.decimal128(20), "item": pa.large_string()})),
        lambda table: pa.concat_tables(
            [part.set_column(1, "item", part["item"].dictionary_encode()) for part in (table[:3], table[3:])]
        ),
        lambda table: table.to_batches()[0],
    ],
)
def test_any_table_gives_the_same_itemsets(convert):
    assert counts(convert(lines_of(BASKETS)), **LINES) == COUNTS


def test_lists_and_one_hot_columns_are_baskets_too():
    one_hot = pd.DataFrame({item: [item in basket for basket in BASKETS] for item in ("ale", "bun", "café")})
    assert counts(BASKETS) == counts(list(map(set, BASKETS))) == counts(one_hot) == COUNTS
    assert counts(pd.DataFrame({"id": range(4), "bought": BASKETS}), item="bought") == COUNTS


@pytest.mark.parametrize("kind", [bool, int, float])
def test_one_hot_columns_may_hold_numbers_and_come_from_a_file(tmp_path, kind):
    one_hot = pd.DataFrame({item: [item in basket for basket in BASKETS] for item in ("ale", "bun", "café")})
    one_hot.astype(kind).to_csv(path := tmp_path / "flags.csv", index=False)
    assert counts(one_hot.astype(kind)) == counts(path) == COUNTS


def test_columns_of_other_numbers_are_not_one_hot():
    assert counts(pa.table({"a": [0, 0, 2], "b": [1, 0, 1]})) == {("a=0",): 2, ("b=1",): 2}


def test_a_column_named_in_two_cases_is_one_level():
    assert counts(lines_of(BASKETS), basket="basket", item=["item", "ITEM"]) == COUNTS
    prices = pa.table({"basket": [1, 2, 3], "price": [1, 2, 30]})
    assert counts(prices, basket="basket", item="price", band="Price=10,") == {("price<10",): 2}


def test_ambiguous_dates_get_a_fix_that_needs_no_model(tmp_path):
    (path := tmp_path / "visits.csv").write_text("who,day,item\nx,1/2/2024,a\nx,3/2/2024,b\n")
    with pytest.raises(DataError, match="Write dates like 2024-12-31"):
        mining.sequences(path, entity="who", item="item", time="day")


def test_codes_keep_their_form():
    frame = pd.DataFrame({"basket": [536365, "C536379", 536365], "item": [17850.0, 17850.0, None]})
    assert counts(frame, **LINES) == {(17850,): 2}
    assert counts([["007", "7"], ["007"]]) == {("007",): 2}


@both_methods
def test_a_basket_may_be_several_columns(method):
    lines = pa.table({"who": [1, 1, 12, 1, None], "day": [23, 23, 3, 3, 3], "item": list("abaaa")})
    assert counts(lines, basket=["who", "day"], item="item", min_count=1, method=method) == {
        ("a",): 3,
        ("b",): 1,
        ("a", "b"): 1,
    }


def test_the_order_of_the_lines_does_not_change_the_order_of_the_result():
    frame = lines_of(
        [[(7 * basket + item**2) % 23 for item in range(9)] for basket in range(900)]
    ).to_pandas()
    first, second = (
        mining.itemsets(frame.sample(frac=1, random_state=n), **LINES, min_count=70) for n in (1, 2)
    )
    assert first.rows() == second.rows()


@both_methods
def test_nothing_to_mine_is_an_empty_result_that_says_so(method):
    empty = pa.table({"basket": pa.array([], pa.int64()), "item": pa.array([], pa.string())})
    results = [mine(empty, **LINES, method=method) for mine in (mining.itemsets, mining.rules)]
    results.append(mining.sequences(empty, entity="basket", item="item", rules=True))
    assert all(not result.rows() and "There is nothing to mine." in result.notes for result in results)
    assert mining.itemsets(BASKETS, min_count=9).notes == (
        "No itemset that was asked for has a count of 9 in 4.",
    )


def test_numbers_are_banded():
    table = pa.table({"price": [number + 0.5 for number in range(16)], "size": [1, 2] * 8})
    assert counts(table, max_size=1) == {
        ("price<4.5",): 4,
        ("4.5<=price<8.5",): 4,
        ("8.5<=price<12.5",): 4,
        ("price>=12.5",): 4,
        ("size=1",): 8,
        ("size=2",): 8,
    }
    for band in ({"price": [10]}, "price=10,"):
        assert counts(table, band=band, exclude="size") == {("price<10",): 10, ("price>=10",): 6}


@pytest.mark.parametrize(
    ("where", "total"),
    [("shop=N", 2), ("shop=N,S", 3), ("shop!=N", 2), ("basket=1..2", 2), ("shop = 'S' or basket < 1", 2)],
)
def test_where_cuts_a_table_as_it_cuts_the_cube(where, total):
    table = pa.table({"basket": [0, 1, 2, 3], "item": ["a"] * 4, "shop": ["N", "N", "S", None]})
    assert mining.itemsets(table, **LINES, where=where).rows() == [(["a"], total, 1.0)]


def test_cancellations_are_pointed_out_with_the_condition_that_leaves_them_out():
    frame = lines_of(BASKETS).to_pandas().assign(**{"Unit Qty": [1, 1, 1, 1, 1, -1, 0], "Discount": 0})
    [note] = mining.itemsets(frame, **LINES, min_count=1).notes
    assert "in 2 lines" in note and note.endswith("""--where '"Unit Qty" > 0'""")
    assert not mining.itemsets(frame, **LINES, min_count=1, where='"Unit Qty" > 0').notes


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.dat", "ale bun\nale  bun\tcafé \nale\ncafé".replace("\t", " ").encode()),
        ("b.csv", "\ufeffale,bun,\r\n\r\nale, bun,café\r\n,,\r\nale,,\r\ncafé,,\r\n".encode()),
        ("b.csv", 'ale;"bun"\nale;bun;café\nale\ncafé\n'.encode("cp1252")),
        ("b.txt", "ale\tbun\nale\tbun\tcafé\nale\ncafé\n".encode("utf-16")),
        ("b.txt.gz", gzip.compress("ale bun\nale bun café\nale\ncafé\n".encode(), mtime=0)),
    ],
)
def test_a_file_of_one_basket_a_line(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    result = mining.itemsets(tmp_path / name, min_count=2)
    assert {tuple(items): count for items, count, _ in result.rows()} == COUNTS
    assert "4 lines" in result.notes[0]


def test_a_file_of_lines_needs_its_columns_named(tmp_path):
    lines_of(BASKETS).to_pandas().to_csv(
        path := tmp_path / "lines.csv", sep=";", index=False, encoding="cp1252"
    )
    assert counts(path, **LINES) == counts(str(path), **LINES, method="apriori") == COUNTS
    with pytest.raises(UsageError, match=r"(?s)looks like a table.*basket, item"):
        mining.itemsets(path)


def test_files_of_sequences(tmp_path):
    (plain := tmp_path / "plain.txt").write_text("3 1 3\n3 3\n")
    (spmf := tmp_path / "spmf.txt").write_text("1 2 -1 3 -1 -2\n2 1 -1 3 -1 -2\n")
    assert as_sequences(mining.sequences(plain, min_count=2)) == {((3,),): 2, ((3,), (3,)): 2}
    assert as_sequences(mining.sequences(spmf, min_count=2, min_size=3)) == {((1, 2), (3,)): 2}


@pytest.mark.parametrize("content", [None, b"", b"\n,,\n"])
def test_a_missing_or_empty_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "gone.csv").write_bytes(content)
    with pytest.raises(DataError, match=r"gone\.csv"):
        mining.itemsets(tmp_path / "gone.csv")


@pytest.mark.parametrize(
    "times",
    [
        [dt.date(2024, 2, 28), dt.date(2024, 3, 1), dt.date(2024, 3, 4)],
        ["2024-02-28", "2024-03-01 00:00", "2024-03-04"],
        pd.to_datetime(["2024-02-28 10:00", "2024-03-01 10:00", "2024-03-03 10:01"]).tz_localize(
            "Asia/Tokyo"
        ),
        [0.5, 2.5, 4.75],
    ],
)
def test_gaps_are_in_days_or_in_the_units_of_a_number(times):
    frame = pd.DataFrame({"who": 1, "item": list("abc"), "when": times})[::-1]
    found = mining.sequences(
        frame, entity="who", item="item", time="when", min_count=1, min_size=2, max_gap=2
    )
    assert as_sequences(found) == {(("a",), ("b",)): 1}


def test_dates_that_would_sort_wrongly_are_refused():
    frame = pd.DataFrame({"who": 1, "item": list("ab"), "when": ["31/1/2024", "1/2/2024"]})
    with pytest.raises(UsageError, match="no order in time"):
        mining.sequences(frame, entity="who", item="item", time="when")


def test_rules_between_the_columns_of_a_table():
    table = pa.table({"outlook": ["sunny", "sunny", "rainy"], "play": ["no", "no", "yes"]})
    found = as_rules(mining.rules(table, min_count=2, antecedent="Sunny", consequent="play"))
    assert list(found) == [({"outlook=sunny"}, {"play=no"})]


def test_apriori_shows_its_candidates_and_survivors():
    result = mining.itemsets(
        [list("ABC"), list("AC"), list("AD"), list("BEF")], min_count=2, show_candidates=True
    )
    assert [(items, count, frequent) for size, items, count, _, frequent in result.rows() if size == 2] == [
        (["A", "B"], 1, False),
        (["A", "C"], 2, True),
        (["B", "C"], 1, False),
    ]
    assert result.notes == ("Size 1: 6 candidates, 3 frequent.", "Size 2: 3 candidates, 1 frequent.")


def test_baskets_larger_than_memory_go_to_apriori(tmp_path, monkeypatch):
    lines_of(BASKETS).to_pandas().to_parquet(path := tmp_path / "lines.parquet")
    monkeypatch.setattr("starlode.mining.frequent.market._BYTES_A_LINE", 2**50)
    result = mining.itemsets(path, **LINES, min_count=2)
    assert as_counts(result) == {frozenset(items): count for items, count in COUNTS.items()}
    assert "would not fit in memory" in result.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"item": "itme"}, r"(?s)no column 'itme'.*Did you mean 'item'"),
        ({"basket": ()}, "what makes a basket"),
        ({"min_support": 5}, r"(?s)--min-support: '5' is not a share.*5%"),
        ({"min_support": "nan"}, "not a share"),
        ({"min_count": 0}, "--min-count"),
        ({"min_count": 0.5}, "--min-count"),
        ({"min_size": 3, "max_size": 2}, "--max-size"),
        ({"require": "alle"}, r"(?s)--require: .*'alle'.*Did you mean 'ale'"),
        ({"require": "ale", "exclude": "ALE"}, "both required and excluded"),
        ({"closed": True, "maximal": True}, "Choose one"),
        ({"maximal": True}, "only for a threshold"),
        ({"method": "eclat"}, "no method 'eclat'"),
        ({"band": "item=4"}, "not a number"),
        ({"band": "item=many"}, "neither a number of bands"),
        ({"where": "item=alle"}, r"(?s)no member 'alle'.*Did you mean 'ale'"),
    ],
)
def test_a_wrong_call_names_the_fix(options, message):
    with pytest.raises(UsageError, match=message):
        mining.itemsets(lines_of(BASKETS), **LINES | options)


@pytest.mark.parametrize("size", [31, 32, 33])
def test_itemsets_about_as_long_as_a_block_are_whole_and_in_order(size):
    every = list(range(size))
    baskets = [every, every, every[:-3], *([item] for item in every[::3])]
    assert mining.itemsets(baskets, min_count=2, maximal=True).rows()[0][:2] == (every, 2)
    found = mining.itemsets(baskets, min_count=2, require=every[2:-2]).rows()
    assert sorted(items for items, *_ in found) == sorted(
        sorted([*every[2:-2], *extra])
        for taken in range(5)
        for extra in combinations([*every[:2], *every[-2:]], taken)
    )


def test_a_search_whose_only_itemset_is_too_short_gives_nothing():
    assert not mining.itemsets([["a"]], min_count=1, closed=True, require="a", min_size=2).rows()
