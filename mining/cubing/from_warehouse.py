"""A question about the warehouse, in which levels, measures and conditions mean what they do in a query."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import msgspec

from starlode.cube.binding.bind import bind
from starlode.cube.binding.measures import facts_of, parse_measure
from starlode.cube.bound import BoundQuery, Leaf, leaves
from starlode.cube.catalog import Catalog
from starlode.cube.facts import select_rows
from starlode.cube.levels import Key, Level, keys_of
from starlode.cube.plan import Plan
from starlode.cube.query import Query as CubeQuery
from starlode.cube.rendering.cells import render_cells
from starlode.cube.rendering.groups import column, is_one_of
from starlode.cube.rendering.render import member_sql
from starlode.cube.rendering.statement import Statement, select, where
from starlode.cube.rendering.values import Values
from starlode.cube.route import route
from starlode.cube.split import Splitter
from starlode.mining.cubing.question import Axis, Order, Question, Request, Term
from starlode.mining.inputs.lines import COUNT, Lines, Query
from starlode.mining.inputs.warehouse import WarehouseSource
from starlode.warehouse.errors import UsageError
from starlode.warehouse.star.formula import Aggregate
from starlode.warehouse.star.star import StarMeasure

_COUNT_STAR = re.compile(r"\bcount\s*\(\s*\*\s*\)", re.IGNORECASE)  # as SQL's HAVING spells the count


def ask_warehouse(source: WarehouseSource, request: Request) -> Question:
    cube = source.cube
    if request.hierarchies:
        raise UsageError(
            "--hierarchy is for a table or file.",
            hint="In the warehouse, the model's hierarchies apply by themselves.",
        )
    request = replace(request, having=tuple(_COUNT_STAR.sub(COUNT, text) for text in request.having))
    fact, notes = (cube.catalog.fact(source.fact), []) if source.fact else _fact(cube.catalog, request)
    catalog = _with_count(cube.catalog, fact)
    measures = request.measures or (COUNT,)
    query = CubeQuery(
        measures=measures, by=request.by, where=request.where, having=request.having, sort=request.sort
    )
    bound = bind(query, catalog, cube.members)
    count = Leaf(fact, "count", None, "BIGINT")

    def is_bridged(key: Key) -> bool:
        return key.owner in catalog.links[fact] and catalog.links[fact][key.owner].bridge is not None

    plain = [
        leaf
        for value in bound.values
        for leaf in leaves(value)
        if leaf.fact == fact and leaf.frame is None and leaf != count
        if not any(is_bridged(key) for condition in leaf.filters for key in condition.keys)
    ]
    # Leaves that differ in their function alone read the same column.
    readers = {(leaf.column, leaf.filters): leaf for leaf in plain}
    names = {read: f"value_{number}" for number, read in enumerate(readers)}
    rows = select_rows(
        catalog, bound, fact, bound.keys, values={names[read]: readers[read] for read in names}
    )
    return Question(
        lines=Lines(source.query(rows.sql, rows.tables), {}, (*bound.notes, *notes)),
        axes=tuple(_axis(catalog, bound.rows, level) for level in bound.rows),
        count=count,
        measures=bound.measures if request.measures else (),
        having=bound.having,
        order=tuple(
            Order(_place(bound.rows, order.by) if isinstance(order.by, Level) else order.by, order.descending)
            for order in bound.order
        ),
        arguments={leaf: names[leaf.column, leaf.filters] for leaf in plain},
        cuboid=partial(_cuboid, source, bound),
        # The engine holds the text of dimensions as small codes, which are far cheaper to group by.
        fetch=lambda query: cube.engine.relation(query.sql, rows.tables).to_arrow_table(),
        repeats=rows.weighted or any(map(is_bridged, bound.keys)),
    )


def _fact(catalog: Catalog, request: Request) -> tuple[str, list[str]]:
    """The fact whose rows are counted: that of the first measure, or else the first to have the levels."""
    facts = facts_of(
        catalog, [parse_measure(catalog, text)[1] for text in (*request.measures, *request.having)]
    )
    if not facts:
        keys = keys_of([catalog.level(name) for name in request.by])
        facts = [fact for fact in catalog.star.facts if all(catalog.has(fact, key) for key in keys)]
    fact = next(iter(facts or catalog.star.facts))
    return fact, [f"The count is of the rows of {fact}."] if len(facts) > 1 else []


def _with_count(catalog: Catalog, fact: str) -> Catalog:
    """`count` may be used like a measure, unless the model has one of that name."""
    if catalog.find_measure(COUNT):
        return catalog
    count = StarMeasure(name=COUNT, formula=Aggregate(fact, "count"), sql="count(*)", fact=fact)
    star = msgspec.structs.replace(catalog.star, measures={**catalog.star.measures, COUNT: count})
    return Catalog(catalog.model, star, catalog.tables)


def _axis(catalog: Catalog, levels: Sequence[Level], level: Level) -> Axis:
    """A level is under the nearest one above it in its hierarchy. A bare role is in none."""
    own, beside = level.keys[0], keys_of(list(levels))
    hierarchy = (own,) if level.name == level.owner else catalog.hierarchy_of(own, beside)
    places = {other.keys[0]: place for place, other in enumerate(levels) if other.name != other.owner}
    above = [key for key in hierarchy[: hierarchy.index(own)] if key in places]
    keys = tuple(dict.fromkeys((*level.keys, *above, *(output.key for output in level.outputs))))
    return Axis(
        name=level.name,
        keys=tuple(key.name for key in keys),
        shown={output.name: member_sql(catalog, output, "lines") for output in level.outputs},
        parent=places[above[-1]] if above else None,
        orders={key.name: catalog.order_of(key) for key in keys},
    )


def _place(levels: Sequence[Level], level: Level) -> int:
    return next(
        place for place in range(len(levels)) if set(level.keys) <= set(keys_of(list(levels[: place + 1])))
    )


def _cuboid(source: WarehouseSource, query: BoundQuery, names: Sequence[str], terms: Sequence[Term]) -> Query:
    """Planned as one of the totals of the query by all levels would be."""
    cube, by_name = source.cube, {key.name: key for key in query.keys}
    keys = [by_name[name] for name in names]
    cells = Splitter(cube.catalog).cells(terms, query.keys, [frozenset(keys)], query.conditions, masked=True)
    cells = route(Plan(query=query, cells=cells), cube.catalog, cube.aggregates).cells
    statement = Statement(cube.catalog)
    values = Values(statement, cells, render_cells(statement, cells).name)
    columns = [*map(column, keys), *(f"{values.sql(term)} AS term_{n}" for n, term in enumerate(terms))]
    sql = select(columns, f"FROM {values.table()}", where([is_one_of([cells.mask(frozenset(keys))])]))
    return source.query(statement.finish(sql), statement.tables)
