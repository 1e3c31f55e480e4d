"""The star as native tables with their keys, in a DuckDB file that needs no other."""

import os
from collections.abc import Iterator
from pathlib import Path

from starlode.warehouse.connection import connect, reading
from starlode.warehouse.errors import StoreError, UsageError
from starlode.warehouse.files import check_target
from starlode.warehouse.progress import progress
from starlode.warehouse.quoting import identifier
from starlode.warehouse.sql.database_file import create, new_database
from starlode.warehouse.sql.view_file import VIEW_FILE
from starlode.warehouse.sql.views import fact_views, public_tables
from starlode.warehouse.star.star import ANCESTOR_COLUMN, DimensionTable, Star
from starlode.warehouse.store.snapshot import Snapshot, select_table


def export(snapshot: Snapshot, path: Path) -> dict[str, int]:
    """Write the file, whole or not at all. Returns each table's number of rows."""
    check_target(path)
    target = path.expanduser().resolve()
    if target.suffix.lower() not in (".duckdb", ".ddb", ".db"):
        hint = 'End its name with .duckdb. For one table: starlode sql "FROM sales" --output sales.parquet'
        raise UsageError(f"{path} is not a name for a DuckDB file.", hint=hint)
    if target == snapshot.folder.parent / VIEW_FILE:
        raise UsageError(f"{VIEW_FILE} is the project's own file of views.", hint="Choose another name.")
    if not os.access(target.parent, os.W_OK):
        raise StoreError(f"Cannot write {path}: its folder is read-only.")
    tables = public_tables(snapshot.manifest)
    constraints = list(_constraints(snapshot.star))
    try:
        with (
            reading(),
            connect() as connection,
            new_database(connection, target),
            progress("Exporting tables", len(tables)) as task,
        ):
            for name, table in tables.items():
                columns = [f"{identifier(column)} {kind}" for column, kind in table.public_columns.items()]
                keys = [constraint for owner, constraint in constraints if owner == name]
                connection.execute(create("TABLE", name, f"({', '.join(columns + keys)})"))
                rows = select_table(snapshot.folder, table, hidden=False)
                connection.execute(f"INSERT INTO {identifier(name)} {rows}")
                task.advance()
            for name, select in fact_views(snapshot.manifest).items():
                connection.execute(create("VIEW", name, f"AS {select}"))
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}.") from None
    return {name: table.rows for name, table in tables.items()}


def _constraints(star: Star) -> Iterator[tuple[str, str]]:
    """Each key, after the name of the table that has it."""

    def refers(column: str, dimension: DimensionTable) -> str:
        target = f"{identifier(dimension.table)} ({identifier(dimension.key_column)})"
        return f"FOREIGN KEY ({identifier(column)}) REFERENCES {target}"

    for dimension in star.dimensions.values():
        yield dimension.table, f"PRIMARY KEY ({identifier(dimension.key_column)})"
        if dimension.parent:
            yield dimension.tree_table, refers(ANCESTOR_COLUMN, dimension)
            yield dimension.tree_table, refers(dimension.key_column, dimension)
    for fact in star.facts.values():
        for link in fact.links.values():
            dimension = star.dimensions[link.dimension]
            if link.bridge:
                yield link.bridge, refers(dimension.key_column, dimension)
            else:
                yield fact.table, refers(link.column, dimension)
