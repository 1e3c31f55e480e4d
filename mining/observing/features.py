"""Rows in memory, and which of their attributes a model can use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from starlode.mining.analysis import Column, listed
from starlode.mining.observing.attributes import Attribute, Observations
from starlode.mining.observing.values import Array, Members, floats, members_of
from starlode.warehouse.errors import DataError
from starlode.warehouse.text import counted

MAX_INDICATORS = 30  # of one attribute: its most common members. The others are told from these alone.

_ROWS_A_MEMBER = 2  # with fewer, an attribute names the rows


@dataclass(frozen=True)
class Feature:
    attribute: Attribute
    table: pa.Table

    @property
    def name(self) -> str:
        return self.attribute.name

    @cached_property
    def numbers(self) -> Array:
        return floats(self.table[self.attribute.column])

    @cached_property
    def members(self) -> Members:
        return members_of(self.table, self.attribute)

    @cached_property
    def is_known(self) -> Array:
        return ~np.isnan(self.numbers) if self.attribute.is_number else self.members.codes < len(self.members)

    def common(self) -> Array:
        """The codes of the most common members, the unknown one among them."""
        counts = self.members.total()
        codes = np.argsort(-counts, kind="stable")[:MAX_INDICATORS]
        return codes[counts[codes] > 0]

    def fault(self) -> str | None:
        """Why nothing can be learnt from it."""
        known = int(self.is_known.sum())
        if not known:
            return "empty"
        if self.attribute.is_number:
            return "constant" if np.nanmin(self.numbers) == np.nanmax(self.numbers) else None
        if len(self.members) == 1 and known == len(self.table):
            return "constant"
        return "different in most rows" if len(self.members) * _ROWS_A_MEMBER > known else None


def filling_notes(features: Iterable[Feature]) -> list[str]:
    filled = [each.name for each in features if each.attribute.is_number and not each.is_known.all()]
    return [f"An empty {listed(filled)} counts as its median."] if filled else []


@dataclass(frozen=True)
class Sample:
    rows: Observations
    table: pa.Table
    features: tuple[Feature, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, rows: Observations, *, at_least: int) -> "Sample":
        table = rows.fetch()
        if len(table) < at_least:
            raise DataError(
                f"There {'is' if len(table) == 1 else 'are'} {counted(len(table), rows.noun)} to work with.",
                hint=f"It takes at least {at_least}. Widen --where, or choose a finer --by.",
            )
        return cls(rows, table, tuple(Feature(each, table) for each in rows.attributes), rows.notes)

    def __len__(self) -> int:
        return len(self.table)

    def using(self, features: Sequence[Feature]) -> "Sample":
        """With those of `features` that say something, and a note of the others."""
        faults = {feature.name: feature.fault() for feature in features}
        left = listed([f"{name} ({fault})" for name, fault in faults.items() if fault])
        usable = tuple(feature for feature in features if not faults[feature.name])
        if not usable:
            raise DataError(
                f"No feature is of use{': ' if left else ''}{left}.",
                hint="Name some that vary among the rows.",
            )
        return replace(self, features=usable, notes=(*self.notes, *([f"Left out {left}."] if left else [])))

    def columns(self) -> list[Column]:
        """Which row each is, and its attributes."""
        shown: list[Column] = [(field, self.table[field.name]) for field in self.rows.identity]
        named = {field.name for field in self.rows.identity}
        shown += [
            (each.field, self.table[each.column]) for each in self.rows.attributes if each.name not in named
        ]
        return [
            (field, values.cast(values.type.value_type) if pa.types.is_dictionary(values.type) else values)
            for field, values in shown
        ]
