"""What a load remembers about a source, so that later rows are read as the first ones were."""

import re

import msgspec

TEXT = "VARCHAR"
INTEGER = "BIGINT"
FLOAT = "DOUBLE"
DATE = "DATE"
TIMESTAMP = "TIMESTAMP"
INSTANT = "TIMESTAMP WITH TIME ZONE"
BOOLEAN = "BOOLEAN"
TIMES = (DATE, TIMESTAMP, INSTANT)

NARROW_DIGITS = 18  # what 64 bits hold, which DuckDB computes with several times faster
MAX_DIGITS = 38
FLOAT_DIGITS = 15  # what a float is sure to give back as it was written

_DECIMAL = re.compile(r"DECIMAL\(\d+,(\d+)\)")


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    type: str  # DuckDB's name for it
    empty: bool = False  # it has held no value yet, so its type is still open
    digits: int = 0  # the most digits that a number has had before the decimal mark
    decimal: str | None = None  # the decimal mark, where the numbers were not plain
    day_first: bool | None = None  # where the dates were not ISO
    polish: bool = False  # its dates have named a month in a way that is Polish and not Croatian
    codes: bool = False  # text that is mostly whole numbers, in which 17850.0 is 17850
    padded: bool = False  # text that is padded with spaces throughout
    rare: bool = False  # a later file may lack it: see `Field`

    @property
    def scale(self) -> int | None:
        """The number of decimals of an exact number, and None for any other type."""
        return scale_of(self.type)

    @property
    def is_number(self) -> bool:
        return self.type == FLOAT or self.scale is not None


class Pinned(msgspec.Struct, frozen=True, omit_defaults=True):
    columns: tuple[Column, ...] = ()
    cursor: str | None = None  # the greatest value read from a database's cursor column


def key(name: str) -> str:
    """What a column's name is matched by: neither letter case nor spacing counts."""
    return " ".join(name.split()).casefold()


def scale_of(type_: str) -> int | None:
    found = _DECIMAL.fullmatch(type_)
    return int(found[1]) if found else 0 if type_ == INTEGER else None


def exact_type(digits: int, scale: int) -> str | None:
    """The type for numbers of so many digits before and after the mark, if there is one."""
    if digits + scale <= NARROW_DIGITS:
        return f"DECIMAL({NARROW_DIGITS},{scale})" if scale else INTEGER
    return f"DECIMAL({MAX_DIGITS},{scale})" if digits + scale <= MAX_DIGITS else None


def widen(old: Column, new: Column) -> Column | None:
    """The column that holds the values of both without loss, if there is one."""
    if new.empty:
        return old
    type_ = _common_type(old, new)
    if type_ is None:
        return None
    return Column(
        old.name,
        type_,
        digits=0 if type_ == TEXT else max(old.digits, new.digits),
        decimal=new.decimal or old.decimal,
        day_first=new.day_first if old.day_first is None else old.day_first,
        polish=old.polish or new.polish,
        codes=old.codes or (type_ == TEXT and old.type == INTEGER),
        padded=old.padded,
    )


def _common_type(old: Column, new: Column) -> str | None:
    types = {old.type, new.type}
    if types == {INTEGER}:
        return INTEGER
    if old.scale is not None and new.scale is not None:
        type_ = exact_type(max(old.digits, new.digits), max(old.scale, new.scale))
        return old.type if type_ and old.scale >= new.scale and f"({MAX_DIGITS}," in old.type else type_
    if len(types) == 1 or old.type == TEXT:
        return old.type
    if old.is_number and new.is_number:
        exact = new if old.type == FLOAT else old
        return FLOAT if exact.digits + (exact.scale or 0) <= FLOAT_DIGITS else None
    if types == {DATE, TIMESTAMP}:
        return TIMESTAMP
    # Only a plain integer gives back the text that it was read from.
    return TEXT if (old.type, new.type) == (INTEGER, TEXT) and old.decimal is None else None
