"""`starlode quality`."""

from typing import Annotated

import typer

import starlode
from starlode.cli.options import HERE, At, Format, Output, Project
from starlode.cli.output import show
from starlode.warehouse.errors import UsageError


def quality(
    tables: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Sources, or tables such as dim_product. By default, all."),
    ] = None,
    checks: Annotated[
        bool, typer.Option("--checks", help="Print suggested checks for the model instead.")
    ] = False,
    format: Format = None,
    output: Output = None,
    snapshot: At = None,
    project: Project = HERE,
) -> None:
    """Report what is missing, invalid, inconsistent, repeated or late, with examples.

    Example: starlode quality lines --checks
    """
    if checks and (format or output):
        raise UsageError("--checks prints YAML, so it takes neither --format nor --output.")
    report = starlode.open(project, snapshot=snapshot).quality(*tables or ())
    if checks:
        print(report.checks, end="")
    else:
        show(report, format, output)
