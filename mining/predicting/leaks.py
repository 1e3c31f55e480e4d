"""Features that are the target by another name, and so predict it without teaching anything."""

from collections.abc import Callable, Sequence

import numpy as np

from starlode.mining.observing.features import Feature
from starlode.mining.observing.values import Array

_SAME = 0.99999  # a correlation
_ROUNDING = 1e-3  # of the target's standard deviation
_ROWS_TRIED = 5_000


def leaks(target: Feature, features: Sequence[Feature], rows: Array, *, is_class: bool) -> dict[str, str]:
    """Each such feature, with the reason. `rows` are those whose target is known."""
    found: dict[str, str] = {}
    wanted = target.attribute.made_of
    parts = [feature for feature in features if feature.attribute.made_of & wanted]
    if wanted and wanted <= {leaf for feature in parts for leaf in feature.attribute.made_of}:
        found |= {feature.name: f"shares its formula with {target.name}" for feature in parts}
    some = rows[:: max(1, len(rows) // _ROWS_TRIED)]
    for feature in features:
        if set(target.attribute.columns) <= set(feature.attribute.columns):
            found[feature.name] = f"rolls up to {target.name}"
        elif _mirrors(target, feature, some, is_class) and _mirrors(target, feature, rows, is_class):
            found[feature.name] = f"is {target.name} by another name"
    numbers = [] if is_class else [f for f in features if f.attribute.is_number and f.name not in found]
    while terms := _terms(target, numbers, some, np.nan_to_num) or _terms(target, numbers, some, _logarithms):
        found |= {feature.name: f"is a term of {target.name}" for feature in terms}
        numbers = [feature for feature in numbers if feature.name not in found]
    return found


def _terms(
    target: Feature, features: Sequence[Feature], rows: Array, scale: Callable[[Array], Array]
) -> list[Feature]:
    """The features of which the target is the plain sum or difference, on some `scale` and but for rounding.

    Other coefficients are something to learn, however well they fit.
    """
    from scipy.linalg import lstsq, qr

    if len(features) < 2:
        return []
    wanted, matrix = scale(target.numbers[rows]), np.column_stack([scale(f.numbers[rows]) for f in features])
    is_usable = np.isfinite(wanted)
    wanted, matrix = wanted[is_usable], np.nan_to_num(matrix[is_usable], neginf=0)
    if len(wanted) < 2 * len(features) or not wanted.std():
        return []
    sizes, slack = np.linalg.norm(matrix, axis=0), _ROUNDING * wanted.std()
    unit = matrix / np.where(sizes > 0, sizes, 1)
    # Where features are sums of each other, only independent ones have coefficients that mean something.
    triangle, order = qr(unit, mode="r", pivoting=True)
    used = np.sort(order[abs(triangle.diagonal()) > _ROUNDING])
    coefficients = lstsq(unit[:, used], wanted)[0] / sizes[used]
    signs = np.where(abs(abs(coefficients) - 1) < 0.1, np.sign(coefficients), 0)
    if np.sqrt(np.mean((wanted - matrix[:, used] @ signs) ** 2)) > slack:
        return []
    return [features[place] for place in used[signs != 0]]


def _logarithms(values: Array) -> Array:
    """On this scale a product or quotient is a sum."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(abs(values)))


def _mirrors(target: Feature, feature: Feature, rows: Array, is_class: bool) -> bool:
    """Whether each value of the one goes with one of the other: in the same order, if they are numbers."""
    rows = rows[feature.is_known[rows]]
    values = [
        (each.numbers if each.attribute.is_number else each.members.codes)[rows] for each in (target, feature)
    ]
    ours, theirs = (np.unique(column, return_inverse=True)[1] for column in values)
    if len(rows) < 3 or not ours.max() or not theirs.max():
        return False
    if not is_class and feature.attribute.is_number:
        return any(abs(np.corrcoef(*pair)[0, 1]) > _SAME for pair in (values, (ours, theirs)))
    return bool(ours.max() == theirs.max() == len(np.unique(ours * (theirs.max() + 1) + theirs)) - 1)
