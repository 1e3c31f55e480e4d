"""Numbering the distinct values of Arrow columns.

Every value becomes a 64-bit key, and one hash table numbers the keys. That is several times quicker than
Arrow's own dictionary encoding where there are millions of values. The key of a text is its hash, so
afterwards each text is compared with the first that has its number.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starlode.mining.intrinsics import lesser, prefetch
from starlode.mining.kernels import Array, allocate, kernel, on_all_cores, spans, step
from starlode.warehouse.errors import UsageError

MISSING = -1

_SLOT = np.dtype([("key", np.int64), ("number", np.int64)])  # one more than the key's code; 0 while empty
_FIRST_BITS = 12  # of a place in the table
_NARROW = 1 << 16  # a range of keys is narrow if it exceeds their number by less
_ROWS_AHEAD = 16  # whose slots are on their way from memory
_ROWS_A_PIECE = 1 << 18
_ODD_MULTIPLIER = -0x61C8864680B583EB  # 2^64 over the golden ratio


class Codes(NamedTuple):
    """A number from 0 for each distinct value, in order of first appearance."""

    rows: Array  # each row's code, or MISSING
    firsts: Array  # each code's first row

    @property
    def distinct(self) -> int:
        return len(self.firsts)

    def without(self, unwanted: Array) -> "Codes":
        """The same, with the codes for which `unwanted` is true made MISSING."""
        if not unwanted.any():
            return self
        targets = np.append(np.where(unwanted, MISSING, np.cumsum(~unwanted) - 1), MISSING).astype(np.int32)
        return Codes(recode(self.rows, targets), self.firsts[~unwanted])


def encode(column: pa.ChunkedArray, name: str) -> Codes:
    """Number a column's values. An empty, blank or NaN one is MISSING."""
    kind = column.type
    if pa.types.is_nested(kind):
        raise UsageError(f"The column {name!r} holds {kind}, where single values are needed.")
    if len(column) == column.null_count:
        return Codes(np.full(len(column), MISSING, np.int32), np.empty(0, np.int64))
    if pa.types.is_dictionary(kind):
        unified = column.unify_dictionaries().combine_chunks()
        members = encode(pa.chunked_array([unified.dictionary]), name)  # it may hold a value twice
        keys = np.append(members.rows, MISSING).take(unified.indices.cast(pa.int64()).fill_null(MISSING))
        codes = _number(keys)
        return codes.without(keys[codes.firsts] == MISSING)
    if pa.types.is_floating(kind):
        values = pc.add(column.cast(pa.float64()), 0.0).to_numpy()  # -0 is 0, and an empty value NaN
        codes = _number(values.view(np.int64))
        return codes.without(np.isnan(values[codes.firsts]))
    if not pa.types.is_primitive(kind):
        return _number_texts(column)
    keys = _integers(pc.drop_null(column))
    return _spread(_number(keys), np.asarray(pc.is_valid(column))) if column.null_count else _number(keys)


def combine(parts: Sequence[Codes], known: Array) -> Codes:
    """Number the combinations of `parts`, in which MISSING is a value, in the rows that are `known`."""
    combined = parts[0].rows[known]
    for part in parts[1:-1]:
        combined = _number(_pairs(combined, part.rows[known])).rows
    return _spread(_number(_pairs(combined, parts[-1].rows[known])), known)


def recode(codes: Array, targets: Array) -> Array:
    """Replace each code by its target, in place. The last target is that of MISSING."""
    on_all_cores(lambda span: _recode(codes[slice(*span)], targets), spans(len(codes), least=_ROWS_A_PIECE))
    return codes


@kernel
def _recode(codes: Array, targets: Array) -> None:
    for row in range(len(codes)):
        codes[row] = targets[codes[row]]


def _pairs(left: Array, right: Array) -> Array:
    return np.asarray((left.astype(np.int64) << 32) + right)


def _spread(codes: Codes, known: Array) -> Codes:
    """The codes of the `known` rows, as codes of all."""
    rows = np.full(len(known), MISSING, np.int32)
    rows[known] = codes.rows
    return Codes(rows, np.flatnonzero(known)[codes.firsts])


def _integers(column: pa.ChunkedArray) -> Array:
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
    return np.asarray(column.to_numpy())


def _number_texts(column: pa.ChunkedArray) -> Codes:
    if column.type not in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        column = column.cast(pa.large_string() if pa.types.is_decimal(column.type) else pa.large_binary())
    column = column.fill_null("") if column.null_count else column
    starts = range(0, len(column), _ROWS_A_PIECE)
    hashes = allocate(len(column), np.int64)

    def hash_piece(start: int) -> None:
        texts = column.slice(start, _ROWS_A_PIECE).cast(pa.large_binary()).combine_chunks()
        _, offsets, data = texts.buffers()
        ends = _read_only(np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset))
        octets = _read_only(np.frombuffer(data if data.size > 8 else data.to_pybytes().ljust(9), np.uint8))
        words = np.ndarray(len(octets) - 7, np.int64, octets, strides=(1,))  # one at every byte
        _hash(ends, octets, words, hashes[start:])

    on_all_cores(hash_piece, starts)
    codes = _number(hashes, scattered=True)
    members = take_ascending(column, codes.firsts)

    def is_right(start: int) -> bool:
        named = members.take(codes.rows[start : start + _ROWS_A_PIECE])
        return bool(pc.all(pc.equal(named, column.slice(start, _ROWS_A_PIECE))).as_py())

    if not all(on_all_cores(is_right, starts)):
        codes = _number(np.asarray(column.combine_chunks().dictionary_encode().indices))
        members = take_ascending(column, codes.firsts)
    blank = pc.equal(pc.binary_length(members), 0)
    if members.type in (pa.string(), pa.large_string()):
        blank = pc.or_(blank, pc.utf8_is_space(members))
    return codes.without(np.asarray(blank))


def take_ascending(column: pa.ChunkedArray, rows: Array) -> pa.Array:
    """The values at `rows`, which ascend. Arrow's `take` would first copy the whole column into one piece."""
    if column.num_chunks == 1:
        return column.chunk(0).take(rows)
    chosen = np.zeros(len(column), bool)
    chosen[rows] = True
    return column.filter(pa.array(chosen)).combine_chunks()


def _read_only(array: Array) -> Array:
    """numba compiles a kernel anew for each type of array, and to it a read-only array is another type."""
    view = array.view()
    view.flags.writeable = False
    return view


def _number(keys: Array, *, scattered: bool = False) -> Codes:
    """Keys of a narrow range each have a slot of their own, unless they are known to be `scattered`.

    A table that proves too small is given up for a larger one, which costs less than growing it would.
    """
    keys, codes = _read_only(keys.astype(np.int64, copy=False)), allocate(len(keys), np.int32)
    bits, multiplier = _FIRST_BITS, _ODD_MULTIPLIER
    if not scattered and len(keys) and (span := int(keys.max()) - int(keys.min())) < len(keys) + _NARROW:
        bits = max(2, span.bit_length())
        multiplier = 1 << (64 - bits)  # a key's place is then its lowest bits
    while True:
        firsts = allocate(5 << bits >> 3 if multiplier == _ODD_MULTIPLIER else 1 << bits, np.int64)
        done, distinct = _insert(
            keys, allocate(1 << bits, _SLOT, zeroed=True), multiplier, 64 - bits, codes, firsts
        )
        if done == len(keys):
            return Codes(codes, firsts[:distinct])
        bits += 2 if done > len(keys) // 64 else 3


@kernel
def _insert(
    keys: Array, slots: Array, multiplier: int, shift: int, codes: Array, firsts: Array
) -> tuple[int, int]:
    """Give the keys their `codes` until `firsts` is full. Returns the rows done and the codes given."""
    distinct = 0
    for row in range(len(keys)):
        if multiplier == _ODD_MULTIPLIER:
            prefetch(
                slots, _home(keys[np.uint64(lesser(row + _ROWS_AHEAD, len(keys) - 1))], multiplier, shift)
            )
        key = keys[row]
        place = _home(key, multiplier, shift)
        while slots[place].key != key and slots[place].number:
            place = (place + np.uint64(1)) & np.uint64(len(slots) - 1)
        if not slots[place].number:
            if distinct == len(firsts):
                return row, distinct
            firsts[distinct] = row
            distinct += 1
            slots[place].key, slots[place].number = key, distinct
        codes[row] = slots[place].number - 1
    return len(keys), distinct


@step
def _home(key: int, multiplier: int, shift: int) -> np.uint64:
    return np.uint64(key * multiplier) >> np.uint64(shift)


@kernel
def _hash(ends: Array, octets: Array, words: Array, hashes: Array) -> None:
    for row in range(len(ends) - 1):
        start, end = ends[row], ends[row + 1]
        hashed = end - start
        if end - start < 8:
            for place in range(start, end):
                hashed = hashed << 8 | octets[np.uint64(place)]
        else:
            for place in range(start, end, 8):
                hashed = (hashed ^ words[np.uint64(lesser(place, end - 8))]) * _ODD_MULTIPLIER
                hashed ^= np.int64(np.uint64(hashed) >> np.uint64(31))
        hashes[row] = hashed
