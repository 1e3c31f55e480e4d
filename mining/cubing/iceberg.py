"""`iceberg`: the cells of a cube, in all of its cuboids, that have enough facts or meet a condition."""

from dataclasses import replace
from typing import Any

from starlode.cube.bound import Measure
from starlode.mining.cubing.cells import find_cells
from starlode.mining.cubing.layout import (
    check_names,
    level_columns,
    result_of,
    rolled_up_column,
    shown_members,
)
from starlode.mining.cubing.question import Order
from starlode.mining.cubing.request import Hierarchies, ask
from starlode.mining.inputs.lines import COUNT
from starlode.mining.inputs.table import Names
from starlode.mining.thresholds import MAX_RESULTS, Share, Threshold, check_positive
from starlode.warehouse.connection import reading
from starlode.warehouse.results.result import Field, Result


def iceberg(
    data: Any,
    *measures: str,
    by: Names | None = None,
    hierarchy: Hierarchies | None = None,
    where: Names | None = None,
    min_count: int | None = None,
    min_support: Share | None = None,
    having: Names | None = None,
    closed: bool = False,
    max_dimensions: int | None = None,
    sort: Names | None = None,
    top: int | None = None,
    max_results: int = MAX_RESULTS,
) -> Result:
    """The cells over any of the levels `by` that hold at least `min_count` facts and meet `having`.

    `data` is a pandas or Arrow table or a file's path. A measure is a column, which is summed, or a
    formula such as `avg(price) as price`. A `hierarchy` lists columns, coarsest first, that roll up
    only in that order. A `closed` cell loses facts in every drill-down, and `max_dimensions` limits
    the dimensions in which a cell has a member.

    The result has the levels, `count`, the measures and `rolled_up`.
    """
    check_positive(max_dimensions=max_dimensions)
    threshold = Threshold.of(min_support, 1 if min_count is None else min_count, top, max_results)
    with reading():
        question = ask(data, measures, by, hierarchy, where, having, sort)
        count = Measure(COUNT, question.count, "integer")
        asked = tuple(m for m in question.measures if (m.name.casefold(), m.value) != (COUNT, count.value))
        check_names(question, (measure.name for measure in (count, *asked)))
        by_first = (Order((*question.measures, count)[0].value, descending=True),)
        question = replace(question, measures=asked, order=question.order or (by_first if top else ()))
        found = find_cells(question, threshold, closed=closed, max_dimensions=max_dimensions)
        fields = [Field(measure.name, "measure", measure.format) for measure in (count, *asked)]
        columns = [
            *level_columns(shown_members(question, found), found.codes),
            *zip(fields, found.values, strict=True),
            rolled_up_column(question, found.codes),
        ]
    return result_of(columns, [*question.lines.notes, *found.notes])
