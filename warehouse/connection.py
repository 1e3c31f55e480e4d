"""DuckDB connections, set up one way for every part."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from starlode.warehouse.errors import DataError, StoreError, UsageError
from starlode.warehouse.files import private_folder
from starlode.warehouse.interrupts import interruptible, stop_on_interrupt
from starlode.warehouse.quoting import literal

Connection = duckdb.DuckDBPyConnection

MEMORY_VARIABLE = "STARLODE_MEMORY_LIMIT"

# The Parquet reader reports damage in many ways, most of which name a file of the store or an encoding.
_DAMAGE = r"(?i)[0-9a-f]{12}\.parquet|TProtocol|(snappy|zstd) decompress"
_PAST_64_BITS = r"(?:INT128 with|decimal) value (-?\d+) .*type INT64"

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,  # a table name never means a Python variable
}


def connect(time_zone: str = "UTC", /, **settings: str | bool | int) -> Connection:
    """A new in-memory database that fetches no extension and ignores the machine's time zone."""
    own: dict[str, str | bool | int] = {}
    if "temp_directory" not in settings:
        try:  # by default DuckDB spills into the working folder, where two processes would share file names
            own["temp_directory"] = str(private_folder() / os.urandom(8).hex())
        except StoreError:
            own["temp_directory"] = ""  # nothing here is writable, and most queries never spill
    if limit := memory_limit():
        # DuckDB counts only its buffers. Python, Arrow and the Parquet writer need the other half.
        own["memory_limit"] = f"{limit // 2}B"
    connection = duckdb.connect(config=_SETTINGS | own | settings)
    connection.execute(f"SET GLOBAL TimeZone = {literal(time_zone)}; SET enable_progress_bar = false")
    return stop_on_interrupt(connection)


def cursor(connection: Connection) -> Connection:
    """Another connection to the same database, for another thread or another open result."""
    return stop_on_interrupt(connection.cursor())


def memory_limit() -> int | None:
    """The bytes that this process may use, by our variable or `ulimit`. DuckDB sees a cgroup's by itself."""
    limits = []
    if text := os.environ.get(MEMORY_VARIABLE):
        limits.append(bytes_in(text, MEMORY_VARIABLE))
    if sys.platform != "win32":
        import resource

        soft = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
        limits += [limit for limit in soft if limit != resource.RLIM_INFINITY]
    return min(limits, default=None)


def bytes_in(text: str, setting: str) -> int:
    size = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([MGT])(i?)B?\s*", text, re.IGNORECASE)
    if not size:
        raise UsageError(f"{setting} is {text!r}.", hint="Write a size, such as 2GB or 512MiB.")
    return int(float(size[1]) * (1024 if size[3] else 1000) ** ("MGT".index(size[2].upper()) + 2))


def reason(error: duckdb.Error) -> str:
    """DuckDB's explanation of `error`, without the excerpt of a statement that the user never wrote.

    Nor does it list a function's overloads, which for `*` run to a thousand characters.
    """
    explanation = str(error).partition("\n\nLINE ")[0]
    words = explanation.partition(" Error: ")[2].split() or explanation.split()
    return " ".join(words).partition(" Candidate functions:")[0]


@contextmanager
def reading() -> Iterator[None]:
    """Run a user's query: Ctrl-C stops it, and what DuckDB raises becomes one of our errors."""
    try:
        with interruptible():
            yield
    except (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException) as error:
        raise UsageError(reason(error)) from None
    except (duckdb.OutOfMemoryException, MemoryError) as error:
        raise out_of_memory(error) from None
    except duckdb.Error as error:
        is_damage = re.search(_DAMAGE, str(error))
        if is_damage or isinstance(error, duckdb.IOException):
            hint = "`starlode status` checks every file of the store." if is_damage else None
            raise StoreError(f"A file could not be read or written: {reason(error)}", hint=hint) from None
        if isinstance(error, duckdb.InvalidInputException):  # which is also what SQL's error() raises
            raise UsageError(reason(error)) from None
        if number := re.search(_PAST_64_BITS, str(error)):
            hint = "If it is a measure's sum, define the measure as sum(CAST(... AS DECIMAL(38, 0)))."
            raise DataError(f"The whole number {number[1]} does not fit in 64 bits.", hint=hint) from None
        raise DataError(reason(error)) from None


def out_of_memory(error: duckdb.OutOfMemoryException | MemoryError) -> StoreError:
    cause = "the memory ran out." if isinstance(error, MemoryError) else reason(error)
    return StoreError(
        f"There is not enough room: {cause.partition(' Possible solutions')[0]}",
        hint=f"Allow more memory (see {MEMORY_VARIABLE}), or more disk for temporary files.",
    )
