"""Checking a model against its sources without loading them."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import msgspec

from starlode.etl.binding import Binder, parse_queries, problems_of
from starlode.etl.lineage import copy_table, own_columns
from starlode.etl.load import load
from starlode.etl.reading import Pinned, Reader
from starlode.etl.run import Options
from starlode.etl.sparsity import balances, sparse_snapshots
from starlode.etl.state import LoadState
from starlode.warehouse.connection import Connection
from starlode.warehouse.errors import DataError, StarlodeError
from starlode.warehouse.model.model import ModelFile
from starlode.warehouse.star.star import Star
from starlode.warehouse.store.snapshot import Snapshot
from starlode.warehouse.store.store import Store
from starlode.warehouse.text import counted, printable


@dataclass(frozen=True)
class Checked:
    """A model that fits its sources, with anything that its author should still know."""

    star: Star
    sources: int
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        dimensions = sum(not dimension.shrinks for dimension in self.star.dimensions.values())
        sizes = {"source": self.sources, "dimension": dimensions}
        sizes |= {"fact": len(self.star.facts), "measure": len(self.star.measures)}
        verdict = f"The model fits its sources: {', '.join(counted(n, noun) for noun, n in sizes.items())}."
        return "\n".join(map(printable, [*self.notes, verdict]))

    __repr__ = __str__


def check(connection: Connection, model_file: ModelFile, star: Star, loaded: Snapshot | None) -> Checked:
    problems, sources = problems_of(model_file), model_file.model.sources
    queries = parse_queries(model_file, [name for name, source in sources.items() if source.sql], problems)
    columns, unreadable, notes = {}, [], []
    for name, source in sources.items():
        try:
            if source.kind != "sql" and (found := _columns(connection, model_file, name, loaded)):
                columns[name] = found
            elif source.kind == "python":
                notes.append(f"{name} is a Python table, so what uses it is checked when it is first loaded.")
        except DataError as error:
            unreadable.append(error)
    Binder(connection, model_file, star, problems).bind(columns, queries)
    problems.raise_any()
    if unreadable:
        raise unreadable[0] if len(unreadable) == 1 else DataError("\n".join(map(str, unreadable)))
    if balances(star):
        notes += _sparse(connection, model_file, star, loaded)
    return Checked(star, len(sources), tuple(notes))


def _sparse(connection: Connection, model_file: ModelFile, star: Star, loaded: Snapshot | None) -> list[str]:
    """Only the rows can tell. If the warehouse lacks them, they are tried out in a temporary folder."""
    if loaded and loaded.star == star:
        return list(sparse_snapshots(connection, model_file, loaded))
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)).begin() as draft:
        try:
            tables = load(draft, model_file, star, Options(dry_run=True)).tables
        except StarlodeError:
            return []  # faults in the rows are for the load to report
        return list(sparse_snapshots(connection, model_file, draft.snapshot(model_file.model, star, tables)))


def _columns(
    connection: Connection, model_file: ModelFile, name: str, loaded: Snapshot | None
) -> dict[str, str]:
    """What the store holds counts too, since the files that it came from need not exist any longer."""
    source, reader = model_file.model.sources[name], Reader.of(connection, model_file, name)
    old = loaded.manifest.model.sources.get(name) if loaded else None
    if not (loaded and old and old.kind == source.kind):
        return {} if source.kind == "python" else reader.columns()
    stored = own_columns(loaded.manifest.tables[copy_table(name)].columns)
    if source.kind == "python" or (
        source.path == old.path and source.path and not reader.files(missing_ok=True)
    ):
        return stored
    if (old.reading, old.drop) != (source.reading, source.drop):
        return reader.columns()
    pinned = msgspec.json.decode(LoadState.of(loaded).sources[name].pinned, type=Pinned | None)
    return stored | reader.columns(pinned)
