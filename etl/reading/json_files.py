"""JSON and JSON Lines. Values are read as text, so that their types are decided as a CSV file's are."""

import json
import re
import shutil
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb

from starlode.etl.reading.grids import MAX_COLUMNS
from starlode.etl.reading.parts import Field, Part, Scan, distinct_names
from starlode.etl.reading.pinned import key
from starlode.etl.reading.unpack import as_utf8
from starlode.etl.reading.workspace import Workspace
from starlode.warehouse.connection import reason
from starlode.warehouse.errors import DataError
from starlode.warehouse.model.sources import Source
from starlode.warehouse.quoting import file_pattern, literal

MAX_WRAPPER_BYTES = 256 << 20
_MAX_DEPTH = 8  # deeper objects, like all arrays, are kept as JSON text
_FIRST_RECORDS = 50
_MAX_PATTERN = 20_000  # a much longer expression outgrows RE2's automaton, and is then slow
_SCALAR = r'(?:"(?:[^"\\]|\\.)*"|[^"{}\[\],]+)'
_OPTIONS = "format = 'auto', hive_partitioning = false"
_FORM = "A table in JSON is an array of objects, or one object on each line."

_Keys = tuple[str, ...]  # those that lead to a value


def json_parts(
    workspace: Workspace, source: Source, paths: Mapping[int, Path], labels: Sequence[str]
) -> dict[int, Part]:
    """The files share their columns: a record may leave out any key, and so may all those of one file."""
    records: dict[int, Path] = {}
    hows: dict[int, str] = {}
    for index, path in paths.items():
        try:
            records[index], hows[index] = _records(workspace, as_utf8(path, source.encoding, workspace).path)
        except DataError as error:
            raise DataError(error.message, hint=error.hint, location=labels[index]) from None
    if not records:
        return {}
    try:
        structure = _structure(workspace, list(records.values()))
    except DataError:
        for index, path in records.items():
            try:
                _structure(workspace, [path])
            except DataError as error:
                message = error.message.replace(f' in file "{path}"', "")
                raise DataError(message, hint=error.hint, location=labels[index]) from None
        raise
    if not structure:
        return {index: Part(path, None, "empty") for index, path in records.items()}
    texts = workspace.rows(f"{_objects(list(records.values()))} LIMIT {_FIRST_RECORDS}")
    first = [dict(_leaves(json.loads(text, parse_int=str, parse_float=str), ())) for (text,) in texts]
    columns = _columns(structure, first)
    scan = _scan(columns, first)
    head = [[str(record.get(spellings[0]) or "") for spellings in columns] for record in first]
    return {index: Part(path, scan, hows[index], head=head) for index, path in records.items()}


def _records(workspace: Workspace, path: Path) -> tuple[Path, str]:
    """A file of nothing but the records, and how it was read."""
    with path.open("rb") as file:
        start = len(BOM_UTF8) if file.read(len(BOM_UTF8)) == BOM_UTF8 else 0
        file.seek(start)
        may_wrap = path.suffix.lower() == ".json" and file.read(4_096).lstrip().startswith(b"{")
        file.seek(start)
        if may_wrap and path.stat().st_size <= MAX_WRAPPER_BYTES and (wrapped := _unwrap(file.read())):
            name, rows = wrapped
            (copy := workspace.file(".json")).write_text(json.dumps(rows), encoding="utf-8")
            return copy, f"JSON, the rows under {name!r}"
        if start:
            file.seek(start)
            with (path := workspace.file(".json")).open("wb") as unmarked:
                shutil.copyfileobj(file, unmarked)
    return path, "JSON"


def _unwrap(text: bytes) -> tuple[str, list[Any]] | None:
    """If the text is one object around its rows, as in {"orders": [...]}: their key, and the rows."""
    try:
        document = json.loads(text, parse_float=str)
    except (ValueError, RecursionError):
        return None  # several objects, or a fault that DuckDB will describe
    lists = {name: rows for name, rows in document.items() if isinstance(rows, list)}
    tables = {name: rows for name, rows in lists.items() if rows and isinstance(rows[0], dict)}
    if len(tables) > 1:
        message = f"The file holds several tables: {', '.join(tables)}."
        raise DataError(message, hint="Save each in its own file.")
    if tables or list(lists.values()) == [[]]:
        return next(iter((tables or lists).items()))
    return None


def _structure(workspace: Workspace, paths: Sequence[Path]) -> dict[str, Any]:
    """The keys of all records. DuckDB is slow to merge them, so it skips records that are like the first."""
    records = _objects(paths)
    try:
        first = workspace.table(f"{records} LIMIT {_FIRST_RECORDS}")
        usual = _pattern(_merged(workspace, first))
        if len(usual) <= _MAX_PATTERN:
            records = f"FROM {first} UNION ALL {records} WHERE NOT regexp_full_match(json, {literal(usual)})"
        return _merged(workspace, f"({records})")
    except duckdb.InvalidInputException as error:
        raise DataError(reason(error).partition(" Try ")[0], hint=_FORM) from None


def _pattern(structure: Any, depth: int = 0) -> str:
    """An expression for JSON values that add nothing to a `structure`, whatever else is merged into it."""
    if structure in ("NULL", "JSON") or depth > _MAX_DEPTH:
        return "null"
    if isinstance(structure, dict):
        pairs = (
            rf"{re.escape(json.dumps(name, ensure_ascii=False))}\s*:\s*(?:{_pattern(inner, depth + 1)}|null)"
            for name, inner in structure.items()
        )
        return rf"\{{(?:\s*(?:{'|'.join(pairs)})\s*,?)*\s*\}}"
    return rf"\[(?:\s*{_SCALAR}\s*,?)*\]" if isinstance(structure, list) else _SCALAR


def _merged(workspace: Workspace, records: str) -> dict[str, Any]:
    text, others = workspace.row(
        f"SELECT json_group_structure(json), count(*) FILTER (NOT starts_with(json, '{{')) FROM {records}"
    )
    if others:
        raise DataError("The JSON holds values that are not objects.", hint=_FORM)
    try:
        structure = json.loads(text or "{}")
    except RecursionError:
        raise DataError("The JSON is nested too deeply.", hint=_FORM) from None
    return structure if isinstance(structure, dict) else {}


def _objects(paths: Sequence[Path]) -> str:
    return f"FROM read_json_objects({literal([file_pattern(path) for path in paths])}, {_OPTIONS})"


def _columns(structure: dict[str, Any], first: Sequence[Mapping[_Keys, Any]]) -> list[list[_Keys]]:
    """For each column, its keys in every letter case that they have.

    Columns are ordered as in the `first` records, then by name: DuckDB's own order varies from run to run.
    """
    ranks = {
        leaf: rank for rank, leaf in enumerate(dict.fromkeys(leaf for record in first for leaf in record))
    }
    columns: dict[str, list[_Keys]] = {}
    for leaf in sorted(dict(_leaves(structure, ())), key=lambda leaf: (ranks.get(leaf, len(ranks)), leaf)):
        columns.setdefault(key(".".join(leaf)), []).append(leaf)
    if len(columns) > MAX_COLUMNS:
        raise DataError(f"A table may have at most {MAX_COLUMNS:,} columns.", hint=_FORM)
    return list(columns.values())


def _scan(columns: Sequence[Sequence[_Keys]], first: Sequence[Mapping[_Keys, Any]]) -> Scan:
    """Each record is parsed once, into a list of its values."""
    pointers: list[str] = []
    fields = []
    for name, spellings in zip(
        distinct_names(".".join(leaves[0]) for leaves in columns), columns, strict=True
    ):
        values = [f"_values[{at}]" for at, _ in enumerate(spellings, len(pointers) + 1)]
        pointers += map(_pointer, spellings)
        filled = sum(record.get(leaf) not in (None, {}) for record in first for leaf in spellings)
        fields.append(Field(name, f"nullif(coalesce({', '.join(values)}), '')", rare=2 * filled < len(first)))
    shared = f"json_extract_string(json, {literal(pointers)}) AS _values"
    return Scan("read_json_objects", _OPTIONS, tuple(fields), shared)


def _pointer(leaf: _Keys) -> str:
    """As RFC 6901 writes it."""
    return "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in leaf)


def _leaves(record: dict[str, Any], above: _Keys) -> Iterator[tuple[_Keys, Any]]:
    for name, value in record.items():
        if isinstance(value, dict) and value and len(above) < _MAX_DEPTH:
            yield from _leaves(value, (*above, name))
        else:
            yield (*above, name), value
