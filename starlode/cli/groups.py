"""Groups of options. A command takes a group as one parameter, and the user sees each field as an option."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from inspect import Parameter, Signature, signature
from typing import Any, TypeVar, dataclass_transform

_Group = TypeVar("_Group")


@dataclass_transform(frozen_default=True, kw_only_default=True)
def group(cls: type[_Group]) -> type[_Group]:
    return dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)


def spread(command: Callable[..., None]) -> Callable[..., None]:
    """`command` as Typer needs it: with a parameter for each field of its groups."""
    parameters: list[Parameter] = []
    groups: dict[str, Any] = {}
    for parameter in signature(command).parameters.values():
        if is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            parameters += signature(groups[parameter.name]).parameters.values()
        else:
            parameters.append(parameter.replace(kind=Parameter.KEYWORD_ONLY))

    def flat(**values: Any) -> None:
        gathered = {
            name: kind(**{field.name: values.pop(field.name) for field in fields(kind)})
            for name, kind in groups.items()
        }
        command(**values, **gathered)

    flat.__doc__ = command.__doc__
    flat.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flat
