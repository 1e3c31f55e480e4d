"""Totals, formulas, conditions and options, on figures small enough to check by eye."""

import pytest

from tests.cube.projects import load, refusal

MODEL = """
    sources: {lines: lines.csv, products: products.csv, returns: returns.csv, plans: plans.csv}
    dimensions:
      date: {type: date}
      product:
        source: products
        key: sku
        attributes: {family: family, shelf: shelf, name: name, size: {sql: size, order: [S, M, L]}}
        label: name
        hierarchy: [family, shelf, name]
    facts:
      sales:
        source: lines
        dimensions: {date: day, product: sku}
        attributes: [buyer]
        measures:
          revenue: sum(amount)
          buyers: count(distinct buyer)
          typical: median(amount)
          lines: count(*)
      returns:
        source: returns
        dimensions: {product: sku}
        measures: {refunded: sum(amount)}
      plans:
        source: plans
        dimensions: {date: {key: month, level: month}, product: {key: family, level: family}}
        measures: {budget: sum(amount)}
    measures:
      line_value: revenue / lines
    filters:
      food: product.family=Food
      large_food: "@food"
    queries:
      best: {measures: [revenue], by: [product.family], top: 1}
"""
PRODUCTS = """
    sku,family,shelf,name,size
    p1,Drink,Dairy,Milk,L
    p2,Food,Dairy,Cheese,S
    p3,Food,Bakery,Bun,XL
    p4,Food,Bakery,Bun,M
    p5,Home,Lamps,Lamp,
"""
LINES = """
    day,sku,buyer,amount
    2024-01-05,p1,x,10
    2024-01-06,p2,x,20
    2024-02-07,p2,y,1
    2024-02-08,p3,y,4
    2024-02-09,p4,x,-4
    2024-02-29,,z,8
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    tables = {"returns": "sku,amount\n,3\np5,2\n", "plans": "month,family,amount\n2024-02-01,Food,5\n"}
    return load(tmp_path_factory.mktemp("queries"), MODEL, lines=LINES, products=PRODUCTS, **tables)


def test_the_unknown_member_is_one_row_and_no_total(shop):
    assert shop.query("revenue", "refunded", by="family", totals=True).rows()[-2:] == [
        (None, 8, 3, ""),
        (None, 39, 5, "product.family"),
    ]


def test_members_of_one_name_stay_apart(shop):
    assert shop.query("revenue", by="shelf", where="shelf=Dairy").rows() == [
        ("Drink", "Dairy", 10),
        ("Food", "Dairy", 21),
    ]
    assert shop.query("revenue", by="product", where="product=Bun").rows() == [
        ("Bun", "p3", 4),
        ("Bun", "p4", -4),
    ]


def test_totals_are_computed_from_the_facts(shop):
    rows = shop.query("buyers", "typical", "line_value", by="family", totals=True).rows()
    assert rows[-1] == (None, 3, 6, 6.5, "product.family")


@pytest.mark.parametrize("options", [{"top": 1}, {"having": "revenue > 15"}])
def test_totals_cover_the_rows_left_out_and_a_note_says_so(shop, options):
    result = shop.query("revenue", by="family", totals=True, **options).result()
    assert result.rows() == [("Food", 21, ""), (None, 39, "product.family")]
    assert result.notes == (f"Totals cover all rows, also those that --{next(iter(options))} leaves out.",)


@pytest.mark.parametrize("options", [{"top": 1}, {"having": "revenue > 15"}])
def test_the_other_row_is_computed_from_the_facts(shop, options):
    rows = shop.query("revenue", "typical", "share(lines)", by="family", other=True, **options).rows()
    assert rows == [("Food", 21, 2.5, 4 / 6, ""), (None, 18, 9, 2 / 6, "product.family, other")]


def test_the_other_row_has_its_share_of_its_own_total_across_the_columns(shop):
    rows = shop.query(
        "revenue", "share(lines, date)", by="family", columns="date.month", top=1, other=True
    ).rows()
    assert [(month, share) for _, month, _, share, other in rows if other] == [
        ("2024-01", 0.5),
        ("2024-02", 0.5),
    ]


def test_a_slice_without_facts_has_no_total(shop):
    assert shop.query("lines", by="buyer", where="family=Home", totals=True).rows() == []
    assert shop.query("lines", "revenue", where="family=Home").rows() == [(0, None)]


def test_a_totalled_level_shows_no_member(shop):
    rows = shop.query("revenue", by=["product", "product.name"], where="product=p1", totals=True).rows()
    assert rows[1] == ("Milk", "p1", "Drink", None, None, 10, "product.shelf, product.name")


def test_division_by_zero_is_empty(shop):
    assert shop.query("lines / revenue", "lines % revenue", where="shelf=Bakery").rows() == [(None, None)]


def test_an_empty_sum_is_zero_in_a_sum_but_an_empty_ratio_is_not(shop):
    rows = shop.query("revenue - refunded", "line_value - refunded", by="family").rows()
    assert rows == [("Drink", 10, 10), ("Food", 21, 5.25), ("Home", -2, None), (None, 5, 5)]


def test_a_fact_at_a_coarser_grain_stands_beside_a_finer_one(shop):
    assert shop.query("revenue / budget", by=["date.month", "family"], having="budget > 0").rows() == [
        ("2024-02", "Food", 0.2)
    ]
    assert "only at a coarser grain" in refusal(shop.query, "budget", by="shelf")
    assert "only at a coarser grain" in refusal(shop.query, "budget", where="date=2024-02-01..2024-02-10")


def test_members_follow_the_models_order_in_rows_and_ranges(shop):
    def sizes(**options):
        return [size for size, _ in shop.query("lines", by="size", **options).rows()]

    assert sizes() == ["S", "M", "L", "XL", None]
    assert sizes(sort="-size") == ["XL", "L", "M", "S", None]
    assert sizes(where="size=M..") == sizes(where="size=M..XL") == ["M", "L", "XL"]
    assert sizes(where="size<L") == ["S", "M"]


def test_drill_through_keeps_the_querys_filters(shop):
    query = shop.query("revenue", by="date.month", where="@food", keep="buyer: revenue > 10")
    assert query.rows() == [("2024-01", 20), ("2024-02", -4)]
    assert query.drill_through(where="date=2024-02").to_arrow()["revenue"].to_pylist() == [-4]
    assert query.drill_through(where="date=2024-02", source=True).rows()[0][:2] == ("lines.csv", 6)


def test_drill_through_follows_the_measure(shop):
    query = shop.query(
        "revenue filter (where buyer=y)", "ytd(revenue) as so_far", by="date.month", where="date=2024-02"
    )
    assert len(query.drill_through().rows()) == 2
    assert len(query.drill_through("so_far").rows()) == 6
    assert len(query.drill_through("sales").rows()) == 4


def test_a_named_query_takes_more_measures_and_options(shop):
    assert shop.query("@best").rows() == [("Food", 21)]
    assert shop.query("@BEST", "lines", top=2, where="date=2024-02").rows() == [(None, 8, 1), ("Food", 1, 3)]


def test_a_named_filter_stands_wherever_a_condition_does(shop):
    assert shop.query("revenue", where="@large_food").rows() == [(21,)]
    assert shop.query("revenue filter (where @food)").rows() == [(21,)]


@pytest.mark.parametrize(
    ("measure", "options", "message"),
    [
        ("revnue", {}, "There is no measure 'revnue'.\n  Did you mean 'revenue'?"),
        ("family", {}, "'family' is a level, not a measure."),
        ("sum(revenue)", {}, "sum(MEASURE per LEVEL)"),
        ("revenue +", {}, "Cannot read 'revenue +'"),
        ("1 + 1", {}, "needs a measure of some fact"),
        ("nosuch(revenue)", {}, "nosuch"),
        ("growth(revenue)", {}, "Write growth(measure, unit[, n])."),
        ("growth(revenue, yeer)", {}, "Did you mean 'year'"),
        ("ytd(refunded)", {}, "needs the fact 'returns' to have the date role"),
        ("previous(budget, week)", {}, "it is kept by month"),
        ("share(revenue, product)", {}, "needs a level of product"),
        ("@bset", {}, "Did you mean 'best'?"),
        ("revenue", {"by": "famly"}, "Did you mean 'family'"),
        ("revenue", {"by": "revenue"}, "is a measure, not a level"),
        ("revenue", {"by": "family", "columns": "family"}, "both down the side and across the top"),
        ("revenue", {"where": "famly=Hot Food"}, "There is no level 'famly'."),
        ("revenue", {"where": "family=food"}, "Did you mean 'Food'?"),
        ("revenue", {"where": "date.month=2024-13"}, "Write it like 2011-09."),
        ("revenue", {"where": "date=2024-03..2024-01"}, "runs backwards"),
        ("revenue", {"where": "sum(sales.revenue) > 1"}, "Use --having or --keep."),
        ("revenue", {"where": "family in (select 'Food')"}, "may use only columns"),
        ("revenue", {"where": "product under p1"}, "needs a dimension with a `parent`"),
        ("revenue", {"where": "@fod"}, "Did you mean 'food'"),
        ("revenue", {"keep": "revenue > 1"}, "Write it like"),
        ("revenue", {"sort": "family"}, "which the query does not show"),
        ("revenue", {"top": 3}, "--top needs a level"),
        ("revenue", {"by": "family", "top": 0}, "--top cannot be 0."),
        ("revenue", {"by": "family", "other": True}, "--top or --having leave out"),
        ("revenue", {"by": "family", "top": 1, "per": "buyer"}, "Add --by sales.buyer."),
        ('revenue as "product.family"', {"by": "family"}, "Two columns would be called"),
    ],
)
def test_a_mistake_is_named_with_its_fix(shop, measure, options, message):
    assert message in refusal(shop.query, measure, **options)
