"""Showing a result: its rows on stdout or into a file, and its notes on stderr."""

import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from starlode.cli.groups import group
from starlode.cli.options import option
from starlode.warehouse.errors import StoreError
from starlode.warehouse.progress import note, progress
from starlode.warehouse.results.result import Result, TextFormat
from starlode.warehouse.text import printable

OUTPUT = "Output"  # a panel of the help

_TERMINAL_ROWS = 200


def _picture(path: Path | None) -> Path | None:
    """A wrong name is refused before any work is done."""
    if path is not None:
        from starlode.warehouse.charts.chart import picture_format

        picture_format(path)
    return path


@group
class Rows:
    format: Annotated[
        TextFormat | None,
        option(None, "Default: a table at a terminal, and CSV in a pipe.", OUTPUT, case_sensitive=False),
    ] = None
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write .csv, .json, .parquet, .xlsx, .html or .md.",
            rich_help_panel=OUTPUT,
        ),
    ] = None

    def show(self, result: Result, *further_notes: str) -> None:
        notes = [*result.notes, *further_notes]
        if self.output is None:
            _print_rows(result, self.format)
        else:
            with progress(f"Writing {self.output}"):
                notes += result.write(self.output, self.format)
        for text in notes:
            note(f"Note: {text}")


@group
class RowsAndChart(Rows):
    chart: Annotated[Path | None, option("FILE", "Also draw .png or .svg.", OUTPUT, callback=_picture)] = None

    def show(self, result: Result, *further_notes: str) -> None:
        if self.chart is not None:
            with progress(f"Drawing {self.chart}"):
                from starlode.warehouse.charts.draw import draw, save

                result = result.held()
                further_notes += tuple(save(draw(result.chart()), self.chart))
        super().show(result, *further_notes)


def _print_rows(result: Result, format: TextFormat | None) -> None:
    """By default a table at a terminal, shortened to suit it, and all the rows as CSV anywhere else."""
    from starlode.warehouse.results.writing import line_chunks, text_chunks

    at_terminal = sys.stdout.isatty()
    if at_terminal and format in (None, "table"):
        _print(line_chunks(_terminal_table(result, whole=format == "table")))
    else:
        chunks = text_chunks(result, format or "csv")
        with progress("Running the query"):
            first = next(chunks, b"")
        every = chain([first], chunks)
        _print(map(_harmless, every) if at_terminal else every)


def _terminal_table(result: Result, *, whole: bool) -> Iterable[str]:
    from starlode.warehouse.results.grid import lay_out
    from starlode.warehouse.results.terminal import table_lines

    with progress("Running the query"):
        grid = lay_out(result, at_most=None if whole else _TERMINAL_ROWS)
    return table_lines(
        grid,
        width=None if whole else shutil.get_terminal_size().columns,
        styled=not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb",
        advice="--format table shows all.",
    )


def _harmless(chunk: bytes) -> bytes:
    return "\n".join(map(printable, chunk.decode().split("\n"))).encode()


def _print(chunks: Iterable[bytes]) -> None:
    try:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise  # the reader has all it wants, and Typer ends quietly
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # or Python would try to write the rest again as it exits
        raise StoreError(f"Cannot write the output: {error.strerror}.") from None
