"""The star's tables and what their columns mean: the contract between loading and querying.

Every table here is a table of the snapshot under the same name. A column whose name starts with
an underscore is the loader's own and is hidden from users.
"""

import msgspec

from starlode.warehouse.model.model import Place
from starlode.warehouse.star.formula import Formula

UNKNOWN_KEY = 0  # every dimension has this member, with all its other columns empty
CURRENT = "current_"  # prefixes the column that holds a tracked attribute as it is now
VERSION_COLUMNS = ("valid_from", "valid_to", "is_current")
INFERRED_COLUMN = "is_inferred"
WEIGHT_COLUMN = "weight"
ANCESTOR_COLUMN = "ancestor_key"


class _Part(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


class DimensionTable(_Part, frozen=True, kw_only=True):
    """`dim_<name>`: the INTEGER surrogate `key_column`, then `attributes`.

    A dimension with a business key adds INFERRED_COLUMN, and one that tracks history VERSION_COLUMNS.
    """

    name: str
    columns: dict[str, str]  # each column, business key first, with its source column or SQL as in the model
    business_key: tuple[str, ...] = ()
    label: str | None = None
    hierarchies: dict[str, tuple[str, ...]] = {}
    orders: dict[str, tuple[str, ...]] = {}
    tracked: tuple[str, ...] = ()
    parent: str | None = None  # the column with the parent's business key; see `tree_table`
    is_calendar: bool = False  # then keys are YYYYMMDD, and `columns` is SQL over `day`
    fiscal_year_start: int = 1
    shrinks: str | None = None  # the dimension whose members at a coarser level these are
    saved: tuple[str, ...] = ()  # levels that the cube joins in from saved results; never in a stored star

    @property
    def table(self) -> str:
        return f"dim_{self.name}"

    @property
    def key_column(self) -> str:
        return f"{self.name}_key"

    @property
    def attributes(self) -> tuple[str, ...]:
        return (*self.columns, *(CURRENT + name for name in self.tracked), *self.saved)

    @property
    def tree_table(self) -> str:
        """With a `parent`: a row (ANCESTOR_COLUMN, `key_column`) for each member and each above it.

        A member is its own ancestor, and so is the unknown member. Where members have versions, each
        version is paired with the current versions of its ancestors.
        """
        return f"tree_{self.name}"


class Link(_Part, frozen=True, kw_only=True):
    """How a fact reaches a dimension in one role. Its column is never empty and always matches.

    With a `bridge`, the fact's column is the key of a group, and that table has at least one row
    (`column`, the dimension's key column, WEIGHT_COLUMN if `weighted`) for every group. A fact row
    without links is in group UNKNOWN_KEY, which holds the unknown member with weight 1.
    """

    role: str
    dimension: str  # in `Star.dimensions`
    column: str
    grain: str | None = None  # of a coarse date role, whose keys are the first days of such periods
    bridge: str | None = None
    weighted: bool = False


class FactTable(_Part, frozen=True, kw_only=True):
    """`fact_<name>`: each link's column, then `attributes`, then `inputs`."""

    name: str
    links: dict[str, Link] = {}  # by role
    attributes: dict[str, str] = {}  # each with its source column or SQL as in the model
    orders: dict[str, tuple[str, ...]] = {}
    inputs: dict[str, str] = {}  # the columns that measures aggregate, each with its SQL over the source
    date_role: str | None = None  # the first: it orders the files, and picks members' versions

    @property
    def table(self) -> str:
        return f"fact_{self.name}"


class StarMeasure(_Part, frozen=True, kw_only=True):
    name: str
    formula: Formula
    sql: str  # as in the model
    fact: str | None = None  # where the model defines it
    format: str | None = None
    description: str | None = None

    @property
    def place(self) -> Place:
        return measure_place(self.fact, self.name)


def measure_place(fact: str | None, name: str) -> Place:
    """Where a model defines a measure."""
    return ("facts", fact, "measures", name, "sql") if fact else ("measures", name, "sql")


class Star(_Part, frozen=True, kw_only=True):
    dimensions: dict[str, DimensionTable]
    facts: dict[str, FactTable]
    measures: dict[str, StarMeasure]

    def tables(self) -> list[str]:
        """The tables that users may read."""
        return [
            *(dimension.table for dimension in self.dimensions.values()),
            *(dimension.tree_table for dimension in self.dimensions.values() if dimension.parent),
            *(fact.table for fact in self.facts.values()),
            *(link.bridge for fact in self.facts.values() for link in fact.links.values() if link.bridge),
        ]
