"""What the model does with a source, which decides what a row seen again, or no longer seen, means."""

from collections.abc import Iterable, Iterator

from starlode.etl.feed import find_column
from starlode.etl.feeds.lookup import split_match
from starlode.etl.origins import made_of
from starlode.etl.run import Run
from starlode.warehouse.model.facts import Fact


def facts_fed(run: Run, source: str) -> list[str]:
    """The facts whose rows come from this source's, directly or through SQL."""
    direct = [name for name, fact in run.model.facts.items() if fact.source == source]
    queries = [name for name in _queries(run, source) if _base(run, name) in (source, None)]
    return direct + [fact for name in queries for fact in facts_fed(run, name)]


def feeds_a_fact(run: Run, source: str) -> bool:
    return bool(facts_fed(run, source))


def replaces_rows(run: Run, source: str) -> bool:
    """Whether the source or all its facts have a key, so that a row that is read again does not add up."""
    keys = (run.model.facts[name].key for name in facts_fed(run, source))
    return bool(run.model.sources[source].key) or all(keys)


def matches_by_key(run: Run, source: str, columns: Iterable[str]) -> bool:
    """Whether every reader tells a changed row from a new one, so that keeping both counts nothing twice."""
    if run.model.sources[source].key:
        return True
    if any(
        role.bridge and role.bridge.source == source
        for fact in _facts(run)
        for role in fact.dimensions.values()
    ):
        return False
    return replaces_rows(run, source) and (
        not _queries(run, source) or bool(implied_key(run, source, columns))
    )


def implied_key(run: Run, source: str, columns: Iterable[str]) -> list[str]:
    """SQL and cleaning know nothing of keys, so a row that its file has replaced must go before them."""
    is_filtered = _queries(run, source) or run.model.sources[source].clean
    is_keyed = all(run.model.facts[name].key for name in facts_fed(run, source))
    return row_key(run, source, columns) if is_filtered and is_keyed else []


def row_key(run: Run, source: str, columns: Iterable[str]) -> list[str]:
    """The columns by which the model identifies the source's rows, if it shows that."""
    columns = list(columns)
    found = ([find_column(text, columns) for text in key] for key in _keys(run, source))
    return max(([name for name in key if name] for key in found if key and all(key)), key=len, default=[])


def _keys(run: Run, source: str) -> Iterator[tuple[str, ...]]:
    """A column that orders a key's rows is part of it here, since the earlier rows still have a use."""
    for fact in _facts(run):
        if fact.source == source and fact.key:
            yield (*fact.key, *filter(None, [fact.latest_by]))
    for name in _queries(run, source):
        if (query := run.sources[name].query) and query.base == source:
            yield from (tuple(dict.fromkeys(made_of(key, query.made))) for key in _keys(run, name))
    if feeds_a_fact(run, source):
        return
    for dimension in run.model.dimensions.values():
        if dimension.source == source and dimension.key:
            effective = dimension.history.effective if dimension.history else None
            yield (*dimension.key, *filter(None, [effective, dimension.latest_by]))
    for other in run.model.sources.values():
        if source in other.lookup:
            yield tuple(split_match(text)[1] for text in other.lookup[source])


def _queries(run: Run, source: str) -> list[str]:
    return [name for name, state in run.sources.items() if state.query and source in state.query.inputs]


def _base(run: Run, name: str) -> str | None:
    query = run.sources[name].query
    return query.base if query else None


def _facts(run: Run) -> Iterable[Fact]:
    return run.model.facts.values()
