"""Features that are the target by another name, and so predict it without teaching anything."""

from collections.abc import Sequence

import numpy as np

from starlode.mining.observing.features import Feature
from starlode.mining.observing.values import Array

_SAME = 0.99999  # a correlation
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
    return found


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
