"""Several sheets of a workbook as one table, for a source whose `sheet` is a pattern.

Each sheet is read as a file of its own would be, with its own title and totals. Its rows are then given
back to their workbook.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from starlode.etl.lineage import ROWS
from starlode.etl.reading.assemble import Request, assemble
from starlode.etl.reading.batch import FILE, ROW, Batch, FileReading
from starlode.etl.reading.cells import is_total_label
from starlode.etl.reading.formats import about_file
from starlode.etl.reading.parts import Part
from starlode.etl.reading.pinned import TEXT, TIMES, Column, Pinned, key
from starlode.etl.reading.sheets import matching_sheets
from starlode.etl.reading.workspace import Workspace
from starlode.warehouse.errors import DataError
from starlode.warehouse.quoting import identifiers, literals
from starlode.warehouse.text import counted

SHEET = "sheet"  # the column that is added
_SHEET_ROWS = 10_000_000  # more than any sheet has, so that 30000017 is row 17 of the third
_SKIP = "To leave it out, add it to the source's `skip_sheets`."


@dataclass(frozen=True)
class _Sheet:
    file: int
    position: int  # among those read from its file, from 1
    name: str
    label: str
    part: Part

    @property
    def columns(self) -> set[str]:
        fields = self.part.scan.fields if self.part.scan else ()
        return {key(field.name) for field in fields if not field.nameless}


def read_stacked(
    workspace: Workspace, request: Request, paths: Sequence[Path], labels: Sequence[str]
) -> Batch:
    sheets = []
    for file, (path, label) in enumerate(zip(paths, labels, strict=True)):
        with about_file(label):
            for position, (name, part) in enumerate(matching_sheets(workspace, request.source, path), 1):
                sheets.append(_Sheet(file, position, name, f"{label}, sheet {name!r}", part))
    _refuse_strangers([sheet for sheet in sheets if sheet.part.scan])
    own = Pinned(tuple(column for column in request.pinned.columns if column.name != SHEET))
    batch = assemble(
        workspace, replace(request, pinned=own), [s.part for s in sheets], [s.label for s in sheets]
    )
    if request.source.repeated_rows != "keep" and any(type_ in TIMES for type_ in batch.columns.values()):
        _refuse_repeats(batch, sheets)
    step = min(_SHEET_ROWS, ROWS // (max(sheet.position for sheet in sheets) + 1))  # to fit in a row's id
    place = (
        f"{_of_sheet([sheet.file for sheet in sheets])} AS {FILE}, "
        f"{ROW} + {_of_sheet([sheet.position * step for sheet in sheets])} AS {ROW}"
    )
    added = [] if SHEET in map(key, request.source.drop) else [Column(SHEET, TEXT)]
    names = [f"{_of_sheet([sheet.name for sheet in sheets])} AS {column.name}" for column in added]
    files = []
    for file in range(len(paths)):
        read = [found for sheet, found in zip(sheets, batch.files, strict=True) if sheet.file == file]
        rows, rejected = sum(each.rows for each in read), sum(each.rejected for each in read)
        files.append(FileReading(rows, rejected, f"workbook, {counted(len(read), 'sheet')}"))
    return replace(
        batch,
        relation=workspace.view(
            f"SELECT {', '.join([*names, identifiers(batch.columns), place])} FROM {batch.relation}"
        ),
        rejects=workspace.view(f'SELECT {place}, "column", value, reason FROM {batch.rejects}'),
        pinned=Pinned((*added, *batch.pinned.columns)),
        files=tuple(files),
    )


def _of_sheet(values: Sequence[object]) -> str:
    """SQL for the one of `values` that stands at the position of a row's sheet."""
    return f"[{literals(values)}][{FILE} + 1]"


def _refuse_strangers(sheets: Sequence[_Sheet]) -> None:
    for sheet in sheets:
        if is_total_label(sheet.name):
            raise DataError("This sheet is named as a total of the others.", hint=_SKIP, location=sheet.label)
        if SHEET in sheet.columns:
            message = f"The column {SHEET!r} is needed for the names of the sheets."
            raise DataError(message, hint="Give it another name.", location=sheet.label)
        if 2 * len(sheet.columns & sheets[0].columns) < len(sheets[0].columns):
            message = f"This sheet does not have the columns of the sheet {sheets[0].name!r}."
            raise DataError(message, hint=_SKIP, location=sheet.label)


def _refuse_repeats(batch: Batch, sheets: Sequence[_Sheet]) -> None:
    """A copy of a month, or a quarter put together from three, would count its rows twice."""
    workbook = _of_sheet([sheet.file for sheet in sheets])  # a load compares whole files by its own rules
    first = f"min({FILE}) OVER (PARTITION BY {workbook}, {identifiers(batch.columns)})"
    if repeats := batch.workspace.rows(
        f"SELECT own, min(first) FROM (SELECT {FILE} AS own, {first} AS first FROM {batch.relation}) "
        "GROUP BY own HAVING 2 * count(*) FILTER (first < own) > count(*) ORDER BY own"
    ):
        later, earlier = repeats[0]
        raise DataError(
            f"Most rows of this sheet are also in earlier ones, such as {sheets[earlier].name!r}.",
            hint=f"{_SKIP} If they do count again, set `repeated_rows: keep`.",
            location=sheets[later].label,
        )
