"""A batch of rows as DataRow messages. Each step works on a whole column, in Arrow or NumPy."""

import json
import struct
import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starlode.server import types
from starlode.server.errors import SqlError, State
from starlode.server.types import Column, Type

EPOCH_DAYS = 10_957  # from 1970, where Arrow counts from, to 2000, where PostgreSQL does
EPOCH_MICROSECONDS = EPOCH_DAYS * 86_400_000_000
NEGATIVE = 0x4000  # the sign of a binary numeric

_NOTHING = pa.scalar(b"")
_ROW_HEAD = np.dtype([("kind", "S1"), ("length", ">i4"), ("columns", ">i2")])
_ARROW_TYPES = {
    types.INT2: pa.int16(),
    types.INT4: pa.int32(),
    types.INT8: pa.int64(),
    types.OID: pa.uint32(),
    types.TIMESTAMP: pa.timestamp("us"),
}
_MOST_PLAIN_PLACES = 6  # with more, Arrow writes a small decimal with an exponent


def data_rows(
    batch: pa.RecordBatch, columns: Sequence[Column], are_binary: Sequence[bool], time_zone: str
) -> memoryview:
    head = np.empty(len(batch), _ROW_HEAD)
    lengths = np.full(len(batch), 6 + 4 * len(columns), np.int32)
    parts = []
    for values, column, is_binary in zip(batch.columns, columns, are_binary, strict=True):
        encoded = _encode(values, column.type, is_binary, time_zone)
        sizes = np.diff(_offsets(encoded))
        if encoded.null_count:
            sizes[_numbers(encoded.is_null().cast(pa.int8()), np.int8) != 0] = -1
        lengths += np.maximum(sizes, 0)
        parts += [_as_bytes(sizes.astype(">i4")), encoded]
    head["kind"], head["length"], head["columns"] = b"D", lengths, len(columns)
    rows = pc.binary_join_element_wise(_as_bytes(head), *parts, _NOTHING, null_handling="replace")
    return memoryview(rows.buffers()[2]).cast("B")[: _offsets(rows)[-1]]


def _encode(values: pa.Array, type: Type, is_binary: bool, time_zone: str) -> pa.Array:
    if type is types.INT2VECTOR and not is_binary:
        return pc.binary_join(values.cast(pa.list_(pa.string())), " ").cast(pa.binary())
    if type.element:
        return _arrays(values, type.element, is_binary, time_zone)
    if type in _ARROW_TYPES and values.type != _ARROW_TYPES[type]:
        try:
            values = values.cast(_ARROW_TYPES[type], safe=type is not types.TIMESTAMP)
        except pa.ArrowInvalid:
            raise SqlError(State.NUMERIC_VALUE_OUT_OF_RANGE, f"{type.title} out of range") from None
    return (_binary(values, type) if is_binary else _text(values, type, time_zone)).cast(pa.binary())


def _text(values: pa.Array, type: Type, time_zone: str) -> pa.Array:
    match type:
        case types.BOOL:
            return pc.utf8_slice_codeunits(values.cast(pa.string()), 0, 1)
        case types.FLOAT4 | types.FLOAT8 if pc.all(pc.is_finite(values)).as_py() is False:
            text = pc.replace_substring(values.cast(pa.string()), "inf", "Infinity")
            return pc.replace_substring_regex(text, "-?nan", "NaN")
        case types.NUMERIC if getattr(values.type, "scale", 0) > _MOST_PLAIN_PLACES:
            return _each(values, lambda value: format(value, "f").encode())
        case types.DATE | types.TIME | types.TIMESTAMP | types.TIMESTAMPTZ:
            return _moments(values, type, time_zone)
        case types.INTERVAL:
            return _each(values, lambda value: _interval(*value).encode())
        case types.BYTEA:
            return _each(values, lambda value: b"\\x" + value.hex().encode())
        case types.JSON if pa.types.is_nested(values.type):
            return _each(values, lambda value: json.dumps(value, default=str, ensure_ascii=False).encode())
    return values.cast(pa.string())


def _binary(values: pa.Array, type: Type) -> pa.Array:
    match type:
        case types.BOOL:
            encoded = _as_bytes(_numbers(values.cast(pa.int8()), np.int8))
        case types.INT2 | types.INT4 | types.INT8 | types.OID | types.FLOAT4 | types.FLOAT8 | types.TIME:
            encoded = _as_bytes(_numbers(values, f"i{type.size}").byteswap())
        case types.DATE | types.TIMESTAMP | types.TIMESTAMPTZ:
            counts = _numbers(values, f"i{type.size}")
            most = np.iinfo(counts.dtype).max  # which both have for infinity
            moved = counts - (EPOCH_DAYS if type is types.DATE else EPOCH_MICROSECONDS)
            encoded = _as_bytes(np.where(abs(counts) == most, counts - (counts < 0), moved).byteswap())
        case types.NUMERIC:
            encoded = _numerics(
                _text(values, type, "UTC").cast(pa.string()), getattr(values.type, "scale", 0)
            )
        case types.INTERVAL:
            return _each(values, lambda value: struct.pack("!qii", value[2] // 1000, value[1], value[0]))
        case types.UUID:
            return _each(values, lambda value: uuid.UUID(value).bytes)
        case types.BYTEA:
            return values
        case _:
            return _text(values, type, "UTC")
    return (
        pc.if_else(values.is_valid(), encoded, pa.scalar(None, pa.binary())) if values.null_count else encoded
    )


def _numerics(text: pa.Array, scale: int) -> pa.Array:
    """A numeric is a head and its digits in base 10,000, without the zeros at either end."""
    text = text.fill_null("0")
    is_negative = _numbers(pc.starts_with(text, "-").cast(pa.int8()), np.int8)
    digits = pc.replace_substring(pc.ascii_ltrim(text, "-"), ".", "")
    after = -(-scale // 4)
    before = max(-(-(pc.max(pc.binary_length(digits)).as_py() - scale) // 4), 1)
    padded = pc.ascii_rpad(pc.ascii_lpad(digits, 4 * before + scale, "0"), 4 * (before + after), "0")
    letters = np.frombuffer(padded.buffers()[2], np.uint8, len(text) * 4 * (before + after))
    groups = (letters.reshape(len(text), -1, 4) - ord("0")) @ np.array([1000, 100, 10, 1], np.int16)
    has_begun = np.logical_or.accumulate(groups != 0, axis=1)
    is_kept = has_begun & np.logical_or.accumulate(groups[:, ::-1] != 0, axis=1)[:, ::-1]
    counts = is_kept.sum(axis=1)
    weights = np.where(counts, has_begun.sum(axis=1) - after - 1, 0)
    head = np.stack([counts, weights, is_negative.astype(int) * NEGATIVE, np.full(len(text), scale)], axis=1)
    words = np.hstack([head, groups]).astype(">i2")[np.hstack([np.ones(head.shape, bool), is_kept])]
    return _from_buffers(np.concatenate([[0], np.cumsum(8 + 2 * counts)]), words)


def _moments(values: pa.Array, type: Type, time_zone: str) -> pa.Array:
    counts = _numbers(values, f"i{type.size}")
    is_infinite = abs(counts) == np.iinfo(counts.dtype).max
    if type is types.TIMESTAMPTZ:
        values = pc.local_timestamp(values.cast(pa.timestamp("us", time_zone)))
    text = values.cast(pa.string())
    if type is not types.DATE:
        text = pc.ascii_rtrim(pc.ascii_rtrim(text, "0"), ".")
    if type is types.TIMESTAMPTZ:
        offsets, which = np.unique((_numbers(values, np.int64) - counts) // 10**6, return_inverse=True)
        suffixes = pa.array([_offset(int(seconds)) for seconds in offsets]).take(which)
        text = pc.binary_join_element_wise(text, suffixes, "")
    if is_infinite.any():
        words = pa.array(np.where(counts > 0, "infinity", "-infinity"))
        text = pc.if_else(pc.and_(values.is_valid(), is_infinite), words, text)
    return text


def _offset(seconds: int) -> str:
    clock = f"{abs(seconds) // 3600:02}:{abs(seconds) // 60 % 60:02}:{abs(seconds) % 60:02}"
    return ("-" if seconds < 0 else "+") + clock.removesuffix(":00").removesuffix(":00")


def _interval(months: int, days: int, nanoseconds: int) -> str:
    years = int(months / 12)
    parts, follows_negative = [], False
    for count, unit in ((years, "year"), (months - 12 * years, "mon"), (days, "day")):
        if count:
            parts.append(f"{'+' if follows_negative and count > 0 else ''}{count} {unit}{'s' * (count != 1)}")
            follows_negative = count < 0
    if nanoseconds or not parts:
        seconds, fraction = divmod(abs(nanoseconds), 10**9)
        clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:09}"
        parts.append(("-" if nanoseconds < 0 else "+" * follows_negative) + clock.rstrip("0").rstrip("."))
    return " ".join(parts)


def _arrays(values: pa.Array, element: Type, is_binary: bool, time_zone: str) -> pa.Array:
    items = _encode(values.values, element, is_binary, time_zone) if len(values.values) else values.values
    lists = pa.ListArray.from_arrays(values.offsets, items)
    rows = pc.if_else(values.is_valid(), lists, pa.scalar(None, lists.type))
    return _each(rows, lambda row: _binary_array(row, element) if is_binary else _text_array(row))


def _binary_array(items: list[bytes | None], element: Type) -> bytes:
    head = struct.pack("!iii", bool(items), None in items, element.oid)
    shape = struct.pack("!ii", len(items), 1) if items else b""
    return head + shape + b"".join(b"\xff" * 4 if i is None else len(i).to_bytes(4) + i for i in items)


def _text_array(items: list[bytes | None]) -> bytes:
    def quoted(item: bytes) -> bytes:
        if item and item.upper() != b"NULL" and not set(item) & set(b'{},"\\ \t\n\r\v\f'):
            return item
        return b'"' + item.replace(b"\\", b"\\\\").replace(b'"', b'\\"') + b'"'

    return b"{" + b",".join(b"NULL" if item is None else quoted(item) for item in items) + b"}"


def _each(values: pa.Array, encode: Any) -> pa.Array:
    """Value by value, for the types that a star's columns rarely have."""
    return pa.array([None if value is None else encode(value) for value in values.to_pylist()], pa.binary())


def _numbers(values: pa.Array, dtype: Any) -> np.ndarray:
    """The values as they lie in memory; an empty one is anything."""
    return np.frombuffer(values.buffers()[1], dtype, values.offset + len(values))[values.offset :]


def _offsets(values: pa.Array) -> np.ndarray:
    return np.frombuffer(values.buffers()[1], np.int32, values.offset + len(values) + 1)[values.offset :]


def _as_bytes(numbers: np.ndarray) -> pa.Array:
    return _from_buffers(np.arange(0, numbers.nbytes + 1, numbers.itemsize), numbers)


def _from_buffers(offsets: np.ndarray, data: np.ndarray) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data.view(np.uint8))]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)
