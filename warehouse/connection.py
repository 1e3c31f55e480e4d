"""DuckDB connections, set up one way for every part."""

import duckdb

Connection = duckdb.DuckDBPyConnection

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,  # a table name never means a Python variable
}


def connect(**settings: str | bool | int) -> Connection:
    """A new in-memory database that fetches no extension and ignores the machine's time zone."""
    connection = duckdb.connect(config=_SETTINGS | settings)
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def reason(error: duckdb.Error) -> str:
    """DuckDB's explanation of `error`, without the excerpt of a statement that the user never wrote."""
    explanation = str(error).partition("\n\nLINE ")[0]
    return " ".join(explanation.partition(" Error: ")[2].split() or explanation.split())
