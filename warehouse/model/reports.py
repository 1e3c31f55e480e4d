"""The `reports` of a model."""

from typing import Annotated

from msgspec import Meta

from starlode.warehouse.model.section import Section, about


class ReportPart(Section, frozen=True, kw_only=True):
    """One table of a report, with its chart."""

    shorthand = "query"

    query: Annotated[str, about("A query named under `queries`.")]
    periods: Annotated[
        int, about("How many periods it covers, ending with the report's."), Meta(ge=1, le=10_000)
    ] = 1
    dated: Annotated[bool, about("Whether the report's period applies to it.")] = True


class Report(Section, frozen=True, kw_only=True):
    """Named queries that `starlode report NAME` runs on one snapshot."""

    shorthand = "queries"

    queries: Annotated[dict[str, ReportPart], about("Its parts in order, each under its heading.")]
    title: Annotated[str | None, about("By default, its name.")] = None
    period: Annotated[str | None, about("The default for --period, such as `last month`.")] = None
    date: Annotated[
        str | None, about("The date role that the period applies to; by default each query's first.")
    ] = None
