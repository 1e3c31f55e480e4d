"""Lines as sequences: for each entity, its events in order of time, each a set of items."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starlode.mining.inputs.codes import MISSING, encode
from starlode.mining.inputs.items import Coded
from starlode.mining.inputs.lines import Level, is_numeric
from starlode.mining.kernels import Array
from starlode.mining.lists import group, starts_of
from starlode.warehouse.errors import UsageError
from starlode.warehouse.text import counted

_MICROSECONDS_A_DAY = 86_400_000_000
_PERIOD = r"^\d{4}-(\d\d|Q\d|W\d\d)$"  # months, quarters and weeks, which sort as text


@dataclass(frozen=True)
class Sequences:
    """Each item of each event once, ordered by entity, then time, then item."""

    starts: Array  # of each entity's sequence in `items`
    items: Array
    moments: Array  # for each of `items`, its event's place in `times`
    times: Array  # ascending
    unit: float | None  # of `times` that the user counts as 1; None where time has order but no distance
    counts: Array  # for each item of the catalogue, the sequences that hold it
    notes: tuple[str, ...]

    @classmethod
    def of(cls, coded: Coded, time: Level | None) -> "Sequences":
        """Without a `time`, each line is an event, in the order given."""
        entities, total, catalogue = coded.groups.rows, coded.groups.distinct, len(coded.catalogue)
        notes: tuple[str, ...] = ()
        unit: float | None
        if time is None:
            starts, rows = group(entities, np.arange(len(entities), dtype=np.int32), total)
            moments = np.full(len(entities), MISSING, np.int32)
            moments[rows] = np.arange(len(rows)) - np.repeat(starts[:-1], np.diff(starts))
            times, unit = np.arange(moments.max(initial=0) + 1, dtype=float), 1.0
        else:
            moments, times, unit = _moments(coded.table[time.keys[0]], time)
            if timeless := int(np.count_nonzero((moments == MISSING) & (entities != MISSING))):
                notes = (f"Left out {counted(timeless, 'line')} with no {time.name}.",)

        items = np.concatenate(coded.items)
        entities, moments = (np.tile(column, len(coded.items)) for column in (entities, moments))
        order = np.arange(len(items), dtype=np.int32)
        for keys, distinct in ((items, catalogue), (moments, len(times)), (entities, total)):
            order = group(keys.take(order), order, distinct).values.view(np.int32)  # a stable sort
        entities, moments, items = (column.take(order) for column in (entities, moments, items))
        is_new = np.ones(len(order), bool)
        is_new[1:] = (
            (items[1:] != items[:-1]) | (moments[1:] != moments[:-1]) | (entities[1:] != entities[:-1])
        )
        if not is_new.all():
            entities, moments, items = entities[is_new], moments[is_new], items[is_new]

        starts = starts_of(np.bincount(entities, minlength=total))
        by_item = group(items, entities, catalogue)
        is_first = np.ones(len(items), bool)
        is_first[1:] = by_item.values[1:] != by_item.values[:-1]
        is_first[by_item.starts[:-1][by_item.sizes > 0]] = True
        return cls(starts, items, moments, times, unit, by_item.sums(is_first), notes)

    @property
    def total(self) -> int:
        return len(self.starts) - 1


def _moments(column: pa.ChunkedArray, level: Level) -> tuple[Array, Array, float | None]:
    """Each line's place among the distinct times, those times as numbers, and their unit."""
    codes = encode(column, level.name)
    values = column.take(codes.firsts).combine_chunks()
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    numbers, unit = _as_numbers(values, level.name)
    times, places = np.unique(numbers, return_inverse=True)
    return np.append(places, MISSING).astype(np.int32).take(codes.rows), times, unit


def _as_numbers(values: pa.Array, name: str) -> tuple[Array, float | None]:
    kind = values.type
    if not len(values):
        return np.empty(0), 1.0
    if is_numeric(kind):
        if pa.types.is_integer(kind) and max(map(abs, pc.min_max(values).as_py().values())) >= 2**53:
            return np.asarray(pc.rank(values), float), None  # as floats, neighbours would merge
        return np.asarray(values.cast(pa.float64())), 1.0
    if kind in (pa.string(), pa.large_string()):
        if pc.all(pc.match_substring_regex(values, _PERIOD)).as_py():
            return np.asarray(pc.rank(values), float), None
        with suppress(pa.ArrowInvalid):
            values = values.cast(pa.timestamp("us"))
    if not (pa.types.is_date(values.type) or pa.types.is_timestamp(values.type)):
        raise UsageError(
            f"{name} holds values such as {values[0].as_py()!r}, which have no order in time.",
            hint="Use a date, a time or a number. Dates as text must be written like 2024-12-31.",
            location="--time",
        )
    instants = values.cast(pa.timestamp("us", getattr(values.type, "tz", None)), safe=False)
    return np.asarray(instants.cast(pa.int64()), float), _MICROSECONDS_A_DAY
