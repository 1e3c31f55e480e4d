"""Numbers that no name explains, and whose values speak against a sum.

What adds up comes in all sizes, from next to nothing, and grows with the count of things on its row. A rate
or a price does not. In doubt an average is the safer draft, since it is never a meaningless figure.
Each function gives the columns that it has turned into rates, with the reason.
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


def _unexplained(columns: Sequence[Column]) -> list[Column]:
    """A plural, such as Nights or Tonnes, names what is counted."""
    numbers = [column for column in columns if column.kind is Kind.NUMBER and column.values.filled >= 10]
    return [column for column in numbers if singular(column.terms[-1]) == column.terms[-1]]


def _ignores(table: Table, column: Column, count: Column) -> bool:
    if not column.values.within(0, math.inf):
        return False
    # On logarithms, a few large rows do not decide.
    rows, correlation = table.fetch_row(
        f"SELECT count(*), corr(ln({column.sql}), ln({count.sql})) FROM {table.relation} "
        f"WHERE {column.sql} > 0 AND {count.sql} > 0 AND isfinite({column.sql}) AND isfinite({count.sql})"
    )
    return bool(rows >= 30 and correlation < _UNRELATED)


def _as_rates(found: Mapping[Column, str]) -> dict[Column, str]:
    for column in found:
        column.kind = Kind.RATE
    return {
        column: f"{column.name} {why}, as a rate or a price would. If it does add up, use sum."
        for column, why in found.items()
    }
