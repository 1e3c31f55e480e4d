"""Choosing a result's writer: by a format's name for a stream, or by its suffix for a file."""

import shutil
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import get_args

from starlode.warehouse.connection import reading
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.files import check_target, temporary_file, writing
from starlode.warehouse.results import flat
from starlode.warehouse.results.grid import lay_out
from starlode.warehouse.results.result import Result, TextFormat
from starlode.warehouse.results.terminal import markdown_lines, table_lines

_FORMATS = {
    ".csv": "csv",
    ".json": "json",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".html": "html",
    ".md": "markdown",
}
_LINES_PER_CHUNK = 4096
_CHUNK_BYTES = 1 << 20
_DEFUSED = (
    "Text that a spreadsheet would run as a formula has an apostrophe before it. "
    "For exact text, redirect --format csv to a file, or write .parquet."
)


def text_chunks(result: Result, format: str) -> Iterator[bytes]:
    """The whole result in UTF-8, in pieces of whole characters. None comes until the query has succeeded."""
    if format not in get_args(TextFormat):
        raise UsageError(f"There is no format {format!r}.", hint=suggest(format, get_args(TextFormat)))
    if format in ("table", "markdown"):
        grid = lay_out(result)
        yield from line_chunks(table_lines(grid) if format == "table" else markdown_lines(grid))
        return
    with temporary_file() as scratch:
        with reading():
            if format == "json":
                flat.write_json_lines(result, scratch)
            else:
                flat.write_csv(result, scratch)
        yield from _json_array(_file_chunks(scratch)) if format == "json" else _file_chunks(scratch)


def line_chunks(lines: Iterable[str]) -> Iterator[bytes]:
    lines = iter(lines)
    while run := list(islice(lines, _LINES_PER_CHUNK)):
        yield "\n".join([*run, ""]).encode(errors="backslashreplace")


def write_file(result: Result, path: Path, format: TextFormat | None) -> list[str]:
    """See `Result.write`."""
    chosen = file_format(path, format)
    with writing(path) as unfinished:
        return _write(result, unfinished, chosen, title=path.stem)


def file_format(path: Path, format: TextFormat | None) -> str:
    """The format in which `path` is to be written, or an error if it cannot be."""
    by_suffix = _FORMATS.get(path.suffix.lower())
    if format and by_suffix and format != by_suffix:
        raise UsageError(f"{path} would not hold the format {format}.", hint="Leave out --format.")
    if (chosen := by_suffix or format) is None:
        raise UsageError(
            f"The format of {path} is not known.", hint=f"End its name with {', '.join(_FORMATS)}."
        )
    check_target(path)
    return chosen


def _write(result: Result, path: Path, format: str, title: str) -> list[str]:
    if format in ("csv", "parquet"):
        with temporary_file() as scratch, reading():
            if format == "parquet":
                flat.write_parquet(result, scratch)
            defused = format == "csv" and flat.write_csv(result, scratch, defuse=True)
            shutil.move(scratch, path)
        return [_DEFUSED] if defused else []
    if format == "xlsx":
        from starlode.warehouse.results.workbook import write_workbook

        return write_workbook(path, {"Result": result})
    if format == "html":
        from starlode.warehouse.results.page import page_lines

        chunks = line_chunks(page_lines(title, {"": result}))
    else:
        chunks = text_chunks(result, format)
    with path.open("wb") as file:
        file.writelines(chunks)
    return []


def _file_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while lines := file.read(_CHUNK_BYTES) + file.readline():
            yield lines


def _json_array(objects: Iterable[bytes]) -> Iterator[bytes]:
    before = b"[\n"
    for lines in objects:
        yield before + lines[:-1].replace(b"\n", b",\n")
        before = b",\n"
    yield b"\n]\n" if before == b",\n" else b"[]\n"
