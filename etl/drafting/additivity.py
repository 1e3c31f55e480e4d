"""Telling, from how columns go together, which numbers may not be added up."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.kinds import GROUPED, MEASURED, SUMMED, Kind
from starlode.etl.drafting.table import Column, Table

_ROWS = 400  # on which products are tried
_FACTORS = 24  # the columns among which they are tried

Product = tuple[Column, Column, Column]  # the third is the product of the first two


def find_products(table: Table, columns: Sequence[Column]) -> list[Product]:
    numbers = [column for column in columns if column.kind in MEASURED and column.values.distinct > 1][
        :_FACTORS
    ]
    if len(numbers) < 3:
        return []
    doubles = ", ".join(f"{column.sql}::DOUBLE" for column in numbers)
    rows = table.connection.execute(
        f"SELECT {doubles} FROM {table.relation} WHERE _row % {table.rows // 100_000 + 1} = 0 "
        f"ORDER BY hash(_row * 1009 + _file) LIMIT {_ROWS}"
    ).fetchall()
    values = np.array(rows, dtype=float).reshape(-1, len(numbers))
    found = []
    with np.errstate(all="ignore"):
        for a, b in combinations(range(len(numbers)), 2):
            # A factor of 0 or 1 makes any product look right.
            factors = values[:, [a, b]]
            telling = values[(np.isfinite(factors) & (factors != 0) & (factors != 1)).all(axis=1)]
            if len(telling) >= 3:
                fits = np.isclose(telling, (telling[:, a] * telling[:, b])[:, None], rtol=0.002, atol=0.011)
                matches = np.flatnonzero(fits.mean(axis=0) >= 0.9)
                found += [(numbers[a], numbers[b], numbers[c]) for c in matches if c not in (a, b)]
    return found


def settle_products(products: Sequence[Product]) -> None:
    """Of the two factors of an amount, one counts things and the other is a price for each."""
    for *factors, product in products:
        count, price = sorted(
            factors,
            key=lambda c: (
                c.kind not in SUMMED,
                c.kind is not Kind.QUANTITY,
                not c.values.whole,
                c.values.greatest,
            ),
        )
        if price.kind in SUMMED:
            price.kind = Kind.PRICE
        if count.kind is Kind.NUMBER and price.kind is Kind.PRICE:
            count.kind = Kind.QUANTITY
        if (
            count.kind is Kind.QUANTITY
            and price.kind is Kind.PRICE
            and product.kind in (Kind.NUMBER, Kind.PRICE)
        ):
            product.kind = Kind.AMOUNT


def find_codes(table: Table, columns: Sequence[Column], date: Column | None) -> None:
    """A column with no telling name is a code if it determines a date or a name, or has very few values."""
    texts = [c for c in columns if c.values.is_text and c.values.distinct > 1 and c.values.codes < 0.95]
    has_amounts = any(column.kind in (Kind.AMOUNT, Kind.QUANTITY) for column in columns)
    for column in columns:
        values, holds = column.values, table.dependencies.holds
        is_whole = column.kind is Kind.NUMBER and values.whole and values.within(0, 10**20)
        is_coded = (values.codes > 0.95 or values.whole) and not known.CALENDAR.among(column.terms)
        if not is_whole and not (column.kind is Kind.LEVEL and is_coded and values.distinct > 3):
            continue
        is_count = column.terms[-1].endswith("s") or known.NUMBER.among(column.terms[:1])
        if (date and holds(column.name, date.name, 0.9)) or any(
            text.values.distinct >= 0.8 * values.distinct and holds(column.name, text.name) for text in texts
        ):
            column.kind = Kind.ID
        elif is_whole and has_amounts and not is_count and _is_short_list(column):
            column.kind = Kind.LEVEL


def _is_short_list(column: Column) -> bool:
    """Whether its values are 1, 2, 3 or so, as those of a choice from a list are."""
    values = column.values
    is_dense = values.greatest - values.least + 1 == values.distinct and values.least <= 1
    return "INT" in values.type and is_dense and 2 <= values.distinct <= min(5, values.filled / 4)


def find_properties(table: Table, columns: Sequence[Column], owners: Sequence[Column]) -> dict[Column, str]:
    """The numbers that describe a thing and repeat on each of its rows, each with the reason."""
    summed = [column for column in columns if column.kind in SUMMED]
    owners = [column for column in owners if column.kind in GROUPED and column.values.distinct > 1]

    def describes(column: Column, owner: Column) -> bool:
        if column.kind is Kind.NUMBER and len(summed) == 1:
            return table.dependencies.holds(owner.name, column.name)
        if not table.dependencies.holds(owner.name, column.name, 0.8 if column.kind is Kind.NUMBER else 1):
            return False
        # A line's own amount grows with its quantity. If nothing does, each row is one sale at a fixed price.
        varying = [other for other in summed if other is not column and not table.follows(owner, other)]
        if column.kind is Kind.AMOUNT:
            return any(other.kind is Kind.QUANTITY or known.SALES.among(other.terms) for other in varying)
        return bool(varying)

    found = {
        column: owner
        for column in summed
        if column.kind is not Kind.QUANTITY and not known.CHARGE.among(column.terms)
        if (owner := next((owner for owner in owners if describes(column, owner)), None))
    }
    for column in found:
        column.kind = Kind.PRICE if known.COST.among(column.terms) else Kind.RATE
    return {
        column: f"{column.name} repeats for each {owner.name}, so it is not added up."
        for column, owner in found.items()
    }


def find_readings(columns: Sequence[Column], date: Column | None) -> None:
    """Several fractions an hour, of nothing that is named, come from instruments."""
    numbers = [column for column in columns if column.kind is Kind.NUMBER]
    is_trade = any(c.kind in (Kind.QUANTITY, Kind.AMOUNT, Kind.PRICE) for c in columns)
    timed = any(c.values.type == "TIME" or c.terms == ("time",) for c in columns)
    timed = timed or bool(date and date.values.type.startswith("TIMESTAMP") and date.values.is_unique)
    if timed and not is_trade and sum(not column.values.whole for column in numbers) >= 2:
        for column in numbers:
            column.kind = Kind.RATE
