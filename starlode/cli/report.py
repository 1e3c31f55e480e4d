"""`starlode report`."""

from pathlib import Path
from typing import Annotated

import typer

from starlode.cli.options import Reading
from starlode.warehouse.progress import note, progress


def report(
    *,
    name: Annotated[str, typer.Argument(help="A report named in the model.")],
    period: Annotated[
        str | None,
        typer.Option(
            "--period", metavar="PERIOD", help="Such as 2025-11, 'Nov 2025', 2025-Q3 or 'last month'."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write .xlsx or .html. Default: NAME.html."),
    ] = None,
    reading: Reading,
) -> None:
    """Run a report's queries on one snapshot, into a workbook or a page with charts.

    Example: starlode report monthly --period 2025-11 --output november.xlsx
    """
    found = reading.open_to_ask().report(name, period=period)
    path = output or Path(f"{name}.html")
    with progress(f"Writing {path}"):
        notes = found.write(path)
    own = [f"{heading}: {text}" for heading, result in found.parts.items() for text in result.notes]
    for text in (*own, *notes):
        note(f"Note: {text}")
    note(f"Wrote {path}: {found.title}. {' '.join(found.about)}")
