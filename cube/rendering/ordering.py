"""The order of a result's rows and columns."""

from collections.abc import Callable, Iterable, Sequence

from starlode.cube.bound import BoundQuery
from starlode.cube.catalog import Catalog
from starlode.cube.levels import Key, Level, keys_of
from starlode.cube.plan import Cells
from starlode.cube.rendering.groups import in_cells
from starlode.cube.rendering.statement import MASK
from starlode.cube.rendering.values import look_up
from starlode.warehouse.quoting import literal


class Ordering:
    """ORDER BY terms over a table in which the query's sort values are `sort_1`, `sort_2`...

    A row is placed by the value in some total: its own across a cross-tab's columns, or its group's.
    Those values are added to `lookups`, to be computed while the totals are still in the table.
    """

    def __init__(self, catalog: Catalog, query: BoundQuery, cells: Cells) -> None:
        self._catalog, self._query, self._cells = catalog, query, cells
        self.lookups: dict[str, str] = {}

    def ranking(self) -> list[str]:
        """The order in which `top` counts rows."""
        rows = self._query.rows
        return [*self._asked(keys_of(rows), len(rows)), *self._by_keys(keys_of(rows))]

    def rows(self) -> list[str]:
        query = self._query
        if not query.totals:
            within = keys_of(query.rows[: query.per])
            other = [self._is_other()] if query.other else []
            return [*self._asked(within), *self._by_keys(within), *other, *self.ranking()]
        terms = []
        for count, keys in enumerate(self._new_keys(query.rows, ()), 1):
            terms += self._is_totalled(keys)
            terms += [f"{self._is_other()} DESC"] if query.other and count == query.per + 1 else []
            terms += [*self._asked(keys, count if count > query.per else None), *self._by_keys(keys)]
        return terms

    def columns(self) -> list[str]:
        terms = []
        for keys in self._new_keys(self._query.columns, self._query.rows):
            terms += [
                *(self._is_totalled(keys) if self._query.totals else []),
                *self._asked(keys),
                *self._by_keys(keys),
            ]
        return terms

    def _new_keys(self, levels: Sequence[Level], before: Sequence[Level]) -> Iterable[list[Key]]:
        for count, level in enumerate(levels):
            yield [key for key in level.keys if key not in keys_of([*before, *levels[:count]])]

    def _asked(self, keys: Sequence[Key], depth: int | None = None) -> list[str]:
        """The terms of `--sort` that concern `keys`; and measures, as totalled over `depth` row levels."""
        terms = []
        for number, order in enumerate(self._query.order, 1):
            if isinstance(order.by, Level):
                terms += self._by_keys([key for key in order.by.keys if key in keys], order.descending)
            elif depth is not None:
                terms.append(f"{self._value(number, depth)}{' DESC' if order.descending else ''} NULLS LAST")
        return terms

    def _value(self, number: int, depth: int) -> str:
        grouping = self._query.grouping(depth, 0)
        if grouping == frozenset(self._cells.keys):
            return f"cells.sort_{number}"
        name = f"sort_{number}_{depth}"
        self.lookups[name] = look_up(self._cells, f"sort_{number}", grouping)
        return f"cells.{name}"

    def _by_keys(self, keys: Iterable[Key], descending: bool = False) -> list[str]:
        return member_order(self._catalog, keys, descending=descending)

    def _is_totalled(self, keys: Sequence[Key]) -> list[str]:
        return [f"cells.{MASK} & {1 << self._cells.keys.index(key)}" for key in keys[:1]]

    def _is_other(self) -> str:
        return f"cells.{MASK} >> {len(self._cells.keys)}"


def member_order(
    catalog: Catalog,
    keys: Iterable[Key],
    sql_of: Callable[[Key], str] = in_cells,
    *,
    descending: bool = False,
) -> list[str]:
    """ORDER BY terms: the model's own order first, and the unknown member last either way."""
    terms = []
    for key in keys:
        member = sql_of(key)
        if order := catalog.order_of(key):
            place = f"list_position({literal(order)}, CAST({member} AS VARCHAR))"
            terms += [f"{member} IS NULL", f"{place} DESC NULLS FIRST"] if descending else [place]
        terms.append(f"{member} DESC NULLS LAST" if descending else member)
    return terms
