"""How unusual each row is, by each of its numbers or by all together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from starlode.mining.analysis import listed
from starlode.mining.observing.features import Feature
from starlode.mining.observing.values import Array, spoken_value

_FALSE_ALARMS = 0.05  # the chance that any of so many normal values is flagged
_LEAST_Z = 3.5
_MAD_TO_SIGMA = 1 / NormalDist().inv_cdf(0.75)
_HIGHER_QUANTILES = (0.75, 0.9, 0.95, 0.98)
_MEAN_DEVIATION_TO_SIGMA = 1.253314
_TREE_ROWS = 1024


@dataclass(frozen=True)
class Scores:
    values: Array
    threshold: float
    reason: Callable[[int], str]
    notes: tuple[str, ...] = ()
    expected: Array | None = None


def usual_threshold(count: int) -> float:
    """Among more values, larger z-scores come by chance."""
    return max(_LEAST_Z, NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / count))


def robust_spread(deviations: Array) -> float:
    """The standard deviation, from the median deviation.

    Where most are zero, as discounts are, it is the most that a higher quantile suggests, so that a
    common minority is not flagged whole. Where nearly all are, it comes from the mean deviation.
    """
    sizes = abs(deviations)
    if middle := np.median(sizes):
        return float(middle * _MAD_TO_SIGMA)
    normal = [NormalDist().inv_cdf((1 + share) / 2) for share in _HIGHER_QUANTILES]
    higher = np.quantile(sizes, _HIGHER_QUANTILES, method="lower") / normal
    return float(higher.max() or sizes.mean() * _MEAN_DEVIATION_TO_SIGMA or 1)


def by_z_score(features: Sequence[Feature], threshold: float | None) -> Scores:
    z, medians, logged = _z_scores(features)
    least = threshold or usual_threshold(z.size)

    def reason(row: int) -> str:
        return "; ".join(
            _far(features[n], row, medians[n])
            for n in np.argsort(-abs(z[:, row]), kind="stable")
            if abs(z[n, row]) > least
        )

    notes = (f"Judged {listed(logged)} on a logarithmic scale, for being skewed.",) if logged else ()
    return Scores(abs(z).max(axis=0), least, reason, notes)


def by_quartiles(features: Sequence[Feature], threshold: float | None) -> Scores:
    """Tukey's fences. The score is the distance beyond the nearer quartile, in interquartile ranges."""
    least = threshold or 1.5
    quartiles = [np.nanquantile(each.numbers, [0.25, 0.75]) for each in features]
    beyond = np.array(
        [
            np.nan_to_num(np.maximum(low - each.numbers, each.numbers - high) / ((high - low) or np.inf))
            for each, (low, high) in zip(features, quartiles, strict=True)
        ]
    )

    def reason(row: int) -> str:
        said = []
        for each, (low, high), distance in zip(features, quartiles, beyond[:, row], strict=True):
            value, reach = each.numbers[row], least * (high - low)
            side, fence = ("above", high + reach) if value > high else ("below", low - reach)
            if distance > least:
                said.append(f"{each.name} {_said(each, value)} is {side} the fence of {_said(each, fence)}")
        return "; ".join(said)

    flat = [each.name for each, (low, high) in zip(features, quartiles, strict=True) if low == high]
    notes = (f"No fences can be drawn for {listed(flat)}, whose quartiles are equal.",) if flat else ()
    return Scores(beyond.max(axis=0), least, reason, notes)


def by_forest(features: Sequence[Feature], threshold: float | None, seed: int) -> Scores:
    """An isolation forest, which also finds rows whose values are only unusual together."""
    from sklearn.ensemble import IsolationForest

    z, medians, _ = _z_scores(features)
    forest = IsolationForest(max_samples=min(_TREE_ROWS, z.shape[1]), random_state=seed).fit(z.T)

    def reason(row: int) -> str:
        furthest = np.argsort(-abs(z[:, row]), kind="stable")[:3]
        if far := [_far(features[n], row, medians[n]) for n in furthest if abs(z[n, row]) > _LEAST_Z]:
            return "; ".join(far)
        values = [
            f"{features[n].name} {_said(features[n], features[n].numbers[row])}"
            for n in furthest
            if z[n, row]
        ]
        return f"rare together: {listed(values)}"

    return Scores(-forest.score_samples(z.T), threshold or 0.75, reason)


def _z_scores(features: Sequence[Feature]) -> tuple[Array, list[float], list[str]]:
    """A row for each feature, 0 where it is empty; the medians; and the features that were compressed.

    Amounts have a long upper tail, a tenth of which would pass for outliers. The inverse hyperbolic
    sine is a logarithm that also takes zero and refunds.
    """
    rows, medians, logged = [], [], []
    for each in features:
        values = each.numbers
        low, middle, high = np.quantile(values[each.is_known], [0.1, 0.5, 0.9]).tolist()
        medians.append(middle)
        if each.attribute.kind == "ratio" and middle > 0 and high - middle > 1.5 * (middle - low):
            values, middle = np.arcsinh(4 * values / middle), float(np.arcsinh(4))
            logged.append(each.name)
        rows.append(np.nan_to_num((values - middle) / robust_spread(values[each.is_known] - middle)))
    return np.array(rows), medians, logged


def _far(feature: Feature, row: int, median: float) -> str:
    value = feature.numbers[row]
    side = "above" if value > median else "below"
    return f"{feature.name} {_said(feature, value)} is far {side} the median of {_said(feature, median)}"


def _said(feature: Feature, value: float) -> str:
    return spoken_value(value, feature.attribute.is_date)
