"""One series' forecast: its season is taken out, the rest is smoothed exponentially, and the season put back.

Fitting the season apart keeps a year of 52 weeks as quick as one of four quarters.
"""

import math
import warnings
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from starlode.mining.observing.values import Array

_CHANCE_OF_SEASON = 0.01  # that one is found in noise
_LEAST_FOR_A_TREND = 8


@dataclass(frozen=True)
class Fit:
    """`trend` and `season` cover the past and the future, and add up to what is expected of a period."""

    trend: Array
    season: Array
    forecast: Array
    lower: Array
    upper: Array
    model: str


@dataclass(frozen=True)
class _Season:
    effects: Array  # for each period of the cycle
    is_factor: bool
    error: float  # the variance of the series without it


def fit(values: Array, cycle: int, horizon: int, coverage: float) -> Fit:
    """Periods of the cycle that are always zero, as the days on which a shop is shut, stay zero."""
    count = len(values)
    is_open = np.array(
        [values[place::cycle].any() for place in range(cycle)] if count >= 4 * cycle else [True]
    )
    if is_open.all() or is_open.sum() < cycle / 2:
        return _fit(values, cycle, horizon, coverage)
    held = np.resize(is_open, count + horizon + cycle)
    inner = _fit(values[held[:count]], int(is_open.sum()), int(held[count:].sum()), coverage)
    latest = np.maximum(held.cumsum() - 1, 0)[: count + horizon]  # each period's place among the open ones
    held, ahead = held[: count + horizon], np.maximum(latest[count:] - held[:count].sum(), 0)
    trend = inner.trend[latest]
    forecast, lower, upper = (
        line[ahead] * held[count:] for line in (inner.forecast, inner.lower, inner.upper)
    )
    model = f"{inner.model}, with {cycle - is_open.sum()} in {cycle} always zero"
    return Fit(trend, np.where(held, inner.season[latest], -trend), forecast, lower, upper, model)


def _fit(values: Array, cycle: int, horizon: int, coverage: float) -> Fit:
    count, season = len(values), _season(values, cycle)
    is_factor = season is not None and season.is_factor
    effects = np.resize(season.effects if season else [0.0], count + horizon)
    adjusted = values / effects[:count] if is_factor else values - effects[:count]
    trend, variance, model = _smooth(adjusted, horizon)
    if season:  # its effects were fitted to these values, and are themselves uncertain
        variance = variance * (count + cycle) / (count - cycle)
    reach = (
        NormalDist().inv_cdf((1 + coverage) / 2) * np.sqrt(variance) * (effects[count:] if is_factor else 1)
    )
    expected = trend * effects if is_factor else trend + effects
    band = [expected[count:] + side * reach for side in (0, -1, 1)]
    forecast, lower, upper = (np.maximum(line, 0) for line in band) if values.min() >= 0 else band
    if season:
        model += f", {'multiplicative' if is_factor else 'additive'} season of {cycle}"
    return Fit(trend, expected - trend, forecast, lower, upper, model)


def seasonal_naive(values: Array, cycle: int, horizon: int) -> Array:
    """Each period as it was a cycle before; without a whole cycle, the last value."""
    return np.resize(values[-cycle:] if len(values) >= cycle else values[-1:], horizon)


def _season(values: Array, cycle: int) -> _Season | None:
    """By classical decomposition, if an F-test finds one."""
    from scipy.special import fdtrc
    from statsmodels.tsa.seasonal import seasonal_decompose

    if cycle < 2 or len(values) < 2 * cycle:
        return None
    found = []
    for is_factor in (False, True) if values.min() > 0 else (False,):
        parts = seasonal_decompose(
            values, "mul" if is_factor else "add", period=cycle, extrapolate_trend=cycle
        )
        expected = parts.trend * parts.seasonal if is_factor else parts.trend + parts.seasonal
        within, whole = ((values - expected) ** 2).sum(), ((values - parts.trend) ** 2).sum()
        freedom = len(values) * (1 - 1 / cycle) - cycle + 1
        ratio = (whole - within) / (cycle - 1) / max(within / freedom, 1e-18 * (values @ values) + 1e-300)
        is_usable = not is_factor or (parts.trend.min() > 0 and parts.seasonal.min() > 0)
        if is_usable and fdtrc(cycle - 1, freedom, max(ratio, 0)) < _CHANCE_OF_SEASON:
            found.append(_Season(parts.seasonal[:cycle], is_factor, within))
    return min(found, key=lambda season: season.error, default=None)


def _smooth(values: Array, horizon: int) -> tuple[Array, Array, str]:
    """The level through the past and the future, the forecasts' variances, and the model's name."""
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    count, centre, scale = len(values), values.mean(), values.std()
    if scale <= 1e-12 * abs(centre):
        return np.full(count + horizon, centre), np.zeros(horizon), "constant"
    best: Any = None
    for trend in (None, "add") if count >= _LEAST_FOR_A_TREND else (None,):
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):  # of slow convergence
            result = ETSModel((values - centre) / scale, trend=trend).fit(disp=False)
        if best is None or result.bic < best.bic:
            best = result
    # Hyndman, Koehler, Ord and Snyder (2008), table 6.2: each step ahead adds a share of the error.
    alpha, beta = best.smoothing_level, best.smoothing_trend if best.trend else 0
    carried = np.concatenate([[1], (alpha + beta * np.arange(1, horizon)) ** 2]).cumsum()
    fitted = 4 if best.trend else 2
    variance = best.mse * count / (count - fitted) * (carried + 1 / count) * scale**2
    level = np.concatenate([best.level, best.forecast(horizon)]) * scale + centre
    slope = best.slope[-1] if best.trend else math.nan
    return level, variance, "rising trend" if slope > 0 else "falling trend" if slope <= 0 else "no trend"
