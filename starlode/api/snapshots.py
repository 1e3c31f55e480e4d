"""Choosing the snapshot that a read sees."""

from starlode.warehouse.errors import StoreError
from starlode.warehouse.sql.view_file import ViewFile
from starlode.warehouse.store.snapshot import Snapshot
from starlode.warehouse.store.store import Store


class Reader:
    """Follows a store's loads, or stays at the `pinned` snapshot, and checks each snapshot once."""

    def __init__(self, store: Store, pinned: int | None) -> None:
        self._store = store
        self.pinned = pinned
        self._checked: Snapshot | None = None

    def snapshot(self) -> Snapshot:
        if self.pinned is None:
            snapshot = self._store.current()
        else:
            snapshot = self._checked or self._store.snapshot(self.pinned)
        if snapshot is None:
            raise StoreError("Nothing is loaded yet.", hint="Run `starlode load`.")
        if snapshot is not self._checked:
            snapshot.verify()
            if self.pinned is None:
                ViewFile(self._store).repair(snapshot)
            self._checked = snapshot
        return snapshot
