"""The reference of the model's keys, from the annotations of its sections."""

from collections.abc import Iterator
from inspect import cleandoc
from typing import Any

import msgspec
from msgspec import inspect

from starlode.warehouse.model.model import Model
from tools.markdown import anchor, table


def model_reference() -> Iterator[str]:
    yield from ("# Keys of the model", "", "[The model](../model.md) explains how `starlode.yaml` is read.")
    yield from _section(inspect.type_info(Model), "The top level", {})


def _section(kind: Any, place: str, places: dict[type, str]) -> Iterator[str]:
    """`places` has the heading of each section so far. One that recurs is described once."""
    yield from ("", f"## {place}", "", _summary(kind))
    if shorthand := kind.cls.shorthand:
        yield f"A lone value stands for `{shorthand}`."
    rows, below = [], []
    for field in kind.fields:
        key, takes = field.encode_name, _takes(field.type)
        meaning = (getattr(field.type, "extra_json_schema", None) or {}).get("description", "")
        inner, inner_place = _within(field.type, key if kind.cls is Model else f"{place}.{key}")
        if isinstance(inner, inspect.StructType):
            if inner.cls not in places:
                places[inner.cls] = inner_place
                below.append((inner, inner_place))
            takes = takes.replace("section", f"[section](#{anchor(places[inner.cls])})")
            meaning = meaning or _summary(inner)
        rows.append((f"`{key}`", takes, "required" if field.required else _default(field.default), meaning))
    yield from table(("key", "takes", "default", "meaning"), rows)
    for inner, inner_place in below:
        yield from _section(inner, inner_place, places)


def _summary(kind: Any) -> str:
    return cleandoc(kind.cls.__doc__).partition("\n\n")[0]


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
