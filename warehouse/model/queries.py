"""The named `queries` of a model, and its `aggregates`."""

from typing import Annotated, Literal

from msgspec import Meta

from starlode.warehouse.model.section import Section, about


class NamedQuery(Section, frozen=True, kw_only=True):
    """A cube query, run as `starlode query @NAME`. Its keys are that command's options."""

    measures: Annotated[tuple[str, ...], about("Measures and formulas.")]
    by: Annotated[tuple[str, ...], about("Levels down the side.")] = ()
    columns: Annotated[tuple[str, ...], about("Levels across the top.")] = ()
    where: Annotated[tuple[str, ...], about("Conditions on levels.")] = ()
    having: Annotated[tuple[str, ...], about("Conditions on a cell's measures.")] = ()
    keep: Annotated[tuple[str, ...], about("Members picked by a measure, as `LEVEL: CONDITION`.")] = ()
    sort: Annotated[tuple[str, ...], about("Measures or levels; a leading minus sorts downwards.")] = ()
    top: Annotated[Annotated[int, Meta(ge=1)] | None, about("How many rows to keep.")] = None
    per: Annotated[tuple[str, ...], about("Levels within whose members `top` counts.")] = ()
    other: Annotated[bool, about("Gather what `top` and `having` leave out into one row.")] = False
    totals: Annotated[bool, about("Add subtotals and a total.")] = False
    show_empty: Annotated[bool, about("Add members without facts.")] = False
    whole_periods: Annotated[bool, about("Compare a partial period as if it were whole.")] = False


class Aggregates(Section, frozen=True, kw_only=True):
    """Stored summaries that make queries fast. They never change an answer."""

    shorthand = "mode"

    mode: Annotated[
        Literal["auto", "declared", "off"],
        about("`auto` chooses them for large facts; `declared` builds only those under `declare`."),
    ] = "auto"
    budget: Annotated[
        int, about("The space that chosen ones may take, in percent of their fact's."), Meta(ge=1, le=1000)
    ] = 25
    declare: Annotated[
        dict[str, tuple[tuple[str, ...], ...]], about("For each fact, lists of levels to summarise it by.")
    ] = {}
