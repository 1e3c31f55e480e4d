"""Where a load's statements are run. Here DuckDB runs them all; `spark.py` sends some to a cluster."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from starlode.etl.digest import digest
from starlode.etl.rows import named
from starlode.warehouse.connection import Connection

_numbers = itertools.count(1)


class Engine:
    """Rows are *remote* if only a cluster's workers may read them, as is whatever is selected from them.

    `local`, `values` and `extended` mark where a stage goes from as many rows as a fact has to as few as
    a dimension has. On one machine they cost nothing.
    """

    has_cluster = False

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def is_remote(self, select: str) -> bool:
        return False

    def remote(self, select: str) -> str:
        """`select`, which reads files from outside the store, as rows for the cluster if there is one."""
        return select

    def fetch(self, select: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(select).fetchall()

    def temporary(self, select: str) -> tuple[str, int]:
        """Compute `select` once. Returns the name of the table that holds its rows, and their number."""
        name = step_name()
        [(rows,)] = self.connection.execute(f"CREATE TABLE {name} AS {select}").fetchall()
        return name, rows

    def local(self, select: str) -> str:
        """The rows of `select`, which are few, where DuckDB can work on them and a cluster can join them."""
        return select

    def values(self, rows: str, columns: Iterable[str]) -> str:
        """`rows` as local ones, for a reader that looks only at `columns` and ignores repeats."""
        return rows

    def extended(self, rows: str, columns: Sequence[str], values: Mapping[str, str]) -> str:
        """`rows` and `values`, which are computed from `columns` by SQL that only DuckDB can run."""
        return f"SELECT *, {named(values)} FROM ({rows})"

    def digests(self, files: Sequence[tuple[Path, int]]) -> Iterator[str]:
        """The digest of so many bytes of each file."""
        return itertools.starmap(digest, files)


def step_name() -> str:
    return f"_load_step_{next(_numbers)}"
