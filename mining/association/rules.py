"""`rules`: which items make which others likely."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pyarrow as pa

from starlode.mining.association.behind import Amounts, amounts_behind, amounts_on_cluster, list_baskets
from starlode.mining.association.compare import Comparison, Segments, unite
from starlode.mining.association.find import RuleFinder
from starlode.mining.association.generate import Constraints
from starlode.mining.association.ruleset import MEASURES, RuleSet
from starlode.mining.charts import rule_graph
from starlode.mining.frequent.market import Market, Method
from starlode.mining.frequent.request import Kind, Request, check_sizes
from starlode.mining.inputs.bands import Bands
from starlode.mining.inputs.baskets import Baskets
from starlode.mining.inputs.table import Names, as_list
from starlode.mining.kernels import Array
from starlode.mining.results import result_of
from starlode.mining.spark.baskets import SpreadBaskets
from starlode.mining.thresholds import (
    MAX_RESULTS,
    Share,
    Threshold,
    check_positive,
    find_top,
    read_share,
    refuse,
)
from starlode.warehouse.connection import reading
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.progress import progress
from starlode.warehouse.results.result import Result
from starlode.warehouse.text import counted

Items = str | int | Iterable[object]

_LEAST_IN_A_MEMBER = 10  # baskets, for a rule that is frequent in one member alone


def rules(
    data: Any,
    /,
    *,
    basket: Names = (),
    item: Names = (),
    where: Names = (),
    band: Bands = (),
    min_support: Share | None = None,
    min_count: int | None = None,
    min_confidence: Share = 0.5,
    min_lift: float = 0,
    max_p: Share | None = None,
    top: int | None = None,
    sort: str | None = None,
    min_size: int = 2,
    max_size: int | None = None,
    max_consequent: int = 1,
    antecedent: Items = (),
    consequent: Items = (),
    require: Items = (),
    exclude: Items = (),
    prune_redundant: bool = False,
    keep_explained: bool = False,
    per: str | None = None,
    measure: str | None = None,
    drill_through: int | None = None,
    method: Method = "auto",
    max_results: int = MAX_RESULTS,
) -> Result:
    """Rules `antecedent` ⇒ `consequent` with their measures, the best first.

    Args:
        data: As for `itemsets`, like the other arguments not listed here. Sizes count both sides.
        min_confidence: The least share of the antecedent's baskets that hold the consequent.
        min_lift: The least ratio of that share to the consequent's share of all baskets.
        max_p: Only rules that are significant at this level, after correction for the number possible.
        top: Only the best so many. Without a threshold, the most frequent so many; 100 by default.
        sort: The measure to rank by; lift by default.
        max_consequent: The most items in a consequent.
        antecedent: Items or levels, of which the antecedent holds at least one.
        consequent: Items or levels, of which alone the consequent is made.
        prune_redundant: Leave out a rule if part of its antecedent gives at least its confidence.
        keep_explained: Keep rules that the same rule about an ancestor predicts.
        per: Give each rule for each member of this level, those that differ most first.
        measure: Add the total of this measure in the rule's baskets.
        drill_through: Give the baskets behind this row of the result, counting from 1.
    """
    threshold = Threshold.of(min_support, min_count, top, max_results)
    check_positive(max_consequent=max_consequent, drill_through=drill_through)
    sizes = check_sizes(max(min_size, 2), max_size)
    confidence = read_share(min_confidence, "--min-confidence")
    significance = None if max_p is None else read_share(max_p, "--max-p")
    if not 0 <= min_lift < math.inf:
        raise UsageError(f"{min_lift} is not a number of 0 or more.", location="--min-lift")
    ranking = _ranking(sort, per)

    with reading(), progress("Mining rules"):
        method = "memory" if drill_through and method == "auto" else method
        market = Market.read(data, basket, item, where, band, method, per=per, others=as_list(measure))
        catalogue = market.baskets.catalogue
        request = Request.of(Kind.FREQUENT, *sizes, as_list(require), as_list(exclude), catalogue)
        sides = [
            catalogue.mask(words, option) if words else np.ones(len(catalogue), bool)
            for words, option in (
                (as_list(antecedent), "--antecedent"),
                (as_list(consequent), "--consequent"),
            )
        ]
        required = np.isin(np.arange(len(catalogue)), request.required)
        constraints = Constraints(
            0,
            sizes[0],
            confidence,
            float(min_lift),
            int(max_consequent),
            bool(prune_redundant),
            required,
            *sides,
        )
        finder = RuleFinder(
            market.baskets, constraints, sizes[1], request.excluded, significance, keep_explained
        )
        found, notes = _solve(finder, threshold)
        notes = [*market.notes, *found.notes, *notes]
        if top is None:
            notes += threshold.notes(
                len(found), market.baskets.total, "rule", f"a confidence of {confidence:.4g}"
            )

        comparison = None
        if per is not None:
            comparison = _compare(market, per, finder, found, threshold)
            found, order = comparison.rows, np.arange(len(comparison.rows))
        else:
            order = found.ranked(ranking)[: threshold.top]
        if drill_through is not None:
            return _drill_through(market, found, order, comparison, drill_through, measure)
        table = comparison.table() if comparison else found.table(order)
        formats: dict[str, str | None] = {}
        if measure is not None:
            totals = _amounts(market, found.take(order), comparison, measure)
            table = pa.table([*table.columns, *totals.columns], [*table.column_names, *totals.column_names])
            formats = dict.fromkeys(totals.column_names, market.lines.lines.levels[measure].format)
        result = result_of(table, notes, formats)
        result.charting = None if comparison else rule_graph
        return result


def _ranking(sort: str | None, per: str | None) -> str:
    if sort is not None and per is not None:
        raise UsageError("With --per, rules are ranked by how much they differ.", hint="Leave out --sort.")
    name = (sort or "lift").lower().removeprefix("-")
    if name not in MEASURES:
        raise UsageError(f"Rules have no measure {sort!r}.", hint=suggest(name, MEASURES), location="--sort")
    return name


def _solve(finder: RuleFinder, threshold: Threshold) -> tuple[RuleSet, list[str]]:
    total = finder.baskets.total
    if not threshold.is_given:
        top, notes = find_top(finder.find, len, threshold, total)
        return top.take(top.ranked("count")[: threshold.top]), notes
    found = finder.find(threshold.min_count(total), threshold.max_results)
    if found is None:
        refuse(lambda count: finder.fits(count, threshold.max_results), "rule", threshold, total)
    return found, []


def _compare(
    market: Market, per: str, finder: RuleFinder, overall: RuleSet, threshold: Threshold
) -> Comparison:
    """Compare the rules that meet the thresholds overall or in any one member."""
    segments = Segments.of(market, market.lines.lines.levels[per])
    found = [overall]
    if threshold.is_given:
        least = max(threshold.count or 1, min(_LEAST_IN_A_MEMBER, threshold.min_count(market.baskets.total)))
        for name, own in zip(segments.names.to_pylist(), segments.baskets, strict=True):
            try:
                found.append(_solve(replace(finder, baskets=own), replace(threshold, count=least))[0])
            except UsageError as error:
                raise UsageError(error.message, hint=error.hint, location=f"{per}={name}") from None
    united = unite(found)
    if len(united) * len(segments.baskets) > threshold.max_results:
        raise UsageError(
            f"{counted(len(united), 'rule')} in each of {counted(len(segments.baskets), 'member')} "
            f"are more than {counted(threshold.max_results, 'row')}.",
            hint="Raise a threshold, lower --max-size, or raise --max-results.",
        )
    return Comparison.of(united, segments, threshold.top)


def _drill_through(
    market: Market, found: RuleSet, order: Array, comparison: Comparison | None, row: int, measure: str | None
) -> Result:
    if row > len(order):
        raise UsageError(f"The result has only {counted(len(order), 'row')}.", location="--drill-through")
    baskets, _ = market.in_memory("--drill-through")
    rule = found.take(order[row - 1 : row])
    places = baskets.holding(rule.wholes.values)
    if comparison:
        places = np.intersect1d(places, comparison.segments.places[comparison.members[row - 1]])
    listed = list_baskets(market, places, measure)
    sides = (
        ", ".join(map(str, side.named(rule.catalogue.names)[0].as_py()))
        for side in (rule.antecedents, rule.consequents)
    )
    listed.notes += (f"The baskets behind {' ⇒ '.join(sides)}.",)
    return listed


def _amounts(market: Market, found: RuleSet, comparison: Comparison | None, measure: str) -> pa.Table:
    level = market.lines.lines.levels[measure]
    segments = comparison.segments if comparison and comparison.segments.baskets else None
    members = len(segments.baskets) if segments else 1
    rules = [found.take(np.arange(member, len(found), members)) for member in range(members)]
    if isinstance(market.baskets, SpreadBaskets):
        spread = cast("list[SpreadBaskets]", segments.baskets if segments else [market.baskets])
        tables = [
            amounts_on_cluster(held, own.wholes, level) for held, own in zip(spread, rules, strict=True)
        ]
    else:
        baskets, coded = market.in_memory("--measure")
        held = cast("list[Baskets]", segments.baskets if segments else [baskets])
        places = segments.places if segments else [np.arange(baskets.total)]
        with Amounts(coded, level) as amounts:
            tables = [
                amounts_behind(coded, some, where, own.wholes, own.rules["count"], amounts)
                for some, where, own in zip(held, places, rules, strict=True)
            ]
    return pa.concat_tables(tables).take(np.arange(len(found)).reshape(members, -1).T.ravel())
