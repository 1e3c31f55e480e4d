"""Parquet files whose rows stay on a cluster. Text is still parsed by DuckDB, each distinct value once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from starlode.etl.reading.batch import FILE, ROW
from starlode.etl.reading.cells import composed, has_marks, present
from starlode.etl.reading.columns import Slot
from starlode.etl.reading.conversions import Conversion
from starlode.etl.reading.parts import Field, Part, Scan
from starlode.etl.reading.pinned import FLOAT, TEXT
from starlode.etl.reading.stage import Staged, by_scan, fields_of, value_of
from starlode.etl.reading.workspace import Workspace
from starlode.etl.rows import named
from starlode.warehouse.errors import UsageError
from starlode.warehouse.model.sources import Source
from starlode.warehouse.quoting import file_pattern, literal, literals
from starlode.warehouse.spark.types import UntranslatableError, spark_type


def stage_in_place(
    workspace: Workspace, source: Source, parts: Sequence[Part], labels: Sequence[str], slots: Sequence[Slot]
) -> Staged:
    """As `stage`, without a copy: Parquet gives each row's number, and a column can be scanned alone."""
    selects = []
    for scan, files in by_scan(parts).items():
        _check_names(workspace, scan, files[min(files)], labels[min(files)])
        rows, values = workspace.engine.remote(_numbered(scan, files)), {}
        fields = fields_of(scan, slots)
        marked = _with_marks(workspace, rows, fields)
        for slot, field in zip(slots, fields, strict=True):
            value = "NULL"
            if field:
                _check_type(workspace, field)
                value = value_of(field, slot, source, _is_among)
                if field.type == TEXT:  # Spark would store bytes that are not UTF-8, which DuckDB cannot read
                    value = f"decode(encode({value}))"
                    if field in marked:
                        rows, value = _composed(workspace, rows, value, slot)
                elif field.type == FLOAT and f"AS {TEXT})" in value:  # Java spells some floats otherwise
                    column = f"f{scan.fields.index(field)}"
                    rows, value = workspace.engine.extended(rows, [column], {slot.sql: value}), slot.sql
            values[slot.sql] = f"CAST({value} AS {slot.type or TEXT})"
        selects.append(f"SELECT {named(values)}, {FILE}, {ROW} FROM ({rows})")
    relation = f"({' UNION ALL '.join(selects)})"
    return Staged(workspace, source, parts, labels, slots, relation, relation, last_rows={})


def parse_locally(
    staged: Staged, decided: Sequence[tuple[Slot, Conversion]]
) -> tuple[Staged, list[tuple[Slot, Conversion]]]:
    """The rows with each parsed value beside its text, and conversions that take it from there."""
    rows, conversions = f"FROM {staged.relation}", dict(decided)
    for slot, found in decided:
        if slot.present in found.sql or found.column.codes:
            parsed = f"{slot.sql}_parsed"
            inputs = [slot.sql, FILE] if FILE in found.sql else [slot.sql]
            values = {slot.present: present(slot.sql), parsed: found.sql}
            rows = staged.workspace.engine.extended(rows, inputs, values)
            conversions[slot] = replace(found, sql=parsed, values=None)
    return replace(staged, relation=f"({rows})"), list(conversions.items())


def _with_marks(workspace: Workspace, rows: str, fields: Sequence[Field | None]) -> list[Field]:
    """The fields in which some text has a combining mark."""
    if not (texts := [field for field in fields if field and field.type == TEXT]):
        return []
    tests = ", ".join(f"bool_or({has_marks(field.sql)})" for field in texts)
    [found] = workspace.engine.fetch(f"SELECT {tests} FROM ({rows})")
    return [field for field, is_so in zip(texts, found, strict=True) if is_so]


def _composed(workspace: Workspace, rows: str, text: str, slot: Slot) -> tuple[str, str]:
    """Spark cannot compose accents, so DuckDB does it for the values that have a mark. Rows, then `text`."""
    marked, joined = f"{slot.sql}_marked", f"{slot.sql}_composed"
    rows = f"SELECT *, CASE WHEN {has_marks(text)} THEN {text} END AS {marked} FROM ({rows})"
    rows = workspace.engine.extended(rows, [marked], {joined: composed(marked)})
    return rows, f"coalesce({joined}, {text})"


def _check_names(workspace: Workspace, scan: Scan, part: Part, label: str) -> None:
    """Spark finds a column by name, so one that DuckDB has had to rename would be empty there."""
    path = literal(file_pattern(part.path))
    if renamed := workspace.rows(
        f"SELECT column_name FROM (DESCRIBE FROM read_parquet({path}, {scan.options})) "
        f"WHERE column_name NOT IN (SELECT name FROM parquet_schema({path}))"
    ):
        message = f"Spark cannot read the column {renamed[0][0]!r}, which has no name of its own in the file."
        raise UsageError(message, hint="Give it one, or use --engine duckdb.", location=label)


def _check_type(workspace: Workspace, field: Field) -> None:
    try:
        spark_type(workspace.connection.sqltype(field.type or TEXT))
    except UntranslatableError:
        message = f"Spark cannot read the column {field.name!r}, which is of type {field.type}."
        raise UsageError(message, hint="Leave it out with `drop`, or use --engine duckdb.") from None


def _numbered(scan: Scan, files: Mapping[int, Part]) -> str:
    paths = literal([file_pattern(part.path) for part in files.values()])
    file = f"{literal(list(files))}[CAST(file_index AS INTEGER) + 1]" if len(files) > 1 else min(files)
    columns = ", ".join(f"f{at}" for at in range(len(scan.fields)))
    return (
        f"SELECT {columns}, {file} AS {FILE}, file_row_number + 1 AS {ROW} "
        f"FROM {scan.function}({paths}, {scan.options}){scan.alias}"
    )


def _is_among(sql: str, values: Iterable[str]) -> str:
    return f"({sql} IN ({literals(values)}))"
