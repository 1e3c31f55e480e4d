"""`init` and then `load`, with no edit, give the published figures."""

from decimal import Decimal

import pytest

import starlode
from tests.etl.drafting.projects import draft


@pytest.fixture
def drafted(shared, tmp_path):
    return lambda name, **options: draft(tmp_path, shared / "data" / name, **options)


@pytest.mark.parametrize(
    ("file", "rows", "orders", "sales", "last"),
    [
        ("superstore_cp1252.csv", 9_994, 5_009, "2297200.8603", "2017-12-30"),
        ("Sample - Superstore.csv", 10_194, 5_111, "2326534.3543", "2022-12-30"),
        ("Sample - Superstore.xls", 10_194, 5_111, "2326534.3543", "2022-12-30"),
    ],
)
def test_superstore(drafted, file, rows, orders, sales, last):
    store = drafted(f"superstore/{file}")
    [fact] = store.model.facts
    totals = (
        f"select count(*), count(distinct order_id), round(sum(sales), 4), max(date_day)::text from {fact}"
    )
    assert store.one(totals) == (rows, orders, Decimal(sales), last)
    assert store.hierarchies("product") == [["category", "sub_category", "name"]]
    assert ["region", "state", "city"] in [levels[-3:] for levels in store.hierarchies("place")]
    assert not store.sums & {"Row ID", "Postal Code", "Discount", "Price"}
    if file.endswith(".xls"):
        returned = "select count(distinct order_id), round(sum(sales), 4) from orders where returned = 'Yes'"
        assert store.one(returned) == (296, Decimal("180504.2779"))


def test_online_retail(drafted):
    retail = drafted("online_retail")
    assert retail.one(
        "select count(*), count(distinct invoice_no), count(distinct product_stock_code), "
        "count(country), sum(quantity), sum(revenue) from online_retail"
    ) == (541_909, 25_900, 4_070, 541_909, 5_176_450, Decimal("9747747.934"))
    assert retail.model.dimensions["product"].pick == "most_common"


def test_chinook(drafted):
    music = drafted("chinook/Chinook_Sqlite.sqlite")
    totals = "select count(*), sum(revenue), sum(revenue) filter (customer_country = 'USA') from invoice_line"
    assert music.one(totals) == (2_240, Decimal("2328.60"), Decimal("523.06"))
    assert music.one("select sum(total) from invoice") == Decimal("2328.60")
    assert ["artist", "album", "name"] in music.hierarchies("track")
    assert ["country", "state", "city", "name"] in music.hierarchies("customer")


def test_foodmart(drafted):
    mart = drafted("foodmart")
    by_family = mart.sql(
        "select product_family, sum(unit_sales) from sales where date_year = 1997 group by 1"
    )
    assert dict(by_family) == {"Drink": 24_597, "Food": 191_940, "Non-Consumable": 50_236}
    assert set(mart.model.facts) == {"sales", "inventory", "salary"}
    assert mart.hierarchies("product")[0] == ["family", "department", "category", "subcategory", "name"]
    assert mart.hierarchies("store")[0] == ["country", "state", "city", "name"]
    assert mart.model.dimensions["employee"].parent == "supervisor_id"


def test_adventureworks(drafted):
    works = drafted("adventureworks")
    assert works.one("select sum(internet_sales_amount) from fact_internet_sales") == Decimal("29358677.2207")
    assert works.one("select sum(reseller_sales_amount) from fact_reseller_sales") == Decimal("80450596.9823")
    assert works.model.facts["product_inventory"].measures["units_balance"].over_time == "last"
    assert works.model.facts["internet_sales"].dimensions["sales_reason"].bridge
    assert works.hierarchies("product")[0][:2] == ["category", "subcategory"]


def test_northwind_stops_for_its_ragged_rows_until_they_are_allowed(drafted, tmp_path):
    wind = drafted("northwind")
    assert "176 rows cannot be read" in wind.comments
    with pytest.raises(starlode.DataError, match="values where the header has"):
        wind.warehouse.load()
    text = wind.text
    for file, rows in (("customers.csv", 24), ("orders.csv", 176)):
        text = text.replace(f"/{file}\n", f"/{file}\n    max_rejects: {rows}\n")
    (tmp_path / "starlode.yaml").write_text(text)
    assert wind.one("select count(*), sum(revenue) from order_details") == (2_155, Decimal("1265793.0395"))


@pytest.mark.parametrize(
    ("file", "settings", "figures", "expected"),
    [
        (
            "Financials.csv",
            {"date_format": "dd/mm/yyyy"},
            "count(*), sum(sales)",
            (700, Decimal("118726350.29")),
        ),
        (
            "Financial Sample.xlsx",
            {},
            "count_if(discount_band = 'None'), round(sum(sales), 2)",
            (53, Decimal("118726350.26")),
        ),
        ("AirQuality_blank_tail.csv", {}, "count(*)", 9_357),
        ("ResellerSalesTargets.csv", {}, "count(*), sum(target)", (809, 676_210)),
        ("deaths.xlsx", {}, "count(*), sum(age)", (10, 729)),
        ("bikes.csv", {}, "count(*), sum(berri_1)", (310, 925_365)),
    ],
)
def test_exports(drafted, file, settings, figures, expected):
    export = drafted(f"exports/{file}", settings=settings)
    assert export.one(f"select {figures} from fact_{next(iter(export.model.facts))}") == expected
