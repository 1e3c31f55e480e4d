"""The cube operations, each one step on from this terminal's last query."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

import typer

from starlode.api.queries import CubeQuery
from starlode.cli import completion
from starlode.cli.groups import group
from starlode.cli.options import HERE, Project, Reading, Where, flag, option
from starlode.cli.output import Rows
from starlode.cli.query import Answer
from starlode.cli.trail import Step, Trail
from starlode.warehouse.errors import UsageError
from starlode.warehouse.progress import note

Dimension = Annotated[
    str,
    typer.Argument(
        help="A dimension, one of its hierarchies, or a level.", autocompletion=completion.dimensions
    ),
]


@group
class Stepping(Answer):
    """A step stays on the snapshot of the query before it."""

    project: Project = HERE

    def trail(self) -> Trail:
        return _trail(Reading(project=self.project))

    def step(self, operation: Callable[[CubeQuery], CubeQuery]) -> None:
        last = self.trail().last()
        asked = operation(self.resume(last))
        self.announce(asked, last.snapshot)
        self.trail().add(Step(asked.query, last.snapshot))

    def resume(self, step: Step) -> CubeQuery:
        return _resume(Reading(project=self.project), step, self.engine)

    def announce(self, asked: CubeQuery, snapshot: int | None) -> None:
        note(asked.command + (f" --snapshot {snapshot}" if snapshot else ""))
        self.answer(asked)


def drill_down(
    *,
    dimension: Dimension,
    member: Annotated[str | None, typer.Argument(help="The member to look inside.")] = None,
    stepping: Stepping,
) -> None:
    """Go one level down a dimension, or add it.

    Example: starlode drill-down date 2024
    """
    stepping.step(lambda last: last.drill_down(dimension, member))


def roll_up(dimension: Dimension, stepping: Stepping) -> None:
    """Go one level up a dimension, or drop it.

    Example: starlode roll-up product
    """
    stepping.step(lambda last: last.roll_up(dimension))


def slice(
    level: Annotated[str, typer.Argument(help="The level to cut.", autocompletion=completion.levels)],
    member: Annotated[str, typer.Argument(help="The member to keep.", autocompletion=completion.members)],
    stepping: Stepping,
) -> None:
    """Keep one member of a level, and drop the level.

    Example: starlode slice customer.country France
    """
    stepping.step(lambda last: last.slice(level, member))


def dice(
    conditions: Annotated[
        list[str], typer.Argument(help="As for --where.", autocompletion=completion.conditions)
    ],
    stepping: Stepping,
) -> None:
    """Keep the part of the cube that meets some conditions.

    Example: starlode dice customer.country=France,Spain date.year=2024..2025
    """
    stepping.step(lambda last: last.dice(*conditions))


def pivot(
    *,
    level: Annotated[
        str | None,
        typer.Argument(help="Without one, the axes are swapped.", autocompletion=completion.levels),
    ] = None,
    stepping: Stepping,
) -> None:
    """Move a level to the other axis, or add it across the top.

    Example: starlode pivot date.year
    """
    stepping.step(lambda last: last.pivot(level))


def drill_across(
    measures: Annotated[
        list[str], typer.Argument(help="Measures or formulas.", autocompletion=completion.measures)
    ],
    stepping: Stepping,
) -> None:
    """Add measures, of any fact that has the query's levels.

    Example: starlode drill-across stock
    """
    stepping.step(lambda last: last.drill_across(*measures))


def back(stepping: Stepping) -> None:
    """Return to the query before the last.

    Example: starlode back
    """
    steps = stepping.trail().read()[:-1]
    if not steps:
        raise UsageError("There is no earlier query to go back to.")
    stepping.trail().write(steps)
    stepping.announce(stepping.resume(steps[-1]), steps[-1].snapshot)


def drill_through(
    *,
    fact: Annotated[
        str | None,
        typer.Argument(
            help="A fact, to start afresh without the last query.", autocompletion=completion.facts
        ),
    ] = None,
    where: Where = None,
    measure: Annotated[
        str | None,
        option(
            "NAME",
            "Which of the last query's measures. Default: the first.",
            autocompletion=completion.measures,
        ),
    ] = None,
    source: Annotated[bool, flag("--source", "The source's own rows, with file and row number.")] = False,
    rows: Rows,
    reading: Reading,
) -> None:
    """Show the rows behind the last query, or behind the cell that --where picks.

    Example: starlode drill-through --where date.month=2024-03 --source
    """
    if fact and measure:
        raise UsageError("--measure picks among the last query's measures, so it takes no fact.")
    if fact:
        rows.show(reading.open_to_ask().drill_through(fact, where=where or (), source=source))
        return
    asked = _resume(reading, _trail(reading).last())
    note(asked.dice(*where or ()).command)
    rows.show(asked.drill_through(measure, where=where or (), source=source))


def _trail(reading: Reading) -> Trail:
    return Trail(reading.open().project)


def _resume(reading: Reading, step: Step, engine: str | None = None) -> CubeQuery:
    warehouse = replace(reading, snapshot=reading.snapshot or step.snapshot).open_to_ask(engine)
    return CubeQuery(warehouse.cube, step.query)
