"""Plain aggregation, answered from an aggregate where that gives the same.

The cells are cut by every column that the SELECT uses other than by adding it up. So each fact row is in
one cell, and all else that is computed from a row is the same throughout its cell. The SELECT keeps its
own GROUP BY, HAVING and windows, and only its aggregate functions change, to merge the cells' states.
Whatever is not known to allow this runs as written.
"""

from sqlglot import exp

from starlode.cube.bound import Leaf
from starlode.cube.cube import Cube
from starlode.cube.functions import is_integer
from starlode.cube.sql.calendar import in_levels
from starlode.cube.sql.cells import CellTable, TableSql, condition_of
from starlode.cube.sql.clauses import later_nodes, replace_nodes, resolved
from starlode.cube.sql.nodes import (
    has_only,
    is_aggregate,
    is_plain,
    is_row_wise,
    key_of,
    keys_in,
    without_filter,
)
from starlode.cube.sql.rows import FactRows, NotCubeError


def from_aggregate(select: exp.Select, rows: FactRows, cube: Cube, table_sql: TableSql) -> exp.Select:
    if rows.fact not in cube.aggregates or rows.is_bridged or not all(map(is_row_wise, rows.conditions)):
        raise _as_written()
    _check_groups(select)
    select, cells = resolved(select, rows, cube.catalog), CellTable(cube, table_sql)
    merger = _Merger(rows.fact, cube, cells)
    replace_nodes(select, lambda node: merger.merged(node) if is_aggregate(node) else None)
    replace_nodes(select, lambda node: cells.key(key) if (key := key_of(node)) else None)
    # Without keys there is a cell even over no facts, which is no group.
    count = None if cells.keys and cells.values else merger.state("count", None)
    conditions = [condition_of(in_levels(test.copy(), cube.catalog)) for test in rows.conditions]
    groupings = [frozenset(cells.keys)]
    plan = cells.plan(groupings, conditions)
    if any(branch.source.columns is None for branch in plan.branches()):
        raise _as_written()
    cells.become_source(select, plan, groupings)
    if count is not None:
        select.set("where", exp.Where(this=count > 0))
    return select


def _check_groups(select: exp.Select) -> None:
    """The SELECT must give a row for each group, whatever number of rows the group has."""
    nodes = list(later_nodes(select))
    group, gathers = select.args.get("group"), any(map(is_aggregate, nodes))
    is_grouped = bool(group) or gathers
    if group and group.args.get("all") and not gathers:  # which groups nothing if all are constants
        has_column = any(item.find(exp.Column) for item in select.expressions)
        is_grouped = has_column and not any(isinstance(node, exp.Window) for node in nodes)
    is_distinct = select.args.get("distinct") and has_only(select.args["distinct"], ())
    for node in nodes:
        is_known = is_plain(node) or isinstance(node.parent, exp.Count)
        is_over_groups = isinstance(node, exp.Window | exp.AggFunc | exp.Grouping) or (
            isinstance(node.parent, exp.Window) and node.arg_key == "this"
        )
        if not is_known and not (is_grouped and is_over_groups):
            raise _as_written()
    if not is_grouped and not is_distinct:
        raise _as_written()


class _Merger:
    def __init__(self, fact: str, cube: Cube, cells: CellTable) -> None:
        self._fact, self._catalog, self._cells = fact, cube.catalog, cells

    def merged(self, aggregate: exp.Expr) -> exp.Expr:
        call, test = without_filter(aggregate)
        if not has_only(call, {"this", "big_int"}):
            raise _as_written()
        argument = call.this or exp.Star()
        inner = argument.expressions if isinstance(argument, exp.Distinct) else [argument]
        for part in (*inner, *([test] if test else [])):
            names = [node for node in part.find_all(exp.Column) if not key_of(node)]
            if names or not (isinstance(part, exp.Star) or is_row_wise(part)):
                raise _as_written()

        def merge(function: type[exp.Expr], value: exp.Expr) -> exp.Expr:
            merging = function(this=value)
            return exp.Filter(this=merging, expression=exp.Where(this=test.copy())) if test else merging

        column = self._input(argument)
        match call:
            case exp.Min() | exp.Max() if column:
                return merge(type(call), self.state(call.key, column))
            case exp.Min() | exp.Max():
                return aggregate
            case exp.Count() | exp.Sum() | exp.Avg() if isinstance(argument, exp.Distinct):
                return aggregate  # like a least or greatest value, it does not see repeats
            case exp.Count():
                total = exp.Coalesce(this=merge(exp.Sum, self._count(argument)), expressions=[exp.convert(0)])
                return exp.cast(total, exp.DType.BIGINT, copy=False)
            case exp.Sum():
                return merge(exp.Sum, self._sum(argument))
            case exp.Avg() if column and self._is_number(argument):
                count = exp.Nullif(this=merge(exp.Sum, self._count(argument)), expression=exp.convert(0))
                summed = exp.cast(merge(exp.Sum, self._sum(argument)), exp.DType.DOUBLE, copy=False)
                return exp.Paren(this=exp.Div(this=summed, expression=count))
        raise _as_written()

    def state(self, function: str, column: str | None) -> exp.Expr:
        return self._cells.value(Leaf(self._fact, function, column, kind=""))

    def _input(self, node: exp.Expr) -> str | None:
        """The name of the measure column that `node` is."""
        key = key_of(node.unnest())
        inputs = self._catalog.star.facts[self._fact].inputs
        return key.column if key and key.owner == self._fact and key.column in inputs else None

    def _kind(self, node: exp.Expr) -> str:
        return self._catalog.type_of(keys_in(node)[0])

    def _is_number(self, node: exp.Expr) -> bool:
        return is_integer(kind := self._kind(node)) or kind.startswith(("DECIMAL", "DOUBLE"))

    def _count(self, argument: exp.Expr) -> exp.Expr:
        if isinstance(argument, exp.Star | exp.Literal):
            return self.state("count", None)
        if column := self._input(argument):
            return self.state("count", column)
        is_empty = exp.Is(this=exp.Paren(this=argument.copy()), expression=exp.Null())
        return exp.case().when(is_empty, exp.convert(0)).else_(self.state("count", None))

    def _sum(self, term: exp.Expr) -> exp.Expr:
        """What a cell's rows add to the sum of `term`, with a type that sums as that of `term` does."""
        term = term.unnest()
        if (column := self._input(term)) and self._is_number(term):
            total = self.state("sum", column)
            return exp.cast(total, exp.DType.INT128) if is_integer(self._kind(term)) else total
        if isinstance(term, exp.Null) or (term.is_int and term.to_py() == 0):
            return term.copy()
        if term.is_int:
            return exp.Mul(this=exp.Paren(this=term.copy()), expression=self.state("count", None))
        if isinstance(term, exp.Coalesce) and term.expressions == [exp.convert(0)]:
            return exp.Coalesce(this=self._sum(term.this), expressions=[exp.convert(0)])
        if isinstance(term, exp.Case):
            case = term.copy()
            for result in (*(branch.args["true"] for branch in case.args["ifs"]), case.args.get("default")):
                if result is not None:
                    result.replace(self._sum(result))
            return case
        raise _as_written()


def _as_written() -> NotCubeError:
    return NotCubeError("No aggregate is known to give the same.")
