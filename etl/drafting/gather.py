"""Reading the tables that the arguments of `init` name, just as a load will read them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from starlode.etl.drafting.databases import database_inputs, database_url, url_for_model
from starlode.etl.drafting.document import Block, Value
from starlode.etl.drafting.files import file_inputs, relative_path
from starlode.etl.drafting.inputs import Input
from starlode.etl.drafting.kinds import Kind
from starlode.etl.drafting.names import Namer, plain_name, words
from starlode.etl.drafting.table import Link, Table
from starlode.etl.drafting.vocabulary import TABLE_NOISE
from starlode.etl.reading import Batch, Reader
from starlode.warehouse.connection import Connection
from starlode.warehouse.errors import DataError, ModelError, UsageError, suggest
from starlode.warehouse.model.model import Model
from starlode.warehouse.model.problems import Problems
from starlode.warehouse.model.sources import FILE_KEYS, TYPING_KEYS, Source
from starlode.warehouse.model.validate_sources import check_reading
from starlode.warehouse.progress import progress
from starlode.warehouse.quoting import KEYWORDS
from starlode.warehouse.text import counted

MAX_TABLES = 200
MAX_COLUMNS = 1_000

_SETTINGS = [key for key in (*FILE_KEYS, *TYPING_KEYS) if key != "sheet"]
_EITHER_WAY = re.compile(r'`(date_format|decimal): "?([^`"]+)"?` or `\1: ')


@dataclass
class Gathered:
    tables: list[Table] = field(default_factory=list)
    names: Namer = field(default_factory=Namer)
    skipped: list[str] = field(default_factory=list)  # why each table that could not be read was not
    to_do: list[str] = field(default_factory=list)  # what stands between the draft and a load


def gather(
    connection: Connection,
    arguments: Sequence[str],
    project: Path,
    only: Sequence[str],
    settings: Mapping[str, Any],
) -> Gathered:
    found = Gathered()
    _check_settings(settings)
    inputs = _choose(_find_inputs(connection, arguments, project, bool(only), settings, found), only)
    tables: dict[Input, Table] = {}
    failures = []
    with progress("Reading", len(inputs)) as task:
        for each in inputs:
            try:
                tables[each] = _read(connection, each, settings, found)
            except DataError as error:
                if not each.is_optional:
                    raise
                failures.append(error)
                found.skipped.append(f"{each.title} was left out. {' '.join(str(error).split())}")
            task.advance()
    if not tables:
        raise failures[0] if failures else DataError("There is no table in what was named.")
    _declare_keys(tables)
    found.tables = list(tables.values())
    return found


def _check_settings(settings: Mapping[str, Any]) -> None:
    """They must be what a model would accept."""
    for key, value in settings.items():
        if key not in _SETTINGS:
            raise UsageError(f"There is no setting {key!r}.", hint=suggest(key, _SETTINGS))
        try:
            source = msgspec.convert({"path": "", key: value}, Source, strict=False)
        except msgspec.ValidationError as error:
            expected = str(error).partition(" - at")[0]
            raise UsageError(f"{key} cannot be {value!r}.", hint=f"{expected}.") from None
        problems = Problems()
        check_reading(Model(sources={"": source}, facts={}), "", problems)
        try:
            problems.raise_any()
        except ModelError as error:
            raise UsageError(error.message, hint=error.hint, location=key) from None


def _find_inputs(
    connection: Connection,
    arguments: Sequence[str],
    project: Path,
    views: bool,
    settings: Mapping[str, Any],
    found: Gathered,
) -> list[Input]:
    def columns_of(path: Path) -> frozenset[str]:
        try:
            names = _reader(connection, {**settings, "path": str(path)}, path.name).columns()
        except DataError:
            return frozenset()  # reading it will say why
        return frozenset(name.strip().casefold() for name in names)

    urls = {argument: database_url(argument) for argument in arguments}
    inputs = list(file_inputs([argument for argument, url in urls.items() if not url], project, columns_of))
    for url in filter(None, urls.values()):
        shown, variable = url_for_model(url, partial(relative_path, project=project))
        inputs += database_inputs(url, shown, views=views)
        if variable:
            found.to_do.append(
                f"The database's URL is not written here, since it may hold a password. Put it in {variable}."
            )
    return inputs


def _choose(inputs: list[Input], only: Sequence[str]) -> list[Input]:
    def names(each: Input) -> set[str]:
        return {
            each.title.casefold(),
            _source_name(each.title),
            str(each.settings.get("sheet", "")).casefold(),
        }

    for wanted in only:
        if not any(wanted.casefold() in names(each) for each in inputs):
            raise UsageError(
                f"There is no table {wanted!r}.", hint=suggest(wanted, (each.title for each in inputs))
            )
    chosen = [each for each in inputs if not only or names(each) & {wanted.casefold() for wanted in only}]
    if len(chosen) > MAX_TABLES:
        message = f"A draft may have at most {MAX_TABLES} tables, and there are {len(chosen):,}."
        raise UsageError(
            message, hint="Choose some with --only NAME, or name one table's files by a pattern in quotes."
        )
    return chosen


def _source_name(title: str) -> str:
    parts = [word for word in words(title) if word not in TABLE_NOISE]
    name = plain_name(parts if any(part.isalpha() for part in parts) else words(title), "data")
    return f"{name}s" if name in KEYWORDS else name


def _reader(connection: Connection, keys: Mapping[str, Any], name: str) -> Reader:
    return Reader(connection, msgspec.convert(dict(keys), Source, strict=False), folder=Path.cwd(), name=name)


def _read(connection: Connection, each: Input, settings: Mapping[str, Any], found: Gathered) -> Table:
    own = {key: value for key, value in settings.items() if each.files or key in TYPING_KEYS}
    batch, questions = _read_somehow(connection, each, own)
    if not batch.columns or not batch.rows:
        raise DataError(f"{each.title} has no rows to draft from.")
    if len(batch.columns) > MAX_COLUMNS:
        raise DataError(
            f"{each.title} has {len(batch.columns):,} columns, and a draft takes at most {MAX_COLUMNS:,}."
        )
    name = found.names.take(_source_name(each.title))
    table = Table.profiled(connection, name, batch.relation, batch.columns)
    table.source = Block(**each.settings, **{key: _as_written(value) for key, value in own.items()})
    _read_null_as_empty(table)
    unstored = [column.name for column in table.of_kind({Kind.UNSTORED})]
    table.source.put("drop", unstored, "Secrets and binary data are never stored.")
    files = f" in {len(each.files):,} files" if len(each.files) > 1 else ""
    table.comments.append(
        f"{counted(table.rows, 'row')}{files}" + (f": {batch.files[0].how}." if each.files else ".")
    )
    table.to_do = [*questions, *([_rejects(connection, batch, each)] if batch.rejected else [])]
    return table


def _read_somehow(
    connection: Connection, each: Input, settings: Mapping[str, Any]
) -> tuple[Batch, list[str]]:
    """The rows, and the questions that a load will ask about them.

    Whether 01/02 is in January has no bearing on the star. So the draft goes on with either answer, but
    writes neither, and the load stops until the user has.
    """
    keys = {**each.settings, **settings, **({"url": each.url} if each.url else {})}
    questions: list[str] = []
    while True:
        try:
            reader = _reader(connection, keys, each.title)
            return reader.read_files(each.files) if each.files else reader.read_database(), questions
        except DataError as error:
            choice = _EITHER_WAY.search(error.hint or "")
            if not choice or choice[1] in keys:
                if named := next((key for key in _SETTINGS if f"`{key}" in (error.hint or "")), None):
                    error.hint = f"{error.hint}\n  `init` takes that setting as --set {named}=VALUE."
                raise
            keys[choice[1]] = choice[2]
            questions.append(f"{error.message} {error.hint}")


def _read_null_as_empty(table: Table) -> None:
    """Exports of databases write NULL for no value. Unlike NA or None, it can mean nothing else."""
    marked = [column for column in table.columns.values() if column.values.has_null_word]
    if not marked or "nulls" in table.source:
        return
    emptied = ", ".join(f"nullif({column.sql}, 'NULL') AS {column.sql}" for column in marked)
    table.relation = f"(SELECT * REPLACE ({emptied}) FROM {table.relation})"
    types = {column.name: column.values.type for column in marked}
    table.columns |= Table.profiled(table.connection, table.name, table.relation, types).columns
    table.source.put("nulls", ["NULL"], f"The word NULL stands for no value, as in {marked[0].name}.")


def _as_written(value: Any) -> Value:
    if isinstance(value, Mapping):
        return Block(**value)
    return list(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _rejects(connection: Connection, batch: Batch, each: Input) -> str:
    [(file, row, reason)] = connection.execute(
        f"SELECT _file, _row, reason FROM {batch.rejects} ORDER BY ALL LIMIT 1"
    ).fetchall()
    where = f"row {row:,}" + (f" of {each.files[file].name}" if each.files else "")
    return (
        f"{counted(batch.rejected, 'row')} cannot be read, the first being {where}: {reason.rstrip('.')}. "
        f"A load stops until they are mended, or `max_rejects: {batch.rejected}` lets it leave them out."
    )


def _declare_keys(tables: Mapping[Input, Table]) -> None:
    by_name = {(each.url, each.title): table for each, table in tables.items()}
    for each, table in tables.items():
        if each.key and set(each.key) <= set(table.columns):
            table.key, table.key_is_declared = each.key, True
    for each, table in tables.items():
        for key in each.foreign_keys:
            target = by_name.get((each.url, key.table))
            pairs = {theirs.casefold(): own for own, theirs in zip(key.columns, key.referred, strict=False)}
            if target is None or set(pairs) != {name.casefold() for name in target.key}:
                continue
            columns = tuple(pairs[name.casefold()] for name in target.key)
            if not all(name in table.columns and table.columns[name].values.filled for name in columns):
                continue
            if target is not table:
                table.links.append(Link(columns, target.name))
            elif len(columns) == 1:
                table.parent = table.parent or columns[0]
