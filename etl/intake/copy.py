"""A source's stored copy: a log of every row it has had, which only grows.

`source/<name>` holds the rows, and `departed/<name>` the fate of those that are no longer in their file:

    kept        still a row of the source, since the model keeps missing rows
    deleted     gone, since the model follows deletions
    superseded  gone for as long as the key stands by which a later row took its place
"""

from collections.abc import Collection
from typing import Literal

import msgspec

from starlode.etl.feed import Feed
from starlode.etl.lineage import LINEAGE, copy_table, own_columns
from starlode.etl.rows import named, union, with_ids, without_ids
from starlode.etl.run import Run
from starlode.warehouse.quoting import identifier, literal, literals
from starlode.warehouse.store.manifest import Table

Fate = Literal["kept", "deleted", "superseded"]

_DEPARTED = {"_id": "BIGINT", "_fate": "VARCHAR"}


def departed_table(source: str) -> str:
    return f"departed/{source}"


class Copy:
    def __init__(self, run: Run, source: str, *, fresh: bool = False) -> None:
        self._run, self.source = run, source
        stored = None if fresh else run.stored(copy_table(source))
        self.is_new = stored is None
        self._table = stored or Table(columns=dict(LINEAGE))
        self._departed = (stored and run.stored(departed_table(source))) or Table(columns=_DEPARTED)
        self._added: str | None = None
        self._deleted: str | None = None
        self.reread: tuple[int, ...] = ()
        self.reshaped = False

    @property
    def columns(self) -> dict[str, str]:
        return own_columns(self._table.columns)

    @property
    def log(self) -> str:
        return self._run.draft.select(self._table)

    @property
    def rows(self) -> str:
        return without_ids(self.log, self._departed_ids("_fate <> 'kept'"))

    @property
    def departed(self) -> str | None:
        return self._departed_ids("TRUE")

    @property
    def left(self) -> str | None:
        """The ids of the rows that their files no longer have. One that is superseded may still be there."""
        return self._departed_ids("_fate <> 'superseded'")

    def of_series(self, rows: str, series: Collection[int | None]) -> str:
        readings = self._run.sources[self.source].readings
        files = [number for number, reading in enumerate(readings) if reading.series in series]
        return f"FROM ({rows}) WHERE _file IN ({literals(files)})"

    def widen(self, columns: dict[str, str]) -> None:
        """Take on these columns. The stored files need no change: they are cast as they are read."""
        self._table = msgspec.structs.replace(self._table, columns=columns | LINEAGE)

    def reshape(self, columns: dict[str, str]) -> None:
        """Rewrite the copy with other columns, after a change in how the source is read."""
        old, rows, values = self.columns, self.log, {}
        for number, (name, kind) in enumerate(columns.items()):
            values[name] = identifier(name) if name in old else f"CAST(NULL AS {kind})"
            if old.get(name, kind) != kind:
                values[name], converted = f"_value_{number}", f"TRY_CAST({identifier(name)} AS {kind})"
                rows = self._run.engine.extended(rows, [name], {values[name]: converted})
        rows = f"SELECT {named(values)}, {', '.join(LINEAGE)} FROM ({rows})"
        self._table = self._run.append(copy_table(self.source), Table(columns=columns | LINEAGE), rows)
        self.reshaped = True

    def add(self, rows: str) -> int:
        before = self._table
        self._table = self._run.append(copy_table(self.source), before, rows)
        if files := self._table.files[len(before.files) :]:
            self._added = self._run.draft.select(self._table, files)
        return self._table.rows - before.rows

    @property
    def added(self) -> str | None:
        return self._added and without_ids(self._added, self._deleted)

    def depart(self, ids: str, fate: Fate) -> int:
        before = self._departed
        marked = f"SELECT _id, {literal(fate)} AS _fate FROM ({ids}) ORDER BY _id"
        self._departed = self._run.append(departed_table(self.source), before, marked)
        if fate != "kept" and (files := self._departed.files[len(before.files) :]):
            self._deleted = union(self._deleted, self._run.draft.select(self._departed, files))
        return self._departed.rows - before.rows

    def restore_superseded(self) -> None:
        run = self._run
        fates = run.draft.select(self._departed)
        if self._departed.files and run.count(f"FROM ({fates}) WHERE _fate = 'superseded'"):
            others = f"FROM ({fates}) WHERE _fate <> 'superseded'"
            self._departed = run.append(departed_table(self.source), Table(columns=_DEPARTED), others)
            self.reshaped = True

    def save(self) -> Feed:
        run = self._run
        removed = self._deleted and with_ids(self.log, self._deleted)
        removed = removed and run.keep_any(f"FROM ({without_ids(removed, self._added)})")
        name = copy_table(self.source)
        self._table = run.tables[name] = run.compacted(name, self._table)
        if self._departed.files:
            name = departed_table(self.source)
            self._departed = run.tables[name] = run.compacted(name, self._departed)
        anew = self.is_new or self.reshaped
        return Feed(self.columns, self.rows, self.added, removed, self.reread, self.departed, anew)

    def _departed_ids(self, condition: str) -> str | None:
        if not self._departed.files:
            return None
        return f"SELECT _id FROM ({self._run.draft.select(self._departed)}) WHERE {condition}"
