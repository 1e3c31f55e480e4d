"""One file, made ready for DuckDB to scan."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from starlode.etl.reading.batch import FILE, ROW
from starlode.etl.reading.pinned import key

_LINEAGE = (FILE, ROW, "_id", "_load")  # the names that a load adds to every row


@dataclass(frozen=True)
class Field:
    name: str
    sql: str
    type: str | None = None  # None for text that may stand for values of any type
    nameless: bool = False  # such a column is left out unless it holds something
    exact: bool = False  # a database's decimals, which stay exact however they travel
    rare: bool = False  # a key that most JSON records leave out, so that a whole file may


@dataclass(frozen=True)
class Grid:
    """How a delimited file is laid out."""

    width: int
    delimiter: str
    quote: str
    rows_above: int


@dataclass(frozen=True)
class Scan:
    """A call of a table function. Files with equal scans are read in one statement."""

    function: str
    options: str
    fields: tuple[Field, ...]
    shared: str = "*"  # what the fields select from, computed once for a row
    alias: str = ""  # names the columns by position
    schema: str = ""  # as the files store it, since several of their types make the same field
    handmade: bool = False  # laid out for people, so it may hold empty rows, totals and repeated headers
    filled: str = "false"  # then: a quick test that most rows pass, and no empty one
    grid: Grid | None = None  # for a delimited file that is read in place, and has a field for each cell


@dataclass(frozen=True)
class BadRow:
    row: int
    text: str
    reason: str


@dataclass(frozen=True)
class Part:
    path: Path  # the file itself, or a tidied copy with the same rows
    scan: Scan | None  # None for a file that holds nothing
    how: str
    first_row: int = 1
    decimal: str | None = "."  # the mark that such a file has, if its numbers do not tell
    head: Sequence[Sequence[str]] = ()  # its first rows as text, by field
    bad_rows: Sequence[BadRow] = ()
    footnotes: int = 0
    notes: Sequence[str] = ()


def distinct_names(header: Iterable[str]) -> list[str]:
    """A name for each column: trimmed, never empty, never repeated, and never one of ours."""
    written = [" ".join(normalize("NFC", cell).replace("\ufeff", "").split()) for cell in header]
    reserved = {key(name) for name in written}
    taken, names = set[str](), []
    for position, given in enumerate(written, 1):
        name = stem = f"source{given}" if key(given) in _LINEAGE else given or f"column_{position}"
        number = 1
        while key(name) in taken or (name != given and key(name) in reserved):
            number += 1
            name = f"{stem}_{number}"
        taken.add(key(name))
        names.append(name)
    return names
