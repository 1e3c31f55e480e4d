"""What can be asked of a star: its roles, levels and measures, looked up by the names that users write."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from starlode.cube import periods
from starlode.cube.levels import Key, Level, Output
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.model.model import Model
from starlode.warehouse.star import calendar
from starlode.warehouse.star.star import CURRENT, DimensionTable, Link, Star, StarMeasure
from starlode.warehouse.store.manifest import Table

SUBTREE = "_subtree"  # ends the role in which each member of a tree stands for all under it too

_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


class Catalog:
    """Names are matched without regard to case. `tables` is empty before the first load."""

    def __init__(self, model: Model, star: Star, tables: Mapping[str, Table]) -> None:
        self.model, self.star, self.tables = model, star, tables
        self.links = {name: self._links(fact.links) for name, fact in star.facts.items()}
        self.roles: dict[str, DimensionTable] = {}
        for links in self.links.values():
            for role, link in links.items():
                dimension = star.dimensions[link.dimension]
                self.roles.setdefault(role, star.dimensions[dimension.shrinks or dimension.name])
        keys = [
            Key(role, column) for role, dimension in self.roles.items() for column in dimension.attributes
        ]
        keys += [Key(name, column) for name, fact in star.facts.items() for column in fact.attributes]
        levels = [*(self._whole_role(role) for role in self.roles), *map(Level.of, keys)]
        self.levels = {level.name.casefold(): level for level in levels}
        self._measures = {name.casefold(): measure for name, measure in star.measures.items()}
        self._inputs = [Key(name, column) for name, fact in star.facts.items() for column in fact.inputs]
        self._spans: dict[tuple[str, str], periods.Span | None] = {}

    def find_measure(self, name: str) -> StarMeasure | None:
        return self._measures.get(name.strip().casefold())

    def find_level(self, text: str) -> Level | None:
        """`role.attribute`, `fact.attribute`, a role, or an attribute that only one of them has."""
        names = [
            text.strip().casefold(),
            _QUOTED.sub(lambda m: m[1].replace('""', '"'), text.strip()).casefold(),
        ]
        for name in names:
            if name in self.levels:
                return self.levels[name]
        matches = [
            level
            for level in self.levels.values()
            if level.name != level.owner
            and level.keys[0].column.casefold() in names
            and not level.owner.endswith(SUBTREE)
        ]
        if len(matches) > 1:
            choices = " or ".join(level.name for level in matches)
            raise UsageError(f"More than one level is called {text!r}.", hint=f"Write {choices}.")
        return matches[0] if matches else None

    def level(self, text: str) -> Level:
        if level := self.find_level(text):
            return level
        if self.find_measure(text):
            own = [key.name for key in self._inputs if key.column.casefold() == text.strip().casefold()]
            hint = "The cells of `query` and `mine iceberg` are tested with --having."
            hint = f"To test its value in each row, write {own[0]}. {hint}" if own else hint
            raise UsageError(f"{text!r} is a measure, not a level.", hint=hint)
        raise UsageError(f"There is no level {text!r}.", hint=suggest(text, self.level_names(text)))

    def level_names(self, like: str) -> list[str]:
        """The names to suggest for `like`. If it has no role, they include the attributes that need none."""
        names = [level.name for level in self.levels.values()]
        attributes = Counter(name.partition(".")[2] for name in names if "." in name and "." not in like)
        return names + [name for name, count in attributes.items() if count == 1]

    def find_input(self, text: str) -> Key | None:
        """A fact's measure column, as `fact.column`."""
        return next((key for key in self._inputs if key.name.casefold() == text.casefold()), None)

    def role(self, text: str) -> str:
        for role in self.roles:
            if role.casefold() == text.strip().casefold():
                return role
        raise UsageError(f"There is no dimension {text!r}.", hint=suggest(text, self.roles))

    def fact(self, text: str) -> str:
        for fact in self.star.facts:
            if fact.casefold() == text.strip().casefold():
                return fact
        raise UsageError(f"There is no fact {text!r}.", hint=suggest(text, self.star.facts))

    def is_calendar(self, owner: str) -> bool:
        return owner in self.roles and self.roles[owner].is_calendar

    def hierarchies(self, role: str) -> dict[str, tuple[Key, ...]]:
        """A role's hierarchies; one with tracked attributes has a twin for the values as they are now."""
        if role not in self.roles:
            return {}
        dimension = self.roles[role]
        found = dict(dimension.hierarchies)
        for name, columns in dimension.hierarchies.items():
            if set(columns) & set(dimension.tracked):
                found[CURRENT + name] = tuple(CURRENT + c if c in dimension.tracked else c for c in columns)
        return {name: tuple(Key(role, column) for column in columns) for name, columns in found.items()}

    def hierarchy_of(self, key: Key, beside: Collection[Key] = ()) -> tuple[Key, ...]:
        """The hierarchy that holds `key`: of several, the first that shares most with `beside`."""
        holding = [keys for keys in self.hierarchies(key.owner).values() if key in keys]
        return max(holding, key=lambda keys: sum(other in beside for other in keys), default=(key,))

    def path(self, level: Level, beside: Collection[Key] = ()) -> list[Level]:
        """`level` after the ancestors that tell its members apart."""
        if level.name == level.owner or self.is_calendar(level.owner):
            return [level]
        hierarchy = self.hierarchy_of(level.keys[0], beside)
        return [*map(Level.of, hierarchy[: hierarchy.index(level.keys[0])]), level]

    def has(self, fact: str, key: Key) -> bool:
        """Whether the rows of `fact` can be grouped by `key`."""
        link = self.links[fact].get(key.owner)
        if link is None:
            return key.owner == fact
        if link.grain:
            return key.column == link.grain or key.column in calendar.COARSER[link.grain]
        dimension = self.star.dimensions[link.dimension]
        return not dimension.shrinks or key.column in dimension.columns

    def table_of(self, owner: str) -> str:
        return self.roles[owner].table if owner in self.roles else self.star.facts[owner].table

    def type_of(self, key: Key) -> str:
        table = self.tables.get(self.table_of(key.owner))
        return table.columns.get(key.column, "VARCHAR") if table else "VARCHAR"

    def order_of(self, key: Key) -> tuple[str, ...]:
        """The members that the model puts in an order of its own."""
        if key.owner not in self.roles:
            return self.star.facts[key.owner].orders.get(key.column, ())
        orders = self.roles[key.owner].orders
        return orders.get(key.column) or orders.get(key.column.removeprefix(CURRENT), ())

    def span(self, fact: str, role: str) -> periods.Span | None:
        """The first and last day that `fact` covers in a date role."""
        if (fact, role) not in self._spans:
            link, table = self.links[fact][role], self.tables.get(self.star.facts[fact].table)
            keys = [
                key for file in (table.files if table else ()) for key in file.ranges.get(link.column, ())
            ]
            span = None
            if keys:
                start = self.roles[role].fiscal_year_start
                last = periods.period_of(periods.day_of(max(keys)), link.grain or "day", start)[1]
                span = periods.day_of(min(keys)), last
            self._spans[fact, role] = span
        return self._spans[fact, role]

    def joint_span(self, facts: Iterable[str], role: str) -> periods.Span | None:
        """The first and last day that any of `facts` covers in a date role."""
        days = [day for fact in facts if role in self.links[fact] for day in self.span(fact, role) or ()]
        return (min(days), max(days)) if days else None

    def _links(self, links: Mapping[str, Link]) -> dict[str, Link]:
        """A fact's links, and for each tree one through its table of ancestors."""
        found = dict(links)
        for role, link in links.items():
            dimension = self.star.dimensions[link.dimension]
            if dimension.parent and not link.bridge:
                subtree = Link(
                    role=role + SUBTREE,
                    dimension=link.dimension,
                    column=link.column,
                    bridge=dimension.tree_table,
                )
                found.setdefault(subtree.role, subtree)
        return found

    def _whole_role(self, role: str) -> Level:
        """A bare role: members told apart by their business key, and shown by their label."""
        dimension = self.roles[role]
        keys = tuple(Key(role, column) for column in dimension.business_key or dimension.columns)
        outputs = tuple(Output(key.name, key) for key in keys)
        if dimension.label and dimension.business_key != (dimension.label,):
            label = Key(role, (CURRENT if dimension.label in dimension.tracked else "") + dimension.label)
            shown = Output(role, label, label if label in keys else keys[0])
            others = (output for output in outputs if output.key != label)
            return Level(role, tuple(dict.fromkeys((label, *keys))), (shown, *others))
        return Level(role, keys, (Output(role, keys[0]),) if len(keys) == 1 else outputs)
