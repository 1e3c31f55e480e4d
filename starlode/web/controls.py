"""The list of measures and levels beside a table, and the query's parts above it."""

from collections.abc import Iterator
from dataclasses import dataclass

from starlode.cube import navigate
from starlode.cube.binding.conditions import split_condition
from starlode.cube.binding.measures import facts_of
from starlode.cube.bound import BoundQuery
from starlode.cube.catalog import SUBTREE, Catalog
from starlode.cube.cube import Cube
from starlode.cube.levels import Level
from starlode.cube.query import Query
from starlode.web.address import link

_YEARS_FOR_A_START = 3


@dataclass(frozen=True)
class MeasureChoice:
    name: str
    about: str
    is_shown: bool
    toggle: str  # empty where the query cannot take it or lose it


@dataclass(frozen=True)
class LevelChoice:
    name: str
    text: str
    is_shown: bool
    rows: str  # empty where one of the query's facts lacks the level
    columns: str
    filter: str


@dataclass(frozen=True)
class Chip:
    text: str
    remove: str
    edit: str = ""


def completed(catalog: Catalog, query: Query) -> Query:
    """An address without a measure gets the first one, and an empty address a whole query."""
    if query.measures:
        return query
    first = _first_query(catalog)
    return first if query == Query(measures=()) else query.but(measures=first.measures)


def _first_query(catalog: Catalog) -> Query:
    """The first measure over time, or else by the first level that it has."""
    measure = next(iter(catalog.star.measures.values()))
    fact = catalog.star.facts[next(iter(facts_of(catalog, [measure.formula])))]
    wanted = list(catalog.levels.values())
    if fact.date_role and (span := catalog.span(fact.name, fact.date_role)):
        is_long = span[1].year - span[0].year + 1 >= _YEARS_FOR_A_START
        wanted = [catalog.level(f"{fact.date_role}.{unit}") for unit in ("month", "year")[is_long:]]
    by = [level.name for level in wanted if "." in level.name and catalog.has(fact.name, level.keys[0])]
    return Query(measures=(measure.name,), by=tuple(by[:1]), totals=True)


def measure_choices(catalog: Catalog, query: Query, bound: BoundQuery) -> dict[str, list[MeasureChoice]]:
    """By fact, and then those that draw on several."""
    keys = [*bound.keys, *(key for condition in bound.conditions for key in condition.keys)]
    groups: dict[str, list[MeasureChoice]] = {}
    for name, measure in catalog.star.measures.items():
        facts = facts_of(catalog, [measure.formula])
        lacking = next(
            (f"{f} has no {key.name}" for f in facts for key in keys if not catalog.has(f, key)), ""
        )
        if is_shown := name in query.measures:
            toggle = _without_measure(query, name)
        else:
            toggle = "" if lacking else link("/", navigate.drill_across(query, [name]))
        about = (not is_shown and lacking) or measure.description or measure.sql
        groups.setdefault(" + ".join(facts), []).append(MeasureChoice(name, about, is_shown, toggle))
    return groups


def level_choices(cube: Cube, query: Query, bound: BoundQuery) -> dict[str, list[LevelChoice]]:
    """By role or fact."""
    catalog, facts = cube.catalog, bound.facts
    shown = {catalog.level(name): name for name in (*query.by, *query.columns)}
    groups: dict[str, list[LevelChoice]] = {}
    for level in _in_order(catalog):
        rows = columns = members = ""
        if level in shown:
            rows = link("/", navigate.drop(cube, query, level.name))
        elif all(catalog.has(fact, key) for fact in facts for key in level.keys):
            rows = link("/", query.but(by=(*query.by, level.name)))
            columns = link("/", query.but(columns=(*query.columns, level.name)))
        if rows and is_searchable(catalog, level):
            members = link("/filter", query, level=level.name)
        text = level.name.partition(".")[2] or f"each {level.name.removesuffix(SUBTREE)}"
        groups.setdefault(level.owner, []).append(
            LevelChoice(level.name, text, level in shown, rows, columns, members)
        )
    return groups


def chips(cube: Cube, query: Query) -> dict[str, list[Chip]]:
    def levels(names: tuple[str, ...]) -> list[Chip]:
        return [Chip(name, link("/", navigate.drop(cube, query, name))) for name in names]

    def condition(text: str) -> Chip:
        parts = split_condition(cube.catalog, text)
        is_list = parts and parts[1] in ("=", "!=") and is_searchable(cube.catalog, parts[0])
        edit = link("/filter", query, level=parts[0].name) if parts and is_list else ""
        return Chip(text, _without(query, "where", text), edit)

    tests = [
        Chip(f"{option} {text}", _without(query, option, text))
        for option in ("keep", "having")
        for text in getattr(query, option)
    ]
    return {
        "Measures": [Chip(name, _without_measure(query, name)) for name in query.measures],
        "Rows": levels(query.by),
        "Columns": levels(query.columns),
        "Filters": [*map(condition, query.where), *tests],
    }


def is_searchable(catalog: Catalog, level: Level) -> bool:
    """Whether its members have one name each."""
    if level.name != level.owner:
        return True
    return not catalog.is_calendar(level.owner) and len(catalog.roles[level.owner].business_key) == 1


def _in_order(catalog: Catalog) -> Iterator[Level]:
    """Within a role, its first hierarchy from the top, then the other attributes, then the members."""
    for owner in (*catalog.roles, *catalog.star.facts):
        own = [level for level in catalog.levels.values() if level.owner == owner and level.name != owner]
        yield from dict.fromkeys([*map(Level.of, next(iter(catalog.hierarchies(owner).values()), ())), *own])
        if owner in catalog.roles and not catalog.is_calendar(owner):
            yield catalog.level(owner)


def _without_measure(query: Query, name: str) -> str:
    return _without(query.but(sort=()), "measures", name) if len(query.measures) > 1 else ""


def _without(query: Query, option: str, item: str) -> str:
    query = query.but(**{option: tuple(own for own in getattr(query, option) if own != item)})
    return link("/", query.but(other=query.other and bool(query.top or query.having)))
