"""A table that the arguments of `init` name, before it is read."""

from dataclasses import dataclass, field
from pathlib import Path

from starlode.etl.drafting.document import Block


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    table: str
    referred: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Input:
    title: str  # the name of the table, the sheet or the file
    settings: Block  # where the model finds it
    files: tuple[Path, ...] = ()
    url: str | None = field(default=None, repr=False)  # with any password, unlike the one in `settings`
    key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    is_optional: bool = False  # one of many in a folder or a workbook, so it need not be a table at all
