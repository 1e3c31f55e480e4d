"""Checks that the keys of a `clean` section fit together."""

import math
from itertools import pairwise

from starlode.warehouse.model.cleaning import Bands, Cleaning, Fill, Outliers
from starlode.warehouse.model.model import Place
from starlode.warehouse.model.problems import Problems


def check_cleaning(cleaning: Cleaning, place: Place, problems: Problems) -> None:
    if problems.within(place):
        return
    if cleaning.unpivot and bool(cleaning.unpivot.columns) == bool(cleaning.unpivot.keep):
        problems.add((*place, "unpivot"), "`unpivot` needs exactly one of `columns` and `keep`.")
    for name, rules in cleaning.columns.items():
        at = (*place, "columns", name)
        if rules.outliers:
            _check_outliers(rules.outliers, (*at, "outliers"), problems)
        if rules.fill:
            _check_fill(rules.fill, (*at, "fill"), problems)
        if rules.bands:
            _check_bands(rules.bands, (*at, "bands"), problems)


def _check_outliers(rule: Outliers, place: Place, problems: Problems) -> None:
    fences = [fence for fence in (rule.min, rule.max) if fence is not None]
    if fences and (rule.factor or (*place, "method") in problems.lines):
        problems.add(place, "Give the fences with `min` and `max`, or fit them with `method` and `factor`.")
    elif not all(map(math.isfinite, [*fences, rule.factor or 0])):
        problems.add(place, "`min`, `max` and `factor` must be finite numbers.")
    elif fences != sorted(fences):
        problems.add(place, "`min` is greater than `max`.")


def _check_fill(rule: Fill, place: Place, problems: Problems) -> None:
    if (rule.method is None) == (rule.value is None):
        problems.add(place, "`fill` needs exactly one of `method` and `value`.")
    elif rule.within and not rule.method:
        problems.add((*place, "within"), "A constant is the same in every group.", "Remove `within`.")


def _check_bands(rule: Bands, place: Place, problems: Problems) -> None:
    count = rule.bins or len(rule.edges) + 1
    if bool(rule.bins) == bool(rule.edges):
        problems.add(place, "`bands` needs exactly one of `bins` and `edges`.")
    elif rule.edges and (*place, "method") in problems.lines:
        problems.add((*place, "method"), "Given edges need no `method`.", "Remove the key.")
    elif not all(map(math.isfinite, rule.edges)) or any(low >= high for low, high in pairwise(rule.edges)):
        problems.add((*place, "edges"), "Edges must be finite numbers, each greater than the one before.")
    elif rule.labels and len(rule.labels) != count:
        problems.add((*place, "labels"), f"There are {count} bands, but {len(rule.labels)} labels.")
