"""How a staged column becomes a typed one."""

from dataclasses import dataclass

from starlode.etl.reading.columns import Slot
from starlode.etl.reading.pinned import TEXT, Column
from starlode.etl.reading.stage import Staged
from starlode.warehouse.quoting import literal

# A column of amounts or dates keeps its type if at most this share of it is something else.
STRAY_SHARE = 0.05


@dataclass(frozen=True)
class Conversion:
    column: Column
    sql: str  # over the slot's `sql` and `present`; NULL for a value that cannot be read
    fault: str | None = None  # why such a value is rejected; None if there is none
    note: str | None = None
    values: str | None = None  # the distinct values, where parsing each once and joining is quicker


def as_is(slot: Slot, type_: str, *, digits: int = 0) -> Conversion:
    return Conversion(Column(slot.name, type_, digits=digits), slot.sql)


def as_codes(staged: Staged, slot: Slot, odd: str | None, *, whole: bool) -> Conversion:
    """Text that is mostly numbers. `odd` is a value that is not one."""
    note = None
    if odd is not None:
        place, _ = staged.example(slot, slot.sql, f"contains({slot.sql}, {literal(odd)})")
        note = f"{slot.name} is text, because of values such as {odd[:60]!r} ({place})."
    return Conversion(Column(slot.name, TEXT, codes=whole), slot.sql, note=note)


def nothing(slot: Slot, type_: str = TEXT) -> Conversion:
    return Conversion(Column(slot.name, type_, empty=True), "NULL")


def is_bound(slot: Slot) -> bool:
    """Whether the column must keep its type, so that other values are rejected instead of making it text."""
    return slot.computed or slot.declared is not None or slot.old_type is not None
