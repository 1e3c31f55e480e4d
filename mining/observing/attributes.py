"""Attributes, the kinds of them, and rows that have them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import duckdb
import pyarrow as pa

from starlode.cube.bound import Leaf
from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.names import terms
from starlode.warehouse.quoting import identifier, identifiers
from starlode.warehouse.results.result import Field
from starlode.warehouse.store.manifest import SavedLevel

Kind = Literal["nominal", "ordinal", "interval", "ratio"]


@dataclass(frozen=True)
class Attribute:
    """A level, measure or column, as the analyses see it."""

    name: str
    columns: tuple[str, ...]  # what tells its members apart; the last is what is shown
    kind: Kind
    is_date: bool = False
    is_labelled: bool = False  # the other columns are its own key, and not its ancestors
    is_exact: bool = False  # of a type that has no NaN or infinity
    order: tuple[str, ...] = ()  # of an ordinal one; without it, the values' own
    format: str | None = None
    above: tuple[str, ...] = ()  # the attributes that it rolls up to, nearest last
    group: str = ""  # attributes of one group are cheap to count together
    made_of: frozenset[Leaf] = frozenset()  # of a measure
    formula: str | None = None  # as the user wrote it, where that is not the name
    is_flow: bool = False  # a measure of members or cells that is 0 where there are no facts

    @property
    def is_number(self) -> bool:
        return self.kind in ("interval", "ratio")

    @property
    def column(self) -> str:
        return self.columns[-1]

    @property
    def field(self) -> Field:
        return Field(self.name, "measure", self.format) if self.kind == "ratio" else Field(self.name, "level")

    @property
    def as_number(self) -> str:
        """SQL for a finite DOUBLE or nothing. A date is its days since 1970."""
        column = identifier(self.column)
        value = f"epoch({column}) / 86400" if self.is_date else f"CAST({column} AS DOUBLE)"
        return value if self.is_exact else f"CASE WHEN isfinite({value}) THEN {value} END"


# Runs `SELECT columns FROM rows rest`, where the rows have at least the columns in the first argument.
Select = Callable[[Sequence[str], str, str], duckdb.DuckDBPyRelation]


@dataclass(frozen=True)
class Observations:
    """Rows that are read only as far as they are asked about."""

    attributes: tuple[Attribute, ...]
    run: Select
    noun: str = "row"
    identity: tuple[Field, ...] = ()  # the columns that say which row is which
    notes: tuple[str, ...] = ()
    level: SavedLevel | None = None  # if the rows are members of one dimension; it has no column yet
    is_ordered: bool = True  # every reading gives the rows in one order
    document: Attribute | None = None  # the order or invoice that each row is a line of

    def select(
        self, attributes: Sequence[Attribute], columns: str, rest: str = ""
    ) -> duckdb.DuckDBPyRelation:
        return self.run(columns_of(attributes), columns, rest)

    def amounts(self) -> "Observations":
        """With just the attributes of the ratio kind, if there are any."""
        amounts = tuple(attribute for attribute in self.attributes if attribute.kind == "ratio")
        return replace(self, attributes=amounts or self.attributes)

    def fetch(self) -> pa.Table:
        """The identity and all attributes, in an order that is the same on every run."""
        columns = list(
            dict.fromkeys([*(field.name for field in self.identity), *columns_of(self.attributes)])
        )
        order = "" if self.is_ordered else "ORDER BY ALL"
        return self.run(columns, identifiers(columns), order).to_arrow_table()


def columns_of(attributes: Sequence[Attribute]) -> list[str]:
    return list(dict.fromkeys(column for attribute in attributes for column in attribute.columns))


def document_among(names: Iterable[str]) -> str | None:
    """The first that is named like the number of an order or invoice."""
    for name in names:
        *others, last = terms(name) or ("",)
        if (last in known.ID or last in known.NUMBER) and others and others[-1] in known.DOCUMENT:
            return name
    return None


def kind_of(name: str, sql_type: str) -> tuple[Kind, bool]:
    """The kind of a column, by its type and its name; and whether it holds dates."""
    sql_type, words = sql_type.upper(), terms(name) or ("",)
    if sql_type.endswith("]") or sql_type.startswith(("STRUCT", "MAP", "ENUM", "INTERVAL")):
        return "nominal", False
    if sql_type.startswith(("DATE", "TIMESTAMP")):
        return "interval", True
    if not sql_type.startswith(("DOUBLE", "FLOAT", "DECIMAL")) and not sql_type.endswith(("INT", "INTEGER")):
        return "nominal", False
    is_numbered = len(words) > 1 and words[-1] in known.NUMBER
    if words[-1] in known.ID or words[-1] in ("zip", "postcode", "zipcode") or is_numbered:
        return "nominal", False
    return ("interval" if words[-1] in known.YEAR and "per" not in words else "ratio"), False
