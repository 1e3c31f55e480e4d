"""`why`: the members, in any dimension, that account for a measure's change between two slices."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa

from starlode.cube.bound import Measure, Nested, leaves, walk
from starlode.mining.analysis import Analysis, listed, number, spoken, tabulate_rows
from starlode.mining.describing.changes import Change, change_of, parts_of
from starlode.mining.describing.counting import groups_of
from starlode.mining.inputs.table import Names, texts
from starlode.mining.observing.attributes import Attribute, columns_of
from starlode.mining.observing.space import Cells, Slice, Space, space_of
from starlode.mining.observing.values import Array, Members, floats, members_of
from starlode.mining.thresholds import check_positive
from starlode.warehouse.connection import reading
from starlode.warehouse.errors import DataError, UsageError
from starlode.warehouse.progress import progress
from starlode.warehouse.results.result import Field

ALL, OTHER = "(all)", "(other)"

_LEAST_Z = 4
_DIGITS = 13  # of the totals; any after these are the noise of adding floats


@dataclass(frozen=True)
class _Level:
    attribute: Attribute
    members: Members
    sides: tuple[Array, Array]  # before and after: a row for each part, a column for each member
    change: Change

    @property
    def surprise(self) -> float:
        """The largest unexpected change of one member: greatest at the level where a cause lies."""
        return float(abs(self.change.unexpected).max())


def why(
    data: Any,
    measure: str,
    /,
    *,
    slice: Names,
    against: Names = (),
    by: Names = (),
    where: Names = (),
    top: int = 5,
) -> Analysis:
    """How each level's members contribute to the change of `measure` from `against` to `slice`.

    Args:
        data: As for `profile`.
        measure: A sum or count, or a ratio of two. A ratio's contributions are split into mix and rate.
        slice: The conditions that choose the facts to explain.
        against: Those that choose the facts to compare with. By default the same slice of the period
            before, if `slice` names one period, and else all the rest.
        by: The levels to look at; by default all.
        where: Conditions on both sides.
        top: How many members of each level to list. The others are added up in one row.
    """
    check_positive(top=top)
    if not texts(slice):
        raise UsageError("There is no change to explain.", hint="Give a slice, such as --slice date=2024-03.")
    with reading(), progress("Explaining the change"):
        space = space_of(data, many_scans=True)
        against = texts(against or _period_before(space, measure, texts(slice)))
        cuts = Slice.of(where, against) if against else Slice.of(where, without=slice), Slice.of(where, slice)
        labels = " and ".join(against) or "the rest", " and ".join(texts(slice))
        whole = [space.cells([measure], (), cut, parts_of) for cut in cuts]
        totals = [_total(cells, measure, label) for cells, label in zip(whole, labels, strict=True)]
        attributes, notes = (
            ([space.level(name) for name in texts(by)], [])
            if by
            else space.levels(measure, (*texts(slice), *against))
        )
        found = list(_levels(space, measure, attributes, cuts, whole[0].measures))

    levels = [level for level in found if _adds_up(level, totals)]
    if overlapping := [level.attribute.name for level in found if not _adds_up(level, totals)]:
        notes.append(f"Left out {listed(overlapping)}, whose members do not add up to the whole {measure}.")
    levels = [level for level in levels if by or _tells_something(level)]
    levels.sort(key=lambda level: -float(f"{level.surprise:.9g}"))

    overall = change_of(*totals)
    before, after = float(overall.before[0]), float(overall.after[0])
    is_ratio, scale = overall.mix is not None, max(abs(before), abs(after)) or 1
    rows = [[ALL, None, before, after, after - before, 1.0, *[None] * (3 if is_ratio else 1)]]
    rows += [row for level in levels for row in _rows(level, top, after - before)]
    places = _DIGITS - math.ceil(math.log10(scale))
    rows = [
        [round(x, places) + 0 if isinstance(x, float) and n != 5 else x for n, x in enumerate(row)]
        for row in rows
    ]
    shown = whole[0].measures[0].format
    fields = [
        Field("level"),
        Field("member"),
        *(number(name, shown) for name in ("before", "after", "contribution")),
    ]
    fields += [number("share", "percent"), number("unexpected", shown)]
    fields += [number(name, shown) for name in ("mix", "rate") if is_ratio]
    notes += [*whole[0].notes, *whole[1].notes, *space.unfinished(measure, (*texts(slice), *against))]
    notes.append(f"{measure} went from {spoken(before)} in {labels[0]} to {spoken(after)} in {labels[1]}.")
    if telling := [level for level in levels if _tells_something(level)]:
        notes.append(_verdict(telling, scale))
    return Analysis(
        "why", {"contributions": lambda: tabulate_rows(fields, rows)}, None, notes, subject=measure
    )


def _period_before(space: Space, measure: str, conditions: Sequence[str]) -> list[str]:
    earlier = {text: found for text in conditions if (found := space.before(measure, text))}
    return [earlier.get(text, text) for text in conditions] if len(earlier) == 1 else []


def _values(cells: Cells) -> Array:
    return np.nan_to_num([floats(cells.values(place)) for place in range(len(cells.measures))])


def _total(cells: Cells, measure: str, label: str) -> Array:
    total = _values(cells)
    is_empty = all(cells.values(place).null_count for place in range(len(total)))
    if is_empty or not total.size or (len(total) == 2 and not total[1, 0]):
        raise DataError(f"{measure} has no value in {label}.", hint="Choose slices that both have facts.")
    return total


def _levels(
    space: Space,
    measure: str,
    attributes: Sequence[Attribute],
    cuts: Sequence[Slice],
    parts: Sequence[Measure],
) -> Iterator[_Level]:
    """Plain sums are read once for each dimension and rolled up here. Others are read for each level."""
    is_plain = all(
        leaf.function != "count_distinct" and not leaf.frame for p in parts for leaf in leaves(p.value)
    )
    is_plain &= not any(isinstance(node, Nested) for part in parts for node in walk(part.value))
    for group in groups_of(attributes) if is_plain else [[attribute] for attribute in attributes]:
        columns = columns_of(group)
        sides = [space.cells([measure], columns, cut, parts_of) for cut in cuts]
        table = pa.concat_tables([side.table.select(columns) for side in sides], promote_options="permissive")
        values = np.hstack([_values(side) for side in sides])
        is_before = np.arange(len(table)) < len(sides[0].table)
        for attribute in group:
            members = members_of(table, attribute)
            before, after = (
                np.array([members.total(row * mask) for row in values]) for mask in (is_before, ~is_before)
            )
            yield _Level(attribute, members, (before, after), change_of(before, after))


def _adds_up(level: _Level, totals: Sequence[Array]) -> bool:
    return all(
        (abs(side.sum(axis=1) - total[:, 0]) <= 1e-9 * abs(side).sum(axis=1)).all()
        for side, total in zip(level.sides, totals, strict=True)
    )


def _tells_something(level: _Level) -> bool:
    """Not if it has one member, or if no member is on both sides: then it only restates the slices."""
    before, after = (np.asarray(side.any(axis=0)) for side in level.sides)
    return bool((before | after).sum() > 1 and (before & after)[:-1].any())


def _rows(level: _Level, top: int, whole: float) -> Iterator[list[Any]]:
    change = level.change
    held = np.flatnonzero(level.sides[0].any(axis=0) | level.sides[1].any(axis=0))
    held = held[
        np.argsort(-np.maximum(abs(change.contribution), abs(change.unexpected))[held], kind="stable")
    ]
    first, rest = (held, held[:0]) if len(held) <= top + 1 else (held[:top], held[top:])
    first = first[np.argsort(-abs(change.contribution[first]), kind="stable")]
    groups = [(level.members.name(code), np.array([code])) for code in first]
    for name, codes in [*groups, *([(OTHER, rest)] if len(rest) else [])]:
        sums = [side[:, codes].sum(axis=1) for side in level.sides]
        values = [float(x[0]) if len(x) == 1 else float(x[0] / x[1]) if x[1] else None for x in sums]
        contribution = float(change.contribution[codes].sum())
        row = [level.attribute.name, name, *values, contribution, contribution / whole if whole else None]
        row.append(float(change.unexpected[codes].sum()))
        if change.mix is not None:
            mix = float(change.mix[codes].sum())
            row += [mix, contribution - mix]
        yield row


def _verdict(levels: Sequence[_Level], scale: float) -> str:
    """The leading member is judged by how far the members of other dimensions scatter, for their size."""
    best = levels[0]
    code = int(abs(best.change.unexpected).round(12).argmax())
    unexpected, weight = best.change.unexpected[code], best.change.weight[code]
    scatters, freedom = [], 0
    for level in levels:
        held = level.change.weight > 0
        if level.attribute.group != best.attribute.group and held.sum() > 1:
            scatters.append(
                (level.change.unexpected[held] ** 2 / level.change.weight[held]).sum() / (held.sum() - 1)
            )
            freedom += held.sum() - 1
    least = (
        (_LEAST_Z + 20 / freedom) * math.sqrt(median(scatters) * weight * abs(1 - weight)) if scatters else 0
    )
    if abs(unexpected) <= max(least, 1e-9 * scale):
        return "No member stands out: each moved about in step with the whole."
    # Of two that mirror each other, the one that moved is the cause.
    tied = np.flatnonzero(abs(best.change.unexpected) >= abs(unexpected) * (1 - 1e-9))
    code = int(tied[abs(best.change.contribution[tied]).argmax()])
    unexpected = best.change.unexpected[code]
    return (
        f"Furthest out of step is {best.attribute.name}={best.members.name(code)}, which contributed"
        f" {spoken(best.change.contribution[code])}: {spoken(abs(unexpected))}"
        f" {'more' if unexpected > 0 else 'less'} than its size would suggest."
    )
