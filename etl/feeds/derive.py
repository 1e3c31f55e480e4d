"""Each source's feed: its rows or its query's, cleaned, with its lookups, and checked."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import replace

from starlode.etl.feed import Feed
from starlode.etl.feeds.lookup import look_up
from starlode.etl.feeds.sql import run_query
from starlode.etl.rejects import Rejects
from starlode.etl.run import Run
from starlode.warehouse.progress import progress

_QUERY = ("sql", "changes_grain")
_PREPARATION = ("clean", "lookup", "checks")


def derive_feeds(run: Run, order: list[str], copies: Mapping[str, Feed], rejects: Rejects) -> dict[str, Feed]:
    feeds: dict[str, Feed] = {}
    for name in order:
        with progress(f"Preparing {name}"), run.computing(("sources", name)):
            feeds[name] = _derive(run, name, copies, feeds, rejects)
    return feeds


def _derive(
    run: Run, name: str, copies: Mapping[str, Feed], feeds: Mapping[str, Feed], rejects: Rejects
) -> Feed:
    source, query = run.model.sources[name], run.sources[name].query

    def differs(keys: tuple[str, ...]) -> bool:
        return run.changed("model", "time_zone") or any(
            run.changed("model", "sources", name, k) for k in keys
        )

    feed = run_query(run, name, query, feeds, redefined=differs(_QUERY)) if query else copies[name]
    redefined = differs(_QUERY + _PREPARATION)
    has_news = feed.added or not run.sources[name].changed_at
    feed = replace(feed, anew=feed.anew or redefined)
    columns = feed.columns
    if source.clean:
        from starlode.etl.feeds.cleaning import cleaned_feed

        feed = cleaned_feed(run, name, feed, rejects)
    elif redefined:
        rejects.forget(name, "cleaning")
    # A column that appears in a source may take the name by which a looked-up one was known.
    if source.lookup and run.changed_columns(name, columns):
        feed = replace(feed, anew=True)
    for other in source.lookup:
        feed = look_up(run, name, feed, other, feeds[other])
    if source.checks:
        from starlode.etl.feeds.checks import checked_feed

        feed = checked_feed(run, name, feed, feeds, rejects)
    elif redefined:
        rejects.forget(name, "checks")
    run.update_source(name, columns=columns)
    if has_news:
        run.update_source(name, changed_at=dt.datetime.now(dt.UTC))
    return feed
