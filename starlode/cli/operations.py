"""The commands that look after a warehouse."""

from typing import Annotated

import typer

import starlode
from starlode.cli.options import HERE, Format, Output, Project
from starlode.cli.output import show
from starlode.warehouse.progress import note


def status(
    max_age: Annotated[
        str | None,
        typer.Option(
            metavar="SPAN", help='Stale if no load has changed anything for so long, as in "26 hours".'
        ),
    ] = None,
    format: Format = None,
    output: Output = None,
    project: Project = HERE,
) -> None:
    """Show the tables' sizes and how fresh the data is. Exits with 1 when it is stale.

    Example: starlode status --max-age "26 hours"
    """
    state = starlode.open(project).status(max_age=max_age)
    show(state.tables, format, output)
    for reason in state.stale:
        note(f"Stale: {reason}")
    if state.stale:
        raise typer.Exit(1)


def history(format: Format = None, output: Output = None, project: Project = HERE) -> None:
    """List the kept snapshots, newest first. A query reads an earlier one with --snapshot N.

    Example: starlode history
    """
    show(starlode.open(project).history(), format, output)


def rollback(
    snapshot: Annotated[
        int | None, typer.Argument(help="From `starlode history`. By default, the one before the last load.")
    ] = None,
    wait: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="How long to wait for a running load.")
    ] = 0,
    project: Project = HERE,
) -> None:
    """Make an earlier snapshot's data current again. Nothing is deleted, so this too can be undone.

    Example: starlode rollback 12
    """
    print(starlode.open(project).rollback(snapshot, wait=wait))
