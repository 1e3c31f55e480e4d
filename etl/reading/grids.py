"""Rows of cells as a part: in place where they are regular, or else through a tidied copy.

The copy has one record for every row under the header, so that rows keep their numbers. A row that is
empty, ragged or a footnote is an empty record there.
"""

import csv
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from starlode.etl.reading.layout import HEAD_ROWS, Layout, Row, filled, find_layout, footnotes
from starlode.etl.reading.parts import BadRow, Field, Grid, Part, Scan, distinct_names
from starlode.etl.reading.pinned import TEXT
from starlode.etl.reading.workspace import Workspace
from starlode.warehouse.errors import DataError
from starlode.warehouse.model.sources import Source
from starlode.warehouse.quoting import literal
from starlode.warehouse.text import counted

MAX_ROW_BYTES = 2_000_000
MAX_COLUMNS = 4_096
IRREGULAR = "irregular row"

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


def layout_of(rows: Iterable[Row], source: Source) -> Layout | None:
    layout = find_layout(
        list(itertools.islice(rows, HEAD_ROWS + (source.header_row or 0))), source.header_row
    )
    if layout and layout.width > MAX_COLUMNS:
        raise DataError(f"A table may have at most {MAX_COLUMNS:,} columns.")
    return layout


def csv_scan(layout: Layout, delimiter: str, quote: str, *, copied: bool = False) -> Scan:
    """A scan that fails on any row which is not `width` cells wide, or has a value past the last column."""
    width = len(layout.header) if copied else layout.width
    lines = r"new_line = '\r\n'" if copied else f"skip = {layout.rows_above}"
    # Left to take '' for NULL, DuckDB would also accept a row that is too long but ends in empty cells.
    options = _options([TEXT] * width, delimiter, quote, f"{lines}, nullstr = chr(1)")
    values = [f"nullif(f{at}, '')" for at in range(len(layout.header))]
    if unused := " OR ".join(f"f{at} <> ''" for at in range(len(values), width)):
        values[-1] = f"CASE WHEN {unused} THEN error('{IRREGULAR}') ELSE {values[-1]} END"
    names = enumerate(distinct_names(layout.header))
    fields = tuple(Field(name, f"v{at}", nameless=not layout.header[at].strip()) for at, name in names)
    shared = ", ".join(f"{value} AS v{at}" for at, value in enumerate(values))
    is_whole = not copied and width == len(values)
    grid = Grid(width, delimiter, quote, layout.rows_above) if is_whole else None
    return Scan(
        "read_csv", options, fields, shared, handmade=True, filled="v0 BETWEEN '!' AND '~'", grid=grid
    )


def typed_scan(scan: Scan, grid: Grid, types: Mapping[int, str]) -> Scan:
    """`scan` with the cells at some positions converted by DuckDB, which checks far less."""
    kinds = [types.get(at, TEXT) for at in range(grid.width)]
    return replace(
        scan,
        options=_options(kinds, grid.delimiter, grid.quote, f"skip = {grid.rows_above}"),
        shared=", ".join(f"f{at} AS v{at}" for at in range(grid.width)),
        filled=f"v{min(types)} IS NOT NULL",
    )


def _options(types: Sequence[str], delimiter: str, quote: str, others: str) -> str:
    columns = ", ".join(f"f{at}: '{kind}'" for at, kind in enumerate(types))
    return (
        f"auto_detect = false, header = false, {others}, delim = {literal(delimiter)},"
        f" quote = {literal(quote)}, escape = {literal(quote)}, compression = 'none',"
        f" hive_partitioning = false, max_line_size = {MAX_ROW_BYTES}, buffer_size = {2 * MAX_ROW_BYTES},"
        f" columns = {{{columns}}}"
    )


def describe(layout: Layout, *facts: str) -> str:
    header = {0: ["no header"], 1: []}.get(layout.header_row, [f"header on row {layout.header_row}"])
    return ", ".join([*facts, *header, *["units under the header"] * layout.has_units])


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
    found = _copy(rows(), path, layout, source, delimiter, pad=pad, cut=True)
    # Cells that are too few or too many may mean that values have moved to other columns. They are
    # harmless only as the exporter's habit, or where the columns at the end show that nothing has moved.
    habitual = found.short > 1 and found.short >= _HABIT * found.rows
    pad = source.short_rows == "pad" or (pad and (habitual or found.reach <= found.shortest))
    cut = not found.ends_empty
    if (found.short and not pad) or (found.long and not cut):
        found = _copy(rows(), path, layout, source, delimiter, pad=pad, cut=cut)
    notes = []
    if found.short:
        notes.append(f"filled {counted(found.short, 'short row')} with empty values")
    if found.footnotes:
        (first, text), count = found.footnotes[0], len(found.footnotes)
        notes.append(f"left out {counted(count, 'footnote row')}, from row {first}: {text[:60]!r}")
    remarks = len(found.footnotes) if found.rows <= len(layout.body) else 0
    return Part(
        path,
        csv_scan(layout, ",", '"', copied=True),
        how,
        first_row=layout.rows_above + 1,
        decimal=usual_mark(delimiter),
        head=[row for row in layout.body[: len(layout.body) - remarks] if len(row) == layout.width],
        bad_rows=found.bad,
        footnotes=len(found.footnotes),
        notes=notes,
    )


def usual_mark(delimiter: str) -> str | None:
    """Where the comma is the decimal mark, programs put something else between values."""
    return "." if delimiter == "," else None


def _copy(
    rows: Iterator[Row], path: Path, layout: Layout, source: Source, delimiter: str, *, pad: bool, cut: bool
) -> _Findings:
    found, columns, width = _Findings(), len(layout.header), layout.width
    nothing = [""] * columns

    def regular(number: int, row: Row) -> Row:
        found.rows += 1
        if isinstance(row, Unsplit):
            reason = "a quote is not closed"
        elif len(row) > columns and filled(row[columns:]) and len(row) <= width:
            reason = "a value under no header"
        elif len(row) > width and (filled(row[columns:]) or not cut):
            reason = f"{len(row)} values where the header has {columns}"
        elif len(row) < columns and not pad:
            reason = f"{counted(len(row), 'value')} where the header has {columns}"
        else:
            if len(row) < columns:
                found.short, found.shortest = found.short + 1, min(found.shortest, len(row))
                row = [*row, *nothing]
            elif len(row) > width:
                found.long += 1
            if row[columns - 1]:
                found.reach = columns
            else:
                found.ends_empty = True
                if found.reach < columns and any(row[found.reach :]):
                    found.reach = max(at for at, cell in enumerate(row, 1) if cell)
            return row if len(row) == columns else row[:columns]
        # There is no telling which of its values belongs to a column that must never be stored.
        text = "" if source.drop else delimiter.join(row)[:_SHOWN_CHARACTERS]
        found.bad.append(BadRow(number, text, reason))
        return nothing

    with path.open("w", encoding="utf-8", newline="") as file:
        # With both characters ending a line, a value that holds either is quoted.
        write = csv.writer(file, lineterminator="\r\n").writerow
        written = layout.rows_above
        last: deque[tuple[int, Row]] = deque()
        before: tuple[int, Row] = (written, layout.header)

        def emit(number: int, row: Row) -> None:
            nonlocal written
            for _ in range(written + 1, number):
                write(nothing)
            write(regular(number, row))
            written = number

        for numbered in itertools.islice(enumerate(rows, 1), layout.rows_above, None):
            if "".join(numbered[1]).strip():
                last.append(numbered)
                if len(last) > _FOOTNOTE_ROWS:
                    emit(*(before := last.popleft()))
        remarks = [] if source.total_rows == "keep" else footnotes([before, *last], layout)
        for number, row in last:
            if number in remarks and not isinstance(row, Unsplit):
                found.footnotes.append((number, " ".join(" ".join(row).split())))
            else:
                emit(number, row)
    return found
