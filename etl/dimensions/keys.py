"""The types of a dimension's columns."""

from collections.abc import Iterator, Mapping

from starlode.etl.dimensions.carry_over import earlier_key
from starlode.etl.feed import Feed
from starlode.etl.rows import numbered
from starlode.etl.run import Run
from starlode.etl.values import common_type
from starlode.warehouse.quoting import identifier
from starlode.warehouse.star.star import DimensionTable


def column_types(run: Run, dimension: DimensionTable, feeds: Mapping[str, Feed]) -> dict[str, str]:
    """As in the source, but a key must also hold every value that a fact may name and that it has held."""
    own = feeds[run.model.dimensions[dimension.name].source or ""]
    types = dict(zip(dimension.columns, _types(run, own, tuple(dimension.columns.values())), strict=True))
    kinds = {column: [kind] for column, kind in types.items()}
    for columns, source, texts in _references(run, dimension):
        for column, kind in zip(columns, _types(run, feeds[source], texts), strict=True):
            kinds[column].append(kind)
    types = {column: common_type(found) for column, found in kinds.items()}
    stored = run.stored(dimension.table)
    for column, earlier in (earlier_key(run, dimension) or {}).items():
        if stored and (was := stored.columns[earlier]) != types[column]:
            name = identifier(earlier)
            back = f"TRY_CAST(TRY_CAST({name} AS {types[column]}) AS {was})"
            if run.count(f"FROM ({run.draft.select(stored)}) WHERE {name} IS DISTINCT FROM {back}"):
                types[column] = common_type([types[column], was])
    return types


def _references(run: Run, dimension: DimensionTable) -> Iterator[tuple[list[str], str, tuple[str, ...]]]:
    """For each role of the dimension: the columns that it names, from which source, and by what."""
    for name, fact in run.star.facts.items():
        spec = run.model.facts[name]
        for role, link in fact.links.items():
            target, given = run.star.dimensions[link.dimension], spec.dimensions[role]
            if dimension.name not in (target.name, target.shrinks):
                continue
            texts = given.bridge.key if given.bridge else given.key or tuple(target.columns.values())
            columns = list(target.business_key or target.columns)[-len(texts) :]
            yield columns, given.bridge.source if given.bridge else spec.source, texts


def _types(run: Run, feed: Feed, texts: tuple[str, ...]) -> list[str]:
    return list(feed.types(run.connection, numbered("value", map(feed.value, texts))).values())
