"""Which cells a result shows, and in what order: --having, --top, --other and --totals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from starlode.cube.bound import Grouping
from starlode.cube.levels import Key, Level, keys_of
from starlode.cube.plan import TOP_ROWS, Cells, Plan
from starlode.cube.rendering.cells import render_cells
from starlode.cube.rendering.groups import column, columns_of, in_cells, is_one_of
from starlode.cube.rendering.ordering import Ordering
from starlode.cube.rendering.periods import PeriodSpread
from starlode.cube.rendering.statement import MASK, Statement, aliased, case, clause, over, select, where
from starlode.cube.rendering.values import Other, Values, other_mask


@dataclass(frozen=True)
class Rows:
    clauses: str  # from FROM on
    measures: list[str]
    column_order: Sequence[str] = ()  # of a cross-tab
    periods: Sequence[tuple[PeriodSpread, int]] = ()  # each with what its rows' masks have more in `cells`
    key: Callable[[Key], str] = in_cells


def choose_rows(statement: Statement, plan: Plan) -> Rows:
    return _Chooser(statement, plan).rows()


class _Chooser:
    def __init__(self, statement: Statement, plan: Plan) -> None:
        self._statement, self._plan, self._query, self._cells = statement, plan, plan.query, plan.cells
        self._ordering = Ordering(statement.catalog, plan.query, plan.cells)
        self._is_detail = [is_one_of([0])] if plan.cells.masked else []
        self._looked_up: set[str] = set()
        self._periods: list[tuple[PeriodSpread, int]] = []

    def rows(self) -> Rows:
        query, other = self._query, self._plan.other
        inputs = render_cells(self._statement, self._cells)
        self._periods += [(spread, 0) for spread in inputs.periods]
        table, measures, tests = self._measured(inputs.name)
        limit = ""
        if other or (query.top and (query.totals or query.columns or query.per)):
            table, tests = self._keep_top(table, tests), ["is_top"]
        elif query.top:
            limit = f"LIMIT {query.top}"
        if other:
            table = self._add_other(table, inputs.name, other)
        order = dict.fromkeys([*self._ordering.rows(), *self._ordering.columns()])
        table, tests = self._with_totals(self._with_lookups(table), tests)
        clauses = [f"FROM {aliased(table, 'cells')}", where(tests), clause("ORDER BY", order), limit]
        return Rows("\n".join(filter(None, clauses)), measures, self._ordering.columns(), self._periods)

    def _measured(self, inputs: str) -> tuple[str, list[str], list[str]]:
        """A table, and over it each measure and the tests for a cell that is no total to be shown."""
        query, values = self._query, Values(self._statement, self._cells, inputs)
        measures = [values.sql(measure.value) for measure in query.measures]
        tests = [f"({values.sql(test)})" for test in query.having]
        sorts = {
            f"sort_{number}": values.sql(order.by)
            for number, order in enumerate(query.order, 1)
            if not isinstance(order.by, Level)
        }
        if not (sorts or query.top or query.other or (tests and query.totals)):
            return values.table(), measures, tests + self._is_detail
        named = {f"value_{number}": sql for number, sql in enumerate(measures, 1)}
        passes = {"passes": " AND ".join(tests)} if tests else {}
        table = self._extend("measured", values.table(), named | sorts | passes)
        return table, list(named), [*passes, *self._is_detail]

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

    def _add_other(self, table: str, inputs: str, other: Cells) -> str:
        """The rest is read from the facts, so that its ratios and distinct counts are right."""
        statement, query, cells = self._statement, self._query, self._cells
        down = keys_of(query.rows)
        statement.define(TOP_ROWS, select(map(column, down), f"FROM {table}", "WHERE is_top", distinct=True))
        bit, gathered = other_mask(cells, frozenset(cells.keys)), render_cells(statement, other)
        self._periods += [(spread, bit) for spread in gathered.periods]
        rest = f"SELECT * REPLACE ({MASK} + {bit} AS {MASK}) FROM {gathered.name}"
        both = statement.step("with_other", f"FROM {inputs}\nUNION ALL BY NAME\n{rest}")
        values = Values(statement, cells, both, Other(other.groupings, frozenset(down)))
        measures = [f"{values.sql(m.value)} AS value_{number}" for number, m in enumerate(query.measures, 1)]
        columns = [MASK, *map(column, cells.keys), *measures]
        rows = select(columns, f"FROM {values.table()}", where(self._is_other(frozenset())))
        return statement.step("all_rows", f"FROM {table}\nUNION ALL BY NAME\n{rows}")

    def _is_other(self, within: Grouping) -> list[str]:
        """The test for an "Other" row that keeps the keys `within`, if there are such rows."""
        groupings = self._query.shown(self._query.per) if self._query.other else []
        masks = [other_mask(self._cells, grouping) for grouping in groupings if within <= grouping]
        return [is_one_of(masks)] if masks else []

    def _with_totals(self, table: str, tests: list[str]) -> tuple[str, list[str]]:
        """The table to select from and the tests for any row to be shown, given those for the finest."""
        query, cells, is_other = self._query, self._cells, self._is_other(frozenset())
        if not query.totals:
            return table, [f"({' OR '.join([*tests, *is_other])})"] if is_other else tests
        shown = query.shown()
        if tests == self._is_detail:
            return table, [is_one_of(map(cells.mask, shown))] if len(shown) < len(cells.groupings) else []
        kept = " AND ".join(tests)
        cases = [f"WHEN {cells.mask(grouping)} THEN {self._covers(grouping, kept)}" for grouping in shown]
        is_shown = case(MASK, [*cases, f"ELSE {is_other[0] if is_other else 'FALSE'}"])
        return self._extend("chosen", table, {"is_shown": is_shown}), ["is_shown"]

    def _covers(self, grouping: Grouping, kept: str) -> str:
        """A subtotal is shown if any row that it covers is."""
        if not grouping or grouping == frozenset(self._query.keys):
            return kept if grouping else "TRUE"
        shown = " OR ".join([kept, *self._is_other(grouping)])
        return f"bool_or({shown}) {over(columns_of(self._cells, grouping))}"
