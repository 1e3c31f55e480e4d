"""Checking a model against a glance at its sources, which takes no longer for a large source."""

from dataclasses import dataclass

import msgspec

from starlode.etl.feeds.order import parse_queries
from starlode.etl.lineage import copy_table, own_columns, stored_columns
from starlode.etl.reading import Pinned, Reader
from starlode.etl.state import LoadState
from starlode.etl.validation.bind import Binder, problems_of
from starlode.warehouse.connection import Connection
from starlode.warehouse.errors import DataError
from starlode.warehouse.model.model import ModelFile
from starlode.warehouse.model.problems import Problems
from starlode.warehouse.star.star import Star
from starlode.warehouse.store.snapshot import Snapshot


@dataclass(frozen=True)
class Glance:
    problems: Problems
    is_certain: bool  # no problem rests on a type, which the first rows may misjudge
    unreadable: list[DataError]
    unseen: list[str]  # Python tables that have never been passed


def glance(
    connection: Connection, model_file: ModelFile, star: Star, loaded: Snapshot | None, *, whole: bool = False
) -> Glance:
    """With `whole`, files are read to their ends, so that their types are those of a load."""
    problems, sources = problems_of(model_file), model_file.model.sources
    queries = parse_queries(model_file, [name for name, source in sources.items() if source.sql], problems)
    columns, unreadable = {}, []
    for name in (name for name, source in sources.items() if source.kind != "sql"):
        try:
            columns[name] = stored_columns(_columns(Reader.of(connection, model_file, name), loaded, whole))
        except DataError as error:
            unreadable.append(error)
    binder = Binder(connection, model_file, star, problems)
    binder.bind(columns, queries)
    return Glance(
        problems, not binder.faults_a_type, unreadable, [name for name in columns if not columns[name]]
    )


def _columns(reader: Reader, loaded: Snapshot | None, whole: bool) -> dict[str, str]:
    """What the store holds counts too, since the files that it came from need not exist any longer."""
    source, name = reader.source, reader.name
    old = loaded.manifest.model.sources.get(name) if loaded else None
    stored, pinned = {}, None
    if loaded and old and old.kind == source.kind:
        stored = own_columns(loaded.manifest.tables[copy_table(name)].columns)
        if source.path and source.path == old.path and not reader.files(missing_ok=True):
            return stored
        if (old.reading, old.drop) == (source.reading, source.drop):
            pinned = msgspec.json.decode(LoadState.of(loaded).sources[name].pinned, type=Pinned | None)
    if source.kind == "python":
        return stored
    if whole and source.kind == "file":
        with reader.read_files(reader.files(), pinned) as batch:
            return batch.columns
    return reader.columns(pinned)
