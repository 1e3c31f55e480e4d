"""The cuboid lattice of one fact: the grains that it can be summarised to, and which answers which.

A grain holds all that its levels determine. The grain of `customer.city` also has the country, and
that of `customer_key` every attribute of the customer. So one grain answers another just if it is a
superset of it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from starlode.cube import periods
from starlode.cube.aggregates.stored import ROW_COUNT, Grain, State
from starlode.cube.catalog import Catalog
from starlode.cube.functions import FUNCTIONS, is_integer
from starlode.cube.levels import Key, keys_of
from starlode.cube.route import is_storable_name
from starlode.warehouse.errors import ModelError
from starlode.warehouse.star import calendar
from starlode.warehouse.star.formula import Aggregate, walk
from starlode.warehouse.star.star import Link


@dataclass(frozen=True)
class Coordinate:
    """A level, or a column of the fact."""

    name: str
    grain: Grain
    link: Link | None = None  # of its role
    key: Key | None = None  # of a level that is read from a dimension


class Lattice:
    def __init__(self, catalog: Catalog, fact: str) -> None:
        self.catalog, self.fact = catalog, fact
        self.table = catalog.star.facts[fact]
        self.types = catalog.tables[self.table.table].columns if catalog.tables else {}
        self.leaves = [
            node
            for measure in catalog.star.measures.values()
            for node in walk(measure.formula)
            if isinstance(node, Aggregate) and node.fact == fact
        ]
        counted = [leaf.column for leaf in self.leaves if leaf.function == "count_distinct" and leaf.column]
        names = (name for name in (*self.table.attributes, *counted) if self._is_storable(name))
        own = [Coordinate(name, frozenset([name])) for name in names]
        linked = [coordinate for link in self.table.links.values() for coordinate in self._of_role(link)]
        self.coordinates = {coordinate.name: coordinate for coordinate in (*linked, *own)}
        self._places = {name: place for place, name in enumerate(self.coordinates)}

    def grain(self, names: Iterable[str]) -> Grain:
        return frozenset().union(*(self.coordinates[name].grain for name in names))

    def grain_of_levels(self, levels: Iterable[str]) -> Grain:
        """That of levels as the model names them."""
        return self.grain(map(self._name_of, keys_of([self.catalog.level(name) for name in levels])))

    def grain_for(self, needs: Iterable[Sequence[str]], states: Iterable[State]) -> Grain | None:
        """The coarsest grain that meets a branch's needs, if any does."""
        stored = {state.name for state in states}
        wanted = [
            [name for name in need if name in self.coordinates] for need in needs if stored.isdisjoint(need)
        ]
        return self.grain(names[0] for names in wanted) if all(wanted) else None

    def columns(self, grain: Grain) -> list[Coordinate]:
        """What a table of this grain stores. With a role's key, its levels are had by a join."""
        held = (self.coordinates[name] for name in sorted(grain, key=self._places.__getitem__))
        return [one for one in held if not (one.key and one.link and one.link.column in grain)]

    def finest(self, grain: Grain) -> list[Coordinate]:
        """The coordinates of a grain that no other determines."""
        stored = self.columns(grain)
        determined = frozenset().union(*(one.grain - {one.name} for one in stored))
        return [one for one in stored if one.name not in determined]

    def states(self) -> list[State]:
        """Those of all the fact's measures, and the count of rows, which says whether a cell exists."""
        found = [ROW_COUNT]
        for leaf in self.leaves:
            functions = FUNCTIONS[leaf.function].states
            if "sum" not in functions or is_storable_sum(self.types[leaf.column or ""]):
                found += [State(function=function, column=leaf.column) for function in functions]
        return list(dict.fromkeys(found))

    def _is_storable(self, column: str) -> bool:
        return is_storable_name(column, self.catalog.links[self.fact])

    def _name_of(self, key: Key) -> str:
        """The coordinate that holds a level. Those of a many-to-many role are had only through its key."""
        if link := self.catalog.links[self.fact].get(key.owner):
            return link.column if link.bridge else key.name
        if not self._is_storable(key.column):
            raise ModelError(
                f"An aggregate of {self.fact} cannot hold the attribute {key.column!r}, "
                "which is named like a dimension's level or a measure's SQL.",
                hint="Rename the attribute, or leave it out of `aggregates.declare`.",
            )
        return key.column

    def _of_role(self, link: Link) -> Iterator[Coordinate]:
        catalog = self.catalog
        attributes = () if link.bridge else catalog.roles[link.role].attributes
        keys = [key for name in attributes if catalog.has(self.fact, key := Key(link.role, name))]
        everything = frozenset([link.column, *(key.name for key in keys)])
        for key in keys:
            if not catalog.is_calendar(link.role):
                hierarchy = catalog.hierarchy_of(key)
                above = [other for other in hierarchy[: hierarchy.index(key)] if other in keys]
            elif key.column == "day":
                yield Coordinate(key.name, everything, link, key)
                continue
            else:
                coarser = calendar.COARSER.get(key.column, ()) if key.column in periods.PERIODS else ()
                above = [other for other in keys if other.column in coarser]
            yield Coordinate(key.name, frozenset(other.name for other in (*above, key)), link, key)
        yield Coordinate(link.column, everything, link)


def is_storable_sum(kind: str) -> bool:
    """Whether a sum of this type, once in Parquet, adds up to the same type as the values do."""
    return is_integer(kind) or kind.startswith("DECIMAL") or kind in ("DOUBLE", "FLOAT")
