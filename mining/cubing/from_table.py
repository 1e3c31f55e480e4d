"""A question about a table: its columns are the levels, and its measures aggregate them."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import pyarrow as pa
from sqlglot import exp

from starlode.cube.bound import Leaf
from starlode.cube.functions import aggregate
from starlode.mining.cubing.question import Axis, Order, Question, Request, Term
from starlode.mining.inputs.lines import Lines, Query
from starlode.mining.inputs.measures import ROWS, TableMeasures
from starlode.mining.inputs.table import TableSource
from starlode.warehouse.errors import UsageError
from starlode.warehouse.expressions import DIALECT
from starlode.warehouse.quoting import identifiers

_NOT_NUMBERS = ("varchar", "enum", "date", "time", "timestamp", "timestamp_ns", "timestamp with time zone")
_OF_ANY_TYPE = ("count", "count_distinct", "min", "max", "mode")


def ask_table(source: TableSource, request: Request) -> Question:
    source = source.with_index()
    binder = TableMeasures(source)
    axes = _axes(source, request)
    measures = [binder.measure(text) for text in request.measures]
    having = tuple(binder.value(text) for text in request.having)
    order = tuple(_order(binder, axes, text) for text in request.sort)

    keys: dict[str, exp.Expr] = {axis.keys[0]: exp.column(axis.name, quoted=True) for axis in axes}
    lines = _lines(source, keys | {name: value for value, name in binder.arguments.items()}, request.where)
    _check_numbers(binder, lines)
    return Question(
        lines=lines,
        axes=axes,
        count=ROWS,
        measures=tuple(measures),
        having=having,
        order=order,
        arguments={leaf: leaf.column for leaf in binder.leaves if leaf.column},
        cuboid=partial(_cuboid, lines),
    )


def _axes(source: TableSource, request: Request) -> tuple[Axis, ...]:
    chains = [[source.column(name) for name in chain] for chain in request.hierarchies]
    columns = list(
        dict.fromkeys([*map(source.column, request.by), *(name for chain in chains for name in chain)])
    )
    parents: dict[str, str] = {}
    for chain in chains:
        for above, below in pairwise(chain):
            if parents.setdefault(below, above) != above:
                raise UsageError(
                    f"{below} cannot be under both {parents[below]} and {above}.", location="--hierarchy"
                )

    def path(column: str) -> list[str]:
        found = [column]
        while found[-1] in parents:
            if len(found) > len(parents):
                raise UsageError(f"{column} would be under itself.", location="--hierarchy")
            found.append(parents[found[-1]])
        return found

    keys = {column: f"key_{number}" for number, column in enumerate(columns)}
    return tuple(
        Axis(
            name=column,
            keys=tuple(keys[step] for step in path(column)),
            shown={column: keys[column]},
            parent=columns.index(parents[column]) if column in parents else None,
        )
        for column in columns
    )


def _order(binder: TableMeasures, axes: Sequence[Axis], text: str) -> Order:
    descending = text.strip().startswith("-")
    text = text.strip().removeprefix("-").removeprefix("+")
    levels = [axis.name.strip().casefold() for axis in axes]
    return Order(
        levels.index(text.casefold()) if text.casefold() in levels else binder.value(text), descending
    )


def _lines(source: TableSource, columns: dict[str, exp.Expr], where: Sequence[str]) -> Lines:
    """The rows with just `columns`. Plain columns of a table in memory never pass through DuckDB."""
    read = [column.name for value in columns.values() for column in value.find_all(exp.Column)]
    lines = source.cut(read, where)
    if isinstance(lines.rows, pa.Table) and all(isinstance(value, exp.Column) for value in columns.values()):
        return Lines(
            pa.table({name: lines.rows[value.name] for name, value in columns.items()}), {}, source.notes
        )
    listed = ", ".join(f"{value.sql(DIALECT)} AS {name}" for name, value in columns.items())
    return Lines(lines.query.select(listed), {}, source.notes)


def _check_numbers(binder: TableMeasures, lines: Lines) -> None:
    values = {name: value for value, name in binder.arguments.items()}
    for leaf in binder.leaves:
        if (
            leaf.column
            and lines.query.types[leaf.column] in _NOT_NUMBERS
            and leaf.function not in _OF_ANY_TYPE
        ):
            value = values[leaf.column]
            shown = value.name if isinstance(value, exp.Column) else value.sql(DIALECT)
            raise UsageError(
                f"{shown} does not hold numbers.",
                hint="Use it with --by, or in count(), count(distinct ...), min() or max().",
            )


def _cuboid(lines: Lines, keys: Sequence[str], terms: Sequence[Term]) -> Query:
    types, columns = lines.query.sql_types, [*keys]
    for leaf in terms:
        assert isinstance(leaf, Leaf)
        columns.append(
            aggregate(leaf.function, leaf.column or "*", types.get(leaf.column or "", ""), leaf.fraction)
        )
    return lines.query.select(", ".join(columns), f"GROUP BY ({identifiers(keys)})")
