"""Looking after a warehouse: its state, its history, and going back."""

import datetime as dt
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from starlode.api.project import read_model
from starlode.etl.state import LoadState
from starlode.etl.status import stale_sources, waiting_files
from starlode.warehouse.errors import ModelError, StoreError, UsageError
from starlode.warehouse.model.checks import duration
from starlode.warehouse.results.result import Field, Result
from starlode.warehouse.sql.view_file import ViewFile
from starlode.warehouse.sql.views import public_tables, star_names
from starlode.warehouse.store.manifest import Table
from starlode.warehouse.store.snapshot import DamageError, Snapshot
from starlode.warehouse.store.store import Store
from starlode.warehouse.text import counted


@dataclass(frozen=True)
class Status:
    snapshot: int
    loaded_at: dt.datetime  # when the load that brought this data ended
    stale: tuple[str, ...]  # a sentence for each reason; none if it is fresh
    tables: Result  # its notes tell the rest

    def __repr__(self) -> str:
        return "\n".join([repr(self.tables), *(f"Stale: {reason}" for reason in self.stale)])


@dataclass(frozen=True)
class Rollback:
    snapshot: int  # the new one
    restored: int  # the one whose data it has
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join(
            [
                f"Snapshot {self.snapshot} has the data of snapshot {self.restored}.",
                "The next load reads again what was loaded after that one, so put the sources right first.",
                *self.notes,
            ]
        )


def status(store: Store, snapshot: Snapshot, max_age: str | dt.timedelta | None) -> Status:
    snapshot.verify(trust_seconds=0)
    now = dt.datetime.now(dt.UTC)
    loaded_at = dt.datetime.fromisoformat(snapshot.loaded_at)
    age = f"{_roughly(now - loaded_at)} ago"
    stale = stale_sources(snapshot, now)
    if max_age is not None and now - loaded_at > _span(max_age):
        stale.append(f"The last load that changed anything was {age}, and the limit is {max_age}.")
    on_disk = _bytes_in(store.folder) / 1e6
    notes = [
        f"Snapshot {snapshot.id} was loaded at {loaded_at:%Y-%m-%d %H:%M} UTC, {age}.",
        f"The store holds {counted(len(store.ids()), 'snapshot')} in {on_disk:,.1f} MB.",
        *_pending(store, snapshot),
    ]
    sizes = [Field(name, "measure") for name in ("rows", "files", "bytes")]
    tables = Result.of(_tables(snapshot), ["table", "kind", *sizes, "first_date", "last_date"], notes)
    return Status(snapshot.id, loaded_at, tuple(stale), tables)


def history(store: Store) -> Result:
    if not (kept := store.ids()):
        raise StoreError("Nothing is loaded yet.", hint="Run `starlode load`.")
    counts = [Field(name, "measure") for name in ("fact_rows", "added", "updated", "deleted", "rejected")]
    fields = [
        Field("snapshot"),
        Field("time_utc"),
        Field("action"),
        *counts,
        Field("seconds", "measure", "0.0"),
        Field("detail"),
    ]
    rows = (_event(store, number) for number in reversed(kept))
    return Result.of((row + (None,) * (len(fields) - len(row)) for row in rows), fields)


def rollback(store: Store, to: int | None, wait: float) -> Rollback:
    """Commit the loaded data of snapshot `to` again."""
    if not store.current_id():
        raise StoreError("Nothing is loaded yet, so there is nothing to roll back.")
    with store.begin(wait=wait, repairing=True) as draft:
        if to is None:
            # From the load behind the current data, so that each further rollback goes one load further.
            to = (draft.parent.loaded_in if draft.parent else draft.id - 1) - 1
            if to not in store.ids():
                raise UsageError(
                    "No snapshot from before the last load is kept.", hint="See `starlode history`."
                )
        target = store.snapshot(to)
        if draft.parent and target.loaded_in == draft.parent.loaded_in:
            raise UsageError(f"The warehouse already has the data of snapshot {to}.")
        restored = target.again("rollback", f"back to snapshot {to}", (draft.parent or target).manifest.saved)
        restored.verify(trust_seconds=0)
        return Rollback(draft.commit(restored).id, to, tuple(draft.notes))


def _event(store: Store, number: int) -> tuple[object, ...]:
    try:
        snapshot = store.read(number)
    except DamageError:
        return number, None, "unreadable"
    manifest = snapshot.manifest
    time = dt.datetime.fromisoformat(manifest.created_at).replace(microsecond=0, tzinfo=None)
    fact_rows = sum(manifest.tables[fact.table].rows for fact in snapshot.star.facts.values())
    changes: tuple[object, ...] = (None,) * 5
    detail = manifest.detail
    if manifest.action == "load" and (summary := LoadState.of(snapshot).summary):
        changes = (summary.added, summary.updated, summary.deleted, summary.rejected, float(summary.seconds))
        changed = [source.name for source in summary.sources if source.loaded or source.deleted]
        named = ", ".join(changed) if len(changed) <= 2 else counted(len(changed), "source")
        detail = f"from {named}" if changed else summary.headline
    return number, time, manifest.action, fact_rows, *changes, detail


def _tables(snapshot: Snapshot) -> Iterator[tuple[object, ...]]:
    manifest = snapshot.manifest
    kinds = {dimension.table: "dimension" for dimension in manifest.star.dimensions.values()}
    kinds |= {fact.table: "fact" for fact in manifest.star.facts.values()}
    dates = {
        fact.table: fact.links[fact.date_role].column
        for fact in manifest.star.facts.values()
        if fact.date_role
    }
    public = public_tables(manifest)
    for name, table in public.items():
        kind = kinds.get(name) or ("link" if name in manifest.tables else "saved")
        yield _size(name, kind, table, dates.get(name))
    for name, table in manifest.tables.items():
        if name not in public and table.rows:
            yield _size(name, "source" if name.startswith("source/") else "internal", table, None)


def _size(name: str, kind: str, table: Table, date_key: str | None) -> tuple[object, ...]:
    keys = [key for file in table.files for key in file.ranges.get(date_key or "", ())]
    first, last = (dt.date.fromisoformat(f"{pick(keys):08}") if keys else None for pick in (min, max))
    return name, kind, table.rows, len(table.files), table.bytes, first, last


def _pending(store: Store, snapshot: Snapshot) -> Iterator[str]:
    """What the next load, or the user, has still to attend to."""
    try:
        model_file, _ = read_model(store.project, snapshot)
    except ModelError:
        yield "The model has errors, so the next load will stop: see `starlode check`."
    else:
        if model_file.model != snapshot.manifest.model:
            yield "The model has changed. The next load will apply it."
        for source, files in waiting_files(snapshot, model_file).items():
            yield f"{source} has {counted(files, 'new or changed file')} to load."
    for name, saved in snapshot.manifest.saved.items():
        if name.casefold() in star_names(snapshot.manifest):
            yield f"The saved result {name} is hidden by a table of the star with that name."
        elif saved.snapshot != snapshot.loaded_in:
            yield f"{name} was saved from snapshot {saved.snapshot}, and loads do not update it."
    if snapshot.id == store.current_id() and (problem := ViewFile(store).problem(snapshot)):
        yield problem


def _span(given: str | dt.timedelta) -> dt.timedelta:
    span = duration(given) if isinstance(given, str) else given
    if span is None:
        raise UsageError(
            f"{given!r} is not a span of time.", hint="Write one such as '26 hours' or '2 days'."
        )
    return span


def _bytes_in(folder: Path) -> int:
    total = 0
    for above, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # a running load has just cleared it
                total += Path(above, name).stat().st_size
    return total


def _roughly(span: dt.timedelta) -> str:
    seconds = max(0, int(span.total_seconds()))
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(seconds // length, unit)
    return counted(seconds, "second") if seconds else "a moment"
