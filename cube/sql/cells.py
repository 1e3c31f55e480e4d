"""The cube's cells as a subquery, by the planner's own stages."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace
from sqlglot import exp

from starlode.cube.bound import BoundQuery, Condition, Grouping, Value, leaves
from starlode.cube.catalog import Catalog
from starlode.cube.cube import Cube
from starlode.cube.levels import Key
from starlode.cube.plan import Plan
from starlode.cube.rendering.cells import render_cells
from starlode.cube.rendering.groups import column, is_one_of
from starlode.cube.rendering.statement import MASK, Statement, select, where
from starlode.cube.rendering.values import Values
from starlode.cube.route import route
from starlode.cube.split import Splitter
from starlode.cube.sql.nodes import key_of
from starlode.warehouse.errors import UsageError
from starlode.warehouse.expressions import DIALECT, cut_out
from starlode.warehouse.quoting import identifier

TableSql = Callable[[str], str]  # from a stored table's name to what stands for it after FROM

_CELLS = "cube cells"  # these names have a space, which no alias of a user's is likely to


def condition_of(test: exp.Expr) -> Condition:
    pieces, holes = cut_out(test, lambda node: bool(key_of(node)))
    keys = [key for hole in holes if (key := key_of(hole))]
    parts = [part for key, piece in zip(keys, pieces[1:], strict=True) for part in (key, piece)]
    return Condition(("(", pieces[0], *parts, ")"), test.sql(DIALECT))


class _Statement(Statement):
    def __init__(self, catalog: Catalog, table_sql: TableSql) -> None:
        super().__init__(catalog)
        self._table_sql = table_sql

    def table(self, name: str) -> str:
        return self._table_sql(name)


class CellTable:
    """Gathers the keys and values that a SELECT needs, giving a column for each; then becomes its FROM."""

    def __init__(self, cube: Cube, table_sql: TableSql) -> None:
        self._cube, self._table_sql = cube, table_sql
        self.keys: dict[Key, str] = {}
        self.values: dict[Value, str] = {}
        self._computed: dict[Key, Condition] = {}

    def key(self, key: Key) -> exp.Column:
        return exp.column(self.keys.setdefault(key, f"key {len(self.keys) + 1}"), _CELLS, quoted=True)

    def value(self, value: Value) -> exp.Column:
        return exp.column(self.values.setdefault(value, f"value {len(self.values) + 1}"), _CELLS, quoted=True)

    def is_totalled(self, key: Key) -> exp.Expr:
        """1 in a row that totals `key`, and else 0."""
        mask = exp.column(MASK, _CELLS, quoted=True)
        shifted = exp.BitwiseRightShift(this=mask, expression=exp.convert(list(self.keys).index(key)))
        return exp.Paren(this=exp.BitwiseAnd(this=exp.Paren(this=shifted), expression=exp.convert(1)))

    def computed(self, owner: str, expression: exp.Expr) -> Key:
        """A column that is added to the table of `owner`, from its other columns."""
        sql = condition_of(expression)
        key = next((key for key, known in self._computed.items() if known == sql), None)
        key = key or Key(owner, f"computed {len(self._computed) + 1}")
        self._computed[key] = sql
        return key

    def plan(self, groupings: Sequence[Grouping], conditions: Iterable[Condition]) -> Plan:
        catalog, aggregates = self._cube.catalog, self._cube.aggregates
        facts = list(dict.fromkeys(leaf.fact for value in self.values for leaf in leaves(value)))
        if not facts:
            raise UsageError("MEASURE() needs a measure of some fact.")
        cells = Splitter(catalog, facts).cells(
            list(self.values), tuple(self.keys), groupings, tuple(conditions)
        )
        cells = replace(cells, always_total=frozenset() in groupings)
        plan = route(Plan(query=BoundQuery(measures=()), cells=cells), catalog, aggregates)
        self._cube.log(plan, aggregates)
        return plan

    def become_source(self, query: exp.Select, plan: Plan, groupings: Sequence[Grouping]) -> None:
        statement, cells = _Statement(self._cube.catalog, self._with_computed), plan.cells
        values = Values(statement, cells, render_cells(statement, cells).name)
        columns = [
            MASK if cells.masked else f"{cells.mask(groupings[0])} AS {MASK}",
            *(f"{column(key)} AS {identifier(name)}" for key, name in self.keys.items()),
            *(f"{values.sql(value)} AS {identifier(name)}" for value, name in self.values.items()),
        ]
        shown = [is_one_of(map(cells.mask, groupings))] if cells.masked else []
        sql = statement.finish(select(columns, f"FROM {values.table()}", where(shown)))
        query.set("from_", exp.From(this=exp.var(f"(\n{sql}\n) AS {identifier(_CELLS)}")))
        query.set("joins", None)
        query.set("where", None)

    def _with_computed(self, table: str) -> str:
        added = [
            f"{sql.sql(lambda key: identifier(key.column))} AS {identifier(key.column)}"
            for key, sql in self._computed.items()
            if self._cube.catalog.table_of(key.owner) == table
        ]
        source = self._table_sql(table)
        return f"(SELECT *, {', '.join(added)} FROM {source})" if added else source
