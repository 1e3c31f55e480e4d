"""Formulas, computed last, over a table of cells."""

from collections.abc import Callable
from dataclasses import dataclass

from starlode.cube.binding.measures import too_large
from starlode.cube.bound import (
    Above,
    Grouping,
    Leaf,
    Nested,
    Operation,
    Rank,
    Sum,
    Value,
    is_additive,
    operands,
)
from starlode.cube.plan import Cells
from starlode.cube.rendering.branches import leaf_column
from starlode.cube.rendering.groups import column, columns_of, is_one_of
from starlode.cube.rendering.statement import MASK, Statement, case, over, select

_MAX_LENGTH = 500_000  # of one formula's SQL, which repeats the terms of each sum


def formula_sql(value: Value, sql_of: Callable[[Leaf | Nested | Above | Rank], str]) -> str:
    """The arithmetic of `value`, given the SQL of all else in it."""

    def operand(inner: Value) -> str:
        sql = formula_sql(inner, sql_of)
        return sql if sql.isidentifier() or sql.isdigit() else f"({sql})"

    if isinstance(value, Operation):
        between = zip(map(operand, value.operands), value.text[1:], strict=True)
        sql = value.text[0] + "".join(inner + text for inner, text in between)
    elif isinstance(value, Sum):
        # An empty sum or count is 0, unless every term is empty.
        terms = [(sign, operand(term), is_additive(term)) for sign, term in value.terms]
        sql = " ".join(f"{sign} {f'coalesce({term}, 0)' if adds else term}" for sign, term, adds in terms)[2:]
        if is_additive(value):
            sql = f"CASE WHEN coalesce({', '.join(term for _, term, _ in terms)}) IS NOT NULL THEN {sql} END"
    else:
        sql = sql_of(value)
    if len(sql) > _MAX_LENGTH:
        raise too_large()
    return sql


def nested_column(statement: Statement, node: Nested) -> str:
    return statement.name(f"{node.function}_of_cells", node)


def look_up(cells: Cells, sql: str, grouping: Grouping, mask: int | None = None) -> str:
    """The value of `sql` in the row of `grouping` that covers this one, or in its like with `mask`."""
    is_there = is_one_of([cells.mask(grouping) if mask is None else mask])
    return f"any_value(CASE WHEN {is_there} THEN {sql} END) {over(columns_of(cells, grouping))}"


def other_mask(cells: Cells, grouping: Grouping) -> int:
    """The mask of an "Other" row: that of a total, with one more bit."""
    return cells.mask(grouping) | 1 << len(cells.keys)


@dataclass(frozen=True)
class Other:
    """The "Other" rows in a table of cells."""

    groupings: tuple[Grouping, ...]
    down: Grouping  # the keys of the rows that they gather


class Values:
    """Window functions cannot nest, so each depth of them is one more step over the cells."""

    def __init__(self, statement: Statement, cells: Cells, table: str, other: Other | None = None) -> None:
        self._statement, self._cells, self._table, self._other = statement, cells, table, other
        self._layers: list[dict[str, str]] = []

    def sql(self, value: Value) -> str:
        return formula_sql(value, self._column)

    def table(self) -> str:
        """The table over which all that `sql` has given can be selected."""
        table = self._table
        for layer in self._layers:
            columns = ["*", *(f"{sql} AS {name}" for name, sql in layer.items())]
            table = self._statement.step("compared", select(columns, f"FROM {table}"))
        return table

    def _column(self, value: Leaf | Nested | Above | Rank) -> str:
        if isinstance(value, Leaf):
            return leaf_column(self._statement, value)
        if isinstance(value, Nested):
            return nested_column(self._statement, value)
        operand = self.sql(value.operand)
        name = self._statement.name("above" if isinstance(value, Above) else "ranking", value)
        depth = _depth(value.operand)
        self._layers += [{} for _ in range(depth + 1 - len(self._layers))]
        self._layers[depth][name] = (
            self._above(value, operand) if isinstance(value, Above) else self._rank(value, operand)
        )
        return name

    def _above(self, value: Above, operand: str) -> str:
        cells = self._cells
        if not cells.masked:
            return operand
        if value.steps is None:
            return look_up(cells, operand, frozenset())
        masks: dict[str, list[int]] = {}
        for grouping in cells.groupings:
            if (parent := value.grouping(grouping)) in cells.groupings:
                masks.setdefault(look_up(cells, operand, parent), []).append(cells.mask(grouping))
        for grouping in self._other.groupings if self._other else ():
            if sql := self._above_other(value, operand, grouping):
                masks.setdefault(sql, []).append(other_mask(cells, grouping))
        return case("", (f"WHEN {is_one_of(own)} THEN {sql}" for sql, own in masks.items()))

    def _above_other(self, value: Above, operand: str, grouping: Grouping) -> str | None:
        """The parent that the rows gathered share, or else their parents gathered in the same way."""
        assert self._other is not None
        cells, down = self._cells, self._other.down
        parent = value.grouping(grouping | down)
        if parent <= grouping:
            return look_up(cells, operand, parent)
        if down <= parent:
            return look_up(cells, operand, parent & grouping, other_mask(cells, parent & grouping))
        return None

    def _rank(self, value: Rank, operand: str) -> str:
        """Among the cells of the same grouping. An empty value, and a lone total, have no rank."""
        cells = self._cells
        ranked = [cells.mask(grouping) for grouping in cells.groupings if not grouping <= set(value.within)]
        if not ranked:
            return "CAST(NULL AS BIGINT)"
        peers = [*([MASK] if cells.masked else []), *map(column, value.within)]
        if value.tiles:
            below = f"(rank() {over(peers, [f'{operand} NULLS LAST'])} - 1)"
            sql = f"{below} * {value.tiles} // count({operand}) {over(peers)} + 1"
        else:
            sql = f"rank() {over(peers, [f'{operand} DESC NULLS LAST'])}"
        tests = [f"({operand}) IS NOT NULL", *([is_one_of(ranked)] if cells.masked else [])]
        return f"CASE WHEN {' AND '.join(tests)} THEN {sql} END"


def _depth(value: Value) -> int:
    return isinstance(value, Above | Rank) + max(map(_depth, operands(value)), default=0)
