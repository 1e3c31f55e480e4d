"""From paths to tables: a series of exports is one table, and so is a series of sheets."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.document import Block
from starlode.etl.drafting.inputs import Input
from starlode.etl.drafting.names import terms, words
from starlode.etl.drafting.sheets import sheet_series
from starlode.etl.reading import sheet_names
from starlode.etl.reading.locate import find_files, no_files
from starlode.warehouse.model.model import MODEL_FILE
from starlode.warehouse.model.variables import VARIABLE

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e|notice|changelog|copying|notes?)\b", re.IGNORECASE)
_COMPARED = 6  # files of a series whose columns are compared; the read checks all

ColumnsOf = Callable[[Path, str | None], frozenset[str]]  # of a file, or of one of its sheets


def file_inputs(
    arguments: Sequence[str], project: Path, columns_of: ColumnsOf, *, stack: bool
) -> Iterator[Input]:
    """A pattern is one table if its files have the same columns. Other files are grouped by name too."""
    tables = partial(_sheets, columns_of=columns_of if stack else None)
    loose: dict[Path, bool] = {}
    for argument in arguments:
        is_folder = os.path.isdir(place := Path(argument).expanduser())  # noqa: PTH112 (never raises)
        paths = find_files(argument, Path.cwd()) + (_in_subfolders(place) if is_folder else [])
        if not paths:
            raise no_files(argument, Path.cwd())
        is_pattern = glob.has_magic(argument) and not os.path.lexists(place)
        if VARIABLE.search(argument) and _alike(paths, columns_of):
            yield from tables(_title(paths), argument, paths, optional=False)
        elif is_pattern and _alike(paths, columns_of):
            pattern = relative_path(place.absolute(), project)
            yield from tables(_title(paths), pattern, paths, optional=False)
        else:
            loose |= {
                path: is_folder for path in paths if not (is_folder and _ABOUT_THE_DATA.match(path.name))
            }
    series = defaultdict(list)
    for path in loose:
        series[path.parent, path.suffix.lower(), _undated(path)].append(path)
    for paths in series.values():
        if len(paths) > 1 and _alike(paths, columns_of) and (series_pattern := _pattern(paths, project)):
            yield from tables(_title(paths), series_pattern, paths, optional=False)
        else:
            for path in paths:
                title = _stem(path) if len(paths) > 1 else _title([path])
                yield from tables(title, relative_path(path, project), [path], optional=loose[path])


def _in_subfolders(folder: Path) -> list[Path]:
    """The tables one level down, apart from those of a warehouse."""
    is_project = (folder / MODEL_FILE).exists()
    return [
        path
        for inner in sorted(folder.glob("[!._]*/"))
        if not (is_project and inner.name == "store") and os.access(inner, os.R_OK)
        for path in find_files(str(inner), Path.cwd())
    ]


def _sheets(
    title: str, path: str, files: Sequence[Path], *, optional: bool, columns_of: ColumnsOf | None
) -> Iterator[Input]:
    """Without `columns_of`, each sheet stays a table of its own."""
    is_workbook = files[0].suffix.lower() in _WORKBOOKS and not _is_text(files[0])
    sheets = sheet_names(files[0]) if is_workbook else []
    if len(sheets) < 2:
        yield Input(title, Block(path=path), tuple(files), is_optional=optional)
        return
    stacked: list[str] = []
    for series in sheet_series(sheets) if columns_of else ():
        if columns_of and _nearly_equal([columns_of(files[0], sheet) for sheet in series.sheets]):
            settings = Block(path=path)
            settings.put("sheet", series.pattern, "A sheet for each period. One that is added is read too.")
            settings.put("skip_sheets", series.others)
            yield Input(series.title or title, settings, tuple(files), is_optional=optional)
            stacked += series.sheets
    for sheet in (sheet for sheet in sheets if sheet not in stacked):
        is_named = any(term.rstrip("0123456789") not in known.TABLE_NOISE for term in terms(sheet))
        name = sheet if is_named and not sheet.isdigit() else f"{title} {sheet}"
        yield Input(name, Block(path=path, sheet=sheet), tuple(files), is_optional=True)


def _is_text(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) not in (b"PK", b"\xd0\xcf")


def _alike(paths: Sequence[Path], columns_of: ColumnsOf) -> bool:
    """Whether the files have nearly the same columns, as exports do when one is added."""
    if len(paths) == 1:
        return True
    chosen = {*paths[:: len(paths) // _COMPARED + 1], paths[-1]}
    return _nearly_equal([columns_of(path, None) for path in chosen])


def _nearly_equal(tables: Sequence[frozenset[str]]) -> bool:
    found = [columns for columns in tables if columns]
    return bool(found) and len(frozenset.intersection(*found)) >= 0.8 * len(frozenset.union(*found))


def _stem(path: Path) -> str:
    return re.sub(r"(\.[A-Za-z][A-Za-z0-9]{1,6}){1,2}$", "", path.name)


def _undated(path: Path) -> tuple[str, ...]:
    """The words of a file's name, without those that tell one export of a series from the next."""
    bare = (word.strip("0123456789") for word in words(_stem(path)))
    periods = (*known.MONTH_NAMES, known.SERIAL)
    return tuple(word for word in bare if word and not any(terms(word)[0] in kind for kind in periods))


def _title(paths: Sequence[Path]) -> str:
    shared = [word for word in _undated(paths[0]) if all(word in _undated(path) for path in paths)]
    if len(paths) == 1 and shared:
        shared = [word for word in words(_stem(paths[0])) if not word.isdigit()]
    return " ".join(shared) or Path(os.path.commonpath([path.parent for path in paths])).name


def _pattern(paths: Sequence[Path], project: Path) -> str | None:
    """A pattern for these files and no others, as wide as can be, so that it takes in the next export."""
    names = [path.name for path in paths]
    start = os.path.commonprefix(names)  # noqa: RUF071 (letters are meant)
    end = os.path.commonprefix([name[len(start) :][::-1] for name in names])[::-1]  # noqa: RUF071
    whole_start = re.sub(r"(\d.*|(?<![^\W_])[^\W\d_]{1,2})$", "", start)
    whole_end = (
        re.sub(r"^[^.]*\d", "", end) if re.match(r"\d|.*\d.*\.", end) else re.sub(r"^[^\W_]+", "", end)
    )
    for before, middle, after in (
        (whole_start, "*", whole_end),
        (whole_start, "[0-9]*", whole_end),
        (start, "*", end),
    ):
        pattern = glob.escape(before) + middle + glob.escape(after)
        if set(find_files(pattern, paths[0].parent)) == set(paths):
            return str(Path(glob.escape(relative_path(paths[0].parent, project)), pattern).as_posix())
    return None


def relative_path(path: Path, project: Path) -> str:
    """A path in or beside the project moves with it. One further off does not."""
    relative = Path(os.path.relpath(path, project)) if path.anchor == project.anchor else path
    return (path if relative.parts[:2] == ("..", "..") else relative).as_posix()
