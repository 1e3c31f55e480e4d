"""The reference of the commands, from their help."""

from collections.abc import Iterator
from dataclasses import fields
from inspect import cleandoc
from typing import Any

import typer

from starlode.cli.main import COMMANDS, build_app
from starlode.cli.options import Reading
from starlode.cli.query import Answer
from tools.markdown import anchor, table

_SHARED = [field.name for group in (Answer, Reading) for field in fields(group)]


def command_reference() -> Iterator[str]:
    top: Any = typer.main.get_command(build_app())
    shared = [parameter for parameter in top.commands["query"].params if parameter.name in _SHARED]
    yield from ("# Commands", "", "`starlode COMMAND --help` prints the same as this page.")
    yield from table(
        ("to", "use"),
        (
            (section.lower(), ", ".join(f"[`{name}`](#{anchor(f'starlode {name}')})" for name in names))
            for section, names in COMMANDS.items()
        ),
    )
    yield from ("", "## Shared options", "", "Each command below lists those that it takes.")
    yield from table(("option", "meaning"), map(_row, shared))
    for name in (name for section in COMMANDS.values() for name in section):
        yield from _command(top.commands[name], f"starlode {name}", list(map(_row, shared)))


def _command(command: Any, name: str, shared: list[tuple[str, str]]) -> Iterator[str]:
    summary, _, example = cleandoc(command.help).partition("Example: ")
    yield from ("", f"## {name}", "", summary.strip())
    if example:
        yield from ("", "```sh", example.strip(), "```")
    ordered = sorted(command.params, key=lambda parameter: parameter.param_type_name != "argument")
    if own := [row for row in map(_row, ordered) if row not in shared]:
        yield from table(("argument or option", "meaning"), own)
    if common := [f"`{max(p.opts, key=len)}`" for p in command.params if _row(p) in shared]:
        yield from ("", f"[Shared options](#shared-options): {', '.join(common)}.")
    for inner_name, inner in getattr(command, "commands", {}).items():
        yield from _command(inner, f"{name} {inner_name}", shared)


def _row(parameter: Any) -> tuple[str, str]:
    if parameter.param_type_name == "argument":
        written = parameter.name.upper() + ("..." if parameter.nargs == -1 else "")
        return f"`{written}`" if parameter.required else f"`[{written}]`", parameter.help
    value = "|".join(getattr(parameter.type, "choices", ())) or parameter.metavar or parameter.name.upper()
    written = ", ".join(parameter.opts) + ("" if parameter.is_flag else f" {value}")
    has_default = parameter.show_default and parameter.default and not parameter.is_flag
    return f"`{written}`", parameter.help + (f" Default: {parameter.default}." if has_default else "")
