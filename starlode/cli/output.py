"""Printing a result: its rows on stdout or into a file, and its notes on stderr."""

import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from starlode.warehouse.errors import StoreError
from starlode.warehouse.progress import note, progress
from starlode.warehouse.results.grid import lay_out
from starlode.warehouse.results.result import Result, TextFormat
from starlode.warehouse.results.terminal import table_lines
from starlode.warehouse.results.writing import line_chunks, text_chunks
from starlode.warehouse.text import printable

_TERMINAL_ROWS = 200


def show(
    result: Result, format: TextFormat | None = None, output: Path | None = None, chart: Path | None = None
) -> None:
    """By default a table at a terminal, shortened to suit it, and all the rows as CSV anywhere else."""
    notes = list(result.notes)
    if chart is not None:
        with progress(f"Drawing {chart}"):
            from starlode.warehouse.charts.draw import draw, save

            result = result.held()
            notes += save(draw(result.chart()), chart)
    at_terminal = sys.stdout.isatty()
    if output is not None:
        with progress(f"Writing {output}"):
            notes += result.write(output, format)
    elif at_terminal and format in (None, "table"):
        _print(line_chunks(_terminal_table(result, whole=format == "table")))
    else:
        chunks = text_chunks(result, format or "csv")
        with progress("Running the query"):
            first = next(chunks, b"")
        every = chain([first], chunks)
        _print(map(_harmless, every) if at_terminal else every)
    for text in notes:
        note(f"Note: {text}")


def _terminal_table(result: Result, *, whole: bool) -> Iterable[str]:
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
