"""One snapshot as the server's clients see it."""

import gc
import threading
from collections import OrderedDict

from starlode.api.warehouse import Warehouse
from starlode.cube.sql.database import CubeDatabase
from starlode.server.catalog.catalog import SystemCatalog
from starlode.server.dialect.statements import Statement
from starlode.server.dialect.translate import Translated, Translator
from starlode.server.limits import Limits
from starlode.warehouse.connection import Connection, bytes_in
from starlode.warehouse.quoting import literal
from starlode.warehouse.store.snapshot import Snapshot

_KEPT_TRANSLATIONS = 1024
_LONGEST_KEPT = 20_000
_SPILL_FACTOR = 10
_HELD_SHARE = 1 / 32  # of the memory, for tables as Parquet; they take several times that


class ServedDatabase:
    """Threads may share it."""

    def __init__(self, snapshot: Snapshot, memory: int) -> None:
        self.snapshot = snapshot
        self.time_zone = snapshot.manifest.model.time_zone
        self._database = CubeDatabase(
            snapshot,
            int(memory * _HELD_SHARE),
            memory_limit=f"{memory}B",
            max_temp_directory_size=f"{memory * _SPILL_FACTOR}B",
            allowed_configs="[TimeZone, parquet_metadata_cache]",
        )
        self._database.connection.execute("SET GLOBAL parquet_metadata_cache = true")
        self._translator = Translator(self._database, SystemCatalog(self._database))
        self._translations: OrderedDict[str, Translated] = OrderedDict()
        self._lock = threading.Lock()

    def translate(self, statement: Statement) -> Translated:
        """Dashboards repeat their statements, so the latest translations are kept. Results never are."""
        with self._lock:
            translated = self._translations.pop(statement.text, None)
        translated = translated or self._translator.translate(statement)
        if len(statement.text) <= _LONGEST_KEPT:
            with self._lock:
                self._translations[statement.text] = translated
                if len(self._translations) > _KEPT_TRANSLATIONS:
                    self._translations.popitem(last=False)
        return translated

    def connect(self, time_zone: str | None = None) -> Connection:
        connection = self._database.connection.cursor()
        if time_zone not in (None, self.time_zone):
            connection.execute(f"SET SESSION TimeZone = {literal(time_zone)}")
        return connection


class Databases:
    """Follows the loads. An earlier snapshot's database lives for as long as a session holds it."""

    def __init__(self, warehouse: Warehouse, limits: Limits) -> None:
        self._warehouse = warehouse
        self._memory = bytes_in(limits.memory, "--memory")
        self._latest: ServedDatabase | None = None
        self._lock = threading.Lock()

    def latest(self) -> ServedDatabase:
        with self._lock:
            snapshot = self._warehouse.snapshot()
            if self._latest is None or self._latest.snapshot is not snapshot:
                self._latest = ServedDatabase(snapshot, self._memory)
                gc.collect()  # Python does not see how much memory the earlier ones hold
            return self._latest
