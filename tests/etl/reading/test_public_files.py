"""Real exports against their reference figures."""

import datetime as dt
from decimal import Decimal

import pytest

from starlode.warehouse.errors import DataError

MONTHS = [f"M{month:02}" for month in range(1, 13)]
SUPERSTORE = 'count(*), count(DISTINCT "Order ID"), sum(Sales), min("Order Date"), max("Order Date")'
NEWER = (10_194, 5_111, Decimal("2326534.3543"), dt.date(2019, 1, 3), dt.date(2022, 12, 30))
OLDER = (9_994, 5_009, Decimal("2297200.8603"), dt.date(2014, 1, 3), dt.date(2017, 12, 30))


@pytest.mark.parametrize(
    ("file", "figures", "expected"),
    [
        ("superstore/superstore_cp1252.csv", SUPERSTORE, OLDER),
        ("superstore/Sample - Superstore.csv", SUPERSTORE, NEWER),
        ("superstore/Sample - Superstore.xls", SUPERSTORE, NEWER),
        (
            "exports/Financial Sample.xlsx",
            """sum(Sales), count(*) FILTER ("Discount Band" = 'None')""",
            (Decimal("118726350.26"), 53),
        ),
        ("exports/AirQuality_blank_tail.csv", "count(*)", (9_357,)),
        (
            "exports/ResellerSalesTargets.csv",
            f"count(*), {'+'.join(f'count({m})' for m in MONTHS)}, {'+'.join(f'sum({m})' for m in MONTHS)}",
            (81, 809, 676_210),
        ),
        ("exports/deaths.xlsx", "count(*), sum(Age)", (10, 729)),
        (
            "exports/bikes.csv",
            'count(*), sum("Berri 1"), count("Côte-Sainte-Catherine")',
            (310, 925_365, 310),
        ),
        (
            "northwind/order-details.csv",
            "count(*), sum(unitPrice * quantity * (1 - discount))",
            (2_155, Decimal("1265793.0395")),
        ),
        ("adventureworks/FactInternetSales.parquet", "sum(SalesAmount)", (Decimal("29358677.2207"),)),
    ],
    ids=lambda value: value if isinstance(value, str) and "/" in value else "",
)
def test_an_export_needs_no_setting(read, shared, file, figures, expected):
    result = read(shared / "data" / file)
    assert (result.fetch(f"SELECT {figures} FROM {{}}"), result.rejects) == ([expected], [])


def test_financials_needs_only_the_setting_that_its_message_names(read, shared):
    path = shared / "data/exports/Financials.csv"
    with pytest.raises(DataError, match="date_format: dd/mm/yyyy"):
        read(path)
    figures = (
        """SELECT count(*), sum(Sales), sum(Profit), count(*) FILTER ("Discount Band" = 'None') FROM {}"""
    )
    expected = (700, Decimal("118726350.29"), Decimal("16893702.29"), 53)
    assert read(path, date_format="dd/mm/yyyy").fetch(figures) == [expected]


@pytest.mark.parametrize(("file", "rows", "ragged"), [("orders.csv", 830, 176), ("customers.csv", 91, 24)])
def test_northwinds_ragged_rows_are_named_and_never_shifted(read, shared, file, rows, ragged):
    result = read(shared / "data/northwind" / file)
    assert (result.batch.rows, len(result.rejects)) == (rows - ragged, ragged)
    countries = result.column("shipCountry" if file == "orders.csv" else "country")
    assert all(country.isalpha() for country in countries)


def test_online_retails_305_files_are_one_batch(reader, fetched, shared):
    source = reader(path=str(shared / "data/online_retail/*.csv"))
    figures = "count(*), count(DISTINCT InvoiceNo), count(DISTINCT CustomerID), sum(Quantity * UnitPrice)"
    result = fetched(source.read_files(source.files()))
    assert result.fetch(f"SELECT {figures} FROM {{}}") == [(541_909, 25_900, 4_372, Decimal("9747747.934"))]
