"""Reading a fact or an aggregate, joined to just the dimensions that are used."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from starlode.cube import periods
from starlode.cube.bound import Condition
from starlode.cube.functions import MERGES
from starlode.cube.levels import Key
from starlode.cube.plan import Branch, state_column
from starlode.cube.rendering.statement import Statement, where
from starlode.warehouse.quoting import identifier, qualified

_MAX_SPANS = 8  # beyond this, a list of periods is tested faster by its labels


@dataclass(frozen=True)
class Spread:
    """A table that sends each row of a fact to the cells that read it, which may be several."""

    table: str
    keys: tuple[Key, ...]
    reads: dict[str, str]  # what it is joined on: names, each with its SQL over the fact
    match: str  # the join's condition, over those names


class Scan:
    def __init__(self, statement: Statement, branch: Branch) -> None:
        self._statement = statement
        self._links = statement.catalog.links[branch.fact]
        self._joins: dict[str, str] = {}
        self.fact = branch.fact
        self.source = branch.source
        self.table = statement.table(branch.source.table)

    def holds(self, column: str) -> bool:
        return self.source.columns is None or column in self.source.columns

    def own(self, column: str) -> str:
        return qualified(self.fact, column)

    def key(self, key: Key) -> str:
        if key.owner == self.fact:
            return self.own(key.column)
        name = Key(key.owner, key.column).name
        if self.source.columns and name in self.source.columns:
            return self.own(name)
        link = self._links[key.owner]
        dimension = self._statement.catalog.star.dimensions[link.dimension]
        if key.column == dimension.key_column:
            return self.own(link.column)
        self._joins[key.owner] = (
            f"JOIN {self._statement.table(dimension.table)} AS {identifier(key.owner)}"
            f" ON {qualified(key.owner, dimension.key_column)} = {self.own(link.column)}"
        )
        return qualified(key.owner, key.column)

    def state(self, state: str, column: str | None, test: str = "") -> str:
        """A state over the rows that pass `test`: from a fact's values, or merged from stored ones."""
        only = f" FILTER (WHERE {test})" if test else ""
        stored = state_column(state, column)
        if self.source.columns is None or stored not in self.source.columns:
            return f"{state}({self.own(column) if column else '*'}){only}"
        merged = f"{MERGES[state]}({self.own(stored)}){only}"
        if state == "sum" and self.source.signed:  # with all its values taken away a sum is empty, and not 0
            counted = column if self.holds(state_column("count", column)) else None
            return f"CASE WHEN {self.state('count', counted, test)} > 0 THEN {merged} END"
        return merged

    def group_by_all(self) -> str:
        """A group whose rows cancel each other has no facts."""
        return "GROUP BY ALL" + (f"\nHAVING {self.state('count', None)} > 0" if self.source.signed else "")

    def condition(self, condition: Condition) -> str:
        """Periods are tested on the date key, which needs no join and lets DuckDB skip row groups."""
        self._statement.tables.update(condition.tables)
        if 0 < len(condition.spans) <= _MAX_SPANS and self.holds(
            column := self._links[condition.keys[0].owner].column
        ):
            tests = [
                f"{self.own(column)} BETWEEN {periods.key_of(first)} AND {periods.key_of(last)}"
                for first, last in condition.spans
            ]
            return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"
        return condition.sql(self.key)

    def clauses(self, conditions: Iterable[Condition], tests: Iterable[str] = ()) -> str:
        """FROM and WHERE. Call it last, when all that is read has been asked for."""
        filters = where([*map(self.condition, _needed(list(conditions))), *tests])
        lines = [f"FROM {self.table} AS {identifier(self.fact)}", *self._joins.values(), filters]
        return "\n".join(filter(None, lines))


def _needed(conditions: Sequence[Condition]) -> list[Condition]:
    """Without the year and the quarter, where a drill has gone on into one of their months."""
    periods_named = [condition for condition in conditions if len(condition.spans) == 1]
    periods_named.sort(key=lambda condition: condition.spans[0][0] - condition.spans[0][1])
    shortest = {condition.keys[0].owner: condition for condition in periods_named}

    def is_implied(condition: Condition) -> bool:
        inner = shortest[condition.keys[0].owner]
        [(first, last)], [(start, end)] = condition.spans, inner.spans
        return condition is not inner and first <= start and end <= last

    return [condition for condition in conditions if len(condition.spans) != 1 or not is_implied(condition)]
