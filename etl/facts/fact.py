"""Bringing one fact up to date: find the changes, make their rows, and rewrite only the files they touch."""

from collections.abc import Iterator, Mapping

from starlode.etl.dimensions.members import Members
from starlode.etl.facts import files as fact_files
from starlode.etl.facts.bridge import Bridge
from starlode.etl.facts.changes import Changes, find_changes, with_stale
from starlode.etl.facts.links import Linker
from starlode.etl.feed import Feed
from starlode.etl.rows import distinct, equal, named, union, with_ids, without_ids
from starlode.etl.run import Run
from starlode.etl.summary import TableSummary
from starlode.etl.values import digits
from starlode.warehouse.quoting import identifier
from starlode.warehouse.star.calendar import date_key
from starlode.warehouse.star.star import UNKNOWN_KEY, FactTable
from starlode.warehouse.store.manifest import Table

_FAST_DIGITS = 18  # DuckDB holds a longer decimal in 128 bits, which is several times slower to scan


def update_fact(
    run: Run, fact: FactTable, feeds: Mapping[str, Feed], members: Mapping[str, Members]
) -> TableSummary:
    feed, stored = feeds[run.model.facts[fact.name].source], run.stored(fact.table)
    bridges = {
        role: Bridge(run, fact, link, feeds, members[link.dimension])
        for role, link in fact.links.items()
        if link.bridge
    }
    linker = Linker(run, fact, feed, members, bridges)
    summary = TableSummary(name=fact.table)
    if not stored or feed.anew or _must_rebuild(run, fact, stored, linker.columns, members, bridges):
        table = Table(columns={name: _fast(kind) for name, kind in linker.columns.items()})
        for bridge in bridges.values():
            bridge.forget()
        changes = find_changes(run, fact.name, feed, rebuild=True)
    else:
        table = stored
        changes = find_changes(run, fact.name, feed, rebuild=False)
        if stale := union(*_stale_ids(run, fact, table, feed, members, bridges)):
            held = with_ids(f"SELECT _id FROM ({run.draft.select(table)})", stale) if bridges else stale
            if ids := run.keep_any(distinct(held, ["_id"])):
                changes = with_stale(run, changes, feed, ids)
    run.tables[fact.table] = _apply(run, fact, table, linker, changes, summary)
    for bridge in bridges.values():
        bridge.save()
    summary.rows = run.tables[fact.table].rows
    if stored and table is not stored:
        summary.rebuilt = True
        summary.added, summary.deleted = (
            max(summary.rows - stored.rows, 0),
            max(stored.rows - summary.rows, 0),
        )
    return summary


def _must_rebuild(
    run: Run,
    fact: FactTable,
    stored: Table,
    columns: dict[str, str],
    members: Mapping[str, Members],
    bridges: Mapping[str, Bridge],
) -> bool:
    if any(stored.columns.get(name) not in (kind, _fast(kind)) for name, kind in columns.items()):
        return True
    for part in ("source", "key", "pick", "latest_by", "delete_when", "dimensions"):
        if run.changed("model", "facts", fact.name, part):
            return True
    if any(run.changed("star", "facts", fact.name, part) for part in ("links", "attributes", "inputs")):
        return True
    for link in fact.links.values():
        dimension = run.star.dimensions[link.dimension]
        if dimension.is_calendar:
            if link.grain and run.changed("star", "dimensions", dimension.name):
                return True
        elif members[dimension.name].is_new or (dimension.shrinks and members[dimension.shrinks].altered):
            return True
    return any(bridge.is_new for bridge in bridges.values())


def _stale_ids(
    run: Run,
    fact: FactTable,
    table: Table,
    feed: Feed,
    members: Mapping[str, Members],
    bridges: Mapping[str, Bridge],
) -> Iterator[str | None]:
    """The rows that may point at a version no longer in force on their date, or at an outdated group."""
    for role, link in fact.links.items():
        if role in bridges:
            yield bridges[role].relinked(feed)
        if link.dimension not in members or not (outdated := members[link.dimension].outdated):
            continue
        outdated = bridges[role].outdated(outdated) if role in bridges else outdated
        points_at = f"f.{identifier(link.column)} = o._key"
        if not fact.date_role:
            yield f"SELECT _id FROM ({run.draft.select(table)}) AS f SEMI JOIN ({outdated}) AS o ON {points_at}"
            continue
        column = fact.links[fact.date_role].column
        date = f"f.{identifier(column)}"
        [(earliest,)] = run.fetch(f"SELECT min({date_key('_from')}) FROM ({outdated})")
        if earliest is None:
            continue
        late = [file for file in table.files if file.ranges.get(column, (0, 0))[1] >= earliest]
        for files, dated in ((late, f"{date} >= {date_key('o._from')}"), (None, f"{date} = {UNKNOWN_KEY}")):
            rows = run.draft.select(table, files)
            yield f"SELECT _id FROM ({rows}) AS f JOIN ({outdated}) AS o ON {points_at} WHERE {dated}"


def _apply(
    run: Run, fact: FactTable, table: Table, linker: Linker, changes: Changes, summary: TableSummary
) -> Table:
    summary.repeated = changes.repeated
    made, rows = None, 0
    if changes.incoming:
        made, rows = run.temporary(
            f"FROM ({linker.link(changes.incoming)}) ORDER BY {fact_files.order_of(fact)}"
        )
        assert rows == run.count(changes.incoming), "linking neither adds nor drops a row"
        table = Table(columns=_inspect(run, fact, made, table.columns, linker), files=table.files)
    files = list(table.files)
    if changes.outgoing and files:
        leaving, unchanged = _compare(run, table, made, changes.outgoing, summary)
        if leaving:
            files = fact_files.without_rows(run, fact, table, leaving)
        if unchanged:
            made, rows = run.temporary(
                f"{without_ids(f'FROM {made}', unchanged)} ORDER BY {fact_files.order_of(fact)}"
            )
    summary.added = rows - summary.updated - summary.relinked
    if made:
        typed = named({name: f"CAST({identifier(name)} AS {kind})" for name, kind in table.columns.items()})
        files += fact_files.write_ordered(run, fact, typed, made, rows)
        run.fetch(f"DROP TABLE {made}")
    updated = Table(columns=table.columns, files=tuple(fact_files.compacted(run, fact, table, files)))
    assert updated.rows == table.rows + summary.added - summary.deleted, "every row is accounted for"
    return updated


def _inspect(run: Run, fact: FactTable, made: str, columns: dict[str, str], linker: Linker) -> dict[str, str]:
    """Check the new rows' dates and note their years. Returns the columns, widened where a value needs it."""
    dated = [link for link in fact.links.values() if run.star.dimensions[link.dimension].is_calendar]
    for link in dated:
        key = identifier(link.column)
        years = {year for (year,) in run.fetch(f"SELECT DISTINCT {key} // 10000 FROM {made}")}
        if None in years:
            [(id, count)] = run.fetch(f"SELECT min(_id), count(*) FROM {made} WHERE {key} IS NULL")
            raise linker.not_a_date(link, id, count)
        run.years.setdefault(link.dimension, set()).update(years - {UNKNOWN_KEY})
    narrowed = {name: digits(kind) for name, kind in columns.items() if kind != linker.columns[name]}
    if not narrowed:
        return columns
    too_long = ", ".join(
        f"greatest(max({identifier(name)}), -min({identifier(name)})) >= {10 ** size[0]}"
        for name, size in narrowed.items()
        if size
    )
    [wide] = run.fetch(f"SELECT {too_long} FROM {made}")
    return columns | {
        name: linker.columns[name] for name, needed in zip(narrowed, wide, strict=True) if needed
    }


def _compare(
    run: Run, table: Table, made: str | None, outgoing: str, summary: TableSummary
) -> tuple[str | None, str | None]:
    """The ids of the stored rows that go, and of the new rows that are not needed because theirs stay."""
    outgoing = run.keep(outgoing)
    held = with_ids(run.draft.select(table), outgoing)
    values = [name for name in table.columns if name != "_id"]
    stays = f"coalesce(o._alike AND b._id IS NOT NULL AND {equal(values)}, FALSE)" if made else "FALSE"
    fates = run.keep(
        f"SELECT o.*, {stays} AS _stays FROM ({held}) AS a JOIN ({outgoing}) AS o USING (_id)"
        + (f" LEFT JOIN {made} AS b ON b._id = o._successor" if made else "")
    )
    [(summary.deleted, summary.updated, summary.relinked, repeated, staying, total)] = run.fetch(
        "SELECT count(*) FILTER (_successor IS NULL), "
        "count(_successor) FILTER (NOT _stays AND NOT _stale), count(*) FILTER (NOT _stays AND _stale), "
        f"count(*) FILTER (_stays AND _successor <> _id), count(*) FILTER (_stays), count(*) FROM ({fates})"
    )
    summary.repeated += repeated
    return (
        f"SELECT _id FROM ({fates}) WHERE NOT _stays" if staying < total else None,
        f"SELECT _successor AS _id FROM ({fates}) WHERE _stays" if staying else None,
    )


def _fast(kind: str) -> str:
    """The type to store a column in for as long as its values fit."""
    size = digits(kind) if kind.startswith("DECIMAL") else None
    return f"DECIMAL({_FAST_DIGITS},{size[1]})" if size and sum(size) > _FAST_DIGITS > size[1] else kind
