"""`contrast`: the members and amounts that set one slice apart from another."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist, median_low
from typing import Any

import numpy as np
import pyarrow as pa

from starlode.mining.analysis import Analysis, check_choice, listed, number, tabulate_rows
from starlode.mining.describing.counting import grouped, groups_of
from starlode.mining.describing.dependence import design_effects
from starlode.mining.inputs.table import Names, texts
from starlode.mining.observing.attributes import Attribute, Observations
from starlode.mining.observing.space import Slice, observe, space_of
from starlode.mining.observing.values import Array, Members, floats, members_of, spoken_value
from starlode.mining.thresholds import check_positive
from starlode.warehouse.connection import reading
from starlode.warehouse.errors import DataError, UsageError
from starlode.warehouse.progress import progress
from starlode.warehouse.quoting import literal
from starlode.warehouse.results.result import Field, Result
from starlode.warehouse.text import counted

PARTS = ("differences", "attributes", "typical")

_FALSE_ALARMS = 0.01  # the chance that anything is reported of two slices that do not differ
_LEAST_EFFECT = 0.02  # in standard deviations; among millions of rows far less is significant
_TYPICAL = 0.05  # the least share of the slice for a member to characterise it

_ROWS_FOR_A_CENTRE = 1000
_FIELDS = (
    Field("attribute"),
    Field("member"),
    Field("description"),
    number("count", "integer"),
    number("share", "percent"),
    number("share_against", "percent"),
    number("lift", "#,##0.00"),
    number("d_weight", "percent"),
    number("mean"),
    number("mean_against"),
    number("effect", "0.00"),
)


@dataclass(frozen=True)
class _Counts:
    """An attribute's rows in the slice and against it, by member. Codes are of the rows of one table."""

    attribute: Attribute
    members: Members
    sides: tuple[Array, Array]  # for each row of that table

    def totals(self) -> tuple[Array, Array]:
        return self.members.total(self.sides[0]), self.members.total(self.sides[1])


def contrast(
    data: Any,
    /,
    *features: str,
    slice: Names,
    against: Names = (),
    by: Names = (),
    where: Names = (),
    top: int = 20,
    show: str | None = None,
) -> Analysis:
    """What sets the rows in `slice` apart from those in `against`, or else from all the rest.

    Args:
        data: As for `profile`, like `features`, `by` and `where`.
        slice: The conditions that choose the rows of interest.
        against: Those that choose the rows to compare them with.
        top: The most differences to give.
        show: `differences`; `attributes`, by how well each tells the slices apart; or `typical`, the
            slice's common members and its means, whether or not they differ.
    """
    check_choice("--show", show, PARTS)
    check_positive(top=top)
    if not texts(slice):
        raise UsageError("A contrast needs a slice.", hint="Give one, such as --slice LEVEL=MEMBER.")
    cuts = Slice.of(where, slice), Slice.of(where, against) if against else Slice.of(where, without=slice)
    with reading(), progress("Contrasting"):
        space, names = space_of(data, many_scans=True), texts(features)
        if not names:
            others = Slice.of(where, without=(*texts(slice), *texts(against)))
            usual = observe(space, (), texts(by), others if not by else cuts[0], rest=True)
            restated = space.tested(others.without)
            names = tuple(each.formula or each.name for each in usual.attributes if each.name not in restated)
            if not names:
                raise UsageError(
                    "There is nothing to compare the slices by.", hint="Name levels or measures."
                )
        sides = [observe(space, names, texts(by), cut, rest=False) for cut in cuts]
        numbers = [each for each in sides[0].attributes if each.is_number]
        moments = [_moments(side, numbers) for side in sides]
        sizes = [int(found[0]) for found in moments]
        labels = " and ".join(texts(slice)), " and ".join(texts(against)) or "the rest"
        for size, label in zip(sizes, labels, strict=True):
            if size < 2:
                raise DataError(f"Cannot compare with {counted(size, sides[0].noun)} in {label}.")
        counts = list(_count(sides, [each for each in sides[0].attributes if not each.is_number]))
        effects = [design_effects(side, side.attributes) for side in sides]

    tests = len(numbers) + sum(len(each.members) + 1 for each in counts)
    normal = NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / tests)
    least_z = {  # the smaller side has the larger part in the error of a difference
        name: normal * math.sqrt(np.average([side[name] for side in effects], weights=sizes[::-1]))
        for name in effects[0]
    }
    amounts = [
        _amount(each, moments[0][1 + 3 * n :][:3], moments[1][1 + 3 * n :][:3], least_z[each.name])
        for n, each in enumerate(numbers)
    ]
    differences = [row for row, stands_out in amounts if stands_out]
    for each in counts:
        differences += [
            _member(each, code) for code in _apart(each, counts, least_z[each.attribute.name])[:top]
        ]
    differences.sort(key=lambda row: -round(abs(row[-1]), 9))

    def typical() -> Result:
        common = [
            _member(each, code)
            for each in counts
            for code in np.argsort(-each.totals()[0], kind="stable")[:3]
            if each.totals()[0][code] >= _TYPICAL * sizes[0]
        ]
        return tabulate_rows(_FIELDS, [*(row for row, _ in amounts), *common])

    parts = {
        "differences": lambda: tabulate_rows(_FIELDS, differences[:top]),
        "attributes": lambda: _ranking(counts, [row for row, _ in amounts], sizes),
        "typical": typical,
    }
    notes = [*(() if features else usual.notes if not by else ()), *sides[0].notes]
    notes.append(
        f"Compared {counted(sizes[0], sides[0].noun)} in {labels[0]} with {sizes[1]:,} in {labels[1]}."
    )
    if not differences:
        notes.append(f"They differ no more than chance would have it in {listed(names)}.")
    return Analysis("contrast", parts, show, notes)


def _moments(rows: Observations, numbers: Sequence[Attribute]) -> list[float]:
    """The number of rows, then each attribute's count, mean and variance.

    Plain sums take two thirds of the time of SQL's variance, and are as exact about a typical value.
    """
    values = [each.as_number for each in numbers]
    some = rows.select(numbers, ", ".join(["1", *values]), f"LIMIT {_ROWS_FOR_A_CENTRE}").fetchall()
    centres = [
        median_low([row[place] for row in some if row[place] is not None] or [0.0])
        for place in range(1, len(values) + 1)
    ]
    gaps = [
        f"({value} - {literal(repr(centre))}::DOUBLE)" for value, centre in zip(values, centres, strict=True)
    ]
    sums = [f"count({gap}), sum({gap}), sum({gap} * {gap})" for gap in gaps]
    [(size, *found)] = rows.select(numbers, ", ".join(["count(*)", *sums])).fetchall()
    count, total, squares = np.array(found, float).reshape(-1, 3).T
    with np.errstate(all="ignore"):
        variance = np.maximum(squares - total * total / count, 0) / (count - 1)
        return [size, *np.column_stack([count, centres + total / count, variance]).ravel().tolist()]


def _count(sides: Sequence[Observations], levels: Sequence[Attribute]) -> Iterator[_Counts]:
    for group in groups_of(levels):
        tables = [_plain(grouped(side, group, "count(*)")) for side in sides]
        table = pa.concat_tables(tables, promote_options="permissive")
        counts = floats(table.column(table.num_columns - 1))
        is_first = np.arange(len(table)) < len(tables[0])
        for attribute in group:
            yield _Counts(attribute, members_of(table, attribute), (counts * is_first, counts * ~is_first))


def _plain(table: pa.Table) -> pa.Table:
    """The engine may give text as codes in one reading and not in another."""
    fields = [f.with_type(f.type.value_type) if pa.types.is_dictionary(f.type) else f for f in table.schema]
    return table.cast(pa.schema(fields))


def _apart(counts: _Counts, everything: Sequence[_Counts], least_z: float) -> Array:
    """The members that stand out, the strongest first.

    A member must also stand out within its parent, so a difference is told once, at the highest level
    that has it.
    """
    ours, theirs = counts.totals()
    effect = _effect(ours / ours.sum(), theirs / theirs.sum())
    stands_out = (_z(ours, theirs, ours.sum(), theirs.sum()) > least_z) & (abs(effect) >= _LEAST_EFFECT)
    parents = [each for name in counts.attribute.above for each in everything if each.attribute.name == name]
    if parents and parents[-1].attribute.group == counts.attribute.group != "":
        parent_of = np.zeros(len(ours), np.int64)
        parent_of[counts.members.codes] = parents[-1].members.codes
        within = [total[parent_of] for total in parents[-1].totals()]
        stands_out &= _z(ours, theirs, *within) > least_z
    if np.count_nonzero(ours + theirs) == 2:  # the one is the other's mirror
        stands_out &= effect > 0
    codes = np.flatnonzero(stands_out)
    return codes[np.argsort(-abs(effect[codes]), kind="stable")]


def _z(ours: Array, theirs: Array, all_ours: Array, all_theirs: Array) -> Array:
    """The root of the G statistic of each member's two-by-two table, which holds up for rare members too."""
    total, member = all_ours + all_theirs, ours + theirs
    cells = (
        (ours, member, all_ours),
        (theirs, member, all_theirs),
        (all_ours - ours, total - member, all_ours),
        (all_theirs - theirs, total - member, all_theirs),
    )
    with np.errstate(all="ignore"):
        terms = [
            np.where(seen > 0, seen * np.log(seen * total / (row * column)), 0) for seen, row, column in cells
        ]
    return np.asarray(np.sqrt(np.maximum(2 * np.sum(terms, axis=0), 0)))


def _effect(share: Any, other: Any) -> Any:
    """Cohen's h, which is on the scale of his d for means."""
    return 2 * (np.arcsin(np.sqrt(share)) - np.arcsin(np.sqrt(other)))


def _member(counts: _Counts, code: int) -> tuple[Any, ...]:
    ours, theirs = counts.totals()
    share, other = ours[code] / ours.sum(), theirs[code] / theirs.sum()
    return (
        *(
            counts.attribute.name,
            counts.members.name(code),
            f"{share:.1%} against {other:.1%}",
            int(ours[code]),
        ),
        *(share, other, share / other if other else None, ours[code] / (ours[code] + theirs[code])),
        *(None, None, float(_effect(share, other))),
    )


def _amount(
    attribute: Attribute, ours: Sequence[float], theirs: Sequence[float], least_z: float
) -> tuple[tuple[Any, ...], bool]:
    """A number's row, and whether it stands out by Welch's test."""
    (count, mean, variance), (other_count, other_mean, other_variance) = ours, theirs
    gap, spread = mean - other_mean, math.sqrt((variance + other_variance) / 2)
    effect, stands_out = 0.0, False
    if spread > 0:
        error = math.sqrt(variance / count + other_variance / other_count)
        # Student's quantile, to the first term of its expansion about the normal one.
        least_t = least_z + (least_z**3 + least_z) / (4 * (min(count, other_count) - 1))
        effect, stands_out = gap / spread, abs(gap) / error > least_t and abs(gap) / spread >= _LEAST_EFFECT
    elif spread == 0 and not math.isclose(mean, other_mean):  # each side has one value
        effect, stands_out = math.copysign(math.pi, gap), True
    words = "mean " + " against ".join(
        "empty" if math.isnan(value) else spoken_value(value, attribute.is_date)
        for value in (mean, other_mean)
    )
    means = (None, None) if attribute.is_date else (mean, other_mean)
    return (attribute.name, None, words, int(count), None, None, None, None, *means, effect), stands_out


def _ranking(counts: Sequence[_Counts], amounts: Sequence[tuple[Any, ...]], sizes: Sequence[int]) -> Result:
    """Each attribute's correlation with the side, were the sides of one size, less what chance gives."""
    rows = [(row[0], abs(row[-1]) / math.hypot(row[-1], 2)) for row in amounts]
    for each in counts:
        ours, theirs = (total / total.sum() for total in each.totals())
        held = ours + theirs > 0
        squared = ((ours - theirs)[held] ** 2 / (2 * (ours + theirs)[held])).sum()
        by_chance = (held.sum() - 1) * (1 / sizes[0] + 1 / sizes[1]) / 4
        rows.append((each.attribute.name, math.sqrt(max(squared - by_chance, 0))))
    return tabulate_rows(
        [Field("attribute"), number("relevance", "0.000")], sorted(rows, key=lambda row: -row[1])
    )
