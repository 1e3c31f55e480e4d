"""Reading what is new in one source."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from starlode.etl.discard import discarding
from starlode.etl.feed import Feed, find_column
from starlode.etl.intake.absorb import Delivery, absorb
from starlode.etl.intake.copy import Copy
from starlode.etl.intake.returns import guard_twins
from starlode.etl.intake.supersede import reconsider, supersede
from starlode.etl.intake.survey import Survey
from starlode.etl.intake.uses import feeds_a_fact, matches_by_key
from starlode.etl.lineage import row_id, stored_columns
from starlode.etl.reading import Batch, Pinned, Reader
from starlode.etl.rejects import Rejects
from starlode.etl.rows import named, with_ids
from starlode.etl.run import Run
from starlode.etl.state import Reading, SourceState, as_stored
from starlode.warehouse.errors import UsageError
from starlode.warehouse.quoting import identifier, literals
from starlode.warehouse.text import counted

if TYPE_CHECKING:
    from starlode.warehouse.model.sources import Source

_WHOLE = -1  # the series of a database or Python table, which is read as one file would be


def take_in(run: Run, name: str, rejects: Rejects) -> Feed:
    return _Intake(run, name, rejects).feed()


class _Intake:
    def __init__(self, run: Run, name: str, rejects: Rejects) -> None:
        self._run, self._name, self._rejects = run, name, rejects
        self._source = source = run.model.sources[name]
        self._old: Source | None = run.parent.model.sources.get(name) if run.parent else None
        if self._old and self._old.kind == "sql":
            self._old, run.sources[name] = None, SourceState()
        self._copy = Copy(run, name, fresh=self._old is None)
        self._reader = Reader.of(run.connection, run.model_file, name, run.engine_for(name))
        self._pinned = msgspec.json.decode(run.sources[name].pinned, type=Pinned | None)
        self._resettled = bool(
            self._old and (self._old.reading, self._old.drop) != (source.reading, source.drop)
        )

    def feed(self) -> Feed:
        self._run.update_source(self._name, origin=self._name)
        {"file": self._read_files, "database": self._read_database, "python": self._read_frame}[
            self._source.kind
        ]()
        if self._resettled and not self._copy.reshaped:
            self._reshape(self._without_dropped(self._copy.columns), ())
        supersede(self._run, self._copy)
        if not self._copy.is_new and self._run.changed("model"):
            reconsider(self._run, self._copy)
        return self._copy.save()

    def _read_files(self) -> None:
        run, name = self._run, self._name
        earlier = run.sources[name].readings
        paths = self._reader.files(missing_ok=bool(self._old and self._old.path == self._source.path))
        # The same extract under a new date says that nothing had changed by then.
        dated_again = bool(run.options.as_of and len(paths) == 1 and not feeds_a_fact(run, name))
        survey = Survey(run, name, paths, reread=self._resettled or dated_again)
        known, readings = survey.known, []
        loads = {reading.series: reading.load for reading in earlier}
        for number, file in enumerate(survey.to_read, len(earlier)):
            series = known[file].series
            series = number if series is None else series
            known[file] = msgspec.structs.replace(known[file], series=series)
            # Rows that only a new setting changes keep their place among the loads.
            load = loads[series] if file in survey.same and self._resettled else run.draft.id
            readings.append(Reading(name=file, load=load, series=series))
        run.update_source(name, files=known)
        if readings:
            self._read_surveyed(survey, readings)
        guard_twins(run, self._copy, survey.twins, len(earlier))

    def _read_surveyed(self, survey: Survey, readings: Sequence[Reading]) -> None:
        run, name = self._run, self._name
        held = {reading.series for reading in run.sources[name].readings}
        replaced = [reading.series for reading in readings if self._resettled and reading.name in survey.same]
        afresh = self._resettled and held <= {reading.series for reading in readings}
        batch = self._reader.read_files(
            [survey.paths[r.name] for r in readings], None if afresh else self._pinned
        )
        survey.check_unchanged()
        run.summaries[name].files = len(readings)
        ways = [file.how for file in batch.files]
        for how in dict.fromkeys(how for how in ways if how != "Parquet"):  # which leaves nothing to guess
            which = "" if len(set(ways)) == 1 else f"{counted(ways.count(how), 'file')} "
            run.summaries[name].notes.append(f"{which}read as {how}")
        rewritten = [reading.series for reading in readings if reading.name in survey.rewritten]
        self._absorb(batch, readings, replaced, rewritten=rewritten)
        if name in run.remote_sources:  # a cluster has read them in place until now
            survey.check_unchanged()

    def _read_database(self) -> None:
        run, name, source = self._run, self._name, self._source
        whole = self._resettled or run.changed("model", "sources", name, "cursor")
        batch = self._reader.read_database(None if whole else self._pinned)
        stored = dict(zip(batch.columns, stored_columns(batch.columns), strict=True))
        cursor = stored.get(find_column(source.cursor, stored) or "") if source.cursor else None
        if cursor and source.on_change == "replace":
            message = (
                "Reading from a `cursor` cannot see deleted rows, so `on_change: replace` cannot be kept."
            )
            hint = (
                "Remove one of them, or mark deletions in a column and name it in the fact's `delete_when`."
            )
            raise run.model_file.error(("sources", name, "on_change"), message, hint)
        if cursor and not (source.on_change or matches_by_key(run, name, batch.columns)):
            message = (
                f"A row of {name} that is updated would be read again from the `cursor` and count twice."
            )
            hint = "Give the source a `key`. If rows never change, say `on_change: append`."
            raise run.model_file.error(("sources", name, "cursor"), message, hint)
        reading = Reading(name=source.table or name, load=run.draft.id, series=_WHOLE)
        self._absorb(batch, [reading], cursor=None if whole else cursor)

    def _read_frame(self) -> None:
        run, name = self._run, self._name
        if name in run.options.frames:
            batch = self._reader.read_frame(
                run.options.frames[name], None if self._resettled else self._pinned
            )
            self._absorb(batch, [Reading(name=name, load=run.draft.id, series=_WHOLE)])
        elif self._copy.is_new:
            hint = f"Pass it from Python: load(tables={{{name!r}: table}})."
            raise UsageError(f"The source {name!r} is a Python table, and none has been loaded.", hint=hint)

    def _absorb(
        self,
        batch: Batch,
        readings: Sequence[Reading],
        replaced: Sequence[int] = (),
        cursor: str | None = None,
        rewritten: Sequence[int] = (),
    ) -> None:
        run, name, copy = self._run, self._name, self._copy
        summary, earlier = run.summaries[name], run.sources[name].readings
        summary.read, summary.filtered = batch.rows + batch.rejected + batch.skipped, batch.skipped
        summary.notes += batch.notes
        columns = stored_columns(batch.columns)
        if self._resettled:
            self._reshape(columns, [reading.series for reading in readings])
        copy.widen(columns)
        run.update_source(name, pinned=as_stored(batch.pinned), readings=(*earlier, *readings))
        if not cursor:
            self._rejects.forget(name, "reading", {reading.series for reading in readings})
        if batch.rejected:
            id = row_id(f"_file + {len(earlier)}", "_row")
            self._rejects.add(name, "reading", f"SELECT *, {id} AS _id FROM {batch.rejects}", summary.read)
        run.update_source(name, readings=earlier)
        renamed = named(dict(zip(columns, map(identifier, batch.columns), strict=True)))
        rows = f"SELECT {renamed}, _file, _row FROM {batch.relation}"
        absorb(
            run, copy, Delivery(rows, batch.rows, readings, frozenset(replaced), cursor, frozenset(rewritten))
        )
        batch.close()

    def _without_dropped(self, columns: dict[str, str]) -> dict[str, str]:
        return {name: kind for name, kind in columns.items() if not find_column(name, self._source.drop)}

    def _reshape(self, columns: dict[str, str], reread: Sequence[int]) -> None:
        """The settings have changed. Rows that cannot be read again keep what fits the new columns."""
        run, copy = self._run, self._copy
        files = [
            n for n, reading in enumerate(run.sources[self._name].readings) if reading.series not in reread
        ]
        only_here = f"FROM ({copy.rows}) WHERE _file IN ({literals([-1, *files])})"
        if copy.departed:
            only_here += f" UNION {with_ids(copy.rows, copy.departed)}"
        for column, kind in copy.columns.items():
            if columns.get(column) == kind:
                continue
            name = identifier(column)
            fits = (
                f"TRY_CAST(TRY_CAST({name} AS {columns[column]}) AS {kind})" if column in columns else "NULL"
            )
            judged = run.engine.extended(
                only_here, [column], {"_stays": f"{name} IS NOT DISTINCT FROM {fits}"}
            )
            if lost := run.count(f"FROM ({judged}) WHERE NOT _stays"):
                cost = f"{counted(lost, 'value')} of {self._name}.{column} that cannot be read again"
                discarding(run, ("sources", self._name), [cost])
        if columns != copy.columns:
            copy.reshape(columns)
        copy.reshaped = True
