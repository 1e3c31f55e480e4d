"""A result as a pandas data frame."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from starlode.warehouse.results.cells import heading_paths, leading_levels, partial_headings
from starlode.warehouse.results.grid import Marker, arrange
from starlode.warehouse.results.result import PARTIAL, Result

_FLOAT_DIGITS = 15  # any decimal of so many digits reads back from a float unchanged


def data_frame(result: Result) -> pd.DataFrame:
    if result.is_cross_tab:
        return _cross_tab(result)
    table = result.to_arrow()
    frame = pd.DataFrame(dict(enumerate(map(_series, table.columns))), copy=False)
    return frame.set_axis(table.column_names, axis="columns")


def _series(column: pa.ChunkedArray) -> "pd.Series[Any]":
    if pa.types.is_decimal(column.type):
        column = _native_numbers(column)
    series: pd.Series[Any]
    if pa.types.is_integer(column.type) and column.null_count:  # by default they would become floats
        series = column.to_pandas(types_mapper=pd.ArrowDtype).convert_dtypes(dtype_backend="numpy_nullable")
    elif pa.types.is_nested(column.type):  # each value reads as a Python list, and none is made until then
        series = column.to_pandas(types_mapper=pd.ArrowDtype)
    else:
        series = column.to_pandas(date_as_object=False)
    return series


def _native_numbers(decimals: pa.ChunkedArray) -> pa.ChunkedArray:
    """Integers or floats, which all of pandas works with, unless that would change a digit."""
    largest = pc.max(pc.abs(decimals)).as_py() or Decimal(0)
    if decimals.type.scale == 0 and largest < 2**63:
        return decimals.cast(pa.int64())
    texts = decimals.cast(pa.string())  # the direct cast to a float is not always the nearest one
    if len(largest.as_tuple().digits) > _FLOAT_DIGITS:
        digits = pc.utf8_trim(pc.replace_substring_regex(texts, r"\.|E.*", ""), "-0")
        if pc.max(pc.utf8_length(digits)).as_py() > _FLOAT_DIGITS:
            return decimals
    return texts.cast(pa.float64())


def _cross_tab(result: Result) -> pd.DataFrame:
    """Row numbers are laid out in place of the values, which can then be taken with their types."""
    table = result.arrow_table()
    named = dict(zip(result.fields, table.columns, strict=True))
    values = {field: column for field, column in named.items() if field.kind in ("measure", "plain")}
    lists = [range(len(table)) if field in values else column.to_pylist() for field, column in named.items()]
    grid = arrange(result.fields, list(zip(*lists, strict=True)))
    side = leading_levels(grid)

    arrays = {field: _series(column).array for field, column in values.items()}
    for field, array in arrays.items():
        if array.dtype.kind in "iu":  # a cell may be empty
            arrays[field] = pd.array(array, dtype="Int64")
    data = {
        index: arrays[column.field].take(
            np.array([-1 if row[index] is None else row[index] for row in grid.rows]), allow_fill=True
        )
        for index, column in enumerate(grid.columns[side:], side)
    }
    frame = pd.DataFrame(data, index=range(len(grid.rows)))
    if side:
        frame.index = _index([row[:side] for row in grid.rows], [c.field.name for c in grid.columns[:side]])
    names = [level.name for level in grid.across]
    frame.columns = _index(heading_paths(grid)[side:], [*names, "measure"] if len(values) > 1 else names)
    if grid.starred:
        frame[PARTIAL] = partial_headings(grid)
    return frame


def _index(paths: Sequence[Sequence[Any]], names: list[str]) -> "pd.Index[Any]":
    labels = [tuple(str(part) if isinstance(part, Marker) else part for part in path) for path in paths]
    if len(names) == 1:
        return pd.Index([label for (label,) in labels], name=names[0])
    return pd.MultiIndex.from_tuples(labels, names=names)
