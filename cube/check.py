"""Checking a model's formulas, filters and named queries by planning them, which needs no data."""

from starlode.cube.binding.bind import bind
from starlode.cube.binding.conditions import ConditionBinder
from starlode.cube.binding.frames import time_arguments, whole_number
from starlode.cube.binding.members import AnyMember
from starlode.cube.catalog import Catalog
from starlode.cube.query import Query, expand
from starlode.cube.reports import plan_report
from starlode.cube.split import split
from starlode.warehouse.model.model import Model
from starlode.warehouse.model.problems import Problems
from starlode.warehouse.star.formula import Call, Filtered, Per, Recency, walk
from starlode.warehouse.star.star import Star


def check_queries(model: Model, star: Star, problems: Problems) -> None:
    catalog, members = Catalog(model, star, {}), AnyMember()
    conditions = ConditionBinder(catalog, members, list(star.facts))
    for name, text in model.filters.items():
        with problems.at(("filters", name)):
            conditions.bind(text, (name,))
    # What a formula means depends on the query, so only the names in it can be checked here.
    for measure in star.measures.values():
        with problems.at(measure.place):
            for node in walk(measure.formula):
                match node:
                    case Filtered():
                        conditions.bind(node.condition)
                    case Per(levels=levels) | Call("rank" | "share", arguments=levels):
                        for level in levels:
                            catalog.level(level)
                    case Call("ntile", arguments=(count,)):
                        whole_number(count, "ntile")
                    case Call():
                        time_arguments(catalog, node)
                    case Recency():
                        catalog.role(node.role)
    for fact, declared in model.aggregates.declare.items():
        place = ("aggregates", "declare", fact)
        for number, levels in enumerate(declared if problems.expect(place, "fact", fact, star.facts) else ()):
            with problems.at((*place, number)):
                if not all(catalog.has(fact, key) for name in levels for key in catalog.level(name).keys):
                    problems.add(
                        (*place, number), f"The fact {fact!r} does not have all of: {', '.join(levels)}."
                    )
    for name in (name for name in model.queries if not problems.within(("queries", name))):
        with problems.at(("queries", name)):
            split(bind(expand(Query(measures=(f"@{name}",)), model), catalog, members), catalog)
    for name, report in model.reports.items():
        if not problems.within(("queries",)) and not problems.within(("reports", name)):
            with problems.at(("reports", name)):
                for query in plan_report(catalog, report, report.period).queries.values():
                    split(bind(query, catalog, members), catalog)
