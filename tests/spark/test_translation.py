"""Whatever runs on Spark gives the values and the types that DuckDB gives."""

import math
import random
import re

import pytest

import starlode
from starlode.etl.reading.cells import has_marks
from starlode.warehouse.connection import connect
from starlode.warehouse.quoting import literal
from starlode.warehouse.spark.cluster import Cluster
from starlode.warehouse.spark.rules import RULES

WORDS = ["", "a", "A%", " Straße\u00a0", "İΣΑΣ", "a\\b", "it's {x} ${env:HOME}", "\t日本語\n", "😀_"]
SKIPPED_HOUR, REPEATED_HOUR = "2020-03-29 02:30:00", "2020-10-25 02:30:00"  # in Berlin
COLUMNS = {
    "INTEGER": lambda chance: chance.choice([-7, -1, 1, 2, 3, 12]),
    "BIGINT": lambda chance: chance.choice([1, 2, 5, 11]),
    "DECIMAL(9,3)": lambda chance: chance.choice([0, 2.7, -2.5, 0.005, chance.uniform(-999, 999)]),
    "DOUBLE": lambda chance: chance.choice([0, 2.5, 3.5, -0.5, 1.005, chance.uniform(-1e5, 1e5)]),
    "VARCHAR": lambda chance: chance.choice(WORDS),
    "BOOLEAN": lambda chance: chance.random() < 0.5,
    "DATE": lambda chance: chance.choice(["2020-01-31", "2020-02-29", "2021-01-01", "2024-12-30"]),
    "TIMESTAMP": lambda chance: chance.choice([SKIPPED_HOUR, REPEATED_HOUR, "1969-12-31 23:59:59.25"]),
    "TIMESTAMPTZ": lambda chance: chance.choice(["2020-12-31 23:30:00+00", "2021-06-30 22:00:01+00"]),
}
# For each kind of operand in a rule, what to try in its place. A second operand takes the column `x2`.
TRIED = {
    "whole": ["integer", "bigint"],
    "exact": ["decimal", "integer"],
    "floating": ["double"],
    "real": ["double", "decimal"],
    "test": ["boolean"],
    "words": ["varchar"],
    "day": ["date"],
    "moment": ["date", "timestamp", "timestamptz"],
    "value": ["varchar", "decimal"],
    "text": ["varchar", "decimal", "date", "timestamp"],
    "same": ["double", "integer", "decimal"],
    "alike": ["varchar", "decimal", "date"],
}
# Rules that need other operands than the above.
BY_HAND = {
    "error(words)": "CASE WHEN id < 0 THEN error('no') ELSE x_integer END",
    r"regexp_matches(words, '[\pM\x{1160}-\x{11FF}]')": has_marks(
        "x_varchar || ['', '\u0301', '\u1161', 'é'][id % 4 + 1]"
    ),
    "day + whole": "x_date + x_integer",
    "day - whole": "x_date - x_integer",
    "same + span": "x_date + INTERVAL 1 MONTH",
    "same - span": "x_timestamp - INTERVAL '1 year 2 days 90 minutes 0.5 seconds'",
    "same % same2": "x_integer % x2_integer",
    "make_date(whole, whole2, whole3)": "make_date(2000 + x_integer, x_bigint, x2_bigint)",
    "list_position(items, words)": "list_position(['a', 'A%'], x_varchar)",
    "items[whole]": "[10, 20, NULL][x_integer - 1]",
    "list_contains(items, whole)": "list_contains([1, 2, NULL], x_integer)",
    "quantile_cont(floating, real)": "quantile_cont(x_double, 0.3)",
    "quantile_cont(floating, items)": "quantile_cont(x_double, [0.25, 0.75])[2]",
    "quantile_cont(whole, real)": "quantile_cont(x_integer, 0.5)",
    "any_value(value)": "any_value(CASE WHEN id % 40 < 4 THEN id % 4 END)",
    "arg_min(value, value2)": "arg_min(x_varchar, id)",
    "arg_max(value, (whole, whole2))": "arg_max(x_varchar, (x_integer, id))",
    "arg_max(value, value2)": "arg_max(x_varchar, id)",
}
IN_QUERIES = ("unnest", "list_sort", "grouping", "approx_count_distinct")
MORE = [
    *(
        f"CAST(x_{kind} AS {to})"
        for kind in ("decimal", "double")
        for to in ("INT", "DECIMAL(12,2)", "FLOAT")
    ),
    *(f"CAST(x_{kind} AS VARCHAR)" for kind in ("integer", "boolean", "timestamp")),
    *(f"CAST(CAST(x_{kind} AS VARCHAR) AS {kind})" for kind in ("integer", "decimal", "date", "timestamp")),
    *(f"CAST(x_timestamptz AS {to})" for to in ("DATE", "TIMESTAMP")),
    *(f"x_varchar = {literal(word)}" for word in WORDS),
    "TRY_CAST(x_integer * 100 AS TINYINT)",
    "x_decimal / 3",
    "round(CAST(id * 10 - 605 AS DOUBLE) / 1000, 2)",
    "round(x_double * 1e303, 9)",
    "CAST(x_timestamp AS TIMESTAMPTZ)",
    "CAST(x_date AS TIMESTAMPTZ)",
    "x_decimal * 1.19 + x_integer",
    "x_date < '2021-1-1'",
    "x_date = x_timestamp",
    "x_decimal IN (2.7, '0.005', 0)",
    "x_integer NOT IN (1, NULL)",
    "CASE x_integer WHEN 1 THEN x_decimal WHEN 2 THEN 7 END",
    "coalesce(x_integer, x_decimal, 0.5)",
    "greatest(x_integer, x_double)",
    "least(x_date, x_timestamp)",
    "concat(x_varchar, '-', x_integer)",
    "concat_ws(x2_varchar, x_varchar, 'b', x_integer)",
    "substring(x_varchar, 0, 2)",
    "x_integer > 0 AND x_boolean OR x_double < 0",
    "{'a': x_integer, 'b': x_varchar}",
    "count(*) FILTER (x_boolean)",
    "avg(x_decimal) FILTER (WHERE x_integer > 0)",
    "count(DISTINCT {'a': x_integer, 'b': x_boolean})",
]
QUERIES = [
    "SELECT x_boolean, x_integer, grouping(x_boolean, x_integer), grouping(x_integer) AS g, count(*)"
    " FROM t GROUP BY CUBE (x_boolean, x_integer) HAVING g + count(*) > 3",
    "SELECT x_boolean AS b, 1 AS one, sum(x_decimal) FROM t GROUP BY ALL",
    "SELECT 1 AS one, count(*) FROM t WHERE id < 0 GROUP BY ALL",
    "SELECT id, x_date FROM t UNION ALL BY NAME SELECT x_decimal AS id, x_varchar FROM t",
    "FROM (SELECT x_integer FROM t EXCEPT ALL SELECT x_bigint FROM t)",
    "SELECT id, x_integer IN (SELECT x_bigint FROM t), x_integer NOT IN (SELECT 1 UNION SELECT NULL) FROM t",
    "SELECT id FROM t QUALIFY row_number() OVER (PARTITION BY x_date ORDER BY x_double DESC, id) = 1",
    "SELECT id, count(*) FILTER (x_boolean) OVER w, avg(x_decimal) OVER w FROM t WINDOW w AS (ORDER BY id)",
    "SELECT a.* EXCLUDE (id) REPLACE (b.x_date AS x_date) FROM t AS a JOIN t AS b USING (id)",
    "WITH few AS (FROM range(5) AS r(id)) SELECT id FROM t ANTI JOIN few USING (id)",
    "SELECT id FROM t AS a"
    " WHERE EXISTS (FROM t AS b WHERE a.x_date IS NOT DISTINCT FROM b.x_date AND b.id = 1)",
    "SELECT id, unnest(generate_series(x_integer, x_bigint)) AS n, (SELECT max(id) FROM t) FROM t",
    "SELECT x_double, id FROM t ORDER BY ALL LIMIT 7 OFFSET 50",
    "SELECT x_date, list_sort(list(x_integer)), list_sort(list({a: id % 3, b: id})) FROM t GROUP BY ALL",
    "SELECT row_number() OVER () FROM t",
    "SELECT id FROM (SELECT x_double, id FROM t ORDER BY ALL LIMIT 7)",
    "SELECT id, sum(id) OVER V FROM t WINDOW w AS (PARTITION BY x_date), v AS (w ORDER BY id)",
    'SELECT "ÄRGER" FROM t JOIN (SELECT range AS id, -range AS "Ärger" FROM range(5)) USING (id)',
    "WITH a(x_bigint, id) AS (SELECT id, x_bigint, x_date FROM t) SELECT id AS k, k + 1, x_date FROM a",
    "SELECT id, file_index, file_row_number FROM read_parquet(PATH)",
    "SELECT DISTINCT x_varchar, filename, file_row_number % 2 FROM read_parquet(PATH, filename = true,"
    " file_row_number = true)",
]


@pytest.fixture(scope="module")
def cluster(spark, tmp_path_factory):
    chance, connection = random.Random(1), connect()
    connection.execute("SET TimeZone = 'Europe/Berlin'")
    kinds = {f"{x}_{re.match(r'[A-Z]+', kind)[0].lower()}": kind for x in ("x", "x2") for kind in COLUMNS}
    rows = [
        [
            str(id),
            *(
                f"CAST({literal(COLUMNS[k](chance) if chance.random() < 0.9 else None)} AS {k})"
                for k in kinds.values()
            ),
        ]
        for id in range(120)
    ]
    values = ", ".join(f"({', '.join(row)})" for row in rows)
    path = tmp_path_factory.mktemp("spark") / "year=1 {a,b} +%41" / "rows.parquet"
    path.parent.mkdir()
    table = f"FROM (VALUES {values}) AS t(id, {', '.join(kinds)})"
    connection.execute(f"COPY ({table}) TO {literal(path)} (PARQUET_VERSION v2)")
    cluster = Cluster(spark, connection)
    cluster.path = f"{literal(path)}, hive_partitioning = false"
    cluster.define("t", f"FROM read_parquet({cluster.path})")
    return cluster


def examples():
    """Each rule, on each type that it takes."""
    operand = re.compile(rf"(?<!')\b({'|'.join(TRIED)}|size)([23]?)\b(?!\(| FROM moment)")
    for rule in RULES:
        if rule in BY_HAND:
            yield BY_HAND[rule]
        elif not rule.startswith(IN_QUERIES):
            for turn in range(4):

                def column(found, turn=turn):
                    kinds = TRIED.get(found[1])
                    return f"x{'2' if found[2] else ''}_{kinds[turn % len(kinds)]}" if kinds else "2"

                is_window = rule.startswith(("row_number", "rank", "dense_rank", "lead", "lag", "first"))
                yield operand.sub(column, rule) + (" OVER (ORDER BY x_date, id)" if is_window else "")


def is_same(ours, theirs):
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-12) or (math.isnan(ours) and math.isnan(theirs))
    return ours == theirs


def differences(cluster, select):
    """The columns in which the engines differ, each with a pair of values."""
    found, expected = cluster.relation(select), cluster.connection.sql(select)
    assert (found.columns, found.types) == (expected.columns, expected.types)
    rows = zip(found.order("ALL").fetchall(), expected.order("ALL").fetchall(), strict=True)
    cells = (cell for pair in rows for cell in zip(found.columns, *pair, strict=True))
    return {name: (ours, theirs) for name, ours, theirs in cells if not is_same(ours, theirs)}


def test_every_rule_gives_duckdbs_values(cluster):
    aggregates = {
        name
        for (name,) in cluster.connection.execute(
            "SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'"
        ).fetchall()
    }
    of_rows, of_groups = [], []
    for example in dict.fromkeys([*examples(), *MORE]):
        is_grouped = example.partition("(")[0] in aggregates and "OVER" not in example
        (of_groups if is_grouped else of_rows).append(example)
    assert differences(cluster, f"SELECT id, {', '.join(of_rows)} FROM t") == {}
    assert differences(cluster, f"SELECT id % 4, {', '.join(of_groups)} FROM t GROUP BY 1") == {}


@pytest.mark.parametrize("select", QUERIES, ids=range(len(QUERIES)))
def test_each_form_of_query_gives_duckdbs_rows(cluster, select):
    assert differences(cluster, select.replace("PATH", cluster.path)) == {}


@pytest.mark.parametrize(
    ("expression", "named"),
    [
        ("regexp_matches(x_varchar, 'a')", "REGEXP_MATCHES(x_varchar, 'a')"),
        ("CAST(x_double AS VARCHAR)", "DOUBLE as VARCHAR"),
        ("TRY_CAST(x_varchar AS INT)", "TRY_CAST(x_varchar AS INT)"),
        ("x_timestamp - x2_timestamp", "x_timestamp - x2_timestamp"),
        ("left(x_varchar, -1)", "LEFT(x_varchar, -1)"),
        ("id + random()", "RANDOM()"),
        ("CAST(x_varchar AS ENUM('b', 'a'))", "VARCHAR as ENUM"),
        ("id = ANY([1, 2])", "ANY"),
        ("(SELECT count(*) FROM t TABLESAMPLE 2 ROWS)", "TABLESAMPLE"),
        ("(SELECT count(*) FROM t UNPIVOT (v FOR n IN (x_date, x2_date)))", "PIVOT or UNPIVOT"),
        ("(SELECT count(*) FROM (t JOIN t AS u USING (x_date)))", "a JOIN in brackets"),
        ("(SELECT count(*) FROM (FROM t LIMIT 50%))", "LIMIT 50 PERCENT"),
    ],
)
def test_what_spark_would_compute_otherwise_is_refused_by_name(cluster, expression, named):
    with pytest.raises(starlode.UsageError, match=re.escape(f"Spark cannot compute {named}")):
        cluster.rows(f"SELECT {expression} FROM t")


@pytest.mark.parametrize(
    ("expression", "message"),
    [("CAST(x_decimal::VARCHAR AS INT)", "cannot read the text"), ("x_integer * 2000000000", "overflow")],
)
def test_a_value_that_fails_is_an_error_and_never_empty(cluster, expression, message):
    with pytest.raises(starlode.DataError, match=message):
        cluster.rows(f"SELECT {expression} FROM t")
