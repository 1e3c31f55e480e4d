"""The `dimensions` of a model."""

from typing import Annotated, Literal

from msgspec import Meta

from starlode.warehouse.model.section import Section, about

Pick = Annotated[
    Literal["most_common", "last"] | None,
    about("Which value wins where one key has several: the most common one, or the one read last."),
]
LatestBy = Annotated[
    str | None, about("Where one key has several values, the one from the row latest in this column wins.")
]


class Attribute(Section, frozen=True, kw_only=True):
    """A column to group and filter by."""

    shorthand = "sql"

    sql: Annotated[str, about("A column of the source, or a SQL expression over it.")]
    order: Annotated[tuple[str, ...], about("Members in the order to show them. Others follow.")] = ()


class DimensionAttribute(Attribute, frozen=True, kw_only=True):
    """A column of a dimension."""

    pick: Pick = None
    latest_by: LatestBy = None


class History(Section, frozen=True, kw_only=True):
    """Attributes whose earlier values are kept (type 2). The others are overwritten (type 1)."""

    shorthand = "track"

    track: Annotated[tuple[str, ...], about("The attributes whose changes start a new version.")]
    effective: Annotated[
        str | None, about("The column that says when a row took effect. By default, the time of the load.")
    ] = None


class Dimension(Section, frozen=True, kw_only=True):
    """The things that facts refer to, or a generated calendar."""

    type: Annotated[Literal["date"] | None, about("`date` makes a calendar, which needs no source.")] = None
    fiscal_year_start: Annotated[
        int, about("The month in which a calendar's fiscal year starts."), Meta(ge=1, le=12)
    ] = 1
    source: Annotated[str | None, about("The source of the members. It may be a fact's own.")] = None
    key: Annotated[
        tuple[str, ...],
        about("The columns that identify a member. Without them, each combination of attributes is one."),
    ] = ()
    attributes: Annotated[dict[str, DimensionAttribute], about("The columns to group and filter by.")] = {}
    label: Annotated[str | None, about("The attribute that is shown for a member.")] = None
    hierarchy: Annotated[tuple[str, ...], about("Attributes from the coarsest to the finest.")] = ()
    hierarchies: Annotated[dict[str, tuple[str, ...]], about("Several hierarchies, by name.")] = {}
    parent: Annotated[str | None, about("The column that holds the key of a member's parent.")] = None
    history: History | None = None
    pick: Pick = None
    latest_by: LatestBy = None
