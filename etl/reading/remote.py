"""Parquet files whose rows stay on a cluster. Text is still parsed by DuckDB, each distinct value once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from starlode.etl.reading.batch import FILE, ROW
from starlode.etl.reading.cells import present
from starlode.etl.reading.columns import Slot
from starlode.etl.reading.conversions import Conversion
from starlode.etl.reading.parts import Part, Scan
from starlode.etl.reading.pinned import FLOAT, TEXT
from starlode.etl.reading.stage import Staged, by_scan, fields_of, value_of
from starlode.etl.reading.workspace import Workspace
from starlode.etl.rows import named
from starlode.warehouse.model.sources import Source
from starlode.warehouse.quoting import file_pattern, literal, literals


def stage_in_place(
    workspace: Workspace, source: Source, parts: Sequence[Part], labels: Sequence[str], slots: Sequence[Slot]
) -> Staged:
    """As `stage`, without a copy: Parquet gives each row's number, and a column can be scanned alone."""
    selects = []
    for scan, files in by_scan(parts).items():
        rows, values = workspace.engine.remote(_numbered(scan, files)), {}
        for slot, field in zip(slots, fields_of(scan, slots), strict=True):
            value = value_of(field, slot, source, _is_among) if field else "NULL"
            if field and field.type == FLOAT and f"AS {TEXT})" in value:  # Java spells some floats otherwise
                rows = workspace.engine.extended(rows, [f"f{scan.fields.index(field)}"], {slot.sql: value})
                value = slot.sql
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
