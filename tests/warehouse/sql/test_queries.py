import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

import starlode
from starlode.warehouse.sql.database import Database
from starlode.warehouse.sql.guard import MAX_LENGTH
from tests.warehouse.store.building import DATES, MODEL, PRODUCTS, commit, count, project, stored_files


def test_the_view_named_for_a_fact_joins_the_star_and_keeps_every_row(wh):
    result = wh.sql("SELECT product_name, date_year, sum(revenue) FROM sales GROUP BY ALL ORDER BY 1")
    assert result.rows() == [(name, 2024, Decimal("1.50")) for name in ("Apple", "Bread", None)]


def test_only_the_star_is_listed_and_without_hidden_columns(wh):
    assert wh.sql("SHOW TABLES").rows() == [("dim_date",), ("dim_product",), ("fact_sales",), ("sales",)]
    assert wh.sql("FROM information_schema.columns WHERE starts_with(column_name, '_')").rows() == []


def test_the_facts_view_leaves_out_a_bridge_and_the_days_of_a_monthly_role(tmp_path):
    roles = "{date: {key: day, level: month}, product: {key: id, bridge: {source: lines, key: id}}}"
    wh = project(tmp_path, MODEL.replace("{date: day, product: id}", roles))
    commit(
        wh,
        0,
        fact_sales="SELECT 20240105 AS date_key, 1 AS product_group_key, 5 AS revenue, 'own' AS date_year",
        bridge_sales_product="SELECT 1 AS product_group_key, unnest([1, 2]) AS product_key",
    )
    [row] = wh.sql("FROM sales").to_arrow().to_pylist()
    assert (row["revenue"], row["date_month"], row["date_year"], row["date_year_2"]) == (
        5,
        "2024-01",
        "own",
        2024,
    )
    assert not {"date_day", "date_week", "product_name"} & row.keys()
    assert len(wh.export(tmp_path / "out.duckdb")) == 4


def test_a_fact_that_only_counts_has_a_column_all_the_same(tmp_path):
    wh = project(tmp_path, "sources: {a: a.csv}\nfacts: {visits: {source: a, measures: {n: count(*)}}}")
    (tmp_path / "a.csv").write_text("page\nhome\nhome\n")
    assert wh.load().notes == []
    assert wh.sql("SELECT count(*), sum(row_count) FROM visits").rows() == [(2, 2)]
    assert wh.export(tmp_path / "out.duckdb") == {"fact_visits": 2}


@pytest.mark.parametrize(
    "statement",
    [
        "from main.SALES; -- a comment",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) FROM n",
        "SELECT 1 UNION SELECT * FROM range(2) UNION SELECT * FROM unnest([5]) UNION VALUES (7)",
        "PIVOT sales ON date_year IN (2024) USING sum(revenue) GROUP BY product_name",
        "DESCRIBE sales",
        "SUMMARIZE fact_sales",
        "-- a comment\nexplain analyze FROM sales",
        "WITH a AS (SELECT 1), b AS (FROM a) FROM b UNION ALL FROM (WITH c AS (FROM a) FROM c)",
        "SELECT relname FROM pg_catalog.pg_class",
        "SELECT 'COPY x TO y', {'type': 'COPY_QUERY_NODE'}",
    ],
)
def test_queries_of_every_shape_run(wh, statement):
    assert wh.sql(statement).rows()


def test_statements_that_would_write_or_read_other_files_are_refused(wh, tmp_path):
    [fact] = (str(path).replace("'", "''") for path in (wh.store.folder / "fact_sales").iterdir())
    [source] = (str(path).replace("'", "''") for path in (wh.store.folder / "source" / "lines").iterdir())
    before = {path: path.read_bytes() for path in stored_files(wh)}
    for statement in [
        f"COPY (SELECT 1) TO '{fact}'",
        f"WITH x AS (COPY (SELECT 1) TO '{fact}') SELECT 1",
        f"FROM (WITH x AS (COPY (SELECT 1) TO '{fact}') SELECT 1)",
        f"EXPLAIN ANALYZE COPY (SELECT 1) TO '{fact}'",
        f"EXPLAIN ANALYZE WITH x AS (COPY (SELECT 1) TO '{fact}') SELECT 1",
        f"SELECT 1; COPY (SELECT 1) TO '{fact}'",
        "WITH x AS (DELETE FROM fact_sales RETURNING *) SELECT 1",
        f"FROM '{fact}'",
        f"DESCRIBE '{source}'",
        f"SELECT (FROM READ_PARQUET('{source}'))",
        f"FROM (WITH \"{fact.replace(chr(39) * 2, chr(39))}\" AS (SELECT 1) SELECT 1), '{fact}'",
        'FROM "source/lines"',
        "FROM (WITH duckdb_views AS (SELECT 1) SELECT 1), duckdb_views",
        "WITH sqlite_master AS (FROM sqlite_master) FROM sqlite_master",
        "WITH RECURSIVE sqlite_master AS (FROM sqlite_master UNION FROM sqlite_master) FROM sqlite_master",
        "FROM query('SELECT 1')",
        "FROM query_table('sales')",
        "FROM json_execute_serialized_sql(json_serialize_sql('SELECT 1'))",
        "SELECT ('SELECT 1').json_serialize_plan()",
        "DROP VIEW sales",
        "CREATE TABLE t AS SELECT 1",
        f"ATTACH '{tmp_path}/other.duckdb'",
        "SET enable_external_access = true",
        "PRAGMA version",
        "CALL checkpoint()",
    ]:
        with pytest.raises(starlode.UsageError):
            wh.sql(statement).rows()
    assert {path: path.read_bytes() for path in stored_files(wh)} == before
    assert count(wh) == 3


def test_the_connection_itself_cannot_reach_a_sources_copy(wh):
    snapshot = wh.snapshot()
    with pytest.raises(Exception, match="disabled by configuration"):
        Database(snapshot).connection.execute(snapshot.select("source/lines"))


def test_a_private_table_is_readable_by_us_and_not_by_users(wh):
    snapshot = wh.snapshot()
    own = Database(snapshot, private=["source/lines"])
    assert own.connection.execute(snapshot.select("source/lines")).fetchall() == [("secret",)]
    for statement in (snapshot.select("source/lines"), 'FROM "source/lines"'):
        with pytest.raises(starlode.UsageError):
            own.query(statement)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("FROM sale", "Did you mean 'sales'"),
        ("SELECT revenu FROM sales", "revenue"),
        ("SELEC 1 FROM", "cannot be read"),
        (" -- nothing", "there are 0"),
        ("PIVOT sales ON date_year", "list its values"),
        ("SELECT 1\0; DROP VIEW sales", "NUL"),
        ("SELECT '\udcff'", "UTF-8"),
        ("SELECT ?", "(?i)parameter"),
        pytest.param("SELECT " + "abs(" * 900 + "1" + ")" * 900, "(?i)nest|depth", id="deep"),
        pytest.param("SELECT 1" + " " * MAX_LENGTH, "limit", id="long"),
    ],
)
def test_a_mistake_is_explained(wh, statement, message):
    with pytest.raises(starlode.UsageError, match=message):
        wh.sql(statement).rows()


def test_a_value_that_fails_while_the_query_runs_is_a_data_error(wh):
    with pytest.raises(starlode.DataError, match=r"Apple|Bread"):
        wh.sql("SELECT CAST(product_name AS INTEGER) FROM sales").rows()


def test_parameters_stay_values_in_every_format(wh):
    text = "'; DROP VIEW sales; --"
    assert wh.sql("SELECT ? AS a", [text]).to_text("csv") == f"a\n{text}\n"
    assert wh.sql("SELECT $n + 1 AS a", {"n": 1}).to_text("json") == '[\n{"a":2}\n]\n'


def test_columns_of_one_name_are_told_apart(wh):
    assert wh.sql('SELECT 1 a, 2 a, 3 "A"').to_arrow().to_pylist() == [{"a": 1, "a_2": 2, "A_3": 3}]


def test_the_models_time_zone_decides_the_day(tmp_path):
    wh = project(tmp_path, MODEL + "time_zone: Asia/Tokyo\n")
    commit(wh, 1)
    assert wh.sql("SELECT day(TIMESTAMPTZ '2024-01-05 20:00+00')").rows() == [(6,)]


def test_threads_share_a_warehouse(wh):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(count, [wh] * 40)) == {3}


@pytest.mark.parametrize(
    "source",
    ["dim_product LEFT JOIN fact_sales USING (product_key)", "sales JOIN dim_product USING (product_key)"],
)
def test_a_fact_is_not_hashed_on_whichever_side_of_a_join_it_stands(tmp_path, source):
    wh = project(tmp_path)
    day = "make_date(2023, 1, 1) + CAST(range % 1000 AS INTEGER)"
    key = f"CAST(strftime({day}, '%Y%m%d') AS INTEGER) AS date_key"
    product = "CAST(range % 2000 AS INTEGER) AS product_key"
    commit(
        wh,
        0,
        dim_date=f"SELECT dates.* REPLACE ({key}) FROM ({DATES} LIMIT 1) AS dates, range(1000)",
        dim_product=f"SELECT one.* REPLACE ({product}) FROM ({PRODUCTS} LIMIT 1) AS one, range(2000)",
        fact_sales=f"SELECT {key}, {product}, 1 AS revenue FROM range(50000)",
    )
    connection = Database(wh.snapshot()).connection
    [(_, plan)] = connection.execute(f"EXPLAIN (FORMAT JSON) SELECT sum(revenue) FROM {source}").fetchall()
    [step] = json.loads(plan)
    while step["children"]:
        step = step["children"][0]  # the side that is streamed
    assert "revenue" in str(step["extra_info"])
    assert wh.sql("SELECT count(*) FROM dim_date").rows() == [(1000,)]


def test_an_operand_of_the_wrong_type_gets_no_list_of_overloads(wh):
    with pytest.raises(starlode.UsageError, match=r"BOOLEAN.*type casts\.$"):
        wh.sql("SELECT true * 2")
