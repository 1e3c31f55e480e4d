"""The cube's levels as attributes, and which of them an analysis takes when none is named."""

from collections.abc import Collection, Sequence

from starlode.cube.catalog import Catalog
from starlode.cube.cube import Cube
from starlode.cube.levels import Key, Level, keys_of
from starlode.mining.observing.attributes import Attribute, kind_of
from starlode.mining.observing.space import MAX_MEMBERS, too_many_members
from starlode.warehouse.quoting import identifier

_CALENDAR = ("year", "month_of_year", "weekday")
_SAMPLED_ROWS = 100_000
_MAX_IN_A_FACT = 500  # a fact's own attribute with more members numbers its documents


def attribute_of(catalog: Catalog, level: Level) -> Attribute:
    if level.name == level.owner and catalog.is_calendar(level.owner):
        level = Level.of(Key(level.owner, "day"))
    path = catalog.path(level)
    if level.name == level.owner:
        columns = tuple(key.name for key in (*level.keys[1:], level.keys[0]))
        return Attribute(level.name, columns, "nominal", is_labelled=True, group=level.owner)
    key = level.keys[0]
    kind, is_date = kind_of(key.column, catalog.type_of(key))
    dimension = catalog.roles.get(key.owner)
    if catalog.order_of(key) or (dimension and dimension.is_calendar and not is_date):
        kind = "ordinal"
    elif dimension and not is_date and key.column in (*dimension.business_key, *dimension.saved):
        kind = "nominal"
    return Attribute(
        level.name,
        tuple(step.name for step in keys_of(path)),
        kind,
        is_date,
        is_exact=catalog.type_of(key).endswith(("INT", "INTEGER")),
        order=catalog.order_of(key),
        above=tuple(step.name for step in path[:-1]),
        group=level.owner,
    )


def usual_levels(
    cube: Cube, facts: Sequence[str], tested: Collection[Key], *, whole_roles: bool
) -> tuple[list[Attribute], list[str]]:
    """The levels of all `facts`, less those that restate a condition on the keys `tested`; and notes.

    A dimension's own members are taken with `whole_roles`, or if it has no attributes.
    """
    catalog, fact = cube.catalog, cube.catalog.star.facts[facts[0]]
    restated = {key for each in tested for key in catalog.hierarchy_of(each)}
    is_dated = any(catalog.is_calendar(key.owner) for key in tested)
    levels: list[Level] = []
    large: list[str] = []
    for role, link in fact.links.items():
        dimension = catalog.roles[role]
        if dimension.is_calendar:
            levels += [
                Level.of(Key(role, name)) for name in _CALENDAR if role == fact.date_role and not is_dated
            ]
        elif not link.bridge:
            naming = (*dimension.business_key, dimension.label, dimension.parent)
            own = [name for name in (*dimension.columns, *dimension.saved) if name not in naming]
            levels += _small(cube, role, own, MAX_MEMBERS, large)
            if dimension.business_key and (whole_roles or not own) and role not in {k.owner for k in tested}:
                if catalog.tables[dimension.table].rows <= MAX_MEMBERS:
                    levels.append(catalog.level(role))
                else:
                    large.append(role)
    levels += _small(cube, fact.name, list(fact.attributes), _MAX_IN_A_FACT, large)
    shared = [
        level
        for level in levels
        if restated.isdisjoint(level.keys) and all(catalog.has(f, key) for f in facts for key in level.keys)
    ]
    return [attribute_of(catalog, level) for level in shared], too_many_members(large)


def _small(cube: Cube, owner: str, columns: Sequence[str], most: int, large: list[str]) -> list[Level]:
    """The levels with at most so many members in their table's first rows. The others join `large`."""
    table = cube.catalog.table_of(owner)
    if not columns or cube.catalog.tables[table].rows <= most:
        return [Level.of(Key(owner, name)) for name in columns]
    counts = ", ".join(f"count(DISTINCT {identifier(name)})" for name in columns)
    [sizes] = cube.engine.rows(
        f"SELECT {counts} FROM (FROM {identifier(table)} LIMIT {_SAMPLED_ROWS})", [table]
    )
    levels = {Level.of(Key(owner, name)): size for name, size in zip(columns, sizes, strict=True)}
    large += [level.name for level, size in levels.items() if size > most]
    return [level for level, size in levels.items() if size <= most]
