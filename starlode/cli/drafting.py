"""`starlode init`."""

import shlex
from collections.abc import Sequence
from typing import Annotated, Any

import typer

import starlode
from starlode.cli.options import HERE, Project
from starlode.warehouse.errors import UsageError
from starlode.warehouse.model.model import MODEL_FILE
from starlode.warehouse.progress import note

_NAMES_SHOWN = 12


def init(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE_OR_URL...", help="Files, patterns, folders, workbooks or database URLs."
        ),
    ],
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Use just this table, view or sheet. Repeats.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="How to read, such as date_format=dd/mm/yyyy. Repeats."
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the draft, and write nothing.")] = False,
    project: Project = HERE,
) -> None:
    """Draft starlode.yaml from the data. An existing model is never overwritten.

    Example: starlode init exports/orders_*.csv && starlode load
    """
    draft = starlode.init(
        *inputs, project=project, only=only or (), dry_run=dry_run, settings=_parse(settings or [])
    )
    if dry_run:
        print(draft.text, end="")
        return
    note(f"Drafted {project / MODEL_FILE}.")
    for fact, measures in draft.measures.items():
        note(f"  fact {fact}: {_some(measures)}")
    if draft.dimensions:
        note(f"  dimensions: {_some(draft.dimensions)}")
    for text in (*draft.notes, *draft.to_do):
        note(text)
    note(
        "Read its comments, then run: starlode load"
        + ("" if project == HERE else f" -C {shlex.quote(str(project))}")
    )


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names) if more < 2 else f"{', '.join(names[:_NAMES_SHOWN])} and {more:,} more"


def _parse(settings: list[str]) -> dict[str, Any]:
    """`nulls=NA` may repeat, and a column's type is given as `types.COLUMN=text`."""
    parsed: dict[str, Any] = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        key, dot, column = key.partition(".")
        key = key.strip().replace("-", "_")
        if not equals:
            raise UsageError(f"--set takes KEY=VALUE, not {setting!r}.", hint="For example: --set decimal=,")
        if dot:
            parsed[key] = {**(parsed[key] if isinstance(parsed.get(key), dict) else {}), column: value}
        elif key in ("nulls", "optional_columns"):
            parsed[key] = [*parsed.get(key, ()), value]
        else:
            parsed[key] = value
    return parsed
