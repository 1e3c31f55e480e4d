"""The centre, spread and shape of one attribute."""

import math
from dataclasses import dataclass, field

import numpy as np

from starlode.mining.analysis import spoken
from starlode.mining.observing.attributes import Attribute, Observations
from starlode.mining.observing.values import Array, Members, spoken_value

BINS = 10
TRIMMED = 0.1  # of the values, at each end

_CHUNK = 2**17  # values at a time, so that no temporary array is as long as the column

Bin = tuple[str, float | None, float | None, int]  # its name, limits and count


@dataclass(frozen=True)
class Summary:
    count: int  # of the known values
    distinct: int
    mode: str | None = None
    statistics: dict[str, float] = field(default_factory=dict)
    bins: tuple[Bin, ...] = ()
    words: str | None = None  # what a statistic would say, were the values numbers


def summarise_members(attribute: Attribute, members: Members, counts: Array) -> Summary:
    known = counts[:-1].astype(np.int64)
    if not known.any():
        return Summary(0, 0)
    words, shown = None, np.argsort(-known, kind="stable")[:BINS]
    if attribute.kind == "ordinal":
        words = f"median {members.name(int(np.searchsorted(known.cumsum(), known.sum() / 2)))}"
        shown = np.arange(len(known)) if len(known) <= 3 * BINS else np.sort(shown)
    bins = tuple((members.name(code), None, None, int(known[code])) for code in shown)
    return Summary(int(known.sum()), len(known), members.name(int(known.argmax())), {}, bins, words)


def summarise_numbers(rows: Observations, attribute: Attribute, at_most: int) -> Summary:
    """One sort gives all order statistics exactly, in a third of the time and memory that SQL's take."""
    values = _sorted_values(rows, attribute, at_most)
    count = len(values)
    if not count:
        return Summary(0, 0)
    distinct, mode = _runs(values)
    least, q1, median, q3, most = (_quantile(values, share) for share in (0, 0.25, 0.5, 0.75, 1))
    bins = _histogram(values, distinct, attribute.is_date)
    if attribute.is_date:
        first, middle, last, usual = (spoken_value(value, True) for value in (least, median, most, mode))
        return Summary(count, distinct, usual, {}, bins, f"{first} to {last}, median {middle}")
    mean, cut = float(values.mean()), int(count * TRIMMED)
    squares = cubes = 0.0
    for start in range(0, count if distinct > 1 else 0, _CHUNK):
        deviations = values[start : start + _CHUNK] - mean
        powers = deviations * deviations
        squares, cubes = squares + powers.sum(), cubes + (powers * deviations).sum()
    variance = squares / (count - 1) if count > 1 else math.nan
    has_skew = count > 2 and variance > 0
    statistics = {
        "mean": mean,
        "trimmed_mean": float(values[cut : count - cut].mean()),
        "min": least,
        "q1": q1,
        "median": median,
        "q3": q3,
        "max": most,
        "iqr": q3 - q1,
        "variance": float(variance),
        "stddev": math.sqrt(variance),
        "skew": float(count * cubes / ((count - 1) * (count - 2) * variance**1.5)) if has_skew else math.nan,
    }
    return Summary(count, distinct, f"{mode:.15g}" if distinct < count else None, statistics, bins)


def _sorted_values(rows: Observations, attribute: Attribute, at_most: int) -> Array:
    values, filled = np.empty(at_most), 0
    for batch in rows.select([attribute], attribute.as_number).to_arrow_table().to_batches():
        known = batch.column(0).drop_null().to_numpy()
        values[filled : filled + len(known)] = known
        filled += len(known)
    values = values[:filled]
    values.sort()
    return values


def _runs(values: Array) -> tuple[int, float]:
    """The number of distinct values, and the least of the most common."""
    distinct, longest, mode, start = 0, 0, values[0], 0
    while start < len(values):
        # A chunk is drawn out to the end of its last run.
        end = int(np.searchsorted(values, values[min(start + _CHUNK, len(values)) - 1], "right"))
        chunk = values[start : min(end, start + _CHUNK)]
        starts = np.concatenate([[0], np.flatnonzero(chunk[1:] != chunk[:-1]) + 1])
        lengths = np.diff(starts, append=end - start)
        if lengths.max() > longest:
            longest, mode = lengths.max(), chunk[starts[lengths.argmax()]]
        distinct, start = distinct + len(starts), end
    return distinct, float(mode)


def _quantile(values: Array, share: float) -> float:
    place = share * (len(values) - 1)
    low, high = values[math.floor(place)], values[math.ceil(place)]
    return float(low + (high - low) * (place % 1))


def _histogram(values: Array, distinct: int, is_date: bool) -> tuple[Bin, ...]:
    """Bins of equal width, each with its lower limit and the last with both."""
    edges = np.linspace(values[0], values[-1], min(distinct, BINS) + 1)
    counts = np.diff(np.searchsorted(values, edges[:-1]), append=len(values))
    names = [spoken_value(edge, True) if is_date else spoken(edge) for edge in edges]
    limits = [None] * len(edges) if is_date else edges.tolist()
    return tuple(
        (f"{names[n]} to {names[n + 1]}", limits[n], limits[n + 1], int(count))
        for n, count in enumerate(counts)
    )
