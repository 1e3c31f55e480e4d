"""An attribute's values in memory: as numbers, or as codes with the names of their members."""

import datetime as dt
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from starlode.cube.binding.members import UNKNOWN
from starlode.mining.analysis import spoken
from starlode.mining.observing.attributes import Attribute

Array = NDArray[Any]

_SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Members:
    """Members in their order. The unknown one has the code after the last."""

    codes: Array
    names: pa.Array
    spellings: tuple[pa.Array, pa.Array]  # each name bare and in full; which is shown depends on the others

    def __len__(self) -> int:
        return len(self.names)

    def name(self, code: int) -> str:
        return UNKNOWN if code == len(self) else str(self.names[int(code)])

    def total(self, weights: Array | None = None) -> Array:
        """For each member, and last for the unknown one."""
        return np.bincount(self.codes, weights, minlength=len(self) + 1)

    def called(self, name: str) -> Array:
        """For each member, and last for the unknown one, whether it goes by `name`."""
        is_named = pc.or_(*(pc.equal(spelling, name) for spelling in self.spellings))
        return np.append(np.asarray(is_named, bool), name == UNKNOWN)


def floats(column: pa.ChunkedArray) -> Array:
    """NaN where a value is empty or not finite. A date is its days since 1970."""
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        seconds = column.cast(pa.timestamp("s"), safe=False).cast(pa.int64())
        return floats(seconds) / _SECONDS_A_DAY
    values = np.asarray(column.cast(pa.float64(), safe=False).to_numpy())
    return np.where(np.isfinite(values), values, np.nan)


def members_of(table: pa.Table, attribute: Attribute) -> Members:
    """Members that share a name are told apart by their key or ancestors: `Richmond (Canada)`."""
    *others, own = (_tidy(table[name]) for name in attribute.columns)
    ranks = np.zeros(len(table), np.int64)
    for column in (own, *others):
        distinct = pc.unique(column).drop_null()
        distinct = distinct.take(pc.sort_indices(distinct))
        places = pc.index_in(column, distinct).fill_null(len(distinct)).to_numpy()
        ranks = ranks * (len(distinct) + 1) + places
        if column is not own:
            ranks = np.unique(ranks, return_inverse=True)[1]
    is_known = np.asarray(own.is_valid())
    for key in others if attribute.is_labelled else ():
        is_known = is_known | np.asarray(key.is_valid())
    known = np.flatnonzero(is_known)
    _, first, codes = np.unique(ranks[known], return_index=True, return_inverse=True)
    names = bare = in_full = own.take(known[first]).cast(pa.string())
    if others:
        texts = [other.take(known[first]).cast(pa.string()).fill_null(UNKNOWN) for other in others]
        detail = pc.binary_join_element_wise(*texts, ", ")
        names = bare = pc.coalesce(names, detail)
        counted = pc.value_counts(names)
        shared = counted.field("values").filter(pc.greater(counted.field("counts"), 1))
        in_full = pc.binary_join_element_wise(names, " (", detail, ")", "")
        names = pc.if_else(pc.is_in(names, shared), in_full, names)
    if attribute.order:
        stated = pc.index_in(names, pa.array(attribute.order, pa.string())).fill_null(len(attribute.order))
        order = np.argsort(stated.to_numpy(), kind="stable")
        names, bare, in_full = (spelling.take(order) for spelling in (names, bare, in_full))
        codes = np.argsort(order)[codes]
    every = np.full(len(table), len(names))
    every[known] = codes
    return Members(every, names, (bare, in_full))


def spoken_value(value: float, is_date: bool) -> str:
    with suppress(OverflowError, ValueError):
        if is_date:
            return str(dt.date(1970, 1, 1) + dt.timedelta(days=value))
    return spoken(value)


def _tidy(column: pa.ChunkedArray) -> pa.Array:
    """Blank text and NaN are empty."""
    values = column.combine_chunks()
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        return pc.if_else(pc.equal(pc.utf8_trim_whitespace(values), ""), None, values)
    if pa.types.is_floating(values.type):
        return pc.if_else(pc.is_nan(values), None, values)
    return values.cast(pa.string()) if pa.types.is_null(values.type) else values
