"""The aggregates of a snapshot, as its manifest records them."""

import zlib

import msgspec

from starlode.cube.plan import Source, state_column
from starlode.warehouse.store.manifest import Table
from starlode.warehouse.store.snapshot import Snapshot

Grain = frozenset[str]  # the levels and fact columns that a table can be grouped and filtered by

MIN_ROWS = 1_000_000  # a smaller fact answers in a few milliseconds by itself


class _Stored(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


class State(_Stored, frozen=True, kw_only=True):
    """A mergeable part of a measure: the sum, count, least or greatest of a column, or the count of rows."""

    function: str
    column: str | None = None

    @property
    def name(self) -> str:
        return state_column(self.function, self.column)


ROW_COUNT = State(function="count")


class Aggregate(_Stored, frozen=True, kw_only=True):
    """Its rows are in the manifest's table of this name: a first file, and then files of changes.

    So a cell may have several rows, which every query merges anyway.
    """

    table: str
    grain: Grain
    declared: bool = False
    signed: bool = False  # some rows take away from others

    def source(self, table: Table) -> Source:
        return Source(table=self.table, rows=table.rows, columns=frozenset(table.columns), signed=self.signed)


class FactAggregates(_Stored, frozen=True, kw_only=True):
    """All the aggregates of one fact. They have the same states."""

    definition: int  # a checksum of all in the model and the column types that they depend on
    chosen_for: int  # the fact's rows when they were chosen
    states: tuple[State, ...]
    aggregates: tuple[Aggregate, ...] = ()
    considered: frozenset[Grain] = frozenset()  # what the query log had asked for by then


def is_automatic(snapshot: Snapshot, fact: str) -> bool:
    """Whether aggregates are chosen for `fact` unasked."""
    manifest = snapshot.manifest
    return (
        manifest.model.aggregates.mode == "auto"
        and manifest.tables[snapshot.star.facts[fact].table].rows >= MIN_ROWS
    )


def table_name(fact: str, grain: Grain) -> str:
    return f"agg_{fact}_{zlib.crc32(msgspec.json.encode(sorted(grain))):08x}"


def read_aggregates(snapshot: Snapshot) -> dict[str, FactAggregates]:
    return msgspec.json.decode(snapshot.manifest.aggregates, type=dict[str, FactAggregates] | None) or {}


def as_sources(snapshot: Snapshot) -> dict[str, list[Source]]:
    """For each fact that has aggregates, smallest first."""
    tables = snapshot.manifest.tables
    return {
        fact: sorted((a.source(tables[a.table]) for a in stored.aggregates), key=lambda source: source.rows)
        for fact, stored in read_aggregates(snapshot).items()
    }
