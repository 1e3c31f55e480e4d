"""The temporary tables and files of one read."""

import contextlib
import itertools
import shutil
import tempfile
from pathlib import Path
from typing import Any

import duckdb

from starlode.etl.engine import Engine
from starlode.warehouse.connection import Connection

_serial = itertools.count(1)


class Workspace:
    def __init__(self, connection: Connection, engine: Engine | None = None) -> None:
        self.connection = connection
        self.engine = engine or Engine(connection)
        self._objects: dict[str, str] = {}
        self._folder: Path | None = None

    def rows(self, select: str) -> list[tuple[Any, ...]]:
        return self.engine.fetch(select)

    def row(self, select: str) -> tuple[Any, ...]:
        return self.rows(select)[0]

    def table(self, select: str) -> str:
        if self.engine.is_remote(select):
            return self.engine.temporary(select)[0]
        return self._create("TABLE", f"AS {select}")

    def empty_table(self, columns: str) -> str:
        return self._create("TABLE", f"({columns})")

    def view(self, select: str) -> str:
        return f"({select})" if self.engine.is_remote(select) else self._create("VIEW", f"AS {select}")

    def file(self, suffix: str) -> Path:
        """A new path, beside DuckDB's own spill files: /tmp may be too small, or be memory."""
        if self._folder is None:
            parent = Path(self.row("SELECT current_setting('temp_directory')")[0]).absolute().parent
            self._folder = Path(tempfile.mkdtemp(prefix="starlode-", dir=parent if parent.is_dir() else None))
        return self._folder / f"{next(_serial)}{suffix}"

    def drop(self, name: str) -> None:
        # A connection that is closed or interrupted takes its temporary objects with it.
        with contextlib.suppress(duckdb.Error):
            self.connection.execute(f"DROP {self._objects.pop(name)} {name}")

    def remove_files(self) -> None:
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder = None

    def close(self) -> None:
        self.remove_files()
        for name in reversed(list(self._objects)):
            self.drop(name)

    def _create(self, kind: str, definition: str) -> str:
        name = f"_read_{next(_serial)}"
        self.connection.execute(f"CREATE TEMP {kind} {name} {definition}")
        self._objects[name] = kind
        return name
