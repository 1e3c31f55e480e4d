"""The star's diagram, and the loads with their rejects."""

from dataclasses import dataclass

from flask import Blueprint, render_template

from starlode.cube.binding.measures import facts_of
from starlode.cube.catalog import Catalog
from starlode.warehouse.text import counted
from starlode.web.address import requested_query
from starlode.web.session import session
from starlode.web.tables import listing

pages = Blueprint("star", __name__)

_WIDTH, _ACROSS, _DOWN = 240, 150, 24  # of a box, and between boxes
_HEAD, _LINE = 50, 21
_MOST_LINES = 12
_LISTED = 20


@dataclass
class Box:
    name: str
    detail: str
    lines: list[tuple[str, bool]]  # each with whether it stands out: a measure, or a level of a hierarchy
    is_fact: bool = False
    x: float = 0
    y: float = 0

    def __post_init__(self) -> None:
        if (more := len(self.lines) - _MOST_LINES + 1) > 1:
            self.lines[_MOST_LINES - 1 :] = [(f"and {more} more", False)]
        self.width, self.height = _WIDTH, _HEAD + _LINE * len(self.lines) + 12


@pages.get("/star")
def star() -> str:
    """Facts down the middle, and dimensions to both sides."""
    catalog = session().cube().catalog
    facts = {name: _fact(catalog, name) for name in catalog.star.facts}
    used = dict.fromkeys(dimension.name for dimension in catalog.roles.values())
    dimensions = {name: _dimension(catalog, name) for name in used}
    left: list[Box] = []
    right: list[Box] = []
    for box in dimensions.values():
        min(left, right, key=_height).append(box)
    columns = [left, list(facts.values()), right]
    height = max(map(_height, columns))
    for place, column in enumerate(columns):
        y = (height - _height(column)) / 2
        for box in column:
            box.x, box.y = place * (_WIDTH + _ACROSS), y
            y += box.height + _DOWN
    joins = {
        _curve(box, dimensions[catalog.roles[role].name])
        for name, box in facts.items()
        for role in catalog.star.facts[name].links
    }
    return render_template(
        "star.html",
        query=requested_query(),
        boxes=[*facts.values(), *dimensions.values()],
        joins=sorted(joins),
        size=(3 * _WIDTH + 2 * _ACROSS, height),
        head=_HEAD,
        line=_LINE,
    )


@pages.get("/loads")
def loads() -> str:
    warehouse = session().warehouse
    status = warehouse.status()
    tables = {
        "Loads": listing(warehouse.history(), "loads", _LISTED),
        "Rejected rows": listing(warehouse.rejects(), "rejects", _LISTED),
        "Tables": listing(status.tables, "tables"),
    }
    return render_template("loads.html", query=requested_query(), status=status, tables=tables)


def _fact(catalog: Catalog, name: str) -> Box:
    fact = catalog.star.facts[name]
    measures = [
        m.name for m in catalog.star.measures.values() if list(facts_of(catalog, [m.formula])) == [name]
    ]
    lines = [*((measure, True) for measure in measures), *((column, False) for column in fact.attributes)]
    return Box(name, counted(catalog.tables[fact.table].rows, "row"), lines, is_fact=True)


def _dimension(catalog: Catalog, name: str) -> Box:
    dimension = catalog.star.dimensions[name]
    hierarchy = next(iter(dimension.hierarchies.values()), ())
    lines = [(f"{'  ' * depth}{'↳ ' * bool(depth)}{column}", True) for depth, column in enumerate(hierarchy)]
    lines += [(column, False) for column in dimension.columns if column not in hierarchy]
    detail = counted(catalog.tables[dimension.table].rows, "row")
    roles = [role for role, own in catalog.roles.items() if own.name == name and role != name]
    return Box(name, f"{detail}, also as {', '.join(roles)}" if roles else detail, lines)


def _height(column: list[Box]) -> float:
    return sum(box.height + _DOWN for box in column) - _DOWN


def _curve(fact: Box, dimension: Box) -> str:
    """An SVG path between the facing sides of two boxes."""
    first, second = sorted((fact, dimension), key=lambda box: box.x)
    start, end = (box.y + box.height / 2 for box in (first, second))
    middle = second.x - _ACROSS / 2
    return f"M{first.x + _WIDTH},{start} C{middle},{start} {middle},{end} {second.x},{end}"
