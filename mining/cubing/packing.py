"""Several small codes in a few 64-bit words, so that one comparison or sort covers them all."""

from collections.abc import Sequence

import numpy as np

from starlode.mining.intrinsics import empty
from starlode.mining.kernels import Array, kernel

# Where one code stands in a key: `(key[word] >> shift) & mask`.
SLOT = np.dtype([("word", np.int64), ("shift", np.int64), ("mask", np.int64)])

_BITS = 63  # the sign stays clear, so that words sort as their codes do


def slots_for(sizes: Sequence[int]) -> Array:
    """A slot for codes below each of `sizes`, the first the most significant.

    The code with all bits set is spare in every slot.
    """
    slots = np.zeros(len(sizes), SLOT)
    word, free = 0, _BITS
    for index, size in enumerate(sizes):
        bits = size.bit_length()
        if bits > free:
            word, free = word + 1, _BITS
        free -= bits
        slots[index] = word, free, (1 << bits) - 1
    return slots


def words_in(slots: Array) -> int:
    return int(slots["word"].max(initial=0)) + 1


def pack(columns: Sequence[Array], slots: Array, rows: int) -> Array:
    """The keys of `rows` rows, as one array for each word."""
    words = np.zeros((words_in(slots), rows), np.int64)
    for codes, (word, shift, _) in zip(columns, slots.tolist(), strict=True):
        _put(words[word], np.require(codes, np.int32, ["C", "W"]), shift)
    return words


def unpack(words: Array, slot: np.void) -> Array:
    """One slot's codes, with -1 for the spare one."""
    word, shift, mask = slot.tolist()
    return _get(words[word], shift, mask)


def key_order(words: Array) -> Array:
    return np.argsort(words[0]) if len(words) == 1 else np.lexsort(words[::-1])


@kernel
def _put(word: Array, codes: Array, shift: int) -> None:
    for row in range(len(word)):
        word[row] |= np.int64(codes[row]) << shift


@kernel
def _get(word: Array, shift: int, mask: int) -> Array:
    codes = empty(len(word), np.int32)
    for row in range(len(word)):
        code = (word[row] >> shift) & mask
        codes[row] = -1 if code == mask else code
    return codes
