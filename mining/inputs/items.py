"""Lines with their items as codes of a catalogue."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from starlode.mining.inputs.bands import Bands, band_items
from starlode.mining.inputs.catalogue import Catalogue, Members
from starlode.mining.inputs.codes import MISSING, Codes, combine, encode, recode, take_ascending
from starlode.mining.inputs.lines import Level, Lines, Query
from starlode.mining.kernels import Array, on_all_cores
from starlode.warehouse.errors import UsageError
from starlode.warehouse.quoting import identifier, identifiers
from starlode.warehouse.text import counted

MAX_LINES = 2**31 - 1  # codes are 32-bit

_ROWS_WORTH_A_THREAD = 100_000


@dataclass(frozen=True)
class Coded:
    """Lines in memory."""

    table: pa.Table  # the columns of the levels that are not items
    groups: Codes  # each line's basket or entity
    items: list[Array]  # for each level of items, each line's code or MISSING
    catalogue: Catalogue
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: pa.Table, groups: Sequence[Level], codes: list[str], catalogue: Catalogue) -> "Coded":
        """From lines that have their items as the columns `codes`."""
        items = [np.require(table[name].to_numpy(), requirements="W") for name in codes]
        return cls(table.drop_columns(codes), number_members(table, groups, len(table)), items, catalogue)

    @property
    def missing(self) -> list[int]:
        """How many lines lack their group, and then each level's item."""
        return [int(np.count_nonzero(codes == MISSING)) for codes in (self.groups.rows, *self.items)]


@dataclass(frozen=True)
class ItemLines:
    """Lines, the levels that group them into baskets or entities, and the levels that are items."""

    lines: Lines
    groups: tuple[Level, ...]  # none if each row is a basket
    items: tuple[Level, ...]
    others: tuple[Level, ...]
    wordings: dict[str, tuple[str, ...]]

    @classmethod
    def of(
        cls, lines: Lines, groups: Sequence[str], items: Sequence[str], others: Sequence[str], bands: Bands
    ) -> "ItemLines":
        spellings: dict[tuple[str, ...], str] = {}  # one level may be named in two ways
        for name in items:
            spellings.setdefault(lines.levels[name].columns, name)
        items = list(spellings.values())
        banded, wordings = band_items(lines, items, bands)
        return cls(
            banded,
            tuple(lines.levels[name] for name in groups),
            tuple(banded.levels[name] for name in items),
            tuple(lines.levels[name] for name in others),
            wordings,
        )

    def load(self) -> Coded:
        """Read the lines into memory. From DuckDB the items come as codes, and their names only once."""
        if isinstance(self.lines.rows, Query):
            catalogue, query = self.in_sql
            coded = Coded.of(query.fetch(), self.groups, self.code_columns, catalogue)
        else:
            table = self.lines.rows
            tasks = [self.groups, *((level,) for level in self.items)]
            groups, *members = on_all_cores(
                lambda levels: number_members(table, levels, len(table)),
                tasks,
                alone=len(table) < _ROWS_WORTH_A_THREAD,
            )
            catalogue, targets = Catalogue.of(
                [
                    Members(
                        level,
                        pa.table({name: take_ascending(table[name], codes.firsts) for name in level.columns}),
                    )
                    for level, codes in zip(self.items, members, strict=True)
                ]
            )
            items = [recode(codes.rows, target) for target, codes in zip(targets, members, strict=True)]
            coded = Coded(table, groups, items, catalogue)
        if len(coded.groups.rows) * len(coded.items) > MAX_LINES:
            raise UsageError(f"More than {MAX_LINES:,} items cannot be mined in memory.", hint="Use --where.")
        if catalogue.has_hierarchy:
            catalogue = catalogue.with_ancestors(coded.items)
        return replace(coded, catalogue=catalogue, notes=self.notes(coded.missing))

    @property
    def code_columns(self) -> list[str]:
        return [f"_item_{place}" for place in range(len(self.items))]

    @cached_property
    def in_sql(self) -> tuple[Catalogue, Query]:
        """The catalogue, and a query for the lines with `code_columns` in place of the items."""
        query = self.lines.query
        found = [
            Members(level, _members(query, level), self.wordings.get(level.name)) for level in self.items
        ]
        catalogue, targets = Catalogue.of(found)
        kept = dict.fromkeys(column for level in (*self.groups, *self.others) for column in level.columns)
        columns = [f"lines.{identifier(column)}" for column in kept]
        joins = []
        for members, codes, name in zip(found, targets, self.code_columns, strict=True):
            identity = members.level.identity
            shared = query.share(members.table.select(identity).append_column("_code", pa.array(codes[:-1])))
            same = (f"lines.{key} IS NOT DISTINCT FROM {shared}.{key}" for key in map(identifier, identity))
            joins.append(f"LEFT JOIN {shared} ON {' AND '.join(same)}")
            columns.append(f"coalesce({shared}._code, {MISSING}) AS {name}")
        return catalogue, query.select(", ".join(columns), " ".join(joins))

    def notes(self, missing: Sequence[int]) -> tuple[str, ...]:
        """What to tell the reader, given how many lines lack their group and then each level's item."""
        group = " or ".join(level.name for level in self.groups)
        notes = [f"Left out {counted(missing[0], 'line')} with no {group}."] if missing[0] else []
        notes += [
            f"{level.name} is unknown in {counted(lines, 'line')}, and the unknown member is not an item."
            for level, lines in zip(self.items, missing[1:], strict=True)
            if lines
        ]
        return (*self.lines.notes, *notes)


def number_members(table: pa.Table, levels: Sequence[Level], rows: int) -> Codes:
    """Number the combinations of members of `levels`; one with an unknown member is MISSING.

    Without levels, each of the `rows` is on its own.
    """
    if not levels:
        return Codes(np.arange(rows, dtype=np.int32), np.arange(rows))
    parts = {column: encode(table[column], column) for level in levels for column in level.identity}
    if len(parts) == 1:
        return next(iter(parts.values()))
    known = [np.logical_or.reduce([parts[key].rows != MISSING for key in level.keys]) for level in levels]
    return combine(list(parts.values()), np.logical_and.reduce(known))


def _members(query: Query, level: Level) -> pa.Table:
    columns = identifiers(level.identity)
    if level.label and level.label not in level.identity:
        columns += f", max({identifier(level.label)}) AS {identifier(level.label)}"
    return query.select(columns, f"WHERE {query.is_known(level)} GROUP BY ALL").fetch()
