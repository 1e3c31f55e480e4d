"""Render: from a plan to one statement, which picks the rows to show, orders them and names the columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from starlode.cube.bound import BoundQuery, Grouping, Pick
from starlode.cube.catalog import Catalog
from starlode.cube.levels import Level, Output, keys_of
from starlode.cube.plan import TOP_ROWS, Cells, Plan
from starlode.cube.rendering.cells import render_cells
from starlode.cube.rendering.groups import column, columns_of, is_one_of
from starlode.cube.rendering.ordering import Ordering
from starlode.cube.rendering.periods import PeriodSpread
from starlode.cube.rendering.statement import MASK, Statement, aliased, clause, over, select, where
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
    render_picks(statement, plan.query.picks, plan.picks)
    layout = _Layout(statement, plan)
    sql = statement.finish(layout.select())
    return Rendered(sql, frozenset(statement.tables), tuple(layout.fields))


def render_picks(statement: Statement, picks: Sequence[Pick], tables: Sequence[Cells]) -> None:
    for pick, cells in zip(picks, tables, strict=True):
        values = Values(statement, cells, render_cells(statement, cells).name)
        tests = [values.sql(pick.test), *([is_one_of([0])] if cells.masked else [])]
        sql = select(map(column, pick.keys), f"FROM {values.table()}", where(f"({test})" for test in tests))
        statement.define(pick.name, sql)


def member_sql(catalog: Catalog, output: Output, table: str) -> str:
    """An output as it is shown. Text may be held as an ENUM until here."""
    sql = f"{table}.{column(output.key)}"
    if output.fallback:
        return f"coalesce(CAST({sql} AS VARCHAR), CAST({table}.{column(output.fallback)} AS VARCHAR))"
    return f"CAST({sql} AS VARCHAR)" if catalog.type_of(output.key) == "VARCHAR" else sql


class _Layout:
    def __init__(self, statement: Statement, plan: Plan) -> None:
        self._statement, self._plan = statement, plan
        self._query: BoundQuery = plan.query
        self._cells = plan.cells
        self._ordering = Ordering(statement.catalog, plan.query, plan.cells)
        self._is_detail = [is_one_of([0])] if plan.cells.masked else []
        self._looked_up: set[str] = set()
        self._partial: list[str] = []  # tests for a cell to be marked
        self.fields: list[Field] = []

    def select(self) -> str:
        query, cells = self._query, self._cells
        inputs = render_cells(self._statement, cells)
        self._partial += [self._is_partial(spread) for spread in inputs.periods if spread.partial]
        values = Values(self._statement, cells, inputs.name)
        measures = [values.sql(measure.value) for measure in query.measures]
        tests = [f"({values.sql(test)})" for test in query.having]
        sorts = {
            f"sort_{number}": values.sql(order.by)
            for number, order in enumerate(query.order, 1)
            if not isinstance(order.by, Level)
        }
        table, limit = values.table(), ""
        if sorts or query.top or query.other or (tests and query.totals):
            named = {f"value_{number}": sql for number, sql in enumerate(measures, 1)}
            measures = list(named)
            table = self._extend("measured", table, named | sorts | {"passes": " AND ".join(tests) or "TRUE"})
            tests = ["passes"] if tests else []
        tests += self._is_detail
        if query.other or (query.top and (query.totals or query.columns or query.per)):
            table, tests = self._keep_top(table, tests), ["is_top"]
        elif query.top:
            limit = f"LIMIT {query.top}"
        if query.other:
            table = self._add_other(table, inputs.name)
        table, tests, order = self._place(table, tests)
        columns = [*self._members(), *self._measures(measures), *self._marks()]
        return select(
            columns, f"FROM {aliased(table, 'cells')}", where(tests), clause("ORDER BY", order), limit
        )

    def _extend(self, stem: str, table: str, columns: Mapping[str, str]) -> str:
        if not columns:
            return table
        listed = ["*", *(f"{sql} AS {name}" for name, sql in columns.items())]
        return self._statement.step(stem, select(listed, f"FROM {aliased(table, 'cells')}"))

    def _with_lookups(self, table: str) -> str:
        """Add the values that rows are placed by and that `table` does not have yet."""
        new = {name: sql for name, sql in self._ordering.lookups.items() if name not in self._looked_up}
        self._looked_up |= set(new)
        return self._extend("placed", table, new)

    def _keep_top(self, table: str, tests: list[str]) -> str:
        query = self._query
        is_top = f"coalesce({' AND '.join(tests) or 'TRUE'}, FALSE)"
        if query.top:
            peers = [is_top, *map(column, keys_of(query.rows[: query.per]))]
            is_top += f" AND dense_rank() {over(peers, self._ordering.ranking())} <= {query.top}"
        return self._extend("ranked", self._with_lookups(table), {"is_top": is_top})

    def _add_other(self, table: str, inputs: str) -> str:
        """The rest is read from the facts, so that its ratios and distinct counts are right."""
        statement, query, cells, other = self._statement, self._query, self._cells, self._plan.other
        assert other is not None
        statement.define(
            TOP_ROWS, select(map(column, keys_of(query.rows)), f"FROM {table}", "WHERE is_top", distinct=True)
        )
        bit = other_mask(cells, frozenset(cells.keys))
        others = render_cells(statement, other)
        self._partial += [self._is_partial(spread, bit) for spread in others.periods if spread.partial]
        rest = f"SELECT * REPLACE ({MASK} + {bit} AS {MASK}) FROM {others.name}"
        both = statement.step("with_other", f"FROM {inputs}\nUNION ALL BY NAME\n{rest}")
        gathered = dict(zip(query.shown(query.per), query.shown(len(query.rows)), strict=False))
        values = Values(statement, cells, both, gathered)
        measures = [f"{values.sql(m.value)} AS value_{number}" for number, m in enumerate(query.measures, 1)]
        rows = select(
            [MASK, *map(column, cells.keys), *measures], f"FROM {values.table()}", f"WHERE {MASK} >= {bit}"
        )
        return statement.step("all_rows", f"FROM {table}\nUNION ALL BY NAME\n{rows}")

    def _place(self, table: str, tests: list[str]) -> tuple[str, list[str], list[str]]:
        """The table to select from, the tests for a row to be shown, and the order."""
        query, cells = self._query, self._cells
        order = list(dict.fromkeys([*self._ordering.rows(), *self._ordering.columns()]))
        table = self._with_lookups(table)
        is_other = [f"{MASK} >= {other_mask(cells, frozenset(cells.keys))}"] if query.other else []
        if not query.totals:
            return table, [f"({' OR '.join([*tests, *is_other])})"] if is_other else tests, order
        if tests == self._is_detail:
            shown = query.shown()
            return (
                table,
                [is_one_of(map(cells.mask, shown))] if len(shown) < len(cells.groupings) else [],
                order,
            )
        # A total is shown if any row that it covers is.
        kept = " AND ".join(tests)
        cases = " ".join(
            f"WHEN {cells.mask(grouping)} THEN {self._covers(grouping, kept, is_other)}"
            for grouping in query.shown()
        )
        is_shown = f"CASE {MASK} {cases} ELSE {is_other[0] if is_other else 'FALSE'} END"
        return self._extend("chosen", table, {"is_shown": is_shown}), ["is_shown"], order

    def _covers(self, grouping: Grouping, kept: str, is_other: list[str]) -> str:
        query = self._query
        if not grouping or grouping == frozenset(query.keys):
            return kept if grouping else "TRUE"
        holds_other = grouping <= query.grouping(query.per, len(query.columns))
        shown = " OR ".join([kept, *(is_other if holds_other else [])])
        return f"bool_or({shown}) {over(columns_of(self._cells, grouping))}"

    def _members(self) -> Iterable[str]:
        query = self._query
        for count, level in enumerate(query.rows + query.columns):
            for output in level.outputs:
                sql = member_sql(self._statement.catalog, output, "cells")
                # A key that an earlier level shares is still there when this one is totalled.
                if level.keys != (output.key,) and (query.totals or query.other):
                    bits = self._cells.mask(frozenset(query.keys) - set(level.keys))
                    sql = f"CASE WHEN cells.{MASK} & {bits} = 0 THEN {sql} END"
                self.fields.append(Field(output.name, "level", across=count >= len(query.rows)))
                yield f"{sql} AS {identifier(output.name)}"

    def _measures(self, values: Sequence[str]) -> Iterable[str]:
        for measure, sql in zip(self._query.measures, values, strict=True):
            self.fields.append(Field(measure.name, "measure", measure.format))
            yield aliased(sql, identifier(measure.name))

    def _marks(self) -> Iterable[str]:
        query, cells = self._query, self._cells
        if self._partial:
            if any(field.name.casefold() == PARTIAL for field in self.fields):
                raise UsageError(
                    f"Two columns would be called {PARTIAL!r}.", hint="Rename one with `as NAME`."
                )
            self.fields.append(Field(PARTIAL, "partial"))
            yield f"{' OR '.join(dict.fromkeys(self._partial))} AS {PARTIAL}"
        if query.totals or query.other:
            names = {cells.mask(grouping): self._totalled(grouping) for grouping in query.shown()}
            for grouping in query.shown(query.per) if query.other else ():
                names[other_mask(cells, grouping)] = [*self._totalled(grouping), "other"]
            cases = " ".join(
                f"WHEN {mask} THEN {literal(', '.join(levels))}" for mask, levels in names.items()
            )
            self.fields.append(Field(ROLLED_UP, "rolled_up"))
            yield f"CASE cells.{MASK} {cases} END AS {ROLLED_UP}"
        if query.columns:
            position = f"dense_rank() {over([], self._ordering.columns())}"
            self.fields.append(Field(POSITION, "position"))
            refusal = f"WHEN {position} > {MAX_COLUMNS} THEN error({literal(_TOO_WIDE)})"
            yield f"CASE {refusal} ELSE {position} END AS {POSITION}"

    def _totalled(self, grouping: Grouping) -> list[str]:
        levels = self._query.rows + self._query.columns
        return [
            output.name for level in levels if not set(level.keys) <= grouping for output in level.outputs
        ]

    def _is_partial(self, spread: PeriodSpread, other_bit: int = 0) -> str:
        cells = self._cells
        tests = [f"cut.{column(key)} IS NOT DISTINCT FROM cells.{column(key)}" for key in spread.keys]
        if cells.masked:
            others = frozenset(cells.keys) - set(spread.keys)
            bits = other_mask(cells, others) if self._query.other else cells.mask(others)
            tests.append(f"cut.{MASK}{f' + {other_bit}' if other_bit else ''} = cells.{MASK} & {bits}")
        return f"EXISTS (SELECT 1 FROM {spread.partial} AS cut {clause('WHERE', tests, ' AND ')})"
