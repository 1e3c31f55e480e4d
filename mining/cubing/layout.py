"""Cells as the columns of a result."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from starlode.mining.cubing.cells import Found
from starlode.mining.cubing.cuboids import Cuboids
from starlode.mining.cubing.question import Question
from starlode.mining.inputs.lines import Query
from starlode.mining.kernels import Array, on_all_cores
from starlode.warehouse.errors import UsageError
from starlode.warehouse.results.result import ROLLED_UP, Field, Result

Column = tuple[Field, pa.Array | pa.ChunkedArray]

_CELLS_WORTH_A_THREAD = 50_000


def shown_members(question: Question, found: Found) -> list[pa.Table]:
    """For each axis, its columns in the result, with a row for each member."""
    rows, shown = question.lines.query, []
    for axis, members in zip(question.axes, found.members, strict=True):
        sql = f"SELECT {', '.join(axis.shown.values())} FROM {rows.share(members)} AS lines"
        shown.append(Query(rows.connection, sql).fetch().rename_columns(list(axis.shown)))
    return shown


def level_columns(shown: Sequence[pa.Table], codes: Sequence[Array]) -> list[Column]:
    def take(axis: int) -> pa.Table:
        return shown[axis].take(pa.array(codes[axis], mask=codes[axis] < 0))

    tables = on_all_cores(take, range(len(shown)), alone=len(codes[0]) < _CELLS_WORTH_A_THREAD)
    return [(Field(name, "level"), table[name]) for table in tables for name in table.column_names]


def rolled_up_column(question: Question, codes: Sequence[Array]) -> Column:
    cuboids = Cuboids.of(codes)
    names = [", ".join(axis.shown) for axis in question.axes]
    texts = [", ".join(names[axis] for axis in np.flatnonzero(~kept)) for kept in cuboids.kept]
    return Field(ROLLED_UP, "rolled_up"), pa.array(texts, pa.string()).take(cuboids.of_cells)


def check_names(question: Question, others: Iterable[str]) -> None:
    taken: set[str] = set()
    for name in (*(name for axis in question.axes for name in axis.shown), *others, ROLLED_UP):
        if name.casefold() in taken:
            raise UsageError(
                f"Two columns would be called {name!r}.",
                hint="Rename the column, or a measure with `as NAME`.",
            )
        taken.add(name.casefold())


def result_of(columns: Sequence[Column], notes: Iterable[str]) -> Result:
    return Result(pa.table({field.name: values for field, values in columns}), [f for f, _ in columns], notes)
