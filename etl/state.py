"""What one load leaves for the next, as it is stored in the manifest."""

import datetime as dt

import msgspec

from starlode.etl.summary import Summary
from starlode.warehouse.store.snapshot import Snapshot

_NULL = msgspec.Raw(b"null")


class _Stored(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


class Reading(_Stored, frozen=True, kw_only=True):
    """One reading of a file or table. A row's `_file` is the number of the one that brought it."""

    name: str
    load: int
    series: int  # shared by all readings of one file, also across a renaming


class KnownFile(_Stored, frozen=True, kw_only=True):
    """A file as it was last seen."""

    stamp: tuple[int, int, int]  # size, and times of modification and status change
    digest: str
    series: int | None = None  # None for a copy of another file, which has no rows of its own
    earlier: tuple[str, ...] = ()  # the digests that it has had


class JoinCheck(_Stored, frozen=True, kw_only=True):
    table: str  # the first of the join
    sql: str  # gives its rows, the joined rows, and how many of its rows are among those


class Passage(_Stored, frozen=True, kw_only=True):
    """One way by which the rows of an input reach the result of a query."""

    source: str
    made: dict[str, tuple[str, ...]] = {}  # the input's columns that each alias reads
    judged: tuple[str, ...] = ()  # those that are filtered on or aggregated
    matched: tuple[str, ...] = ()  # those on which other tables are joined
    merges: bool = False  # whether rows are grouped on the way
    joined: bool = False  # whether the input is joined to another


class SourceQuery(_Stored, frozen=True, kw_only=True):
    """What a source's `sql` does, kept so that a nightly load need not parse it."""

    sql: str
    inputs: tuple[str, ...]
    joins: tuple[JoinCheck, ...] = ()
    base: str | None = None  # the input whose rows it takes one at a time, if it does
    traced: str | None = None  # then: the query with that row's lineage in front
    made: dict[str, tuple[str, ...]] = {}  # and the columns that each of its aliases reads
    passages: tuple[Passage, ...] = ()
    filters: bool = False  # whether it may leave rows out


class SourceState(_Stored, frozen=True, kw_only=True):
    origin: str = ""  # the source whose stored copy holds this one's rows
    columns: dict[str, str] = {}  # before cleaning and lookups
    readings: tuple[Reading, ...] = ()
    files: dict[str, KnownFile] = {}  # by path, relative to the project if inside it
    key: tuple[str, ...] = ()  # by which rows have been superseded
    key_is_own: bool = False
    changed_at: dt.datetime | None = None  # when a load last found new rows
    latest: dt.datetime | None = None  # the greatest value of the column that `freshness` names
    query: SourceQuery | None = None
    pinned: msgspec.Raw = _NULL  # the reader's
    fitted: msgspec.Raw = _NULL  # the cleaning's


class DimensionState(_Stored, frozen=True, kw_only=True):
    last_key: int = 0  # the greatest surrogate key ever given, so that none is given twice
    extracts: tuple[dt.datetime, ...] = ()  # when each full extract was taken, in the order of loading


class LoadState(_Stored, frozen=True, kw_only=True):
    sources: dict[str, SourceState] = {}
    dimensions: dict[str, DimensionState] = {}
    years: dict[str, tuple[int, ...]] = {}  # for each calendar, those in which a fact has fallen
    summary: Summary | None = None

    @classmethod
    def of(cls, snapshot: Snapshot | None) -> "LoadState":
        stored = snapshot.manifest.load_state if snapshot else _NULL
        return msgspec.json.decode(stored, type=LoadState | None) or cls()


def as_stored(value: object) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(value))
