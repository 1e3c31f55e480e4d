"""Scanning rows of cells that are regular: a delimited file in place, or a tidied copy."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from starlode.etl.reading.layout import HEAD_ROWS, Layout, Row, find_layout
from starlode.etl.reading.parts import Field, Grid, Scan, distinct_names
from starlode.etl.reading.pinned import TEXT
from starlode.warehouse.errors import DataError
from starlode.warehouse.model.sources import Source
from starlode.warehouse.quoting import literal

MAX_ROW_BYTES = 2_000_000
MAX_COLUMNS = 4_096
IRREGULAR = "irregular row"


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


def usual_mark(delimiter: str) -> str | None:
    """Where the comma is the decimal mark, programs put something else between values."""
    return "." if delimiter == "," else None
