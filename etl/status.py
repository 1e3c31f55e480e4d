"""Whether the warehouse is keeping up with its sources. No row is read."""

import datetime as dt
from collections.abc import Mapping
from pathlib import Path

from starlode.etl.checks.freshness import staleness
from starlode.etl.digest import digest
from starlode.etl.intake.survey import name_of, stamp_of
from starlode.etl.reading.locate import find_files
from starlode.etl.state import KnownFile, LoadState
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
    """For each source that has any: the files whose content has not been loaded."""
    states, waiting = LoadState.of(snapshot).sources, {}
    for name, source in model_file.model.sources.items():
        known = states[name].files if name in states else {}
        try:
            paths = find_files(source.path, model_file.folder) if source.path else []
            waiting[name] = _count_unknown({name_of(path, model_file.folder): path for path in paths}, known)
        except (StarlodeError, OSError):
            continue  # such as a variable that only the scheduler sets
    return {name: count for name, count in waiting.items() if count}


def _count_unknown(paths: Mapping[str, Path], known: Mapping[str, KnownFile]) -> int:
    """Only a file that has been touched, and has the size of a known one, is hashed."""
    sizes, digests = {file.stamp[0] for file in known.values()}, {file.digest for file in known.values()}
    count = 0
    for name, path in paths.items():
        size, modified, _ = stamp_of(path)
        if name not in known or known[name].stamp[:2] != (size, modified):
            count += size not in sizes or digest(path, size) not in digests
    return count
