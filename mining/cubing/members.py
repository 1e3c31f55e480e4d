"""Numbering the members of an axis in their order, as GROUP BY would tell them apart."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starlode.mining.cubing.question import Axis
from starlode.mining.cubing.search import Coded
from starlode.mining.kernels import Array
from starlode.warehouse.errors import UsageError


def number_members(axis: Axis, rows: pa.Table) -> tuple[Coded, pa.Table]:
    """Each row's member, and the keys of each member. The unknown member is the last."""
    combined = None
    for key in axis.keys:
        if pa.types.is_nested(kind := rows[key].type):
            raise UsageError(f"{axis.name} holds {kind}, where single values are needed.")
        codes, values = ranks(rows[key], axis.orders.get(key, ()))
        if combined is not None:
            codes, _ = ranks(pa.chunked_array([combined.astype(np.int64) * (len(values) + 1) + codes]))
        combined = codes
    assert combined is not None
    examples = np.zeros(combined.max(initial=-1) + 1, np.int64)  # a dictionary may have unused values
    examples[combined] = np.arange(len(combined))
    return Coded(combined, len(examples)), rows.select(axis.keys).take(examples)


def ranks(column: pa.ChunkedArray, order: tuple[str, ...] = ()) -> tuple[Array, pa.Array]:
    """Each row's place among the distinct values, and those values sorted. An empty one is just past them.

    The values listed in `order` come first.
    """
    if pa.types.is_dictionary(column.type):
        encoded = column.unify_dictionaries().combine_chunks()
        if column.type.ordered and not order:
            order = tuple(encoded.dictionary.cast(pa.string()).to_pylist())
        places, values = ranks(pa.chunked_array([encoded.dictionary]), order)
    else:
        if pa.types.is_floating(column.type):  # -0 is 0, and there is one NaN
            zero, nan = (pa.scalar(value, column.type) for value in (0.0, np.nan))
            column = pc.if_else(pc.is_nan(column), nan, pc.add(column, zero))
        if column.null_count == len(column):
            return np.zeros(len(column), np.int32), pa.array([], column.type)
        encoded = pc.dictionary_encode(column).combine_chunks()
        sorting = _sorting(encoded.dictionary, order)
        places, values = np.empty(len(sorting), np.int32), encoded.dictionary.take(sorting)
        places[sorting] = np.arange(len(sorting))
    indices = encoded.indices.cast(pa.int32()).fill_null(-1) if encoded.null_count else encoded.indices
    return np.append(places, np.int32(len(values))).take(indices.to_numpy()), values


def _sorting(values: pa.Array, order: tuple[str, ...]) -> Array:
    keys = {"listed": pc.index_in(values.cast(pa.string()), pa.array(order))} if order else {}
    keys["value"] = values
    return np.asarray(pc.sort_indices(pa.table(keys), [(name, "ascending") for name in keys]), np.int64)
