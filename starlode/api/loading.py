"""Loading: `load`, `check` and `rejects`."""

import datetime as dt
import time
from collections.abc import Mapping

from starlode.api.project import read_model
from starlode.cube.aggregates.refresh import refresh
from starlode.etl import load as etl
from starlode.etl.rejects import SHOWN, TABLE, stopped_rejects
from starlode.etl.run import Options
from starlode.etl.state import as_stored
from starlode.etl.summary import Summary
from starlode.etl.validation.check import Checked
from starlode.etl.validation.check import check as check_sources
from starlode.warehouse.connection import connect, reading
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.model.engine import spark_address
from starlode.warehouse.model.model import Model
from starlode.warehouse.quoting import file_pattern, literal
from starlode.warehouse.results.result import Field, Result
from starlode.warehouse.store.snapshot import Snapshot
from starlode.warehouse.store.store import Store


def load(
    store: Store,
    *,
    tables: Mapping[str, object] | None,
    as_of: str | dt.date | None,
    dry_run: bool,
    discard: bool,
    wait: float,
    engine: str | None,
) -> Summary:
    options = Options(as_of=_moment(as_of), dry_run=dry_run, discard=discard, frames=tables or {})
    model_file, star = read_model(store.project, store.current())
    _check_frames(model_file.model, options.frames)
    with store.begin(wait=wait) as draft:
        start = time.perf_counter()
        if address := spark_address(engine, model_file.model.engine):
            from starlode.warehouse.spark.cluster import Cluster

            draft.cluster = Cluster(address, draft.connection)
        if not dry_run:
            stopped_rejects(store).unlink(missing_ok=True)
        loaded = etl.load(draft, model_file, star, options)
        summary = loaded.summary
        if not dry_run:
            refreshed = refresh(draft, draft.snapshot(model_file.model, star, loaded.tables))
            summary.notes += refreshed.notes
            if summary.changed or refreshed.notes:
                summary.changed, summary.snapshot = True, draft.id
                summary.seconds = round(time.perf_counter() - start, 3)
                tables, state = refreshed.tables, as_stored(loaded.state)
                draft.commit(draft.snapshot(model_file.model, star, tables, state, refreshed.aggregates))
    summary.seconds = round(time.perf_counter() - start, 3)
    summary.notes += draft.notes
    return summary


def check(store: Store) -> Checked:
    loaded = store.current()
    model_file, star = read_model(store.project)
    with connect() as connection, reading():
        return check_sources(connection, model_file, star, loaded)


def rejects(store: Store, snapshot: Snapshot | None, source: str | None, *, latest: bool) -> Result:
    """If `latest`, and rejects stopped the last load, they are that load's."""
    notes, stopped = [], stopped_rejects(store)
    if latest and stopped.exists():
        rows = f"FROM read_parquet({literal(file_pattern(stopped))}, hive_partitioning = false)"
        notes.append("These rows stopped the last load, so nothing of it was published.")
    elif snapshot and TABLE in snapshot.manifest.tables:
        rows = snapshot.select(TABLE)
    else:
        rows = None
    if source is not None and source not in (known := read_model(store.project, snapshot)[0].model.sources):
        raise UsageError(f"There is no source {source!r}.", hint=suggest(source, known))
    names = [name.strip('"') for name in SHOWN.split(", ")]
    if rows is None:
        return Result.of([], names, ["No row has been rejected."])
    where = "" if source is None else f" WHERE source = {literal(source)}"
    select = f'SELECT {SHOWN} FROM ({rows}){where} ORDER BY source, _id, "column"'
    return Result(lambda: connect().sql(select), [Field(name) for name in names], notes)


def _moment(as_of: str | dt.date | None) -> dt.datetime | None:
    if as_of is None or isinstance(as_of, dt.datetime):
        return as_of
    try:
        return dt.datetime.fromisoformat(str(as_of).strip())
    except ValueError:
        hint = "Write it as 2024-03-31, or with a time as 2024-03-31T18:00."
        raise UsageError(f"Cannot read {as_of!r} as a date.", hint=hint) from None


def _check_frames(model: Model, frames: Mapping[str, object]) -> None:
    known = [name for name, source in model.sources.items() if source.kind == "python"]
    for name in frames:
        if name not in known:
            hint = f"Declare it in the model as `{name}: {{python: true}}`."
            raise UsageError(
                f"There is no Python source {name!r}.", hint=suggest(name, known) if known else hint
            )
