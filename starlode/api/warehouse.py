"""`Warehouse`: the entry to everything. Each method hands over to the module that does the work."""

from os import PathLike
from pathlib import Path

from starlode.api.project import find_project
from starlode.api.snapshots import Reader
from starlode.warehouse.store.snapshot import Snapshot
from starlode.warehouse.store.store import Store


class Warehouse:
    """A project: a model, and the warehouse loaded from it."""

    def __init__(self, project: str | PathLike[str] = ".", *, snapshot: int | None = None) -> None:
        self.project = find_project(Path(project))
        self.store = Store(self.project)
        self._reader = Reader(self.store, snapshot)

    def __repr__(self) -> str:
        return f"Warehouse({str(self.project)!r})"

    def snapshot(self) -> Snapshot:
        """The snapshot that a read made now sees: the latest, unless an earlier one was opened."""
        return self._reader.snapshot()
