"""Keeping `warehouse.duckdb`, a small file of views for any DuckDB client, in step with the store.

A client that holds a replaced file goes on reading it. So that it never gives stale numbers, each view
also names an empty marker file, which is deleted just before the next commit. The view then fails
while its query is being planned, with an error that quotes the marker's name: an instruction to
reconnect. A check on rows would not do, since the planner drops it from a query that can match none.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from starlode.warehouse.connection import Connection, connect, reason
from starlode.warehouse.errors import StoreError
from starlode.warehouse.files import replacing, sync
from starlode.warehouse.quoting import file_pattern, literal
from starlode.warehouse.sql.database_file import NotReplaceableError, create, log_of, new_database
from starlode.warehouse.sql.views import fact_views, public_tables
from starlode.warehouse.store.snapshot import Snapshot, select_table
from starlode.warehouse.store.store import Store, locked

VIEW_FILE = "warehouse.duckdb"

_LOCK_SECONDS = 60


class ViewFile:
    """The file, and under `store/views/` its marker, its lock and a record of how we left it."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.path = store.project / VIEW_FILE
        self.folder = store.folder / "views"
        self._record = self.folder / "record"

    def problem(self, snapshot: Snapshot) -> str | None:
        """Why the file does not show `snapshot`, if it does not."""
        if not self._attended_to(snapshot):
            if not os.access(self.folder, os.W_OK):
                return f"{VIEW_FILE} is out of date until a user who may write here runs a command."
            return f"{VIEW_FILE} is out of date. If a client has it open for writing, close it there."
        return self._recorded()[2] or None

    def repair(self, snapshot: Snapshot) -> None:
        """Rebuild the file if it was moved, changed or left behind. A reader who cannot goes on without."""
        if not self._attended_to(snapshot):
            with suppress(OSError, StoreError), self.locked(wait=0), connect() as connection:
                self.refresh(connection)

    @contextmanager
    def locked(self, wait: float = _LOCK_SECONDS) -> Iterator[None]:
        """Not the loads' lock, so that a reader's repair never turns a load away."""
        with locked(self.folder / "lock", wait):
            yield

    def retire(self) -> None:
        """Make every view that was written so far fail. The caller holds the lock."""
        for marker in self.folder.glob("*.parquet"):
            marker.unlink()
        sync(self.folder)

    def refresh(self, connection: Connection) -> str | None:
        """Make the file show the current snapshot, or say why it does not. The caller holds the lock."""
        snapshot = self.store.current()
        if snapshot is None or self.problem(snapshot) is None:
            return None
        _, state, problem = self._recorded()
        try:
            try:
                self._write(connection, snapshot, untouched=state == self._state() and not problem)
                problem = ""
            except NotReplaceableError as error:
                problem = f"{error.message} {error.hint}"
                if not error.lasting:
                    return problem
            self._record.write_text(
                "\n".join([self._marker(snapshot).name, self._state(), problem]), encoding="utf-8"
            )
        except (OSError, duckdb.Error) as error:
            cause = reason(error) if isinstance(error, duckdb.Error) else error.strerror
            return f"{VIEW_FILE} could not be written ({cause}). The next command will try again."
        return problem or None

    def _write(self, connection: Connection, snapshot: Snapshot, *, untouched: bool) -> None:
        for leftover in self.folder.glob(".starlode-*"):  # of a process that was killed
            leftover.unlink()
        marker = self._marker(snapshot)
        with replacing(marker) as path:  # after a killed load, views that name it are already in use
            connection.execute(f"COPY (SELECT 0 AS nothing LIMIT 0) TO {literal(path)} (FORMAT parquet)")
        still_current = (
            f"NOT EXISTS (FROM read_parquet({literal(file_pattern(marker))}, hive_partitioning = false))"
        )
        views = {}
        for name, table in public_tables(snapshot.manifest).items():
            rows = select_table(snapshot.folder, table, hidden=False)
            views[name] = f"SELECT * FROM ({rows}) WHERE {still_current}"
        views |= fact_views(snapshot.manifest)
        with new_database(connection, self.path, self.folder, untouched=untouched):
            statements = (create("VIEW", name, f"AS {select}") for name, select in views.items())
            connection.execute(";\n".join(["BEGIN", *statements, "COMMIT"]))

    def _attended_to(self, snapshot: Snapshot) -> bool:
        marker = self._marker(snapshot)
        return self._recorded()[:2] == (marker.name, self._state()) and os.access(marker, os.F_OK)

    def _marker(self, snapshot: Snapshot) -> Path:
        """Differs for each snapshot, and for each place that the store has been in."""
        identity = f"{self.folder} {snapshot.manifest.created_at}".encode(errors="replace")
        token = f"{snapshot.id}-{zlib.crc32(identity):08x}"
        return (
            self.folder
            / f"The warehouse has been loaded or moved - reconnect to {VIEW_FILE} ({token}).parquet"
        )

    def _state(self) -> str:
        try:
            status = self.path.stat()
        except OSError:
            return "absent"
        return f"{status.st_size} {status.st_mtime_ns} {log_of(self.path).exists()}"

    def _recorded(self) -> tuple[str, str, str]:
        """The marker last written, the file's state afterwards, and why it was not replaced."""
        try:
            marker, state, problem = self._record.read_text(encoding="utf-8").split("\n", 2)
        except (OSError, ValueError):
            return "", "", ""
        return marker, state, problem
