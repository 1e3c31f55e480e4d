"""From a source's `path` to its files."""

import glob
import os
from pathlib import Path

from starlode.etl.reading.formats import is_table_file
from starlode.warehouse.errors import DataError, suggest
from starlode.warehouse.model.variables import expand


def find_files(pattern: str, folder: Path) -> list[Path]:
    """The file that `pattern` names, the tables in that folder, or else what it matches as a glob."""
    exact = _absolute(expand(pattern), folder)
    if exact.is_file():
        return [exact]
    if exact.is_dir():
        found = [path for path in exact.iterdir() if is_table_file(path)]
    else:
        # A variable most often holds a folder, whose brackets are no pattern, but it may hold a glob.
        found = _matches(expand(pattern, glob.escape), folder) or _matches(expand(pattern), folder)
    # Editors and spreadsheets keep hidden lock files beside an open document.
    return sorted(
        (path for path in found if not path.name.startswith((".", "~$")) and path.is_file()), key=str
    )


def no_files(pattern: str, folder: Path) -> DataError:
    path = _absolute(expand(pattern), folder)
    if path.is_dir():
        return DataError(f"The folder {pattern} holds no table.", hint="Name its files with a pattern: *.csv")
    if not path.parent.is_dir() and not glob.has_magic(str(path.parent)):
        return DataError(f"No file matches {pattern}.", hint=f"There is no folder {path.parent}.")
    near = sorted(os.listdir(path.parent)) if os.access(path.parent, os.R_OK) else []  # noqa: PTH208
    hint = f"Looked in {path.parent}." + (f" {suggest(path.name, near)}" if near else "")
    return DataError(f"No file matches {pattern}.", hint=hint)


def _absolute(text: str, folder: Path) -> Path:
    return Path(os.path.abspath(folder / os.path.expanduser(text)))  # noqa: PTH100, PTH111 (links stay)


def _matches(pattern: str, folder: Path) -> list[Path]:
    names = glob.glob(os.path.expanduser(pattern), root_dir=folder, recursive=True)  # noqa: PTH111, PTH207
    return list({_absolute(os.path.join(".", name), folder) for name in names})  # noqa: PTH118
