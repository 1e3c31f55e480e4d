"""Giving the same star to PostgreSQL."""

import io

import duckdb
import psycopg
import pyarrow.csv

from starlode.server.types import column_of
from starlode.warehouse.quoting import identifier
from starlode.warehouse.sql.views import fact_views
from starlode.warehouse.store.snapshot import Snapshot


def copy_to_postgresql(snapshot: Snapshot, connection: psycopg.Connection) -> None:
    """With primary keys on the dimensions and fresh statistics. The connection must be in autocommit."""
    for name in snapshot.star.tables():
        columns = [column_of(*column) for column in snapshot.manifest.tables[name].public_columns.items()]
        listed = ", ".join(f"{identifier(c.name)} {c.type.title}{c.digits or ''}" for c in columns)
        batches = duckdb.connect().sql(snapshot.select(name, hidden=False)).to_arrow_reader(100_000)
        with connection.transaction():
            connection.execute(f"CREATE TABLE {name} ({listed})")
            with connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv, FREEZE)") as copy:
                for batch in batches:
                    pyarrow.csv.write_csv(
                        batch, text := io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False)
                    )
                    copy.write(text.getbuffer())
    for dimension in snapshot.star.dimensions.values():
        connection.execute(f"ALTER TABLE {dimension.table} ADD PRIMARY KEY ({dimension.key_column})")
    for name, select in fact_views(snapshot.manifest).items():
        connection.execute(f"CREATE VIEW {name} AS {select}")
    connection.execute("ANALYZE")
