"""k-means on scaled features, and the choice of k."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from starlode.mining.observing.features import Feature
from starlode.mining.observing.values import Array

STARTS = 10
MOST_TRIED = 8  # clusters
ROWS_TRIED = 2_000  # for choosing k, since a silhouette compares every pair

_SKEWED = 1.0
_TAILED = 0.5
_ROWS_FOR_THREADS = 50_000  # with fewer, threads only wait for each other, and for long on a busy machine
_CLEARER = 0.04  # in silhouette, than a shapeless cloud's


@dataclass(frozen=True)
class Choice:
    silhouettes: dict[int, float]
    clusters: int
    is_natural: bool  # whether they are more distinct than those cut from one cloud


def scale(features: Sequence[Feature]) -> tuple[Array, list[str]]:
    """A matrix in which each feature has a variance of 1, and the names of those that were ranked.

    Distances between skewed amounts are those of the few largest, which would each get a cluster.
    """
    columns, ranked = [], []
    for feature in features:
        if not feature.attribute.is_number:
            block = feature.members.codes[:, None] == feature.common()
            columns += list((block / np.sqrt(block.var(axis=0).sum())).T)
            continue
        values = feature.numbers
        if not feature.is_known.all():
            values = np.where(feature.is_known, values, np.nanmedian(values))
        values = _standard(values)
        squares = values * values
        skew, kurtosis = squares @ values / len(values), squares @ squares / len(values)
        # A small cluster far off skews a feature too, but leaves the kurtosis near its least, skew² + 1.
        if abs(skew) > _SKEWED and kurtosis - skew**2 - 1 > _TAILED:
            _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
            values = _standard((counts.cumsum() - counts / 2)[places])
            ranked.append(feature.name)
        columns.append(values)
    return np.column_stack(columns), ranked


def partition(points: Array, clusters: int, seed: int, starts: int = STARTS) -> Array:
    """Each point's cluster, numbered from 0 for the largest."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    with (
        threadpool_limits(1 if len(points) < _ROWS_FOR_THREADS else None),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),  # fewer points than clusters
    ):
        labels = KMeans(clusters, n_init=starts, random_state=seed).fit_predict(points)
    _, first, places, counts = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.asarray(np.argsort(np.lexsort((first, -counts)))[places])


def choose(points: Array, clusters: int | None, seed: int) -> Choice:
    generator = np.random.default_rng(seed)
    some = points[generator.permutation(len(points))[:ROWS_TRIED]]
    tried = [clusters] if clusters else range(2, min(MOST_TRIED, len(some) // 2) + 1)
    silhouettes = _silhouettes(some, tried, seed, STARTS)
    best = max(silhouettes, key=lambda count: round(silhouettes[count], 9))
    # The reference of the gap statistic: an even cloud with the points' own spread along each principal axis.
    spreads = np.linalg.svd(some - some.mean(axis=0), compute_uv=False)
    cloud = generator.uniform(size=(min(len(some), ROWS_TRIED // 4), len(spreads))) * spreads
    by_chance = _silhouettes(cloud, [best], seed, 2)[best]
    return Choice(silhouettes, best, silhouettes[best] > by_chance + _CLEARER + 0.3 / np.sqrt(len(some)))


def _silhouettes(points: Array, tried: Sequence[int], seed: int, starts: int) -> dict[int, float]:
    from sklearn.metrics import pairwise_distances, silhouette_score

    distances = pairwise_distances(points)
    found = {}
    for count in tried:
        labels = partition(points, count, seed, starts)
        is_parted = 0 < labels.max() < len(points) - 1
        found[count] = float(silhouette_score(distances, labels, metric="precomputed")) if is_parted else 0
    return found


def _standard(values: Array) -> Array:
    return np.asarray((values - values.mean()) / (values.std() or 1))
