"""A source's feed without the rows that fail its checks, and how recent its rows are."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import replace

from starlode.etl.checks.freshness import latest_instant
from starlode.etl.checks.rules import failed_checks
from starlode.etl.dimensions.carry_over import earlier_key
from starlode.etl.feed import Feed
from starlode.etl.intake.uses import row_key
from starlode.etl.rejects import Rejects
from starlode.etl.rows import lacking, union, with_ids, without_ids
from starlode.etl.run import Run
from starlode.warehouse.quoting import identifiers
from starlode.warehouse.star.star import INFERRED_COLUMN


def checked_feed(run: Run, name: str, feed: Feed, feeds: Mapping[str, Feed], rejects: Rejects) -> Feed:
    """A stored row stays rejected until the checks change, or what it was compared with does."""
    checks, summary = run.model.sources[name].checks, run.summaries[name]
    assert checks
    feeds = {**feeds, name: feed}
    members = {dimension: _keys(run, dimension, feeds) for dimension in checks.exists}
    key = row_key(run, name, feed.columns)

    def failures(rows: str, earlier: str | None) -> str | None:
        return failed_checks(
            run.connection, run.model_file, name, rows, feed.columns, earlier=earlier, members=members
        )

    def staying(rows: str, new: str) -> str:
        """The accepted rows that `new` does not replace."""
        rows = without_ids(without_ids(rows, rejects.ids(name, "checks")), new)
        return _latest(lacking(rows, new, key), key) if key else rows

    if feed.anew:
        rejects.forget(name, "checks")
    elif feed.removed:
        rejects.forget(name, "checks", ids=feed.removed)
    added, waiting = feed.added, rejects.ids(name, "checks")
    sources = (feeds[run.model.dimensions[dimension].source or ""] for dimension in checks.exists)
    if waiting and (any(source.changed for source in sources) or (checks.unique and feed.removed)):
        again = with_ids(feed.rows, waiting)
        if cleared := run.keep_any(without_ids(again, failures(again, staying(feed.rows, again)))):
            rejects.forget(name, "checks", ids=cleared)
            summary.notes.append(f"{run.count(cleared):,} rejected before now pass")
            added = union(added, cleared)
    if offered := _latest(feed.rows, key) if feed.anew else feed.added:
        count = run.count(offered)
        if failed := failures(offered, None if feed.anew else staying(feed.rows, offered)):
            summary.judged(count)
            summary.loaded -= rejects.add(name, "checks", failed, max(count, summary.read))
    rejected = rejects.ids(name, "checks")
    feed = replace(
        feed,
        rows=without_ids(feed.rows, rejected),
        added=added and without_ids(added, rejected),
        steps=(*feed.steps, lambda rows: without_ids(rows, rejected)),
    )
    if checks.freshness:
        _note_freshness(run, name, feed)
    return feed


def _latest(rows: str, key: list[str]) -> str:
    """Without the rows that a later load has replaced."""
    return f"FROM ({rows}) QUALIFY _load = max(_load) OVER (PARTITION BY {identifiers(key)})" if key else rows


def _keys(run: Run, name: str, feeds: Mapping[str, Feed]) -> str:
    """The keys that the dimension's source has, or has had."""
    spec, dimension = run.model.dimensions[name], run.star.dimensions[name]
    feed = feeds[spec.source or ""]
    keys = f"SELECT {', '.join(map(feed.value, spec.key))} FROM ({feed.rows})"
    if (key := earlier_key(run, dimension)) and (stored := run.stored(dimension.table)):
        members = f"FROM ({run.draft.select(stored)}) WHERE NOT {INFERRED_COLUMN}"
        keys += f" UNION ALL SELECT {identifiers(key.values())} {members}"
    return keys


def _note_freshness(run: Run, name: str, feed: Feed) -> None:
    checks, now = run.model.sources[name].checks, dt.datetime.now(dt.UTC)
    if not (checks and checks.freshness and checks.freshness.column and feed.changed):
        return
    whole = feed.anew or feed.removed
    rows = feed.rows if whole else feed.added or feed.rows
    latest = latest_instant(run.connection, run.model_file, name, rows, feed.columns, now, run.engine)
    known = None if whole else run.sources[name].latest
    run.update_source(name, latest=max(filter(None, [latest, known]), default=None))
