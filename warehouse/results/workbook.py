"""Results as an Excel workbook, with real numbers and dates."""

import datetime as dt
import io
import math
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import xlsxwriter

from starlode.warehouse.errors import UsageError
from starlode.warehouse.results import cells
from starlode.warehouse.results.grid import PARTIAL_MARK, Grid, lay_out
from starlode.warehouse.results.illustration import Illustration, illustration
from starlode.warehouse.results.numbers import is_number
from starlode.warehouse.results.result import Result
from starlode.warehouse.text import counted

MAX_ROWS = 1_048_576
_MAX_TEXT = 32_767
_MAX_DIGITS = 15
_MAX_NAME = 31
_NOT_IN_A_NAME = re.compile(r"[][:*?/\\\x00-\x1f]")
_FIRST_YEAR = 1901  # Excel's calendar starts in 1900, and is wrong within that year
_DATE_FORMATS = {dt.date: "yyyy-mm-dd", dt.datetime: "yyyy-mm-dd hh:mm:ss"}
_ROWS_MEASURED = 1000  # to choose the columns' widths
_OTHER_FORMATS = "Write .csv or .parquet instead."


def write_workbook(
    path: Path, results: Mapping[str, Result], about: Sequence[str] = (), *, charts: bool = False
) -> list[str]:
    """Write each result on a sheet, and `about` and any notes on a last one. Returns notes about the file."""
    *names, last_name = _sheet_names([*results, "Notes"])
    notes, long_numbers = list(about), 0
    with (
        tempfile.TemporaryDirectory() as scratch,
        xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": scratch}) as book,
    ):
        for name, (title, result) in zip(names, results.items(), strict=True):
            result = result.held() if charts else result
            sheet = _Sheet(book, name, _whole_grid(result))
            sheet.write(illustration(result, "png", titled=True) if charts else None)
            long_numbers += sheet.long_numbers
            own = (*sheet.grid.footnotes, *result.notes)
            notes += [f"{title}: {note}" for note in own] if len(results) > 1 else own
        if notes:
            page = book.add_worksheet(last_name)
            for row, note in enumerate(notes):
                page.write_string(row, 0, note)
    long = counted(long_numbers, "number")
    return [f"Excel rounds past {_MAX_DIGITS} digits, so {long} went in as text."] if long_numbers else []


def _sheet_names(titles: Sequence[str]) -> list[str]:
    """Excel's rules: a short name without some signs, and no two alike but for case."""
    names: dict[str, str] = {}
    for title in titles:
        name = stem = " ".join(_NOT_IN_A_NAME.sub(" ", title).split())[:_MAX_NAME].strip(" '") or "Sheet"
        copies = 1
        while name.lower() in names or name.lower() == "history":  # which Excel keeps for itself
            copies += 1
            name = f"{stem[: _MAX_NAME - 4]} {copies}"
        names[name.lower()] = name
    return list(names.values())


def _whole_grid(result: Result) -> Grid:
    # One row too many is enough to refuse, however many more there are.
    within = Result(lambda: result.relation().limit(MAX_ROWS), result.fields)
    return lay_out(result if result.is_cross_tab else within)


class _Sheet:
    def __init__(self, book: Any, name: str, grid: Grid) -> None:
        self.grid = grid
        self.sheet = book.add_worksheet(name)
        self.style = cache(lambda **properties: book.add_format(properties))
        self.formats = cells.number_formats(grid)
        self.long_numbers = 0

    def write(self, chart: Illustration | None) -> None:
        headings = cells.heading_rows(self.grid)
        if len(headings) + len(self.grid.rows) > MAX_ROWS:
            raise UsageError(
                f"A sheet holds at most {MAX_ROWS:,} rows, and there are more.", hint=_OTHER_FORMATS
            )
        self.write_headings(headings)
        self.write_rows(first=len(headings))
        if chart:
            image = {
                "image_data": io.BytesIO(chart.content),
                "description": chart.title,
                "object_position": 3,
            }
            self.sheet.insert_image(len(headings), len(self.grid.columns) + 1, "chart.png", image)

    def write_headings(self, headings: list[list[cells.Span]]) -> None:
        grid, sheet = self.grid, self.sheet
        for row, spans in enumerate(headings[:-1]):
            style = self.style(bold=True, align="center", bottom=1)
            for text, start, stop in (span for span in spans if span.text):
                if stop - start > 1:
                    sheet.merge_range(row, start, row, stop - 1, "", style)
                sheet.write_string(row, start, text, style)
        last = len(headings) - 1
        sample = cells.column_texts(replace(grid, rows=grid.rows[:_ROWS_MEASURED] + grid.rows[-1:]))
        for span, right, texts in zip(headings[-1], cells.right_aligned(grid), sample, strict=True):
            style = self.style(bold=True, bottom=1, align="right" if right else "left")
            sheet.write_string(last, span.start, span.text, style)
            sheet.set_column(span.start, span.start, min(max(8, *map(len, [span.text, *texts])) + 3, 60))
        sheet.freeze_panes(last + 1, cells.leading_levels(grid) if grid.across else 0)
        if not grid.across and grid.rolled_up is None:  # sorting would scatter the totals
            sheet.autofilter(last, 0, last + len(grid.rows), len(grid.columns) - 1)

    def write_rows(self, first: int) -> None:
        grid = self.grid
        patterns = [
            self.formats[column.field].for_spreadsheet if column.field in self.formats else None
            for column in grid.columns
        ]
        totals = [column.is_total for column in grid.columns]
        for number, row in enumerate(grid.rows):
            is_total = grid.is_total(number)
            for index, value in enumerate(row):
                if value is not None:
                    mark = PARTIAL_MARK if (number, index) in grid.starred else ""
                    self._write(
                        first + number, index, value, patterns[index], is_total or totals[index], mark
                    )

    def _write(self, row: int, column: int, value: Any, pattern: str | None, bold: bool, mark: str) -> None:
        """A `mark` goes into the format of a number or date, so that the cell still holds one."""
        suffix = f'"{mark}"' if mark else ""
        if is_number(value) and math.isfinite(value):
            if isinstance(value, float) or _significant_digits(value) <= _MAX_DIGITS:
                plain = "0" if isinstance(value, int) else "General"  # which shows 12 digits as 1.2E+11
                self.sheet.write_number(
                    row, column, value, self.style(bold=bold, num_format=(pattern or plain) + suffix)
                )
                return
            self.long_numbers += 1
        elif type(value) in _DATE_FORMATS and value.year >= _FIRST_YEAR:
            style = self.style(bold=bold, align="left", num_format=_DATE_FORMATS[type(value)] + suffix)
            moment = value.replace(tzinfo=None) if isinstance(value, dt.datetime) else value
            self.sheet.write_datetime(row, column, moment, style)
            return
        elif isinstance(value, bool):
            self.sheet.write_boolean(row, column, value, self.style(bold=bold))
            return
        self._write_text(row, column, cells.exact_text(value) + mark, self.style(bold=bold))

    def _write_text(self, row: int, column: int, text: str, style: Any) -> None:
        if len(text) > _MAX_TEXT:
            name = self.grid.columns[column].field.name
            raise UsageError(
                f"A value of {name} is longer than a cell's {_MAX_TEXT:,} characters.", hint=_OTHER_FORMATS
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # which XlsxWriter would copy in as its own XML
            self.sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
        elif text:
            self.sheet.write_string(row, column, str(text), style)


def _significant_digits(value: int | Decimal) -> int:
    return len(cells.exact_text(value).replace(".", "").strip("-0"))
