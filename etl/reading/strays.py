"""Rows among the data that are not data: totals, subtotals and repeated headers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from starlode.etl.reading.batch import FILE, ROW
from starlode.etl.reading.cells import TOTAL_LABEL, TOTAL_WORDS, is_total_label, kind_of, present
from starlode.etl.reading.columns import Slot
from starlode.etl.reading.number_spelling import MARKS, canonical
from starlode.etl.reading.parts import BadRow
from starlode.etl.reading.pinned import DATE, TIMESTAMP, scale_of
from starlode.etl.reading.stage import Staged, as_text
from starlode.warehouse.quoting import literal, literals
from starlode.warehouse.text import counted

_SAMPLE_ROWS = 200
_LABEL_COLUMNS = 3  # a total's label stands among the first columns of text
_MAY_BE_TOTAL = "it may be a total of the rows above; set `total_rows` to skip or keep"

Cells = tuple[str | None, ...]


@dataclass
class Strays:
    totals: list[tuple[int, int]] = field(default_factory=list)  # each a file and a row
    headers: list[tuple[int, int]] = field(default_factory=list)
    doubtful: list[tuple[int, BadRow]] = field(default_factory=list)


def set_aside(staged: Staged) -> tuple[Staged, list[tuple[int, BadRow]], list[str]]:
    """The rows that are data, those to reject because they may not be, and notes on those left out."""
    files = [file for file in staged.last_rows if (scan := staged.parts[file].scan) and scan.handmade]
    if not files or not staged.slots:
        return staged, [], []
    strays = Strays()
    _find_headers(staged, strays)
    if staged.source.total_rows != "keep":
        _find_totals(staged, files, strays)
    places = [*strays.totals, *strays.headers, *((file, bad.row) for file, bad in strays.doubtful)]
    if not places:
        return staged, [], []
    notes = []
    for noun, found in (("total row", strays.totals), ("repeated header", strays.headers)):
        if found:
            file, row = min(found)
            first = "the first in " if len(found) > 1 else "in "
            notes.append(f"Left out {counted(len(found), noun)}, {first}{staged.labels[file]}, row {row}.")
    relation = staged.workspace.view(f"FROM {staged.relation} WHERE NOT {_among(places)}")
    return replace(staged, relation=relation), strays.doubtful, notes


def _find_headers(staged: Staged, strays: Strays) -> None:
    """Exports that were joined, or printed in pages, repeat their header."""
    named = [slot for slot in staged.slots if not slot.nameless]
    if len(named) < 2 or any(slot.type for slot in named):
        return
    same = (
        rf"lower(trim(regexp_replace({slot.sql}, '[\s\x{{FEFF}}]+', ' ', 'g'))) = lower({literal(slot.name)})"
        for slot in named
    )
    first = f"contains(lower({named[0].sql}), lower({literal(named[0].name.split()[0])}))"
    condition = f"CASE WHEN {first} THEN {' AND '.join(same)} END"
    strays.headers += staged.workspace.rows(f"SELECT {FILE}, {ROW} FROM {staged.relation} WHERE {condition}")


def _find_totals(staged: Staged, files: Sequence[int], strays: Strays) -> None:
    """A total has a label and leaves the descriptive columns empty, or it is last and adds up.

    A label alone proves nothing: Total is also an oil company and a toothpaste.
    """
    slots = staged.slots
    cells = ", ".join(as_text(slot.sql, slot.type) for slot in slots)
    sample = staged.workspace.rows(f"SELECT {cells} FROM {staged.relation} LIMIT {_SAMPLE_ROWS}")
    sample = [row for row in sample if not _label(row)]
    numeric = [at for at, slot in enumerate(slots) if _is_numeric(slot, [row[at] for row in sample])]
    if not numeric:
        return
    # The descriptive columns that all rows of data fill, allowing for one that is a total without a label.
    steady = [
        at for at in range(len(slots)) if at not in numeric and sum(not row[at] for row in sample[:-1]) == 0
    ]
    gap = " OR ".join(f"{slots[at].sql} IS NULL" for at in steady) or "false"
    texts = [slot.sql for slot in slots if slot.type is None]
    labelled = " OR ".join(
        f"regexp_matches({text}, {literal(TOTAL_LABEL)})" for text in texts[:_LABEL_COLUMNS]
    )
    last = _among([(file, staged.last_rows[file]) for file in files])
    lowest = min(staged.last_rows[file] for file in files)
    candidates = staged.workspace.rows(
        f"SELECT {FILE}, {ROW}, {cells} FROM {staged.relation}"
        f" WHERE CASE WHEN {ROW} >= {lowest} AND {last} THEN true WHEN {gap} THEN {labelled or 'false'} END"
        f" ORDER BY {FILE}, {ROW}"
    )
    for file, row, *values in candidates:
        if file not in files or not any(values[at] and kind_of(values[at]) == "number" for at in numeric):
            continue
        label = _label(values)
        others = [values[at] for at in steady if values[at] is None or values[at] != label]
        is_bare, is_last = (
            not any(value and kind_of(value) for value in others),
            row == staged.last_rows[file],
        )
        if (label and others and is_bare) or (
            is_last and (label or (others and is_bare)) and _adds_up(staged, numeric, file, row, strays)
        ):
            strays.totals.append((file, row))
        elif label and _is_doubtful(label, others, is_last):
            if staged.source.total_rows == "skip":
                strays.totals.append((file, row))
            else:
                text = ",".join(value or "" for value in values)
                strays.doubtful.append((file, BadRow(row, text, _MAY_BE_TOTAL)))


def _is_doubtful(label: str, others: Sequence[str | None], is_last: bool) -> bool:
    """Whether a label that can hardly be a name stands in a row that could be data."""
    is_exact = re.fullmatch(rf"(?i)\s*(?:{TOTAL_WORDS})[\s:]*", label) is not None
    return is_exact and (None in others or (is_last and not others))


def _adds_up(staged: Staged, numeric: Sequence[int], file: int, row: int, strays: Strays) -> bool:
    """Whether some number in the row is the sum of those above it, give or take rounding."""
    tests = []
    for slot in (staged.slots[at] for at in numeric):
        numbers = [slot.sql] if slot.type else [canonical(present(slot.sql), mark) for mark in MARKS]
        for number in (f"TRY_CAST({number} AS DOUBLE)" for number in numbers):
            above, own = (f"sum({number}) FILTER ({ROW} {relation} {row})" for relation in "<=")
            several = f"count(nullif({number}, 0)) FILTER ({ROW} < {row}) > 1"
            tests.append(
                f"({own} <> 0 AND {several} AND abs({above} - {own}) <= least(0.51, abs({own}) / 1000))"
            )
    return bool(staged.row(" OR ".join(tests), f"{FILE} = {file} AND NOT {_among(strays.totals)}")[0])


def _is_numeric(slot: Slot, values: Sequence[str | None]) -> bool:
    if slot.type:
        return slot.type not in (DATE, TIMESTAMP) and scale_of(slot.type) is not None
    kinds = [kind for value in values[:20] if value and (kind := kind_of(value))]
    return 2 * kinds.count("number") > len(kinds)


def _label(values: Sequence[str | None]) -> str | None:
    return next((value for value in values if value and len(value) > 1 and is_total_label(value)), None)


def _among(places: Sequence[tuple[int, int]]) -> str:
    """A condition for the rows at `places`. No file has 2^40 rows."""
    codes = literals((file << 40) + row for file, row in places)
    return f"((CAST({FILE} AS BIGINT) << 40) + {ROW} IN ({codes}))" if places else "false"
