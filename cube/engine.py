"""Where one snapshot's cube queries run.

Over a small table, DuckDB spends less time on the rows than on optimising the statement and handing
it to threads. So a process that goes on asking gets a second database for plain statements on small
tables, which has one thread and few optimisers. That answers in about half the time.
"""

import math
import threading
import warnings
from collections.abc import Collection
from typing import Any

import duckdb

from starlode.cube.codes import GROUP_ON_CODES
from starlode.cube.holding import LONG_LIVED, Files, Holder
from starlode.warehouse.connection import Connection, connect, reading
from starlode.warehouse.quoting import literal
from starlode.warehouse.store.snapshot import Snapshot

SMALL_ROWS = 600_000  # in all the tables of a statement

# Of DuckDB's memory limit, for the tables that each database holds.
_MAIN_SHARE = 0.3
_QUICK_SHARE = 0.1

# What a plain statement gains by. Each of some thirty others only costs it a walk of the plan.
_PLAIN_OPTIMIZERS = (
    *("expression_rewriter", "in_clause", "filter_pushdown", "unused_columns", "cte_inlining"),
    *("build_side_probe_side", "join_filter_pushdown", "statistics_propagation", "top_n"),
)

# DuckDB guesses that a range of dates keeps few of the rows in its own files, and would then hash the fact.
_BUILD_ON_DIMENSIONS = """
    SET disabled_optimizers = current_setting('disabled_optimizers') || ',build_side_probe_side'
"""

# DuckDB warns that `started` copies its rows once more on their way to Arrow. They are few.
warnings.filterwarnings("ignore", "Arrow output on a DB-API result", module="starlode")


class Engine:
    """Safe to share between threads. Use what it gives inside `reading()`."""

    def __init__(
        self, snapshot: Snapshot, summaries: Collection[str] = (), *, for_one_job: bool = False
    ) -> None:
        """`summaries` are worth holding even before a query reads them.

        An engine `for_one_job` takes its many statements for no sign of more, and holds only dimensions.
        """
        self._snapshot = snapshot
        self._small = [table for table in summaries if self._is_small([table])]
        large = [table for table in summaries if table not in self._small]
        connection = connect(snapshot.manifest.model.time_zone)
        connection.execute(f"SET GLOBAL parquet_metadata_cache = true; {GROUP_ON_CODES}")
        if for_one_job:
            connection.execute(_BUILD_ON_DIMENSIONS)
        self._wait = math.inf if for_one_job else LONG_LIVED
        self._holders = [Holder(connection, snapshot, large, _MAIN_SHARE, self._wait)]  # then the quick one
        self._lock = threading.Lock()
        self._is_retired = False

    def relation(
        self, sql: str, tables: Collection[str], files: Files | None = None, *, plain: bool = False
    ) -> duckdb.DuckDBPyRelation:
        """`sql`, which reads `tables`. It is `plain` if it groups one table's rows once, by sums and such."""
        return self._holder(tables, plain).cursor(tables, files or {}).sql(sql)

    def started(
        self, sql: str, tables: Collection[str], files: Files | None = None, *, plain: bool = False
    ) -> duckdb.DuckDBPyRelation | Connection:
        """The same rows, to be fetched once. That spares a small statement being parsed and bound twice."""
        if not self._is_small(tables):
            return self.relation(sql, tables, files)
        return self._holder(tables, plain).cursor(tables, files or {}).execute(sql)

    def rows(self, sql: str, tables: Collection[str]) -> list[tuple[Any, ...]]:
        with reading():
            return self._holders[0].cursor(tables, {}).execute(sql).fetchall()

    def holds(self, table: str) -> bool:
        return any(holder.holds(table) for holder in self._holders)

    def settle(self) -> None:
        """Wait until the tables that are due to be held are."""
        for holder in self._holders:
            holder.settle()

    def retire(self) -> None:
        """Hold no more tables, since a later snapshot has come."""
        with self._lock:
            self._is_retired = True
        for holder in self._holders:
            holder.retire()

    def _is_small(self, tables: Collection[str]) -> bool:
        return sum(self._snapshot.manifest.tables[table].rows for table in tables) <= SMALL_ROWS

    def _holder(self, tables: Collection[str], plain: bool) -> Holder:
        main = self._holders[0]
        if not plain or main.statements < self._wait or not self._is_small(tables):
            return main
        with self._lock:
            if len(self._holders) == 1 and not self._is_retired:
                self._holders.append(
                    Holder(
                        _quick(self._snapshot.manifest.model.time_zone),
                        self._snapshot,
                        self._small,
                        _QUICK_SHARE,
                        wait=0,
                    )
                )
        return self._holders[-1]


def _quick(time_zone: str) -> Connection:
    connection = connect(time_zone, threads=1)
    names = connection.execute("SELECT name FROM duckdb_optimizers()").fetchall()
    others = ",".join(name for (name,) in names if name not in _PLAIN_OPTIMIZERS)
    return connection.execute(f"SET disabled_optimizers = {literal(others)}")
