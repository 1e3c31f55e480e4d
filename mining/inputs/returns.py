"""Cancellations and stock adjustments look like purchases to a miner, so their presence is pointed out."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from starlode.mining.inputs.lines import NUMBERS, Lines, Query
from starlode.warehouse.quoting import identifier
from starlode.warehouse.text import counted

# A profit may well be negative and a discount zero.
_SOLD = re.compile(r"quantit|qty|units$|revenue|amount|sales$|price", re.IGNORECASE)
_NOT_SOLD = re.compile(r"discount|tax|freight|shipping|refund|return|profit", re.IGNORECASE)


def is_amount_sold(name: str) -> bool:
    """Whether a column or measure of this name is above zero in every real purchase."""
    return bool(_SOLD.search(name.strip())) and not _NOT_SOLD.search(name)


def warn_of_returns(lines: Lines, columns: Mapping[str, str]) -> Lines:
    """Add a note if some of `columns`, each given with its spelling in a condition, are zero or less."""
    rows = lines.rows
    if isinstance(rows, Query):
        numbers = [column for column in columns if rows.types[column] in NUMBERS]
        tests = (f"count(*) FILTER ({identifier(column)} <= 0)" for column in numbers)
        counts = (
            [found[0].as_py() for found in rows.select(", ".join(tests)).fetch().columns] if numbers else []
        )
    else:
        kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
        numbers = [column for column in columns if any(is_kind(rows[column].type) for is_kind in kinds)]
        counts = [pc.sum(pc.less_equal(pc.sign(rows[column]), 0)).as_py() for column in numbers]
    found = {columns[column]: count for column, count in zip(numbers, counts, strict=True) if count}
    if not found:
        return lines
    facts = " and ".join(
        f"{name} is zero or less in {counted(count, 'line')}" for name, count in found.items()
    )
    condition = shlex.quote(" and ".join(f"{name} > 0" for name in found))
    note = (
        f"Cancellations and adjustments count as purchases: {facts}. To leave them out: --where {condition}"
    )
    return replace(lines, notes=(*lines.notes, note))
