"""A fact's files: each ordered by the first date role, and small enough to rewrite.

Where a file is written without a sort, threads may interleave its row groups. Each of those still covers
a narrow range of dates, which is what lets a query skip it.
"""

from collections.abc import Sequence
from itertools import chain, pairwise
from pathlib import Path

from starlode.etl.lineage import CELLS
from starlode.etl.rows import named, numbered, typed, without_ids
from starlode.etl.run import Run, rows_per_file, small_files
from starlode.warehouse.quoting import file_pattern, identifier, identifiers, literal
from starlode.warehouse.star.star import FactTable
from starlode.warehouse.store.manifest import DataFile, Table

_BLOCKS = 64  # in a file: rows whose blocks are in order of date need no sort


class FactFiles:
    def __init__(self, run: Run, fact: FactTable, table: Table) -> None:
        self._run, self._name = run, fact.table
        self._dates = [link.column for link in run.date_links(fact)]
        self._order = [*self._dates[:1], "_id"]
        self.table = table

    def add(self, rows: str, count: int) -> None:
        """Sort `count` rows into files of equal size."""
        run, columns, size = self._run, self.table.columns, rows_per_file(count)
        if size == count or run.engine.is_remote(rows):  # a cluster makes its own split
            self._write([rows] if count else [], self._order, count)
            return
        # Under working names, since a column of the fact may be called rowid.
        renamed = named(numbered("column", map(identifier, columns)))
        table, _ = run.temporary(f"SELECT {renamed} FROM ({rows}) ORDER BY {identifiers(self._order)}")
        [(first,)] = run.fetch(f"SELECT min(rowid) FROM {table}")
        parts = (
            f"rowid BETWEEN {start} AND {start + size - 1}" for start in range(first, first + count, size)
        )
        self._write([f"FROM (FROM {table} WHERE {part}) AS a({identifiers(columns)})" for part in parts])
        run.fetch(f"DROP TABLE {table}")

    def add_in_order(self, rows: str, dated: str, count: int) -> None:
        """As `add`, but without a sort if the rows came nearly in order of date.

        `dated` is a quicker way to their ids and dates.
        """
        size = rows_per_file(count)
        width = CELLS * max(size // _BLOCKS, 1)
        date = identifier(self._dates[0]) if self._dates else "0"
        blocks = self._run.fetch(
            f"SELECT _id // {width}, count(*), min({date}), max({date}) FROM ({dated}) GROUP BY 1 ORDER BY 1"
        )
        if any(earlier[3] > later[2] for earlier, later in pairwise(blocks)):
            self.add(rows, count)
            return
        parts, start, held = [], 0, 0
        for block, rows_in_block, *_ in blocks:
            held += rows_in_block
            if held >= size or block == blocks[-1][0]:
                parts.append(f"FROM ({rows}) WHERE _id BETWEEN {start} AND {(block + 1) * width - 1}")
                start, held = (block + 1) * width, 0
        self._write(parts)

    def remove(self, ids: str) -> None:
        """Rewrite the files that hold any of `ids`."""
        run, table = self._run, self.table
        paths = [file_pattern(run.draft.store.folder / file.path) for file in table.files]
        reader = f"read_parquet({literal(paths)}, hive_partitioning = false, filename = '_path')"
        holding = (
            f"SELECT DISTINCT _path FROM (SELECT _id, _path FROM {reader}) SEMI JOIN ({ids}) USING (_id)"
        )
        names = {Path(path).name for (path,) in run.fetch(holding)}
        files = [file for file in table.files if Path(file.path).name in names]
        self._give_up(files)
        if run.engine.is_remote(rows := run.draft.select(table, files)):  # one job, not one for each file
            self.add(without_ids(rows, ids), sum(file.rows for file in files))
        else:
            self._write([without_ids(run.draft.select(table, [file]), ids) for file in files])

    def compact(self) -> None:
        if small := small_files(self.table.files):
            rows = self._run.draft.select(self.table, small)
            self._give_up(small)
            self.add(rows, sum(file.rows for file in small))

    def _give_up(self, files: Sequence[DataFile]) -> None:
        kept = tuple(file for file in self.table.files if file not in files)
        self.table = Table(columns=self.table.columns, files=kept)

    def _write(self, parts: Sequence[str], order: Sequence[str] = (), count: int = 0) -> None:
        run, columns = self._run, self.table.columns

        def write(rows: str) -> Sequence[DataFile]:
            select = f"SELECT {typed(columns)} FROM ({rows})"
            return run.write(self._name, select, rows=count, order=order, ranges=self._dates)

        files = [file for file in chain(self.table.files, *run.workers.map(write, parts)) if file.rows]
        if self._dates:
            files.sort(key=lambda file: file.ranges.get(self._dates[0], (0, 0))[0])
        self.table = Table(columns=columns, files=tuple(files))
