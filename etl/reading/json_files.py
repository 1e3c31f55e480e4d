"""JSON and JSON Lines. Values are read as text, so that their types are decided as a CSV file's are."""

import json
import shutil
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

MAX_OBJECT_BYTES = 256 << 20
_MAX_DEPTH = 8  # deeper objects, like all arrays, are kept as JSON text
_FIRST_RECORDS = 50
_OPTIONS = "format = 'auto', hive_partitioning = false"
_FORM = "A table in JSON is an array of objects, or one object on each line."

_Keys = tuple[str, ...]  # those that lead to a value


def json_parts(
    workspace: Workspace, source: Source, paths: Mapping[int, Path], labels: Sequence[str]
) -> dict[int, Part]:
    """The files share their columns: a record may leave out any key, and so may all those of one file."""
    parts: dict[int, Part] = {}
    records: dict[int, Path] = {}
    for index, path in paths.items():
        try:
            records[index] = _records(workspace, as_utf8(path, source.encoding, workspace).path)
        except DataError as error:
            raise DataError(error.message, hint=error.hint, location=labels[index]) from None
    if not records:
        return parts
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
    scan = _scan(_in_order(workspace, list(records.values()), structure)) if structure else None
    return {index: Part(path, scan, "JSON") for index, path in records.items()}


def _records(workspace: Workspace, path: Path) -> Path:
    """The file, or if it is one object around its rows ({"orders": [...]}), a copy of only those."""
    with path.open("rb") as file:
        start = file.read(4_096)
        has_mark = start.startswith(b"\xef\xbb\xbf")
        file.seek(3 if has_mark else 0)
        is_object = start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{")
        if is_object and path.suffix.lower() == ".json" and path.stat().st_size <= MAX_OBJECT_BYTES:
            rows = _wrapped_rows(file.read())
            if rows is not None:
                (copy := workspace.file(".json")).write_text(json.dumps(rows), encoding="utf-8")
                return copy
            file.seek(3 if has_mark else 0)
        if has_mark:
            with (copy := workspace.file(".json")).open("wb") as unmarked:
                shutil.copyfileobj(file, unmarked)
            return copy
    return path


def _wrapped_rows(text: bytes) -> list[Any] | None:
    try:
        document = json.loads(text, parse_float=str)
    except (ValueError, RecursionError):
        return None  # several objects, or a fault that DuckDB will describe
    lists = {name: rows for name, rows in document.items() if isinstance(rows, list)}
    tables = {name: rows for name, rows in lists.items() if rows and isinstance(rows[0], dict)}
    if len(tables) > 1:
        raise DataError(
            f"The file holds several tables: {', '.join(tables)}.", hint="Save each in its own file."
        )
    if tables or (lists and not any(lists.values()) and len(lists) == 1):
        return next(iter((tables or lists).values()))
    return None


def _structure(workspace: Workspace, paths: Sequence[Path]) -> dict[str, Any]:
    try:
        text, others = workspace.row(
            "SELECT json_group_structure(json), count(*) FILTER (NOT starts_with(json, '{'))"
            f" {_objects(paths)}"
        )
    except duckdb.InvalidInputException as error:
        raise DataError(reason(error).partition(" Try ")[0], hint=_FORM) from None
    if others:
        raise DataError("The JSON holds values that are not objects.", hint=_FORM)
    try:
        structure = json.loads(text or "{}")
    except RecursionError:
        raise DataError("The JSON is nested too deeply.", hint=_FORM) from None
    return structure if isinstance(structure, dict) else {}


def _in_order(workspace: Workspace, paths: Sequence[Path], structure: dict[str, Any]) -> list[_Keys]:
    """The columns as the first records have them, then the others by name. DuckDB's order varies by run."""
    first = workspace.rows(f"{_objects(paths)} LIMIT {_FIRST_RECORDS}")
    seen = dict.fromkeys(leaf for (text,) in first for leaf in _leaves(json.loads(text), ()))
    ranks = {leaf: rank for rank, leaf in enumerate(seen)}
    return sorted(_leaves(structure, ()), key=lambda leaf: (ranks.get(leaf, len(ranks)), leaf))


def _objects(paths: Sequence[Path]) -> str:
    return f"FROM read_json_objects({literal([file_pattern(path) for path in paths])}, {_OPTIONS})"


def _scan(leaves: Sequence[_Keys]) -> Scan:
    if len(leaves) > MAX_COLUMNS:
        raise DataError(f"A table may have at most {MAX_COLUMNS:,} columns.", hint=_FORM)
    # Keys that differ only in case are one column.
    positions: dict[str, list[int]] = {}
    for position, leaf in enumerate(leaves, 1):
        positions.setdefault(key(".".join(leaf)), []).append(position)
    pointers = ["".join("/" + step.replace("~", "~0").replace("/", "~1") for step in leaf) for leaf in leaves]
    values = f"json_extract_string(json, {literal(pointers)})"
    names = distinct_names(".".join(leaves[found[0] - 1]) for found in positions.values())
    fields = tuple(
        Field(name, f"nullif(coalesce({', '.join(f'_values[{at}]' for at in found)}), '')")
        for name, found in zip(names, positions.values(), strict=True)
    )
    return Scan(
        "read_json_objects",
        _OPTIONS,
        fields,
        shared=f"{values} AS _values",
    )


def _leaves(structure: dict[str, Any], above: _Keys) -> Iterator[_Keys]:
    for name, value in structure.items():
        if isinstance(value, dict) and value and len(above) < _MAX_DEPTH:
            yield from _leaves(value, (*above, name))
        else:
            yield (*above, name)
