"""Shell completion of measures, levels and members, from the loaded warehouse."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import typer

from starlode.warehouse.errors import StarlodeError

# Every command imports this module, but only completion needs the cube.
if TYPE_CHECKING:
    from starlode.cube.cube import Cube
    from starlode.cube.levels import Level

_MAX_MEMBERS = 200


def measures(ctx: typer.Context, incomplete: str) -> list[str]:
    def names(cube: "Cube") -> Iterable[str]:
        return [*cube.catalog.star.measures, *(f"@{name}" for name in cube.catalog.model.queries)]

    return _matching(ctx, incomplete, names)


def levels(ctx: typer.Context, incomplete: str) -> list[str]:
    return _matching(ctx, incomplete, _level_names)


def dimensions(ctx: typer.Context, incomplete: str) -> list[str]:
    return _matching(ctx, incomplete, lambda cube: cube.catalog.roles)


def facts(ctx: typer.Context, incomplete: str) -> list[str]:
    return _matching(ctx, incomplete, lambda cube: [*cube.catalog.star.facts, *cube.catalog.star.measures])


def members(ctx: typer.Context, incomplete: str) -> list[str]:
    """Of the level given just before."""
    return _matching(
        ctx, incomplete, lambda cube: _members(cube, cube.catalog.level(ctx.params["level"]), incomplete)
    )


def conditions(ctx: typer.Context, incomplete: str) -> list[str]:
    def names(cube: "Cube") -> Iterable[str]:
        from starlode.cube.binding.conditions import split_condition

        parts = split_condition(cube.catalog, incomplete)
        if parts is None:
            return [
                *(f"{name}=" for name in _level_names(cube)),
                *(f"@{name}" for name in cube.catalog.model.filters),
            ]
        begun = parts[2].rpartition(",")[2]
        return (incomplete.removesuffix(begun) + member for member in _members(cube, parts[0], begun))

    return _matching(ctx, incomplete, names)


def _level_names(cube: "Cube") -> list[str]:
    return [level.name for level in cube.catalog.levels.values()]


def _members(cube: "Cube", level: "Level", begun: str) -> list[str]:
    from starlode.cube.binding.members import naming_keys

    return cube.members.starting_with(naming_keys(cube.catalog, level)[-1], begun, _MAX_MEMBERS)


def _matching(ctx: typer.Context, incomplete: str, names: Callable[["Cube"], Iterable[str]]) -> list[str]:
    from starlode.api.warehouse import Warehouse

    try:
        found = names(Warehouse(ctx.params.get("project") or ".").cube())
        return [name for name in found if name.startswith(incomplete) and name.isprintable()]
    except StarlodeError:
        return []
