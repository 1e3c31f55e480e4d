"""Where the members and cells of a table lead, and the breadcrumbs that lead back up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from starlode.cube import navigate
from starlode.cube.binding.conditions import quote_member
from starlode.cube.binding.members import find_members
from starlode.cube.bound import BoundQuery
from starlode.cube.cube import Cube
from starlode.cube.levels import Key, Level, Output
from starlode.cube.query import Query
from starlode.warehouse.errors import UsageError
from starlode.warehouse.results.cells import exact_text
from starlode.warehouse.results.grid import COVERED, THE_REST, TOTAL, UNKNOWN
from starlode.web.address import appended, link
from starlode.web.tables import Table

_NO_MEMBER = (TOTAL, THE_REST, COVERED)


@dataclass(frozen=True)
class Crumb:
    text: str
    query: Query


def add_links(table: Table, cube: Cube, query: Query, bound: BoundQuery) -> None:
    """A member drills down, a measure's heading sorts, and a cell opens its rows."""
    grid = table.grid
    side, top = (_Axis(cube, query, levels) for levels in (bound.rows, bound.columns))
    width, behind = len(side.outputs), link("/rows", query)
    of_columns = [
        appended("measure", [column.field.name]) + "".join(top.conditions("cell", column.members))
        for column in grid.columns[width:]
    ]
    links = []
    for row in grid.rows:
        members = row[:width]
        start = "" if THE_REST in members else behind + "".join(side.conditions("cell", members))
        values = zip(of_columns, row[width:], strict=True)
        links.append(
            [*side.links(members), *(start and start + own if v is not None else "" for own, v in values)]
        )
    table.links = links

    for height, spans in enumerate(table.headings[1 : 1 + len(top.outputs)], 1):
        for span in spans:
            if members := grid.columns[span.start].members:
                table.heading_links[height, span.start] = top.links(members)[height - 1]
    if bound.rows and (not bound.columns or len(bound.measures) > 1):
        for index, column in enumerate(grid.columns[width:], width):
            if not bound.columns or column.is_total:  # a cross-tab is sorted by its rows' totals
                _offer_sorting(table, query, index, column.field.name)


def follow(cube: Cube, query: Query, name: str, conditions: Sequence[str]) -> Query:
    """A click on a member, which `conditions` pick: drill into it, or at the bottom slice at it."""
    level = cube.catalog.level(name)
    narrowed = navigate.dice(query, conditions)
    if level not in map(cube.catalog.level, (*query.by, *query.columns)):
        return narrowed  # an ancestor, shown only for the sake of a level below it
    try:
        return navigate.drill_down(cube, narrowed, level.name)
    except UsageError:
        return navigate.drop(cube, narrowed, level.name)


def breadcrumbs(cube: Cube, query: Query) -> list[list[Crumb]]:
    """For each level shown below the top of its hierarchy, the way down to it."""
    names = (*query.by, *query.columns)
    trails = (list(_way_up(cube, query, place))[::-1] for place in range(len(names)))
    return [trail for trail in trails if len(trail) > 1]


def _way_up(cube: Cube, query: Query, place: int) -> Iterator[Crumb]:
    """Each step rolls up once, and lets go of the member that was drilled into."""
    while True:
        shown = (*query.by, *query.columns)
        level = cube.catalog.level(shown[place])
        above = navigate.roll_up(cube, query, level.name)
        if len(names := (*above.by, *above.columns)) < len(shown):
            yield Crumb(level.name, query)
            return
        parent = cube.catalog.level(names[place])
        held = navigate.listings(cube.catalog, query, parent)
        last = next((text for text, (operator, _) in reversed(held.items()) if operator == "="), None)
        yield Crumb(held[last][1] if last else level.name.rpartition(".")[2], query)
        query = above.but(where=tuple(text for text in above.where if text != last))


class _Axis:
    """The level columns down the side, or the rows of headings across the top."""

    def __init__(self, cube: Cube, query: Query, levels: Sequence[Level]) -> None:
        self.outputs: list[Output] = [output for level in levels for output in level.outputs]
        self._unknown = cache(partial(_unknown_name, cube))
        # For each column its link, and the columns that tell its member.
        self._starts: list[tuple[str, list[int]]] = []
        for level in levels:
            for output in level.outputs:
                own = _asked_level(cube, query, level, output)
                keys = {
                    key for step in cube.catalog.path(own, [o.key for o in self.outputs]) for key in step.keys
                }
                places = [place for place, other in enumerate(self.outputs) if other.key in keys]
                self._starts.append((link("/drill", query, level=own.name), places))

    def conditions(self, parameter: str, members: Sequence[Any]) -> list[str]:
        """One for each column, as part of an address. A label picks nothing, unless it is of the key."""
        return [
            ""
            if output.fallback not in (None, output.key) or member in _NO_MEMBER
            else appended(parameter, [f"{output.key.name}={self._spelt(output.key, member)}"])
            for output, member in zip(self.outputs, members, strict=True)
        ]

    def links(self, members: Sequence[Any]) -> list[str]:
        conditions = self.conditions("member", members)
        return [
            "" if member in _NO_MEMBER or not own else start + own
            for member, (start, places) in zip(members, self._starts, strict=True)
            for own in ["".join(conditions[place] for place in places)]
        ]

    def _spelt(self, key: Key, member: Any) -> str:
        return quote_member(self._unknown(key) if member is UNKNOWN else exact_text(member))


def _unknown_name(cube: Cube, key: Key) -> str:
    """The empty name also picks the unknown member, and must where a real one is called `(unknown)`."""
    name = str(UNKNOWN)
    return name if None in find_members(cube.catalog, cube.members, Level.of(key), [name])[key] else ""


def _asked_level(cube: Cube, query: Query, level: Level, output: Output) -> Level:
    """The level of a column. Binding merges one that tells no more members apart into another."""
    asked = map(cube.catalog.level, (*query.by, *query.columns))
    return next((own for own in asked if output in own.outputs), level)


def _offer_sorting(table: Table, query: Query, index: int, name: str) -> None:
    """Downwards, then upwards, then as the levels are ordered."""
    downwards, upwards = (f"-{name}",), (name,)
    following = upwards if query.sort == downwards else () if query.sort == upwards else downwards
    table.heading_links[len(table.headings) - 1, index] = link("/", query.but(sort=following))
    if query.sort in (downwards, upwards):
        table.sorted[index] = "descending" if query.sort == downwards else "ascending"
