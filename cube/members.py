"""Looking members up in a snapshot."""

from collections.abc import Callable, Collection
from typing import Any

from starlode.cube.catalog import Catalog
from starlode.cube.engine import Engine
from starlode.cube.levels import Key
from starlode.cube.route import Aggregates, is_storable_name
from starlode.warehouse.quoting import identifier, literal, literals

_MAX_LISTED = 50_000  # members of one level that are kept in Python
_SUGGESTIONS = 50
_UNLIKE_PYTHON = ("TIMESTAMP", "FLOAT", "DOUBLE")  # in their zones, digits or NaN

Fetch = Callable[[str, Collection[str]], list[tuple[Any, ...]]]  # given a SELECT and its tables


class StoredMembers:
    def __init__(self, catalog: Catalog, engine: Engine, aggregates: Aggregates, rows: Fetch) -> None:
        """`rows` runs the search for given members, which every filter needs and which may read a fact."""
        self._catalog, self._engine, self._aggregates, self._rows = catalog, engine, aggregates, rows
        self._listed: dict[Key, set[object] | None] = {}
        self._found: dict[Key, set[object]] = {}

    def existing(self, key: Key, values: Collection[object]) -> set[object]:
        if not values:
            return set()
        if (listed := self._all(key)) is not None:
            return {value for value in values if value in listed}
        found = self._found.setdefault(key, set())
        if sought := [value for value in values if value not in found]:
            found.update(self._search(key, sought))
        return found.intersection(values)

    def like(self, key: Key, text: str) -> list[str]:
        nearness = f"jaro_winkler_similarity(lower(member), {literal(text[:200].lower())})"
        return self._names(key, f"ORDER BY {nearness} DESC, member LIMIT {_SUGGESTIONS}")

    def starting_with(self, key: Key, text: str, limit: int) -> list[str]:
        return self._names(
            key, f"AND starts_with(lower(member), {literal(text.lower())}) ORDER BY member LIMIT {limit}"
        )

    def select(self, key: Key) -> tuple[str, list[str]]:
        """A SELECT of a level's values, with repeats, and the tables that it reads."""
        tables = self._tables(key)
        value = identifier(key.column)
        value = f"CAST({value} AS VARCHAR)" if _is_compared_as_text(self._catalog.type_of(key)) else value
        return " UNION ALL ".join(f"SELECT {value} AS member FROM {identifier(t)}" for t in tables), tables

    def _search(self, key: Key, sought: list[object]) -> list[object]:
        """One member is sought only as far as its first row."""
        members, tables = self.select(key)
        matches = f"FROM ({members}) WHERE member IN ({literals(sought)})"
        if len(sought) == 1:
            return sought if self._rows(f"{matches} LIMIT 1", tables) else []
        pairs = ", ".join(f"({index}, {literal(value)})" for index, value in enumerate(sought))
        given = f"(VALUES {pairs}) AS given(position, member)"
        sql = f"SELECT position FROM {given} WHERE member IN (SELECT DISTINCT member {matches})"
        return [sought[index] for (index,) in self._rows(sql, tables)]

    def _names(self, key: Key, rest: str) -> list[str]:
        members, tables = self.select(key)
        names = f"SELECT DISTINCT CAST(member AS VARCHAR) AS member FROM ({members})"
        return [
            name for (name,) in self._engine.rows(f"FROM ({names}) WHERE member IS NOT NULL {rest}", tables)
        ]

    def _all(self, key: Key) -> set[object] | None:
        """A process that keeps asking is spared a query for each member."""
        if key not in self._listed and all(map(self._engine.holds, self._tables(key))):
            self._listed[key] = self._list(key)
        return self._listed.get(key)

    def _list(self, key: Key) -> set[object] | None:
        if self._catalog.type_of(key).startswith(_UNLIKE_PYTHON):
            return None
        members, tables = self.select(key)
        rows = self._engine.rows(f"SELECT DISTINCT member FROM ({members}) LIMIT {_MAX_LISTED}", tables)
        return {member for (member,) in rows} if len(rows) < _MAX_LISTED else None

    def _tables(self, key: Key) -> list[str]:
        catalog = self._catalog
        if key.owner not in catalog.roles:
            is_stored = is_storable_name(key.column, catalog.links[key.owner])
            aggregates = self._aggregates.get(key.owner, ()) if is_stored else ()
            holding = (a.table for a in aggregates if key.column in (a.columns or ()) and not a.signed)
            return [next(holding, catalog.table_of(key.owner))]
        # A fact at a coarser grain may name members that the dimension lacks.
        name = catalog.roles[key.owner].name
        coarser = (
            d.table for d in catalog.star.dimensions.values() if d.shrinks == name and key.column in d.columns
        )
        return [catalog.table_of(key.owner), *coarser]


def _is_compared_as_text(kind: str) -> bool:
    native = ("DATE", "TIMESTAMP", "DOUBLE", "FLOAT", "BOOLEAN", "DECIMAL")
    return not kind.startswith(native) and not kind.endswith(("INT", "INTEGER"))
