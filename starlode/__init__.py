"""Starlode: an OLAP warehouse, cube engine and pattern miner on DuckDB."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from starlode.warehouse.errors import (
    BusyError,
    DataError,
    EngineError,
    ModelError,
    StarlodeError,
    StoreError,
    UsageError,
)

if TYPE_CHECKING:
    from starlode.api.warehouse import Warehouse
    from starlode.etl.drafting.draft import Draft

__all__ = [
    "BusyError",
    "DataError",
    "EngineError",
    "ModelError",
    "StarlodeError",
    "StoreError",
    "UsageError",
    "demo",
    "init",
    "open",
]


def open(
    project: str | PathLike[str] = ".", *, snapshot: int | None = None, engine: str | None = None
) -> "Warehouse":
    """The project in this folder or above it. It follows new loads, unless a `snapshot` is named.

    `engine` takes the place of the model's: "duckdb", "spark", or a Spark master or Spark Connect URL.
    """
    from starlode.api.warehouse import Warehouse

    return Warehouse(project, snapshot=snapshot, engine=engine)


def demo(folder: str | PathLike[str] = "starlode-demo") -> "Warehouse":
    """Write a generated shop's exports and model into a new or empty folder, and load them."""
    from starlode.api.demo import demo

    return demo(folder)


def init(
    *inputs: str | PathLike[str],
    project: str | PathLike[str] = ".",
    only: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    dry_run: bool = False,
) -> "Draft":
    """Draft a new project's model from files, patterns, folders, workbooks or database URLs.

    `only` names the tables or sheets to use, and `settings` are keys of a source, such as `date_format`.
    """
    from starlode.api.drafting import init

    return init(inputs, project, only, settings or {}, dry_run=dry_run)
