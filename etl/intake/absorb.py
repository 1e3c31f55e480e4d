"""Adding what was read to a source's copy. No row is lost or doubled unless the model says so."""

from collections.abc import Sequence
from dataclasses import dataclass

from starlode.etl.intake.copy import Copy
from starlode.etl.intake.difference import difference
from starlode.etl.intake.overlap import repeated_rows
from starlode.etl.intake.returns import renew_overruled
from starlode.etl.intake.supersede import rows_lost
from starlode.etl.intake.uses import matches_by_key
from starlode.etl.lineage import FILES, LINEAGE, row_id
from starlode.etl.rows import union, with_ids, without_ids
from starlode.etl.run import Run
from starlode.etl.state import Reading
from starlode.warehouse.quoting import identifier, identifiers, literal, literals
from starlode.warehouse.text import counted


@dataclass(frozen=True)
class Delivery:
    """Rows just read: the copy's columns, `_file` (an index into `readings`) and `_row`."""

    rows: str
    count: int
    readings: Sequence[Reading]
    replaces: frozenset[int] = frozenset()  # the series whose lost rows go, whatever `on_change` says
    cursor: str | None = None  # the column from whose least value onwards the table was read
    rewritten: frozenset[int] = frozenset()  # the series whose files have changed other than by growing


def absorb(run: Run, copy: Copy, delivery: Delivery) -> None:
    source, summary = copy.source, run.summaries[copy.source]
    earlier = run.sources[source].readings
    if len(earlier) + len(delivery.readings) > FILES:
        raise run.error(("sources", source), f"A source can be read from at most {FILES:,} files.")
    run.update_source(source, readings=(*earlier, *delivery.readings))
    read = _with_lineage(copy, delivery, len(earlier))
    again = {reading.series for reading in delivery.readings} & {reading.series for reading in earlier}
    new = read
    if again:
        reread = f"FROM ({run.with_series(source, read)}) WHERE _series IN ({literals(sorted(again))})"
        if delivery.rewritten:
            renew_overruled(run, copy, reread, delivery.rewritten)
        gained, lost = difference(run, reread, _held(run, copy, delivery, again), copy.columns)
        _part_with(run, copy, delivery, again, lost)
        first_read = [len(earlier) + n for n, r in enumerate(delivery.readings) if r.series not in again]
        is_new = f"list_contains({literal(first_read)}, _file)" if first_read else "FALSE"
        is_new += f" OR _id IN ({gained})" if gained else ""
        new = f"FROM ({read}) WHERE {is_new}"
        if not delivery.cursor:
            copy.reread = tuple(n for n, reading in enumerate(earlier) if reading.series in again)
    if skipped := repeated_rows(run, source, new, copy.rows, copy.columns):
        new = without_ids(new, skipped)
        summary.notes.append(f"{counted(run.count(skipped), 'row')} skipped, which another file has too")
    summary.loaded = copy.add(new)
    summary.unchanged = delivery.count - summary.loaded


def _with_lineage(copy: Copy, delivery: Delivery, first: int) -> str:
    loads = [reading.load for reading in delivery.readings]
    load = str(loads[0]) if len(set(loads)) == 1 else f"{literal(loads)}[d._file + 1]"
    lineage = {"_id": row_id(f"d._file + {first}", "d._row"), "_file": f"d._file + {first}", "_row": "d._row"}
    values = (
        f"CAST({sql} AS {LINEAGE[name]}) AS {name}" for name, sql in (lineage | {"_load": load}).items()
    )
    return f"SELECT {identifiers(copy.columns)}, {', '.join(values)} FROM ({delivery.rows}) AS d"


def _held(run: Run, copy: Copy, delivery: Delivery, series: set[int]) -> str:
    """The rows that these series had when they were last read.

    Without a key to match by, a kept row that comes back is no news either.
    """
    source = copy.source
    if run.model.sources[source].on_change != "append" or matches_by_key(run, source, copy.columns):
        rows = without_ids(copy.of_series(copy.log, series), copy.left)
    else:
        rows = copy.of_series(copy.rows, series)
    if delivery.cursor:
        cursor = identifier(delivery.cursor)
        start = f"(SELECT min({cursor}) FROM ({delivery.rows}))"
        undated = f"EXISTS (FROM ({delivery.rows}) WHERE {cursor} IS NULL)"
        rows = union(
            f"FROM ({rows}) WHERE {cursor} >= {start}", f"FROM ({rows}) WHERE {cursor} IS NULL AND {undated}"
        )
    return run.with_series(copy.source, rows)


def _part_with(run: Run, copy: Copy, delivery: Delivery, series: set[int], lost: str | None) -> None:
    """Record the rows that their files no longer have, as the model says."""
    source, summary = copy.source, run.summaries[copy.source]
    rule = run.model.sources[source].on_change
    if lost and rule == "append":
        lost = run.keep_any(without_ids(lost, copy.left))
    if lost and (replaces := series if rule == "replace" else delivery.replaces):
        replaced = lost if replaces >= series else with_ids(copy.of_series(copy.log, replaces), lost)
        summary.deleted += copy.depart(replaced, "deleted")
        lost = run.keep_any(without_ids(lost, replaced))
    if lost and (rule == "append" or matches_by_key(run, source, copy.columns)):
        copy.depart(lost, "kept")
    elif lost:
        raise rows_lost(run, source, lost)
