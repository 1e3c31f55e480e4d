"""The search for cells, shared out among workers, as in BPP (Ng, Wagner and Yin, 2001).

Every cell but the apex has a first dimension in which it has a member, and lies within that member. So for
each dimension the rows are dealt out by its members, and each worker runs the same pruning search as one
machine does, for the cells that start there. The dimensions before it are rolled up in all those cells, so
the rows are first merged without them. Wide dimensions come first: they have the most rows to deal out,
and the most members to deal them by.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from starlode.mining.cubing.candidates import Candidates, Outline, Sieve
from starlode.mining.cubing.members import number_members
from starlode.mining.cubing.packing import key_order, pack, slots_for
from starlode.mining.cubing.question import Axis
from starlode.mining.cubing.search import widest_first
from starlode.mining.cubing.states import DISTINCT, FACTS
from starlode.mining.inputs.lines import Query
from starlode.mining.kernels import Array
from starlode.mining.spark.parts import Parts, Workers
from starlode.warehouse.connection import connect
from starlode.warehouse.quoting import identifier, identifiers

_Piece = tuple[int, pa.Table]  # rows for the cells that start at this dimension


@dataclass(frozen=True)
class SpreadSieve:
    """As `Sieve`, for rows that stay on a cluster."""

    outline: Outline
    parts: Parts[list[_Piece]]
    facts: int

    @classmethod
    def of(cls, outline: Outline, rows: Query, workers: Workers) -> "SpreadSieve":
        def size_up(part: pa.Table) -> list[int]:
            members = [len(part.group_by(axis.keys).aggregate([])) for axis in outline.axes]
            return [*members, int(part[FACTS.name].to_numpy().sum())]

        read = workers.split(rows, lambda part: part)
        *sizes, facts = read.merge(size_up, lambda parts: np.sum(parts, axis=0).tolist())
        ordered = replace(outline, dimensions=widest_first(outline.dimensions, sizes))
        buckets, count = workers.parts(), workers.parts(len(outline.dimensions))
        dealt = read.regroup(lambda part: _deal(ordered, part, buckets, count), list, count)
        return cls(ordered, dealt, facts)

    def find(self, min_count: int, limit: int) -> Candidates | None:
        outline = self.outline

        def work(pieces: list[_Piece]) -> tuple[float, list[Candidates]] | None:
            found, cells = [], 0
            for start in {start for start, _ in pieces}:
                rows = pa.concat_tables(piece for own, piece in pieces if own == start)
                if (more := Sieve(outline, rows, start).find(min_count, limit - cells)) is None:
                    return None
                found.append(_with_own_members(more))
                cells += len(more.codes[0])
            return cells, found

        found = self.parts.search(work, limit)
        return None if found is None else _unite(outline.axes, [cells for own in found for cells in own])

    def fits(self, min_count: int, limit: int) -> bool:
        return self.find(min_count, limit) is not None


def _deal(outline: Outline, rows: pa.Table, buckets: int, count: int) -> Iterator[tuple[int, _Piece]]:
    """For each dimension and then for the apex, the rows in `buckets` by member, each with its place."""
    dimensions = outline.dimensions
    with connect(threads=1) as connection:
        for start in range(len(dimensions) + 1):
            connection.register("lines", rows)
            if start:
                merging = _merging(outline, rows.column_names, start)
                rows = connection.sql(merging).to_arrow_table().cast(rows.schema)
                connection.register("lines", rows)
            if start == len(dimensions):
                yield start * buckets % count, (start, rows)
                break
            keys = identifiers(outline.axes[dimensions[start][0]].keys)
            hashes = (
                connection.sql(f"SELECT hash({keys}) % {buckets} FROM lines").to_arrow_table()[0].to_numpy()
            )
            in_order, ends = rows.take(np.argsort(hashes)), np.cumsum(np.bincount(hashes.astype(np.int64)))
            for bucket, (first, end) in enumerate(pairwise([0, *ends])):
                if first < end:  # copied, since a slice would be pickled with all that it is cut from
                    piece = in_order.take(np.arange(first, end))
                    yield (start * buckets + bucket) % count, (start, piece)


def _merging(outline: Outline, names: Sequence[str], start: int) -> str:
    """SQL that merges the `lines` that differ only in the dimensions before `start`.

    A closed cell must vary in those. So for closed cells two rows are left of each group that had several:
    one with its least keys there, and one with its greatest.
    """
    needed = {
        key for chain in outline.dimensions[start:] for axis in chain for key in outline.axes[axis].keys
    }
    states = {state.name: state for state in outline.states.types}
    merged = [name for name, state in states.items() if state.function != DISTINCT]
    dropped = [name for name in names if name not in needed and name not in states]
    kept = [name for name in names if name not in merged and name not in dropped]
    window = f"OVER (PARTITION BY {identifiers(kept)})" if kept else "OVER ()"

    def stand_in(name: str) -> str:
        if name not in dropped:
            return identifier(name)
        boxed = f"{{'key': {identifier(name)}}}"  # so that the unknown member is not passed over
        least_or_greatest = f"if(row_number() {window} = 1, min({boxed}) {window}, max({boxed}) {window})"
        return f"{f'({least_or_greatest}).key' if outline.closed else 'NULL'} AS {identifier(name)}"

    columns = (
        f"{states[name].merge}({identifier(name)})" if name in merged else identifier(name) for name in names
    )
    listed = ", ".join(f"{sql} AS {identifier(name)}" for sql, name in zip(columns, names, strict=True))
    return f"SELECT {listed} FROM (SELECT {', '.join(map(stand_in, names))} FROM lines) GROUP BY ALL"


def _with_own_members(cells: Candidates) -> Candidates:
    """Without the members that no cell has, of which a level such as the order's number has most."""
    codes, members = [], []
    for column, table in zip(cells.codes, cells.members, strict=True):
        used = np.flatnonzero(np.bincount(column[column >= 0], minlength=len(table)))
        codes.append(np.where(column < 0, -1, np.searchsorted(used, column)).astype(np.int32))
        members.append(table.take(used))
    return Candidates(codes, members, cells.states)


def _unite(axes: Sequence[Axis], parts: list[Candidates]) -> Candidates:
    """The cells of all parts, with their members numbered together, in the order of those."""
    codes: list[Array] = []
    members = []
    for place, axis in enumerate(axes):
        tables = [part.members[place] for part in parts]
        numbered, table = number_members(axis, pa.concat_tables(tables))
        targets = np.split(numbered.codes, np.cumsum([len(own) for own in tables])[:-1])
        pairs = zip(targets, parts, strict=True)
        codes.append(np.concatenate([np.append(own, np.int32(-1))[part.codes[place]] for own, part in pairs]))
        members.append(table)
    sizes = [len(table) for table in members]
    totals_last = [column % (size + 1) for column, size in zip(codes, sizes, strict=True)]
    order = key_order(pack(totals_last, slots_for(sizes), len(codes[0])))
    states = pa.concat_tables(part.states for part in parts)
    return Candidates([column[order] for column in codes], members, states.take(order))
