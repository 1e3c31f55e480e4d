"""From parts to a batch."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from starlode.etl.reading.batch import FILE, REJECT_COLUMNS, ROW, Batch, FileReading
from starlode.etl.reading.cells import present
from starlode.etl.reading.columns import Slot, match_columns
from starlode.etl.reading.conversions import Conversion
from starlode.etl.reading.decide import decide
from starlode.etl.reading.parts import BadRow, Part
from starlode.etl.reading.pinned import Pinned
from starlode.etl.reading.remote import parse_locally, stage_in_place
from starlode.etl.reading.stage import Staged, stage
from starlode.etl.reading.strays import set_aside
from starlode.etl.reading.workspace import Workspace
from starlode.warehouse.errors import DataError
from starlode.warehouse.model.sources import Source
from starlode.warehouse.quoting import identifier, literal

_NOTED_FILES = 5
_MAX_JOINS = 8  # the time to plan them grows far faster than their number


@dataclass(frozen=True)
class Request:
    """What a read is given, besides the rows."""

    source: Source
    pinned: Pinned
    computed: frozenset[str]  # by key, the columns that cannot be text
    time_zone: str
    limit: int | None = None  # for a glance at the first rows


def assemble(
    workspace: Workspace,
    request: Request,
    parts: Sequence[Part],
    labels: Sequence[str],
    *,
    one_file: bool = False,
) -> Batch:
    """With `one_file`, the parts are consecutive batches of one table."""
    slots, notes = match_columns(parts, labels, request.source, request.pinned, request.computed)
    if not slots:
        raise DataError("There is no table here: not even a header.", location=labels[0] if labels else None)
    if workspace.engine.has_cluster:
        staged = stage_in_place(workspace, request.source, parts, labels, slots)
    else:
        staged = stage(workspace, request.source, parts, labels, slots, request.limit)
    workspace.remove_files()
    if one_file:
        parts, labels = parts[:1], labels[:1]
        staged = replace(
            staged, relation=workspace.view(f"SELECT * REPLACE (0 AS {FILE}) FROM {staged.relation}")
        )
    staged, strays = set_aside(staged)
    decided = decide(staged, request.time_zone)
    if workspace.engine.has_cluster:
        staged, decided = parse_locally(staged, decided)

    rejects = workspace.empty_table(REJECT_COLUMNS)
    bad_rows = [(file, bad) for file, part in enumerate(parts) for bad in part.bad_rows]
    _reject_rows(workspace, rejects, [*bad_rows, *strays.doubtful])
    relation = _typed_rows(staged, decided, rejects)
    rows = dict(workspace.rows(f"SELECT {FILE}, count(*) FROM {relation} GROUP BY {FILE}"))
    rejected = dict(workspace.rows(f"SELECT {FILE}, count(DISTINCT {ROW}) FROM {rejects} GROUP BY {FILE}"))

    changed = [
        (slot.old, found.column) for slot, found in decided if slot.old and slot.old.type != found.column.type
    ]
    return Batch(
        relation,
        rejects,
        Pinned(tuple(found.column for _, found in decided), request.pinned.cursor),
        tuple(FileReading(rows.get(at, 0), rejected.get(at, 0), part.how) for at, part in enumerate(parts)),
        skipped=strays.skipped + sum(part.footnotes for part in parts),
        added=tuple(slot.name for slot, _ in decided if request.pinned.columns and not slot.old),
        widened={old.name: (old.type, new.type) for old, new in changed},
        notes=(
            *notes,
            *_notes_on(parts, labels),
            *strays.notes,
            *(found.note for _, found in decided if found.note),
            *(
                f"{old.name} was widened from {old.type} to {new.type}."
                for old, new in changed
                if not old.empty
            ),
        ),
        workspace=workspace,
    )


def _typed_rows(staged: Staged, decided: Sequence[tuple[Slot, Conversion]], rejects: str) -> str:
    """The rows whose values can all be read. The others' faults go to `rejects`."""
    workspace = staged.workspace
    parsed = [slot for slot, found in decided if slot.present in found.sql]
    faulty = [(slot, found) for slot, found in decided if found.fault]
    for slot, found in faulty:
        rows = _with_texts(staged.rows_of(slot), [slot] if slot.present in found.sql else [])
        faults = workspace.engine.local(
            f"SELECT {FILE}, {ROW}, {slot.sql} FROM {rows}"
            f" WHERE {slot.present} IS NOT NULL AND {found.sql} IS NULL"
        )
        workspace.connection.execute(
            f"INSERT INTO {rejects} SELECT {FILE}, {ROW}, {literal(slot.name)}, {slot.sql},"
            f" {literal(found.fault)} FROM ({faults})"
        )
    staged.drop_slices()
    rows = _with_texts(staged.relation, parsed)
    joined = [slot for slot, found in decided if found.values][:_MAX_JOINS]
    values = []
    for slot, found in decided:
        value = found.sql
        if slot in joined:
            distinct = f"SELECT text AS {slot.sql}, v AS {slot.present} FROM {found.values}"
            value = f"{slot.sql}_value"
            rows += (
                f" LEFT JOIN (SELECT {slot.sql}, {found.sql} AS {value} FROM ({distinct})) USING ({slot.sql})"
            )
        values.append(f"{value} AS {identifier(found.column.name)}")
    if faulty:
        rows += f" ANTI JOIN (SELECT {FILE}, {ROW} FROM {rejects}) USING ({FILE}, {ROW})"
    select = f"SELECT {', '.join([*values, FILE, ROW])} FROM {rows}"
    if not parsed:
        return workspace.view(select)
    # Parsing text is too slow to repeat on every scan.
    table = workspace.table(select)
    workspace.drop(staged.table)
    return table


def _with_texts(rows: str, slots: Sequence[Slot]) -> str:
    texts = [f"{present(slot.sql)} AS {slot.present}" for slot in slots]
    return f"(SELECT {', '.join(['*', *texts])} FROM {rows})"


def _reject_rows(workspace: Workspace, rejects: str, rows: Sequence[tuple[int, BadRow]]) -> None:
    if rows:
        # DuckDB takes a Python list an element at a time, and imports pandas to do so.
        shape = '[{"file": "INTEGER", "row": "BIGINT", "text": "VARCHAR", "reason": "VARCHAR"}]'
        listed = json.dumps([{"file": file, **vars(bad)} for file, bad in rows])
        workspace.connection.execute(
            f"INSERT INTO {rejects} SELECT bad.file, bad.row, NULL, bad.text, bad.reason"
            f" FROM unnest(from_json({literal(listed)}, '{shape}')) AS listed(bad)"
        )


def _notes_on(parts: Sequence[Part], labels: Sequence[str]) -> list[str]:
    notes = [f"{label}: {note}." for part, label in zip(parts, labels, strict=True) for note in part.notes]
    more = len(notes) - _NOTED_FILES
    return [*notes[:_NOTED_FILES], f"There are {more:,} more such notes."] if more > 1 else notes
