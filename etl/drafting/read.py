"""Reading one table just as a load will, and noting what its source needs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.document import Block, Value
from starlode.etl.drafting.evident import evident_settings
from starlode.etl.drafting.inputs import Input
from starlode.etl.drafting.kinds import Kind, is_named_as_id
from starlode.etl.drafting.profile import folded
from starlode.etl.drafting.table import Table
from starlode.etl.reading import Batch, Reader
from starlode.etl.reading.ambiguity import AmbiguityError
from starlode.warehouse.connection import Connection
from starlode.warehouse.errors import DataError, ModelError, UsageError, suggest
from starlode.warehouse.model.model import Model
from starlode.warehouse.model.problems import Problems
from starlode.warehouse.model.sources import FILE_KEYS, TYPING_KEYS, Source
from starlode.warehouse.model.validate_sources import check_reading
from starlode.warehouse.text import counted

MAX_COLUMNS = 1_000

_MEMBERS = 20_000  # of a level whose spellings are compared
_SETTINGS = [key for key in (*FILE_KEYS, *TYPING_KEYS) if key not in ("sheet", "skip_sheets")]


def read_input(connection: Connection, each: Input, name: str, settings: Mapping[str, Any]) -> Table:
    own = {key: value for key, value in settings.items() if each.files or key in TYPING_KEYS}
    batch, questions = _read_somehow(connection, each, own)
    if not batch.columns or not batch.rows:
        raise DataError(f"{each.title} has no rows to draft from.")
    if len(batch.columns) > MAX_COLUMNS:
        raise DataError(f"A draft takes at most {MAX_COLUMNS:,} columns, and {each.title} has more.")
    table = Table.profiled(connection, name, batch.relation, batch.columns)
    evident = {key: setting for key, setting in evident_settings(table).items() if key not in own}
    if evident:
        batch.close()
        own |= {key: value for key, (value, _) in evident.items()}
        batch, questions = _read_somehow(connection, each, own)
        table = Table.profiled(connection, name, batch.relation, batch.columns)
    _note_amounts(table, batch)

    table.source = each.settings
    for key, value in own.items():
        table.source.put(key, _as_written(value), evident[key][1] if key in evident else None)
    unstored = [column.name for column in table.of_kind({Kind.UNSTORED})]
    table.source.put("drop", unstored, "Secrets and binary data are never stored.")
    files = f" in {len(each.files):,} files" if len(each.files) > 1 else ""
    how = f": {batch.files[0].how}" if each.files else ""
    table.comments.append(f"{counted(table.rows, 'row')}{files}{how}.")
    table.warnings = [*_unread_dates(table), *_misspelt(table)]
    table.to_do = [*questions, *([_rejects(connection, batch, each)] if batch.rejected else [])]
    return table


def check_settings(settings: Mapping[str, Any]) -> None:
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


def reader_for(connection: Connection, keys: Mapping[str, Any], name: str) -> Reader:
    return Reader(connection, msgspec.convert(dict(keys), Source, strict=False), folder=Path.cwd(), name=name)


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
            reader = reader_for(connection, keys, each.title)
            return reader.read_files(each.files) if each.files else reader.read_database(), questions
        except AmbiguityError as error:
            keys[error.setting] = error.choices[0]
            questions.append(f"{error.message} {error.hint}")
        except DataError as error:
            if named := next((key for key in _SETTINGS if f"`{key}" in (error.hint or "")), None):
                error.hint = f"{error.hint}\n  `init` takes that setting as --set {named}=VALUE."
            raise


def _note_amounts(table: Table, batch: Batch) -> None:
    """Nobody writes a code with a currency or with thousands separators, however like one its digits are."""
    for column in (table.columns[pinned.name] for pinned in batch.pinned.columns if pinned.decimal):
        if column.kind is Kind.ID and not is_named_as_id(column.terms):
            column.kind = Kind.AMOUNT


def _unread_dates(table: Table) -> list[str]:
    return [
        f"{column.name} is read as text, so it has no calendar. "
        "If it holds dates, give their `date_format`, or export them as 2024-01-31."
        for column in table.of_kind({Kind.LEVEL, Kind.ID})
        if column.values.is_text and column.terms[-1] in known.DAY_ITSELF
    ]


def _misspelt(table: Table) -> list[str]:
    """A warning, if a level would have several members for what seems one thing."""
    levels = [
        c for c in table.of_kind({Kind.LEVEL}) if c.values.type == "VARCHAR" and c.values.distinct <= _MEMBERS
    ]
    found = {}
    for column in levels:
        values = f"SELECT DISTINCT {column.sql} AS v FROM {table.relation}"
        pairs = f"SELECT [min(v), max(v)] AS pair FROM ({values}) GROUP BY {folded('v')} HAVING count(*) > 1"
        if pair := table.fetch_row(f"SELECT min(pair) FROM ({pairs})")[0]:
            found[column.name] = pair
    if not found:
        return []
    one, other = next(iter(found.values()))
    return [
        f"Spellings such as {one!r} and {other!r} in {', '.join(found)} stay apart. "
        "`starlode quality` lists them, and `clean` can merge them."
    ]


def _as_written(value: Any) -> Value:
    if isinstance(value, Mapping):
        return Block(**value)
    return list(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _rejects(connection: Connection, batch: Batch, each: Input) -> str:
    [(file, row, column, value, reason)] = connection.execute(
        f'SELECT _file, _row, "column", value, reason FROM {batch.rejects} ORDER BY ALL LIMIT 1'
    ).fetchall()
    where = f"row {row:,}" + (f" of {each.files[file].name}" if each.files else "")
    where += f", {column} {value[:60]!r}" if column and value else ""
    return (
        f"{counted(batch.rejected, 'row')} cannot be read, the first being {where}: {reason.rstrip('.')}. "
        f"A load stops until they are mended, or `max_rejects: {batch.rejected}` lets it leave them out."
    )
