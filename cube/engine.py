"""The DuckDB database in which one snapshot's cube queries run.

A table starts as a view of its Parquet files. A small one that is used again, or joined to a large
fact, is read into memory with its text as ENUMs: integer codes in the members' own order. DuckDB
then joins, groups and sorts on the codes, and the statements stay the same.
"""

import threading
from collections import Counter
from collections.abc import Collection
from typing import Any

import duckdb

from starlode.warehouse.connection import connect, cursor, reading
from starlode.warehouse.quoting import identifier
from starlode.warehouse.store.snapshot import Snapshot

HOLD_FROM_USE = 3  # a command line process asks twice at most: for members, then for cells
MAX_HELD_BYTES = 256 * 2**20  # as Parquet; in memory it is a few times that
MAX_CODES = 2**16 - 1  # a column with more values gains little, and its type is costly to make

_LARGE_FACT = 2_000_000
_ROWS_PER_VALUE = 4  # a fact with so many rows for each value in a dimension repays coding it at once


class Engine:
    """Safe to share between threads."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._tables = snapshot.manifest.tables
        self._facts = {fact.table for fact in snapshot.star.facts.values()}
        self._connection = connect()
        self._connection.execute("SET GLOBAL parquet_metadata_cache = true")
        self._lock = threading.Lock()
        self._uses: Counter[str] = Counter()
        self._held: set[str] = set()

    def relation(self, sql: str, tables: Collection[str]) -> duckdb.DuckDBPyRelation:
        """`sql`, which reads `tables`. Use it inside `reading()`."""
        with self._lock:
            scanned = max((self._tables[table].rows for table in tables), default=0)
            for table in tables:
                self._provide(table, scanned)
            connection = cursor(self._connection)
        return connection.sql(sql)

    def rows(self, sql: str, tables: Collection[str]) -> list[tuple[Any, ...]]:
        with reading():
            return self.relation(sql, tables).fetchall()

    def holds(self, table: str) -> bool:
        return table in self._held

    def _provide(self, table: str, scanned: int) -> None:
        if table in self._held:
            return
        self._uses[table] += 1
        if self._uses[table] == 1:
            self._connection.execute(f"CREATE VIEW {identifier(table)} AS {self._snapshot.select(table)}")
        stored = self._tables[table]
        repays = scanned >= max(_LARGE_FACT, _ROWS_PER_VALUE * stored.rows * len(stored.columns))
        room = MAX_HELD_BYTES - sum(self._tables[held].bytes for held in self._held)
        is_small = stored.bytes <= room and not (table in self._facts and stored.rows >= _LARGE_FACT)
        if is_small and (repays or self._uses[table] >= HOLD_FROM_USE):
            self._hold(table)

    def _hold(self, table: str) -> None:
        name, connection = identifier(table), cursor(self._connection)
        connection.begin()  # queries under way keep the view
        connection.execute(f"CREATE TABLE holding AS {coded(connection, name, self._tables[table].columns)}")
        connection.execute(f"DROP VIEW {name}; ALTER TABLE holding RENAME TO {name}")
        connection.commit()
        self._held.add(table)


def coded(connection: duckdb.DuckDBPyConnection, table: str, columns: dict[str, str]) -> str:
    """A SELECT of `table` in which each text column of few values is an ENUM, whose type this creates."""
    texts = [identifier(name) for name, kind in columns.items() if kind == "VARCHAR"]
    if not texts:
        return f"FROM {table}"
    counts = connection.execute(
        f"SELECT {', '.join(f'approx_count_distinct({t})' for t in texts)} FROM {table}"
    )
    casts = []
    for text, count in zip(texts, counts.fetchall()[0], strict=True):
        if 0 < count <= MAX_CODES:
            kind = identifier(f"{table}.{text}")
            members = f"SELECT DISTINCT {text} FROM {table} WHERE {text} IS NOT NULL ORDER BY 1"
            connection.execute(f"CREATE TYPE {kind} AS ENUM ({members})")
            casts.append(f"CAST({text} AS {kind}) AS {text}")
    return f"SELECT * REPLACE ({', '.join(casts)}) FROM {table}" if casts else f"FROM {table}"
