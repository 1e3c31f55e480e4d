"""Where a row came from.

Every row of a source carries four columns from its stored copy to the star:

    _file   the reading that brought it, an index into `SourceState.readings`
    _row    its number in that file
    _load   the snapshot that read it
    _id     `_file` and `_row` as one number, which is all that a fact row keeps
"""

import re
from collections.abc import Mapping

from starlode.etl.state import LoadState
from starlode.warehouse.quoting import identifier, literal
from starlode.warehouse.store.snapshot import Snapshot

LINEAGE = {"_id": "BIGINT", "_file": "INTEGER", "_row": "BIGINT", "_load": "INTEGER"}

# The columns that the stages of a load put beside a source's own; a test keeps the list complete.
_WORKING_NAME = re.compile(
    r"_(again|alike|at|current|fact|fate|file|first|from|group|id|kept|key|latest|load|new|nth|other|path"
    r"|present|remote|rises|row|rows|seen|series|set|side|since|stage|stale|stays|successor|surplus|value|votes"
    r"|traced\w*|[a-z]+(_\d+)+)",
    re.IGNORECASE,
)

CELLS = 2**10  # the lowest bits of an id tell apart the rows unpivoted from one row
ROWS = 2**31
FILES = 2**22


def row_id(file: str, row: str) -> str:
    return f"CAST({file} AS BIGINT) * {ROWS * CELLS} + {row} * {CELLS}"


def file_and_row(id: int) -> tuple[int, int]:
    return divmod(id // CELLS, ROWS)


def copy_table(source: str) -> str:
    return f"source/{source}"


def is_working_name(name: str) -> bool:
    return bool(_WORKING_NAME.fullmatch(name))


def stored_columns(columns: Mapping[str, str]) -> dict[str, str]:
    """The columns as read, with `source` in front of any name that loading needs itself."""
    taken, stored = {name.casefold() for name in columns}, {}
    for name, kind in columns.items():
        free = name
        while is_working_name(free) or (free != name and free.casefold() in taken):
            free = f"source{free if free.startswith('_') else '_' + free}"
        stored[free] = kind
    return stored


def own_columns(columns: dict[str, str]) -> dict[str, str]:
    return {name: kind for name, kind in columns.items() if name not in LINEAGE}


def source_rows(snapshot: Snapshot, fact: str, fact_rows: str) -> str:
    """A SELECT of the source's own rows behind `fact_rows`, a SELECT from the fact's table with `_id`.

    Its first columns are the file and the row number; it is ordered as the rows were read.
    """
    sources = LoadState.of(snapshot).sources
    origin = sources[snapshot.manifest.model.facts[fact].source].origin
    names = [reading.name for reading in sources[origin].readings]
    columns = own_columns(snapshot.manifest.tables[copy_table(origin)].columns)
    taken = {name.casefold() for name in columns}
    file, row = (identifier(f"_{name}" if name in taken else name) for name in ("file", "row"))
    return (
        f"SELECT CAST({literal(names)} AS VARCHAR[])[_file + 1] AS {file}, _row AS {row}, "
        f"{', '.join(map(identifier, columns))} FROM ({snapshot.select(copy_table(origin))}) AS copy "
        f"WHERE _id IN (SELECT _id - _id % {CELLS} FROM ({fact_rows}\n)) ORDER BY _id"
    )
