"""`gradients`: pairs of neighbouring cells between which a measure changes sharply."""

import math
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starlode.cube.bound import Measure, is_additive
from starlode.mining.cubing.cells import find_cells
from starlode.mining.cubing.lanes import as_doubles
from starlode.mining.cubing.layout import (
    check_names,
    level_columns,
    result_of,
    rolled_up_column,
    shown_members,
)
from starlode.mining.cubing.neighbours import PARENT, SIBLING, Neighbours, Pairs
from starlode.mining.cubing.request import Hierarchies, ask
from starlode.mining.inputs.lines import COUNT
from starlode.mining.inputs.table import Names
from starlode.mining.kernels import Array
from starlode.mining.thresholds import MAX_RESULTS, Share, Threshold, check_positive
from starlode.warehouse.connection import reading
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.results.result import Field, Result
from starlode.warehouse.text import counted

DEFAULT_SUPPORT = "1%"

_KINDS = {PARENT: (PARENT,), SIBLING: (SIBLING,), "both": (PARENT, SIBLING)}
_OTHER = "neighbour_"
_MOST_RATIO = 1e12
_FEW = 100_000  # pairs that are quicker to sort than to count again


def gradients(
    data: Any,
    measure: str,
    *,
    by: Names | None = None,
    hierarchy: Hierarchies | None = None,
    where: Names | None = None,
    min_count: int | None = None,
    min_support: Share | None = None,
    having: Names | None = None,
    min_ratio: float = 2,
    compare: Literal["parent", "sibling", "both"] | None = None,
    max_dimensions: int | None = None,
    top: int | None = None,
    max_results: int = MAX_RESULTS,
) -> Result:
    """Pairs of cells one step apart in which `measure` differs by `min_ratio` times or more, sharpest first.

    Both cells are cells of the iceberg cube with the same options; with no threshold, each must hold
    1% of the facts. A cell's `parent` rolls up one of its levels, and a `sibling` has another member
    there. By default a sum or count, which shrinks in any drill-down, is compared with siblings only.
    """
    check_positive(max_dimensions=max_dimensions, top=top)
    if not 1 < min_ratio < math.inf:
        raise UsageError(
            f"{min_ratio} is not a number above 1.",
            hint="1.5 means half as much again.",
            location="--min-ratio",
        )
    if compare is not None and compare not in _KINDS:
        raise UsageError(f"Cannot compare with {compare!r}.", hint=suggest(str(compare), _KINDS))
    notes = []
    if min_count is None and min_support is None:
        min_support = DEFAULT_SUPPORT
        notes.append(
            f"Compared the cells that hold {DEFAULT_SUPPORT} of the facts; --min-count sets another size."
        )
    threshold = Threshold.of(min_support, min_count, None, max_results)
    with reading():
        question = ask(data, [measure], by, hierarchy, where, having)
        if len(question.measures) != 1:
            raise UsageError("Gradients are of one measure.")
        compared, count = question.measures[0], Measure(COUNT, question.count, "integer")
        shown = (
            [count]
            if (compared.name.casefold(), compared.value) == (COUNT, count.value)
            else [count, compared]
        )
        names = [prefix + own.name for prefix in ("", _OTHER) for own in shown]
        check_names(question, [*names, "differs_in", "relation", "neighbour", "change"])
        found = find_cells(question, threshold, max_dimensions=max_dimensions)
        members = shown_members(question, found)
    values = as_doubles(found.values[1])
    if values is None:
        raise UsageError(f"{compared.name} is not a number, so it has no gradients.")
    kinds = _KINDS[compare or (SIBLING if is_additive(compared.value) else "both")]
    pairs = _pairs(Neighbours(found.codes, question.dimensions, values, kinds), min_ratio, top, max_results)

    if len(values) and not len(pairs.cells):
        notes.append(f"No neighbours differ {min_ratio:g} times; try a lower --min-ratio or --min-count.")
    codes = [column[pairs.cells] for column in found.codes]
    others = _neighbours_members(pairs, found.codes)
    ours, theirs = values[pairs.cells], values[pairs.neighbours]
    change = (ours - theirs) / np.where(theirs == 0, 1, np.abs(theirs))
    own, other = (
        [
            (Field(prefix + m.name, "measure", m.format), column.take(cells))
            for m, column in zip(shown, found.values, strict=False)
        ]
        for prefix, cells in (("", pairs.cells), (_OTHER, pairs.neighbours))
    )
    columns = [
        *level_columns(members, codes),
        *own,
        (Field("differs_in"), pa.array([axis.name for axis in question.axes]).take(pairs.levels)),
        (Field("relation"), pc.if_else(others < 0, PARENT, SIBLING)),
        (Field("neighbour"), _labels(members, pairs.levels, others)),
        *other,
        (Field("change", "measure", "percent"), pa.array(change, mask=theirs == 0)),
        rolled_up_column(question, codes),
    ]
    return result_of(columns, [*question.lines.notes, *notes, *found.notes])


def _pairs(neighbours: Neighbours, ratio: float, top: int | None, limit: int) -> Pairs:
    """The sharpest pairs are among those of any higher ratio that gives as many."""
    count, enough = neighbours.count(ratio), ratio
    too_sharp = _MOST_RATIO
    while top is not None and count > min(_FEW + top, limit) and too_sharp > enough * 1.001:
        middle = math.sqrt(enough * too_sharp)
        if (fewer := neighbours.count(middle)) >= top:
            enough, count = middle, fewer
        else:
            too_sharp = middle
    if count <= limit:
        return neighbours.pairs(enough, top)
    raise UsageError(
        f"There are {counted(count, 'pair')} of cells, which is past the limit of {limit:,}.",
        hint=f"Raise --min-count, --min-ratio or --max-results{'' if top else ', or ask for the --top few'}.",
    )


def _neighbours_members(pairs: Pairs, codes: list[Array]) -> Array:
    """In the level where each differs from its cell; -1 in a parent."""
    members = np.empty(len(pairs.cells), np.int64)
    for level, column in enumerate(codes):
        differing = pairs.levels == level
        members[differing] = column[pairs.neighbours[differing]]
    return members


def _labels(shown: list[pa.Table], levels: Array, members: Array) -> pa.ChunkedArray:
    labels = pa.chunked_array(
        [chunk for table in shown for chunk in table[0].cast(pa.string()).chunks], pa.string()
    )
    starts = np.cumsum([0, *map(len, shown)])
    return labels.take(pa.array(starts[levels] + members, mask=members < 0))
