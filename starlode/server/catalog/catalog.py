"""Finding a table or a function by the name that a client writes. Each is made when it is first used."""

import threading
from collections.abc import Mapping
from functools import cached_property

from starlode.cube.sql.database import CubeDatabase
from starlode.server.catalog import functions, information_schema, pg_catalog
from starlode.server.catalog.objects import SCHEMA, Objects, objects_of
from starlode.server.dialect.functions import MACROS
from starlode.warehouse.quoting import identifier
from starlode.warehouse.sql.views import fact_views

_SCHEMAS = {"": pg_catalog.TABLES, "information_schema": information_schema.TABLES}  # pg_catalog. is dropped


class SystemCatalog:
    def __init__(self, database: CubeDatabase) -> None:
        self._database = database
        self.names = database.names
        self._own = {name.lower(): name for name in self.names}
        self._made: set[str] = set()
        self._lock = threading.Lock()

    def find(self, schema: str, name: str) -> tuple[str, Mapping[str, str]] | None:
        """The table's name in DuckDB, and its columns' types."""
        if schema in ("", SCHEMA) and (own := self._own.get(name.lower())):
            return own, self._objects.relations[own].kinds
        if schema not in _SCHEMAS or not (table := _SCHEMAS[schema].get(name)):
            return None
        made = f"{_SCHEMAS[schema].schema} {name}"
        with self._lock:
            if made not in self._made:
                self._database.connection.cursor().from_arrow(table.filled(self._objects)).create(
                    identifier(made)
                )
                self._made.add(made)
        return made, table.kinds

    def macro(self, function: str) -> str | None:
        """The name of the macro that stands for `function`, if there is one."""
        made, define = f"postgres_{function}", functions.OF_THE_STAR.get(function)
        definition = MACROS.get(function) or functions.FIXED.get(function)
        if not definition and not define:
            return None
        with self._lock:
            if made not in self._made:
                definition = define(self._objects) if define else definition
                self._database.connection.cursor().execute(f"CREATE MACRO {made}{definition}")
                self._made.add(made)
        return made

    def admitted(self) -> list[str]:
        """The names that a translated statement may read."""
        with self._lock:
            return [*self.names, *(name for name in self._made if " " in name)]

    @cached_property
    def _objects(self) -> Objects:
        manifest = self._database.snapshot.manifest
        return objects_of(manifest, fact_views(manifest), self._database.connection.cursor())
