"""The shortest way for a clean CSV file: DuckDB converts its plain columns as it parses them.

DuckDB would also take 007 for 7 and 1.5 for 2. So one regular expression, matched against the whole file
meanwhile, proves that every row has every cell and that each value is plain. That is cheaper than matching
the values one by one.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import duckdb

from starlode.etl.reading.parts import Grid
from starlode.etl.reading.plain import Plain
from starlode.warehouse.connection import Connection, cursor
from starlode.warehouse.quoting import file_pattern, literal

MIN_BYTES = 1 << 20  # below this there is nothing to gain
_MAX_BYTES = 128 << 20  # a file is matched in memory
_MAX_COLUMNS = 100  # a much longer expression outgrows RE2's automaton, and is then slow


class Unproved(Exception):
    """The files have to be read as text, with each value checked."""


def can_prove(grid: Grid, paths: Sequence[Path]) -> bool:
    sizes = [path.stat().st_size for path in paths]
    return (
        grid.delimiter in ",;|\t"
        and grid.width <= _MAX_COLUMNS
        and sum(sizes) >= MIN_BYTES
        and max(sizes) <= _MAX_BYTES
    )


@contextmanager
def proving(
    connection: Connection, grid: Grid, paths: Sequence[Path], plain: Mapping[int, Plain]
) -> Iterator[None]:
    """The block scans the files as if the columns at the positions `plain` were so. Raises `Unproved`."""
    proof = (
        f"SELECT bool_and(regexp_full_match(content, {literal(_pattern(grid, plain))})) "
        f"FROM read_text({literal([file_pattern(path) for path in paths])})"
    )

    def prove(own: Connection) -> bool:
        [(holds,)] = own.execute(proof).fetchall()
        if not holds:
            connection.interrupt()  # the rest of the scan would be wasted
        return bool(holds)

    with cursor(connection) as own, ThreadPoolExecutor(1) as pool:
        verdict = pool.submit(prove, own)
        try:
            try:
                yield
            except duckdb.InterruptException:
                if verdict.result():
                    raise
            if not verdict.result():
                raise Unproved
        except (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.OutOfMemoryException):
            raise Unproved from None
        finally:
            own.interrupt()


def _pattern(grid: Grid, plain: Mapping[int, Plain]) -> str:
    delimiter, quote = re.escape(grid.delimiter), grid.quote

    def cell(at: int) -> str:
        bare = plain[at].pattern if at in plain else rf"[^{delimiter}{quote}\r\n]+"
        quoted = bare if at in plain else f"(?:[^{quote}]|{quote}{quote})+"
        return f"(?:{bare}|{quote}(?:{quoted})?{quote})?" if quote else f"(?:{bare})?"

    row = delimiter.join(map(cell, range(grid.width)))
    return r"[^\n]*\n" * grid.rows_above + rf"(?:{row}(?:\r?\n|\z))*[\r\n]*"
