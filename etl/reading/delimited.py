"""CSV, TSV and their relatives. DuckDB reads a regular file in place; Python's `csv` reads any other."""

import csv
import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb

from starlode.etl.reading.cells import is_value, kind_of
from starlode.etl.reading.grids import MAX_ROW_BYTES, csv_scan, describe, layout_of, usual_mark
from starlode.etl.reading.layout import Layout, Row, filled
from starlode.etl.reading.parts import Part, Scan
from starlode.etl.reading.tidy import Unsplit, tidy_part
from starlode.etl.reading.unpack import as_utf8
from starlode.etl.reading.workspace import Workspace
from starlode.warehouse.errors import DataError
from starlode.warehouse.model.sources import Source
from starlode.warehouse.quoting import file_pattern, literal

# In order of preference: a comma is the likeliest to stand in a value.
_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_QUOTES = {None: '"', "double": '"', "single": "'", "none": ""}
_SNIFFED_LINES = 100
_EDGE_BYTES = 4_096
_END_OF_FILE = "\x1a"  # which DOS programs still write


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quote: str
    spaced: bool = False  # a space follows each delimiter

    def split(
        self, lines: Iterator[str] | list[str], *, strict: bool = False, escape: str | None = None
    ) -> Iterator[Row]:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            escapechar=escape,
            strict=strict,
        )


@dataclass(frozen=True)
class _Form:
    dialect: _Dialect
    layout: Layout
    scan: Scan | None  # None where the first rows already show that DuckDB cannot read it in place


class DelimitedFiles:
    """Makes parts of one source's files. Those that start with the same header are examined once."""

    def __init__(self, workspace: Workspace, source: Source, *, wary: bool) -> None:
        self._workspace = workspace
        self._source = source
        self._wary = wary
        self._forms: dict[bytes, _Form] = {}
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))

    def part(self, path: Path) -> Part:
        text = as_utf8(path, self._source.encoding, self._workspace)
        first_line, last_line = _edges(text.path)
        form = self._forms.get(first_line)
        known = form is not None
        form = form or self._examine(text.path)
        if form is None:
            return Part(path, None, "empty")
        dialect, layout = form.dialect, form.layout
        if form.scan and layout.rows_above == 1 and layout.body and len(first_line) < _EDGE_BYTES:
            self._forms[first_line] = form
        between = _DELIMITERS.get(dialect.delimiter, f"{dialect.delimiter!r} between values")
        how = describe(layout, "CSV", text.encoding, between)
        may_end_in_footnote = 2 * filled(next(dialect.split([last_line]), [])) <= len(layout.header)
        if form.scan and not (
            text.has_empty_lines or may_end_in_footnote or self._fails(form.scan, text.path)
        ):
            decimal, head = usual_mark(dialect.delimiter), () if known else layout.body
            return Part(text.path, form.scan, how, layout.rows_above + 1, decimal, head)
        if known:  # the rest of its layout may differ
            layout = layout_of(_rows(text.path, dialect), self._source) or layout
        return tidy_part(
            self._workspace, self._source, lambda: _rows(text.path, dialect), layout, how, dialect.delimiter
        )

    def _fails(self, scan: Scan, path: Path) -> bool:
        """Whether the file has an irregular row. Only a read that has met one spends time on this."""
        if self._wary:
            rows = f"SELECT {scan.shared} FROM {scan.function}({literal(file_pattern(path))}, {scan.options})"
            try:
                self._workspace.row(f"SELECT count(COLUMNS(*)) FROM ({rows})")
            except (duckdb.InvalidInputException, duckdb.ConversionException):
                return True
        return False

    def _examine(self, path: Path) -> _Form | None:
        lines = list(itertools.islice(_lines(path), _SNIFFED_LINES + (self._source.header_row or 0)))
        quote = _QUOTES[self._source.quote]
        delimiter = self._source.delimiter_character or _sniff(lines, quote, path)
        dialect = _Dialect(delimiter, quote)
        layout = layout_of(_rows(path, dialect), self._source)
        if layout is None:
            return None
        if len(layout.header) > 1 and all(cell.startswith(" ") for cell in layout.header[1:]):
            dialect = _Dialect(delimiter, quote, spaced=True)
            layout = layout_of(_rows(path, dialect), self._source) or layout
        # DuckDB skips lines, not rows, and has its own ideas about a title's quotes.
        above = lines[: layout.rows_above]
        regular = (
            not dialect.spaced
            and not any(quote and line.count(quote) % 2 for line in above)
            and all(len(row) == layout.width and not isinstance(row, Unsplit) for row in layout.body)
            and all(line.strip("\r\n") for line in lines[:1])
            and not any(line.endswith("\r") for line in lines[:1])
        )
        scan = csv_scan(layout, delimiter, quote) if regular else None
        return _Form(dialect, layout, scan)


def _sniff(lines: list[str], quote: str, path: Path) -> str:
    """The delimiter that splits the longest unbroken run of rows, and of those the most evenly."""
    with_commas = [line for line in lines[1:] if "," in line]
    if (
        with_commas
        and kind_of(lines[0]) == "text"
        and "," not in lines[0]
        and all(map(is_value, with_commas))
    ):
        return ";"  # one column, of numbers with decimal commas
    scores = {}
    for delimiter in _DELIMITERS:
        if not any(delimiter in line for line in lines):
            continue
        try:
            widths = [len(row) for row in _Dialect(delimiter, quote).split(lines) if "".join(row).strip()]
        except csv.Error:
            continue
        runs = [list(run) for split, run in itertools.groupby(widths, lambda width: width > 1) if split]
        longest = max(runs, key=len, default=[])
        if longest and 3 * sum(map(len, runs)) >= len(widths) and len(longest) >= min(2, len(widths)):
            scores[delimiter] = (len(longest), -widths.count(1), -len(set(longest)))
    usual = "\t" if path.suffix.lower() in (".tsv", ".tab") else ","
    return max(scores, key=scores.__getitem__, default=usual)


def _edges(path: Path) -> tuple[bytes, str]:
    """The first line and the last that is not empty."""
    with path.open("rb") as file:
        first = file.readline(_EDGE_BYTES)
        file.seek(max(0, file.seek(0, os.SEEK_END) - 4 * _EDGE_BYTES))
        last = file.read().rstrip(b"\r\n").splitlines()[-1:]
    return first, b"".join(last).decode(errors="replace")


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        while line := file.readline(MAX_ROW_BYTES):
            if len(line) == MAX_ROW_BYTES:
                raise DataError(
                    f"A row may be at most {MAX_ROW_BYTES:,} bytes long.", hint="Is this a table?"
                )
            yield line.removesuffix(_END_OF_FILE)


def _rows(path: Path, dialect: _Dialect) -> Iterator[Row]:
    """The file's rows. A stray quote spoils only its own line, instead of swallowing those after it."""
    lines, again, taken = _lines(path), list[str](), list[str]()

    def feed() -> Iterator[str]:
        while line := again.pop() if again else next(lines, ""):
            taken.append(line)
            yield line

    while True:
        try:
            for row in dialect.split(feed(), strict=True):
                taken.clear()
                yield row
            return
        except csv.Error:
            first, *rest = taken
            again += reversed(rest)
            taken.clear()
            yield _split_loosely(first, dialect)


def _split_loosely(line: str, dialect: _Dialect) -> Row:
    """A line that breaks the rules of quoting, as it was most likely meant."""
    quote = dialect.quote
    try:
        if f"\\{quote}" in line:
            return next(dialect.split([line], strict=True, escape="\\"))
        if line.count(quote) % 2 == 0:
            cells = next(_Dialect(dialect.delimiter, "").split([line]))
            if all(cell.count(quote) % 2 == 0 for cell in cells):  # "Big" box
                return [_unquoted(cell, quote) for cell in cells]
            return next(dialect.split([line]))
    except csv.Error:
        pass
    return Unsplit([line.rstrip("\r\n")])


def _unquoted(cell: str, quote: str) -> str:
    inner = cell.strip()
    return inner[1:-1].replace(quote * 2, quote) if inner[:1] == inner[-1:] == quote else cell
