"""What a read yields."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from starlode.etl.reading.pinned import Pinned
from starlode.etl.reading.workspace import Workspace

FILE = "_file"  # the position of a row's file among those read
ROW = "_row"  # the row's number there, as a spreadsheet would show it

REJECT_COLUMNS = f'{FILE} INTEGER, {ROW} BIGINT, "column" VARCHAR, value VARCHAR, reason VARCHAR'


@dataclass(frozen=True)
class FileReading:
    rows: int
    rejected: int
    how: str  # "CSV, Windows-1252, semicolons, header on row 3"


@dataclass(frozen=True)
class Batch:
    """Typed rows and rejects, held in temporary objects of the connection until `close`."""

    relation: str  # the good rows: `columns`, then FILE and ROW
    rejects: str  # REJECT_COLUMNS, once for each fault of a row; a fault of the whole row has no column
    pinned: Pinned
    files: tuple[FileReading, ...]
    skipped: int  # totals, footnotes and repeated headers, which are neither rows nor rejects
    added: tuple[str, ...]
    widened: Mapping[str, tuple[str, str]]  # a cast from the first type to the second loses nothing
    notes: tuple[str, ...]
    workspace: Workspace = field(repr=False)

    @property
    def columns(self) -> dict[str, str]:
        return {column.name: column.type for column in self.pinned.columns}

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    @property
    def rejected(self) -> int:
        return sum(file.rejected for file in self.files)

    def close(self) -> None:
        self.workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
