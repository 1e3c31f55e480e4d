"""Cells without facts among members that have facts nearly everywhere else: a shop's missing month."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from starlode.mining.observing.features import Feature, Sample
from starlode.mining.observing.values import Array

_FILLED = 0.8  # of a member's other cells. With fewer, an empty one is no surprise.


def with_holes(sample: Sample, axes: Sequence[Array]) -> tuple[Sample, list[Array]]:
    """The cells, then the holes with 0 for the one feature. `axes` hold each cell's members, as codes."""
    [feature] = sample.features
    holes = _holes(axes)
    if not len(holes[0]):
        return sample, list(axes)
    firsts = [np.unique(axis, return_index=True)[1] for axis in axes]  # a cell of each member

    def in_holes(name: str) -> pa.ChunkedArray | pa.Array:
        column = sample.table[name]
        if name == feature.attribute.column:
            return pa.repeat(pa.scalar(0, column.type), len(holes[0]))
        # Any other column is a key or the label of one level, and so is the same in all of a member's cells.
        for cells, axis, members in zip(firsts, axes, holes, strict=True):
            if column.take(cells[axis]).equals(column):
                return column.take(cells[members])
        return pa.nulls(len(holes[0]), column.type)

    added = pa.table([in_holes(name) for name in sample.table.column_names], schema=sample.table.schema)
    table = pa.concat_tables([sample.table, added])
    filled = replace(sample, table=table, features=(Feature(feature.attribute, table),))
    return filled, [np.concatenate(pair) for pair in zip(axes, holes, strict=True)]


def _holes(axes: Sequence[Array]) -> list[Array]:
    """Each level's member in each hole. Only full members are crossed, so a sparse cube costs nothing."""
    counts = [np.bincount(axis) for axis in axes]
    every = np.prod([len(count) for count in counts], dtype=float)
    is_full = [count >= _FILLED * (every / len(count) - 1) for count in counts]
    is_hole = np.ones([np.count_nonzero(full) for full in is_full], bool)
    among = np.all([full[axis] for full, axis in zip(is_full, axes, strict=True)], axis=0)
    is_hole[tuple(full.cumsum()[axis[among]] - 1 for full, axis in zip(is_full, axes, strict=True))] = False
    return [np.flatnonzero(full)[places] for full, places in zip(is_full, is_hole.nonzero(), strict=True)]
