"""Numbers as items: each is replaced by the band that it falls in."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from itertools import pairwise

import pyarrow as pa

from starlode.mining.inputs.lines import FRACTIONS, NUMBERS, Level, Lines, Query
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.quoting import identifier, literal

Bands = Mapping[str, int | Sequence[float]] | Sequence[str] | str

_DEFAULT_BANDS = 4
_MOST_BANDS = 1000
_MOST_UNBANDED = 12  # distinct values, below which a number such as a discount is an item as it is


def band_items(lines: Lines, items: Sequence[str], asked: Bands) -> tuple[Lines, dict[str, tuple[str, ...]]]:
    """Lines in which the `items` that are amounts are banded, and the wording of each one's bands.

    Unless `asked` says how, measure columns and fractional numbers are cut into quartiles.
    """
    plans = _plans(asked, items)
    wordings: dict[str, tuple[str, ...]] = {}
    for name in items:
        level = lines.levels[name]
        if name not in plans and not _is_continuous(lines, level):
            continue
        query, column = lines.query, level.keys[0]
        if len(level.keys) > 1 or query.types[column] not in NUMBERS:
            raise UsageError(f"{name} is not a number, so it has no bands.", location="--band")
        plan = plans.get(name, _DEFAULT_BANDS)
        edges = _quantiles(query, column, plan) if isinstance(plan, int) else plan
        band = " + ".join(["0", *(f"({identifier(column)} >= {literal(edge)})::INTEGER" for edge in edges)])
        key = f"_band_{len(wordings)}"
        banded = query.select(f"*, CASE WHEN {query.has_value(column)} THEN {band} END AS {key}")
        lines = replace(lines, rows=banded, levels={**lines.levels, name: Level(name, (key,))})
        wordings[name] = _wordings(name, [format(edge.normalize(), "f") for edge in edges])
    return lines, wordings


def _plans(asked: Bands, items: Sequence[str]) -> dict[str, int | list[Decimal]]:
    """For each level named, a number of bands of equal frequency or the edges between bands."""
    plans: dict[str, int | list[Decimal]] = {}
    for word in [asked] if isinstance(asked, str) else asked:
        if isinstance(asked, Mapping):
            name, plan = word, asked[word]
            text = str(plan) if isinstance(plan, int) else ",".join(map(str, plan)) + ","
        else:
            name, _, text = (part.strip() for part in word.partition("="))
        meant = [name] if name in items else [item for item in items if item.casefold() == name.casefold()]
        if not meant:
            raise UsageError(
                f"{name!r} is not among the items.", hint=suggest(name, items), location="--band"
            )
        plans[meant[0]] = _plan(text or str(_DEFAULT_BANDS))
    return plans


def _plan(text: str) -> int | list[Decimal]:
    try:
        if text.isdecimal() and 2 <= int(text) <= _MOST_BANDS:
            return int(text)
        edges = sorted({Decimal(edge) for edge in text.split(",") if edge.strip()})
        if "," in text and 0 < len(edges) < _MOST_BANDS and all(abs(edge) < 10**30 for edge in edges):
            return edges
    except (InvalidOperation, ValueError):
        pass
    raise UsageError(
        f"{text!r} is neither a number of bands from 2 to {_MOST_BANDS:,} nor a list of edges.",
        hint="Write price=4 for quartiles, price=10,50 for two edges, or price=10, for one.",
        location="--band",
    )


def _is_continuous(lines: Lines, level: Level) -> bool:
    """Whether a level is an amount with many values. Whole numbers in other levels are taken for codes."""
    column = level.keys[0]
    if level.label or len(level.keys) > 1:
        return False
    if isinstance(lines.rows, pa.Table):
        kind = lines.rows.schema.field(column).type
        if not (pa.types.is_floating(kind) or pa.types.is_decimal(kind)):
            return False
    elif not level.is_amount and lines.query.types[column] not in FRACTIONS:
        return False
    number = identifier(column)
    many = f"count(DISTINCT {number}) > {_MOST_UNBANDED}"
    test = many if level.is_amount else f"{many} AND bool_or({number} <> floor({number}))"
    return bool(lines.query.select(test, f"WHERE {lines.query.has_value(column)}").fetch()[0][0].as_py())


def _quantiles(query: Query, column: str, bands: int) -> list[Decimal]:
    """Values that start bands of about equal frequency."""
    number = identifier(column)
    # Nudged up, so that of 1, 2, 3 and 4 the upper half starts at 3.
    shares = [0.0, *(band / bands + 1e-12 for band in range(1, bands))]
    finite = query.select(f"{number} AS value", f"WHERE isfinite({number}::DOUBLE)")
    if query.workers:
        starts = query.share(_band_starts(finite, bands).fetch())
        found = Query(query.connection, f"SELECT list(value::VARCHAR) FROM {starts}")
    else:
        found = finite.select(f"quantile_disc(value, {shares})::VARCHAR[]")
    return sorted({Decimal(value) for value in found.fetch()[0][0].as_py() or ()})[1:]


def _band_starts(values: Query, bands: int) -> Query:
    """The same values by running counts, since Spark's own quantiles are doubles."""
    running = values.select("value, count(*) AS own", "GROUP BY value").select(
        "*, (sum(own) OVER (ORDER BY value))::BIGINT AS upto, (sum(own) OVER ())::BIGINT AS total"
    )
    before, after = (f"({rows} * {bands} + total - 1) // total" for rows in ("(upto - own)", "upto"))
    return running.select("value", f"WHERE {before} < {after}")


def _wordings(name: str, edges: Sequence[str]) -> tuple[str, ...]:
    if not edges:
        return (f"{name}=any",)
    between = (f"{low}<={name}<{high}" for low, high in pairwise(edges))
    return (f"{name}<{edges[0]}", *between, f"{name}>={edges[-1]}")
