"""`itemsets`: the sets of items that many baskets hold."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from starlode.mining.frequent.apriori import Apriori
from starlode.mining.frequent.find import Finder
from starlode.mining.frequent.log import Itemsets
from starlode.mining.frequent.market import Market, Method, finder_for
from starlode.mining.frequent.request import ANY_SIZE, Kind, Request, check_sizes
from starlode.mining.inputs.bands import Bands
from starlode.mining.inputs.catalogue import Catalogue
from starlode.mining.inputs.table import Names, as_list
from starlode.mining.lists import Lists
from starlode.mining.results import frequencies, result_of
from starlode.mining.thresholds import MAX_RESULTS, Share, Threshold, find_top, refuse
from starlode.warehouse.connection import reading
from starlode.warehouse.errors import UsageError
from starlode.warehouse.progress import progress
from starlode.warehouse.results.result import Result


def itemsets(
    data: Any,
    /,
    *,
    basket: Names = (),
    item: Names = (),
    where: Names = (),
    band: Bands = (),
    min_support: Share | None = None,
    min_count: int | None = None,
    top: int | None = None,
    closed: bool = False,
    maximal: bool = False,
    min_size: int = 1,
    max_size: int | None = None,
    require: str | int | Iterable[object] = (),
    exclude: str | int | Iterable[object] = (),
    method: Method = "auto",
    show_candidates: bool = False,
    max_results: int = MAX_RESULTS,
) -> Result:
    """The sets of items that many baskets hold, the most frequent first: `items`, `count`, `support`.

    Args:
        data: A pandas or Arrow table, a list of baskets, or a file's path.
        basket: The levels or columns that make a basket. Without any, each row is one.
        item: The levels or columns whose members are the items.
        where: Conditions on the lines to mine.
        band: How to cut numeric items into bands: `{"price": 4}` or `{"price": [10, 50]}`.
        min_support: The least share of all baskets, as 0.01 or "1%".
        min_count: The least number of baskets.
        top: Only this many of the most frequent; 100 if there is no threshold.
        closed: Only itemsets with no superset of the same count.
        maximal: Only itemsets with no frequent superset.
        min_size: The fewest items.
        max_size: The most items.
        require: Items that every itemset holds.
        exclude: Items, or whole levels, to leave out.
        method: "memory", or "apriori" in SQL; "auto" takes that for baskets that do not fit in memory.
        show_candidates: Give all of Apriori's candidates, level by level, with `size` and `frequent`.
        max_results: Refuse a threshold that gives more.
    """
    threshold = Threshold.of(min_support, min_count, top, max_results)
    sizes = check_sizes(min_size, max_size)
    kind = _kind(closed, maximal, threshold)
    if show_candidates and (kind != Kind.FREQUENT or threshold.top or method == "memory"):
        raise UsageError(
            "--show-candidates lists all that Apriori tries for a threshold.",
            hint="Give a threshold, and none of --top, --closed, --maximal and --method memory.",
        )
    with reading(), progress("Mining itemsets"):
        market = Market.read(data, basket, item, where, band, "apriori" if show_candidates else method)
        catalogue, total = market.baskets.catalogue, market.baskets.total
        request = Request.of(kind, *sizes, as_list(require), as_list(exclude), catalogue)
        # Ancestors are in every closed itemset of their descendants. Taking them out changes its size.
        strip = kind != Kind.FREQUENT and catalogue.has_hierarchy
        finder = finder_for(
            market.baskets, replace(request, min_size=1, max_size=ANY_SIZE) if strip else request
        )
        if isinstance(finder, Apriori):
            finder.with_candidates = show_candidates
        found, notes = _solve(finder, threshold, total, request, catalogue if strip else None)
        table = pa.table({"items": found.items.named(catalogue.names), **frequencies(found.counts, total)})

    if show_candidates:
        table = table.add_column(0, "size", pa.array(found.items.sizes))
        table = table.append_column("frequent", pa.array(found.counts >= threshold.min_count(total)))
    if isinstance(finder, Apriori):
        notes += map(str, finder.rounds)
    if top is None:
        notes += threshold.notes(len(table), total, "itemset")
    return result_of(table, [*market.notes, *notes])


def _kind(closed: bool, maximal: bool, threshold: Threshold) -> Kind:
    if closed and maximal:
        raise UsageError("Choose one of --closed and --maximal.", hint="Every maximal itemset is closed.")
    if maximal and not threshold.is_given:
        raise UsageError(
            "Itemsets are maximal only for a threshold.", hint="Give --min-support or --min-count."
        )
    return Kind.MAXIMAL if maximal else Kind.CLOSED if closed else Kind.FREQUENT


def _solve(
    finder: Finder | Apriori, threshold: Threshold, total: int, request: Request, strip: Catalogue | None
) -> tuple[Itemsets, list[str]]:
    def attempt(min_count: int, limit: int) -> Itemsets | None:
        if strip is None:
            return finder.find(min_count, limit, threshold.top)
        found = finder.find(min_count, limit)
        return found and _without_ancestors(found, strip, request, threshold.top)

    if threshold.top and request.kind != Kind.MAXIMAL:
        return find_top(attempt, lambda found: len(found.counts), threshold, total)
    found = attempt(threshold.min_count(total), threshold.max_results)
    if found is None:
        refuse(lambda min_count: finder.fits(min_count, threshold.max_results), "itemset", threshold, total)
    return found, []


def _without_ancestors(found: Itemsets, catalogue: Catalogue, request: Request, top: int | None) -> Itemsets:
    """The itemsets of the sizes asked for, once the items that others imply are taken out."""
    owners, values = found.items.owners.astype(np.int64) * (len(catalogue) + 1), found.items.values
    implied = np.isin(owners + values, owners[:, None] + catalogue.ancestors[values] % (len(catalogue) + 1))
    items: Lists = found.items.keep(~implied | np.isin(values, request.required))
    wanted = np.flatnonzero((request.min_size <= items.sizes) & (items.sizes <= request.max_size))
    return Itemsets(items, found.counts).take(wanted[:top])
