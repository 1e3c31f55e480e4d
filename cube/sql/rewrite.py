"""Giving each SELECT of a statement to the cube, where it can answer."""

from contextlib import suppress

from sqlglot import exp

from starlode.cube.cube import Cube
from starlode.cube.sql.cells import TableSql
from starlode.cube.sql.clauses import later_nodes
from starlode.cube.sql.measures import MISPLACED, with_measures
from starlode.cube.sql.merges import from_aggregate
from starlode.cube.sql.nodes import is_aggregate, is_measure
from starlode.cube.sql.rows import RowFinder
from starlode.warehouse.errors import UsageError


class Rewriter:
    def __init__(self, cube: Cube, table_sql: TableSql) -> None:
        self._cube, self._table_sql = cube, table_sql
        self._finder = RowFinder(cube.snapshot.manifest, cube.catalog)

    def rewrite(self, statement: exp.Expr) -> exp.Expr | None:
        """The statement that gives the same through the cube, or None if it should run as written.

        `statement` itself is used up in the first case.
        """
        holder, is_changed = exp.Paren(this=statement), False
        shadowed = {cte.alias.lower() for cte in statement.find_all(exp.CTE)}
        for select in reversed(list(statement.find_all(exp.Select))):  # the innermost first
            if (new := self._rewritten(select, shadowed)) is not None:
                select.replace(new)
                is_changed = True
        if any(map(is_measure, holder.find_all(exp.Anonymous))):
            raise UsageError(MISPLACED)
        rewritten: exp.Expr = holder.this.pop()
        return rewritten if is_changed else None

    def _rewritten(self, select: exp.Select, shadowed: set[str]) -> exp.Select | None:
        nodes = list(later_nodes(select))
        if any(map(is_measure, nodes)):
            return with_measures(select, self._finder.rows_of(select, shadowed), self._cube, self._table_sql)
        is_grouped = select.args.get("group") or select.args.get("distinct") or any(map(is_aggregate, nodes))
        if self._cube.aggregates and is_grouped:
            with suppress(UsageError):
                return from_aggregate(
                    select, self._finder.rows_of(select, shadowed), self._cube, self._table_sql
                )
        return None
