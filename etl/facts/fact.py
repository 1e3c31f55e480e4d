"""Bringing one fact up to date: find the changes, make their rows, and rewrite only the files they touch."""

from collections.abc import Iterator, Mapping

from starlode.etl.dimensions.members import Members
from starlode.etl.facts.bridge import Bridge
from starlode.etl.facts.changes import Changes, find_changes, with_stale
from starlode.etl.facts.files import FactFiles
from starlode.etl.facts.links import Linker
from starlode.etl.feed import Feed
from starlode.etl.rows import distinct, equal, union, with_ids, without_ids
from starlode.etl.run import Run, rows_per_file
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
        summary.added = max(summary.rows - stored.rows, 0)
        summary.deleted = max(stored.rows - summary.rows, 0)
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
            if run.changed("star", "dimensions", dimension.name, "columns" if link.grain else "is_calendar"):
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
            rows = run.draft.select(table)
            yield f"SELECT _id FROM ({rows}) AS f SEMI JOIN ({outdated}) AS o ON {points_at}"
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
    incoming, made, count, columns = changes.incoming, None, 0, table.columns
    if incoming:
        count, columns = _inspect(run, fact, linker.unlinked(incoming), columns, linker)
        made = linker.link(incoming)
    files = FactFiles(run, fact, Table(columns=columns, files=table.files))
    if changes.outgoing and table.files:
        made = made and run.keep(made)
        leaving, unneeded = _compare(run, files.table, made, changes.outgoing, summary)
        if leaving:
            files.remove(leaving)
        if made and unneeded:
            made, count = without_ids(made, unneeded), count - run.count(unneeded)
    if incoming and made:
        source = run.model.sources[run.model.facts[fact.name].source]
        # Without a sort each file is made from the source again, which is cheap only for a plain copy.
        is_plain = not (source.sql or source.clean or source.lookup or changes.outgoing)
        if is_plain and rows_per_file(count) < count and not run.engine.is_remote(made):
            files.add_in_order(made, linker.unlinked(incoming), count)
        else:
            files.add(made, count)
    files.compact()
    summary.added = count - summary.updated - summary.relinked
    assert files.table.rows == table.rows + summary.added - summary.deleted, "every row is accounted for"
    return files.table


def _inspect(
    run: Run, fact: FactTable, rows: str, columns: dict[str, str], linker: Linker
) -> tuple[int, dict[str, str]]:
    """Check the new rows' dates and note their years. Returns their number, and columns that hold them."""
    dates = run.date_links(fact)
    narrowed = {
        name: size[0]
        for name, kind in columns.items()
        if kind != linker.columns[name] and (size := digits(kind))
    }
    parts = ["count(*)", *(f"{identifier(link.column)} // 10000" for link in dates)]
    parts += [f"max(abs({identifier(name)})) >= {10**whole}" for name, whole in narrowed.items()]
    groups = run.fetch(f"SELECT {', '.join(parts)} FROM ({rows}) GROUP BY ALL")
    for number, link in enumerate(dates, 1):
        years = {group[number] for group in groups}
        if None in years:
            [(id, count)] = run.fetch(
                f"SELECT min(_id), count(*) FROM ({rows}) WHERE {identifier(link.column)} IS NULL"
            )
            raise linker.not_a_date(link, id, count)
        run.years.setdefault(link.dimension, set()).update(years - {UNKNOWN_KEY})
    wide = [name for n, name in enumerate(narrowed, 1 + len(dates)) if any(group[n] for group in groups)]
    return sum(group[0] for group in groups), columns | {name: linker.columns[name] for name in wide}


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
        + (f" LEFT JOIN ({made}) AS b ON b._id = o._successor" if made else "")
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
