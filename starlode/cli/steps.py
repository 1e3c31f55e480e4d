"""The cube operations, each one step on from this terminal's last query."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from starlode.api.queries import CubeQuery
from starlode.api.warehouse import Warehouse
from starlode.cli import completion
from starlode.cli.options import HERE, At, Chart, Explain, Format, Output, Project, Where
from starlode.cli.output import show
from starlode.cli.query import answer
from starlode.cli.trail import Step, Trail
from starlode.warehouse.errors import UsageError
from starlode.warehouse.progress import note
from starlode.warehouse.results.result import TextFormat

Dimension = Annotated[
    str,
    typer.Argument(
        help="A dimension, one of its hierarchies, or a level.", autocompletion=completion.dimensions
    ),
]


@dataclass(frozen=True)
class _Options:
    explain: bool
    format: TextFormat | None
    output: Path | None
    chart: Path | None
    project: Path

    def trail(self) -> Trail:
        return Trail(Warehouse(self.project).project)

    def step(self, operation: Callable[[CubeQuery], CubeQuery]) -> None:
        last = self.trail().last()
        asked = operation(self.resume(last))
        self.show(asked, last.snapshot)
        self.trail().add(Step(asked.query, last.snapshot))

    def resume(self, step: Step) -> CubeQuery:
        return CubeQuery(Warehouse(self.project, snapshot=step.snapshot).cube, step.query)

    def show(self, asked: CubeQuery, snapshot: int | None) -> None:
        note(asked.command + (f" --snapshot {snapshot}" if snapshot else ""))
        answer(asked, self.explain, self.format, self.output, self.chart)


def drill_down(
    dimension: Dimension,
    member: Annotated[str | None, typer.Argument(help="The member to look inside.")] = None,
    explain: Explain = False,
    format: Format = None,
    output: Output = None,
    chart: Chart = None,
    project: Project = HERE,
) -> None:
    """Go one level down a dimension, or add it.

    Example: starlode drill-down date 2024
    """
    _Options(explain, format, output, chart, project).step(lambda last: last.drill_down(dimension, member))


def roll_up(
    dimension: Dimension,
    explain: Explain = False,
    format: Format = None,
    output: Output = None,
    chart: Chart = None,
    project: Project = HERE,
) -> None:
    """Go one level up a dimension, or drop it.

    Example: starlode roll-up product
    """
    _Options(explain, format, output, chart, project).step(lambda last: last.roll_up(dimension))


def slice(
    level: Annotated[str, typer.Argument(autocompletion=completion.levels)],
    member: Annotated[str, typer.Argument(autocompletion=completion.members)],
    explain: Explain = False,
    format: Format = None,
    output: Output = None,
    chart: Chart = None,
    project: Project = HERE,
) -> None:
    """Keep one member of a level, and drop the level.

    Example: starlode slice customer.country France
    """
    _Options(explain, format, output, chart, project).step(lambda last: last.slice(level, member))


def dice(
    conditions: Annotated[
        list[str], typer.Argument(help="As for --where.", autocompletion=completion.conditions)
    ],
    explain: Explain = False,
    format: Format = None,
    output: Output = None,
    chart: Chart = None,
    project: Project = HERE,
) -> None:
    """Keep the part of the cube that meets some conditions.

    Example: starlode dice customer.country=France,Spain date.year=2024..2025
    """
    _Options(explain, format, output, chart, project).step(lambda last: last.dice(*conditions))


def pivot(
    level: Annotated[
        str | None,
        typer.Argument(help="Without one, the axes are swapped.", autocompletion=completion.levels),
    ] = None,
    explain: Explain = False,
    format: Format = None,
    output: Output = None,
    chart: Chart = None,
    project: Project = HERE,
) -> None:
    """Move a level to the other axis, or add it across the top.

    Example: starlode pivot date.year
    """
    _Options(explain, format, output, chart, project).step(lambda last: last.pivot(level))


def drill_across(
    measures: Annotated[list[str], typer.Argument(autocompletion=completion.measures)],
    explain: Explain = False,
    format: Format = None,
    output: Output = None,
    chart: Chart = None,
    project: Project = HERE,
) -> None:
    """Add measures, of any fact that has the query's levels.

    Example: starlode drill-across stock
    """
    _Options(explain, format, output, chart, project).step(lambda last: last.drill_across(*measures))


def back(
    explain: Explain = False,
    format: Format = None,
    output: Output = None,
    chart: Chart = None,
    project: Project = HERE,
) -> None:
    """Return to the query before the last.

    Example: starlode back
    """
    options = _Options(explain, format, output, chart, project)
    steps = options.trail().read()[:-1]
    if not steps:
        raise UsageError("There is no earlier query to go back to.")
    options.trail().write(steps)
    options.show(options.resume(steps[-1]), steps[-1].snapshot)


def drill_through(
    fact: Annotated[
        str | None,
        typer.Argument(
            help="A fact, to start afresh without the last query.", autocompletion=completion.facts
        ),
    ] = None,
    where: Where = None,
    measure: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Which of the last query's measures; by default the first.",
            autocompletion=completion.measures,
        ),
    ] = None,
    source: Annotated[
        bool, typer.Option("--source", help="The source's own rows, with file and row number.")
    ] = False,
    format: Format = None,
    output: Output = None,
    snapshot: At = None,
    project: Project = HERE,
) -> None:
    """Show the rows behind the last query, or behind the cell that --where picks.

    Example: starlode drill-through --where date.month=2024-03 --source
    """
    if fact and measure:
        raise UsageError("--measure picks among the last query's measures, so it takes no fact.")
    if fact:
        rows = Warehouse(project, snapshot=snapshot).drill_through(fact, where=where or (), source=source)
    else:
        options = _Options(False, format, output, None, project)
        last = options.trail().last()
        asked = options.resume(Step(last.query, snapshot or last.snapshot))
        note(asked.dice(*where or ()).command)
        rows = asked.drill_through(measure, where=where or (), source=source)
    show(rows, format, output)
