"""The aggregate functions, each defined once for cells, totals, stored aggregates and iceberg cubes.

A function that has *states* can be computed in parts: each part keeps its states, parts are merged,
and the value is finished from the merged states. The others need the values themselves.
"""

from collections.abc import Sequence

import msgspec

# Each state is computed by the SQL aggregate of its own name, and merged by this one.
MERGES = {"sum": "sum", "count": "sum", "min": "min", "max": "max"}

_SMALL_INTEGERS = {f"{sign}{size}" for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER")} | {
    "BIGINT",
    "BOOLEAN",
}


class Function(msgspec.Struct, frozen=True):
    finish: str  # SQL over the states; or, without states, an aggregate over the values
    states: tuple[str, ...] = ()
    ignores_repeats: bool = False  # one row for each distinct value is as good as all rows
    additive: bool = False  # where it is empty, it stands for zero in + and -


FUNCTIONS = {
    "sum": Function("{0}", ("sum",), additive=True),
    "count": Function("CAST(coalesce({0}, 0) AS BIGINT)", ("count",), additive=True),
    "min": Function("{0}", ("min",), ignores_repeats=True),
    "max": Function("{0}", ("max",), ignores_repeats=True),
    "avg": Function("{0} / nullif({1}, 0)", ("sum", "count")),
    "count_distinct": Function("count(DISTINCT {0})", ignores_repeats=True, additive=True),
    "median": Function("quantile_cont({0}, 0.5)"),
    "percentile": Function("quantile_cont({0}, {fraction})"),
    "mode": Function("mode({0} ORDER BY {0})"),  # the least of equally common values
    # Sums of squares would merge, but lose digits where the mean is large beside the spread.
    **{name: Function(name + "({0})") for name in ("var_samp", "var_pop", "stddev_samp", "stddev_pop")},
}


def is_integer(kind: str) -> bool:
    return kind in _SMALL_INTEGERS


def finish(function: str, parts: Sequence[str], kind: str, fraction: float | None = None) -> str:
    """The value of `function`, from the SQL of its merged states or, if it has none, of its values.

    `kind` is the type of the values.
    """
    if function in ("median", "percentile") and kind.startswith("DECIMAL"):
        parts = [f"CAST({parts[0]} AS DOUBLE)"]  # else the midpoint of 0.01 and 0.02 is cut to two places
    sql = FUNCTIONS[function].finish.format(*parts, fraction=fraction)
    # DuckDB sums integers as HUGEINT, which Arrow, pandas and Parquet have no like of.
    return f"CAST({sql} AS BIGINT)" if function == "sum" and is_integer(kind) else sql


def aggregate(function: str, value: str, kind: str, fraction: float | None = None) -> str:
    """The value of `function` over all of `value` at once."""
    parts = [f"{state}({value})" for state in FUNCTIONS[function].states] or [value]
    return finish(function, parts, kind, fraction)
