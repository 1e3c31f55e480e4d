"""Render: from a plan to one statement, and the columns that it gives."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from starlode.cube.bound import Grouping, Pick
from starlode.cube.catalog import Catalog
from starlode.cube.levels import Key, Output
from starlode.cube.plan import Cells, Plan
from starlode.cube.rendering.cells import render_cells
from starlode.cube.rendering.groups import column, is_one_of
from starlode.cube.rendering.periods import PeriodSpread
from starlode.cube.rendering.rows import Rows, choose_rows
from starlode.cube.rendering.single import is_single, single_rows
from starlode.cube.rendering.statement import MASK, Statement, aliased, case, clause, over, select, where
from starlode.cube.rendering.values import Values, other_mask
from starlode.warehouse.errors import UsageError
from starlode.warehouse.quoting import identifier, literal
from starlode.warehouse.results.result import ROLLED_UP, Field

MAX_COLUMNS = 16_000  # of a cross-tab; a spreadsheet has few more
PARTIAL = "partial"
POSITION = "_position"

_TOO_WIDE = (
    f"This cross-tab would have over {MAX_COLUMNS:,} columns. Put that level down the side, or filter it."
)


@dataclass(frozen=True)
class Rendered:
    sql: str
    tables: frozenset[str]
    fields: tuple[Field, ...]


def render(plan: Plan, catalog: Catalog) -> Rendered:
    statement = Statement(catalog)
    last, fields = render_steps(statement, plan, single=is_single(plan))
    return Rendered(statement.finish(last), frozenset(statement.tables), fields)


def render_steps(statement: Statement, plan: Plan, *, single: bool = False) -> tuple[str, tuple[Field, ...]]:
    """Add the plan's steps to `statement`. Gives the last SELECT, which reads a fact only if `single`."""
    render_picks(statement, plan.query.picks, plan.picks)
    rows = single_rows(statement, plan) if single else choose_rows(statement, plan)
    columns = _Columns(statement.catalog, plan)
    return select(columns.select_list(rows), rows.clauses), tuple(columns.fields)


def render_picks(statement: Statement, picks: Sequence[Pick], tables: Sequence[Cells]) -> None:
    for pick, cells in zip(picks, tables, strict=True):
        values = Values(statement, cells, render_cells(statement, cells).name)
        tests = [values.sql(pick.test), *([is_one_of([0])] if cells.masked else [])]
        sql = select(map(column, pick.keys), f"FROM {values.table()}", where(f"({test})" for test in tests))
        statement.define(pick.name, sql)


def member_sql(catalog: Catalog, output: Output, table: str) -> str:
    """An output as it is shown, from a table that has its keys under their names."""
    return _shown(catalog, output, lambda key: f"{table}.{column(key)}")


def _shown(catalog: Catalog, output: Output, sql_of: Callable[[Key], str]) -> str:
    """Text may be held as an ENUM until here."""
    sql = sql_of(output.key)
    if output.fallback:
        return f"coalesce(CAST({sql} AS VARCHAR), CAST({sql_of(output.fallback)} AS VARCHAR))"
    may_be_coded = catalog.type_of(output.key) == "VARCHAR" and not sql.startswith("'")
    return f"CAST({sql} AS VARCHAR)" if may_be_coded else sql


class _Columns:
    """The result's columns, over the table `cells`."""

    def __init__(self, catalog: Catalog, plan: Plan) -> None:
        self._catalog, self._query, self._cells = catalog, plan.query, plan.cells
        self.fields: list[Field] = []

    def select_list(self, rows: Rows) -> list[str]:
        return [*self._members(rows), *self._measures(rows.measures), *self._marks(rows)]

    def _members(self, rows: Rows) -> Iterable[str]:
        query = self._query
        for count, level in enumerate(query.rows + query.columns):
            for output in level.outputs:
                sql = _shown(self._catalog, output, rows.key)
                # A key that an earlier level shares is still there when this one is totalled.
                if level.keys != (output.key,) and (query.totals or query.other):
                    bits = self._cells.mask(frozenset(query.keys) - set(level.keys))
                    sql = f"CASE WHEN cells.{MASK} & {bits} = 0 THEN {sql} END"
                self.fields.append(Field(output.name, "level", across=count >= len(query.rows)))
                yield aliased(sql, identifier(output.name))

    def _measures(self, values: Sequence[str]) -> Iterable[str]:
        for measure, sql in zip(self._query.measures, values, strict=True):
            self.fields.append(Field(measure.name, "measure", measure.format))
            yield aliased(sql, identifier(measure.name))

    def _marks(self, rows: Rows) -> Iterable[str]:
        query, cells = self._query, self._cells
        if partial := [self._is_partial(spread, bit) for spread, bit in rows.periods if spread.partial]:
            if any(field.name.casefold() == PARTIAL for field in self.fields):
                raise UsageError(
                    f"Two columns would be called {PARTIAL!r}.", hint="Rename one with `as NAME`."
                )
            self.fields.append(Field(PARTIAL, "partial"))
            yield f"{' OR '.join(dict.fromkeys(partial))} AS {PARTIAL}"
        if query.totals or query.other:
            names = {cells.mask(grouping): self._totalled(grouping) for grouping in query.shown()}
            for grouping in query.shown(query.per) if query.other else ():
                names[other_mask(cells, grouping)] = [*self._totalled(grouping), "other"]
            cases = [f"WHEN {mask} THEN {literal(', '.join(levels))}" for mask, levels in names.items()]
            self.fields.append(Field(ROLLED_UP, "rolled_up"))
            yield f"{case(f'cells.{MASK}', cases)} AS {ROLLED_UP}"
        if query.columns:
            position = f"dense_rank() {over([], rows.column_order)}"
            self.fields.append(Field(POSITION, "position"))
            refusal = f"WHEN {position} > {MAX_COLUMNS} THEN error({literal(_TOO_WIDE)})"
            yield f"CASE {refusal} ELSE {position} END AS {POSITION}"

    def _totalled(self, grouping: Grouping) -> list[str]:
        levels = self._query.rows + self._query.columns
        return [
            output.name for level in levels if not set(level.keys) <= grouping for output in level.outputs
        ]

    def _is_partial(self, spread: PeriodSpread, other_bit: int) -> str:
        cells = self._cells
        tests = [f"cut.{column(key)} IS NOT DISTINCT FROM cells.{column(key)}" for key in spread.keys]
        if cells.masked:
            others = frozenset(cells.keys) - set(spread.keys)
            bits = other_mask(cells, others) if self._query.other else cells.mask(others)
            tests.append(f"cut.{MASK}{f' + {other_bit}' if other_bit else ''} = cells.{MASK} & {bits}")
        return f"EXISTS (SELECT 1 FROM {spread.partial} AS cut {clause('WHERE', tests, ' AND ')})"
