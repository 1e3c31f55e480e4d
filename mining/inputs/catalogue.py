"""The items that can be mined: what each is called, and how a user's word finds it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starlode.mining.inputs.codes import MISSING
from starlode.mining.inputs.lines import Level
from starlode.mining.kernels import Array
from starlode.warehouse.errors import UsageError, suggest

_TEXT = pa.large_string()


@dataclass(frozen=True)
class Members:
    """The known members of one level of items, a row each, with the level's columns."""

    level: Level
    table: pa.Table
    wordings: tuple[str, ...] | None = None  # of a banded level, whose keys are places in this


@dataclass(frozen=True)
class Catalogue:
    """Items, numbered level by level and then in the order of their names."""

    members: tuple[Members, ...]  # each in the order of its codes
    names: pa.Array
    ancestors: Array  # [item, level]: the item of that level that it rolls up to, or MISSING

    @classmethod
    def of(cls, levels: Sequence[Members]) -> tuple["Catalogue", list[Array]]:
        """The catalogue, and for each level the code of each of its rows, followed by MISSING."""
        ordered, names, codes, start = [], [], [], 0
        for members in levels:
            labels = _labels(members)
            order = np.asarray(pc.sort_indices(labels))
            codes.append(np.full(len(order) + 1, MISSING, np.int32))
            codes[-1][order] = np.arange(start, start + len(order))
            start += len(order)
            ordered.append(replace(members, table=members.table.take(order)))
            labels = labels.take(order)
            if members.wordings is not None:
                labels = pa.array(members.wordings, pa.string()).take(labels)
            elif len(levels) > 1:
                labels = _join("", f"{members.level.name}=", labels)
            names.append(labels)
        return cls(tuple(ordered), pa.concat_arrays(names), np.empty((start, 0), np.int32)), codes

    def __len__(self) -> int:
        return len(self.names)

    @property
    def has_hierarchy(self) -> bool:
        return bool(self._rollups)

    @property
    def is_one_hierarchy(self) -> bool:
        """Whether of any two levels one rolls up to the other."""
        return 2 * len(self._rollups) >= len(self.members) * (len(self.members) - 1)

    @property
    def _rollups(self) -> list[tuple[int, int]]:
        levels = list(enumerate(members.level for members in self.members))
        return [(low, high) for low, lower in levels for high, higher in levels if higher.name in lower.above]

    def with_ancestors(self, columns: Sequence[Array]) -> "Catalogue":
        """Note each item's ancestors, from the codes that stand together in `columns`, one for each level.

        An item that is found under two members of a level has no ancestor there.
        """
        ancestors = np.full((len(self) + 1, len(self.members)), MISSING, np.int32)
        for lower, higher in self._rollups:
            ancestors[columns[lower], higher] = columns[higher]
            ancestors[columns[lower][ancestors[columns[lower], higher] != columns[higher]], higher] = MISSING
        return replace(self, ancestors=ancestors[:-1])

    def find(self, word: object, option: str, *, whole_levels: bool = True) -> Array:
        """The codes of what `word` names: an item by its name, label or key, or all of a level."""
        text = str(word).strip()
        for ignore_case in (False, True):
            for spellings in self._spellings:
                same = (
                    pc.equal(pc.utf8_lower(spellings), text.lower())
                    if ignore_case
                    else pc.equal(spellings, text)
                )
                found = np.flatnonzero(np.asarray(same.fill_null(False)))
                if len(found) > 1 and not whole_levels:
                    raise UsageError(
                        f"{text!r} names {len(found):,} items.",
                        hint=suggest("", self._spellings[0].take(found).to_pylist()),
                        location=option,
                    )
                if len(found):
                    return found
        start = 0
        for members in self.members:
            if whole_levels and members.level.name.lower() == text.lower():
                return np.arange(start, start + len(members.table))
            start += len(members.table)
        raise UsageError(
            f"No basket holds an item called {text!r}.",
            hint=suggest(text, self._spellings[0].to_pylist()),
            location=option,
        )

    def mask(self, words: Iterable[object], option: str) -> Array:
        """For each item, whether one of `words` names it."""
        named = np.zeros(len(self), bool)
        for word in words:
            named[self.find(word, option)] = True
        return named

    def each(self, words: Iterable[object], option: str) -> Array:
        """The one item that each of `words` names, in ascending order."""
        return np.unique([self.find(word, option, whole_levels=False) for word in words]).astype(np.int32)

    @cached_property
    def _spellings(self) -> list[pa.Array]:
        """Ways to write each item, the most exact first."""
        ways: list[list[pa.Array]] = [[], [], [], []]
        for members in self.members:
            level, table = members.level, members.table
            key = _join(", ", *table.select(level.keys).columns)
            if members.wordings is not None:
                key = pa.nulls(len(table), pa.string())
            label = _text(table[level.label]) if level.label else key
            for way, words in zip(ways, (label, key) * 2, strict=True):
                way.append(words)
            for way in ways[:2]:
                way[-1] = _join("", f"{level.name}=", way[-1])
        return [pc.utf8_trim_whitespace(way) for way in (_text(self.names), *map(pa.concat_arrays, ways))]


def _labels(members: Members) -> pa.Array:
    """What each member is called. Where two would be called the same, each gets its key or path too."""
    level, table = members.level, members.table
    if level.label is None and len(level.identity) == 1:
        return _plain(table[level.keys[0]])
    key = _join(", ", *table.select(level.keys).columns)
    labels = pc.coalesce(_text(table[level.label]), key) if level.label else key
    tallies = pc.value_counts(labels)
    repeated = pc.is_in(labels, tallies.field("values").filter(pc.greater(tallies.field("counts"), 1)))
    detail = _join(", ", *table.select(level.identity if level.label else level.path or level.keys).columns)
    return pc.if_else(repeated, _join("", labels, " (", pc.coalesce(detail, "unknown"), ")"), labels)


def _plain(column: pa.ChunkedArray | pa.Array) -> pa.Array:
    """A column in one piece, of a simple type. pandas holds whole numbers as floats if one is missing."""
    values = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if values.type in (_TEXT, pa.null()):
        return values.cast(pa.string())
    if pa.types.is_floating(values.type):
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2**53))
        if pc.all(whole).as_py():
            return values.cast(pa.int64())
    return values


def _text(column: pa.ChunkedArray | pa.Array) -> pa.Array:
    return _plain(column).cast(pa.string())


def _join(separator: str, *parts: str | pa.Array | pa.ChunkedArray) -> pa.Array:
    """Text made of `parts`. Joined by a separator, it lacks empty parts; otherwise one makes it empty."""
    texts = [part if isinstance(part, str) else _text(part) for part in parts]
    if not separator:
        return pc.binary_join_element_wise(*texts, "")
    joined = texts[0]
    for text in texts[1:]:
        joined = pc.coalesce(pc.binary_join_element_wise(joined, text, separator), joined, text)
    return joined
