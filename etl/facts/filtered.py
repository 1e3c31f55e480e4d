"""A filter runs before a fact's key, so it can hide the row that should replace one of the fact's.

An order's `cancelled` row ends its `open` one, but its `refund` row leaves its `sale` alone. The rows cannot
show which is meant, so the load stops until the model does.
"""

from collections.abc import Mapping

from starlode.etl.conflicts import is_ascending, sharing_a_key, shown
from starlode.etl.feed import Feed, find_column
from starlode.etl.feeds.sql import over, plain
from starlode.etl.lineage import CELLS
from starlode.etl.origins import chain, columns_behind, made_of
from starlode.etl.rejects import Rejects
from starlode.etl.rows import distinct, equal, lacking, matching, union, with_ids, without_ids
from starlode.etl.run import Run
from starlode.etl.state import SourceQuery
from starlode.warehouse.errors import DataError
from starlode.warehouse.quoting import identifier, identifiers
from starlode.warehouse.text import counted

_ROW = f"_id - _id % {CELLS}"  # of the copy, also for a row unpivoted from it


def guard_filtered(
    run: Run, fact: str, feeds: Mapping[str, Feed], copies: Mapping[str, Feed], rejects: Rejects
) -> None:
    """Stop if the fact would hold a row although a filter has left out a later one with its key."""
    spec = run.model.facts[fact]
    names = chain(run, spec.source)
    if spec.key and (query := run.sources[names[-1]].query):
        for source in query.passes:
            _guard_whole(run, fact, query, source, feeds, copies, rejects)
    feed, copy = feeds[spec.source], copies.get(names[-1])
    if not (spec.key and copy and _is_filtered(run, names)) or run.model.sources[names[-1]].key:
        return
    if not (key := columns_behind(run, spec.source, spec.key, copy.columns)):
        return
    rows = copy.rows
    if feed.anew or run.changed("model", "facts", fact):
        if is_ascending(run, rows, key):
            return
    elif changed := union(*(distinct(part, ["_id"]) for part in _changes(feed, copy))):
        touched = union(with_ids(rows, f"SELECT {_ROW} AS _id FROM ({changed})"), copy.removed)
        rows = matching(rows, run.keep(distinct(touched, key)), key)
    else:
        return
    if (contest := sharing_a_key(run, _accepted(rows, names, rejects), key)) and (
        pairs := run.keep_any(_outdated(run, fact, feed, copy, contest, key))
    ):
        _stop(run, fact, names[-1], pairs, key)


def _guard_whole(
    run: Run,
    fact: str,
    query: SourceQuery,
    source: str,
    feeds: Mapping[str, Feed],
    copies: Mapping[str, Feed],
    rejects: Rejects,
) -> None:
    """Such a query's rows have no lineage, so see which keys it loses without `source`'s earlier rows."""
    spec, names = run.model.facts[fact], chain(run, source)
    feed, copy = feeds[source], copies.get(names[-1])
    if not (copy and (query.filters or _is_filtered(run, names))) or run.model.sources[names[-1]].key:
        return
    if not (copy.changed or run.changed("model") or any(feeds[name].changed for name in query.inputs)):
        return
    inputs = {name: plain(feeds[name], feeds[name].rows) for name in query.inputs}
    result = over(query.sql, inputs)
    columns = run.columns(result)
    result_key = columns_behind(run, spec.source, spec.key, columns)
    read = made_of(result_key, query.made)
    key = columns_behind(run, source, read, copy.columns)
    if not (key and all(find_column(name, feed.columns) for name in read)):
        return
    if is_ascending(run, copy.rows, key):
        return
    if not (contest := sharing_a_key(run, _accepted(copy.rows, names, rejects), key)):
        return
    latest = made_of(columns_behind(run, spec.source, filter(None, [spec.latest_by]), columns), query.made)
    age = _age(columns_behind(run, source, latest, copy.columns), "_id" if spec.pick else "_file")
    newest = f"OVER (PARTITION BY {identifiers(key)} ORDER BY ({age}) DESC)"
    if not (earlier := run.keep_any(f"SELECT _id FROM ({contest}) QUALIFY rank() {newest} > 1")):
        return
    current = f"FROM ({feed.rows}) WHERE {_ROW} NOT IN (SELECT _id FROM ({earlier}))"
    without = over(query.sql, inputs | {source: plain(feed, current)})
    if lost := run.keep_any(lacking(distinct(result, result_key), without, result_key)):
        [(count, *values)] = run.fetch(
            f"SELECT count(*) OVER (), {_texts(result_key)} FROM ({lost}) ORDER BY ALL LIMIT 1"
        )
        example = f"{_member(result_key, values)}: its latest row in {names[-1]} is left out"
        raise _error(run, fact, names[-1], count, example)


def _accepted(rows: str, names: list[str], rejects: Rejects) -> str:
    rejected = union(*(rejects.ids(name, stage) for name in names for stage in ("cleaning", "checks")))
    return without_ids(rows, rejected and f"SELECT {_ROW} AS _id FROM ({rejected})")


def _age(latest: list[str], last: str) -> str:
    parts = [part for name in map(identifier, latest) for part in (f"{name} IS NOT NULL", name)]
    return ", ".join([*parts, "_load", last])


def _changes(*feeds: Feed) -> list[str]:
    return [rows for feed in feeds for rows in (feed.added, feed.removed) if rows]


def _is_filtered(run: Run, names: list[str]) -> bool:
    cleanings = [cleaning for name in names if (cleaning := run.model.sources[name].clean)]
    if any(c.duplicates and c.duplicates.by and c.duplicates.action != "flag" for c in cleanings):
        return False  # the model says that the first row stays
    queries = [query for name in names if (query := run.sources[name].query)]
    return any(cleaning.where for cleaning in cleanings) or any(query.filters for query in queries)


def _outdated(run: Run, fact: str, feed: Feed, copy: Feed, contest: str, key: list[str]) -> str:
    """The keys in `contest` whose winner is older than a row left out, with the ids of both.

    Where nothing orders the rows of one file, those with one key are taken to be of different kinds.
    """
    spec = run.model.facts[fact]
    latest = columns_behind(run, spec.source, filter(None, [spec.latest_by]), copy.columns)
    age = _age(latest, "_id" if spec.pick else "0")
    ranked = f"SELECT *, dense_rank() OVER (ORDER BY {age}) AS _nth FROM ({contest})"
    deletes = f"({feed.value(spec.delete_when)}) IS TRUE" if spec.delete_when else "FALSE"
    passed = run.keep(
        f"SELECT {_ROW} AS _id, _id % {CELLS} AS _side, {deletes} AS _fate FROM ({feed.rows}) "
        f"WHERE {_ROW} IN (SELECT _id FROM ({contest}))"
    )
    winners = (
        f"FROM ({ranked}) JOIN ({passed}) USING (_id) QUALIFY "
        f"row_number() OVER (PARTITION BY {identifiers(key)}, _side ORDER BY _nth DESC, _id DESC) = 1"
    )
    values = ", ".join(f"a.{identifier(column)}" for column in key)
    return (
        f"SELECT {values}, min(a._id) AS _id, arg_min(b._id, a._id) AS _other "
        f"FROM ({winners}) AS a JOIN ({ranked}) AS b ON {equal(key)} "
        f"ANTI JOIN ({passed}) AS c ON c._id = b._id AND c._side = a._side "
        f"WHERE NOT a._fate AND NOT ({equal(copy.columns)}) "
        "AND (b._nth > a._nth OR (b._nth = a._nth AND b._file <> a._file)) GROUP BY ALL"
    )


def _stop(run: Run, fact: str, source: str, pairs: str, key: list[str]) -> None:
    [(count, kept, left_out, *values)] = run.fetch(
        f"SELECT count(*) OVER (), _id, _other, {_texts(key)} FROM ({pairs}) ORDER BY _id LIMIT 1"
    )
    rows = f"{run.where(source, left_out)} is left out, and {run.where(source, kept)} is not"
    raise _error(run, fact, source, count, f"{_member(key, values)}: {rows}")


def _texts(key: list[str]) -> str:
    return ", ".join(f"CAST({identifier(column)} AS VARCHAR)" for column in key)


def _member(key: list[str], values: list[str | None]) -> str:
    return ", ".join(f"{column} {shown(value)}" for column, value in zip(key, values, strict=True))


def _error(run: Run, fact: str, source: str, count: int, example: str) -> DataError:
    return run.error(
        ("facts", fact, "key"),
        f"A filter leaves out the latest row of {counted(count, 'key')} of {fact}, so an earlier one would "
        f"still count:\n    {example}",
        f"If the later row replaces the earlier, put the `key` on the source {source} too, or move the "
        "filter to the fact's `delete_when`. If they are different things, add the column that tells them "
        "apart to the fact's `key`.",
    )
