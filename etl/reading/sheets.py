"""Excel and OpenDocument workbooks."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from starlode.etl.reading.cells import kind_of
from starlode.etl.reading.grids import describe, layout_of
from starlode.etl.reading.parts import Part
from starlode.etl.reading.pinned import FLOAT_DIGITS, key
from starlode.etl.reading.tidy import tidy_part
from starlode.etl.reading.workspace import Workspace
from starlode.warehouse.errors import DataError, suggest
from starlode.warehouse.model.sources import Source

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, each as row and column


def sheet_names(path: Path) -> list[str]:
    """The workbook's visible sheets of cells."""
    with _open(path) as workbook:
        return _visible(workbook)


def sheet_part(workspace: Workspace, source: Source, path: Path) -> Part:
    with _open(path) as workbook:
        names = [_named(workbook, source.sheet)] if source.sheet else _visible(workbook)
        chosen = None
        for name in names:
            rows = _rows(workbook, name, source)
            layout = layout_of(rows, source)
            # A cover sheet holds a few lines of text, which are no table if a later sheet has one.
            is_table = layout is not None and len(layout.header) > 1 and bool(layout.body)
            if layout and (is_table or not chosen):
                chosen = name, rows, layout
            if is_table:
                break
    if chosen is None:
        return Part(path, None, "empty")
    name, rows, layout = chosen
    how = describe(layout, "workbook", f"sheet {name!r}" + (f" of {len(names)}" if len(names) > 1 else ""))
    return tidy_part(workspace, source, lambda: iter(rows), layout, how)


def matching_sheets(workspace: Workspace, source: Source, path: Path) -> Iterator[tuple[str, Part]]:
    """Each visible sheet that the source's pattern matches, with its name."""
    with _open(path) as workbook:
        visible, skipped = _visible(workbook), set(map(key, source.skip_sheets))
        names = [n for n in visible if fnmatchcase(key(n), key(source.sheet or "")) and key(n) not in skipped]
        if not names:
            message = f"No sheet matches {source.sheet!r}."
            raise DataError(message, hint=f"There are: {', '.join(visible)}.")
        for name in names:
            rows = _rows(workbook, name, source)
            try:
                layout = layout_of(rows, source)
            except DataError as error:
                raise DataError(f"Sheet {name!r}: {error.message}", hint=error.hint) from None
            if layout is None:
                yield name, Part(path, None, "empty")
            else:
                yield name, tidy_part(workspace, source, rows.__iter__, layout, "workbook")


@contextmanager
def _open(path: Path) -> Iterator["CalamineWorkbook"]:
    import python_calamine as calamine

    try:
        # Given a path, calamine would trust the suffix.
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as workbook:
            yield workbook
    except calamine.PasswordError:
        raise DataError(
            "The workbook has a password.", hint="Save a copy without it.", location=path.name
        ) from None
    except calamine.CalamineError as error:
        raise DataError(
            f"Cannot read the workbook: {error}.", hint="Is it complete? Save it again.", location=path.name
        ) from None


def _visible(workbook: "CalamineWorkbook") -> list[str]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    return [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]


def _named(workbook: "CalamineWorkbook", wanted: str) -> str:
    for name in workbook.sheet_names:
        if key(name) == key(wanted):
            return name
    raise DataError(f"There is no sheet {wanted!r}.", hint=suggest(wanted, workbook.sheet_names))


def _rows(workbook: "CalamineWorkbook", name: str, source: Source) -> list[list[str]]:
    """The sheet's cells as text, from its first row. Errors such as #DIV/0! are kept, to be rejected."""
    sheet, merged = _sheet(workbook, name)
    if sheet.start is None:
        return []
    top, left = sheet.start
    rows: list[list[str]] = [[] for _ in range(top)]
    cells = sheet.to_python(preserve_errors=True)
    cells.reverse()
    while cells:  # each row is let go as its text is made
        rows.append([cell if type(cell) is str else _text(cell, source.decimal) for cell in cells.pop()])
    # A label that is merged down a column belongs to each of its rows. An amount is there only once.
    for (first, column), (last, _) in merged:
        at = column - left
        if (
            first >= top
            and first < len(rows)
            and 0 <= at < len(rows[first])
            and kind_of(rows[first][at]) != "number"
        ):
            for row in rows[first + 1 : last + 1]:
                row[at] = rows[first][at]
    return rows


def _sheet(workbook: "CalamineWorkbook", name: str) -> tuple["CalamineSheet", list[_Range]]:
    """The sheet, and its ranges of merged cells."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in .ods
        return workbook.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def _text(cell: object, mark: str | None) -> str:
    """A cell's value as text that reads back as that value."""
    match cell:
        case float():
            if cell.is_integer() and abs(cell) < 2**53:
                return str(int(cell))
            # A spreadsheet shows 15 digits. Any further ones are left over from binary arithmetic.
            return f"{cell:.{FLOAT_DIGITS}g}".replace(".", mark or ".")
        case bool():
            return "true" if cell else "false"
        case dt.datetime():
            return cell.isoformat(" ")
    return str(getattr(cell, "value", cell))
