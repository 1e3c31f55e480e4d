"""`sequences`: what many entities do, one thing after another."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from starlode.mining.association.measures import compute
from starlode.mining.frequent.request import Kind, Request, check_sizes
from starlode.mining.inputs.bands import Bands
from starlode.mining.inputs.catalogue import Catalogue
from starlode.mining.inputs.items import Coded, ItemLines
from starlode.mining.inputs.shapes import shape
from starlode.mining.inputs.table import Names, as_list
from starlode.mining.kernels import Array
from starlode.mining.lists import Lists
from starlode.mining.ranking import largest_first
from starlode.mining.results import frequencies, result_of
from starlode.mining.sequential.events import Sequences
from starlode.mining.sequential.extend import Limits
from starlode.mining.sequential.rules import NextEvents, split_last_events
from starlode.mining.sequential.search import Log, Patterns, as_events, search
from starlode.mining.thresholds import MAX_RESULTS, Share, Threshold, find_top, read_share, refuse
from starlode.warehouse.connection import reading
from starlode.warehouse.errors import UsageError
from starlode.warehouse.progress import progress
from starlode.warehouse.results.result import Result

_RULE_MEASURES = ("count", "support", "confidence", "lift")
# A sequence costs a sweep of the histories that hold it: far more than an itemset, and so does a refusal.
_MAX_SEQUENCES = min(1_000_000, MAX_RESULTS)
_TRIAL_LIMIT = 20_000  # on each trial for a threshold to suggest


def sequences(
    data: Any,
    /,
    *,
    entity: Names = (),
    item: Names = (),
    time: str | None = None,
    where: Names = (),
    band: Bands = (),
    min_support: Share | None = None,
    min_count: int | None = None,
    top: int | None = None,
    min_size: int = 1,
    max_size: int | None = None,
    min_gap: float | None = None,
    max_gap: float | None = None,
    max_span: float | None = None,
    require: str | int | Iterable[object] = (),
    exclude: str | int | Iterable[object] = (),
    rules: bool = False,
    min_confidence: Share | None = None,
    max_results: int = _MAX_SEQUENCES,
) -> Result:
    """What many entities do in turn, the most frequent first: `sequence`, `count`, `support`.

    A sequence is a list of events, and an event a list of items. Other events may lie between them.

    Args:
        data: As for `itemsets`, like the other arguments not listed here. Sizes count items.
        entity: The levels or columns that say whose history a line belongs to.
        time: The level or column that orders events; lines of one time are one event. By default the
            fact's day, or in a table the order of the rows.
        min_gap: The least time from one event to the next: days for dates, else in the units of `time`.
        max_gap: The most time from one event to the next.
        max_span: The most time from the first event to the last.
        rules: Give rules `antecedent` ⇒ `consequent`, the event that follows, ranked by lift.
        min_confidence: The least share of the antecedent's entities that go on to it. Implies `rules`.
    """
    threshold = Threshold.of(min_support, min_count, top, max_results)
    sizes = check_sizes(min_size, max_size)
    durations = _durations(min_gap, max_gap, max_span)
    rules = rules or min_confidence is not None
    confidence = read_share(min_confidence or 0, "--min-confidence")

    with reading(), progress("Mining sequences"):
        coded, histories = _read(data, as_list(entity), as_list(item), time, as_list(where), band)
        if histories.unit is None and (min_gap, max_gap, max_span) != (None, None, None):
            raise UsageError(f"{time} has an order but no distances.", hint="For gaps and spans use a date.")
        catalogue, total = coded.catalogue, histories.total
        request = Request.of(Kind.FREQUENT, *sizes, as_list(require), as_list(exclude), catalogue)

        def run(min_count: int, limit: int) -> Log | None:
            limits = Limits(
                min_count, sizes[1], *durations, float(histories.unit or 1), histories.times, False
            )
            return search(histories, ~request.excluded, limits, limit)

        def attempt(min_count: int, limit: int) -> Patterns | NextEvents | None:
            log = run(min_count, limit)
            if log is None:
                return None
            patterns = log.expand()
            wanted = _wanted(patterns, request)
            if not rules:
                return patterns if len(wanted) == len(patterns.counts) else patterns.take(wanted)
            found = split_last_events(patterns, wanted, total)
            return found.take(np.flatnonzero(compute(found.counts)["confidence"] >= confidence))

        what, notes = "rule" if rules else "sequence", list[str]()
        if threshold.top and not (rules and threshold.is_given):
            found, notes = find_top(attempt, _size, threshold, total)
            found = found.take(np.arange(min(threshold.top, _size(found))))
        elif (attempted := attempt(threshold.min_count(total), threshold.max_results)) is not None:
            found = attempted
        else:
            refuse(
                lambda count: run(count, min(_TRIAL_LIMIT, threshold.max_results)) is not None,
                "sequence",
                threshold,
                total,
                narrow="--max-size, --max-gap or --exclude",
            )
        table = _table(found, catalogue, total, threshold.top)

    if top is None:
        notes += threshold.notes(
            _size(found), total, what, f"a confidence of {confidence:.4g}" * bool(confidence)
        )
    return result_of(table, [*coded.notes, *histories.notes, *notes])


def _durations(
    min_gap: float | None, max_gap: float | None, max_span: float | None
) -> tuple[float, float, float]:
    for option, value in (("--min-gap", min_gap), ("--max-gap", max_gap), ("--max-span", max_span)):
        if value is not None and not value >= 0:
            raise UsageError(f"{value} is not a number of 0 or more.", location=option)
        if value is not None and value < (min_gap or 0):
            raise UsageError(f"{value:g} is below --min-gap.", location=option)
    longest_gap, longest_span = (math.inf if limit is None else float(limit) for limit in (max_gap, max_span))
    return float(min_gap or 0), longest_gap, longest_span


def _read(
    data: Any, entity: list[str], item: list[str], time: str | None, where: list[str], band: Bands
) -> tuple[Coded, Sequences]:
    source, entity, item, own_time = shape(data, entity, item)
    if not entity:
        raise UsageError("Say whose histories to follow.", hint="For example: --entity customer")
    time = time or own_time or source.default_time([*entity, *item], where)
    lines = source.lines([*entity, *item, *as_list(time)], where)
    wanted = ItemLines.of(lines, entity, item, as_list(time), band)
    unlabelled = tuple(replace(level, label=None) for level in wanted.groups)  # no entity is ever shown
    coded = replace(wanted, groups=unlabelled).load()
    if coded.catalogue.has_hierarchy:
        raise UsageError(
            "The items of sequences cannot come from two levels of one hierarchy.", hint="Keep one of them."
        )
    return coded, Sequences.of(coded, lines.levels[time] if time else None)


def _wanted(patterns: Patterns, request: Request) -> Array:
    wanted = patterns.steps.sizes >= request.min_size
    for item in request.required:
        wanted &= patterns.steps.sums(patterns.steps.values >> 1 == item) > 0
    return np.flatnonzero(wanted)


def _size(found: Patterns | NextEvents) -> int:
    return found[0].length


def _table(found: Patterns | NextEvents, catalogue: Catalogue, total: int, top: int | None) -> pa.Table:
    def events(steps: Lists) -> pa.Array:
        return as_events(steps, len(catalogue))[1].named(catalogue.names)

    def histories(steps: Lists) -> pa.Array:
        starts, items = as_events(steps, len(catalogue))
        return pa.ListArray.from_arrays(starts, items.named(catalogue.names))

    if isinstance(found, Patterns):
        return pa.table({"sequence": histories(found.steps), **frequencies(found.counts, total)})
    found = found.take(largest_first(compute(found.counts)["lift"])[:top])
    sides = {"antecedent": histories(found.antecedents), "consequent": events(found.consequents)}
    measures = compute(found.counts)
    return pa.table(sides | {name: measures[name] for name in _RULE_MEASURES})
