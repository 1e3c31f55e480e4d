"""Which sources read which, and so the order in which their feeds are derived."""

import graphlib
from collections.abc import Iterable, Mapping

from starlode.etl.state import SourceQuery
from starlode.warehouse.model.checks import Checks
from starlode.warehouse.model.model import Model, ModelFile
from starlode.warehouse.model.problems import Problems


def parse_queries(model_file: ModelFile, names: Iterable[str], problems: Problems) -> dict[str, SourceQuery]:
    queries, sources = {}, model_file.model.sources
    for name in names:
        from starlode.etl.feeds.parse_sql import parse_source_sql

        with problems.at(("sources", name, "sql")):
            source = sources[name]
            queries[name] = parse_source_sql(source.sql or "", sources, changes_grain=source.changes_grain)
    return queries


def sources_read(model: Model, queries: Mapping[str, SourceQuery]) -> dict[str, list[str]]:
    """For each source, those that its query, its lookups and its checks read."""
    needs = {name: [*source.lookup] for name, source in model.sources.items()}
    for name, source in model.sources.items():
        needs[name] += queries[name].inputs if name in queries else ()
        referred = (model.dimensions[dimension].source for dimension in (source.checks or Checks()).exists)
        needs[name] += [other for other in referred if other and other != name]
    return needs


def source_order(model_file: ModelFile, queries: Mapping[str, SourceQuery]) -> list[str]:
    """Each source after those that it reads."""
    try:
        return list(graphlib.TopologicalSorter(sources_read(model_file.model, queries)).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1]
        message = f"These sources read each other in a circle: {' → '.join(reversed(cycle))}."
        raise model_file.error(("sources", cycle[0]), message) from None
