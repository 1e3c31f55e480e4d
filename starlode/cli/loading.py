"""`load`, `check` and `rejects`."""

import datetime as dt
import json
import sys
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
import typer

import starlode
from starlode.cli.options import HERE, Engine, Project, Reading, Wait
from starlode.cli.output import Rows
from starlode.etl.summary import Summary
from starlode.warehouse.errors import StarlodeError


def load(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what a load would do, and save nothing.")
    ] = False,
    as_of: Annotated[
        str | None,
        typer.Option(
            metavar="DATE", help="When the extracts of dimensions with history were taken. Default: now."
        ),
    ] = None,
    discard: Annotated[
        bool, typer.Option("--discard", help="Go on even if a change to the model discards data.")
    ] = False,
    wait: Wait = 0,
    engine: Engine = None,
    log: Annotated[
        Literal["text", "json"], typer.Option(help="With json, print one object a line, errors too.")
    ] = "text",
    project: Project = HERE,
) -> None:
    """Bring the warehouse up to date with its sources and its model.

    Only what is new is read, and it is published whole or not at all.

    Example: starlode load --wait 600 --log json
    """
    try:
        summary = starlode.open(project, engine=engine).load(
            as_of=as_of, dry_run=dry_run, discard=discard, wait=wait
        )
    except StarlodeError as error:
        if log == "json":
            fields = {"message": error.message, "hint": error.hint, "location": error.location}
            _log("error", {"kind": type(error).__name__, **fields})
        raise
    if log == "text":
        print(summary)
        return
    for event, values in _events(summary):
        _log(event, values)


def check(project: Project = HERE) -> None:
    """Check the model against its sources, without loading them.

    Example: starlode check -C shop
    """
    print(starlode.open(project).check())


def rejects(
    *,
    source: Annotated[str | None, typer.Argument(help="Only this source's.", show_default=False)] = None,
    rows: Rows,
    reading: Reading,
) -> None:
    """List the rows that were not loaded, each with its file, row, value and reason.

    Example: starlode rejects lines --output rejects.xlsx
    """
    rows.show(reading.open().rejects(source))


def _events(summary: Summary) -> Iterator[tuple[str, dict[str, Any]]]:
    whole = msgspec.to_builtins(summary)
    for event in ("source", "dimension", "fact"):
        yield from ((event, part) for part in whole.pop(f"{event}s"))
    yield (
        "load",
        whole | {total: getattr(summary, total) for total in ("added", "updated", "deleted", "rejected")},
    )


def _log(event: str, fields: dict[str, Any]) -> None:
    time = dt.datetime.now(dt.UTC).isoformat(timespec="milliseconds")
    sys.stdout.write(json.dumps({"time": time, "event": event, **fields}) + "\n")
