"""The commands that look after a warehouse."""

from typing import Annotated

import typer

import starlode
from starlode.cli.options import HERE, Project, Wait
from starlode.cli.output import Rows
from starlode.warehouse.progress import note


def status(
    *,
    max_age: Annotated[
        str | None,
        typer.Option(
            metavar="SPAN", help='Stale if no load has changed anything for so long, as in "26 hours".'
        ),
    ] = None,
    rows: Rows,
    project: Project = HERE,
) -> None:
    """Show the tables' sizes and how fresh the data is. Exits with 1 when it is stale.

    Example: starlode status --max-age "26 hours"
    """
    state = starlode.open(project).status(max_age=max_age)
    rows.show(state.tables)
    for reason in state.stale:
        note(f"Stale: {reason}")
    if state.stale:
        raise typer.Exit(1)


def history(rows: Rows, project: Project = HERE) -> None:
    """List the kept snapshots, newest first. A query reads an earlier one with --snapshot N.

    Example: starlode history
    """
    rows.show(starlode.open(project).history())


def rollback(
    snapshot: Annotated[
        int | None, typer.Argument(help="From `starlode history`. Default: the one before the last load.")
    ] = None,
    wait: Wait = 0,
    project: Project = HERE,
) -> None:
    """Make an earlier snapshot's data current again. Nothing is deleted, so this too can be undone.

    Example: starlode rollback 12
    """
    print(starlode.open(project).rollback(snapshot, wait=wait))
