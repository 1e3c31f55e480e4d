"""A DuckDB database of one snapshot, which comes to hold its tables in memory.

A table starts as a view of its Parquet files, which is all that one command needs. A process that
goes on asking gets its tables read into memory, with their members as integer codes. A thread does
that while the queries go on, smallest table first, within a share of the memory limit.
"""

import atexit
import math
import threading
import weakref
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import duckdb

from starlode.cube.codes import coded, measure_values
from starlode.warehouse.connection import Connection, cursor
from starlode.warehouse.quoting import identifier
from starlode.warehouse.store.manifest import DataFile
from starlode.warehouse.store.snapshot import Snapshot

LONG_LIVED = 12  # statements, after which tables are held; and reads of a fact, after which it is

_BYTES_PER_VALUE = 7  # in memory, on average
_LARGE_FACT = 2_000_000
_ROWS_PER_VALUE = 4  # a fact with so many rows for each value in a dimension repays coding it at once
_SCANS_OF_A_JOB = 8

_UNITS = {"bytes": 0, "KiB": 1, "MiB": 2, "GiB": 3, "TiB": 4, "PiB": 5}

Files = Mapping[str, Sequence[DataFile]]  # for some tables, the only files that a statement needs


class Holder:
    """Safe to share between threads."""

    def __init__(
        self, connection: Connection, snapshot: Snapshot, wanted: Collection[str], share: float, wait: float
    ) -> None:
        """After `wait` statements, hold what they read and what is `wanted`, in a `share` of the memory.

        An endless `wait` is for one job of many scans, which together repay coding a dimension sooner.
        """
        self._scans = _SCANS_OF_A_JOB if wait == math.inf else 1
        self._connection, self._snapshot, self._wanted = connection, snapshot, wanted
        self._share, self._wait = share, wait
        self._tables = snapshot.manifest.tables
        self._facts = {fact.table for fact in snapshot.star.facts.values()}
        self._lock = threading.Lock()  # over the catalog and all below
        self.statements = 0
        self._uses: Counter[str] = Counter()
        self._views: set[str] = set()
        self._tried: set[str] = set()
        self._held: set[str] = set()
        self._worker: tuple[threading.Thread, Connection] | None = None
        self._is_retired = False

    def cursor(self, tables: Collection[str], files: Files) -> Connection:
        """A connection for one statement, which reads `tables`."""
        with self._lock:
            connection = cursor(self._connection)
            self.statements += 1
            if not self._held.issuperset(tables):
                self._provide(connection, tables, files)
            if self.statements >= self._wait and self._worker is None and self._next_to_hold():
                self._start_holding()
        return connection

    def holds(self, table: str) -> bool:
        return table in self._held

    def settle(self) -> None:
        """Wait until the tables that are due to be held are."""
        if (worker := self._worker) and worker[0].is_alive():
            worker[0].join()

    def retire(self) -> None:
        """Hold no more tables, since a later snapshot has come or the process is ending."""
        self._is_retired = True
        while (worker := self._worker) and worker[0].is_alive():  # a fork leaves the thread behind
            worker[1].interrupt()
            worker[0].join(0.01)

    def _provide(self, connection: Connection, tables: Collection[str], files: Files) -> None:
        unheld = [table for table in tables if table not in self._held]
        self._uses.update(unheld)
        scanned = max(sum(file.rows for file in files.get(t, self._tables[t].files)) for t in tables)
        for table in unheld:
            if table in files:  # this connection's own view hides any other
                select = self._snapshot.select(table, files[table])
                connection.execute(f"CREATE TEMP VIEW {identifier(table)} AS {select}")
                continue
            self._define(table)
            values = self._tables[table].rows * len(self._tables[table].columns)
            is_repaid = scanned * self._scans >= max(_LARGE_FACT, _ROWS_PER_VALUE * values)
            if is_repaid and table not in self._tried and table not in self._facts:
                self._tried.add(table)
                with suppress(duckdb.OutOfMemoryException):  # the query itself may still fit
                    if self._has_room(self._connection, table):
                        self._swap(table, self._copy(self._connection, table))

    def _define(self, table: str) -> None:
        if table not in self._views:
            select = self._snapshot.select(table)  # Ctrl-C may have come after the view was made
            self._connection.execute(f"CREATE VIEW IF NOT EXISTS {identifier(table)} AS {select}")
            self._views.add(table)

    def _next_to_hold(self) -> str | None:
        used = (table for table, uses in self._uses.items() if table not in self._facts or uses >= LONG_LIVED)
        due = [table for table in (*used, *self._wanted) if table not in self._tried]
        return None if self._is_retired else min(due, key=self._size, default=None)

    def _size(self, table: str) -> int:
        return self._tables[table].rows * len(self._tables[table].columns) * _BYTES_PER_VALUE

    def _has_room(self, connection: Connection, table: str) -> bool:
        return sum(map(self._size, (table, *self._held))) <= self._share * _memory_limit(connection)

    def _start_holding(self) -> None:
        connection = cursor(self._connection)
        thread = threading.Thread(target=self._hold_all, args=[connection], name="starlode-hold", daemon=True)
        self._worker = thread, connection
        _holding.add(self)
        with suppress(RuntimeError):  # where no thread may start, the tables stay views
            thread.start()

    def _hold_all(self, connection: Connection) -> None:
        """A table that cannot be held, for want of memory or for Ctrl-C, stays a view."""
        while True:
            with suppress(duckdb.Error, MemoryError):
                with self._lock:
                    if (table := self._next_to_hold()) is None:
                        self._worker = None
                        return
                    self._tried.add(table)
                    self._define(table)
                    has_room = self._has_room(connection, table)
                if has_room:
                    copy = self._copy(connection, table)
                    with self._lock:
                        self._swap(table, copy)

    def _copy(self, connection: Connection, table: str) -> str:
        copy = identifier(f"copy of {table}")
        star = self._snapshot.star
        plain = () if table in star.tables() and table not in self._facts else measure_values(star)
        columns = {name: kind for name, kind in self._tables[table].columns.items() if name not in plain}
        connection.execute(f"CREATE TABLE {copy} AS {coded(connection, table, columns)}")
        return copy

    def _swap(self, table: str, copy: str) -> None:
        """In one transaction, so that a query under way keeps the view."""
        name = identifier(table)
        with self._connection.cursor() as connection:
            connection.execute(f"BEGIN; DROP VIEW {name}; ALTER TABLE {copy} RENAME TO {name}; COMMIT")
        self._held.add(table)


def _memory_limit(connection: Connection) -> float:
    number, unit = connection.execute("SELECT current_setting('memory_limit')").fetchall()[0][0].split()
    return float(float(number) * 1024 ** _UNITS[unit])


_holding: weakref.WeakSet[Holder] = weakref.WeakSet()


@atexit.register
def _stop_holding() -> None:
    """DuckDB must not be at work in a thread while Python shuts down."""
    for holder in list(_holding):
        holder.retire()
