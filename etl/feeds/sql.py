"""Sources defined by SQL over other sources.

A query that takes the rows of one source one at a time is never stored: its rows keep that source's
lineage, and a load runs it on the new rows alone. Any other is run whole when an input changes, and its
result is stored as a file's rows are, so that only the difference reaches the star.
"""

from collections.abc import Mapping
from dataclasses import replace

import duckdb

from starlode.etl.feed import Feed
from starlode.etl.intake.absorb import Delivery, absorb
from starlode.etl.intake.copy import Copy
from starlode.etl.lineage import LINEAGE
from starlode.etl.rows import named
from starlode.etl.run import Run
from starlode.etl.state import Reading, SourceQuery
from starlode.warehouse.quoting import identifier, identifiers
from starlode.warehouse.text import counted

TRACE = "_traced"  # prefixes the lineage columns in a traced query


def over(sql: str, inputs: Mapping[str, str]) -> str:
    """`sql` with each of its inputs defined."""
    tables = ", ".join(f"{identifier(name)} AS NOT MATERIALIZED ({rows})" for name, rows in inputs.items())
    return f"{'WITH ' if tables else ''}{tables} FROM ({sql}\n)"


def run_query(run: Run, name: str, query: SourceQuery, feeds: Mapping[str, Feed], *, redefined: bool) -> Feed:
    inputs = {source: plain(feeds[source], feeds[source].rows) for source in query.inputs}
    columns = run.columns(over(query.sql, inputs))
    if query.base and query.traced:
        try:
            return _traced(run, name, query, feeds, inputs, columns, redefined=redefined)
        except duckdb.BinderException:
            pass  # it aggregates after all, by a function that the parser does not know
    if not (redefined or any(feeds[source].changed for source in query.inputs)):
        return Copy(run, name).save()
    _check_joins(run, name, query, inputs)
    copy = Copy(run, name)
    if redefined or copy.columns != columns:
        copy = Copy(run, name, fresh=True)
        run.update_source(name, readings=())
    run.update_source(name, origin=name)
    copy.widen(columns)
    typed = named({column: f"CAST({identifier(column)} AS {kind})" for column, kind in columns.items()})
    table, count = run.temporary(
        f"SELECT {typed}, 0 AS _file, row_number() OVER () AS _row FROM ({over(query.sql, inputs)})"
    )
    run.summaries[name].read = count
    reading = Reading(name=name, load=run.draft.id, series=0)
    absorb(run, copy, Delivery(f"FROM {table}", count, [reading], replaces=frozenset([0])))
    return copy.save()


def _traced(
    run: Run,
    name: str,
    query: SourceQuery,
    feeds: Mapping[str, Feed],
    inputs: dict[str, str],
    columns: dict[str, str],
    *,
    redefined: bool,
) -> Feed:
    base_name, traced = query.base or "", query.traced or ""
    base = feeds[base_name]
    lineage = named({column: TRACE + column for column in LINEAGE})

    def step(rows: str) -> str:
        return f"SELECT {identifiers(columns)}, {lineage} FROM ({over(traced, inputs | {base_name: rows})})"

    run.columns(step(base.rows))
    run.update_source(name, origin=run.sources[base_name].origin, readings=())
    anew = redefined or base.anew or any(feeds[other].changed for other in query.inputs if other != base_name)
    if offered := base.rows if anew else base.added:
        _check_joins(run, name, query, inputs | {base_name: plain(base, offered)})
        summary = run.summaries[name]
        summary.read, summary.loaded = run.count(offered), run.count(step(offered))
        summary.filtered = summary.read - summary.loaded
    return replace(base.through(step, columns), anew=anew)


def plain(feed: Feed, rows: str) -> str:
    return f"SELECT {identifiers(feed.columns)} FROM ({rows})"


def _check_joins(run: Run, name: str, query: SourceQuery, inputs: Mapping[str, str]) -> None:
    for join in query.joins:
        try:
            [(rows, joined, kept)] = run.fetch(over(join.sql, inputs))
        except duckdb.BinderException:
            continue  # a correlated subquery, which cannot run by itself and adds no rows
        if rows == joined == kept:
            continue
        faults = [f"drops {counted(rows - kept, 'row')}"] if kept < rows else []
        faults += [f"makes {counted(joined - kept, 'extra row')}"] if joined > kept else []
        raise run.error(
            ("sources", name, "sql"),
            f"The join in {name} {' and '.join(faults)} of the {rows:,} in {join.table}.",
            "A `lookup` brings in columns and keeps every row once. If the change is meant, say "
            "`changes_grain: true`.",
        )
