"""`starlode query` and `describe`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from starlode.api.queries import CubeQuery
from starlode.api.warehouse import Warehouse
from starlode.cli import completion
from starlode.cli.options import HERE, At, Chart, Explain, Format, Output, Project, Where
from starlode.cli.output import show
from starlode.cli.trail import Step, Trail
from starlode.warehouse.errors import UsageError
from starlode.warehouse.results.result import TextFormat
from starlode.warehouse.text import printable

_Repeated = list[str] | None


def _level_option(name: str, help_text: str) -> Any:
    return typer.Option(name, metavar="LEVEL", help=help_text, autocompletion=completion.levels)


def query(
    measures: Annotated[
        list[str],
        typer.Argument(help="Measures, formulas, or a named @query.", autocompletion=completion.measures),
    ],
    by: Annotated[_Repeated, _level_option("--by", "A level down the side. Repeats.")] = None,
    columns: Annotated[_Repeated, _level_option("--columns", "A level across the top. Repeats.")] = None,
    where: Where = None,
    having: Annotated[
        _Repeated, typer.Option(metavar="CONDITION", help='Keep cells by their measures: "orders >= 20".')
    ] = None,
    keep: Annotated[
        _Repeated, typer.Option(metavar="TEST", help='Pick members by a measure: "customer: revenue > 1000".')
    ] = None,
    sort: Annotated[
        _Repeated, typer.Option(metavar="NAME", help="A measure or level; --sort=-profit sorts downwards.")
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="N", help="Keep the first N rows; by default the largest.")
    ] = None,
    per: Annotated[_Repeated, _level_option("--per", "Count --top within each member of this level.")] = None,
    other: Annotated[
        bool, typer.Option("--other", help="Gather what --top and --having leave out into one row.")
    ] = False,
    totals: Annotated[bool, typer.Option("--totals", help="Add subtotals and a total.")] = False,
    show_empty: Annotated[bool, typer.Option("--show-empty", help="Add members without facts.")] = False,
    whole_periods: Annotated[
        bool, typer.Option("--whole-periods", help="Compare a partial period as if it were whole.")
    ] = False,
    no_aggregates: Annotated[
        bool, typer.Option("--no-aggregates", help="Read the facts themselves.")
    ] = False,
    explain: Explain = False,
    format: Format = None,
    output: Output = None,
    chart: Chart = None,
    snapshot: At = None,
    project: Project = HERE,
) -> None:
    """Ask the cube for measures by levels.

    Example: starlode query revenue margin --by product.category --columns date.year --totals
    """
    warehouse = Warehouse(project, snapshot=snapshot)
    asked = warehouse.query(
        *measures,
        by=by or (),
        columns=columns or (),
        where=where or (),
        having=having or (),
        keep=keep or (),
        sort=sort or (),
        top=top,
        per=per or (),
        other=other,
        totals=totals,
        show_empty=show_empty,
        whole_periods=whole_periods,
        aggregates=not no_aggregates,
    )
    answer(asked, explain, format, output, chart)
    Trail(warehouse.project).add(Step(asked.query, snapshot))


def answer(
    asked: CubeQuery, explain: bool, format: TextFormat | None, output: Path | None, chart: Path | None
) -> None:
    if explain and chart:
        raise UsageError("--explain runs no query, so there is nothing for --chart to draw.")
    if explain:
        print(*map(printable, asked.explain().split("\n")), sep="\n")
    else:
        show(asked.result(), format, output, chart)


def describe(
    name: Annotated[
        str | None,
        typer.Argument(help="A fact, dimension, measure or level.", autocompletion=completion.levels),
    ] = None,
    format: Format = None,
    output: Output = None,
    snapshot: At = None,
    project: Project = HERE,
) -> None:
    """List the measures and levels, or a level's members.

    Example: starlode describe product.category
    """
    show(Warehouse(project, snapshot=snapshot).describe(name), format, output)
