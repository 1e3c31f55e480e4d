"""`outliers`: unusual rows, members or cells, each with its reason."""

import math
from typing import Any

import numpy as np

from starlode.mining.analysis import Analysis, Column, check_choice, check_seed, listed, number, tabulate
from starlode.mining.flagging.holes import with_holes
from starlode.mining.flagging.margins import by_margins
from starlode.mining.flagging.scores import Scores, by_forest, by_quartiles, by_z_score
from starlode.mining.inputs.table import Names, texts
from starlode.mining.observing.attributes import Attribute
from starlode.mining.observing.features import Sample
from starlode.mining.observing.space import Axis, Slice, observe, space_of
from starlode.mining.observing.values import members_of
from starlode.mining.thresholds import check_positive
from starlode.warehouse.connection import reading
from starlode.warehouse.errors import UsageError
from starlode.warehouse.progress import progress
from starlode.warehouse.results.result import Field
from starlode.warehouse.text import counted

METHODS = ("zscore", "iqr", "forest", "margins")

_LEAST_ROWS = 5


def outliers(
    data: Any,
    /,
    *features: str,
    by: Names = (),
    where: Names = (),
    method: str | None = None,
    threshold: float | None = None,
    top: int | None = None,
    seed: int | None = None,
) -> Analysis:
    """The rows that score above `threshold`, the most unusual first.

    Args:
        data: As for `profile`, like `by` and `where`.
        features: The numbers to judge the rows by; by default all their amounts.
        method: `zscore`, from the median and its absolute deviation; `iqr`, Tukey's fences; `forest`, an
            isolation forest; or `margins`, the default for one feature by several levels.
        threshold: By default 3.5 or, among many values, what chance would seldom reach; 1.5 for `iqr`,
            and 0.75 for `forest`.
        top: Only so many.
        seed: Of the forest; by default 0.
    """
    check_choice("--method", method, METHODS)
    check_positive(top=top)
    check_seed(seed or 0)
    if seed is not None and method != "forest":
        raise UsageError(
            "Only a forest makes random choices.", hint="Add --method forest.", location="--seed"
        )
    if threshold is not None and not 0 < threshold < math.inf:
        raise UsageError(f"{threshold} is not a number above 0.", location="--threshold")
    names, levels = texts(features), texts(by)
    with reading(), progress("Looking for outliers"):
        space = space_of(data)
        rows = observe(space, names, levels, Slice.of(where), rest=not names, identify=True)
        if names and (others := [each.name for each in rows.attributes if not each.is_number]):
            raise UsageError(
                f"Only numbers can be outliers, and not {listed(others)}.", hint="Give a level to --by."
            )
        sample = Sample.of(rows if names else rows.amounts(), at_least=_LEAST_ROWS)
        sample = sample.using([each for each in sample.features if each.attribute.is_number])
        method = method or ("margins" if len(levels) > 1 and len(names) == 1 else "zscore")
        if method == "margins":
            sample, scores = _of_cells(sample, levels, space.axis(levels), threshold)
        elif method == "forest":
            scores = by_forest(sample.features, threshold, seed or 0)
        else:
            scores = (by_quartiles if method == "iqr" else by_z_score)(sample.features, threshold)
        flagged = np.flatnonzero(scores.values > scores.threshold)
        shown = flagged[np.argsort(-scores.values[flagged], kind="stable")][:top]
        columns: list[Column] = [(field, values.take(shown)) for field, values in sample.columns()]
        if scores.expected is not None:
            columns.append((number("expected", sample.features[0].attribute.format), scores.expected[shown]))
        columns.append((number("score", "0.00"), scores.values[shown]))
        columns.append((Field("reason"), [scores.reason(row) for row in shown]))
    found = f"{len(flagged):,} of {counted(len(sample), rows.noun)}"
    notes = [*sample.notes, *scores.notes, f"{found} scored above {scores.threshold:.3g} ({method})."]
    used = [each.name for each in sample.features]
    return Analysis("outliers", {"outliers": lambda: tabulate(columns)}, None, notes, features=used)


def _of_cells(
    sample: Sample, levels: tuple[str, ...], axis: Axis, threshold: float | None
) -> tuple[Sample, Scores]:
    """The sample grows by the cells that have no facts and should."""
    if len(levels) < 2 or len(sample.features) != 1:
        raise UsageError(
            "Margins predict one measure by two levels or more.",
            hint="For example: revenue --by product.category --by date.month",
        )
    members = [
        Attribute(name, keys, "nominal", is_labelled=True)
        for name, keys in zip(levels, axis.paths, strict=True)
    ]
    axes, cells = [members_of(sample.table, each).codes for each in members], len(sample)
    if sample.features[0].attribute.is_flow:
        sample, axes = with_holes(sample, axes)
    return sample, by_margins(sample.features[0], axes, cells, levels, threshold)
