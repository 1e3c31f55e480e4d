"""What a column's values look like."""

import re
from dataclasses import dataclass
from typing import Any

from starlode.etl.values import is_number, is_time
from starlode.warehouse.connection import Connection
from starlode.warehouse.quoting import identifier

_SENTINEL = re.compile(r"-1|-9+|-[1-9]00+|9999+")

# The fields of a profile, as aggregates over each distinct value `v` and its number of rows `n`.
_ANY = {"distinct": "count(*)", "filled": "sum(n)", "concentration": "sum(n::DOUBLE * n)"}
_NUMBERS = {
    "least": "min(v) FILTER (isfinite(v))",
    "greatest": "max(v) FILTER (isfinite(v))",
    "least_rows": "arg_min(n, v) FILTER (isfinite(v))",
    "greatest_rows": "arg_max(n, v) FILTER (isfinite(v))",
    "whole": "bool_and(v = trunc(v) AND isfinite(v))",
}
_TEXT = {
    "length": "avg(length(v))",
    "codes": r"avg(regexp_full_match(v, '\S*\d\S*')::INTEGER)",
    "emails": "avg((v LIKE '%_@_%._%')::INTEGER)",
    "has_null_word": "bool_or(v = 'NULL')",
}


@dataclass(frozen=True)
class Profile:
    type: str
    rows: int
    filled: int = 0
    distinct: int = 0
    concentration: float = 1  # the chance that two rows agree, taking empty as a value
    least: Any = None  # of numbers
    greatest: Any = None
    least_rows: int = 0
    greatest_rows: int = 0
    whole: bool = False  # all are whole numbers
    length: float = 0  # of text: the mean over its distinct values, as are the next two
    codes: float = 0  # the share that have a digit and no space
    emails: float = 0
    has_null_word: bool = False

    @property
    def is_number(self) -> bool:
        return is_number(self.type)

    @property
    def is_text(self) -> bool:
        return self.type in ("VARCHAR", "UUID") or self.type.startswith("ENUM")

    @property
    def is_date(self) -> bool:
        return is_time(self.type)

    @property
    def is_scalar(self) -> bool:
        nested = self.type.endswith("]") or self.type.startswith(("STRUCT", "MAP", "UNION"))
        return not nested and self.type not in ("BLOB", "JSON", "VARIANT", "GEOMETRY")

    @property
    def is_unique(self) -> bool:
        return self.distinct == self.rows > 0

    def within(self, low: float, high: float) -> bool:
        return self.least is not None and bool(low <= self.least <= self.greatest <= high)

    @property
    def sentinel(self) -> int | None:
        """A number such as -1, -200 or 9999 that recurs at one end, and so may stand for no value."""
        ends = ((self.least, self.least_rows), (self.greatest, self.greatest_rows))
        for value, rows in ends if self.distinct >= 10 else ():
            if (rows or 0) >= 5 and value == int(value) and _SENTINEL.fullmatch(str(int(value))):
                return int(value)
        return None


def folded(text: str) -> str:
    """SQL that is the same for all spellings of a text. Signs and points stay: they tell codes apart."""
    return rf"regexp_replace(lower(strip_accents({text})), '[\s\pZ_]+|\.(\s|$)', '', 'g')"


def profile_column(connection: Connection, relation: str, rows: int, name: str, kind: str) -> Profile:
    column, empty = identifier(name), Profile(kind, rows)
    if not empty.is_scalar:
        [(filled,)] = connection.execute(f"SELECT count({column}) FROM {relation}").fetchall()
        return Profile(kind, rows, filled)
    statistics = _ANY | (_NUMBERS if empty.is_number else _TEXT if kind == "VARCHAR" else {})
    values = f"SELECT {column} AS v, count(*) AS n FROM {relation} WHERE {column} IS NOT NULL GROUP BY 1"
    [row] = connection.execute(f"SELECT {', '.join(statistics.values())} FROM ({values})").fetchall()
    found = dict(zip(statistics, row, strict=True))
    if not found["distinct"]:
        return empty
    found["concentration"] = (found["concentration"] + (rows - found["filled"]) ** 2) / rows**2
    return Profile(kind, rows, **found)
