"""A source's rows for the report: as stored and cleaned, or read afresh if nothing is loaded yet."""

from dataclasses import dataclass

import msgspec

from starlode.etl.cleaning.clean import clean
from starlode.etl.cleaning.fitted import Fitted
from starlode.etl.drafting.table import Table
from starlode.etl.intake.copy import departed_table
from starlode.etl.lineage import copy_table, own_columns
from starlode.etl.reading import Reader
from starlode.etl.rejects import TABLE as REJECTS
from starlode.etl.rows import without_ids
from starlode.etl.state import LoadState
from starlode.warehouse.connection import Connection
from starlode.warehouse.model.model import ModelFile
from starlode.warehouse.quoting import literal
from starlode.warehouse.store.snapshot import Snapshot

_CLEANED = "_quality_rows"


@dataclass(frozen=True)
class SourceRows:
    table: Table
    files: list[str]  # by `_file`
    rejects: str | None  # a SELECT with _file, _row, "column", value and reason
    read: int  # the rows of `table`, and those rejected before they could be among them


def rows_to_assess(
    connection: Connection, model_file: ModelFile, name: str, snapshot: Snapshot | None
) -> SourceRows:
    fitted = None
    if snapshot:
        state = LoadState.of(snapshot).sources[name]
        rows, files = snapshot.select(copy_table(name)), [reading.name for reading in state.readings]
        if departed_table(name) in snapshot.manifest.tables:
            rows = without_ids(rows, f"FROM ({snapshot.select(departed_table(name))}) WHERE _fate <> 'kept'")
        fitted = msgspec.json.decode(state.fitted, type=Fitted | None)
        rejects, unread = None, 0
        if REJECTS in snapshot.manifest.tables:
            own = f"FROM ({snapshot.select(REJECTS)}) WHERE source = {literal(name)}"
            rejects = f'SELECT *, file AS _file, "row" AS _row {own}'
            [(unread,)] = connection.execute(
                f"SELECT count(DISTINCT _id) {own} AND _stage <> 'checks'"
            ).fetchall()
    else:
        reader = Reader.of(connection, model_file, name)
        paths = reader.files() if reader.source.kind == "file" else []
        batch = reader.read_files(paths) if paths else reader.read_database()
        rows, rejects = f"FROM {batch.relation}", f"FROM {batch.rejects}"
        files, unread = [reader.label(path) for path in paths], batch.rejected
    if model_file.model.sources[name].clean:
        cleaned = clean(connection, model_file, name, rows, fitted, count=False)
        connection.execute(f"CREATE OR REPLACE TEMP TABLE {_CLEANED} AS {cleaned.sql}")
        rows = f"FROM {_CLEANED}"
    types = {row[0]: row[1] for row in connection.execute(f"DESCRIBE {rows}").fetchall()}
    table = Table.profiled(connection, name, f"({rows})", own_columns(types))
    return SourceRows(table, files, rejects, table.rows + unread)
