"""The example models on the public data that they were written for."""

import os
import random
import shutil
from decimal import Decimal
from importlib.resources import files


def example(project, monkeypatch, name, folder):
    monkeypatch.setenv(f"{name.upper()}_DIR", str(folder))
    project.model((files("starlode.schemas") / f"{name}.yaml").read_text())


def retail_rows(project):
    """A checksum of every sale with its members' values, which does not depend on surrogate keys."""
    return project.sql(
        "SELECT count(*), sum(hash(day, StockCode, name, dim_customer.CustomerID, country, invoice, "
        "quantity, revenue::DOUBLE)) "
        "FROM fact_sales JOIN dim_date USING (date_key) JOIN dim_product USING (product_key) "
        "JOIN dim_customer USING (customer_key) JOIN dim_place USING (place_key)"
    )


def load_online_retail_in_pieces(project, days, folder, pieces):
    """Shuffled, and with some days delivered again under another name."""
    generator = random.Random(1)
    generator.shuffle(days)
    for piece in range(pieces):
        for path in days[piece::pieces]:
            shutil.copy(path, folder)
        shutil.copy(generator.choice(sorted(folder.iterdir())), folder / f"again-{piece}.csv")
        project.load()


def test_online_retail_gives_its_figures_whole_or_shuffled_with_repeats(project, monkeypatch, shared):
    example(project, monkeypatch, "online_retail", shared / "data/online_retail")
    project.load()
    assert project.sql(
        "SELECT count(*), count(DISTINCT invoice), count(DISTINCT product_key), "
        "count(DISTINCT nullif(customer_key, 0)), count(*) FILTER (customer_key = 0), sum(quantity), "
        "sum(revenue) FROM fact_sales"
    ) == [(541_909, 25_900, 4_070, 4_372, 135_080, 5_176_450, Decimal("9747747.934"))]
    whole = retail_rows(project)

    shutil.rmtree(project.folder / "store")
    (folder := project.folder / "days").mkdir()
    example(project, monkeypatch, "online_retail", folder)
    days = sorted((shared / "data/online_retail").glob("*.csv"))
    load_online_retail_in_pieces(
        project, days, folder, int(os.environ.get("STARLODE_TEST_RETAIL_LOADS", "4"))
    )
    assert retail_rows(project) == whole


def test_foodmart(project, monkeypatch, shared):
    example(project, monkeypatch, "foodmart", shared / "data/foodmart")
    project.load()
    by_family = (
        "SELECT family, sum(units) FROM fact_sales JOIN dim_product USING (product_key) GROUP BY 1 ORDER BY 1"
    )
    assert project.sql(by_family) == [("Drink", 24_597), ("Food", 191_940), ("Non-Consumable", 50_236)]
    pairs = project.sql(
        "SELECT e.employee_id, a.employee_id FROM tree_employee JOIN dim_employee AS e USING (employee_key) "
        "JOIN dim_employee AS a ON a.employee_key = ancestor_key WHERE ancestor_key <> 0 ORDER BY ALL"
    )
    published = shared / "data/foodmart/employee_closure.parquet"
    assert pairs == project.sql(f"SELECT employee_id, supervisor_id FROM '{published}' ORDER BY ALL")


def test_adventureworks(project, monkeypatch, shared):
    example(project, monkeypatch, "adventureworks", shared / "data/adventureworks")
    project.load()
    assert project.value("SELECT sum(internet_sales) FROM fact_internet") == Decimal("29358677.2207")
    assert project.value("SELECT sum(reseller_sales) FROM fact_wholesale") == Decimal("80450596.9823")
    assert project.value("SELECT sum(stock_on_date) FROM fact_inventory WHERE date_key = 20121231") == 258_993
    assert project.value("SELECT count(*) FROM dim_product WHERE category IS NULL AND product_key > 0") == 209
    assert project.sql(
        "SELECT type, sum(internet_sales) FROM fact_internet JOIN (SELECT DISTINCT reason_group_key, type "
        "FROM bridge_internet_reason JOIN dim_reason USING (reason_key)) USING (reason_group_key) "
        "GROUP BY 1 ORDER BY 1"
    ) == [
        ("Marketing", Decimal("27475.82")),
        ("Other", Decimal("18678948.0216")),
        ("Promotion", Decimal("6361828.9528")),
        (None, Decimal("6928545.6463")),
    ]
