"""Which reader each file gets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from starlode.etl.reading.delimited import DelimitedFiles
from starlode.etl.reading.json_files import json_parts
from starlode.etl.reading.parquet import parquet_parts
from starlode.etl.reading.parts import Part
from starlode.etl.reading.sheets import sheet_part
from starlode.etl.reading.unpack import COMPRESSED, plain_suffix, unpack
from starlode.etl.reading.workspace import Workspace
from starlode.warehouse.errors import DataError
from starlode.warehouse.model.sources import Source

_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt"), "delimited"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}
# What a file starts with outweighs its name: many an .xls export is text, and some .csv are workbooks.
_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}
_FOREIGN = {
    b"%PDF": "a PDF document",
    b"sqlite format 3": "a SQLite database",
    b"<?xml": "XML",
    b"<html": "a web page",
    b"<!doctype": "a web page",
    b"<table": "a web page",
}


def is_table_file(path: Path) -> bool:
    """Whether the file's name is that of a format which can be read."""
    return plain_suffix(path) in _FORMATS or path.suffix.lower() == ".zip"


def is_parquet(path: Path) -> bool:
    """False also for a file that cannot be read, which `prepare` reports."""
    with suppress(OSError, DataError):
        return _format_of(path) == "parquet"
    return False


def prepare(
    workspace: Workspace, source: Source, paths: Sequence[Path], labels: Sequence[str], *, wary: bool
) -> list[Part]:
    """A part for each of `paths`. With `wary`, each delimited file is tried before it is read in place."""
    delimited = DelimitedFiles(workspace, source, wary=wary)
    parts: dict[int, Part] = {}
    together: dict[str, dict[int, Path]] = {"parquet": {}, "json": {}}
    for index, (path, label) in enumerate(zip(paths, labels, strict=True)):
        with about_file(label):
            plain = unpack(path, workspace) if path.suffix.lower() in COMPRESSED else path
            match _format_of(plain):
                case "workbook":
                    parts[index] = sheet_part(workspace, source, plain)
                case "delimited":
                    parts[index] = delimited.part(plain)
                case other:
                    together[other][index] = plain
    parts |= parquet_parts(workspace, together["parquet"], labels)
    parts |= json_parts(workspace, source, together["json"], labels)
    return [parts[index] for index in range(len(paths))]


def _format_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(64)
    if signed := _SIGNATURES.get(start[:4]):
        return signed
    text = start.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    for signature, what in _FOREIGN.items():
        if text.startswith(signature.lower()):
            hint = (
                "Read a database with `url: sqlite:///FILE`." if "SQL" in what else "Save it as CSV or .xlsx."
            )
            raise DataError(f"This is {what}, not a table.", hint=hint)
    named = _FORMATS.get(path.suffix.lower())
    if named == "parquet" or (not start and named == "workbook"):
        raise DataError("The file is empty or damaged.", hint="Export it again.")
    return "json" if named == "json" or (named is None and text.startswith((b"{", b"[{"))) else "delimited"


@contextmanager
def about_file(label: str) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise DataError(f"Cannot read the file: {error.strerror}.", location=label) from None
    except DataError as error:
        raise DataError(error.message, hint=error.hint, location=label) from None
