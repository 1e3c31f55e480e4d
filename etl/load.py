"""One load, from the sources to the tables of the next snapshot. Committing it is the caller's."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from starlode.etl.dimensions.calendar import save_calendar
from starlode.etl.dimensions.dimension import update_dimension
from starlode.etl.dimensions.keys import column_types
from starlode.etl.dimensions.members import Members
from starlode.etl.dimensions.shrunken import update_shrunken
from starlode.etl.dimensions.tree import save_tree
from starlode.etl.discard import guard_model_changes
from starlode.etl.facts.fact import update_fact
from starlode.etl.facts.filtered import guard_filtered
from starlode.etl.feed import Feed
from starlode.etl.feeds.derive import derive_feeds
from starlode.etl.feeds.order import parse_queries, source_order
from starlode.etl.intake.intake import take_in
from starlode.etl.intake.survey import stamp_of
from starlode.etl.reading import Reader
from starlode.etl.rejects import Rejects
from starlode.etl.run import Options, Run
from starlode.etl.state import LoadState, SourceQuery, SourceState
from starlode.etl.summary import Summary, TableSummary
from starlode.etl.validation.bind import Binder, problems_of
from starlode.etl.validation.glance import glance
from starlode.warehouse.model.model import ModelFile
from starlode.warehouse.progress import progress
from starlode.warehouse.quoting import literal
from starlode.warehouse.star.star import Star
from starlode.warehouse.store.draft import Draft
from starlode.warehouse.store.manifest import Table

_LONG_READ_BYTES = 100_000_000


@dataclass(frozen=True)
class Loaded:
    tables: dict[str, Table]  # the star's and the loader's own
    state: LoadState
    summary: Summary


def load(draft: Draft, model_file: ModelFile, star: Star, options: Options) -> Loaded:
    run = Run(draft, model_file, star, options)
    rejects = Rejects(run)
    queries = _queries(run)
    order = source_order(model_file, queries)
    _check_before_long_reading(run)
    guard_model_changes(run)
    if draft.cluster:
        from starlode.etl.spark import use_cluster

        use_cluster(run, draft.cluster)
    with _in_time_zone(run):
        copies = _read_sources(run, rejects)
        _bind(run, copies, queries)
        feeds = derive_feeds(run, order, copies, rejects)
        for fact in star.facts:
            with run.computing(("facts", fact)):
                guard_filtered(run, fact, feeds, copies, rejects)
        members = _update_dimensions(run, feeds)
        facts = _update_facts(run, feeds, members)
        dimensions = _save_dimensions(run, members)  # only now, since facts add members and years
        rejects.save()
    if options.as_of and not any(state.extracts for state in run.dimensions.values()):
        run.notes.append("No dimension keeps a history of extracts, so the as-of date was not needed.")
    return _outcome(run, dimensions, facts)


def _queries(run: Run) -> dict[str, SourceQuery]:
    problems, remodelled = problems_of(run.model_file), run.changed("model", "sources")
    names = [name for name, source in run.model.sources.items() if source.sql]
    if remodelled:
        queries = parse_queries(run.model_file, names, problems)
        problems.raise_any()
        for name in run.sources:
            run.update_source(name, query=queries.get(name))
    return {name: state.query for name, state in run.sources.items() if state.query}


def _check_before_long_reading(run: Run) -> None:
    """The model is always checked against the rows once they are read. A misspelt name need not wait."""
    if not run.changed("model"):
        return
    readers = [Reader.of(run.connection, run.model_file, name) for name in run.sources]
    new = [reader for reader in readers if not run.sources[reader.name].readings]
    paths = (path for reader in new if reader.source.path for path in reader.files(missing_ok=True))
    if (
        any(reader.source.url for reader in new)
        or sum(stamp_of(path)[0] for path in paths) > _LONG_READ_BYTES
    ):
        seen = glance(run.connection, run.model_file, run.star, run.draft.parent)
        if seen.is_certain:
            seen.problems.raise_any()


@contextmanager
def _in_time_zone(run: Run) -> Iterator[None]:
    """So that every cast of an instant to a day, ours or the model's, is made on the model's clock."""
    if run.model.time_zone != "UTC":
        run.fetch(f"SET GLOBAL TimeZone = {literal(run.model.time_zone)}")
    yield
    if run.model.time_zone != "UTC":
        run.fetch("SET GLOBAL TimeZone = 'UTC'")


def _read_sources(run: Run, rejects: Rejects) -> dict[str, Feed]:
    def read(name: str) -> Feed:
        with progress(name), run.computing(("sources", name)):
            return take_in(run, name, rejects)

    names = [name for name, source in run.model.sources.items() if source.kind != "sql"]
    with progress("Reading"):
        return dict(zip(names, run.workers.map(read, names), strict=True))


def _bind(run: Run, copies: Mapping[str, Feed], queries: Mapping[str, SourceQuery]) -> None:
    if run.changed("model") or any(
        feed.columns != run.sources[name].columns for name, feed in copies.items()
    ):
        problems = problems_of(run.model_file)
        columns = {name: feed.columns for name, feed in copies.items()}
        Binder(run.connection, run.model_file, run.star, problems).bind(columns, queries)
        problems.raise_any()


def _update_dimensions(run: Run, feeds: Mapping[str, Feed]) -> dict[str, Members]:
    def update(name: str) -> Members:
        dimension, feed = run.star.dimensions[name], feeds[run.model.dimensions[name].source or ""]
        with progress(dimension.table), run.computing(("dimensions", name)):
            return update_dimension(run, dimension, feed, column_types(run, dimension, feeds))

    names = [name for name, dimension in run.model.dimensions.items() if dimension.source]
    with progress("Updating"):
        members = dict(zip(names, run.workers.map(update, names), strict=True))
    for name, dimension in run.star.dimensions.items():
        if dimension.shrinks:
            members[name] = update_shrunken(run, dimension, members[dimension.shrinks])
    return members


def _update_facts(run: Run, feeds: Mapping[str, Feed], members: Mapping[str, Members]) -> list[TableSummary]:
    summaries = []
    for name, fact in run.star.facts.items():
        with progress(f"Updating {fact.table}"), run.computing(("facts", name)):
            summaries.append(update_fact(run, fact, feeds, members))
    return summaries


def _save_dimensions(run: Run, members: Mapping[str, Members]) -> list[TableSummary]:
    summaries = []
    for name, dimension in run.star.dimensions.items():
        if dimension.is_calendar:
            summaries.append(save_calendar(run, dimension))
            continue
        members[name].save()
        summaries.append(members[name].summary)
        if dimension.parent:
            save_tree(run, members[name])
    return summaries


def _outcome(run: Run, dimensions: list[TableSummary], facts: list[TableSummary]) -> Loaded:
    years = {name: tuple(sorted(years)) for name, years in run.years.items()}
    state = LoadState(sources=run.sources, dimensions=run.dimensions, years=years)
    changed = (
        run.changed("model")
        or run.changed("star")
        or any(table != run.stored(name) for name, table in run.tables.items())
        or state.dimensions != run.before.dimensions
        or _contents(state) - _contents(run.before)
        or any(_has_rotated(run.before.sources.get(name), now) for name, now in state.sources.items())
    )
    summary = Summary(
        snapshot=run.draft.id if changed and not run.options.dry_run else run.draft.id - 1,
        changed=bool(changed),
        dry_run=run.options.dry_run,
        sources=list(run.summaries.values()),
        dimensions=dimensions,
        facts=facts,
        notes=run.notes,
    )
    return Loaded(run.tables, msgspec.structs.replace(state, summary=summary), summary)


def _contents(state: LoadState) -> set[tuple[str, int, str]]:
    """A file whose new content changes no row is still worth a snapshot, or it would be read every night."""
    files = ((name, file) for name, source in state.sources.items() for file in source.files.values())
    return {(name, file.series, file.digest) for name, file in files if file.series is not None}


def _has_rotated(before: SourceState | None, now: SourceState) -> bool:
    """Worth a snapshot even without a new row, since a file can be followed only while it is there."""
    files = before.files.items() if before else ()
    return any(file.series not in (None, now.files.get(name, file).series) for name, file in files)
