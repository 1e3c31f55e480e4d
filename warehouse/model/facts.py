"""The `facts` of a model, and measures."""

from typing import Annotated, Literal

from msgspec import Meta

from starlode.warehouse.model.dimensions import Attribute
from starlode.warehouse.model.section import Section, about

Format = Annotated[str, Meta(pattern=r"^(percent|integer|money|[^#0]*(#,##)?0(\.0+)?[^#0]*)$")]
OverTime = Literal["last", "first", "average", "last_known"]


class Measure(Section, frozen=True, kw_only=True):
    """A formula over other measures."""

    shorthand = "sql"

    sql: Annotated[str, about("The measure's expression.")]
    format: Annotated[
        Format | None, about("How tables show it: percent, integer, money, or a pattern such as $#,##0.00.")
    ] = None
    description: Annotated[str | None, about("What it means.")] = None


class FactMeasure(Measure, frozen=True, kw_only=True):
    """An aggregate over a fact's source, such as sum(quantity * price)."""

    over_time: Annotated[
        OverTime | None, about("For a balance: how to combine dates, instead of adding them up.")
    ] = None


class Bridge(Section, frozen=True, kw_only=True):
    """A source that links each fact row to any number of members."""

    source: Annotated[str, about("The source of the links.")]
    match: Annotated[
        tuple[str, ...],
        about("Its columns that equal the role's `key`. By default, those of the same names."),
    ] = ()
    key: Annotated[tuple[str, ...], about("What it calls the dimension's key.")]
    weight: Annotated[
        str | None, about("The part of a row's sums that each member gets. By default, each gets all.")
    ] = None


class Role(Section, frozen=True, kw_only=True):
    """How a fact refers to a dimension."""

    shorthand = "key"

    dimension: Annotated[str | None, about("The dimension, if the role has another name.")] = None
    key: Annotated[
        tuple[str, ...],
        about("What the fact's source calls the dimension's key. Empty for a dimension without one."),
    ] = ()
    level: Annotated[
        str | None, about("For a fact at a coarser grain: the level whose members `key` names.")
    ] = None
    bridge: Bridge | None = None


class Fact(Section, frozen=True, kw_only=True):
    """Events or balances to measure."""

    source: Annotated[str, about("The source of the rows.")]
    key: Annotated[
        tuple[str, ...], about("The columns that identify a row. With them, a row seen again is updated.")
    ] = ()
    pick: Annotated[
        Literal["last"] | None, about("Where one load has different rows with one key, the last read wins.")
    ] = None
    latest_by: Annotated[
        str | None, about("Of the rows with one key, the latest in this column wins, whenever it arrives.")
    ] = None
    delete_when: Annotated[
        str | None, about("A condition that marks a row as the deletion of its key, such as op = 'D'.")
    ] = None
    dimensions: Annotated[dict[str, Role], about("The fact's roles.")] = {}
    attributes: Annotated[
        dict[str, Attribute], about("Levels kept on the fact (degenerate dimensions).")
    ] = {}
    measures: Annotated[dict[str, FactMeasure], about("At least one.")]
