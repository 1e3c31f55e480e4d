"""The cube operations, each from one query to the next."""

import re
from collections.abc import Sequence

from starlode.cube import periods
from starlode.cube.binding.conditions import ConditionBinder, quote_member, split_condition
from starlode.cube.catalog import Catalog
from starlode.cube.cube import Cube
from starlode.cube.levels import Key, Level, keys_of
from starlode.cube.query import Query
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.quoting import identifier, identifiers

_ANOTHER_TEST = re.compile(r"\s(and|or)\s.*([=<>]|\b(in|is|like|between)\b)", re.IGNORECASE)


def drill_down(cube: Cube, query: Query, dimension: str, member: str | None = None) -> Query:
    """One level down a hierarchy, within `member` if given; or add the dimension, or the level named."""
    catalog = cube.catalog
    role, hierarchy, named = _target(catalog, query, dimension)
    current = _finest(catalog, query, role, hierarchy)
    if named and named not in _shown(catalog, query):
        if member is not None:
            raise UsageError(f"The query does not show {named.name}, so it has no member to drill into.")
        return _replace(
            catalog, query, current if current and _is_above(current, named, hierarchy) else None, named
        )
    current = named or current
    above = current or _sliced(catalog, query, hierarchy)
    if member is not None:
        above = (
            _level_of_member(catalog, role, member, current)
            or above
            or _below(catalog, None, role, hierarchy)
        )
        query = _only(catalog, query, above, member)
    return _replace(catalog, query, current, _below(catalog, above, role, hierarchy))


def roll_up(cube: Cube, query: Query, dimension: str) -> Query:
    """One level up a hierarchy; from its top, or where a level is named, drop it."""
    catalog = cube.catalog
    role, hierarchy, named = _target(catalog, query, dimension)
    own = [level for level in _shown(catalog, query) if level.owner == role]
    current = named or _finest(catalog, query, role, hierarchy) or (own[-1] if own else None)
    if current not in own or current is None:
        shown = ", ".join(level.name for level in _shown(catalog, query)) or "no level"
        raise UsageError(f"The query does not show {dimension}.", hint=f"It shows {shown}.")
    depth = _depth(current, hierarchy)
    return _replace(catalog, query, current, Level.of(hierarchy[depth - 1]) if depth else None)


def drop(cube: Cube, query: Query, level_name: str) -> Query:
    return _replace(cube.catalog, query, cube.catalog.level(level_name), None)


def slice_at(cube: Cube, query: Query, level_name: str, member: str) -> Query:
    """Keep one member and drop its level, unless that would merge members of the same name."""
    catalog = cube.catalog
    level = catalog.level(level_name)
    query = _only(catalog, query, level, member)
    if level not in _shown(catalog, query) or _has_namesakes(cube, level, query.where[-1]):
        return query
    return _replace(catalog, query, level, None)


def pivot(cube: Cube, query: Query, level_name: str | None = None) -> Query:
    """Move a level to the other axis, or add it across the top. With none, swap the axes."""
    catalog = cube.catalog
    if level_name is None and query.columns:
        return _tidy(catalog, query.but(by=query.columns, columns=query.by))
    if level_name is None and not query.by:
        raise UsageError("The query has no level to pivot.", hint="Name one, as in `pivot date.year`.")
    level = catalog.level(level_name or query.by[-1])
    if level.name == level.owner:  # a dimension stands for the level of it that is shown
        level = next(
            (shown for shown in reversed(_shown(catalog, query)) if shown.owner == level.owner), level
        )
    by, columns = (tuple(n for n in axis if catalog.level(n) != level) for axis in (query.by, query.columns))
    if columns != query.columns:
        return query.but(by=(*by, level.name), columns=columns)
    return _tidy(catalog, query.but(by=by, columns=(*columns, level.name)))


def drill_across(query: Query, measures: Sequence[str]) -> Query:
    return query.but(measures=tuple(dict.fromkeys((*query.measures, *measures))))


def dice(query: Query, conditions: Sequence[str]) -> Query:
    return query.but(where=tuple(dict.fromkeys((*query.where, *conditions))))


def listings(catalog: Catalog, query: Query, level: Level) -> dict[str, tuple[str, str]]:
    """The conditions that only list members of `level`, each with its `=` or `!=` and what follows that."""
    return {
        text: parts[1:]
        for text in query.where
        if (parts := split_condition(catalog, text))
        and parts[:2] in ((level, "="), (level, "!="))
        and not _ANOTHER_TEST.search(parts[2])
    }


def _shown(catalog: Catalog, query: Query) -> list[Level]:
    return [catalog.level(name) for name in (*query.by, *query.columns)]


def _target(catalog: Catalog, query: Query, text: str) -> tuple[str, tuple[Key, ...], Level | None]:
    """The role and hierarchy that `text` means, and the level if it names one."""
    owner, _, name = text.partition(".")
    roles = {role.casefold(): role for role in catalog.roles}
    for title, hierarchy in catalog.hierarchies(roles.get(owner.casefold(), "")).items():
        if title.casefold() == name.casefold() and not catalog.find_level(text):
            return hierarchy[0].owner, hierarchy, None
    level = catalog.find_level(text)
    if level is None:
        raise UsageError(f"There is no dimension {text!r}.", hint=suggest(text, catalog.level_names(text)))
    used = keys_of([*_shown(catalog, query), *_fixed(catalog, query)])
    if level.name != level.owner:
        return level.owner, catalog.hierarchy_of(level.keys[0], used), level
    hierarchies = catalog.hierarchies(level.owner).values()
    shown = keys_of(_shown(catalog, query))
    best = max(
        hierarchies, key=lambda keys: [sum(k in group for k in keys) for group in (shown, used)], default=()
    )
    return level.owner, best, None


def _depth(level: Level, hierarchy: tuple[Key, ...]) -> int | None:
    """A level's place in a hierarchy. The members themselves stand below its last level."""
    if level.name == level.owner:
        return len(hierarchy) - (bool(hierarchy) and hierarchy[-1] in level.keys)
    return hierarchy.index(level.keys[0]) if level.keys[0] in hierarchy else None


def _deepest(levels: Sequence[Level], hierarchy: tuple[Key, ...]) -> Level | None:
    depths = {level: depth for level in levels if (depth := _depth(level, hierarchy)) is not None}
    return max(depths, key=depths.__getitem__, default=None)


def _finest(catalog: Catalog, query: Query, role: str, hierarchy: tuple[Key, ...]) -> Level | None:
    return _deepest([level for level in _shown(catalog, query) if level.owner == role], hierarchy)


def _fixed(catalog: Catalog, query: Query) -> list[Level]:
    """The levels that a condition holds at one member."""
    parts = filter(None, (split_condition(catalog, text) for text in query.where))
    return [
        level
        for level, operator, value in parts
        if operator == "=" and not any(s in value for s in (",", ".."))
    ]


def _sliced(catalog: Catalog, query: Query, hierarchy: tuple[Key, ...]) -> Level | None:
    return _deepest([level for level in _fixed(catalog, query) if level.keys[0] in hierarchy[:-1]], hierarchy)


def _is_above(level: Level, other: Level, hierarchy: tuple[Key, ...]) -> bool:
    return level.keys[0] in hierarchy[: hierarchy.index(other.keys[0])]


def _below(catalog: Catalog, level: Level | None, role: str, hierarchy: tuple[Key, ...]) -> Level:
    depth = -1 if level is None else _depth(level, hierarchy) or 0
    if depth + 1 < len(hierarchy):
        return Level.of(hierarchy[depth + 1])
    business_key = catalog.roles[role].business_key if role in catalog.roles else ()
    if level is None or not set(business_key) <= {key.column for key in level.keys}:
        return catalog.level(role)
    raise UsageError(
        f"There is no level below {level.name}.", hint="`drill-through` shows the rows behind it."
    )


def _level_of_member(catalog: Catalog, role: str, member: str, current: Level | None) -> Level | None:
    """A period's spelling tells its level."""
    spelt = periods.level_of(member) if catalog.is_calendar(role) else None
    if spelt is None or (current and current.keys[0].column == f"fiscal_{spelt}"):
        return None
    return catalog.find_level(f"{role}.{spelt}")


def _only(catalog: Catalog, query: Query, level: Level, member: str) -> Query:
    """Hold `level` at `member`, in place of any members that it was held at."""
    replaced = [text for text, (operator, _) in listings(catalog, query, level).items() if operator == "="]
    where = [text for text in query.where if text not in replaced]
    return query.but(where=(*where, f"{level.name}={quote_member(member)}"))


def _has_namesakes(cube: Cube, level: Level, condition: str) -> bool:
    catalog = cube.catalog
    keys = keys_of(catalog.path(level))
    if len(keys) == 1:
        return False
    table = catalog.table_of(level.owner)
    tests = ConditionBinder(catalog, cube.members, ()).bind(condition)
    where = " AND ".join(test.sql(lambda key: identifier(key.column)) for test in tests)
    columns = identifiers(key.column for key in keys)
    sql = f"SELECT DISTINCT {columns} FROM {identifier(table)} WHERE {where} LIMIT 2"
    return len(cube.engine.rows(sql, [table])) > 1


def _replace(catalog: Catalog, query: Query, old: Level | None, new: Level | None) -> Query:
    """Put `new` where `old` stands, on either axis; or else add it down the side."""
    if new in _shown(catalog, query):
        new = None

    def swapped(names: Sequence[str]) -> tuple[str, ...]:
        levels = [new if catalog.level(name) == old else catalog.level(name) for name in names]
        return tuple(level.name for level in levels if level)

    if old is None:
        return query.but(by=(*query.by, new.name)) if new else query
    return _tidy(catalog, query.but(by=swapped(query.by), columns=swapped(query.columns)))


def _tidy(catalog: Catalog, query: Query) -> Query:
    """Drop the options that speak of levels no longer there."""
    down, shown = (
        list(dict.fromkeys(step for name in names for step in catalog.path(catalog.level(name))))
        for names in (query.by, query.by + query.columns)
    )

    def is_there(sort: str) -> bool:
        name = sort.strip().lstrip("+-")
        return bool(catalog.find_measure(name)) or catalog.find_level(name) in (None, *shown)

    per = tuple(name for name in query.per if catalog.level(name) in down)
    if len({step for name in per for step in catalog.path(catalog.level(name))}) == len(down):
        per = ()
    query = query.but(per=per, sort=tuple(filter(is_there, query.sort)))
    return query if down else query.but(top=None, other=False)
