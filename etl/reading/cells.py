"""What a single cell of text looks like. Types are decided on whole columns; this only says where to look."""

import functools
import re
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from starlode.etl.reading import date_spelling, number_spelling
from starlode.warehouse.quoting import literal

Kind = Literal["number", "date", "boolean", "text"]

SPACES = " \t\r\n\u00a0\u202f"
# These mean missing among numbers and dates. In text they are text: NA is Namibia.
MISSING = (
    *("", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "#n/a", "nan", "nat", "<na>", "none", "nil"),
    *("null", "(null)", "\\n", "(blank)", "0000-00-00", "0000-00-00 00:00:00"),
)
_BARE = r"0|-?0?[1-9](?:.*[0-9])?|-?0\.[0-9]+"  # most numbers and dates, which need no trimming
_WIDE, _NARROW = "０１２３４５６７８９．，－／：％", "0123456789.,-/:%"  # as East Asian keyboards type them

TOTAL_WORDS = (
    "(?:grand |sub[- ]?)?totals?|sum|totaal|totale|total général|gesamt(?:summe)?|summe|итого|合計|合计"
)
# "Total", "Total for March", "East Total"
TOTAL_LABEL = rf"(?i)^\s*(?:{TOTAL_WORDS})(?:[\s:(]|$)|\s(?:{TOTAL_WORDS})[\s:]*$"


def is_missing(cell: str) -> bool:
    return cell.strip(SPACES).lower() in MISSING


@functools.lru_cache(maxsize=1 << 14)
def kind_of(cell: str) -> Kind | None:
    """None for a cell that is empty or marks a missing value."""
    if is_missing(cell):
        return None
    value = cell.strip(SPACES).translate(str.maketrans(_WIDE, _NARROW))
    if number_spelling.marks_of(value):
        return "number"
    if date_spelling.looks_like_date(value):
        return "date"
    return "boolean" if value.lower() in ("true", "false") else "text"


def kinds_of(cells: Iterable[str]) -> Counter[Kind]:
    return Counter(kind for cell in cells if (kind := kind_of(cell)))


def is_value(cell: str) -> bool:
    """Whether the cell holds a number or a date."""
    return kind_of(cell) in ("number", "date")


def is_total_label(cell: str) -> bool:
    return bool(re.search(TOTAL_LABEL, cell))


def is_among(sql: str, values: Iterable[str]) -> str:
    """Like IN, which DuckDB would make a join: that runs on every row and does not keep their order."""
    escaped = ("".join(c if c.isalnum() else f"\\x{{{ord(c):x}}}" for c in value) for value in values)
    return f"regexp_full_match({sql}, '{'|'.join(escaped)}')"


def has_marks(sql: str) -> str:
    """Whether the text `sql` has a character that may join the one before it. Spark has a rule for this."""
    return rf"regexp_matches({sql}, '[\pM\x{{1160}}-\x{{11FF}}]')"


def composed(sql: str) -> str:
    """The text `sql` with each letter and its accent as one character. macOS may write them as two."""
    may_change = f"strlen({sql}) > length({sql}) AND {has_marks(sql)}"
    return f"CASE WHEN {may_change} THEN nfc_normalize({sql}) ELSE {sql} END"


def present(sql: str) -> str:
    """The text `sql` without outer spaces, or NULL where it marks a missing value."""
    trimmed = f"trim({sql}, {literal(SPACES)})"
    narrow = f"translate({trimmed}, '{_WIDE}', '{_NARROW}')"
    return (
        f"CASE WHEN regexp_full_match({sql}, '{_BARE}') THEN {sql}"
        f" WHEN NOT {is_among(f'lower({trimmed})', MISSING)} THEN {narrow} END"
    )
