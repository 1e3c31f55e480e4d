"""Parquet files whose rows stay on a cluster. Text is still parsed by DuckDB, each distinct value once."""

from collections.abc import Sequence
from dataclasses import replace

from starlode.etl.reading.batch import FILE, ROW
from starlode.etl.reading.cells import present
from starlode.etl.reading.columns import Slot
from starlode.etl.reading.conversions import Conversion
from starlode.etl.reading.parts import Part
from starlode.etl.reading.pinned import TEXT
from starlode.etl.reading.stage import Staged, by_scan, values_of
from starlode.etl.reading.workspace import Workspace
from starlode.warehouse.model.sources import Source
from starlode.warehouse.quoting import file_pattern, literal


def stage_in_place(
    workspace: Workspace, source: Source, parts: Sequence[Part], labels: Sequence[str], slots: Sequence[Slot]
) -> Staged:
    """As `stage`, without a copy: Parquet gives each row's number, and a column can be scanned alone."""
    selects = []
    for scan, files in by_scan(parts).items():
        values = [
            f"CAST({value} AS {slot.type or TEXT}) AS {slot.sql}"
            for slot, value in zip(slots, values_of(scan, source, slots), strict=True)
        ]
        paths = literal([file_pattern(part.path) for part in files.values()])
        rows = (
            f"SELECT *, {literal(list(files))}[CAST(file_index AS INTEGER) + 1] AS {FILE}, "
            f"file_row_number + 1 AS {ROW} FROM {scan.function}({paths}, {scan.options}){scan.alias}"
        )
        selects.append(f"SELECT {', '.join(values)}, {FILE}, {ROW} FROM ({rows})")
    relation = f"({workspace.engine.remote(' UNION ALL '.join(selects))})"
    return Staged(workspace, source, parts, labels, slots, relation, relation, last_rows={})


def parse_locally(
    staged: Staged, decided: Sequence[tuple[Slot, Conversion]]
) -> tuple[Staged, list[tuple[Slot, Conversion]]]:
    """The rows with each parsed value beside its text, and conversions that take it from there."""
    rows, conversions = f"FROM {staged.relation}", dict(decided)
    for slot, found in decided:
        if slot.present in found.sql:
            parsed = f"{slot.sql}_parsed"
            inputs = [slot.sql, FILE] if FILE in found.sql else [slot.sql]
            values = {slot.present: present(slot.sql), parsed: found.sql}
            rows = staged.workspace.engine.extended(rows, inputs, values)
            conversions[slot] = replace(found, sql=parsed, values=None)
    return replace(staged, relation=f"({rows})"), list(conversions.items())
