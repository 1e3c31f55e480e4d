"""A warehouse stored by an earlier version opens whole, and can be loaded further.

Each archive in `formats/` is a project of made-up rows, loaded twice by the version that had that format.
Never rewrite one: add another when the format changes.
"""

import shutil
from decimal import Decimal
from pathlib import Path

import pytest

import starlode
from starlode.warehouse.store.manifest import FORMAT_VERSION

FORMATS = Path(__file__).with_name("formats")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_an_earlier_warehouse_answers_and_loads(tmp_path, version):
    shutil.unpack_archive(FORMATS / f"{version}.zip", tmp_path)
    shop = starlode.open(tmp_path)
    by_country = shop.query("revenue", "orders", by="customer.country")
    assert by_country.rows() == [("France", Decimal("10.50"), 1), ("Spain", Decimal("27.25"), 2)]
    assert "agg_sales" in shop.query("revenue", by="date.month").sql
    assert shop.query("revenue", by="date.month").rows() == [("2024-01", Decimal("30.75")), ("2024-03", 7)]
    assert starlode.open(tmp_path, snapshot=1).query("revenue").rows() == [(Decimal("30.50"),)]
    assert len(shop.drill_through("sales", source=True).rows()) == 3
    assert shop.sql("SELECT count(*) FROM kept").rows() == [(2,)]

    (tmp_path / "sales_3.csv").write_text("order_id,day,customer,amount\n4,2024-04-01,c1,1.00\n")
    assert shop.load().added == 1
    assert by_country.rows()[1] == ("Spain", Decimal("28.25"), 3)
