"""The commands that give the star to SQL."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import starlode
from starlode.cli.options import HERE, Project, Reading
from starlode.cli.output import Rows
from starlode.warehouse.progress import note
from starlode.warehouse.text import counted


def sql(
    statement: Annotated[str, typer.Argument(help="One query in DuckDB's SQL, or - to read it from stdin.")],
    rows: Rows,
    reading: Reading,
) -> None:
    """Run read-only SQL over the star. SHOW TABLES lists what there is.

    Example: starlode sql "SELECT date_year, sum(revenue) FROM sales GROUP BY ALL ORDER BY ALL"
    """
    text = sys.stdin.read() if statement == "-" else statement
    rows.show(reading.open_to_ask().sql(text))


def export(
    file: Annotated[Path, typer.Argument(metavar="FILE.duckdb", help="The file to write.")],
    reading: Reading,
) -> None:
    """Write the star as a self-contained DuckDB file, with primary and foreign keys.

    Example: starlode export shop.duckdb
    """
    rows = reading.open_to_ask().export(file)
    note(f"Wrote {file}: {counted(len(rows), 'table')}, {counted(sum(rows.values()), 'row')}.")


def drop(
    name: Annotated[str, typer.Argument(help="The name under which it was saved.")],
    project: Project = HERE,
) -> None:
    """Remove a table that was saved from a result.

    Example: starlode drop basket_rules
    """
    starlode.open(project).drop(name)
    note(f"Dropped {name}.")
