"""`starlode query`, and the commands that list what there is to ask."""

from typing import Annotated, Any

import typer

from starlode.api.queries import CubeQuery
from starlode.cli import completion
from starlode.cli.groups import group
from starlode.cli.options import Engine, Reading, Texts, Where, flag, option
from starlode.cli.output import OUTPUT, Rows, RowsAndChart
from starlode.cli.trail import Step, Trail
from starlode.warehouse.errors import UsageError
from starlode.warehouse.text import printable


@group
class Answer(RowsAndChart):
    explain: Annotated[
        bool, flag("--explain", "Show the SQL and the tables that it reads, not the rows.", OUTPUT)
    ] = False
    engine: Engine = None

    def answer(self, asked: CubeQuery) -> None:
        if not self.explain:
            self.show(asked.result())
        elif unused := [name for name in ("format", "output", "chart") if getattr(self, name)]:
            raise UsageError(f"--explain runs no query, so there is nothing for --{unused[0]} to work on.")
        else:
            print(*map(printable, asked.explain().split("\n")), sep="\n")


def _level(help: str) -> Any:
    return option("LEVEL", help, autocompletion=completion.levels)


def query(
    *,
    measures: Annotated[
        list[str],
        typer.Argument(help="Measures, formulas, or a named @query.", autocompletion=completion.measures),
    ],
    by: Annotated[Texts, _level("A level down the side. Repeats.")] = None,
    columns: Annotated[Texts, _level("A level across the top. Repeats.")] = None,
    where: Where = None,
    having: Annotated[Texts, option("TEST", 'Keep cells by their measures: "orders >= 20". Repeats.')] = None,
    keep: Annotated[
        Texts, option('"LEVEL: TEST"', 'Pick members by a measure: "customer: revenue > 1000". Repeats.')
    ] = None,
    sort: Annotated[
        Texts, option("NAME", "A measure or level; --sort=-profit sorts downwards. Repeats.")
    ] = None,
    top: Annotated[int | None, option("N", "Keep the first N rows; without --sort, the largest.")] = None,
    per: Annotated[Texts, _level("Count --top within each member of this level. Repeats.")] = None,
    other: Annotated[bool, flag("--other", "Gather what --top and --having leave out into one row.")] = False,
    totals: Annotated[bool, flag("--totals", "Add subtotals and a total.")] = False,
    show_empty: Annotated[bool, flag("--show-empty", "Add members without facts.")] = False,
    whole_periods: Annotated[
        bool, flag("--whole-periods", "Compare a partial period as if it were whole.")
    ] = False,
    no_aggregates: Annotated[bool, flag("--no-aggregates", "Read the facts themselves.")] = False,
    answer: Answer,
    reading: Reading,
) -> None:
    """Ask the cube for measures by levels.

    Example: starlode query revenue margin --by product.category --columns date.year --totals
    """
    warehouse = reading.open_to_ask(answer.engine)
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
    answer.answer(asked)
    Trail(warehouse.project).add(Step(asked.query, reading.snapshot))


def describe(
    *,
    name: Annotated[
        str | None,
        typer.Argument(help="A fact, dimension, measure or level.", autocompletion=completion.levels),
    ] = None,
    rows: Rows,
    reading: Reading,
) -> None:
    """List the measures and levels, or a level's members.

    Example: starlode describe product.category
    """
    rows.show(reading.open_to_ask().describe(name))


def aggregates(rows: Rows, reading: Reading) -> None:
    """List the stored aggregates, with their sizes and how many queries each answered.

    Example: starlode aggregates
    """
    rows.show(reading.open().aggregates())
