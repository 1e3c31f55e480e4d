"""The table of cells: every branch's rows, stacked and regrouped."""

from dataclasses import dataclass

from starlode.cube.bound import Leaf, Nested, Sum, Value, operands
from starlode.cube.functions import aggregate, is_integer
from starlode.cube.plan import Cells
from starlode.cube.rendering.branches import leaf_column, render_branch
from starlode.cube.rendering.empty import all_members
from starlode.cube.rendering.groups import column, columns_of, is_one_of
from starlode.cube.rendering.periods import PeriodSpread
from starlode.cube.rendering.statement import MASK, Statement, clause, select
from starlode.cube.rendering.values import Values, nested_column


@dataclass(frozen=True)
class CellTable:
    name: str
    periods: list[PeriodSpread]  # those whose periods are these cells' own


def render_cells(statement: Statement, cells: Cells) -> CellTable:
    branches = [render_branch(statement, branch, cells) for branch in cells.branches]
    selects = [
        ("cells_" + branch.fact, sql) for branch, (sql, _) in zip(cells.branches, branches, strict=True)
    ]
    periods = [spread for _, spread in branches if spread]
    for node, inner in cells.nested:
        finer = render_cells(statement, inner)
        values = Values(statement, inner, finer.name)
        selects += [("cells_nested", sql) for sql in _nested(statement, node, values, inner, cells)]
        periods += [spread for spread in finer.periods if set(spread.keys).isdisjoint(node.keys)]
    if cells.all_members is not None:
        selects.append(("cells_empty", all_members(statement, cells, cells.all_members)))
    # Without keys there is always one row, even where a period has no facts.
    if len(selects) == 1 and (cells.keys or not periods):
        return CellTable(statement.step("cells", selects[0][1]), periods)
    parts = [f"FROM {statement.step(stem, sql)}" for stem, sql in selects]
    stacked = statement.step("stacked", "\nUNION ALL BY NAME\n".join(parts))
    names = [leaf_column(statement, leaf) for branch in cells.branches for leaf in branch.leaves]
    names += [nested_column(statement, node) for node, _ in cells.nested]
    keys = [*([MASK] if cells.masked else []), *map(column, cells.keys)]
    merged = (f"any_value({name}) AS {name}" for name in names)
    sql = select([*keys, *merged], f"FROM {stacked}", clause("GROUP BY", keys))
    return CellTable(statement.step("cells", sql), periods)


def _nested(statement: Statement, node: Nested, values: Values, inner: Cells, cells: Cells) -> list[str]:
    """A SELECT for each grouping, over the inner cells that cut it finer."""
    value = values.sql(node.operand)
    finer = statement.step(
        "finer", select([MASK, *map(column, inner.keys), f"{value} AS value"], f"FROM {values.table()}")
    )
    result = aggregate(
        node.function, "value", "BIGINT" if _is_whole(node.operand) else "DECIMAL", node.fraction
    )
    return [
        select(
            [
                *([f"{cells.mask(grouping)} AS {MASK}"] if cells.masked else []),
                *(column(key) if key in grouping else f"NULL AS {column(key)}" for key in cells.keys),
                f"{result} AS {nested_column(statement, node)}",
            ],
            f"FROM {finer}",
            f"WHERE {is_one_of([inner.mask(grouping | set(node.keys))], f'{finer}.{MASK}')}",
            clause("GROUP BY", columns_of(cells, grouping)),
            "HAVING count(*) > 0" if cells.keys and not grouping else "",
        )
        for grouping in cells.groupings
    ]


def _is_whole(value: Value) -> bool:
    """Whether `value` is surely an integer."""
    if isinstance(value, Leaf):
        counts = value.function in ("count", "count_distinct")
        return value.frame is None and (
            counts or (value.function in ("min", "max") and is_integer(value.kind))
        )
    return isinstance(value, Sum) and all(map(_is_whole, operands(value)))
