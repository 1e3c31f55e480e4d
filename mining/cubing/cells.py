"""From a question to its cells: the kernel finds them and merges their states, and SQL finishes them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from starlode.cube.bound import Value
from starlode.cube.rendering.values import formula_sql
from starlode.mining.cubing.bounds import bounds_in
from starlode.mining.cubing.candidates import Candidates, Outline, Sieve
from starlode.mining.cubing.cuboids import Cuboids, group_by_cuboid
from starlode.mining.cubing.question import Question, Term
from starlode.mining.cubing.states import (
    States,
    choose_states,
    grouped_rows,
    read_rows,
)
from starlode.mining.inputs.lines import Query
from starlode.mining.kernels import Array
from starlode.mining.spark.cells import SpreadSieve
from starlode.mining.thresholds import Threshold, refuse
from starlode.warehouse.errors import UsageError
from starlode.warehouse.progress import progress
from starlode.warehouse.text import counted

_TRIAL_LIMIT = 200_000  # on each trial for a threshold to suggest, so that a refusal is quick
_PLACE = "_place"


@dataclass(frozen=True)
class Found:
    """Cells, in the order asked for."""

    codes: list[Array]  # for each axis, the row of its `members`; -1 where it is rolled up
    members: list[pa.Table]  # for each axis, the keys of its members
    values: list[pa.ChunkedArray]  # the count, then each measure
    notes: list[str]


def find_cells(
    question: Question, threshold: Threshold, *, closed: bool = False, max_dimensions: int | None = None
) -> Found:
    if closed and question.repeats:
        raise UsageError(
            "Closed cells need each fact to have one member of each level.",
            hint="Leave out --closed, or the many-to-many dimension.",
        )
    terms: dict[Term, str] = {}
    for value in question.values:
        formula_sql(value, lambda term: terms.setdefault(term, f"term_{len(terms)}"))
    states = choose_states(question, terms)
    with progress("Finding cells"):
        (codes, members, merged), facts = _candidates(question, states, threshold, closed, max_dimensions)
    columns = dict(zip(merged.column_names, merged.columns, strict=True))
    with progress("Computing measures"):
        if others := [term for term in terms if term not in states.of]:
            computed = group_by_cuboid(question, Cuboids.of(codes), members, others)
            columns |= {terms[term]: column for term, column in zip(others, computed, strict=True)}
        for number, order in enumerate(question.order):
            if isinstance(order.by, int):
                columns[f"sort_{number}"] = _sort_key(members[order.by], order.descending)[codes[order.by]]
        cells = pa.table({**columns, _PLACE: np.arange(len(codes[0]))})
        shown = _finish(question, states, terms, cells, threshold.min_count(facts), threshold.top).fetch()
    places = shown[_PLACE].to_numpy()
    notes = [] if len(places) else [f"No cell meets the conditions, among {counted(facts, 'fact')}."]
    return Found([column[places] for column in codes], members, shown.columns[1:], notes)


def _candidates(
    question: Question, states: States, threshold: Threshold, closed: bool, max_dimensions: int | None
) -> tuple[Candidates, int]:
    """The cells that no bound rules out, and the number of facts in the whole cube."""
    bounds = tuple(bound for test in question.having for bound in bounds_in(test) if bound.leaf in states.of)
    outline = Outline(
        question.axes, question.dimensions, question.count, states, bounds, closed, max_dimensions
    )
    sieve: Sieve | SpreadSieve
    if workers := question.lines.query.workers:
        sieve = SpreadSieve.of(outline, grouped_rows(question, states), workers)
    else:
        sieve = Sieve(outline, read_rows(question, states))
    facts = sieve.facts
    if question.repeats and facts:
        facts = question.cuboid((), [question.count]).fetch()[0][0].as_py()
    cells = sieve.find(threshold.min_count(facts), threshold.max_results)
    if cells is None:
        refuse(
            lambda count: sieve.fits(count, min(_TRIAL_LIMIT, threshold.max_results)),
            "candidate cell" if question.having else "cell",
            threshold,
            facts,
            narrow="fewer levels or --max-dimensions",
        )
    return _without_orphans(cells, question), facts


def _without_orphans(cells: Candidates, question: Question) -> Candidates:
    """Where hierarchies fork, the kernel takes a branch for a dimension and binds it without its parent."""
    for first, *_ in question.dimensions:
        if (parent := question.axes[first].parent) is not None:
            wanted = (cells.codes[first] < 0) | (cells.codes[parent] >= 0)
            cells = Candidates(
                [own[wanted] for own in cells.codes], cells.members, cells.states.filter(wanted)
            )
    return cells


def _sort_key(members: pa.Table, descending: bool) -> Array:
    """For each member and then for the total. Either way the unknown member and the total come last."""
    places = np.arange(len(members) + 1)
    return np.where(np.append(members[0].is_valid(), False) & descending, -places, places)


def _finish(
    question: Question,
    states: States,
    terms: Mapping[Term, str],
    cells: pa.Table,
    min_count: int,
    top: int | None,
) -> Query:
    """The cells to show, in their order: each one's place, its count and its measures."""

    def sql(value: Value) -> str:
        return formula_sql(value, terms.__getitem__)

    rows = question.lines.query
    finished = ["*", *(f"{states.finished(leaf)} AS {terms[leaf]}" for leaf in states.of)]
    shown = [question.count, *(measure.value for measure in question.measures)]
    columns = [_PLACE, *(f"{sql(value)} AS value_{number}" for number, value in enumerate(shown))]
    tests = [f"{sql(question.count)} >= {min_count}", *(f"({sql(test)})" for test in question.having)]
    order = [
        f"sort_{number}"
        if isinstance(order.by, int)
        else f"({sql(order.by)}) {'DESC' if order.descending else 'ASC'} NULLS LAST"
        for number, order in enumerate(question.order)
    ]
    rest = [f"WHERE {' AND '.join(tests)}", f"ORDER BY {', '.join([*order, _PLACE])}"]
    rest += [f"LIMIT {top}"] if top else []
    merged = Query(rows.connection, f"SELECT {', '.join(finished)} FROM {rows.share(cells)}")
    for test in question.having:
        if merged.select(f"{sql(test)} AS test").types["test"] != "boolean":
            raise UsageError(
                "A condition must compare a measure with something.",
                hint='For example: --having "count >= 100"',
                location="--having",
            )
    return merged.select(", ".join(columns), " ".join(rest))
