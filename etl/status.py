"""Whether the warehouse is keeping up with its sources. No row is read."""

import datetime as dt

from starlode.etl.checks.freshness import staleness
from starlode.etl.intake.survey import name_of, stamp_of
from starlode.etl.reading.locate import find_files
from starlode.etl.state import LoadState
from starlode.warehouse.errors import StarlodeError
from starlode.warehouse.model.model import ModelFile
from starlode.warehouse.store.snapshot import Snapshot


def stale_sources(snapshot: Snapshot, now: dt.datetime) -> list[str]:
    """A sentence for each source that is older than its `freshness` check allows."""
    states, reasons = LoadState.of(snapshot).sources, []
    for name, source in snapshot.manifest.model.sources.items():
        if freshness := source.checks and source.checks.freshness:
            state = states[name]
            reasons.append(
                staleness(name, freshness, state.latest if freshness.column else state.changed_at, now)
            )
    return [reason for reason in reasons if reason]


def waiting_files(snapshot: Snapshot, model_file: ModelFile) -> dict[str, int]:
    """For each source that has any: the files that are new, or were written to since they were loaded."""
    states, waiting = LoadState.of(snapshot).sources, {}
    for name, source in model_file.model.sources.items():
        known = states[name].files if name in states else {}
        try:
            paths = find_files(source.path, model_file.folder) if source.path else []
            stamps = {name_of(path, model_file.folder): stamp_of(path) for path in paths}
        except StarlodeError:
            continue  # such as a variable that only the scheduler sets
        waiting[name] = sum(file not in known or known[file].stamp[:2] != stamps[file][:2] for file in stamps)
    return {name: count for name, count in waiting.items() if count}
