"""Writing a fact's measures."""

import math
from collections.abc import Iterator, Mapping, Sequence

from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.additivity import Product
from starlode.etl.drafting.document import Block
from starlode.etl.drafting.kinds import SUMMED, Kind
from starlode.etl.drafting.names import plain_name, terms, words
from starlode.etl.drafting.sketch import Measure
from starlode.etl.drafting.table import Column, Table


def line_amounts(columns: Sequence[Column], products: Sequence[Product]) -> Iterator[Measure]:
    """Revenue and cost, where a fact has a quantity and a price for each but not their product."""
    quantities = [column for column in columns if column.kind is Kind.QUANTITY]
    if len(quantities) != 1:
        return
    [quantity] = quantities
    prices = [column for column in columns if column.kind is Kind.PRICE]
    amounts = [column for column in columns if column.kind is Kind.AMOUNT]
    multiplied = {factor for *factors, _ in products if quantity in factors for factor in factors}
    costs = [column for column in prices if known.COST.among(column.terms)]
    selling = [column for column in prices if column not in costs and known.PRICE.among(column.terms)]
    if len(selling) > 1:
        selling = [
            c
            for c in selling
            if "list" not in c.terms
            and (known.UNIT.among(c.terms) or known.SALES.among(c.terms) or len(c.terms) == 1)
        ]
    has_sales = any(_is_line_total(column) for column in amounts)
    if len(selling) == 1 and selling[0] not in multiplied and not has_sales:
        discount = _discount(columns)
        yield Measure("revenue", f"sum({quantity.sql} * {selling[0].sql}{discount})", columns=(selling[0],))
    if len(costs) == 1 and costs[0] not in multiplied and not any(known.COST.among(c.terms) for c in amounts):
        yield Measure("cost", f"sum({quantity.sql} * {costs[0].sql})", columns=(costs[0],))


def _is_line_total(column: Column) -> bool:
    others = (known.RATE_OR_AMOUNT, known.COST, known.SHIPPING)
    return known.SALES.among(column.terms) and not any(kind.among(column.terms) for kind in others)


def _discount(columns: Sequence[Column]) -> str:
    """The factor that takes a discount rate off a price, if there is one."""
    rates = [
        c
        for c in columns
        if c.kind is Kind.RATE and known.DISCOUNT.among(c.terms) and c.values.within(0, 100)
    ]
    if len(rates) != 1:
        return ""
    [rate] = rates
    value = rate.sql if rate.values.filled == rate.values.rows else f"coalesce({rate.sql}, 0)"
    return f" * (1 - {value}{'' if rate.values.within(0, 1) else ' * 0.01'})"


def column_measures(
    columns: Sequence[Column], reasons: Mapping[Column, str], doubtful: Sequence[Column] = ()
) -> Iterator[Measure]:
    """Sums first, then averages. Only a number that is known to add up gives its own name to a sum."""
    for column in sorted(columns, key=lambda column: column.kind not in SUMMED):
        if column.kind is Kind.BALANCE:
            comment = "A balance: a period shows its last date, and dates are never added up."
            yield Measure(column.title, Block(sql=f"sum({column.sql})", over_time="last"), comment, (column,))
        elif column in doubtful:
            comment = f"Nothing tells whether {column.name} adds up. Keep the sum or the average."
            yield Measure(f"sum_{column.title}", f"sum({column.sql})", comment, (column,))
            yield _average(column)
        elif column.kind in SUMMED:
            yield Measure(column.title, f"sum({column.sql})", columns=(column,))
        else:
            yield _average(column, reasons.get(column))


def _average(column: Column, comment: str | None = None) -> Measure:
    parts = [word for word in words(column.name) if word not in ("avg", "average", "mean")]
    return Measure(plain_name(["avg", *parts]), f"avg({column.sql})", comment, (column,))


def settle_balances(
    table: Table, columns: Sequence[Column], grain: Sequence[Column] | None, date: Column | None
) -> None:
    """Without dates (no `grain`) a balance adds up. With several for one thing on one day, it cannot."""
    balances = [column for column in columns if column.kind is Kind.BALANCE]
    quantities = [column for column in columns if column.kind is Kind.QUANTITY]
    if grain and not balances and len(quantities) == 1 and _is_stock_take(table):
        balances = quantities if quantities[0].values.within(0, math.inf) else []
    kind = Kind.AMOUNT
    if balances and grain:
        levels = ", ".join(f"{c.sql}::DATE" if c is date and c.values.is_date else c.sql for c in grain)
        (cells,) = table.fetch_row(f"SELECT count(*) FROM (SELECT DISTINCT {levels} FROM {table.relation})")
        kind = Kind.BALANCE if cells == table.rows else Kind.RATE
    for column in balances:
        column.kind = kind


def _is_stock_take(table: Table) -> bool:
    """Whether the table, its file or its folder is named for stock, and not for what moves it."""
    place = str(table.source.get("path", "")).split("/")[-2:]
    names = [term for text in (table.name, *place) for term in terms(text)]
    return (known.BALANCE.among(names) or "snapshot" in names) and not known.FLOW.among(names)


def sentinels(columns: Sequence[Column]) -> Iterator[str]:
    for value in dict.fromkeys(column.values.sentinel for column in columns):
        if value is not None:
            names = ", ".join(column.name for column in columns if column.values.sentinel == value)
            yield f"If {value} stands for no value in {names}, list it under `clean` as `missing`."
