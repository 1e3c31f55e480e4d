"""A regular copy of a sheet, or of a delimited file that DuckDB cannot read in place.

The copy has one record for every row under the header, so that rows keep their numbers. A row that is
empty, ragged or a footnote is an empty record there.
"""

import csv
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from starlode.etl.reading.grids import MAX_COLUMNS, csv_scan, usual_mark
from starlode.etl.reading.layout import Layout, Row, filled, footnotes
from starlode.etl.reading.parts import BadRow, Part
from starlode.etl.reading.workspace import Workspace
from starlode.warehouse.model.sources import Source
from starlode.warehouse.text import counted

_SEPARATOR = "\x1f"  # values hardly ever hold it, so they seldom need quotes
_BLOCK_ROWS = 100
_FOOTNOTE_ROWS = 30
_HABIT = 0.01  # an exporter that leaves out empty last values does so in at least this share of the rows
_SHOWN_CHARACTERS = 2_000


class Unsplit(list[str]):
    """A line whose quotes do not pair up, as the one cell of its row."""


@dataclass
class _Findings:
    rows: int = 0
    bad: list[BadRow] = field(default_factory=list)
    footnotes: list[tuple[int, str]] = field(default_factory=list)
    short: int = 0  # rows that were padded
    shortest: int = MAX_COLUMNS
    long: int = 0  # rows that lost empty cells at the end
    ends_empty: bool = False  # whether the last column of any row is empty
    reach: int = 0  # the most columns that the values of any row span


def tidy_part(
    workspace: Workspace,
    source: Source,
    rows: Callable[[], Iterator[Row]],
    layout: Layout,
    how: str,
    delimiter: str = ",",
) -> Part:
    path = workspace.file(".csv")
    pad = source.short_rows != "reject"

    def copy(*, pad: bool, cut: bool) -> _Findings:
        found = _Findings()
        data = _data_rows(rows(), layout, source, found)
        _write(path, _records(data, layout, source, delimiter, found, pad=pad, cut=cut), len(layout.header))
        return found

    found = copy(pad=pad, cut=True)
    # Cells that are too few or too many may mean that values have moved to other columns. They are
    # harmless only as the exporter's habit, or where the columns at the end show that nothing has moved.
    habitual = found.short > 1 and found.short >= _HABIT * found.rows
    pad = source.short_rows == "pad" or (pad and (habitual or found.reach <= found.shortest))
    cut = not found.ends_empty
    if (found.short and not pad) or (found.long and not cut):
        found = copy(pad=pad, cut=cut)
    notes = []
    if found.short:
        notes.append(f"filled {counted(found.short, 'short row')} with empty values")
    if found.footnotes:
        (first, text), count = found.footnotes[0], len(found.footnotes)
        notes.append(f"left out {counted(count, 'footnote row')}, from row {first}: {text[:60]!r}")
    remarks = len(found.footnotes) if found.rows <= len(layout.body) else 0
    return Part(
        path,
        csv_scan(layout, _SEPARATOR, '"', copied=True),
        how,
        first_row=layout.rows_above + 1,
        decimal=usual_mark(delimiter),
        head=[row for row in layout.body[: len(layout.body) - remarks] if len(row) == layout.width],
        bad_rows=found.bad,
        footnotes=len(found.footnotes),
        notes=notes,
    )


def _data_rows(
    rows: Iterator[Row], layout: Layout, source: Source, found: _Findings
) -> Iterator[tuple[int, Row]]:
    """The rows under the header with their numbers, apart from empty ones and footnotes."""
    last: deque[tuple[int, Row]] = deque()
    before: tuple[int, Row] = (layout.rows_above, layout.header)
    for numbered in itertools.islice(enumerate(rows, 1), layout.rows_above, None):
        if any(map(str.strip, numbered[1])):
            last.append(numbered)
            if len(last) > _FOOTNOTE_ROWS:
                yield (before := last.popleft())
    remarks = [] if source.total_rows == "keep" else footnotes([before, *last], layout)
    for number, row in last:
        if number in remarks and not isinstance(row, Unsplit):
            found.footnotes.append((number, " ".join(" ".join(row).split())))
        else:
            yield number, row


def _records(
    data: Iterator[tuple[int, Row]],
    layout: Layout,
    source: Source,
    delimiter: str,
    found: _Findings,
    *,
    pad: bool,
    cut: bool,
) -> Iterator[Row]:
    """A record of the header's width for every row, down to the last of `data`."""
    columns, written = len(layout.header), layout.rows_above
    nothing = [""] * columns
    for number, row in data:
        if number > written + 1:
            yield from itertools.repeat(nothing, number - written - 1)
        written = number
        found.rows += 1
        if len(row) == columns > 1 and row[-1]:
            found.reach = columns
            yield row
        elif reason := _fault(row, layout, pad=pad, cut=cut):
            # There is no telling which of its values belongs to a column that must never be stored.
            text = "" if source.drop else delimiter.join(row)[:_SHOWN_CHARACTERS]
            found.bad.append(BadRow(number, text, reason))
            yield nothing
        else:
            yield _fitted(row, layout, found)


def _fault(row: Row, layout: Layout, *, pad: bool, cut: bool) -> str | None:
    columns = len(layout.header)
    if isinstance(row, Unsplit):
        return "a quote is not closed"
    if columns < len(row) <= layout.width and filled(row[columns:]):
        return "a value under no header"
    if (len(row) > layout.width and (filled(row[columns:]) or not cut)) or (len(row) < columns and not pad):
        return f"{counted(len(row), 'value')} where the header has {columns}"
    return None


def _fitted(row: Row, layout: Layout, found: _Findings) -> Row:
    """The row at the header's width."""
    columns = len(layout.header)
    if len(row) < columns:
        found.short, found.shortest = found.short + 1, min(found.shortest, len(row))
        row = [*row, *[""] * (columns - len(row))]
    elif len(row) > layout.width:
        found.long += 1
    if row[columns - 1]:
        found.reach = columns
    else:
        found.ends_empty = True
        if found.reach < columns and any(row[found.reach :]):
            found.reach = max(at for at, cell in enumerate(row, 1) if cell)
    return row[:columns]


def _write(path: Path, records: Iterator[Row], columns: int) -> None:
    """Joining is several times as fast as `csv.writer`, which is left the blocks that need quotes."""
    with path.open("w", encoding="utf-8", newline="") as file:
        # With both characters ending a line, a value that holds either is quoted.
        writer = csv.writer(file, delimiter=_SEPARATOR, lineterminator="\r\n")
        while block := list(itertools.islice(records, _BLOCK_ROWS)):
            values = "".join(map("".join, block))
            if columns == 1 or any(special in values for special in f'{_SEPARATOR}"\r\n'):
                writer.writerows(block)
            else:
                file.write("\r\n".join(map(_SEPARATOR.join, block)) + "\r\n")
