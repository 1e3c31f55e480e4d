"""`profile`: what each attribute is like."""

import math
from collections.abc import Sequence
from typing import Any

from starlode.mining.analysis import Analysis, check_choice, listed, number, tabulate_rows
from starlode.mining.describing.correlations import correlations
from starlode.mining.describing.counting import count_members
from starlode.mining.describing.summaries import Summary, summarise_members, summarise_numbers
from starlode.mining.inputs.table import Names, texts
from starlode.mining.observing.attributes import Attribute, Observations
from starlode.mining.observing.space import Slice, observe, space_of
from starlode.warehouse.connection import reading
from starlode.warehouse.errors import DataError, UsageError
from starlode.warehouse.progress import progress
from starlode.warehouse.results.result import Field, Result
from starlode.warehouse.text import counted

PARTS = ("attributes", "histograms", "correlations")

_STATISTICS = (
    "mean",
    "trimmed_mean",
    "min",
    "q1",
    "median",
    "q3",
    "max",
    "iqr",
    "variance",
    "stddev",
    "skew",
)
_BARS = " ▁▂▃▄▅▆▇█"
_MOST_CORRELATED = 200  # members; with more, nearly any two attributes seem to go together


def profile(
    data: Any,
    /,
    *features: str,
    by: Names = (),
    where: Names = (),
    weight: str | None = None,
    show: str | None = None,
) -> Analysis:
    """Each attribute's kind, missing values, centre, spread and shape.

    Args:
        data: A pandas or Arrow table, or a file's path.
        features: The columns, levels or measures to describe; by default all.
        by: Describe the members of these levels, and not the rows. Features are then formulas or levels.
        where: Conditions on the rows.
        weight: A number by which to weigh a further mean.
        show: `attributes`, `histograms` or `correlations`.
    """
    check_choice("--show", show, PARTS)
    with reading(), progress("Profiling"):
        names = [*texts(weight), *texts(features)]
        rows = observe(space_of(data, many_scans=True), names, texts(by), Slice.of(where), rest=not features)
        attributes = rows.attributes
        weighted = _weighted_means(rows, attributes[0]) if weight else None
        [(total,)] = rows.select((), "count(*)").fetchall()
        levels = [attribute for attribute in attributes if not attribute.is_number]
        found = {
            each: summarise_members(each, members, counts)
            for each, members, counts in count_members(rows, levels)
        }
        summaries = {each: found.get(each) or summarise_numbers(rows, each, total) for each in attributes}

    def correlated() -> Result:
        large = [each.name for each in levels if summaries[each].distinct > _MOST_CORRELATED]
        notes = [f"Left out {listed(large)}, with over {_MOST_CORRELATED} members."] if large else []
        varied = [each for each in attributes if summaries[each].distinct > 1 and each.name not in large]
        return correlations(rows, varied, notes)

    parts = {
        "attributes": lambda: _attributes(summaries, total, weighted),
        "histograms": lambda: _histograms(summaries),
        "correlations": correlated,
    }
    return Analysis("profile", parts, show, [*rows.notes, f"Profiled {counted(total, rows.noun)}."])


def _weighted_means(rows: Observations, weight: Attribute) -> dict[Attribute, float | None]:
    if not weight.is_number or weight.is_date:
        raise UsageError(f"{weight.name} does not hold numbers.", location="--weight")
    numbers = [each for each in rows.attributes if each.is_number and not each.is_date]
    means = [
        f"sum({each.as_number} * {weight.as_number})"
        f" / nullif(sum({weight.as_number}) FILTER ({each.as_number} IS NOT NULL), 0)"
        for each in numbers
    ]
    counting = f"count(*) FILTER ({weight.as_number} < 0)"
    [(negative, *found)] = rows.select(numbers, ", ".join([counting, *means])).fetchall()
    if negative:
        raise DataError(
            f"{weight.name} is negative in {counted(negative, rows.noun)}, and a weight cannot be.",
            hint="Take another number, or leave out what makes it negative with --where.",
            location="--weight",
        )
    return dict(zip(numbers, found, strict=True))


def _attributes(
    summaries: dict[Attribute, Summary], total: int, weighted: dict[Attribute, float | None] | None
) -> Result:
    fields = [
        Field("attribute"),
        Field("kind"),
        *(number(name, "integer") for name in ("count", "missing", "distinct")),
        Field("histogram"),
        Field("mode"),
        *(number(name) for name in (*_STATISTICS, *(["weighted_mean"] if weighted else []))),
        Field("remark"),
    ]
    rows = [
        (
            *(each.name, each.kind, summary.count, total - summary.count, summary.distinct),
            *(_bars([count for *_, count in summary.bins]), summary.mode),
            *(summary.statistics.get(name) for name in _STATISTICS),
            *([weighted.get(each)] if weighted else []),
            {0: "empty", 1: "constant"}.get(summary.distinct, summary.words),
        )
        for each, summary in summaries.items()
    ]
    return tabulate_rows(fields, rows)


def _histograms(summaries: dict[Attribute, Summary]) -> Result:
    fields = [Field("attribute"), Field("bin"), number("low"), number("high"), number("count", "integer")]
    return tabulate_rows(fields, [(each.name, *row) for each in summaries for row in summaries[each].bins])


def _bars(counts: Sequence[int]) -> str | None:
    return "".join(_BARS[math.ceil(count / max(counts) * (len(_BARS) - 1))] for count in counts) or None
