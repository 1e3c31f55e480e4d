"""What a column's values look like."""

from dataclasses import dataclass
from typing import Any

from starlode.etl.cleaning.column import is_number
from starlode.warehouse.connection import Connection
from starlode.warehouse.quoting import identifier

_TEXT = (
    r"avg(length(v)), avg(regexp_full_match(v, '\S*\d\S*')::INTEGER), avg((v LIKE '%_@_%._%')::INTEGER), "
    "bool_or(v = 'NULL')"
)


@dataclass(frozen=True)
class Profile:
    type: str
    rows: int
    filled: int = 0
    distinct: int = 0
    concentration: float = 1  # the chance that two rows agree, taking empty as a value
    least: Any = None  # of numbers
    greatest: Any = None
    commonest: Any = None
    commonest_rows: int = 0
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
        return self.type == "DATE" or (self.type.startswith("TIMESTAMP") and not self.type.endswith("]"))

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
    def sentinel(self) -> Any:
        """A number such as -999 that seems to stand for no value: the commonest, at one end, and round."""
        value = self.commonest
        if self.distinct < 10 or value not in (self.least, self.greatest) or self.commonest_rows < 5:
            return None
        digits = str(abs(int(value))) if value is not None and value == int(value) else ""
        nines = len(digits) > 2 and set(digits) == {"9"}
        return (
            int(value)
            if nines or (digits and value < 0 and (digits in ("1", "99") or value % 100 == 0))
            else None
        )


def profile_column(connection: Connection, relation: str, rows: int, name: str, kind: str) -> Profile:
    column, empty = identifier(name), Profile(kind, rows)
    if not empty.is_scalar:
        [(filled,)] = connection.execute(f"SELECT count({column}) FROM {relation}").fetchall()
        return Profile(kind, rows, filled)
    numbers = "NULL, NULL, NULL, FALSE"
    if empty.is_number:
        finite = "FILTER (isfinite(v))"
        numbers = f"min(v) {finite}, max(v) {finite}, arg_max(v, n) {finite}, bool_and(v = trunc(v))"
    [(distinct, filled, squares, top, least, greatest, commonest, whole, *text)] = connection.execute(
        f"SELECT count(*), sum(n), sum(n::DOUBLE * n), max(n), {numbers}, "
        f"{_TEXT if kind == 'VARCHAR' else '0, 0, 0, FALSE'} "
        f"FROM (SELECT {column} AS v, count(*) AS n FROM {relation} WHERE {column} IS NOT NULL GROUP BY 1)"
    ).fetchall()
    if not distinct:
        return empty
    concentration = (squares + (rows - filled) ** 2) / rows**2
    return Profile(kind, rows, filled, distinct, concentration, least, greatest, commonest, top, whole, *text)
