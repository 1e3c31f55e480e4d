"""What the analyses ask of the warehouse or of a table, and the one way to either."""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starlode.cube.binding.measures import split_alias
from starlode.cube.bound import Measure, Value, is_additive, leaves
from starlode.mining.analysis import listed, spoken
from starlode.mining.inputs.lines import Lines, is_numeric
from starlode.mining.inputs.table import TableSource, source_of, texts
from starlode.mining.observing.attributes import Attribute, Observations, Select, kind_of
from starlode.warehouse.errors import UsageError
from starlode.warehouse.results.result import Field
from starlode.warehouse.store.manifest import SavedLevel

MAX_MEMBERS = 10_000  # of a level that is used without being named

Split = Callable[[Measure], Sequence[Measure]]


@dataclass(frozen=True)
class Slice:
    """The facts that meet all of `where`, less those that meet all of `without`."""

    where: tuple[str, ...] = ()
    without: tuple[str, ...] = ()

    @classmethod
    def of(cls, where: Any, *more: Any, without: Any = ()) -> "Slice":
        return cls(tuple(text for given in (where, *more) for text in texts(given)), texts(without))


@dataclass(frozen=True)
class Cells:
    table: pa.Table  # ordered by its levels, which come first; then a column for each measure
    measures: tuple[Measure, ...]
    notes: tuple[str, ...] = ()

    def values(self, number: int) -> pa.ChunkedArray:
        return self.table.column(self.table.num_columns - len(self.measures) + number)


@dataclass(frozen=True)
class Axis:
    """What `--by` shows of some levels."""

    columns: tuple[str, ...]
    keys: tuple[tuple[str, ...], ...]  # for each level, the columns that are all empty for its unknown member
    paths: tuple[tuple[str, ...], ...]  # those and its ancestors'
    level: SavedLevel | None = None


@dataclass(frozen=True)
class Timeline:
    """A time level. In cells, its column holds the periods' labels or their first days."""

    space: "Space"
    name: str
    unit: str
    rows: Mapping[dt.date, int]  # of each day that has facts
    fiscal_year_start: int = 1

    @cached_property
    def days(self) -> list[dt.date]:
        return sorted(self.rows)


class Space(Protocol):
    def level(self, name: str) -> Attribute:
        """Raises if there is none."""

    def has_column(self, name: str) -> bool:
        """Whether the rows hold `name` as it is, with no query to be run for it."""

    def feature(self, name: str, by: Sequence[str]) -> Attribute | None:
        """The level that `name` means beside `by`; None if it is to be taken for a measure."""

    def levels(self, measure: str, compared: Sequence[str]) -> tuple[list[Attribute], list[str]]:
        """The levels to explain `measure` by, less those that the conditions `compared` test; and notes."""

    def default_features(self, by: Sequence[str], cut: Slice) -> list[str]:
        """What describes the members of `by`."""

    def axis(self, by: Sequence[str]) -> Axis: ...

    def cells(
        self, measures: Sequence[str], by: Sequence[str], cut: Slice, split: Split | None = None
    ) -> Cells:
        """With `split`, each measure gives way to its parts."""

    def rows(self, names: Sequence[str], cut: Slice, *, rest: bool, identify: bool) -> Observations:
        """The table's or fact's own rows; with `rest`, with all other attributes after those named."""

    def before(self, measure: str, condition: str) -> str | None:
        """The condition for the period before that of `condition`, if it is just a period."""

    def unfinished(self, measure: str, conditions: Sequence[str]) -> list[str]:
        """A note for each condition whose period the facts cover only in part."""

    def tested(self, conditions: Sequence[str]) -> set[str]:
        """The names of the levels that `conditions` test, and of the others in their hierarchies."""

    def timeline(
        self, measure: str, time: str | None, unit: str | None, where: Sequence[str]
    ) -> Timeline: ...


def is_flow(value: Value) -> bool:
    """Whether it is 0 where there are no facts, as a sum or a count is and a ratio or a balance is not."""
    return is_additive(value) and not any(leaf.frame for leaf in leaves(value))


def too_many_members(names: Sequence[str]) -> list[str]:
    return [f"Left out {listed(names)}, for having so many members. Name a level to use it."] if names else []


def space_of(data: Any, *, many_scans: bool = False) -> Space:
    """With `many_scans`, the warehouse is read in the way that suits a scan for each dimension."""
    source = source_of(data)
    if isinstance(source, TableSource):
        from starlode.mining.observing.table import TableSpace

        return TableSpace.of(source)
    from starlode.mining.inputs.warehouse import WarehouseSource
    from starlode.mining.observing.warehouse import CubeSpace

    assert isinstance(source, WarehouseSource)
    return CubeSpace(source.for_one_job() if many_scans else source)


def observe(
    space: Space, names: Sequence[str], by: Sequence[str], cut: Slice, *, rest: bool, identify: bool = False
) -> Observations:
    """The rows themselves or, with `by`, one for each known member, with `names` as their attributes.

    With `rest`, the attributes that were not named follow.
    """
    if not by:
        return space.rows(names, cut, rest=rest, identify=identify)
    names = [*names, *(space.default_features(by, cut) if rest else ())]
    levels = {name: level for name in names if (level := space.feature(name, by))}
    formulas = [name for name in dict.fromkeys(names) if name not in levels]
    measures = (
        formulas or [name for name in space.default_features(by, cut) if not space.feature(name, by)][:1]
    )
    axis = space.axis(by)
    more = [column for level in levels.values() for column in level.columns if column not in axis.columns]
    cells = space.cells(measures, [*by, *dict.fromkeys(more)], cut)
    if more and len(cells.table.group_by(list(axis.columns)).aggregate([])) < len(cells.table):
        raise UsageError(
            f"One {' and '.join(by)} may have several of {' or '.join(levels)}.",
            hint="Add that level to --by, or use a measure: \"revenue filter (where LEVEL = 'MEMBER')\".",
        )
    table, notes = _without_unknown(cells, axis, by)
    found = {measure.name.casefold(): measure for measure in cells.measures}
    spelt = dict(zip(formulas, cells.measures, strict=False)) if len(found) == len(formulas) else {}
    attributes: dict[str, Attribute] = {}
    for name in names:
        measure = spelt.get(name) or found.get(next(filter(None, split_alias(name)[::-1])).casefold())
        attribute = levels.get(name) or (measure and _of_measure(measure, name, table))
        if attribute:
            attributes.setdefault(attribute.name, attribute)
    identity = tuple(Field(name, "level") for name in axis.columns)
    noun = "member" if len(by) == 1 else "cell"
    return Observations(tuple(attributes.values()), select_from(table), noun, identity, notes, axis.level)


def select_from(table: pa.Table) -> Select:
    lines = Lines(table, {})

    def run(_: Sequence[str], columns: str, rest: str) -> Any:
        return lines.query.connection.sql(lines.query.select(columns, rest).sql)

    return run


def _of_measure(measure: Measure, formula: str, table: pa.Table) -> Attribute:
    held = table.schema.field(measure.name).type
    kind, is_date = kind_of(
        "", "DOUBLE" if is_numeric(held) else "DATE" if pa.types.is_temporal(held) else "VARCHAR"
    )
    return Attribute(
        measure.name,
        (measure.name,),
        kind,
        is_date,
        format=measure.format,
        made_of=frozenset(leaves(measure.value)),
        formula=formula,
        is_flow=is_flow(measure.value),
    )


def _without_unknown(cells: Cells, axis: Axis, by: Sequence[str]) -> tuple[pa.Table, tuple[str, ...]]:
    """The unknown customer is many people, and would pass for one very good one."""
    table = cells.table
    is_unknown = np.zeros(len(table), bool)
    for keys in axis.keys:
        is_unknown |= np.all([np.asarray(table[key].is_null()) for key in keys], axis=0)
    if not is_unknown.any():
        return table, cells.notes
    left = replace(cells, table=table.filter(is_unknown))
    amounts = [
        f"{measure.name} {spoken(float(amount))}"
        for place, measure in enumerate(cells.measures)
        if is_additive(measure.value) and (amount := pc.sum(left.values(place)).as_py()) is not None
    ]
    note = f"Left out the unknown {' or '.join(by)}{', with ' if amounts else ''}{listed(amounts)}."
    return table.filter(~is_unknown), (*cells.notes, note)
