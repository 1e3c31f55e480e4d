"""A query after splitting and routing: which tables to read, and how to group their rows."""

import datetime as dt

import msgspec

from starlode.cube.bound import BoundQuery, Condition, Frame, Grouping, Leaf, Nested
from starlode.cube.levels import Key

TOP_ROWS = "top_rows"  # the table of a statement that holds the rows kept by `top`


class _Node(msgspec.Struct, frozen=True, kw_only=True):
    pass


class Source(_Node, frozen=True, kw_only=True):
    """A fact's table, or an aggregate of it.

    An aggregate's columns are some of the fact's own, levels (`product.category`) and states (`sum(revenue)`).
    """

    table: str
    rows: int
    columns: frozenset[str] | None = None  # of an aggregate


def state_column(state: str, column: str | None) -> str:
    return f"{state}({column or '*'})"


class Periods(_Node, frozen=True, kw_only=True):
    """The cells of a branch along its date role, and so the days that its frame starts from."""

    frame: Frame
    keys: tuple[Key, ...]
    conditions: tuple[Condition, ...]
    first: dt.date  # of the fact
    last: dt.date
    start: dt.date  # of the days that cells are made of
    end: dt.date
    named_from: dt.date | None  # periods after the fact's last are shown from here on, being asked for
    whole: bool  # partial periods are compared as if whole
    by_month: bool  # every cell reads whole months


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
    source: Source
    passed_over: tuple[tuple[str, str], ...] = ()  # aggregates, each with the reason


class Cells(_Node, frozen=True, kw_only=True):
    """A table with a row for each cell of each grouping, and a column for each leaf and nested aggregate."""

    keys: tuple[Key, ...]
    groupings: tuple[Grouping, ...]
    branches: tuple[Branch, ...]
    nested: tuple[tuple[Nested, "Cells"], ...] = ()
    masked: bool  # each row says by a mask which keys it totals
    only_with_facts: bool = False  # even the grand total
    all_members: tuple[Condition, ...] | None = None  # the conditions on members shown without facts

    def mask(self, grouping: Grouping) -> int:
        return sum(1 << bit for bit, key in enumerate(self.keys) if key not in grouping)


class Plan(_Node, frozen=True, kw_only=True):
    query: BoundQuery
    cells: Cells
    picks: tuple[Cells, ...] = ()  # for each of the query's
    other: Cells | None = None

    def branches(self) -> list[Branch]:
        pending = [*self.picks, self.cells, *([self.other] if self.other else [])]
        found: list[Branch] = []
        for cells in pending:
            found += cells.branches
            pending += [inner for _, inner in cells.nested]
        return found
