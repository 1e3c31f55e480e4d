"""Cancellations and stock adjustments look like purchases to a miner, so their presence is pointed out."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import replace

import pyarrow.compute as pc

from starlode.mining.inputs.lines import NUMBERS, Lines, Query, is_numeric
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
    else:
        numbers = [
            c for c in columns if is_numeric(rows[c].type) and (pc.min(pc.sign(rows[c])).as_py() or 0) < 1
        ]
    if not numbers:
        return lines
    tests = [f"{identifier(column)} <= 0" for column in numbers]
    counting = ", ".join(f"count(*) FILTER ({test})" for test in (" OR ".join(tests), *tests))
    total, *counts = (found[0].as_py() for found in lines.query.select(counting).fetch().columns)
    if not total:
        return lines
    found = {columns[column]: count for column, count in zip(numbers, counts, strict=True) if count}
    names = [name for name, count in found.items() if count == total][:1] or list(found)  # one, if it will do
    condition = shlex.quote(" and ".join(f"{name} > 0" for name in names))
    note = (
        f"{' or '.join(names)} is zero or less in {counted(total, 'line')}, so cancellations may be counted"
        f" as purchases. To leave them out: --where {condition}"
    )
    return replace(lines, notes=(*lines.notes, note))
