"""Whatever the tables are, the draft loads, keeps every row, and adds up as the source does."""

import datetime as dt
import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.etl.drafting.projects import draft

TABLES = ["orders", "order_lines", "customers", "products", "stock", "date", "group", "2024", "tags"]
NAMES = """
id, order_id, Order ID, customer_id, customer, product_id, product_key, sku, parent_id, date, order_date,
date_key, updated_at, year, month, Jan, Feb, Mar, name, customer_name, first_name, last_name, description,
category, sub_category, country, state, city, region, zip, email, password, quantity, price, unit_cost,
discount, amount, total, freight, balance, revenue, orders, row_count, count, place, product, x, 7,
is_inferred
"""
VALUES = [
    lambda n: n,
    lambda n: n + 1000,
    lambda n: n / 4,
    lambda n: 2020 + n % 3,
    lambda n: f"A-{n}",
    lambda n: "word " + "abcdefghij"[n % 10] * (1 + n // 10),
    lambda n: dt.date(2024, 1, 1) + dt.timedelta(n),
    lambda n: dt.datetime(2024, 1, 1) + dt.timedelta(hours=n * 7),
    lambda n: n % 2 == 0,
    lambda n: [n],
]


def random_tables(chance):
    """Columns are functions of a few hidden keys, so that dependencies and links abound."""
    names = chance.sample([name.strip() for name in NAMES.split(",")], 14)
    kinds = {name: chance.choice(VALUES) for name in names}
    for name in names:
        if chance.random() < 0.8 and ("date" in name or name.endswith("_at")):
            kinds[name] = VALUES[6]
        elif chance.random() < 0.8 and name.lower().endswith("id"):
            kinds[name] = VALUES[0]
    for table in chance.sample(TABLES, chance.randint(1, 4)):
        rows = chance.choice([1, 3, 12, 60])
        keys = [list(range(rows)), [n // 3 for n in range(rows)], [chance.randrange(12) for _ in range(rows)]]
        columns = {}
        for name in chance.sample(names, chance.randint(1, 9)):
            key, step, gaps = (
                chance.choice(keys),
                chance.choice([1, 1, 2, 4]),
                chance.choice([0, 0, 0, 0.1, 1]),
            )
            columns[name] = [None if chance.random() < gaps else kinds[name](n // step) for n in key]
        yield table, pa.table(columns)


@pytest.mark.parametrize("seed", range(10))
def test_the_draft_loads_with_the_sources_rows_and_sums(tmp_path, seed):
    for name, table in random_tables(random.Random(seed)):
        pq.write_table(table, tmp_path / f"{name}.parquet")
    drafted = draft(tmp_path, tmp_path)
    for name, fact in drafted.model.facts.items():
        source, rows = drafted.model.sources[fact.source], drafted.one(f"select count(*) from fact_{name}")
        if source.path and not source.clean:
            file = duckdb.read_parquet(str(tmp_path / source.path))
            assert file.count("*").fetchall() == [(rows,)]
            for measure, rule in fact.measures.items():
                if rule.sql.startswith("sum(") and not rule.over_time:
                    [(expected,)] = file.aggregate(rule.sql).fetchall()
                    loaded = drafted.one(f'select sum("{measure}") from fact_{name}')
                    assert loaded is expected is None or float(loaded) == pytest.approx(float(expected))
