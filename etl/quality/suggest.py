"""Checks that a source's rows pass today, and that its later rows probably should."""

import datetime as dt
from collections.abc import Mapping, Sequence

from starlode.etl.drafting.document import Block, Value, one_or_list
from starlode.etl.drafting.kinds import MEASURED, Kind
from starlode.etl.drafting.labels import is_grouping
from starlode.etl.drafting.names import about_same, subject
from starlode.etl.drafting.table import Column, Table
from starlode.etl.feed import find_column
from starlode.etl.quality.rows import Days, Order
from starlode.etl.quality.values import shape_pattern, usual_shape
from starlode.warehouse.model.checks import Checks

_ENOUGH_ROWS = 20  # on fewer, what always holds may be chance
_FEW_VALUES = 8


def suggest_checks(
    table: Table, declared: Checks, orders: Sequence[Order], references: Mapping[str, Sequence[str]]
) -> Block:
    """Those that are `declared` already are not repeated."""
    full = [column for column in table.columns.values() if column.values.filled == table.rows]
    is_telling = table.rows >= _ENOUGH_ROWS
    kinds = (Kind.ID, Kind.DATE, Kind.QUANTITY, Kind.AMOUNT, Kind.PRICE)
    keys = [c for c in full if c.kind is Kind.ID and c.values.is_unique]
    keys = [c for c in keys if is_telling or about_same(c.name, table.name)]
    keys = [c for c in keys if subject(c.name)[:1] != ("row",)]
    unique = [columns[0] for columns in declared.unique if len(columns) == 1]

    checks = Block()
    checks.put("not_null", _new([c.name for c in full if c.kind in kinds], declared.not_null))
    checks.put("unique", _new([column.name for column in keys], unique))
    if is_telling:
        for key, rule in (("range", _range), ("allowed", _allowed), ("pattern", _pattern)):
            names = _new(list(table.columns), list(getattr(declared, key)))
            checks.put(
                key, Block(**{name: found for name in names if (found := rule(table, table.columns[name]))})
            )
    conditions = {
        f"{order.later.title}_not_before_{order.earlier.title}": order.condition
        for order in orders
        if not order.exceptions and order.condition not in declared.conditions.values()
    }
    checks.put("conditions", Block(**conditions))
    exists = {
        dimension: one_or_list(list(columns))
        for dimension, columns in references.items()
        if dimension not in declared.exists and all(map(table.find, columns))
    }
    checks.put("exists", Block(**exists))
    return checks


def suggest_freshness(column: Column, days: Days, today: dt.date) -> Block:
    """Twice the usual time between rows, unless the source has stopped already."""
    age = 2 * days.usual_gap + 1
    if not column.values.is_date or not days.usual_gap or (today - days.last).days >= age:
        return Block()
    return Block(max_age=f"{age} days", column=column.name)


def _new(names: list[str], declared: Sequence[str]) -> list[str]:
    return [name for name in names if not find_column(name, declared)]


def _range(table: Table, column: Column) -> Value | None:
    """Only the bounds that a kind of number has by nature: the greatest sale so far is no limit."""
    if column.kind not in MEASURED or not column.values.within(0, float("inf")):
        return None
    return "0..1" if column.kind is Kind.RATE and column.values.within(0, 1) else "0.."


def _allowed(table: Table, column: Column) -> Value | None:
    """A short list in which every value is common. Places and categories grow, so they are left open."""
    values = column.values
    if (
        column.kind is not Kind.LEVEL
        or not values.is_text
        or is_grouping(column)
        or not 2 <= values.distinct <= _FEW_VALUES
    ):
        return None
    found, rarest = table.fetch_row(
        f"SELECT list(v ORDER BY v), min(n) FROM (SELECT {column.sql}::VARCHAR AS v, count(*) AS n "
        f"FROM {table.relation} WHERE {column.sql} IS NOT NULL GROUP BY 1)"
    )
    return found if rarest >= 5 else None


def _pattern(table: Table, column: Column) -> Value | None:
    usual = usual_shape(table, column)
    return shape_pattern(usual[0]) if usual and not usual[1] else None
