"""MEASURE(), and plain SQL answered from aggregates, through `wh.sql`."""

# ruff: noqa: E501
import random

import psycopg
import pytest
import sqlglot

import starlode
from starlode.api.sql import database
from starlode.warehouse.errors import UsageError
from starlode.warehouse.sql.database import Database
from tests.server.shop import address, serving, write_lines

STAR = (
    "fact_sales f JOIN dim_product p ON p.product_key = f.product_key LEFT JOIN dim_date d USING (date_key)"
)


def alike(rows):
    """In one order, and with floats to twelve digits."""
    return sorted(([f"{v:.12g}" if isinstance(v, float) else v for v in row] for row in rows), key=repr)


def is_routed(warehouse, sql):
    return database(warehouse.snapshot()).rewrite(sqlglot.parse_one(sql, "duckdb")) is not None


@pytest.mark.parametrize(
    "measure",
    [
        *("revenue", "margin", "orders", "typical_units", "units_per_line", "stock", "yoy", "ytd(orders)"),
        *("share(revenue, date)", "rank(profit)", "median(revenue per product)", "stock / units"),
    ],
)
def test_a_measure_is_what_the_cube_gives(shop, measure):
    argument = measure if measure.isidentifier() else f"'{measure}'"
    sql = f"SELECT product_category, date_month, MEASURE({argument}) FROM sales WHERE date_year = 2024 GROUP BY ALL"
    cube = shop.query(measure, by=["product.category", "date.month"], where=["date.year=2024"]).to_arrow()
    columns = [name for name in cube.column_names if name != "partial"]
    assert alike(shop.sql(sql).rows()) == alike(row.values() for row in cube.select(columns).to_pylist())


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT {m} FROM sales",
        "SELECT {m} FROM sales WHERE channel = 'post'",
        "SELECT 'a', {m} FROM sales WHERE channel = 'post' GROUP BY 1",
        "SELECT 'a', {m} FROM sales WHERE channel = 'post' GROUP BY ALL",
        "SELECT 'a', {m} FROM sales GROUP BY 1 HAVING {m} > 1 OR {m} < 0",
        "SELECT channel, {m} FROM sales WHERE channel = 'post' GROUP BY ROLLUP (1)",
        "SELECT place_city, {m} FROM sales GROUP BY 1",
        "SELECT upper(left(product_name, 1)) AS initial, {m} FROM sales GROUP BY initial",
        "SELECT date_trunc('quarter', date_day)::DATE, date_trunc('week', ship_date_day), {m} FROM sales GROUP BY 1, 2",
        "SELECT extract(month FROM date_day) + 1, {m} FROM sales GROUP BY extract(month FROM date_day)",
        "SELECT extract(year FROM date_day), {m} FROM sales GROUP BY date_day HAVING date_day >= '2024-03-01'",
        "SELECT units > 5, {m}, count(*), sum(units * 2) FILTER (is_gift), max(cost) FROM sales GROUP BY 1",
        "SELECT channel, place_country, grouping(place_country, channel), {m} FROM sales GROUP BY CUBE (1, 2)",
        "SELECT date_year, year(date_day), {m} FROM sales GROUP BY date_year, ROLLUP (date_day)",
        "SELECT date_year, channel, {m} FROM sales GROUP BY date_year, ROLLUP (channel)",
        "SELECT product_name, {m} AS m FROM sales GROUP BY 1 HAVING {m} > 7 ORDER BY m DESC, 1 LIMIT 3",
        "SELECT date_month, sum({m}) OVER (ORDER BY date_month) FROM sales GROUP BY 1",
        f"SELECT p.category, d.year, {{m}} FROM {STAR} WHERE d.day < '2024-07-01' OR units > 9 GROUP BY 1, 2",
        "SELECT c, {m} FROM (SELECT *, lower(channel) AS c FROM sales WHERE units > 2) AS own GROUP BY c",
        "SELECT {m} FROM sales WHERE product_name IN (SELECT name FROM dim_product WHERE category = 'Food')",
        "WITH dim_product AS (SELECT 1) SELECT max(m) FROM (SELECT product_name, {m} m FROM sales GROUP BY 1)",
    ],
)
def test_a_measure_is_right_at_any_grain(shop, sql):
    expected = shop.sql(sql.format(m="count(DISTINCT order_id)")).rows()
    assert alike(shop.sql(sql.format(m="MEASURE(orders)")).rows()) == alike(expected)


def test_through_a_bridge_a_row_counts_once_under_each_member_and_once_in_the_total(tmp_path):
    (tmp_path / "posts.csv").write_text("post,views\n1,10\n2,5\n")
    (tmp_path / "tags.csv").write_text("post,tag\n1,a\n1,b\n2,b\n")
    (tmp_path / "starlode.yaml").write_text("""
        sources: {posts: {path: posts.csv}, tags: {path: tags.csv}}
        dimensions: {tag: {source: tags, key: tag}}
        facts:
          reads:
            source: posts
            dimensions: {tag: {key: post, bridge: {source: tags, key: tag}}}
            measures: {views: sum(views)}""")
    warehouse = starlode.open(tmp_path)
    warehouse.load()
    group = warehouse.snapshot().star.facts["reads"].links["tag"].column
    star = f"fact_reads JOIN bridge_reads_tag USING ({group}) JOIN dim_tag USING (tag_key)"
    result = warehouse.sql(f"SELECT tag, MEASURE(views) FROM {star} GROUP BY ROLLUP (tag) ORDER BY tag")
    assert result.rows() == [("a", 10), ("b", 15), (None, 15)]


def test_a_balance_follows_the_time_grain_that_bi_tools_write(shop):
    sql = "SELECT MEASURE(stock) FROM inventory WHERE date_day >= ? GROUP BY date_trunc('quarter', date_day)"
    expected = shop.query("stock", by=["date.quarter"], where=["date.day>=2024-04-01"]).to_arrow()["stock"]
    result = shop.sql(sql, ["2024-04-01"])
    assert (result.columns, sorted(result.rows())) == (["stock"], sorted((v,) for v in expected.to_pylist()))


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT MEASURE(revenu) FROM sales", "Did you mean 'revenue'"),
        ("SELECT chanel, MEASURE(revenue) FROM sales GROUP BY 1", "Did you mean 'channel'"),
        (
            "SELECT MEASURE(cost) FROM sales s WHERE EXISTS (FROM dim_product WHERE name = s.channel)",
            "outer column",
        ),
        ("SELECT channel, MEASURE(revenue) FROM sales", "must appear in the GROUP BY"),
        ("SELECT MEASURE(revenue) FROM sales WHERE MEASURE(cost) > 0", "can stand only"),
        ("SELECT MEASURE(revenue) FROM dim_product", "needs a FROM clause"),
        ("SELECT MEASURE(revenue) FROM sales JOIN dim_product ON name = product_name", "needs a FROM clause"),
        ("SELECT MEASURE(revenue) FROM (FROM sales LIMIT 5)", "needs a FROM clause"),
        ("SELECT MEASURE(stock) FROM sales GROUP BY channel", "does not have the level"),
        ("SELECT MEASURE(stock) FROM inventory GROUP BY date_key", "levels of its calendar"),
        ("SELECT MEASURE(cost) FROM sales GROUP BY channel || product_name", "one table's columns"),
        ("SELECT MEASURE(cost), stddev(units) FROM sales", "cannot stand beside"),
        ("SELECT MEASURE('revenue + length(pg_get_viewdef(1))') FROM sales", "not available"),
        ("SELECT MEASURE(cost) FROM sales WHERE 1 IN (FROM 'lines_1.csv')", "no table"),
    ],
)
def test_a_measure_that_has_no_clear_meaning_is_refused(shop, sql, message):
    with pytest.raises(UsageError, match=message):
        shop.sql(sql).rows()


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(revenue * units) FROM sales",
        "SELECT sum(revenue) FROM sales WHERE units > 3",
        "SELECT sum(date_year) FROM sales",
        "SELECT median(date_year), sum(revenue) FROM sales",
        "SELECT len(list(channel)), count(*) FROM sales",
        "SELECT count(*) FROM sales WHERE random() < 2",
        "SELECT count(*) FROM sales USING SAMPLE 10",
        "SELECT DISTINCT channel, count(*) OVER () FROM sales",
        "SELECT channel FROM sales",
        "SELECT 'x' FROM sales GROUP BY ALL",
        "SELECT count(*) FROM fact_sales JOIN dim_date d ON d.date_key = product_key",
        "SELECT count(*) FROM dim_product LEFT JOIN fact_sales USING (product_key)",
        "SELECT count(*) FROM fact_sales f LEFT JOIN dim_date d ON d.date_key = f.date_key AND year = 2024",
        "SELECT count(*) FROM fact_sales, dim_product",
        "WITH sales AS (SELECT 1 AS revenue) SELECT sum(revenue) FROM sales",
    ],
)
def test_what_an_aggregate_might_answer_otherwise_runs_as_written(shop, sql):
    assert not is_routed(shop, sql)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT -date_year AS date_year, sum(units) FROM sales GROUP BY date_year ORDER BY (date_year) LIMIT 1",
        "SELECT date_day, year(date_day), sum(units) FROM sales GROUP BY GROUPING SETS (date_day, date_year)",
        "SELECT date_trunc('month', date_day), sum(units) FROM sales GROUP BY date_day, ROLLUP (date_month)",
    ],
)
def test_a_name_means_to_an_aggregate_what_it_does_as_written(shop, sql):
    assert is_routed(shop, sql)
    assert alike(shop.sql(sql).rows()) == alike(Database(shop.snapshot()).query(sql).rows())


def test_a_saved_level_changes_no_answer(own_shop):
    queries = [
        f"SELECT product_category, {value} FROM sales GROUP BY 1"
        for value in ("MEASURE(margin)", "sum(cost)")
    ]
    before = [alike(own_shop.sql(sql).rows()) for sql in queries]
    own_shop.mine.cluster("revenue", "units", by="product", clusters=2, save="tier")
    assert own_shop.query("revenue", by=["product.tier"]).rows()
    assert all(is_routed(own_shop, sql) for sql in queries)
    assert [alike(own_shop.sql(sql).rows()) for sql in queries] == before


def test_a_saved_level_is_a_column(own_shop):
    own_shop.mine.cluster("revenue", "units", by="product", clusters=2, save="tier")
    expected = alike(own_shop.query("revenue", by=["product.tier"]).rows())
    with serving(own_shop) as server, psycopg.connect(**address(server)) as client:
        for sql in (
            "SELECT product_tier, MEASURE(revenue) FROM sales GROUP BY 1",
            "SELECT tier, sum(revenue) FROM fact_sales JOIN dim_product USING (product_key) GROUP BY 1",
        ):
            assert alike(own_shop.sql(sql).rows()) == alike(client.execute(sql)) == expected
        listed = "SELECT table_name FROM information_schema.columns WHERE column_name LIKE '%tier'"
        assert {name for (name,) in client.execute(listed)} >= {"dim_product", "sales"}


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT MEASURE(units) / MEASURE(line_count) FROM sales",
        "SELECT units / n FROM (SELECT MEASURE(units) AS units, count(*) AS n FROM sales) AS totals",
    ],
)
def test_measures_divide_on_the_server_as_in_a_formula(shop, client, sql):
    assert alike(client.execute(sql)) == alike(shop.query("units_per_line").rows())


GROUPS = [
    *("product_category", "product_name", "place_city", "channel", "date_year", "upper(place_country)"),
    *(f"date_trunc('{unit}', date_day)" for unit in ("year", "quarter", "month")),
    *("extract(month FROM date_day)", "coalesce(channel, product_name)"),
]
VALUES = [
    *("sum(revenue)", "sum(cost)", "sum(units)", "sum(weight)", "count(*)", "count(1)", "count(cost)"),
    *("avg(cost)", "count(channel)", "count(DISTINCT place_city)", "min(product_name)", "sum(units) / 7"),
    "sum(cost) FILTER (WHERE channel = 'web')",
    "sum(CASE WHEN channel = 'web' THEN units ELSE 0 END)",
    "sum(CASE WHEN place_country = 'UK' THEN 1 END)",
    "sum(coalesce(cost, 0))",
    "rank() OVER (ORDER BY sum(revenue))",
]
TESTS = [
    *("channel <> 'web'", "place_city IS NULL", "product_name LIKE '%a%' OR date_year = 2023", "1 = 1"),
    *("date_day >= DATE '2024-03-01'", "date_day <= '2024-02-29'", "product_category = 'None such'"),
]


def random_query(rng):
    groups = rng.sample(GROUPS, rng.randrange(4))
    where = " AND ".join(f"({test})" for test in rng.sample(TESTS, rng.randrange(3))) or "TRUE"
    by = (
        rng.choice(["{}", "{}", "ROLLUP ({})"]).format(", ".join(groups))
        if groups
        else rng.choice(["()", "'x' || 'y'"])
    )
    columns = ", ".join([*groups, *rng.sample(VALUES, 3), "count(*)"])
    return (
        f"SELECT {columns} FROM sales WHERE {where} GROUP BY {by} {rng.choice(['', 'HAVING count(*) <> 9'])}"
    )


def test_aggregates_give_the_same_rows_names_and_types_also_after_updates(own_shop):
    rng = random.Random(1)
    joined = [
        f"SELECT category, month, sum(revenue) FROM {STAR} GROUP BY ALL",
        "SELECT name, count(*) FROM dim_product p, fact_sales f WHERE f.product_key = p.product_key GROUP BY 1",
        "SELECT DISTINCT place_city FROM (SELECT * FROM sales) AS picked",
        "SELECT date_day AS day, sum(units) AS units FROM sales GROUP BY day ORDER BY units, day LIMIT 5",
    ]
    for number in (2, 3):
        plain = Database(own_shop.snapshot())
        for sql in [*joined, *(random_query(rng) for _ in range(25))]:
            ours, written = own_shop.sql(sql), plain.query(sql)
            assert is_routed(own_shop, sql), sql
            assert ours.relation().sql_query() != written.relation().sql_query(), sql
            assert (ours.columns, alike(ours.rows())) == (written.columns, alike(written.rows())), sql
        write_lines(own_shop.project, number, range(1470, 1510))
        own_shop.load()
