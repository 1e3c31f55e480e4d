"""How a staged column becomes a typed one."""

from dataclasses import dataclass

from starlode.etl.reading.columns import Slot
from starlode.etl.reading.pinned import TEXT, Column

# A column of amounts or dates keeps its type if at most this share of it is something else.
STRAY_SHARE = 0.05


@dataclass(frozen=True)
class Conversion:
    column: Column
    sql: str  # NULL for a value that cannot be read
    fault: str | None = None  # why such a value is rejected; None if there is none
    note: str | None = None


def as_is(slot: Slot, type_: str, *, digits: int = 0) -> Conversion:
    return Conversion(Column(slot.name, type_, digits=digits), slot.sql)


def nothing(slot: Slot, type_: str = TEXT) -> Conversion:
    return Conversion(Column(slot.name, type_, empty=True), "NULL")


def is_bound(slot: Slot) -> bool:
    """Whether the column must keep its type, so that other values are rejected instead of making it text."""
    return slot.computed or slot.declared is not None or (slot.old is not None and not slot.old.empty)
