"""A fact's files: each ordered by the first date role, and small enough to rewrite."""

import math
from collections.abc import Sequence
from pathlib import Path

from starlode.etl import run as sizes
from starlode.etl.rows import union, without_ids
from starlode.etl.run import Run, small_files
from starlode.warehouse.quoting import file_pattern, identifier, literal
from starlode.warehouse.star.star import FactTable
from starlode.warehouse.store.manifest import DataFile, Table


def order_of(fact: FactTable) -> str:
    return f"{identifier(fact.links[fact.date_role].column)}, _id" if fact.date_role else "_id"


def date_keys(run: Run, fact: FactTable) -> list[str]:
    return [link.column for link in fact.links.values() if run.star.dimensions[link.dimension].is_calendar]


def write_ordered(run: Run, fact: FactTable, columns: str, table: str, rows: int) -> list[DataFile]:
    """Write the select list `columns` of a temporary table that is in order, as files of equal size."""
    if not rows:
        return []
    size = math.ceil(rows / math.ceil(rows / sizes.FILE_ROWS))
    [(first,)] = run.fetch(f"SELECT min(rowid) FROM {table}")
    slices = (
        f"SELECT {columns} FROM {table} WHERE rowid >= {start} AND rowid < {start + size}"
        for start in range(first, first + rows, size)
    )
    return [run.write(fact.table, select, date_keys(run, fact)) for select in slices]


def without_rows(run: Run, fact: FactTable, table: Table, ids: str) -> list[DataFile]:
    """The table's files, with those that hold any of `ids` rewritten without them."""
    paths = [file_pattern(run.draft.store.folder / file.path) for file in table.files]
    reader = f"read_parquet({literal(paths)}, hive_partitioning = false, filename = '_path')"
    found = run.fetch(
        f"SELECT DISTINCT _path FROM (SELECT _id, _path FROM {reader}) SEMI JOIN ({ids}) USING (_id)"
    )
    holding = {Path(path).name for (path,) in found}
    files = list(table.files)
    for index in (index for index, file in enumerate(files) if Path(file.path).name in holding):
        rest = without_ids(run.draft.select(table, [files[index]]), ids)
        files[index] = run.write(fact.table, f"{rest} ORDER BY {order_of(fact)}", date_keys(run, fact))
    return [file for file in files if file.rows]


def compacted(run: Run, fact: FactTable, table: Table, files: Sequence[DataFile]) -> list[DataFile]:
    if not (small := small_files(files)):
        return list(files)
    merged, rows = run.temporary(f"{union(run.draft.select(table, small))} ORDER BY {order_of(fact)}")
    return [file for file in files if file not in small] + write_ordered(run, fact, "*", merged, rows)
