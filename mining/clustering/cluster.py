"""`cluster`: groups of rows that are alike, each described in plain terms."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from starlode.mining.analysis import (
    Analysis,
    Column,
    check_choice,
    check_seed,
    listed,
    number,
    tabulate,
    tabulate_rows,
)
from starlode.mining.clustering.kmeans import choose, partition, scale
from starlode.mining.inputs.table import Names, texts
from starlode.mining.observing.features import Feature, Sample, filling_notes
from starlode.mining.observing.space import Slice, observe, space_of
from starlode.mining.observing.values import Array, spoken_value
from starlode.warehouse.connection import reading
from starlode.warehouse.errors import UsageError
from starlode.warehouse.progress import progress
from starlode.warehouse.results.result import Field, Result
from starlode.warehouse.text import counted

PARTS = ("clusters", "members", "silhouettes")
CLUSTER = "cluster"
MAX_CLUSTERS = 100

# By how far a cluster's median is from that of all rows, as a share of the rows.
_DEGREES = ((0.35, "very "), (0.15, ""))
_MOST_TRAITS = 4


def cluster(
    data: Any,
    /,
    *features: str,
    by: Names = (),
    where: Names = (),
    clusters: int | None = None,
    name: Names = (),
    seed: int = 0,
    show: str | None = None,
) -> Analysis:
    """k-means on scaled features. Clusters are numbered from the largest.

    Args:
        data: As for `profile`, like `by` and `where`.
        features: What to compare the rows by; by default all their amounts.
        clusters: How many to make; by default the number from 2 to 8 with the best silhouette.
        name: A name for each cluster, in place of its number.
        show: `clusters`; `members`, each row with its cluster; or `silhouettes`, for each number tried.
    """
    check_choice("--show", show, PARTS)
    check_seed(seed)
    names = texts(name)
    if not isinstance(name, str) and len(names) < len(name or ()):
        raise UsageError("Each cluster needs a name of its own.", location="--name")
    if clusters is None and names:
        clusters = len(names)
    if clusters is not None and clusters not in range(2, MAX_CLUSTERS + 1):
        raise UsageError(f"There can be from 2 to {MAX_CLUSTERS} clusters, not {clusters}.")
    if names and len(names) != clusters:
        raise UsageError(f"There are {counted(len(names), 'different name')} for {clusters} clusters.")
    with reading(), progress("Clustering"):
        rows = observe(
            space_of(data), texts(features), texts(by), Slice.of(where), rest=not features, identify=True
        )
        sample = Sample.of(rows if features else rows.amounts(), at_least=2 * (clusters or 3))
        sample = sample.using(sample.features)
        points, ranked = scale(sample.features)
        choice = choose(points, clusters, seed)
        labels = partition(points, choice.clusters, seed)

    count = int(labels.max()) + 1
    shown = pa.array(names[:count] or list(range(1, count + 1)))
    notes = [*sample.notes]
    if ranked:
        notes.append(f"Compared {listed(ranked)} by rank, for being skewed.")
    notes += filling_notes(sample.features)
    silhouette = choice.silhouettes[choice.clusters]
    notes.append(
        f"Made {counted(count, 'cluster')} of {counted(len(sample), rows.noun)},"
        f" with a silhouette of {silhouette:.2f}."
    )
    if not choice.is_natural:
        notes.append("These are no natural clusters: an even cloud of points parts as clearly.")
    parts = {
        "clusters": lambda: _clusters(sample.features, labels, shown),
        "members": lambda: tabulate([*sample.columns(), (Field(CLUSTER), shown.take(labels))]),
        "silhouettes": lambda: tabulate_rows(
            [Field("clusters"), number("silhouette", "0.000")], list(choice.silhouettes.items())
        ),
    }
    level = rows.level and msgspec.structs.replace(rows.level, column=CLUSTER, order=names)
    used = [each.name for each in sample.features]
    return Analysis("cluster", parts, show, notes, kept="members", level=level, features=used)


def _clusters(features: Sequence[Feature], labels: Array, shown: pa.Array) -> Result:
    """With each feature's median or most common member."""
    groups = [np.flatnonzero(labels == label) for label in range(len(shown))]
    found = [
        [(_of_number if each.attribute.is_number else _of_level)(each, rows) for rows in groups]
        for each in features
    ]
    descriptions = []
    for own in zip(*found, strict=True):
        traits = sorted(
            ((-round(strength, 2), place) for place, (_, strength, words) in enumerate(own) if words)
        )
        descriptions.append(", ".join(own[place][2] for _, place in traits[:_MOST_TRAITS]) or "about average")
    sizes = np.bincount(labels)
    columns: list[Column] = [
        (Field(CLUSTER), shown),
        (number("count", "integer"), sizes),
        (number("share", "percent"), sizes / len(labels)),
        (Field("description"), descriptions),
    ]
    taken = {field.name for field, _ in columns}
    for each, values in zip(features, found, strict=True):
        field = replace(
            each.attribute.field, name=f"typical {each.name}" if each.name in taken else each.name
        )
        columns.append((field, [typical for typical, _, _ in values]))
    return tabulate(columns)


def _of_number(feature: Feature, rows: Array) -> tuple[Any, float, str]:
    """What is typical of these rows, how much that sets them apart, and words for it if it does."""
    known = feature.numbers[rows[feature.is_known[rows]]]
    if not len(known):
        return None, 0, ""
    middle, is_date = float(np.median(known)), feature.attribute.is_date
    lead = (
        (np.count_nonzero(feature.numbers < middle) - np.count_nonzero(feature.numbers > middle))
        / 2
        / feature.is_known.sum()
    )
    side = (("low", "high"), ("early", "late"))[is_date][int(lead > 0)]
    words = next((f"{degree}{side} {feature.name}" for least, degree in _DEGREES if abs(lead) >= least), "")
    return spoken_value(middle, True) if is_date else middle, abs(lead), words


def _of_level(feature: Feature, rows: Array) -> tuple[Any, float, str]:
    members = feature.members
    counts = np.bincount(members.codes[rows])
    code = int(counts.argmax())
    share = counts[code] / len(rows)
    lead = share - members.total()[code] / len(members.codes)
    words = f"{'' if share == 1 else 'mostly '}{feature.name} {members.name(code)}"
    return members.name(code), lead, words if share > 0.5 and lead >= _DEGREES[-1][0] else ""
