"""Integer codes for members.

Text of few values is held as an ENUM, whose codes are in the members' own order. DuckDB then joins,
groups and sorts on the codes, and a statement over the table stays the same.
"""

from collections.abc import Mapping

from starlode.cube.plan import state_column
from starlode.warehouse.connection import Connection
from starlode.warehouse.quoting import identifier
from starlode.warehouse.star.formula import Aggregate, walk
from starlode.warehouse.star.star import Star

MAX_CODES = 2**16 - 1  # a column with more values gains little, and its type is costly to make

# This optimiser groups a fact by its keys before joining it. That spares work on text, but on codes it
# only adds a grouping by many more values: up to six times the time.
GROUP_ON_CODES = "SET disabled_optimizers = 'partial_aggregate_pushdown'"


def measure_values(star: Star) -> set[str]:
    """The columns of facts and aggregates that a measure gives a value of, which must not be a code."""
    return {
        name
        for measure in star.measures.values()
        for node in walk(measure.formula)
        if isinstance(node, Aggregate) and node.column and node.function in ("min", "max", "mode")
        for name in (node.column, state_column(node.function, node.column))
    }


def coded(connection: Connection, table: str, columns: Mapping[str, str]) -> str:
    """A SELECT of `table` with the text among `columns` as codes, whose types this creates."""
    name = identifier(table)
    texts = [column for column, kind in columns.items() if kind == "VARCHAR"]
    counts = ", ".join(["0", *(f"approx_count_distinct({identifier(text)})" for text in texts)])
    [(_, *found)] = connection.execute(f"SELECT {counts} FROM {name} LIMIT 1").fetchall() or [(0,)]
    casts = []
    for text, count in zip(texts, found, strict=True):
        if 0 < count <= MAX_CODES:
            kind, column = identifier(f"{table}.{text}"), identifier(text)
            members = f"SELECT DISTINCT {column} FROM {name} WHERE {column} IS NOT NULL ORDER BY 1"
            connection.execute(f"CREATE OR REPLACE TYPE {kind} AS ENUM ({members})")
            casts.append(f"CAST({column} AS {kind}) AS {column}")
    return f"SELECT * REPLACE ({', '.join(casts)}) FROM {name}" if casts else f"FROM {name}"
