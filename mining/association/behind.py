"""What stands behind a rule: its baskets, and the money in them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starlode.mining.frequent.market import Market
from starlode.mining.holders import count_holders, find_holders
from starlode.mining.inputs.bands import Bands
from starlode.mining.inputs.baskets import Baskets
from starlode.mining.inputs.items import Coded
from starlode.mining.inputs.lines import Level, is_numeric
from starlode.mining.inputs.table import Names, as_list
from starlode.mining.kernels import Array
from starlode.mining.lists import Lists, starts_of, transpose
from starlode.mining.results import result_of
from starlode.mining.spark.baskets import Part, SpreadBaskets
from starlode.warehouse.connection import connect, reading
from starlode.warehouse.errors import UsageError
from starlode.warehouse.quoting import identifier
from starlode.warehouse.results.result import Result

_HOLDERS_A_QUERY = 20_000_000


def baskets(
    data: Any,
    /,
    *,
    basket: Names = (),
    item: Names = (),
    where: Names = (),
    band: Bands = (),
    require: str | int | Iterable[object] = (),
    measure: str | None = None,
) -> Result:
    """The baskets that hold all the items in `require`, each with its `items` and its total of `measure`.

    The other arguments are those of `itemsets`.
    """
    with reading():
        market = Market.read(data, basket, item, where, band, "memory", others=as_list(measure))
        held, _ = market.in_memory("baskets")
        return list_baskets(market, held.holding(held.catalogue.each(as_list(require), "--require")), measure)


def list_baskets(market: Market, places: Array, measure: str | None) -> Result:
    """The baskets at `places`, in the order of their keys."""
    held, coded = market.in_memory("--drill-through")
    rows = coded.table.take(coded.groups.firsts[places]) if market.lines.groups else None
    columns = {"row": pa.array(places + 1)} if rows is None else {}
    for level in market.lines.groups:
        assert rows is not None
        for column in level.columns:
            columns[level.name if len(level.columns) == 1 else column] = rows[column]
    keys = list(columns)

    items = len(held.catalogue)
    by_item = transpose(held.items.take(places), np.arange(items), items)
    in_order = transpose(by_item, np.arange(len(places)), len(places))
    columns["items"] = Lists(in_order.starts, in_order.values.astype(np.int32)).named(held.catalogue.names)
    formats = {}
    if measure is not None:
        level = market.lines.lines.levels[measure]
        formats[level.name] = level.format
        with Amounts(coded, level, places) as amounts:
            columns[level.name] = amounts.of_baskets(Lists(np.arange(len(places) + 1), places))
    table = pa.table(columns)
    plain = [table[key].cast(getattr(table[key].type, "value_type", table[key].type)) for key in keys]
    order = pc.sort_indices(pa.table(plain, keys), [(key, "ascending") for key in keys])
    return result_of(table.take(order), market.notes, formats)


def amounts_behind(
    coded: Coded, held: Baskets, places: Array, itemsets: Lists, counts: Array, amounts: "Amounts"
) -> pa.Table:
    """For each of `itemsets`, the totals in those of the baskets `held` that hold it.

    `places` says where those baskets are among all, and `counts` how many hold each itemset.
    """
    level, parts = amounts.level, []
    cuts = np.flatnonzero(np.diff(starts_of(counts)[:-1] // _HOLDERS_A_QUERY)) + 1
    for rows in np.split(np.arange(itemsets.length), cuts):
        some = itemsets.take(rows)
        starts, own = find_holders(held, some)
        holders = Lists(starts, places[own])
        columns = {f"basket_{level.name.rpartition('.')[2]}": amounts.of_baskets(holders)}
        if coded.catalogue.is_one_hierarchy:
            columns = {level.name: amounts.of_items(holders, some), **columns}
        parts.append(pa.table(columns))
    return pa.concat_tables(parts)


def amounts_on_cluster(held: SpreadBaskets, itemsets: Lists, level: Level) -> pa.Table:
    """The same where the baskets are spread over a cluster: the sum of what each part has."""
    choice = held.choice

    def in_part(part: Part) -> pa.Table:
        places = choice.places(part)
        own = part.baskets.take(places)
        with Amounts(part.lines, level) as amounts:
            return amounts_behind(part.lines, own, places, itemsets, count_holders(own, itemsets), amounts)

    return held.parts.merge(in_part, _add_row_by_row)


def _add_row_by_row(tables: list[pa.Table]) -> pa.Table:
    first, stacked = tables[0], pa.concat_tables(tables)
    sums = ", ".join(f"sum({name}) AS {name}" for name in map(identifier, first.column_names))
    with connect() as connection:
        connection.register(
            "parts", stacked.append_column("_row", [np.tile(np.arange(len(first)), len(tables))])
        )
        added = connection.sql(f"SELECT {sums} FROM parts GROUP BY _row ORDER BY _row").to_arrow_table()
    return added.cast(first.schema)


class Amounts:
    """A measure's totals by basket and item. DuckDB adds them up, so decimals stay exact."""

    def __init__(self, coded: Coded, level: Level, among: Array | None = None) -> None:
        """`among` are the only baskets that will be asked about."""
        amount = coded.table[level.keys[0]]
        if not is_numeric(amount.type):
            raise UsageError(f"{level.name} is not a number that can be added up.", location="--measure")
        self.level = level
        self._whole = pa.types.is_integer(amount.type)
        self._connection = connect()
        items = {f"item_{place}": codes for place, codes in enumerate(coded.items)}
        lines = pa.table({"basket": coded.groups.rows, "amount": amount, **items})
        self._connection.register(
            "lines", lines if among is None else lines.filter(np.isin(coded.groups.rows, among))
        )
        self._connection.execute(f"""
            CREATE TABLE by_basket AS SELECT basket, sum(amount) AS amount FROM lines GROUP BY basket;
            CREATE TABLE by_item AS SELECT basket, item, sum(amount) AS amount
            FROM (SELECT basket, unnest([{", ".join(items)}]) AS item, amount FROM lines) GROUP BY ALL
        """)

    def __enter__(self) -> "Amounts":
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def of_baskets(self, holders: Lists) -> pa.ChunkedArray:
        """For each list of baskets, the total of all their lines."""
        return self._totals(holders, "JOIN by_basket USING (basket)")

    def of_items(self, holders: Lists, itemsets: Lists) -> pa.ChunkedArray:
        """For each list of baskets, the total of their lines for the items of the same itemset."""
        self._connection.register("itemsets", pa.table({"id": itemsets.owners, "item": itemsets.values}))
        return self._totals(holders, "JOIN itemsets USING (id) JOIN by_item USING (basket, item)")

    def _totals(self, holders: Lists, joins: str) -> pa.ChunkedArray:
        self._connection.register("holders", pa.table({"id": holders.owners, "basket": holders.values}))
        return self._connection.sql(f"""
            SELECT total{"::BIGINT" * self._whole} FROM range({holders.length}) AS every(id)
            LEFT JOIN (SELECT id, sum(amount) AS total FROM holders {joins} GROUP BY id) USING (id)
            ORDER BY id
        """).to_arrow_table()[0]
