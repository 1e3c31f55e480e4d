"""Money in several currencies is never added up: each currency gets measures of its own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.document import Block
from starlode.etl.drafting.kinds import Kind, kind_of
from starlode.etl.drafting.names import plain_name, subject, words
from starlode.etl.drafting.sketch import Fact, Measure
from starlode.etl.drafting.table import Column, Table
from starlode.warehouse.quoting import literal

_MOST_CURRENCIES = 20
_SHORT_NAMES = ("cur", "curr")  # beside other words, these mean "current"


def currency_columns(table: Table) -> list[Column]:
    """Those that name each row's currency; codes before names, and names before keys."""
    found = [
        column
        for column in table.columns.values()
        if _is_named_for_currency(column)
        and 0 < column.values.distinct <= 300
        and kind_of(column.own_name, column.values) not in (Kind.DATE, Kind.DETAIL)
    ]
    return sorted(found, key=lambda column: column.values.length or 1_000)


def split_by_currency(fact: Fact, table: Table, tables: Mapping[str, Table]) -> None:
    """Replace each measure of money in `fact`, whose rows are those of `table`, by one for each currency."""
    candidates = currency_columns(table)
    columns = [column for column in candidates if column.values.distinct > 1]
    if columns and _is_converted(table, columns[0]):
        fact.comments.append(
            f"Prices are the same whatever the {columns[0].name}, so amounts are taken to be in one currency."
        )
        return
    measures: list[Measure] = []
    conditions = {column: _conditions(table, column, tables) for column in columns}
    for measure in fact.measures:
        money = [column for column in measure.columns if _is_money(column)]
        currency = max(candidates, key=lambda c: _fit(c, money), default=None)
        if not (money and currency and currency in columns) or _names_its_currency(
            money, conditions[currency]
        ):
            measures.append(measure)
            continue
        for word, condition in conditions[currency].items():
            name = f"{measure.name}_{word}"
            is_taken = any(name == other.name for other in fact.measures)  # by a converted amount
            measures.append(_within(measure, f"{name}_only" if is_taken else name, condition))
        comment = (
            f"{currency.name} has {currency.values.distinct} values, so money is measured in each currency "
            f"apart{_left_out(currency)}. For one total, multiply by a rate of exchange inside the sum."
        )
        if comment not in fact.comments:
            fact.comments.append(comment)
    fact.measures = measures


def _is_named_for_currency(column: Column) -> bool:
    about = subject(column.own_name)
    if column.values.is_text:
        return known.CURRENCY.among(about) or " ".join(about) in _SHORT_NAMES
    return bool(column.values.whole) and len(about) == 1 and known.CURRENCY.among(about)


def _is_money(column: Column) -> bool:
    """By its own name and values, since a price that repeats is later treated as a rate."""
    return Kind.QUANTITY is not column.kind and kind_of(column.own_name, column.values) is not Kind.RATE


def _fit(currency: Column, money: Sequence[Column]) -> tuple[int, bool, int]:
    """`fee` goes with `fee_currency`, even one that never varies, and `amount` with the plain `currency`."""
    shared = set(currency.terms) & {term for column in money for term in column.terms}
    return len(shared), currency.values.distinct > 1, -len(subject(currency.own_name))


def _names_its_currency(money: Sequence[Column], conditions: Mapping[str, str]) -> bool:
    return all(known.CONVERTED.among(c.terms) or conditions.keys() & set(c.terms) for c in money)


def _is_converted(table: Table, currency: Column) -> bool:
    """A warehouse's fact may keep the key of the currency that was paid in, beside converted amounts."""
    prices = [c for c in table.of_kind({Kind.PRICE}) if known.PRICE.among(c.terms) and c.values.distinct > 5]
    if currency.values.is_text or not prices:
        return False
    shared = f"count(DISTINCT {currency.sql}) > 1 AS is_shared, count(*) AS n"
    each = f"SELECT {shared} FROM {table.relation} GROUP BY {prices[0].sql}"
    (rows,) = table.fetch_row(f"SELECT coalesce(sum(n) FILTER (is_shared), 0) FROM ({each})")
    return bool(rows >= 0.95 * table.rows)


def _conditions(table: Table, currency: Column, tables: Mapping[str, Table]) -> dict[str, str]:
    """The condition for the rows of each currency, by a word for it, the most common first."""
    value = f"upper(trim({currency.sql}))" if currency.values.type == "VARCHAR" else currency.sql
    found = table.connection.execute(
        f"SELECT {value} FROM {table.relation} GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {_MOST_CURRENCIES}"
    ).fetchall()
    codes = dict(_codes(table, currency, tables))
    conditions: dict[str, str] = {}
    for number, (own,) in enumerate(found, 1):
        text = "no currency" if own is None else str(codes.get(own, own))
        word = plain_name(words(known.CURRENCY_SIGNS.get(text, text)), "currency")
        test = "is null" if own is None else f"= {literal(own if currency.values.is_number else str(own))}"
        conditions[f"{word}_{number}" if word in conditions else word] = f"{value} {test}"
    return conditions


def _codes(table: Table, key: Column, tables: Mapping[str, Table]) -> Iterator[tuple[object, object]]:
    """What the table of currencies, if `key` refers to one, calls each."""
    for target in (tables[link.target] for link in table.links if link.columns == (key.name,)):
        names = [c for c in target.columns.values() if c.values.is_text and c.values.is_unique]
        if names and not key.values.is_text:
            shortest = min(names, key=lambda column: column.values.length)
            select = f"SELECT {target.columns[target.key[0]].sql}, {shortest.sql} FROM {target.relation}"
            yield from table.connection.execute(select).fetchall()


def _within(measure: Measure, name: str, condition: str) -> Measure:
    rows = f" filter (where {condition})"
    if isinstance(measure.sql, Block):
        sql = Block(**{**measure.sql, "sql": f"{measure.sql['sql']}{rows}"})
        return replace(measure, name=name, sql=sql)
    return replace(measure, name=name, sql=f"{measure.sql}{rows}")


def _left_out(currency: Column) -> str:
    return f", for the {_MOST_CURRENCIES} most common" if currency.values.distinct > _MOST_CURRENCIES else ""
