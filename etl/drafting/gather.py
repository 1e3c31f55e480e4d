"""From the arguments of `init` to tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from starlode.etl.drafting.databases import database_inputs, database_url, url_for_model
from starlode.etl.drafting.files import file_inputs, relative_path
from starlode.etl.drafting.inputs import Input
from starlode.etl.drafting.names import Namer, plain_name, words
from starlode.etl.drafting.read import check_settings, read_input, reader_for
from starlode.etl.drafting.table import Link, Table
from starlode.etl.drafting.vocabulary import TABLE_NOISE
from starlode.warehouse.connection import Connection
from starlode.warehouse.errors import DataError, UsageError, suggest
from starlode.warehouse.progress import progress
from starlode.warehouse.quoting import KEYWORDS

MAX_TABLES = 200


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
    check_settings(settings)
    inputs = _choose(_find_inputs(connection, arguments, project, bool(only), settings, found), only)
    tables: dict[Input, Table] = {}
    failures = []
    with progress("Reading", len(inputs)) as task:
        for each in inputs:
            try:
                tables[each] = read_input(
                    connection, each, found.names.take(_source_name(each.title)), settings
                )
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


def _find_inputs(
    connection: Connection,
    arguments: Sequence[str],
    project: Path,
    is_chosen: bool,
    settings: Mapping[str, Any],
    found: Gathered,
) -> list[Input]:
    def columns_of(path: Path, sheet: str | None) -> frozenset[str]:
        try:
            names = reader_for(
                connection, {**settings, "path": str(path), "sheet": sheet}, path.name
            ).columns()
        except DataError:
            return frozenset()  # reading it will say why
        return frozenset(name.strip().casefold() for name in names)

    urls = {argument: database_url(argument) for argument in arguments}
    inputs = list(
        file_inputs(
            [argument for argument, url in urls.items() if not url], project, columns_of, stack=not is_chosen
        )
    )
    for url in filter(None, urls.values()):
        shown, variable = url_for_model(url, partial(relative_path, project=project))
        inputs += database_inputs(url, shown, views=is_chosen)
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
