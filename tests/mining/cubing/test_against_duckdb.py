"""Iceberg cubes of random tables equal DuckDB's GROUP BY CUBE."""

import os
import random

import duckdb
import pyarrow as pa
import pytest

from starlode import mining
from tests.mining.cubing.oracle import cells_of, cube, random_dimensions, random_table

SEEDS = range(int(os.environ.get("CUBE_SEEDS", 24)))

# Each with the SQL that DuckDB needs for the same value and type.
MEASURES = {
    "units": "sum(units)::BIGINT",
    "price": "sum(price)",
    "huge": "sum(huge)",
    "ratio": "sum(ratio)",
    "avg(units)": "avg(units)",
    "min(price)": "min(price)",
    "max(word)": "max(word)",
    "min(ratio)": "min(ratio)",
    "count(units)": "count(units)",
    "count(distinct word)": "count(distinct word)",
    "count(distinct units)": "count(distinct units)",
    "count(distinct (word, units))": "count(distinct (word, units))",
    "median(units)": "median(units)",
    "var_pop(ratio)": "var_pop(ratio)",
    "sum(units * price)": "sum(units * price)",
    "price / units": "sum(price) / nullif(sum(units), 0)",
    "sum(units) filter (where word = 'x')": "(sum(units) filter (where word = 'x'))::BIGINT",
    "weighted_avg(ratio, units)": "sum(ratio * units) / nullif(sum(units + 0 * ratio), 0)",
}
COMPARED = [
    "sum(units)",
    "sum(price)",
    "sum(ratio)",
    "avg(units)",
    "min(price)",
    "max(units)",
    "count(*)",
    "count(units)",
    "count(distinct word)",
    "median(units)",
]


def random_condition(rng):
    def comparison():
        term, number = rng.choice(COMPARED), rng.choice([-8, -3, -0.2, 0, 1, 2, 2.5, 3, 12])
        operator = rng.choice([">=", ">=", ">", "<", "<=", "=", "<>"])
        forms = [f"{term} {operator} {number}", f"{number} {operator} {term}"]
        return rng.choice([*forms, *forms, f"{term} between {number} and 20", f"not {forms[0]}"])

    return rng.choice([comparison(), f"{comparison()} {rng.choice(['and', 'or'])} {comparison()}"])


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for cell, values in expected.items():
        assert found[cell] == tuple(pytest.approx(v) if isinstance(v, float) else v for v in values)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_kind_of_measure_has_duckdbs_values_and_types(seed):
    rng = random.Random(seed)
    table, levels = random_table(rng)
    measures, least = rng.sample(list(MEASURES), 5), rng.choice([1, 2, 6])
    result = mining.iceberg(table, *measures, by=levels, min_count=least)
    expected, types = cube(
        table, [[level] for level in levels], map(MEASURES.get, measures), f"count(*) >= {least}"
    )
    assert_same(cells_of(result, levels), expected)
    assert result.to_arrow().schema.types == [*table.schema.types[: len(levels)], *types, pa.string()]


@pytest.mark.parametrize("seed", SEEDS)
def test_pruning_on_a_condition_loses_no_cell(seed):
    rng = random.Random(1000 + seed)
    table, levels = random_table(rng)
    for condition in (random_condition(rng) for _ in range(3)):
        result = mining.iceberg(table, "units", by=levels, having=condition)
        expected, _ = cube(table, [[level] for level in levels], ["sum(units)"], condition)
        assert cells_of(result, levels) == expected, condition


@pytest.mark.parametrize("seed", SEEDS)
def test_hierarchies_closed_cells_and_a_limit_on_dimensions(seed):
    rng = random.Random(2000 + seed)
    table, levels = random_table(rng)
    dimensions = random_dimensions(rng, levels)
    closed, most, least = rng.random() < 0.6, rng.choice([None, None, 1, 2]), rng.choice([1, 3])
    result = mining.iceberg(
        table,
        "price",
        "count(distinct word)",
        by=levels,
        hierarchy=[chain for chain in dimensions if len(chain) > 1],
        min_count=least,
        closed=closed,
        max_dimensions=most,
    )
    every, _ = cube(table, dimensions, ["sum(price)", "count(distinct word)"], f"count(*) >= {least}")
    tops = {chain[0] for chain in dimensions}
    expected = {
        cell: values
        for cell, values in every.items()
        if not (closed and any(cell < other and values[0] == own[0] for other, own in every.items()))
        and not (most and sum(level in tops for level, _ in cell) > most)
    }
    assert cells_of(result, levels) == expected


@pytest.mark.parametrize("closed", [False, True])
def test_keys_longer_than_a_word(closed):
    rng = random.Random(7)
    levels = [f"d{number}" for number in range(7)]
    columns = {level: [rng.choice([0, 0, 1, rng.randrange(10**6)]) for _ in range(4200)] for level in levels}
    table = pa.table(columns | {"word": [rng.randrange(3000) for _ in range(4200)]})
    result = mining.iceberg(table, "count(distinct word)", by=levels, min_count=3, closed=closed)
    expected, _ = cube(table, [[level] for level in levels], ["count(distinct word)"], "count(*) >= 3")
    if closed:
        for cell, values in list(expected.items()):
            for parent in (cell - {pair} for pair in cell):
                if expected.get(parent, [0])[0] == values[0]:
                    expected[parent] = (values[0], "open")
        expected = {cell: values for cell, values in expected.items() if values[1] != "open"}
    assert cells_of(result, levels) == expected


def test_work_shared_among_threads_gives_the_same_cells():
    sql = "select hash(i) % 7 a, hash(i + 1) % 300 b, i % 11 c, i % 97 - 48 units from range(90000) t(i)"
    table = duckdb.sql(sql).to_arrow_table()
    expected, _ = cube(table, [["a"], ["b"], ["c"]], ["sum(units)"], "count(*) >= 5")
    assert cells_of(mining.iceberg(table, "units", by=list("abc"), min_count=5), list("abc")) == expected
