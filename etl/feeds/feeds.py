"""Each source's feed: its rows or its query's, cleaned, with its lookups."""

from collections.abc import Mapping
from dataclasses import replace

from starlode.etl.feed import Feed
from starlode.etl.feeds.lookup import look_up
from starlode.etl.feeds.sql import run_query
from starlode.etl.rejects import Rejects
from starlode.etl.run import Run
from starlode.warehouse.progress import progress

_DEFINITION = ("sql", "changes_grain", "clean", "lookup")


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
    redefined = run.changed("model", "time_zone") or any(
        run.changed("model", "sources", name, key) for key in _DEFINITION
    )
    feed = run_query(run, name, query, feeds, redefined=redefined) if query else copies[name]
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
    run.update_source(name, columns=columns)
    return feed
