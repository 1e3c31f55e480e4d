"""The shapes in which people hold baskets, each brought to lines of a basket and an item."""

from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starlode.mining.inputs.lines import Source
from starlode.mining.inputs.table import TableSource, source_of
from starlode.warehouse.errors import UsageError

ITEM = "item"


class Shaped(NamedTuple):
    """A source, and which of its levels make baskets or entities, are items, and order events."""

    source: Source
    groups: list[str]
    items: list[str]
    time: str | None = None


def shape(data: Any, groups: list[str], items: list[str]) -> Shaped:
    """Make sense of `data`, given the levels that the user named, if any."""
    if isinstance(data, str | PathLike) and not groups and not items:
        from starlode.mining.inputs.files import is_text_file, read_lists_file

        if is_text_file(Path(data)) and (lists := read_lists_file(Path(data))):
            return lists
    if isinstance(data, list | tuple):
        data = pa.table({ITEM: _lists(data)})
    source = source_of(data)
    if not isinstance(source, TableSource):
        if not items:
            raise UsageError("Say what the items are.", hint="For example: --item product")
        return Shaped(source, groups, items)

    if not items:
        items = [column for column in source.columns if column not in map(source.column, groups)]
        if not items or (groups and len(items) > 1):
            raise UsageError(
                "Say which column holds the items.", hint=f"Use --item with: {', '.join(items)}."
            )
        if not groups and _is_one_hot(source):
            return _from_one_hot(source)
    if len(items) == 1 and source.is_list(items[0]):
        return Shaped(source.unnested(items[0]), groups or [source.list_number], items)
    return Shaped(source, groups, items)


def _lists(baskets: Any) -> pa.Array:
    if not all(isinstance(basket, list | tuple | set | frozenset | np.ndarray) for basket in baskets):
        raise UsageError("Each basket in a list of baskets must be a list of items.")
    try:
        return pa.array([list(basket) for basket in baskets], None if baskets else pa.list_(pa.string()))
    except (pa.ArrowException, OverflowError):  # items of several types
        return pa.array([[None if item is None else str(item) for item in basket] for basket in baskets])


def _is_one_hot(source: TableSource) -> bool:
    return all(map(_is_flag, source.in_memory().columns))


def _is_flag(column: pa.ChunkedArray) -> bool:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return pc.all(pc.is_in(column.drop_null(), pa.array([0, 1], column.type))).as_py() is not False
    return bool(pa.types.is_boolean(column.type))


def _from_one_hot(source: TableSource) -> Shaped:
    """A column for each item, true or 1 in the rows that hold it."""
    table = source.in_memory()
    holders = [
        np.flatnonzero(np.asarray(column.cast(pa.bool_()).fill_null(False))) for column in table.columns
    ]
    empty = np.setdiff1d(np.arange(len(table)), np.concatenate(holders))
    codes = np.repeat(np.arange(table.num_columns + 1), [*map(len, holders), len(empty)])
    items = pa.DictionaryArray.from_arrays(
        pa.array(codes, mask=codes == table.num_columns), table.column_names
    )
    lines = pa.table({"row": np.concatenate([*holders, empty]) + 1, ITEM: items})
    note = "Read each column as an item, held by the rows in which it is true or 1."
    return Shaped(TableSource(lines, (*source.notes, note)), ["row"], [ITEM])
