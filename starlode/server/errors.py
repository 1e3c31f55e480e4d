"""Errors as PostgreSQL's clients know them: the one place where ours and DuckDB's get a SQLSTATE."""

import logging
import re
from enum import StrEnum

import duckdb

from starlode.warehouse.connection import reason
from starlode.warehouse.errors import StarlodeError, StoreError

log = logging.getLogger("starlode.server")


class State(StrEnum):
    """The codes that we use, under the names of PostgreSQL's list."""

    PROTOCOL_VIOLATION = "08P01"
    FEATURE_NOT_SUPPORTED = "0A000"
    CARDINALITY_VIOLATION = "21000"
    DATA_EXCEPTION = "22000"
    NUMERIC_VALUE_OUT_OF_RANGE = "22003"
    INVALID_DATETIME_FORMAT = "22007"
    DIVISION_BY_ZERO = "22012"
    CHARACTER_NOT_IN_REPERTOIRE = "22021"
    INVALID_PARAMETER_VALUE = "22023"
    INVALID_TEXT_REPRESENTATION = "22P02"
    INVALID_BINARY_REPRESENTATION = "22P03"
    ACTIVE_SQL_TRANSACTION = "25001"
    READ_ONLY_SQL_TRANSACTION = "25006"
    NO_ACTIVE_SQL_TRANSACTION = "25P01"
    IN_FAILED_SQL_TRANSACTION = "25P02"
    IDLE_IN_TRANSACTION_SESSION_TIMEOUT = "25P03"
    INVALID_SQL_STATEMENT_NAME = "26000"
    INVALID_AUTHORIZATION_SPECIFICATION = "28000"
    INVALID_PASSWORD = "28P01"
    INVALID_CURSOR_NAME = "34000"
    INVALID_SAVEPOINT_SPECIFICATION = "3B001"
    SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION = "42000"
    SYNTAX_ERROR = "42601"
    AMBIGUOUS_COLUMN = "42702"
    UNDEFINED_COLUMN = "42703"
    UNDEFINED_OBJECT = "42704"
    GROUPING_ERROR = "42803"
    UNDEFINED_FUNCTION = "42883"
    UNDEFINED_TABLE = "42P01"
    UNDEFINED_PARAMETER = "42P02"
    DUPLICATE_CURSOR = "42P03"
    DUPLICATE_PREPARED_STATEMENT = "42P05"
    OUT_OF_MEMORY = "53200"
    TOO_MANY_CONNECTIONS = "53300"
    PROGRAM_LIMIT_EXCEEDED = "54000"
    STATEMENT_TOO_COMPLEX = "54001"
    CANT_CHANGE_RUNTIME_PARAM = "55P02"
    QUERY_CANCELED = "57014"
    ADMIN_SHUTDOWN = "57P01"
    IO_ERROR = "58030"
    INTERNAL_ERROR = "XX000"


class SqlError(StarlodeError):
    """An error that knows its SQLSTATE."""

    def __init__(self, state: State, message: str, *, hint: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.state = state


class FatalError(SqlError):
    """One after which the connection is closed."""


# DuckDB has a class for each stage of a query and not for each cause, and Arrow's reader loses even that.
_CAUSES = (
    (r"^Out of Memory", State.OUT_OF_MEMORY),
    (r"Division by zero", State.DIVISION_BY_ZERO),
    (r"More than one row returned", State.CARDINALITY_VIOLATION),
    (r"characters is past the limit", State.PROGRAM_LIMIT_EXCEEDED),
    (r"^Out of Range|^Conversion.*out of range for", State.NUMERIC_VALUE_OUT_OF_RANGE),
    (r"^Conversion.*(date|time(stamp)?) field", State.INVALID_DATETIME_FORMAT),
    (r"^Conversion", State.INVALID_TEXT_REPRESENTATION),
    (r"^Invalid Input", State.DATA_EXCEPTION),
    (r"^Parser|^The SQL cannot be read", State.SYNTAX_ERROR),
    (r"^Not implemented", State.FEATURE_NOT_SUPPORTED),
    (r"^Only a query", State.READ_ONLY_SQL_TRANSACTION),
    (r"GROUP BY|clause cannot contain aggregates|calls cannot be nested", State.GROUPING_ERROR),
    (r"Ambiguous reference", State.AMBIGUOUS_COLUMN),
    (r"Referenced column|not have a column|^There is no measure", State.UNDEFINED_COLUMN),
    (r"Referenced table|Table with name|^There is no table", State.UNDEFINED_TABLE),
    (r"Function with name|No function matches|Cannot compare|^The function", State.UNDEFINED_FUNCTION),
    (r"Type with name", State.UNDEFINED_OBJECT),
    (r"^Binder|^Catalog", State.SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION),
)


def as_sql_error(error: Exception) -> SqlError:
    """What to tell the client. Whatever may name a file of this machine goes only to the log."""
    if isinstance(error, SqlError):
        return error
    if isinstance(error, RecursionError):
        return SqlError(State.STATEMENT_TOO_COMPLEX, "The statement is nested too deeply.")
    if isinstance(error, MemoryError):
        return SqlError(State.OUT_OF_MEMORY, "The server is out of memory.")
    if isinstance(error, StoreError | duckdb.IOException) or re.search(r"^IO Error|\.parquet", str(error)):
        log.error("%s", error)
        return SqlError(State.IO_ERROR, "The warehouse cannot be read.", hint="The server's log says why.")
    state = next((state for cause, state in _CAUSES if re.search(cause, str(error))), None)
    if isinstance(error, StarlodeError):
        return SqlError(state or State.SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION, error.message, hint=error.hint)
    if state == State.OUT_OF_MEMORY:
        hint = "Ask for less, or start the server with a larger --memory."
        return SqlError(state, "The query needs more memory than the server's limit.", hint=hint)
    if state == State.DIVISION_BY_ZERO:
        return SqlError(state, "division by zero")
    if isinstance(error, duckdb.Error) or (state and isinstance(error, OSError)):
        explanation, _, nearest = reason(duckdb.Error(str(error))).partition(" Candidate bindings:")
        names = re.findall(r'"[^"]+"', nearest)
        guess = f"Perhaps you meant the column {names[0]}." if names else None
        return SqlError(state or State.DATA_EXCEPTION, explanation, hint=guess)
    log.error("A statement failed unexpectedly.", exc_info=error)
    return SqlError(
        State.INTERNAL_ERROR, "The server failed at this statement.", hint="Its log has the cause."
    )
