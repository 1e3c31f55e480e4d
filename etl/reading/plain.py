"""The short way for clean files: columns that start with plain numbers or ISO dates are converted as they
are scanned. Every value is still checked, and one that is not plain sends its column the long way.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from starlode.etl.reading.columns import Slot
from starlode.etl.reading.date_spelling import ISO_DATE, ISO_TIMESTAMP
from starlode.etl.reading.number_spelling import EITHER
from starlode.etl.reading.parts import Part
from starlode.etl.reading.pinned import DATE, INTEGER, NARROW_DIGITS, TIMESTAMP, key
from starlode.warehouse.model.sources import Source

MISFIT = "not plain: "

_MAX_SCALE = 9  # more decimals may be the noise of floats
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,8}|[1-9][0-9]{9,17}(?!\.))(?:\.([0-9]*?)0*)?(?<!\.)")


@dataclass(frozen=True)
class Plain:
    type: str
    pattern: str

    def convert(self, text: str, slot: Slot) -> str:
        return (
            f"CASE WHEN regexp_full_match({text}, '{self.pattern}') THEN CAST({text} AS {self.type})"
            f" WHEN {text} IS NOT NULL THEN error('{MISFIT}{slot.sql}') END"
        )


def guess_plain(slots: Sequence[Slot], parts: Sequence[Part], source: Source) -> dict[str, Plain]:
    """By staged name, the plain type that the first rows suggest."""
    first = next((part for part in parts if part.scan and part.head), None)
    if first is None or first.scan is None or source.decimal == ",":
        return {}
    positions = {key(field.name): position for position, field in enumerate(first.scan.fields)}
    guesses = {}
    for slot in slots:
        if slot.type is None and slot.declared is None and (at := positions.get(key(slot.name))) is not None:
            values = {row[at] for row in first.head if row[at]}.difference(source.nulls)
            if values and (guess := _number(values, slot, source) or _date(values, slot, source)):
                guesses[slot.sql] = guess
    return guesses


def _number(values: set[str], slot: Slot, source: Source) -> Plain | None:
    old = slot.old
    if old and not old.empty and (old.scale is None or old.decimal == ","):
        return None
    matches = [_NUMBER.fullmatch(value) for value in values]
    if not all(matches) or (source.date_format and source.date_format.replace("%", "").isalpha()):
        return None
    marked = [value for value in values if "." in value]
    if marked and all(re.fullmatch(EITHER, value) for value in marked):
        return None
    scale = max(len(found[1] or "") for found in matches if found)
    scale = max(scale, old.scale or 0) if old and marked else scale
    if scale > _MAX_SCALE:
        return None
    whole = f"-?(?:0|[1-9][0-9]{{0,{NARROW_DIGITS - scale - 1}}})"
    if scale == 0:  # without a mark in the first rows, a later 1.000 may be a thousand
        return Plain(INTEGER, whole + (r"(?:\.0+)?" if marked else r"(?:\.00?)?"))
    return Plain(f"DECIMAL({NARROW_DIGITS},{scale})", whole + rf"(?:\.[0-9]{{1,{scale}}}0*)?")


def _date(values: set[str], slot: Slot, source: Source) -> Plain | None:
    if (slot.old and not slot.old.empty and slot.old.type not in (DATE, TIMESTAMP)) or source.date_format:
        return None
    if all(re.fullmatch(ISO_DATE, value) for value in values):
        return Plain(DATE, ISO_DATE)
    if all(re.fullmatch(ISO_TIMESTAMP, value) for value in values):
        # Times that are all midnight make a column of dates, which only the whole column can show.
        return Plain(TIMESTAMP, ISO_TIMESTAMP) if any(value[11:].strip("0:.") for value in values) else None
    return None
