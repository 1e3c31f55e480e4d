"""Declared checks as loads apply them."""

import datetime as dt

import pytest

import starlode
from starlode.etl.status import stale_sources, waiting_files


@pytest.fixture
def shop(project):
    project.model("""
        sources:
          lines:
            path: in/*.csv
            checks: {range: {amount: 0..}}
          products: products.csv
        dimensions:
          product: {source: products, key: code}
        facts:
          sales: {source: lines, key: id, dimensions: {product: code}, measures: {amount: sum(amount)}}
    """)
    project.write("products.csv", "code", "A")
    project.write("in/a.csv", "id,code,amount,day", "1,A,10,2024-01-01", "2,B,-5,2024-01-02")
    return project


def amounts(project):
    return [amount for (amount,) in project.sql("SELECT amount FROM fact_sales ORDER BY 1")]


def test_a_failed_check_stops_the_load_or_keeps_the_row_out_until_the_check_goes(shop):
    assert "in/a.csv row 3, amount '-5'" in shop.refused()
    shop.edit("checks:", "max_rejects: 1\n    checks:")
    assert shop.load().rejected == 1
    shop.write("in/b.csv", "id,code,amount,day", "3,A,30,2024-01-03")
    shop.edit("sum(amount)}", "sum(amount), twice: sum(2 * amount)}")
    assert (shop.load().rejected, amounts(shop)) == (0, [10, 30])
    shop.edit("0..", "-10..")
    shop.load()
    assert (amounts(shop), shop.warehouse.rejects().rows()) == ([-5, 10, 30], [])


def test_a_row_that_lacked_its_member_is_loaded_when_that_arrives(shop):
    shop.edit("checks: {range: {amount: 0..}}", "max_rejects: 1\n    checks: {exists: {product: code}}")
    shop.load()
    assert amounts(shop) == [10]
    shop.write("products.csv", "code", "B")
    shop.load()
    assert (amounts(shop), shop.warehouse.rejects().rows()) == ([-5, 10], [])


def test_an_updated_row_does_not_repeat_its_own_unique_value(shop):
    shop.edit("range: {amount: 0..}", "unique: [day]")
    shop.load()
    shop.write("in/b.csv", "id,code,amount,day", "1,A,11,2024-01-01")
    shop.load()
    shop.edit("[day]", "[day, id]")
    shop.load()
    assert amounts(shop) == [-5, 11]
    shop.write("in/c.csv", "id,code,amount,day", "3,A,1,2024-01-01")
    assert "in/c.csv row 2" in shop.refused()


def test_check_finds_a_check_that_does_not_fit(shop):
    shop.edit("{amount: 0..}", "{amout: 0..}")
    with pytest.raises(starlode.ModelError, match=r"starlode.yaml:5.*amout"):
        shop.warehouse.check()


def test_freshness_and_waiting_files(shop):
    from starlode.api.project import read_model

    shop.edit("range: {amount: 0..}", "freshness: {column: day, max_age: 2 days}")
    shop.edit("products: products.csv", "products: {path: products.csv, checks: {freshness: 1 hour}}")
    shop.load()
    assert stale_sources(shop.snapshot, dt.datetime(2024, 1, 5, tzinfo=dt.UTC)) == []
    assert len(stale_sources(shop.snapshot, dt.datetime.now(dt.UTC))) == 1
    assert len(stale_sources(shop.snapshot, dt.datetime.now(dt.UTC) + dt.timedelta(hours=2))) == 2
    shop.write("in/b.csv", "id,code,amount,day", "3,A,30,2024-01-03")
    assert waiting_files(shop.snapshot, read_model(shop.folder)[0]) == {"lines": 1}
