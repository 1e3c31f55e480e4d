"""Random tables, and their cubes as DuckDB computes them."""

import datetime as dt
from decimal import Decimal

import duckdb
import pyarrow as pa

MEMBERS = [
    ["a", "b", "", "B", None],
    [3, -1, 2**40, None],
    [True, False, None],
    [dt.date(2020, 1, 2), dt.date(1999, 12, 31), None],
    [1.5, -2.0, None],
]


def random_table(rng, most_levels=5):
    size = rng.choice([0, 1, 5, 30, 30, 120, 120])

    def column(values, kind=None):
        weights = [rng.random() ** 3 for _ in values]
        return pa.array(rng.choices(values, weights, k=size), kind or pa.array(values).type)

    levels = {f"d{number}": column(rng.choice(MEMBERS)) for number in range(rng.randint(1, most_levels))}
    amounts = {
        "units": column([None, *range(-6, 7)]),
        "price": column([None, *(Decimal(n) / 10 for n in range(-30, 31, 7))], pa.decimal128(9, 2)),
        "huge": column([Decimal(n * 10**30 + 1) / 1000 for n in (-3, 0, 7)], pa.decimal128(38, 3)),
        "ratio": column([None, -0.75, 0.0, 0.5, 3.25]),
        "word": column([None, "x", "y", "z", "é"]),
    }
    return pa.table(levels | amounts), list(levels)


def random_dimensions(rng, levels):
    chains = []
    for level in rng.sample(levels, len(levels)):
        if chains and rng.random() < 0.4:
            chains[-1].append(level)
        else:
            chains.append([level])
    return chains


def cube(table, dimensions, columns=(), having="true"):
    """A mapping from each cell, as the pairs of a level and its member, to its count and `columns`."""
    levels = [level for chain in dimensions for level in chain]
    flags = [f"grouping({level})" for level in levels]
    groups = ", ".join(f"rollup({', '.join(chain)})" for chain in dimensions)
    listed = ", ".join([*levels, *flags, "count(*)", *columns])
    rows = duckdb.from_arrow(table).query("t", f"select {listed} from t group by {groups} having {having}")
    size = len(levels)
    cells = {
        frozenset((level, row[n]) for n, level in enumerate(levels) if not row[size + n]): row[2 * size :]
        for row in rows.fetchall()
        if row[2 * size]
    }
    return cells, rows.to_arrow_table().schema.types[2 * size :]


def cells_of(result, levels):
    size, cells = len(levels), {}
    for row in result.rows():
        rolled_up = row[-1].split(", ")
        assert all(row[n] is None for n, level in enumerate(levels) if level in rolled_up)
        cell = frozenset((level, row[n]) for n, level in enumerate(levels) if level not in rolled_up)
        assert cell not in cells
        cells[cell] = row[size:-1]
    return cells
