"""The warehouse as a source of lines: the rows of one fact, with the members of the levels asked for."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, replace

from starlode.cube import levels as star
from starlode.cube.binding.conditions import ConditionBinder
from starlode.cube.bound import BoundQuery, Condition, Leaf, Sum, Value, leaves
from starlode.cube.cube import Cube
from starlode.cube.engine import Engine
from starlode.cube.facts import select_rows
from starlode.cube.query import Query as CubeQuery
from starlode.mining.inputs.lines import Level, Lines, Query
from starlode.mining.inputs.returns import is_amount_sold, warn_of_returns
from starlode.mining.spark.parts import Workers
from starlode.warehouse.connection import connect
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.quoting import identifier
from starlode.warehouse.star.calendar import COARSER


@dataclass(frozen=True)
class _Amount:
    """A measure that has a value in each row."""

    value: Value
    format: str | None = None


@dataclass(frozen=True)
class WarehouseSource:
    cube: Cube
    fact: str | None = None  # by default the first that has all the levels named
    on_spark: ExitStack | None = None  # if given, the cube's cluster reads the lines, and this frees it again

    def lines(self, names: Sequence[str], where: Sequence[str]) -> Lines:
        catalog = self.cube.catalog
        paths, amounts = self._resolve(names)
        fact, notes = self._choose_fact(names, where)
        bound = BoundQuery(measures=(), conditions=self.conditions([fact], where))

        keys = star.keys_of([level for path in paths.values() for level in path])
        if amounts and (bridged := [key.owner for key in keys if self._is_many_to_many(fact, key)]):
            raise UsageError(
                f"A row of {fact} may have several of {bridged[0]}, so its amounts would count twice.",
                hint=f"Leave out {' and '.join(amounts)}, or that dimension.",
            )
        values = {
            leaf: f"_value_{n}" for n, leaf in enumerate(x for a in amounts.values() for x in leaves(a.value))
        }
        sold = [name for name in catalog.star.facts[fact].inputs if self._is_sold(name)]
        rows = select_rows(
            catalog, bound, fact, keys, columns=sold, values={name: leaf for leaf, name in values.items()}
        )
        query = self.query(rows.sql, rows.tables)

        levels = {name: self._level(name, paths) for name in paths}
        for number, (name, amount) in enumerate(amounts.items()):
            query = query.select(f"*, {row_value(amount.value, values)} AS _amount_{number}")
            levels[name] = Level(name, (f"_amount_{number}",), is_amount=True, format=amount.format)
        spellings = {name: f"{identifier(fact)}.{identifier(name)}" for name in sold}
        return warn_of_returns(Lines(query, levels, notes), spellings)

    def default_time(self, names: Sequence[str], where: Sequence[str]) -> str:
        fact, _ = self._choose_fact(names, where)
        table = self.cube.catalog.star.facts[fact]
        if table.date_role is None:
            raise UsageError(f"The fact {fact} has no date.", hint="Say what orders its rows with --time.")
        return f"{table.date_role}.{table.links[table.date_role].grain or 'day'}"

    def for_one_job(self) -> "WarehouseSource":
        cube = copy(self.cube)
        cube.engine = Engine(cube.extended, for_one_job=True)
        return replace(self, cube=cube)

    def conditions(self, facts: Sequence[str], where: Sequence[str]) -> tuple[Condition, ...]:
        binder = ConditionBinder(self.cube.catalog, self.cube.members, facts)
        return tuple(part for text in where for part in binder.bind(text))

    def facts_with(self, needs: Mapping[str, Sequence[star.Key]], where: Sequence[str]) -> list[str]:
        """The facts that have the keys of all `needs` and of `where`. Raises if there is none."""
        catalog = self.cube.catalog
        facts = [catalog.fact(self.fact)] if self.fact else list(catalog.star.facts)
        tested = {text: [key for c in self.conditions(facts[:1], [text]) for key in c.keys] for text in where}
        needs = {**needs, **tested}
        lacking = {
            fact: [name for name, keys in needs.items() if not all(catalog.has(fact, key) for key in keys)]
            for fact in facts
        }
        nearest = min(facts, key=lambda fact: len(lacking[fact]))
        if lacking[nearest]:
            raise UsageError(
                f"The fact {nearest} does not have {' or '.join(lacking[nearest])}.",
                hint="All that is named must belong to one fact.",
            )
        return [fact for fact in facts if not lacking[fact]]

    def query(self, sql: str, tables: Collection[str]) -> Query:
        """`sql` over the star's `tables`, on a connection of its own, where a miner may keep tables too."""
        snapshot = self.cube.extended
        if self.on_spark is not None:
            cluster, rows = self.cube.cluster(tables), max(snapshot.manifest.tables[t].rows for t in tables)
            return Query(cluster.connection, sql, Workers(cluster, rows, self.on_spark))
        connection = connect(snapshot.manifest.model.time_zone)
        for table in tables:
            connection.execute(f"CREATE VIEW {identifier(table)} AS {snapshot.select(table)}")
        return Query(connection, sql)

    def _resolve(self, names: Sequence[str]) -> tuple[dict[str, list[star.Level]], dict[str, _Amount]]:
        """Each of `names` that is a level, after its ancestors; and each that is a measure."""
        catalog, levels, amounts = self.cube.catalog, {}, {}
        for name in names:
            if level := catalog.find_level(name):
                levels[name] = level
            elif column := catalog.find_input(name):
                amounts[name] = _Amount(Leaf(column.owner, "sum", column.column, catalog.type_of(column)))
            elif catalog.find_measure(name):
                [measure] = self.cube.bind(CubeQuery(measures=(name,))).measures
                if not adds_up(measure.value):
                    raise UsageError(
                        f"{name} is not a sum over rows.", hint="Take a measure such as revenue."
                    )
                amounts[name] = _Amount(measure.value, measure.format)
            else:
                known = [*(level.name for level in catalog.levels.values()), *catalog.star.measures]
                raise UsageError(f"There is no level or measure {name!r}.", hint=suggest(name, known))
        beside = star.keys_of(list(levels.values()))
        return {name: catalog.path(level, beside) for name, level in levels.items()}, amounts

    def _choose_fact(self, names: Sequence[str], where: Sequence[str]) -> tuple[str, tuple[str, ...]]:
        """The fact to read, with a note if another would have done."""
        paths, amounts = self._resolve(names)
        needs = {name: path[-1].keys for name, path in paths.items()}
        needs |= {name: tuple(star.Key(x.fact, "") for x in leaves(a.value)) for name, a in amounts.items()}
        fact, *others = self.facts_with(needs, where)
        return fact, (f"Mined the fact {fact}. For {' or '.join(others)}, use --fact.",) if others else ()

    def _is_sold(self, column: str) -> bool:
        """Only a column that is named for its measure is one that the user knows."""
        return is_amount_sold(column) and bool(self.cube.catalog.find_measure(column))

    def _level(self, name: str, paths: dict[str, list[star.Level]]) -> Level:
        *ancestors, own = paths[name]
        above = frozenset(other for other, path in paths.items() if self._rolls_up(own, path[-1]))
        keys = tuple(key.name for key in own.keys)
        level = Level(name, keys, tuple(key.name for key in star.keys_of(ancestors)), above=above)
        if own.outputs[0].fallback is None:
            return level
        business_key = tuple(f"{own.owner}.{column}" for column in self._business_key(own))
        return replace(level, keys=business_key, label=own.outputs[0].key.name)

    def _business_key(self, level: star.Level) -> Sequence[str]:
        dimension = self.cube.catalog.roles[level.owner]
        return dimension.business_key or list(dimension.columns)

    def _rolls_up(self, lower: star.Level, higher: star.Level) -> bool:
        catalog, low, high = self.cube.catalog, lower.keys[0], higher.keys[0]
        if lower.owner != higher.owner or higher.name == higher.owner:
            return False
        if lower.name == lower.owner:
            return True
        if catalog.is_calendar(lower.owner):
            return high.column in COARSER.get(low.column, ()) or (low.column == "day" and high != low)
        chains = catalog.hierarchies(lower.owner).values()
        return any(low in chain and high in chain[: chain.index(low)] for chain in chains)

    def _is_many_to_many(self, fact: str, key: star.Key) -> bool:
        link = self.cube.catalog.links[fact].get(key.owner)
        return bool(link and link.bridge)


def adds_up(value: Value) -> bool:
    if isinstance(value, Sum):
        return all(adds_up(term) for _, term in value.terms)
    return isinstance(value, Leaf) and value.function in ("sum", "count") and value.frame is None


def row_value(value: Value, columns: dict[Leaf, str]) -> str:
    if isinstance(value, Sum):
        return (
            "(0 "
            + " ".join(f"{sign} coalesce({row_value(term, columns)}, 0)" for sign, term in value.terms)
            + ")"
        )
    assert isinstance(value, Leaf)
    return columns[value] if value.function == "sum" else f"({columns[value]} IS NOT NULL)::INTEGER"
