"""Cells that are far from what their margins predict (after Sarawagi, Agrawal and Megiddo, 1998).

A cell is expected to be the product of an effect for each of its members; or their sum, if many cells
are not positive. Medians give the first fit, as in Tukey's polish, so that an exception does not
move its own expectation.
"""

from collections.abc import Sequence

import numpy as np

from starlode.mining.analysis import listed, spoken
from starlode.mining.flagging.scores import Scores, robust_spread, usual_threshold
from starlode.mining.observing.features import Feature
from starlode.mining.observing.values import Array
from starlode.warehouse.errors import DataError

_SWEEPS = 6
_CLIPPED_AT = 2.0  # standard deviations, in the final fit
_CELLS_A_BAND = 100
_MOST_BANDS = 10


def by_margins(
    feature: Feature, axes: Sequence[Array], with_facts: int, names: Sequence[str], threshold: float | None
) -> Scores:
    """`axes` hold each cell's member of each level, as a code. The first `with_facts` cells have facts."""
    known = np.flatnonzero(feature.is_known)
    values, codes = feature.numbers[known], [np.unique(axis[known], return_inverse=True)[1] for axis in axes]
    freedom = len(values) - 1 - sum(int(axis.max()) for axis in codes)
    if freedom < 4:
        raise DataError(
            f"{len(values):,} cells are too few for their margins to predict them.",
            hint="Choose levels whose members cross, or --method zscore.",
        )
    # The offset keeps a cell near zero from lying infinitely far below its expectation.
    unit = float(np.quantile(values[known < with_facts], 0.1)) / 2
    scaled = np.arcsinh(values / unit) if unit > 0 else values
    residuals = scaled - np.median(scaled)
    for _ in range(_SWEEPS):
        for axis in codes:
            residuals -= _medians(residuals, axis)[axis]
    # The polish leaves many residuals exactly zero, which would understate the spread.
    limit = _CLIPPED_AT * np.quantile(abs(residuals), 0.85)
    for _ in range(_SWEEPS):
        for axis in codes:
            residuals -= (np.bincount(axis, residuals.clip(-limit, limit)) / np.bincount(axis))[axis]
    fitted = scaled - residuals
    spread = _spreads(residuals, fitted) * np.sqrt(len(values) / freedom)
    scores, expected = np.zeros(len(feature.numbers)), np.full(len(feature.numbers), np.nan)
    spread = np.maximum(spread, 0.01 if unit > 0 else 1e-9 * abs(values).max())
    # Cells that scatter by a share s get 1/s² facts or more by chance, and so none at most once in
    # exp(1/s²). That is about as rare as a z-score of √2/s, however far below the others zero lies.
    most = np.where((known >= with_facts) & (unit > 0), np.sqrt(2), np.inf)
    scores[known] = np.minimum(abs(residuals), most) / spread
    expected[known] = unit * np.sinh(fitted) if unit > 0 else fitted

    def reason(row: int) -> str:
        seen, usual = spoken(feature.numbers[row]), spoken(expected[row])
        state = f"is {seen}" if row < with_facts else "has no facts"
        return f"{feature.name} {state} where its {listed(names)} suggest {usual}"

    # A spread from few cells is itself uncertain.
    return Scores(
        scores, threshold or usual_threshold(len(values)) * (1.1 + 10 / freedom), reason, (), expected
    )


def _medians(values: Array, groups: Array) -> Array:
    ordered, counts = values[np.lexsort((values, groups))], np.bincount(groups)
    starts = counts.cumsum() - counts
    return np.asarray((ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2)


def _spreads(residuals: Array, fitted: Array) -> Array:
    """Each cell's, from cells of about its size: small ones scatter more, for their size."""
    bands = np.array_split(
        np.argsort(fitted, kind="stable"), np.clip(len(fitted) // _CELLS_A_BAND, 1, _MOST_BANDS)
    )
    spreads = [robust_spread(residuals[band]) if residuals[band].any() else 0 for band in bands]
    return np.asarray(np.interp(fitted, [np.median(fitted[band]) for band in bands], spreads))
