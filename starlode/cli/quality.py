"""`starlode quality`."""

from typing import Annotated

import typer

from starlode.cli.options import Reading
from starlode.cli.output import Rows
from starlode.warehouse.errors import UsageError


def quality(
    *,
    tables: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Sources, or tables such as dim_product. Default: all."),
    ] = None,
    checks: Annotated[
        bool, typer.Option("--checks", help="Print suggested checks for the model instead.")
    ] = False,
    rows: Rows,
    reading: Reading,
) -> None:
    """Report what is missing, invalid, inconsistent, repeated or late, with examples.

    Example: starlode quality lines --checks
    """
    if checks and (rows.format or rows.output):
        raise UsageError("--checks prints YAML, so it takes neither --format nor --output.")
    report = reading.open().quality(*tables or ())
    if checks:
        print(report.checks, end="")
    else:
        rows.show(report)
