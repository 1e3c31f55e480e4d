"""The `starlode` command: finds the subcommand, runs it, and turns an error into an exit code."""

import importlib
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated, NoReturn

import typer

from starlode.cli.groups import spread
from starlode.warehouse.errors import BusyError, ModelError, StarlodeError, UsageError
from starlode.warehouse.text import printable

# Each command's module in this package, by section of the help. The module holds a function or a
# Typer group of the command's name, and is imported only when that command runs.
COMMANDS: dict[str, dict[str, str]] = {
    "Start": {
        "demo": "demo",
        "init": "drafting",
    },
    "Load": {
        "load": "loading",
        "check": "loading",
        "rejects": "loading",
        "quality": "quality",
        "status": "operations",
        "history": "operations",
        "rollback": "operations",
    },
    "Ask": {"describe": "query", "query": "query", "aggregates": "query"},
    "Step from the last query": dict.fromkeys(
        ("drill-down", "roll-up", "slice", "dice", "pivot", "drill-across", "drill-through", "back"), "steps"
    ),
    "Mine": {"mine": "mine"},
    "See": {"explore": "explore", "report": "report"},
    "Share": {"sql": "sql", "export": "sql", "drop": "sql", "serve": "serve", "user": "serve"},
}

_EXIT_CODES = ((BusyError, 75), (UsageError, 2), (ModelError, 2), (StarlodeError, 1))


def main(arguments: Sequence[str] | None = None) -> None:
    words = _project_last(list(sys.argv[1:] if arguments is None else arguments))
    try:
        build_app(words[:1])(words, prog_name="starlode")
    except StarlodeError as error:
        _fail(error)
    except MemoryError as error:
        from starlode.warehouse.connection import out_of_memory

        _fail(out_of_memory(error))


def _fail(error: StarlodeError) -> NoReturn:
    print("Error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
    sys.exit(next(code for kind, code in _EXIT_CODES if isinstance(error, kind)))


def build_app(wanted: Iterable[str] = ()) -> typer.Typer:
    """The command tree: only the `wanted` commands, if there are such."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="rich")
    app.callback()(_starlode)
    commands = {name: (section, module) for section in COMMANDS for name, module in COMMANDS[section].items()}
    for name in [name for name in wanted if name in commands] or commands:
        section, module = commands[name]
        command = getattr(importlib.import_module(f"starlode.cli.{module}"), name.replace("-", "_"))
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=section)
        else:
            app.command(name, rich_help_panel=section)(spread(command))
    return app


def _project_last(words: list[str]) -> list[str]:
    """`-C DIR` is an option of every command, and may also stand before it, as with git and make."""
    if words[:1] != ["-C"] or len(words) < 3:
        return words
    end = words.index("--") if "--" in words else len(words)
    return [*words[2:end], *words[:2], *words[end:]]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("starlode", version("starlode"))
        raise typer.Exit


def _starlode(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Load exports into a star-schema warehouse, query it as a cube, and mine it for patterns.

    The project is the current folder, a parent of it, or -C DIR. To begin: starlode demo
    """
