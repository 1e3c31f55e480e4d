"""Mining the warehouse, from Python and the command line."""

import json
import random
import shutil
from decimal import Decimal
from importlib.resources import files

import pandas as pd
import pytest

import starlode
from starlode.cli.main import main
from starlode.warehouse.errors import UsageError
from tests.mining import oracles
from tests.mining.oracles import as_counts, as_rules, as_sequences

MODEL = """
sources:
  lines: {path: lines.csv}
  products: {path: products.csv}
dimensions:
  date: {type: date}
  customer: {source: lines, key: customer}
  product:
    source: products
    key: sku
    attributes: [family, category, name]
    label: name
    hierarchy: [family, category, name]
facts:
  sales:
    source: lines
    dimensions: {date: day, product: sku, customer: customer}
    attributes: [order_id, region]
    measures:
      revenue: sum(amount)
      cost: sum(cost)
      orders: count(distinct order_id)
  refunds:
    source: lines
    dimensions: {date: day, product: sku, customer: customer}
    measures:
      refunded: sum(cost)
measures:
  profit: revenue - cost
"""
PRODUCTS = """sku,family,category,name
m1,Drink,Dairy,Skimmed
m2,Drink,Dairy,Whole
b1,Food,Bread,Rye
b2,Food,Bread,Bap
c1,Food,Dairy,Brie
x1,Food,Sweets,Mint
x2,Drink,Tea,Mint
"""
NAMES = {
    "m1": "Skimmed",
    "m2": "Whole",
    "b1": "Rye",
    "b2": "Bap",
    "c1": "Brie",
    "x1": "Mint (x1)",
    "x2": "Mint (x2)",
}
ORDERS = {"basket": "sales.order_id", "item": "product"}
LEVELS = {"basket": "order_id", "item": ["category", "product"]}


@pytest.fixture(scope="module")
def lines():
    """Any milk goes with any bread, alike. Brie goes with rye, but only in the north."""
    chance, rows = random.Random(2), []
    for order in range(1600):
        region = "North" if order < 800 else "South"
        skus = [[f"m{1 + order % 2}", f"b{1 + order // 2 % 2}"], ["c1"], ["x1", "x2"], ["x1"]][order // 4 % 4]
        skus += ["b1"] if skus == ["c1"] and region == "North" else []
        day, customer = f"2024-01-{chance.randint(1, 6):02}", f"c{order % 400}" if order % 50 else None
        for sku in [*skus, *skus[: order % 7 == 0], *[None] * (order % 100 == 0)]:
            rows.append(
                (order, day, customer, region, sku, Decimal(chance.randint(-5, 999)) / 100, Decimal("0.10"))
            )
    return pd.DataFrame(rows, columns=["order_id", "day", "customer", "region", "sku", "amount", "cost"])


@pytest.fixture(scope="module")
def wh(lines, tmp_path_factory):
    folder = tmp_path_factory.mktemp("grocer")
    (folder / "starlode.yaml").write_text(MODEL)
    (folder / "products.csv").write_text(PRODUCTS)
    lines.to_csv(folder / "lines.csv", index=False)
    warehouse = starlode.open(folder)
    warehouse.load()
    return warehouse


def baskets_of(lines, by="order_id"):
    return [{NAMES[sku] for sku in skus.dropna()} for _, skus in lines.groupby(by).sku]


def holding(lines, skus):
    return lines[lines.groupby("order_id").sku.transform(lambda own: set(skus) <= set(own)).astype(bool)]


@pytest.mark.parametrize("method", ["memory", "apriori"])
def test_members_are_told_apart_by_key_and_the_unknown_one_is_no_item(wh, lines, method):
    result = wh.mine.itemsets(**ORDERS, min_count=1, where="region=North", method=method)
    assert as_counts(result) == oracles.itemsets(baskets_of(lines[lines.region == "North"]), 1)
    assert any(note.startswith("product is unknown in 8 lines") for note in result.notes)


def test_the_unknown_customer_is_no_basket(wh, lines):
    result = wh.mine.itemsets(basket=["customer", "date.day"], item="product", min_count=1)
    assert as_counts(result) == oracles.itemsets(baskets_of(lines, ["customer", "day"]), 1)
    assert f"Left out {lines.customer.isna().sum()} lines with no customer or date.day." in result.notes


def test_two_members_with_one_name_are_told_apart_by_path(wh):
    found = as_counts(wh.mine.itemsets(basket="order_id", item="category", max_size=1))
    assert found[frozenset(["Dairy (Drink)"])] == found[frozenset(["Dairy (Food)"])] == 400


def test_an_item_is_named_by_label_or_key(wh):
    by_label, by_key = (wh.mine.itemsets(**ORDERS, require=name).rows() for name in ("brie", "c1"))
    assert by_label == by_key == [(["Brie"], 400, 0.25), (["Brie", "Rye"], 200, 0.125)]
    with pytest.raises(UsageError, match=r"(?s)'Mint' names 2 items.*Mint \(x1\)"):
        wh.mine.itemsets(**ORDERS, require="Mint")


@pytest.mark.parametrize("method", ["memory", "apriori"])
def test_no_itemset_holds_an_item_and_its_ancestor(wh, method):
    found = as_counts(wh.mine.itemsets(**LEVELS, min_count=1, require="Brie", method=method))
    assert found == {
        frozenset(["product=Brie"]): 400,
        frozenset(["product=Brie", "product=Rye"]): 200,
        frozenset(["product=Brie", "category=Bread"]): 200,
    }
    every = as_counts(wh.mine.itemsets(**LEVELS, min_count=1, method=method))
    assert frozenset(["category=Dairy (Drink)", "product=Rye"]) in every
    assert not any({"category=Bread", "product=Rye"} <= itemset for itemset in every)


def test_closed_itemsets_leave_implied_ancestors_out(wh):
    found = as_counts(wh.mine.itemsets(**LEVELS, min_count=150, closed=True, min_size=2, max_size=2))
    assert found[frozenset(["product=Brie", "product=Rye"])] == 200
    assert found[frozenset(["category=Bread", "category=Dairy (Drink)"])] == 400
    assert {len(itemset) for itemset in found} == {2}


def test_rules_that_an_ancestor_explains_are_left_out(wh):
    def rules(**options):
        return as_rules(wh.mine.rules(**LEVELS, min_count=1, min_confidence=0.4, **options))

    def rule(left, right):
        return frozenset([left]), frozenset([right])

    kept, every = rules(), rules(keep_explained=True)
    assert {
        rule("category=Dairy (Drink)", "category=Bread"),
        rule("product=Brie", "category=Bread"),
    } <= every.keys()
    assert rule("category=Dairy (Drink)", "category=Bread") in kept
    assert rule("product=Skimmed", "category=Bread") in every.keys() - kept.keys()
    assert rule("category=Dairy (Food)", "product=Rye") in kept  # rye is two thirds of bread, but all of this


def test_items_from_several_dimensions_with_numbers_banded(wh, lines):
    items = ["product", "region", "sales.revenue"]
    result = wh.mine.rules(
        basket="order_id", item=items, band="sales.revenue=5,", min_count=1, consequent="product"
    )
    found = as_rules(result)
    assert found[frozenset(["product=Brie", "region=North"]), frozenset(["product=Rye"])]["confidence"] == 1
    assert all(item.startswith("product=") for _, right in found for item in right)
    dear = as_counts(wh.mine.itemsets(basket="order_id", item=items, band={"sales.revenue": [5]}, max_size=1))
    assert dear[frozenset(["sales.revenue>=5"])] == lines[lines.amount >= 5].order_id.nunique()


def test_the_same_rules_per_member_with_the_greatest_difference_first(wh):
    # Overall this rule has a confidence of only 50%.
    rows = wh.mine.rules(**ORDERS, min_support="5%", min_confidence=0.9, per="region").to_arrow().to_pylist()
    shown = ["antecedent", "consequent", "region", "count", "support", "confidence", "difference"]
    assert [[row[name] for name in shown] for row in rows[:2]] == [
        [["Brie"], ["Rye"], "North", 200, 0.25, 1, 1],
        [["Brie"], ["Rye"], "South", 0, 0, 0, -1],
    ]
    assert [row["difference_p"] < 0.001 for row in rows] == [True, True, False, False]


def test_the_revenue_behind_a_rule_is_exact(wh, lines):
    rule = {"min_count": 1, "antecedent": "Rye", "consequent": "Brie"}
    behind = holding(lines, ["b1", "c1"])
    [row] = wh.mine.rules(**ORDERS, **rule, measure="revenue").to_arrow().to_pylist()
    assert (row["revenue"], row["basket_revenue"]) == (
        behind.dropna(subset="sku").amount.sum(),
        behind.amount.sum(),
    )
    north, south = wh.mine.rules(**ORDERS, **rule, measure="profit", per="region").to_arrow().to_pylist()
    assert (north["basket_profit"], south["basket_profit"]) == (behind.amount.sum() - behind.cost.sum(), None)


def test_drill_through_gives_the_baskets_behind_a_rule(wh, lines):
    rule = {"min_count": 1, "antecedent": "Rye", "consequent": "Brie", "measure": "revenue"}
    rows = wh.mine.rules(**ORDERS, **rule, drill_through=1).rows()
    totals = holding(lines, ["b1", "c1"]).groupby("order_id").amount.sum()
    assert rows == [(order, ["Brie", "Rye"], total) for order, total in totals.items()]
    assert rows == wh.mine.baskets(**ORDERS, require=["Rye", "Brie"], measure="revenue").rows()
    assert wh.mine.rules(**ORDERS, **rule, per="region", drill_through=2).rows() == []


def test_sequences_follow_the_facts_date_and_leave_out_the_unknown_customer(wh, lines):
    result = wh.mine.sequences(entity="customer", item="product", min_count=5, max_gap=2, max_size=3)
    histories = [
        {int(day[-2:]): {NAMES[sku] for sku in skus} for day, skus in own.dropna().groupby("day").sku}
        for _, own in lines.groupby("customer")
    ]
    assert as_sequences(result) == oracles.sequences(histories, 5, max_gap=2, max_size=3)
    assert "Mined the fact sales. For refunds, use --fact." in result.notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"item": "prodcut"}, r"(?s)no level or measure 'prodcut'.*Did you mean 'product'"),
        ({"item": ()}, "Say what the items are"),
        ({"fact": "refunds"}, "refunds does not have sales.order_id"),
        ({"measure": "orders"}, "not a sum over rows"),
        ({"measure": "region"}, "not a number"),
        ({"sort": "lfit"}, "Did you mean 'lift'"),
        ({"drill_through": 999}, "has only"),
        ({"per": "region", "method": "apriori"}, "needs the baskets in memory"),
        ({"save": "fact_sales"}, "has a table named"),
    ],
)
def test_a_wrong_call_names_the_fix(wh, options, message):
    with pytest.raises(UsageError, match=message):
        wh.mine.rules(**ORDERS | options)


def run(capsys, *words):
    with pytest.raises(SystemExit) as stopped:
        main(["mine", *map(str, words)])
    return stopped.value.code, *capsys.readouterr()


def test_a_command_prints_rows_and_saves_them_for_sql(wh, capsys):
    options = ["--basket", "order_id", "--item", "product", "--min-support", "10%", "--min-confidence", "90%"]
    code, out, err = run(capsys, "rules", "-C", wh.project, *options, "--format", "json", "--save", "pairs")
    assert code == 0 and "Saved 1 row as the table pairs." in err
    assert [(row["antecedent"], row["consequent"], row["count"]) for row in json.loads(out)] == [
        (["Mint (x2)"], ["Mint (x1)"], 400)
    ]
    assert wh.sql("select antecedent[1], confidence from pairs").rows() == [("Mint (x2)", 1)]


@pytest.mark.parametrize(
    ("words", "header"),
    [
        (["itemsets", "--basket", "order_id", "--closed"], "items,count,support"),
        (["baskets", "--basket", "order_id", "--measure", "amount"], "order_id,items,amount"),
        (["sequences", "--entity", "customer", "--time", "day", "--rules"], "antecedent,consequent,count"),
    ],
)
def test_a_file_is_mined_outside_any_project(wh, capsys, monkeypatch, tmp_path, words, header):
    monkeypatch.chdir(tmp_path)
    code, out, err = run(capsys, *words, "--from", wh.project / "lines.csv", "--item", "sku")
    assert code == 0 and out.startswith(header) and len(out.splitlines()) > 5
    assert "--where 'amount > 0'" in err


def test_online_retail_points_out_its_cancellations(shared, tmp_path, monkeypatch):
    monkeypatch.setenv("ONLINE_RETAIL_DIR", str(shared / "data" / "online_retail"))
    shutil.copy(files("starlode.schemas") / "online_retail.yaml", tmp_path / "starlode.yaml")
    retail = starlode.open(tmp_path)
    retail.load()
    options = {
        "basket": "sales.invoice",
        "item": "product",
        "min_support": "1%",
        "min_size": 2,
        "max_size": 2,
    }
    pairs = retail.mine.itemsets(**options)
    where = pairs.notes[0].partition("--where ")[2].strip("'")
    assert (len(pairs.rows()), len(retail.mine.itemsets(**options, where=where).rows())) == (404, 917)
    best = retail.mine.rules(**options, where=where, sort="leverage", top=1).rows()[0]
    assert all("REGENCY TEACUP" in side[0] or "JUMBO BAG" in side[0] for side in best[:2])
