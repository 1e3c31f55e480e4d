"""The manifest: all that one snapshot is, as it is stored."""

import zlib
from collections.abc import Mapping
from typing import Literal

import msgspec

from starlode.warehouse.model.model import Model
from starlode.warehouse.star.star import Star

FORMAT_VERSION = 1
ROW_COUNT = "row_count"  # SQL has no table without columns, so a fact that only counts shows this one, of 1s

Action = Literal["load", "rollback", "save", "drop"]

_CHECKSUM_MEMBER = b'{"checksum":'


class _Stored(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


class DataFile(_Stored, frozen=True, kw_only=True):
    """One immutable Parquet file."""

    path: str  # relative to the store
    rows: int
    bytes: int
    checksum: int | None = None  # of its bytes, unless its writer took none: see `checksums.py`
    layout: int = 0  # equal in files that have the same columns and types: see `layout_of`
    # In a fact: each date key's least and greatest known value. A key that is never known is absent.
    ranges: dict[str, tuple[int, int]] = {}


class Table(_Stored, frozen=True, kw_only=True):
    columns: dict[str, str]  # each with its DuckDB type; a file may hold a narrower type
    files: tuple[DataFile, ...] = ()

    @property
    def public_columns(self) -> dict[str, str]:
        """Without those that start with an underscore, which are the loader's own."""
        public = {name: kind for name, kind in self.columns.items() if not name.startswith("_")}
        return public or {ROW_COUNT: "INTEGER"}

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    @property
    def bytes(self) -> int:
        return sum(file.bytes for file in self.files)


class SavedLevel(_Stored, frozen=True, kw_only=True):
    """How a saved table gives a dimension's members one more attribute, which has the table's name."""

    dimension: str
    keys: dict[str, str]  # the dimension's columns, each with the table's that matches it; unique together
    column: str  # of the table
    order: tuple[str, ...] = ()


class Saved(_Stored, frozen=True, kw_only=True):
    """A result that was kept under a name. Loads carry it along unchanged."""

    table: Table
    snapshot: int  # of the load whose data it was computed from
    level: SavedLevel | None = None


class Manifest(_Stored, frozen=True, kw_only=True):
    format_version: int
    id: int
    created_at: str  # ISO 8601, UTC
    model: Model
    star: Star
    tables: dict[str, Table]  # the star's, the sources' copies, and aggregates
    load_state: msgspec.Raw = msgspec.Raw(b"null")  # the loader's own, which readers need not decode
    aggregates: msgspec.Raw = msgspec.Raw(b"null")  # the cube's own
    saved: dict[str, Saved] = {}
    action: Action = "load"  # what made this snapshot
    # Where that was not a load: a few words for the history, and the load whose data this is.
    detail: str = ""
    loaded_in: int | None = None
    loaded_at: str | None = None

    def files(self) -> list[DataFile]:
        tables = (*self.tables.values(), *(saved.table for saved in self.saved.values()))
        return [file for table in tables for file in table.files]


def encode(manifest: Manifest) -> bytes:
    """The manifest as a JSON object, whose first member is a checksum of all that follows its comma."""
    members = msgspec.json.encode(manifest).removeprefix(b"{")
    return b"%b%d,%b" % (_CHECKSUM_MEMBER, zlib.crc32(members), members)


def is_whole(text: bytes) -> bool:
    """Whether a stored manifest agrees with its checksum, if it has one."""
    first, _, members = text.partition(b",")
    return not first.startswith(_CHECKSUM_MEMBER) or first == b"%b%d" % (
        _CHECKSUM_MEMBER,
        zlib.crc32(members),
    )


def layout_of(columns: Mapping[str, str]) -> int:
    """A checksum of columns and their types, in any order."""
    return zlib.crc32(msgspec.json.encode(sorted(columns.items())))
