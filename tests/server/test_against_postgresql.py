"""The same SQL, sent to this server and to a real PostgreSQL that holds the same star."""
# ruff: noqa: E501

import os
import random
from decimal import Decimal

import psycopg
import pytest

from benchmarks.server_peers import copy_to_postgresql
from tests.server.test_measures import random_query

pytestmark = pytest.mark.server

EXPRESSIONS = r"""
units / 4, -units / 4, units % 3, parcels / 2, revenue / units, weight / 3, 7 / 2.0, 2 ^ 3, div(units, 2)
round(revenue / units, 2), round(revenue), revenue::int, trunc(revenue), floor(revenue), ceil(cost), abs(-cost)
revenue::numeric, units::numeric / 4, '1.23456'::numeric, revenue::float, revenue::numeric(10, 1), revenue::text
date_day - ship_date_day, date_day + 3, date_day + INTERVAL '1 month', paid_at - date_day, (paid_at - date_day) / 2
date_trunc('week', date_day)::date, date_trunc('hour', paid_at), date_trunc('quarter', paid_at), paid_at::date
extract(year FROM date_day) / 10, extract(dow FROM date_day), extract(isodow FROM date_day), extract(week FROM date_day)
extract(doy FROM paid_at), extract(epoch FROM paid_at), extract(second FROM paid_at), date_part('month', date_day) / 5
to_char(date_day, 'YYYY-MM-DD'), to_char(date_day, 'Month FMMonth MON dy FMDD "Q"Q IW WW D'), to_char(paid_at, 'HH12:MI AM')
to_date('31/01/2024', 'DD/MM/YYYY'), make_date(date_year, 1, 1), age(paid_at, TIMESTAMP '2023-01-31'), paid_at::time
paid_at AT TIME ZONE 'Asia/Tokyo', paid_at::timestamptz AT TIME ZONE 'Europe/Paris', CAST(date_day AS timestamp)
product_name LIKE '%\%%', product_name LIKE '%\\%', product_name NOT LIKE '%t\_b%', product_name NOT ILIKE 'T%'
product_name ~ 'a.r', product_name ~* '^t', product_name !~ 'i', product_name SIMILAR TO '(T|M)%', E'a\tb'
channel || place_city, concat(channel, place_city), concat_ws('-', channel, NULL, units), 'n' || units, is_gift::text
substring(product_name FROM 2 FOR 3), substring(product_name, 0, 3), substr(product_name, -1), substring(product_name FROM '[a-z]+')
left(product_name, -1), position('a' IN product_name), length(place_city), initcap(product_category || ' oAT'), product_name::varchar(3)
trim(BOTH 'T' FROM product_name), lpad(units::text, 4, '0'), split_part(date_month, '-', 2), regexp_replace(product_name, '[aeiou]', '*', 'g')
greatest(cost, revenue), least(cost, 5), coalesce(cost, 0), nullif(units, 1), CASE WHEN is_gift THEN 1 END, width_bucket(revenue, 0, 500, 7)
round(units) / 2, trunc(units) / 2, sign(units) / 2, round(weight * 2), to_hex(units + 9), date(paid_at)
floor(revenue / 0.1), ceil(revenue / 0.01), trunc(revenue / 3, 2), (units / 2.0)::int, date_day AT TIME ZONE 'Asia/Tokyo'
(units, channel) = (1, NULL), (units, channel) <> (1, 'web'), (units, channel) NOT IN ((1, 'web'), (2, 'shop'))
(cost, units) IS NULL, (cost, NULL) IS NULL, (cost, units) IS NOT NULL, NOT (cost, units) IS NULL, units::text::int, '1.5' || units
channel = ANY('{web,post}'), units <> ALL(ARRAY[1, 2]), cost IS DISTINCT FROM 1, (ARRAY[units, 2])[1], log(100), ln(units)
"""
QUERIES = """
SELECT channel, sum(units) / 7, sum(parcels) / 7, count(*) / 7, avg(units), avg(cost) FROM sales GROUP BY 1 ORDER BY 1
SELECT sum(CASE WHEN is_gift THEN 1 ELSE 0 END) / count(*), sum(units) / count(*), round(avg(cost), 2) FROM sales
SELECT sum(u) / 7, sum(p) / 7 FROM (SELECT units, parcels FROM sales) AS t (u, p)
SELECT place_city, sum(cost) FROM sales GROUP BY 1 ORDER BY 1 DESC
SELECT Place_City AS Town, SUM(Revenue) AS "SUM(revenue)" FROM public.sales GROUP BY town ORDER BY 2 DESC LIMIT 2 OFFSET 1
SELECT date_month, sum(count(*)) OVER (ORDER BY date_month) / 7, lag(sum(cost)) OVER (ORDER BY date_month) FROM sales GROUP BY 1 ORDER BY 1
SELECT DISTINCT ON (channel) channel, revenue FROM sales ORDER BY channel, revenue DESC
SELECT string_agg(DISTINCT channel, ', ' ORDER BY channel), bool_or(is_gift), stddev(revenue), array_agg(DISTINCT date_year ORDER BY date_year) FROM sales
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY revenue), percentile_disc(0.9) WITHIN GROUP (ORDER BY units) FROM sales
SELECT DATE_TRUNC('month', date_day)::date AS date_day, sum(revenue) FROM sales WHERE date_day >= TO_DATE('2024-02-01', 'YYYY-MM-DD') AND date_day < TO_TIMESTAMP('2024-06-01 00:00:00.000000', 'YYYY-MM-DD HH24:MI:SS.US') GROUP BY DATE_TRUNC('month', date_day) ORDER BY 2 DESC
SELECT "P"."category" AS "P__category", COUNT(*) AS "count" FROM "public"."fact_sales" LEFT JOIN "public"."dim_product" AS "P" ON "public"."fact_sales"."product_key" = "P"."product_key" GROUP BY "P"."category" ORDER BY "P"."category" ASC
SELECT CAST(TRUNC(EXTRACT(YEAR FROM "s"."date_day")) AS INTEGER) AS "yr:ok", SUM("s"."units") AS "sum:ok" FROM "public"."sales" "s" GROUP BY 1 HAVING (COUNT(1) > 0) ORDER BY 1
select "rows"."channel" as "channel", sum(cast("rows"."units" as decimal)) as "a0" from (select "channel", "units" from "public"."sales" "$Table") "rows" group by "channel" order by 1 limit 1000001
WITH top AS (SELECT product_name AS name FROM sales GROUP BY 1 ORDER BY sum(revenue) DESC FETCH FIRST 2 ROWS ONLY) SELECT name, count(*) FROM sales JOIN top ON name = product_name GROUP BY 1 ORDER BY 1
SELECT name FROM dim_product EXCEPT SELECT product_name FROM sales WHERE revenue > 900 ORDER BY 1
SELECT day::date, (SELECT count(*) FROM sales WHERE date_day = g.day) FROM generate_series('2024-01-01'::timestamp, '2024-01-05', INTERVAL '1 day') AS g (day) ORDER BY 1
SELECT extract(year FROM date_day), sum(units) FROM sales GROUP BY date_day ORDER BY date_day
SELECT sum(x) / 7 FROM (SELECT parcels AS x FROM sales UNION ALL SELECT units FROM sales) AS both_kinds
SELECT corr(units, 1), regr_slope(units, 1), corr(units, revenue) FILTER (WHERE is_gift) FROM sales
VALUES (1, 'a'), (2, NULL)
"""


@pytest.fixture(scope="module")
def postgresql(shop):
    if not (url := os.environ.get("STARLODE_TEST_POSTGRES_URL")):
        pytest.skip("needs PostgreSQL: run under .ci/with-servers")
    url = url.replace("+psycopg", "")
    name = f"served_{os.getpid()}"  # each worker of a parallel run may need one
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        with psycopg.connect(url, dbname=name, autocommit=True, options="-c TimeZone=UTC") as connection:
            copy_to_postgresql(shop.snapshot(), connection)
            yield connection
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def answer(connection, sql):
    """Names and rows. A number is taken to twelve digits, since a quotient here is a float."""
    cursor = connection.execute(sql)
    rows = [[float(f"{v:.12g}") if isinstance(v, float | Decimal) else v for v in row] for row in cursor]
    return [column.name for column in cursor.description], rows


@pytest.mark.parametrize("columns", EXPRESSIONS.strip().splitlines(), ids=lambda line: line[:30])
def test_expressions(client, postgresql, columns):
    sql = f"SELECT {columns} FROM sales WHERE order_id < 25 ORDER BY order_id, paid_at"
    assert answer(client, sql) == answer(postgresql, sql)


@pytest.mark.parametrize("sql", QUERIES.strip().splitlines(), ids=lambda line: line[:40])
def test_queries_as_bi_tools_write_them(client, postgresql, sql):
    assert answer(client, sql) == answer(postgresql, sql)


def test_random_grouped_queries(client, postgresql):
    rng = random.Random(2)
    for _ in range(60):
        # PostgreSQL truncates a date to an instant, where this server gives a timestamp without a zone.
        sql = random_query(rng).replace(", date_day)", ", date_day::timestamp)")
        (names, rows), (their_names, their_rows) = answer(client, sql), answer(postgresql, sql)
        assert (names, sorted(rows, key=repr)) == (their_names, sorted(their_rows, key=repr)), sql


def test_the_star_has_the_same_types_and_text(client, postgresql):
    sql = "SELECT *, paid_at - date_day, paid_at::timestamptz AS t FROM sales ORDER BY order_id, paid_at LIMIT 200"
    for binary in (False, True):
        ours, theirs = (
            connection.execute(sql, binary=binary).pgresult for connection in (client, postgresql)
        )
        for column in range(ours.nfields):
            assert (ours.ftype(column), ours.fmod(column)) == (theirs.ftype(column), theirs.fmod(column))
            assert all(ours.get_value(row, column) == theirs.get_value(row, column) for row in range(200))
