"""Writing a DuckDB file of ours, without ever destroying anything of a user's."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from starlode.warehouse.connection import Connection, reason
from starlode.warehouse.errors import StoreError
from starlode.warehouse.files import replacing
from starlode.warehouse.quoting import identifier, literal

_MARK = "Made by Starlode, which replaces it."

_FOREIGN_OBJECTS = f"""
    SELECT name FROM (
        SELECT database_name, table_name AS name, comment FROM duckdb_tables()
        UNION ALL SELECT database_name, view_name, comment FROM duckdb_views() WHERE NOT internal
        UNION ALL SELECT database_name, schema_name, NULL FROM duckdb_schemas() WHERE NOT internal
        UNION ALL SELECT database_name, sequence_name, NULL FROM duckdb_sequences()
        UNION ALL SELECT database_name, index_name, NULL FROM duckdb_indexes()
        UNION ALL SELECT database_name, type_name, NULL FROM duckdb_types() WHERE NOT internal
        UNION ALL SELECT database_name, function_name, NULL FROM duckdb_functions() WHERE NOT internal
    )
    WHERE database_name = 'old_file' AND comment IS DISTINCT FROM {literal(_MARK)}
    ORDER BY name LIMIT 3
"""


class NotReplaceableError(StoreError):
    """A DuckDB file holds, or may be about to hold, something of a user's."""

    def __init__(self, path: Path, why: str, hint: str, *, lasting: bool = True) -> None:
        super().__init__(f"{path.name} was not replaced, because {why}.", hint=hint)
        self.lasting = lasting  # until the file changes


@contextmanager
def new_database(
    connection: Connection, target: Path, scratch: Path | None = None, *, untouched: bool = False
) -> Iterator[None]:
    """Make a new file the default database of `connection`, and then put it in the place of `target`.

    The search for a user's objects in `target` is spared if it is known to be `untouched`.
    """
    with _claimed(connection, target, untouched), replacing(target, scratch) as path:
        # The oldest storage format, so that clients from DuckDB 1.0 on can open it.
        connection.execute(f"ATTACH {literal(path)} AS new_file (STORAGE_VERSION 'v1.0.0'); USE new_file")
        try:
            yield
            connection.execute("CHECKPOINT new_file")
        finally:
            with suppress(duckdb.Error):  # after a failed write, the error that matters is that one
                connection.execute("USE memory; DETACH new_file")
            log_of(path).unlink(missing_ok=True)


def create(kind: str, name: str, definition: str) -> str:
    """The statements that make a TABLE or VIEW and mark it as ours."""
    made = f"{kind} {identifier(name)}"
    return f"CREATE {made} {definition}; COMMENT ON {made} IS {literal(_MARK)}"


def log_of(database: Path) -> Path:
    return database.with_name(f"{database.name}.wal")


@contextmanager
def _claimed(connection: Connection, target: Path, untouched: bool) -> Iterator[None]:
    """Hold `target` open for reading, which keeps any writer out until it has been replaced."""
    if log_of(target).exists():
        why = f"{log_of(target).name} holds a client's unsaved changes"
        raise NotReplaceableError(target, why, "Open the file in DuckDB and close it, or delete both files.")
    if not target.exists():
        yield
        return
    try:
        connection.execute(f"ATTACH {literal(target)} AS old_file (TYPE duckdb, READ_ONLY)")
    except duckdb.Error as error:
        if "lock" in reason(error).replace(str(target), "").split() or "conflict" in reason(error):
            hint = "Close it there, and open it read-only from now on."
            raise NotReplaceableError(
                target, "a client has it open for writing", hint, lasting=False
            ) from None
        raise NotReplaceableError(target, "DuckDB cannot open it", "Move or delete it.") from None
    try:
        if not untouched and (names := connection.execute(_FOREIGN_OBJECTS).fetchall()):
            why = f"it holds objects that Starlode did not make ({', '.join(name for (name,) in names)})"
            raise NotReplaceableError(
                target, why, "Move it away. Keep your own objects in a file that ATTACHes this one."
            )
        yield
    finally:
        with suppress(duckdb.Error):
            connection.execute("DETACH old_file")
