"""Writes what is derived from the code: `python -m tools.reference`, or `make reference`."""

import json
from collections.abc import Iterator
from inspect import cleandoc
from pathlib import Path
from typing import Any

import msgspec
import typer
from msgspec import inspect

from starlode.cli.main import build_app
from starlode.warehouse.model.model import Model
from tools.model_schema import model_schema

ROOT = Path(__file__).resolve().parents[1]

_GENERATED = "<!-- Written by `make reference`. -->"


def generated_files() -> dict[Path, str]:
    commands = _command(typer.main.get_command(build_app()), "starlode")
    model = _section(inspect.type_info(Model), "the file", set())
    return {
        ROOT / "schemas" / "starlode.schema.json": json.dumps(model_schema(), indent=1) + "\n",
        ROOT / "docs" / "reference" / "commands.md": "\n".join([_GENERATED, "# Commands", *commands, ""]),
        ROOT / "docs" / "reference" / "model.md": "\n".join([_GENERATED, "# Keys of the model", *model, ""]),
    }


def _command(command: Any, name: str) -> Iterator[str]:
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    usage = " ".join([name, *(p.name.upper() if p.required else f"[{p.name.upper()}]" for p in arguments)])
    summary, _, example = cleandoc(command.help).partition("Example: ")
    yield from ("", f"## {usage}", "", summary.strip())
    if example:
        yield from ("", "```sh", example.strip(), "```")
    rows = [
        (parameter.name.upper() if parameter in arguments else ", ".join(parameter.opts), parameter.help)
        for parameter in command.params
        if parameter.help and not parameter.hidden
    ]
    if rows:
        yield from (
            "",
            "| option | meaning |",
            "|---|---|",
            *(f"| `{flag}` | {_cell(text)} |" for flag, text in rows),
        )
    for own, inner in getattr(command, "commands", {}).items():
        yield from _command(inner, f"{name} {own}")


def _section(kind: Any, place: str, seen: set[type]) -> Iterator[str]:
    seen.add(kind.cls)
    yield from ("", f"## {place}", "", cleandoc(kind.cls.__doc__).partition("\n\n")[0])
    if shorthand := kind.cls.shorthand:
        yield f"A lone value stands for `{shorthand}`."
    yield from ("", "| key | takes | default | meaning |", "|---|---|---|---|")
    inner = []
    for field in kind.fields:
        about = getattr(field.type, "extra_json_schema", None) or {}
        default = "required" if field.required else _default(field.default)
        meaning = _cell(about.get("description", ""))
        yield f"| `{field.encode_name}` | {_takes(field.type)} | {default} | {meaning} |"
        inner.append(
            _within(field.type, field.encode_name if kind.cls is Model else f"{place}.{field.encode_name}")
        )
    for section, name in inner:
        if isinstance(section, inspect.StructType) and section.cls not in seen:
            yield from _section(section, name, seen)


def _within(kind: inspect.Type, place: str) -> tuple[inspect.Type, str]:
    """The type at the bottom of any lists and mappings, and its place in the file."""
    match kind:
        case inspect.Metadata():
            return _within(kind.type, place)
        case inspect.UnionType():
            return _within(kind.types[0], place)
        case inspect.VarTupleType():
            return _within(kind.item_type, place)
        case inspect.DictType():
            return _within(kind.value_type, f"{place}.NAME")
    return kind, place


def _takes(kind: inspect.Type) -> str:
    match kind:
        case inspect.Metadata():
            return _takes(kind.type)
        case inspect.UnionType():
            return _takes(kind.types[0])
        case inspect.VarTupleType():
            return f"list of {_takes(kind.item_type)}"
        case inspect.DictType():
            return f"name: {_takes(kind.value_type)}"
        case inspect.LiteralType():
            return ", ".join(f"`{value}`" for value in kind.values)
    names = {inspect.StructType: "section", inspect.BoolType: "true or false", inspect.StrType: "text"}
    return names.get(type(kind), "number")


def _default(value: object) -> str:
    is_telling = (
        value is not msgspec.NODEFAULT and isinstance(value, str | int | float) and value is not False
    )
    return f"`{str(value).lower() if value is True else value}`" if is_telling else ""


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
