"""The rows that a load refuses, kept with their reasons."""

import threading
from collections.abc import Collection
from decimal import Decimal
from pathlib import Path
from typing import Literal

from starlode.etl.conflicts import shown
from starlode.etl.lineage import CELLS, ROWS
from starlode.etl.rows import union
from starlode.etl.run import Run
from starlode.warehouse.files import replacing
from starlode.warehouse.quoting import literal, literals
from starlode.warehouse.store.manifest import Table
from starlode.warehouse.store.store import Store
from starlode.warehouse.text import counted

Stage = Literal["reading", "cleaning", "checks"]

TABLE = "rejects"
SHOWN = 'source, file, "row", "column", value, reason'
_COLUMNS = {
    "source": "VARCHAR",
    "file": "VARCHAR",
    "row": "BIGINT",
    "column": "VARCHAR",
    "value": "VARCHAR",
    "reason": "VARCHAR",
    "snapshot": "INTEGER",
    "_stage": "VARCHAR",
    "_id": "BIGINT",
}
_EXAMPLES = 5


def stopped_rejects(store: Store) -> Path:
    """The rejects of a load that they stopped, which are in no snapshot. The next load deletes them."""
    return store.folder / "stopped-rejects.parquet"


class Rejects:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._stored = run.stored(TABLE) or Table(columns=_COLUMNS)
        self._forgotten = [f"source NOT IN ({literals(run.model.sources)})"]
        self._new: list[str] = []
        self._writing = threading.Lock()  # sources are read side by side

    def add(self, source: str, stage: Stage, rejected: str, read: int) -> int:
        """Keep `rejected` (_id, "column", value, reason), and stop if there are too many of `read` rows."""
        run = self._run
        names = [reading.name for reading in run.sources[run.sources[source].origin].readings]
        rows = run.keep_any(
            f"SELECT {literal(source)} AS source, {literal(names)}[_id // {ROWS * CELLS} + 1] AS file, "
            f'_id // {CELLS} % {ROWS} AS "row", CAST("column" AS VARCHAR) AS "column", '
            f"CAST(value AS VARCHAR) AS value, reason, {run.draft.id} AS snapshot, "
            f"{literal(stage)} AS _stage, _id FROM ({run.engine.local(rejected)}) ORDER BY _id"
        )
        if not rows:
            return 0
        self._new.append(rows)
        count = run.count(f"SELECT DISTINCT _id FROM ({rows})")
        run.summaries[source].rejected += count
        limit = run.model.sources[source].max_rejects
        allowed = Decimal(limit.rstrip("% ")) * read / 100 if limit.endswith("%") else int(limit)
        if run.summaries[source].rejected > allowed:
            self._stop(source, limit)
        return count

    def forget(
        self, source: str, stage: Stage, series: Collection[int] | None = None, ids: str | None = None
    ) -> None:
        """Drop the stored rejects that are about to be judged again: a stage's, some files' or some rows'."""
        condition = f"source = {literal(source)} AND _stage = {literal(stage)}"
        if series is not None:
            files = [
                n for n, reading in enumerate(self._run.sources[source].readings) if reading.series in series
            ]
            condition += f" AND _id // {ROWS * CELLS} IN ({literals(files)})"
        if ids is not None:
            condition += f" AND _id IN (SELECT _id FROM ({ids}))"
        self._forgotten.append(f"({condition})")

    def ids(self, source: str, stage: Stage) -> str | None:
        """The rows of `source` that `stage` has rejected, in this load or before."""
        rows = union(self._kept() if self._stored.files else None, *self._new)
        where = f"source = {literal(source)} AND _stage = {literal(stage)}"
        return self._run.keep_any(f"SELECT _id FROM ({rows}) WHERE {where}") if rows else None

    def save(self) -> None:
        run, table = self._run, self._stored
        rows = union(*self._new)
        if table.files and run.count(self._kept()) < table.rows:
            table, rows = Table(columns=_COLUMNS), union(self._kept(), rows)
        table = run.append(TABLE, table, rows) if rows else table
        if table.files:
            run.tables[TABLE] = run.compacted(TABLE, table)

    def _kept(self) -> str:
        return f"FROM ({self._run.draft.select(self._stored)}) WHERE NOT ({' OR '.join(self._forgotten)})"

    def _stop(self, source: str, limit: str) -> None:
        run, rows = self._run, union(*self._new)
        lines = [
            f"\n    {file} row {row:,}{f', {column} {shown(value)}' if column else ''}: {reason}"
            for _, file, row, column, value, reason in run.fetch(
                f"SELECT {SHOWN} FROM ({rows}) WHERE source = {literal(source)} "
                f"ORDER BY _id LIMIT {_EXAMPLES}"
            )
        ]
        hint = "Correct them, or allow some with `max_rejects` on the source."
        if not run.options.dry_run:
            with self._writing, replacing(stopped_rejects(run.draft.store), run.draft.scratch) as path:
                run.fetch(f"COPY ({union(*self._new)}) TO {literal(path)} (FORMAT parquet)")
            hint += " `starlode rejects` lists them all."
        count = counted(run.summaries[source].rejected, "row")
        over = "" if limit == "0" else f", more than the {limit} allowed"
        raise run.error(
            ("sources", source), f"{source} has {count} that cannot be loaded{over}:{''.join(lines)}", hint
        )
