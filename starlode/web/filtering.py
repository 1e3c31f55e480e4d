"""Searching a level's members, and turning those ticked into a condition."""

from collections.abc import Sequence
from dataclasses import dataclass

from starlode.cube.binding.conditions import list_items
from starlode.cube.binding.members import NoSuchMember, find_members, naming_keys
from starlode.cube.cube import Cube
from starlode.cube.levels import Level
from starlode.cube.navigate import listings
from starlode.cube.query import Query
from starlode.warehouse.quoting import literal

_LISTED = 100


@dataclass(frozen=True)
class Found:
    names: list[str]  # the first ones
    count: int


def search(cube: Cube, level: Level, text: str) -> Found:
    """The members whose name holds `text`, whatever its case and accents. An exact match comes first."""
    members, tables = cube.members.select(naming_keys(cube.catalog, level)[-1])
    name, wanted = (f"strip_accents(lower({value}))" for value in ("name", literal(text.strip())))
    rows = cube.engine.rows(
        f"SELECT name, count(*) OVER ()"
        f" FROM (SELECT DISTINCT member, CAST(member AS VARCHAR) AS name FROM ({members}))"
        f" WHERE contains({name}, {wanted}) ORDER BY {name} <> {wanted}, member LIMIT {_LISTED}",
        tables,
    )
    return Found([name for name, _ in rows], rows[0][1] if rows else 0)


def ticked(cube: Cube, query: Query, level: Level) -> tuple[list[str], bool]:
    """The members that the query's condition on `level` lists, and whether it leaves them out."""
    for operator, value in listings(cube.catalog, query, level).values():
        for names in ([value], list_items(value)):
            if _are_members(cube, level, names):
                return names, operator == "!="
    return [], False


def filtered(cube: Cube, query: Query, level: Level, names: Sequence[str], *, exclude: bool) -> Query:
    """`query` with these members in place of any that it listed for `level`."""
    replaced = listings(cube.catalog, query, level)
    where = [text for text in query.where if text not in replaced]
    if names:
        listed = ",".join(map(_item, names))
        if len(names) > 1 and _are_members(cube, level, [listed]):  # `a,b` would be taken for that one
            listed = ",".join(map(_quoted, names))
        where.append(f"{level.name}{'!=' if exclude else '='}{listed}")
    return query.but(where=tuple(where))


def _are_members(cube: Cube, level: Level, names: Sequence[str]) -> bool:
    try:
        find_members(cube.catalog, cube.members, level, names)
    except NoSuchMember:
        return False
    return True


def _item(name: str) -> str:
    is_plain = name and name == name.strip() and not any(sign in name for sign in (",", "..", "'", '"'))
    return name if is_plain else _quoted(name)


def _quoted(name: str) -> str:
    return "'" + name.replace("'", "''") + "'"
