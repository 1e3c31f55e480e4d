"""Real clients list the star and query it."""

import asyncio
import datetime as dt
import os
import shutil
import subprocess
from decimal import Decimal
from pathlib import Path

import asyncpg
import pandas as pd
import psycopg2
import pytest
import sqlalchemy

from tests.server.shop import PASSWORD, address

JDBC_DRIVER = Path("/usr/share/java/postgresql.jar")
TABLES = ["dim_date", "dim_place", "dim_product", "fact_inventory", "fact_sales"]
JOINS = {
    ("date_key", "dim_date", "date_key"),
    ("ship_date_key", "dim_date", "date_key"),
    ("product_key", "dim_product", "product_key"),
    ("place_key", "dim_place", "place_key"),
}
BY_CATEGORY = "SELECT product_category, MEASURE(revenue) FROM sales GROUP BY 1 ORDER BY 1"


@pytest.fixture(scope="module")
def by_category(shop):
    return shop.query("revenue", by=["product.category"]).to_arrow().to_pylist()


def as_rows(records):
    return [tuple(record.values()) for record in records]


@pytest.fixture
def psql(server):
    if not shutil.which("psql"):
        pytest.skip("needs psql")

    def run(command):
        options = ["-XAt", "-h", "127.0.0.1", "-p", str(server.port), "-U", "ann", "-c", command]
        options = options if command[0] != "\\" else ["-XA", *options[1:]]
        environment = os.environ | {"PGPASSWORD": PASSWORD, "PGCLIENTENCODING": "UTF8"}
        done = subprocess.run(["psql", *options], env=environment, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


@pytest.mark.server
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (r"\dt", [f"public|{table}|table|starlode" for table in TABLES]),
        (r"\dt+ fact_*", ["The fact sales."]),
        (r"\dv", ["public|sales|view"]),
        (r"\di", ["dim_date_pkey|index"]),
        (r"\dn", ["public|starlode"]),
        (r"\l", ["starlode|starlode|UTF8"]),
        (r"\du", ["starlode"]),
        (r"\df", ["List of functions"]),
        (r"\d", ["public|inventory|view"]),
        (
            r"\d fact_sales",
            ["date_key|integer||not null", "FOREIGN KEY (ship_date_key) REFERENCES dim_date(date_key)"],
        ),
        (r"\d+ dim_product", ['"dim_product_pkey" PRIMARY KEY, btree (product_key)', 'TABLE "fact_sales"']),
        (r"\d+ sales", ["What customers paid.", "revenue|numeric(18,2)", "View definition"]),
        ("SELECT 1; SELECT 7 / 2", ["1\n3"]),
    ],
)
def test_psql(psql, command, expected):
    output = psql(command)
    assert [text for text in expected if text not in output] == [], output


def test_psycopg2_with_a_named_cursor(server, by_category):
    connection = psycopg2.connect(**address(server))
    with connection.cursor("paged") as cursor:
        cursor.itersize = 2
        cursor.execute(BY_CATEGORY)
        assert list(cursor) == as_rows(by_category)
    with connection.cursor() as cursor:
        names = ["O'Neil's mix", "back\\slash"]
        cursor.execute("SELECT name FROM dim_product WHERE name = ANY(%s) ORDER BY 1", [names])
        assert cursor.fetchall() == [(name,) for name in names]
    connection.close()


def test_asyncpg_infers_parameters_and_pages(server, shop, by_category):
    where = "WHERE date_day >= $1 AND units > $2 AND revenue < $3 AND channel = ANY($4)"
    values = dt.date(2024, 1, 1), 3, Decimal("99.5"), ["web", "shop"]

    async def ask():
        connection = await asyncpg.connect(**address(server))
        count = await connection.fetchval(f"SELECT count(*) FROM sales {where} LIMIT $5", *values, 1)
        async with connection.transaction():
            rows = [tuple(row) async for row in connection.cursor(BY_CATEGORY, prefetch=2)]
        listed = await connection.fetchval(
            "SELECT array_agg(DISTINCT year ORDER BY year) FROM dim_date WHERE year > 0"
        )
        await connection.reset()
        await connection.close()
        return count, rows, listed

    [(count,)] = shop.sql(f"SELECT count(*) FROM sales {where}", values).rows()
    assert asyncio.run(ask()) == (count, as_rows(by_category), [2023, 2024, 2025])


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_sqlalchemy_reflects_the_star_and_pandas_reads_it(server, by_category, driver):
    engine = sqlalchemy.create_engine(f"postgresql+{driver}://", connect_args=address(server))
    inspector, metadata = sqlalchemy.inspect(engine), sqlalchemy.MetaData()
    assert "public" in inspector.get_schema_names()
    assert sorted(inspector.get_table_names()) == TABLES
    assert sorted(inspector.get_view_names("public")) == ["inventory", "sales"]
    assert "JOIN" in inspector.get_view_definition("sales")
    metadata.reflect(engine, views=True)
    sales, products = metadata.tables["fact_sales"], metadata.tables["dim_product"]
    assert {(k.parent.name, k.column.table.name, k.column.name) for k in sales.foreign_keys} == JOINS
    assert products.primary_key.columns.keys() == ["product_key"]
    assert (str(sales.c.revenue.type), sales.c.revenue.comment) == ("NUMERIC(18, 2)", "What customers paid.")
    assert "MEASURE(stock)" in metadata.tables["inventory"].c.stock_on_date.comment

    total = sqlalchemy.func.sum(sales.c.revenue)
    query = sqlalchemy.select(products.c.category, total).join_from(sales, products)
    frame = pd.read_sql(query.group_by(products.c.category).order_by(products.c.category), engine)
    assert frame.iloc[:, 1].tolist() == [float(row["revenue"]) for row in by_category]
    assert len(pd.read_sql("dim_product", engine)) == 9
    engine.dispose()


def test_information_schema_has_the_joins_and_measures(client):
    joins = client.execute("""
        SELECT own.column_name, other.table_name, other.column_name
        FROM information_schema.referential_constraints AS link
        JOIN information_schema.key_column_usage AS own USING (constraint_name)
        JOIN information_schema.key_column_usage AS other
          ON other.constraint_name = link.unique_constraint_name
        WHERE own.table_schema = current_schema() AND own.table_name = 'fact_sales'""")
    assert set(joins) == JOINS
    columns = client.execute("SELECT * FROM information_schema.columns WHERE table_name = 'fact_sales'")
    assert not [row for row in columns if row[3].startswith("_")]
    assert ("margin", None, "profit / revenue", None, None) in list(
        client.execute("SELECT * FROM information_schema.measures")
    )


@pytest.mark.server
def test_pgjdbc(server, shop):
    if not shutil.which("javac") or not JDBC_DRIVER.exists():
        pytest.skip("needs a JDK and libpostgresql-jdbc-java")
    url = f"jdbc:postgresql://127.0.0.1:{server.port}/starlode"
    program = Path(__file__).with_name("Metadata.java")
    command = ["java", "-XX:TieredStopAtLevel=1", "-cp", JDBC_DRIVER, program, url, "ann", PASSWORD]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-100:] + done.stderr
    where = ["date.day>=2024-01-01", "sales.units > 1", "product.category=Drink"]
    days = shop.query("revenue", by=["date.day"], where=where).to_arrow().to_pylist()[:3]
    assert set(done.stdout.splitlines()) >= {
        "catalog starlode",
        "schema public",
        *(f"table {table}|TABLE" for table in TABLES),
        "table sales|VIEW",
        "column revenue|numeric|YES|What customers paid.",
        "column date_key|int4|NO|null",
        "primary date_key|dim_date_pkey",
        *(f"imported {'|'.join(join)}" for join in JOINS),
        "exported fact_inventory",
        "index date_key",
        "identifier date_key",
        "type timestamptz",
        "keywords true",
        "longest 63",
        "user ann in public",
        *(f"run{run} {day}|{revenue}" for run in (0, 6) for day, revenue in as_rows(days)),
    }


@pytest.mark.server
@pytest.mark.parametrize("options", ["", "UseDeclareFetch=1;Fetch=2;"])
def test_psqlodbc(server, by_category, options):
    pyodbc = pytest.importorskip("pyodbc", reason="needs unixodbc", exc_type=ImportError)
    if "PostgreSQL Unicode" not in pyodbc.drivers():
        pytest.skip("needs odbc-postgresql")
    pyodbc.pooling = False
    login = f"Server=127.0.0.1;Port={server.port};Database=starlode;Uid=ann;Pwd={PASSWORD};"
    connection = pyodbc.connect(f"Driver={{PostgreSQL Unicode}};{login}{options}")
    cursor = connection.cursor()
    assert [row.table_name for row in cursor.tables(schema="public", tableType="TABLE")] == TABLES
    assert ("revenue", "numeric") in [
        (row.column_name, row.type_name) for row in cursor.columns("fact_sales")
    ]
    assert [row.column_name for row in cursor.primaryKeys("dim_date", schema="public")] == ["date_key"]
    keys = cursor.foreignKeys(foreignTable="fact_sales", foreignSchema="public")
    assert {(row.fkcolumn_name, row.pktable_name, row.pkcolumn_name) for row in keys} == JOINS
    assert "date_key" in [row.column_name for row in cursor.statistics("dim_date", schema="public")]
    assert list(map(tuple, cursor.execute(BY_CATEGORY))) == as_rows(by_category)
    assert (
        cursor.execute("SELECT count(*) FROM dim_product WHERE name = ? AND ? > 1", "Ünï", 2).fetchval() == 1
    )
    connection.close()
