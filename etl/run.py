"""One load in progress: what every stage reads, and where it puts its results."""

import datetime as dt
import hashlib
import math
import re
import zoneinfo
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import duckdb
import msgspec

from starlode.etl.engine import Engine
from starlode.etl.lineage import file_and_row
from starlode.etl.state import DimensionState, LoadState, SourceState
from starlode.etl.summary import SourceSummary
from starlode.etl.workers import Workers
from starlode.warehouse.connection import Connection, reason
from starlode.warehouse.errors import BadValueError, DataError
from starlode.warehouse.model.model import ModelFile, Place
from starlode.warehouse.quoting import identifiers, literal
from starlode.warehouse.star.star import FactTable, Link, Star
from starlode.warehouse.store.draft import Draft
from starlode.warehouse.store.manifest import DataFile, Table

FILE_ROWS = 500_000  # in one file of a fact: an update rewrites no more than this
SMALL_FILES = 8  # so many files under half that size are merged

_FILL = 0.8  # a cluster splits rows by a sample, so its files are only roughly equal
_LOG_DICTIONARY = 4_096  # a log is seldom read, and trying larger dictionaries is a fifth of writing it
_VALUE_ERRORS = (duckdb.ConversionException, duckdb.InvalidInputException, duckdb.OutOfRangeException)


@dataclass(frozen=True)
class Options:
    as_of: dt.datetime | None = None  # when the extracts were taken; by default, now
    dry_run: bool = False
    discard: bool = False  # go on where a change to the model discards data
    frames: Mapping[str, object] = field(default_factory=dict)  # for the sources with `python: true`


class Run:
    """Rows pass between stages as the text of a SELECT."""

    def __init__(self, draft: Draft, model_file: ModelFile, star: Star, options: Options) -> None:
        self.draft = draft
        self.workers = Workers(draft.connection)
        self.model_file = model_file
        self.model = model_file.model
        self.star = star
        self.options = options
        moment = options.as_of or dt.datetime.now(dt.UTC)
        if moment.tzinfo:
            zone = dt.UTC if self.model.time_zone == "UTC" else zoneinfo.ZoneInfo(self.model.time_zone)
            moment = moment.astimezone(zone).replace(tzinfo=None)
        self.extract_time = moment  # on the model's clock
        self.parent = draft.parent.manifest if draft.parent else None
        self.before = LoadState.of(draft.parent)
        self.tables: dict[str, Table] = {}
        self.sources = {name: self.before.sources.get(name, SourceState()) for name in self.model.sources}
        self.dimensions: dict[str, DimensionState] = {}
        self.years: dict[str, set[int]] = {}
        self.summaries = {name: SourceSummary(name=name) for name in self.model.sources}
        self.notes: list[str] = []
        self.spark: Engine | None = None
        self.remote_sources: set[str] = set()  # those whose files only `spark` reads

    @property
    def connection(self) -> Connection:
        return self.workers.connection

    @property
    def engine(self) -> Engine:
        return self.spark or Engine(self.connection)

    def engine_for(self, source: str) -> Engine:
        """The one that reads the source's files."""
        return self.engine if source in self.remote_sources else Engine(self.connection)

    def fetch(self, select: str) -> list[tuple[Any, ...]]:
        return self.engine.fetch(select)

    def count(self, select: str) -> int:
        return int(self.fetch(f"SELECT count(*) FROM ({select})")[0][0])

    def columns(self, select: str) -> dict[str, str]:
        return columns_of(self.connection, select)

    def temporary(self, select: str) -> tuple[str, int]:
        return self.engine.temporary(select)

    def keep(self, select: str) -> str:
        """Compute `select` once, and return a SELECT of the result."""
        return f"FROM {self.temporary(select)[0]}"

    def keep_any(self, select: str) -> str | None:
        """As `keep`, but None if there are no rows."""
        name, rows = self.temporary(select)
        return f"FROM {name}" if rows else None

    def stored(self, name: str) -> Table | None:
        """A table as the previous load left it."""
        return self.parent.tables.get(name) if self.parent else None

    def write(
        self,
        table: str,
        select: str,
        *,
        rows: int = 0,
        order: Sequence[str] = (),
        ranges: Sequence[str] = (),
        dictionary_limit: int | None = None,
    ) -> tuple[DataFile, ...]:
        """Write one file, which records the least and greatest value of the keys `ranges`.

        A cluster writes several: as many as suit the number of `rows`, if that is given.
        """
        if self.engine.is_remote(select):
            files = math.ceil(rows / (FILE_ROWS * _FILL if rows > FILE_ROWS else FILE_ROWS))
            return tuple(
                self.draft.write_parts(
                    folder_of(table),
                    select,
                    date_keys=ranges,
                    file_rows=FILE_ROWS if order else 0,
                    files=files,
                    order=order,
                )
            )
        file = self.draft.write(
            folder_of(table),
            f"{select} ORDER BY {identifiers(order)}" if order else select,
            date_keys=ranges,
            dictionary_limit=dictionary_limit,
            connection=self.connection,
        )
        return (file,)

    def replace(self, table: str, select: str) -> None:
        self.tables[table] = Table(columns=self.columns(select), files=self.write(table, select))

    def append(self, name: str, table: Table, select: str, rows: int = 0) -> Table:
        """Write `select` at the end of a log, such as a source's copy."""
        files = self.write(name, select, rows=rows, dictionary_limit=_LOG_DICTIONARY)
        return msgspec.structs.replace(table, files=(*table.files, *(file for file in files if file.rows)))

    def compacted(self, name: str, table: Table) -> Table:
        if not (small := small_files(table.files)):
            return table
        rest = msgspec.structs.replace(table, files=tuple(f for f in table.files if f not in small))
        return self.append(name, rest, self.draft.select(table, small), sum(file.rows for file in small))

    def date_links(self, fact: FactTable) -> list[Link]:
        return [link for link in fact.links.values() if self.star.dimensions[link.dimension].is_calendar]

    def update_source(self, name: str, **changes: object) -> None:
        self.sources[name] = msgspec.structs.replace(self.sources[name], **changes)

    def changed(self, *path: str) -> bool:
        """Whether the model or star differs from the last load's at `path`, such as model, facts, sales."""
        sides = []
        for part in (self, self.parent):
            value: Any = part
            for key in path:
                value = value.get(key) if isinstance(value, dict) else getattr(value, key, None)
            sides.append(msgspec.json.encode(value))  # as text, because the order of keys has meaning
        return sides[0] != sides[1]

    def changed_columns(self, source: str, columns: Mapping[str, str]) -> bool:
        return list(columns) != list(self.before.sources.get(source, SourceState()).columns)

    def with_series(self, source: str, rows: str) -> str:
        series = [reading.series for reading in self.sources[source].readings]
        return f"SELECT *, {literal(series)}[_file + 1] AS _series FROM ({rows})"

    def where(self, source: str, id: int) -> str:
        """The file and row of a source's row, for a message."""
        file, row = file_and_row(id)
        return f"{self.sources[self.sources[source].origin].readings[file].name} row {row:,}"

    def error(self, place: Place, message: str, hint: str | None = None) -> DataError:
        return DataError(message, hint=hint, location=self.model_file.location(place))

    @contextmanager
    def computing(self, place: Place) -> Iterator[None]:
        """Turn the failure of a user's expression on some value into an error at `place`."""
        try:
            yield
        except (*_VALUE_ERRORS, BadValueError) as error:
            why = error.message if isinstance(error, BadValueError) else reason(error)
            hint = "Correct the value or the expression. try_cast() and try() give an empty value instead."
            raise self.error(place, f"Cannot compute {place[1]}: {why}", hint) from None


def columns_of(connection: Connection, select: str) -> dict[str, str]:
    """The columns of `select`, each with the type in which Parquet stores it exactly."""
    relation = connection.sql(select)
    stored = {'"NULL"': "INTEGER", "HUGEINT": "DECIMAL(38,0)", "UHUGEINT": "DECIMAL(38,0)"}
    kinds = ("VARCHAR" if str(kind).startswith("ENUM") else str(kind) for kind in relation.types)
    return {name: stored.get(kind, kind) for name, kind in zip(relation.columns, kinds, strict=True)}


def rows_per_file(rows: int) -> int:
    """The size of the fewest equal files that hold `rows`."""
    return math.ceil(rows / math.ceil(rows / FILE_ROWS)) if rows else 0


def small_files(files: Sequence[DataFile]) -> list[DataFile]:
    """The files to merge now, if any."""
    small = [file for file in files if file.rows < FILE_ROWS // 2]
    return small if len(small) >= SMALL_FILES else []


def folder_of(table: str) -> str:
    """A source may have any name, and a folder may not."""
    kind, _, name = table.partition("/")
    if name and not re.fullmatch(r"\w{1,60}", name):
        return f"{kind}/{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    return table
