"""Starlode: an OLAP warehouse, cube engine and pattern miner on DuckDB."""

from os import PathLike
from typing import TYPE_CHECKING

from starlode.warehouse.errors import BusyError, DataError, ModelError, StarlodeError, StoreError, UsageError

if TYPE_CHECKING:
    from starlode.api.warehouse import Warehouse

__all__ = [
    "BusyError",
    "DataError",
    "ModelError",
    "StarlodeError",
    "StoreError",
    "UsageError",
    "demo",
    "open",
]


def open(project: str | PathLike[str] = ".", *, snapshot: int | None = None) -> "Warehouse":
    """The project in this folder or above it. It follows new loads, unless a `snapshot` is named."""
    from starlode.api.warehouse import Warehouse

    return Warehouse(project, snapshot=snapshot)


def demo(folder: str | PathLike[str] = "starlode-demo") -> "Warehouse":
    """Write a generated shop's exports and model into a new or empty folder, and load them."""
    from starlode.api.demo import demo

    return demo(folder)
