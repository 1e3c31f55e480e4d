"""The baskets of one request: in memory, left to DuckDB or on a cluster; and the finder that suits them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pyarrow as pa

from starlode.mining.frequent.apriori import Apriori, StoredBaskets
from starlode.mining.frequent.find import Finder
from starlode.mining.frequent.request import Request
from starlode.mining.inputs.bands import Bands
from starlode.mining.inputs.baskets import Baskets
from starlode.mining.inputs.items import MAX_LINES, Coded, ItemLines
from starlode.mining.inputs.lines import Query
from starlode.mining.inputs.shapes import shape
from starlode.mining.inputs.table import Names, TableSource, as_list
from starlode.mining.spark.baskets import SpreadBaskets
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.progress import progress

Method = Literal["auto", "memory", "apriori"]
AnyBaskets = Baskets | SpreadBaskets | StoredBaskets

_METHODS = ("auto", "memory", "apriori")
_BYTES_A_LINE = 60  # at the peak of reading and searching in memory


@dataclass(frozen=True)
class Market:
    lines: ItemLines
    baskets: AnyBaskets
    coded: Coded | None  # of baskets in memory
    notes: tuple[str, ...]

    @classmethod
    def read(
        cls,
        data: Any,
        basket: Names,
        item: Names,
        where: Names,
        band: Bands,
        method: Method,
        *,
        per: str | None = None,
        others: Sequence[str] = (),
    ) -> "Market":
        """Baskets are split by the members of `per`, and the lines also have the levels `others`."""
        if method not in _METHODS:
            raise UsageError(
                f"There is no method {method!r}.", hint=suggest(str(method), _METHODS), location="--method"
            )
        with progress("Reading baskets"):
            source, groups, items, _ = shape(data, as_list(basket), as_list(item))
            if not groups and len(items) == 1:
                example = (
                    "a column" if isinstance(source, TableSource) else "a level, such as the order's number"
                )
                raise UsageError("Say what makes a basket.", hint=f"Use --basket with {example}.")
            others = as_list([*others, *as_list(per)])
            groups = as_list([*groups, *as_list(per)]) if groups else []
            lines = ItemLines.of(
                source.lines([*groups, *items, *others], as_list(where)), groups, items, others, band
            )
            if isinstance(rows := lines.lines.rows, Query) and rows.workers:
                spread, notes = SpreadBaskets.read(lines, rows.workers)
                return cls(lines, spread, None, notes)
            too_large = method == "auto" and not others and not _fit_in_memory(lines)
            if method == "apriori" or too_large:
                stored = StoredBaskets.of(lines)
                notes = (
                    "The baskets would not fit in memory, so they were mined with Apriori in SQL.",
                ) * too_large
                return cls(lines, stored, None, (*stored.notes, *notes))
            coded = lines.load()
            return cls(lines, Baskets.of(coded), coded, coded.notes)

    def in_memory(self, option: str) -> tuple[Baskets, Coded]:
        if not isinstance(self.baskets, Baskets) or self.coded is None:
            raise UsageError(f"{option} needs the baskets in memory.", hint="Use --method memory.")
        return self.baskets, self.coded


def finder_for(baskets: AnyBaskets, request: Request) -> Finder | Apriori:
    return Apriori(baskets, request) if isinstance(baskets, StoredBaskets) else Finder.of(baskets, request)


def _fit_in_memory(lines: ItemLines) -> bool:
    """DuckDB's own limit follows the machine's memory, its container's and any that the user set."""
    rows: pa.Table | Query = lines.lines.rows
    if not isinstance(rows, Query):
        return True
    found = rows.select(
        f"count(*) * {len(lines.items)}, parse_formatted_bytes(current_setting('memory_limit'))"
    )
    items, memory = (column[0].as_py() for column in found.fetch().columns)
    return bool(items <= MAX_LINES and items * _BYTES_A_LINE <= memory)
