"""`Warehouse.quality`: the quality report."""

import datetime as dt
import zoneinfo
from collections.abc import Sequence
from pathlib import Path

from starlode.api.project import read_model
from starlode.etl.quality.report import assess, checks_text
from starlode.warehouse.connection import connect, reading
from starlode.warehouse.model.model import MODEL_FILE, ModelFile
from starlode.warehouse.quoting import literal
from starlode.warehouse.results.result import Field, Result
from starlode.warehouse.store.snapshot import Snapshot

_FIELDS = [
    *map(Field, ("table", "aspect", "column", "finding")),
    Field("rows", "measure", "integer"),
    Field("share", "measure", "percent"),
    Field("examples"),
]


class Quality(Result):
    """A row for each finding. `checks` is YAML for the model: checks that every row passes today."""

    def __init__(self, findings: Result, checks: str) -> None:
        super().__init__(findings.relation, findings.fields, findings.notes)
        self.checks = checks


def quality(project: Path, snapshot: Snapshot | None, names: Sequence[str]) -> Quality:
    model_file = (
        ModelFile(project / MODEL_FILE, snapshot.manifest.model, {}) if snapshot else read_model(project)[0]
    )
    zone = model_file.model.time_zone
    today = dt.datetime.now(dt.UTC if zone == "UTC" else zoneinfo.ZoneInfo(zone)).date()
    with connect() as connection, reading():
        connection.execute(f"SET TimeZone = {literal(zone)}")
        assessed = assess(connection, model_file, snapshot, names, today)
    rows = [
        (
            table.name,
            finding.aspect,
            finding.column or "",
            finding.text,
            finding.rows,
            None if finding.rows is None else finding.rows / (finding.of or table.rows or 1),
            "; ".join(finding.examples),
        )
        for table in assessed
        for finding in table.findings
    ]
    notes = [] if snapshot else ["Nothing is loaded yet, so the sources themselves were read."]
    if any(table.checks for table in assessed):
        notes.append("`starlode quality --checks` suggests checks for the model.")
    return Quality(Result.of(rows, _FIELDS, notes), checks_text(assessed))
