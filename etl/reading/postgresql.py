"""PostgreSQL through its ADBC driver, which makes Arrow batches without Python objects."""

from dataclasses import replace
from typing import Any

import adbc_driver_postgresql.dbapi as adbc
import pyarrow as pa
import sqlalchemy as sa

from starlode.etl.reading.engines import failure
from starlode.etl.reading.frames import stream_part
from starlode.etl.reading.parts import Part
from starlode.etl.reading.workspace import Workspace

_NUMERIC = 1700
# By OID, the types that the driver gives exactly: bool, int8, int2, int4, text, float4, float8, char,
# varchar, date, timestamp, timestamptz, and numeric, as text.
_EXACT = frozenset((16, 20, 21, 23, 25, 700, 701, 1042, 1043, 1082, 1114, 1184, _NUMERIC))


def arrow_part(
    workspace: Workspace, connection: sa.Connection, select: sa.Select[Any] | sa.TextClause, url: str
) -> Part | None:
    """The rows, or None if a column has a type that the driver would not give exactly."""
    query = str(select.compile(connection, compile_kwargs={"literal_binds": True})).replace("%%", "%")
    query = f"SELECT * FROM ({query.strip().rstrip(';')}\n) AS source_rows"
    with connection.exec_driver_sql(f"{query} LIMIT 0".replace("%", "%%")) as result:
        types = [column[1] for column in result.cursor.description]
    if not _EXACT.issuperset(types):
        return None
    address = connection.engine.url
    uri = address.set(drivername="postgresql").render_as_string(hide_password=False)
    try:
        with adbc.connect(uri) as server, server.cursor() as cursor:
            cursor.execute("SET TRANSACTION READ ONLY")
            cursor.execute(query)
            part = stream_part(workspace, cursor.fetch_record_batch())
    except (adbc.Error, pa.ArrowException) as error:
        raise failure(error, url, address) from None
    assert part.scan is not None
    fields = tuple(
        replace(field, type=None, exact=True) if type_ == _NUMERIC else field
        for field, type_ in zip(part.scan.fields, types, strict=True)
    )
    return replace(part, scan=replace(part.scan, fields=fields), how="postgresql, through Arrow")
