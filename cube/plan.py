"""A query after splitting and routing: which tables to read, and how to group their rows."""

import datetime as dt

import msgspec

from starlode.cube.bound import BoundQuery, Condition, Frame, Grouping, Leaf, Nested
from starlode.cube.functions import FUNCTIONS
from starlode.cube.levels import Key

TOP_ROWS = "top_rows"  # the table of a statement that holds the rows kept by `top`


class _Node(msgspec.Struct, frozen=True, kw_only=True):
    pass


class Source(_Node, frozen=True, kw_only=True):
    """A fact's table, or an aggregate of it.

    An aggregate has some of the fact's own columns, levels (`product.category`) and states (`sum(cost)`).
    """

    table: str
    rows: int
    columns: frozenset[str] | None = None  # of an aggregate
    signed: bool = False  # some of its rows take away from others


def state_column(state: str, column: str | None) -> str:
    return f"{state}({column or '*'})"


class Days(_Node, frozen=True, kw_only=True):
    """The days of a date role that cells are made of: those from `start` to `end` that meet `conditions`."""

    role: str
    conditions: tuple[Condition, ...]
    start: dt.date
    end: dt.date
    horizon: dt.date  # of the query's last fact: a later day makes no period appear,
    named_from: dt.date | None  # unless it is from here on, in a period that a condition names


class Periods(_Node, frozen=True, kw_only=True):
    """The cells of a branch along its date role, and so the days that its frame starts from."""

    frame: Frame
    keys: tuple[Key, ...]
    days: Days
    first: dt.date  # of the frame's facts
    last: dt.date
    whole: bool  # partial periods are compared as if whole
    by_month: bool  # every cell reads whole months

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.days.conditions


class Bridged(_Node, frozen=True, kw_only=True):
    """A role in which a fact row may have several members."""

    role: str
    keys: tuple[Key, ...]
    conditions: tuple[Condition, ...]


class Branch(_Node, frozen=True, kw_only=True):
    """The leaves that one reading of one fact gives."""

    fact: str
    leaves: tuple[Leaf, ...]
    keys: tuple[Key, ...]  # and
    conditions: tuple[Condition, ...]  # that belong to the fact's rows themselves
    periods: Periods | None = None
    bridges: tuple[Bridged, ...] = ()
    of_cells: Condition | None = None  # tested when a row has its periods and members
    source: Source
    passed_over: tuple[tuple[str, str], ...] = ()  # aggregates, each with the reason


class Cells(_Node, frozen=True, kw_only=True):
    """A table with a row for each cell of each grouping, and a column for each leaf and nested aggregate."""

    keys: tuple[Key, ...]
    groupings: tuple[Grouping, ...]
    branches: tuple[Branch, ...]
    nested: tuple[tuple[Nested, "Cells"], ...] = ()
    masked: bool  # each row says by a mask which keys it totals
    all_members: tuple[Condition, ...] | None = None  # the conditions on members shown without facts
    always_total: bool = False  # as in SQL, where a grand total has a row even over no facts

    @property
    def may_lack_facts(self) -> bool:
        """Whether grouping gives a row even over no facts, which only a query without levels should have."""
        return bool(self.keys) and frozenset() in self.groupings and not self.always_total

    def all_branches(self) -> list[Branch]:
        return [*self.branches, *(branch for _, inner in self.nested for branch in inner.all_branches())]

    def mask(self, grouping: Grouping) -> int:
        return sum(1 << bit for bit, key in enumerate(self.keys) if key not in grouping)


class Plan(_Node, frozen=True, kw_only=True):
    query: BoundQuery
    cells: Cells
    picks: tuple[Cells, ...] = ()  # for each of the query's
    other: Cells | None = None

    def branches(self) -> list[Branch]:
        tables = [*self.picks, self.cells, *([self.other] if self.other else [])]
        return [branch for cells in tables for branch in cells.all_branches()]

    @property
    def is_plain(self) -> bool:
        """Whether one GROUP BY of mergeable functions gives all the cells."""
        cells, branches = self.cells, self.branches()
        if len(branches) != 1 or cells.masked or cells.nested or cells.all_members is not None:
            return False
        [only] = branches
        return not (only.periods or only.bridges) and all(FUNCTIONS[x.function].states for x in only.leaves)
