"""Choosing the snapshot that a read sees."""

import time

from starlode.warehouse.errors import StoreError
from starlode.warehouse.sql.view_file import ViewFile
from starlode.warehouse.store.snapshot import Snapshot
from starlode.warehouse.store.store import Store

_RECHECK_SECONDS = 10  # so that a server learns of damage although no later snapshot comes


class Reader:
    """Follows a store's loads, or stays at the `pinned` snapshot, and checks what it hands out."""

    def __init__(self, store: Store, pinned: int | None) -> None:
        self._store = store
        self.pinned = pinned
        self._checked: Snapshot | None = None
        self._checked_at = 0.0

    def snapshot(self) -> Snapshot:
        if self.pinned is None:
            snapshot = self._store.current()
        else:
            snapshot = self._checked or self._store.snapshot(self.pinned)
        if snapshot is None:
            raise StoreError("Nothing is loaded yet.", hint="Run `starlode load`.")
        is_new = snapshot is not self._checked
        if is_new or time.monotonic() - self._checked_at > _RECHECK_SECONDS:
            snapshot.verify()
            if is_new and self.pinned is None:
                ViewFile(self._store).repair(snapshot)
            self._checked, self._checked_at = snapshot, time.monotonic()
        return snapshot
