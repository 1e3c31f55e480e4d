"""Files to mine: a table as people save it, or one basket or sequence a line."""

import csv
import re
import weakref
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starlode.etl.reading import is_table_file, read_table
from starlode.etl.reading.ambiguity import AmbiguityError
from starlode.etl.reading.unpack import COMPRESSED, as_utf8, plain_suffix, unpack
from starlode.etl.reading.workspace import Workspace
from starlode.mining.inputs.lines import Query
from starlode.mining.inputs.shapes import ITEM, Shaped
from starlode.mining.inputs.table import TableSource
from starlode.warehouse.connection import connect
from starlode.warehouse.errors import DataError, UsageError
from starlode.warehouse.quoting import identifiers

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_WHOLE_NUMBER = r"^(0|[1-9]\d{0,17})$"
_FLAG = r"(?i)^\s*([01](\.0)?|true|false)?\s*$"
_END_OF_EVENT, _END_OF_SEQUENCE = "-1", "-2"  # in SPMF's format


def read_table_file(path: Path) -> TableSource:
    connection = connect()
    try:
        batch = read_table(connection, path.expanduser())
    except AmbiguityError as error:
        hint = f"Write dates like 2024-12-31 and numbers like 1234.5, or load it with `{error.setting}` set."
        raise DataError(error.message, hint=hint, location=error.location) from None
    query = Query(connection, f"SELECT {identifiers(batch.columns)} FROM {batch.relation}")
    weakref.finalize(connection, batch.close)
    return TableSource(query, tuple(batch.notes))


def is_text_file(path: Path) -> bool:
    return plain_suffix(path) in (".csv", ".tsv", ".tab", ".psv", ".txt") or not is_table_file(path)


def read_lists_file(path: Path) -> Shaped | None:
    """Each line that is not empty is a list of items, parted by a separator or else by spaces.

    None if the file is rather a table of flags, with a column for each item.
    """
    lines = pc.utf8_trim_whitespace(pa.array(re.split(r"\r\n|\r|\n", _read_text(path)), pa.large_string()))
    filled = np.flatnonzero(np.asarray(pc.match_substring_regex(lines, r"[^\t;,| ]")))
    if not len(filled):
        raise DataError("The file is empty.", location=str(path))
    lines = lines.take(filled)
    # Commas inside the names of a file with semicolons are in fewer of its lines.
    separator = max(_SEPARATORS, key=lambda mark: pc.sum(pc.match_substring(lines, mark)).as_py())
    if pc.any(pc.match_substring(lines, separator)).as_py():
        lists, parted_by = _split(lines, separator, path), _SEPARATORS[separator]
    else:
        lists, parted_by = pc.utf8_split_whitespace(lines), "spaces"
    if names := _header(lists):
        if parted_by != "spaces" and _holds_flags(lists[1:]):
            return None
        raise UsageError(
            f"{path.name} looks like a table with a header.",
            hint=f"Name its columns with --item and --basket: {', '.join(names)}. "
            "Or, if each row lists the items of one basket, remove the header.",
        )

    items = pc.utf8_trim_whitespace(pc.list_flatten(lists))
    numbers = np.repeat(filled + 1, np.asarray(pc.list_value_length(lists)))
    is_item = np.asarray(pc.not_equal(items, ""))
    events = np.cumsum(is_item)
    if pc.all(pc.ends_with(lines, f" {_END_OF_SEQUENCE}")).as_py():
        events = np.cumsum(np.asarray(pc.equal(items, _END_OF_EVENT)))
        is_item = ~np.asarray(pc.is_in(items, pa.array([_END_OF_EVENT, _END_OF_SEQUENCE], items.type)))
    items = items.filter(is_item)
    if pc.all(pc.match_substring_regex(pc.unique(items), _WHOLE_NUMBER)).as_py():
        items = items.cast(pa.int64())
    table = pa.table({"line": numbers[is_item], "event": events[is_item], ITEM: items})
    note = f"Read each of the {len(lines):,} lines of {path.name} as a list of items parted by {parted_by}."
    return Shaped(TableSource(table, (note,)), ["line"], [ITEM], "event")


def _read_text(path: Path) -> str:
    try:
        with connect() as connection, closing(Workspace(connection)) as workspace:
            plain = path.expanduser()
            if plain.suffix.lower() in COMPRESSED:
                plain = unpack(plain, workspace)
            return as_utf8(plain, None, workspace).path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"Cannot read the file: {error.strerror}.", location=str(path)) from None
    except DataError as error:
        raise DataError(error.message, hint=error.hint, location=str(path)) from None


def _split(lines: pa.Array, separator: str, path: Path) -> pa.Array:
    if not pc.any(pc.match_substring(lines, '"')).as_py():
        return pc.split_pattern(lines, separator)
    try:
        rows = [
            next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines.to_pylist()
        ]
    except csv.Error as error:
        raise DataError(f"Cannot read a line: {error}.", location=str(path)) from None
    return pa.array(rows, pa.list_(pa.large_string()))


def _header(lists: pa.Array) -> list[str]:
    """The names of the columns, if the rows have one length and the words of the first stand nowhere else."""
    lengths, header = np.asarray(pc.list_value_length(lists)), lists[0].values
    is_regular = len(lists) > 2 and lengths[0] > 1 and np.mean(lengths == lengths[0]) > 0.95
    if not is_regular or pc.any(pc.match_substring_regex(header, r"^[\d.\s-]+$")).as_py():
        return []
    names = header.filter(pc.not_equal(header, ""))
    is_header = len(names) > 1 and not pc.any(pc.is_in(pc.list_flatten(lists[1:]), names)).as_py()
    return list(names.to_pylist()) if is_header else []


def _holds_flags(rows: pa.Array) -> bool:
    return bool(pc.all(pc.match_substring_regex(pc.unique(pc.list_flatten(rows)), _FLAG)).as_py())
