"""Numbers that no name explains, and whose values speak against a sum.

What adds up comes in all sizes, from next to nothing, and grows with the count of things on its row. A rate
or a price does not. In doubt an average is the safer draft, since it is never a meaningless figure.
"""

import math
from collections.abc import Mapping, Sequence

from starlode.etl.drafting.kinds import Kind
from starlode.etl.drafting.names import singular
from starlode.etl.drafting.table import Column, Table

_BAND = 4  # the greatest value of a gauge is at most this many times its least
_CHOICES = 12  # so few whole numbers, none of them 0 or 1, are a list to choose from
_UNRELATED = 0.2  # a correlation


def find_gauges(columns: Sequence[Column]) -> dict[Column, str]:
    """Gives the columns that it has turned into rates, each with the reason, as `find_unit_prices` does."""
    found = {}
    for column in _unexplained(columns):
        values = column.values
        if values.whole and values.least > 1 and values.distinct <= min(_CHOICES, values.filled / 5):
            column.kind = Kind.LEVEL
        elif values.within(0, math.inf) and _BAND * values.least >= values.greatest > 1:
            found[column] = f"stays between {float(values.least):.10g} and {float(values.greatest):.10g}"
    return _as_rates(found)


def find_unit_prices(table: Table, columns: Sequence[Column]) -> dict[Column, str]:
    """`columns` are a line's own: an order's freight does not grow with a line's quantity either."""
    numbers = _unexplained(columns)
    counts = [column for column in columns if column.kind is Kind.QUANTITY]
    counts = counts or [column for column in numbers if column.values.whole and column.values.least == 1]
    if len(counts) != 1:
        return {}
    [count] = counts
    prices = [column for column in numbers if not column.values.whole and _ignores(table, column, count)]
    return _as_rates(dict.fromkeys(prices, f"does not grow with {count.name}"))


def find_doubtful(table: Table, columns: Sequence[Column]) -> list[Column]:
    """Fractions that nothing shows to be amounts: no name, and no quantity or amount that they grow with."""
    sizes = [column for column in columns if column.kind in (Kind.QUANTITY, Kind.AMOUNT)]
    return [
        column
        for column in _unexplained(columns)
        if not column.values.whole and not any(_grows_with(table, column, size) for size in sizes[:3])
    ]


def _unexplained(columns: Sequence[Column]) -> list[Column]:
    """A plural, such as Nights or Tonnes, names what is counted."""
    numbers = [column for column in columns if column.kind is Kind.NUMBER and column.values.filled >= 10]
    return [column for column in numbers if singular(column.terms[-1]) == column.terms[-1]]


def _ignores(table: Table, column: Column, count: Column) -> bool:
    return column.values.within(0, math.inf) and _correlation(table, column, count) < _UNRELATED


def _grows_with(table: Table, column: Column, size: Column) -> bool:
    return _correlation(table, column, size) >= _UNRELATED


def _correlation(table: Table, column: Column, count: Column) -> float:
    """On logarithms, so that a few large rows do not decide. NaN where the rows are too few to tell."""
    rows, correlation = table.fetch_row(
        f"SELECT count(*), corr(ln({column.sql}), ln({count.sql})) FROM {table.relation} "
        f"WHERE {column.sql} > 0 AND {count.sql} > 0 AND isfinite({column.sql}) AND isfinite({count.sql})"
    )
    return float(correlation) if rows >= 30 else math.nan


def _as_rates(found: Mapping[Column, str]) -> dict[Column, str]:
    for column in found:
        column.kind = Kind.RATE
    return {
        column: f"{column.name} {why}, as a rate or a price would. If it does add up, use sum."
        for column, why in found.items()
    }
