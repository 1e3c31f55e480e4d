"""A database's table or query, streamed in batches with exact types."""

import datetime as dt
import importlib.util
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from starlode.etl.reading.assemble import Request, assemble
from starlode.etl.reading.batch import Batch
from starlode.etl.reading.engines import open_engine
from starlode.etl.reading.frames import exact_array, stream_part
from starlode.etl.reading.parts import Part
from starlode.etl.reading.pinned import DATE, TEXT, TIMES, Column, Pinned, key
from starlode.etl.reading.workspace import Workspace
from starlode.warehouse.errors import DataError, ModelError, suggest
from starlode.warehouse.model.checks import duration
from starlode.warehouse.model.sources import Source
from starlode.warehouse.quoting import identifier, literal

BATCH_VALUES = 500_000
DEFAULT_TIME_OVERLAP = dt.timedelta(hours=1)
DEFAULT_NUMBER_OVERLAP = 1_000

_VALUE_TYPES = (int, float, Decimal, dt.date, dt.datetime)
_READ_ONLY = {
    "postgresql": "SET TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
}


def read_database(workspace: Workspace, request: Request, folder: Path, name: str) -> Batch:
    source = request.source
    with open_engine(source.url or "", folder) as engine, engine.connect() as connection:
        if statement := _READ_ONLY.get(engine.dialect.name):
            connection.exec_driver_sql(statement)
        rows, declared = _origin(connection, source)
        select = _select(connection, rows, declared, request)
        parts = _by_arrow(workspace, connection, select, request) or list(
            _by_rows(workspace, connection, select, declared)
        )
    batch = assemble(workspace, request, parts, [source.table or name] * len(parts), one_file=True)
    return _with_cursor(batch, source) if source.cursor else batch


def _origin(connection: sa.Connection, source: Source) -> tuple[sa.FromClause, dict[str, type | None]]:
    """What to select from, and for a table each column's declared type, as a Python class."""
    if source.table is None:
        query = (source.query or "").strip().rstrip(";").replace(":", r"\:")
        return sa.text(f"{query}\n").columns().subquery("source_rows"), {}
    inspector = sa.inspect(connection)
    schema, table = None, source.table
    known = [*inspector.get_table_names(), *inspector.get_view_names()]
    if table not in known and "." in table:
        schema, table = table.split(".", 1)
        known = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
    if not (table in known or (connection.dialect.name != "sqlite" and inspector.has_table(table, schema))):
        table = _find(table, known, "table")
    with warnings.catch_warnings(
        action="ignore", category=sa.exc.SAWarning
    ):  # of types that it does not know
        columns = inspector.get_columns(table, schema)
    declared = {column["name"]: _python_type(column["type"]) for column in columns}
    return sa.table(sa.quoted_name(table, None), schema=schema), declared


def _select(
    connection: sa.Connection, rows: sa.FromClause, declared: dict[str, type | None], request: Request
) -> sa.Select[Any] | sa.TextClause:
    """The columns have no types here, so SQLAlchemy passes on the driver's values as they are."""
    source = request.source
    everything = sa.select(sa.text("*")).select_from(rows)
    if source.query and not (source.cursor or request.limit):
        return sa.text(source.query.replace(":", r"\:"))  # not every database allows any query as a subquery
    if source.cursor:
        names = list(declared) or list(connection.execute(everything.where(sa.false())).keys())
        cursor: sa.ColumnClause[Any] = sa.column(_find(source.cursor, names, "cursor column"))
        column = next(
            (column for column in request.pinned.columns if key(column.name) == key(cursor.name)), None
        )
        if request.pinned.cursor is not None and column is not None:
            since = _since(request.pinned.cursor, column, source)
            if connection.dialect.name == "sqlite" and isinstance(since, dt.date):
                # SQLite keeps times as text, which sorts wrongly where spellings or zones differ.
                day = sa.func.julianday(cursor)
                return everything.where(sa.or_(day >= sa.func.julianday(since.isoformat()), day.is_(None)))
            # A row with no cursor value would otherwise be seen by the first load alone.
            everything = everything.where(sa.or_(cursor >= since, cursor.is_(None)))
    return everything.limit(request.limit)


def _since(latest: str, column: Column, source: Source) -> dt.date | int:
    """Where to read from: a row may tie with the cursor, or commit after a later one was read."""
    _check_overlap(column, source)
    span = duration(source.overlap or "")
    if column.type in TIMES:
        span = DEFAULT_TIME_OVERLAP if source.overlap is None else span or dt.timedelta()
        since = dt.datetime.fromisoformat(latest) - span
        return since.date() if column.type == DATE else since
    number = Decimal(latest) - int(source.overlap or DEFAULT_NUMBER_OVERLAP)
    return int(number.to_integral_value("ROUND_FLOOR"))


def _check_overlap(column: Column, source: Source) -> None:
    if source.overlap not in (None, "0") and column.is_number != (source.overlap or "").isdecimal():
        wanted = "a whole number" if column.is_number else "a time, such as 2 hours"
        raise ModelError(f"For the cursor {column.name!r}, the overlap must be {wanted}.")


def _with_cursor(batch: Batch, source: Source) -> Batch:
    """The batch with its greatest cursor value pinned."""
    column = next(
        (column for column in batch.pinned.columns if key(column.name) == key(source.cursor or "")), None
    )
    if column is None:
        raise ModelError(f"The cursor column {source.cursor!r} is in `drop`.", hint="Keep it.")
    if column.empty:
        return batch
    if not (column.is_number or column.type in TIMES):
        raise ModelError(
            f"The cursor column {column.name!r} holds {'text' if column.type == TEXT else column.type}.",
            hint=f"Use numbers or times. If it holds times, add `types: {{{column.name}: timestamp}}`.",
        )
    _check_overlap(column, source)
    value, pinned = identifier(column.name), batch.pinned.cursor
    # One row dated next year must not make every load until then skip all the others.
    greatest = f"max({value})" if column.is_number else f"max({value}) FILTER ({value} <= now())"
    if pinned is not None:
        greatest = f"greatest({greatest}, CAST({literal(pinned)} AS {column.type}))"
    (latest,) = batch.workspace.row(f"SELECT CAST({greatest} AS VARCHAR) FROM {batch.relation}")
    return replace(batch, pinned=Pinned(batch.pinned.columns, latest))


def _by_rows(
    workspace: Workspace,
    connection: sa.Connection,
    select: sa.Select[Any] | sa.TextClause,
    declared: dict[str, type | None],
) -> Iterator[Part]:
    with connection.execute(select, execution_options={"stream_results": True}) as result:
        if not result.returns_rows:
            raise ModelError("The `query` returns no rows.", hint="It must be a SELECT.")
        names, first = list(result.keys()), 1
        while (rows := result.fetchmany(max(100, BATCH_VALUES // len(names)))) or first == 1:
            columns = list(zip(*rows, strict=True)) if rows else [()] * len(names)
            table = pa.table([exact_array(values) for values in columns], names=names)
            types = [
                declared.get(name) or _type_of(values) for name, values in zip(names, columns, strict=True)
            ]
            yield _as_declared(
                stream_part(workspace, table.to_reader()), types, connection.dialect.name, first
            )
            first += len(rows) or 1


def _as_declared(part: Part, declared: Sequence[type | None], dialect: str, first_row: int) -> Part:
    """Text in a column of dates or numbers, which SQLite allows, is read as a file's would be."""
    assert part.scan is not None
    fields = tuple(
        replace(
            field,
            type=None if field.type == TEXT and type_ in _VALUE_TYPES else field.type,
            exact=type_ in (int, Decimal) and dialect != "sqlite",
        )
        for field, type_ in zip(part.scan.fields, declared, strict=True)
    )
    return replace(part, scan=replace(part.scan, fields=fields), how=dialect, first_row=first_row)


def _type_of(values: Sequence[object]) -> type | None:
    return next((type(value) for value in values if value is not None), None)


def _by_arrow(
    workspace: Workspace, connection: sa.Connection, select: sa.Select[Any] | sa.TextClause, request: Request
) -> list[Part]:
    if (
        connection.dialect.driver != "psycopg"
        or request.limit
        or not importlib.util.find_spec("adbc_driver_postgresql")
    ):
        return []
    from starlode.etl.reading.postgresql import arrow_part

    part = arrow_part(workspace, connection, select, request.source.url or "")
    return [part] if part else []


def _find(wanted: str, known: Sequence[str], kind: str) -> str:
    if wanted in known:
        return wanted
    for name in known:
        if key(name) == key(wanted):
            return name
    raise DataError(f"The database has no {kind} {wanted!r}.", hint=suggest(wanted, known))


def _python_type(type_: sa.types.TypeEngine[Any]) -> type | None:
    try:
        return type_.python_type
    except NotImplementedError:
        return None
