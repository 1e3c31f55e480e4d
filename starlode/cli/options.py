"""Options that many commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from starlode.cli import completion

HERE = Path()


def _picture(path: Path | None) -> Path | None:
    """A wrong name is refused before any work is done."""
    if path is not None:
        from starlode.warehouse.charts.chart import picture_format

        picture_format(path)
    return path


Project = Annotated[
    Path, typer.Option("-C", "--project", metavar="DIR", help="The project's folder.", show_default=False)
]
Format = Annotated[
    Literal["table", "csv", "json", "markdown"] | None,
    typer.Option(
        "--format", help="By default a table at a terminal, and CSV in a pipe.", case_sensitive=False
    ),
]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write .csv, .json, .parquet, .xlsx or .html."),
]
Chart = Annotated[
    Path | None, typer.Option("--chart", metavar="FILE", help="Also draw .png or .svg.", callback=_picture)
]
Where = Annotated[
    list[str] | None,
    typer.Option(
        "--where",
        metavar="CONDITION",
        help="level=a,b or level!=a,b or level=a..b, a named @filter, or SQL over levels. Repeats.",
        autocompletion=completion.conditions,
    ),
]
At = Annotated[
    int | None,
    typer.Option("--snapshot", metavar="N", help="Read this earlier snapshot, from `starlode history`."),
]
Explain = Annotated[
    bool, typer.Option("--explain", help="Show the SQL and the tables that it reads, not the rows.")
]
