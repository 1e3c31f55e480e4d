"""Rows among the data that are not data: totals, subtotals and repeated headers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from starlode.etl.reading.batch import FILE, ROW
from starlode.etl.reading.cells import (
    TOTAL_LABEL,
    TOTAL_WORDS,
    is_missing,
    is_total_label,
    kind_of,
    kinds_of,
    present,
)
from starlode.etl.reading.columns import Slot
from starlode.etl.reading.number_spelling import MARKS, canonical
from starlode.etl.reading.parts import BadRow
from starlode.etl.reading.pinned import scale_of
from starlode.etl.reading.stage import Staged, as_text
from starlode.warehouse.quoting import literal, literals
from starlode.warehouse.text import counted

Place = tuple[int, int]  # a file and a row
Cells = Sequence[str | None]

_SAMPLE_ROWS = 100
_LABEL_COLUMNS = 3  # a total's label stands among the first columns of text
_MAY_BE_TOTAL = "it may be a total of the rows above; set `total_rows` to skip or keep"


@dataclass(frozen=True)
class Strays:
    skipped: int = 0
    doubtful: Sequence[tuple[int, BadRow]] = ()  # by file, the rows to reject because they may not be data
    notes: Sequence[str] = ()


def set_aside(staged: Staged) -> tuple[Staged, Strays]:
    """The rows that are data, and the others."""
    files = {file for file in staged.last_rows if (scan := staged.parts[file].scan) and scan.handmade}
    if not files:
        return staged, Strays()
    headers = _repeated_headers(staged)
    totals, doubtful = _totals(staged, files) if staged.source.total_rows != "keep" else ([], [])
    notes = []
    for noun, found in (("total row", totals), ("repeated header", headers)):
        if found:
            file, row = min(found)
            first = "the first in" if len(found) > 1 else "in"
            notes.append(f"Left out {counted(len(found), noun)}, {first} {staged.labels[file]}, row {row}.")
    if places := [*totals, *headers, *((file, bad.row) for file, bad in doubtful)]:
        staged = replace(
            staged, relation=staged.workspace.view(f"FROM {staged.relation} WHERE NOT {_among(places)}")
        )
    return staged, Strays(len(totals) + len(headers), doubtful, notes)


def _repeated_headers(staged: Staged) -> list[Place]:
    """Exports that were joined, or printed in pages, repeat their header."""
    named = [slot for slot in staged.slots if not slot.nameless]
    if len(named) < 2 or any(slot.type for slot in named):
        return []
    spaced = r"lower(trim(regexp_replace({}, '[\s\x{{FEFF}}]+', ' ', 'g')))"
    same = " AND ".join(f"{spaced.format(slot.sql)} = lower({literal(slot.name)})" for slot in named)
    starts_alike = f"contains(lower({named[0].sql}), lower({literal(named[0].name.split()[0])}))"
    select = f"SELECT {FILE}, {ROW} FROM {staged.relation} WHERE CASE WHEN {starts_alike} THEN {same} END"
    return [(file, row) for file, row in staged.workspace.rows(select)]


def _totals(staged: Staged, files: set[int]) -> tuple[list[Place], list[tuple[int, BadRow]]]:
    """A total has a label and leaves the descriptive columns empty, or it is last and adds up.

    A label alone proves nothing: Total is also an oil company and a toothpaste.
    """
    totals: list[Place] = []
    doubtful = []
    numeric, steady = _roles(staged)
    for file, row, cells in _candidates(staged, files, steady) if numeric else ():
        if not any(kind_of(cells[at] or "") == "number" for at in numeric):
            continue
        label, is_last = _label(cells), row == staged.last_rows[file]
        described = [not is_missing(cells[at] or "") for at in steady if label is None or cells[at] != label]
        is_bare = bool(described) and not any(described)
        is_exact = re.fullmatch(rf"(?i)\s*(?:{TOTAL_WORDS})[\s:]*", label or "") is not None
        # Without a label, 10 + 20 = 30 is too likely by chance.
        is_sum = (
            is_last
            and (label or is_bare)
            and _summands(staged, numeric, file, row, totals) > (1 if label else 2)
        )
        if (label and is_bare) or is_sum:
            totals.append((file, row))
        elif is_exact and (not all(described) or (is_last and not described)):
            if staged.source.total_rows == "skip":
                totals.append((file, row))
            else:
                doubtful.append((file, BadRow(row, ",".join(cell or "" for cell in cells), _MAY_BE_TOTAL)))
    return totals, doubtful


def _roles(staged: Staged) -> tuple[list[int], list[int]]:
    """By position, the columns of numbers, and the others that the first rows of data always fill."""
    rows = staged.workspace.rows(f"SELECT {_cells(staged)} FROM {staged.relation} LIMIT {_SAMPLE_ROWS}")
    rows = [row for row in rows[:-1] if not _label(row)]  # the last may be a total without a label
    numeric = [at for at, slot in enumerate(staged.slots) if _is_numeric(slot, [row[at] for row in rows])]
    return numeric, [
        at for at in range(len(staged.slots)) if at not in numeric and all(row[at] for row in rows)
    ]


def _candidates(staged: Staged, files: set[int], steady: Sequence[int]) -> Iterator[tuple[int, int, Cells]]:
    """Each file's last row, and the rows with both a label and a gap in a `steady` column."""
    last = literal([staged.last_rows.get(file, 0) for file in range(len(staged.parts))])
    gap = " OR ".join(f"{staged.slots[at].sql} IS NULL" for at in steady) or "false"
    texts = [slot.sql for slot in staged.slots if slot.type is None][:_LABEL_COLUMNS]
    label = " OR ".join(f"regexp_matches({text}, {literal(TOTAL_LABEL)})" for text in texts) or "false"
    for file, row, *cells in staged.workspace.rows(
        f"SELECT {FILE}, {ROW}, {_cells(staged)} FROM {staged.relation}"
        f" WHERE CASE WHEN {ROW} = {last}[{FILE} + 1] THEN true WHEN {gap} THEN {label} END"
        f" ORDER BY {FILE}, {ROW}"
    ):
        if file in files:
            yield file, row, cells


def _summands(staged: Staged, numeric: Sequence[int], file: int, row: int, subtotals: Sequence[Place]) -> int:
    """If a number in the row is the sum of those above it, give or take rounding: of how many."""
    counts = []
    for slot in (staged.slots[at] for at in numeric):
        numbers = [slot.sql] if slot.type else [canonical(present(slot.sql), mark) for mark in MARKS]
        for number in (f"TRY_CAST({number} AS DOUBLE)" for number in numbers):
            above, own = (f"sum({number}) FILTER ({ROW} {relation} {row})" for relation in "<=")
            adds_up = f"abs({above} - {own}) < least(0.51, abs({own}) / 1000)"
            counts.append(f"CASE WHEN {adds_up} THEN count(nullif({number}, 0)) FILTER ({ROW} < {row}) END")
    return int(
        staged.row(f"greatest(0, {', '.join(counts)})", f"{FILE} = {file} AND NOT {_among(subtotals)}")[0]
    )


def _is_numeric(slot: Slot, cells: Cells) -> bool:
    if slot.type:
        return scale_of(slot.type) is not None
    kinds = kinds_of(filter(None, cells[:20]))
    return 2 * kinds["number"] > kinds.total()


def _cells(staged: Staged) -> str:
    return ", ".join(as_text(slot.sql, slot.type) for slot in staged.slots)


def _label(cells: Cells) -> str | None:
    return next((cell for cell in cells if cell and is_total_label(cell)), None)


def _among(places: Sequence[Place]) -> str:
    """A condition for the rows at `places`. No file has 2^40 rows."""
    codes = literals((file << 40) + row for file, row in places)
    return f"((CAST({FILE} AS BIGINT) << 40) + {ROW} IN ({codes}))" if places else "false"
