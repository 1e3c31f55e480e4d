"""Drill-through: the fact rows behind a query's cells."""

from starlode.cube.binding.conditions import ConditionBinder
from starlode.cube.bound import BoundQuery, Leaf, leaves
from starlode.cube.catalog import Catalog
from starlode.cube.cube import Cube
from starlode.cube.facts import FactRows, select_rows
from starlode.cube.levels import Key, Output
from starlode.cube.query import Query
from starlode.cube.rendering.groups import column
from starlode.cube.rendering.render import Rendered, member_sql
from starlode.cube.rendering.statement import clause, indented, select
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.quoting import identifier
from starlode.warehouse.results.result import Field
from starlode.warehouse.star.star import WEIGHT_COLUMN


def fact_rows(cube: Cube, query: Query, target: str | None) -> Rendered:
    """Each row with its members and its measure columns, by date."""
    catalog = cube.catalog
    bound, fact, like = _reading(cube, query, target)
    table = catalog.star.facts[fact]
    keys = [
        key
        for role, link in table.links.items()
        if not link.bridge
        for key in _described(catalog, fact, role)
    ]
    keys += [Key(fact, name) for name in table.attributes]
    lineage = [name for name in catalog.tables[table.table].columns if name.startswith("_")]
    rows = select_rows(catalog, bound, fact, keys, columns=[*table.inputs, *lineage], like=like)
    values = [*table.inputs, *([WEIGHT_COLUMN] if rows.weighted else [])]
    columns = [f"{member_sql(catalog, Output(key.name, key), 'facts')} AS {column(key)}" for key in keys]
    order = [column(key) for key in keys if key.owner == table.date_role] + [
        identifier(name) for name in lineage
    ]
    sql = select(
        [*columns, *map(identifier, values)],
        f"FROM (\n{indented(rows.sql)}\n) AS facts",
        clause("ORDER BY", order),
    )
    measures = catalog.star.measures
    fields = [Field(key.name) for key in keys]
    fields += [
        Field(name, "measure", measures[name].format) if name in measures else Field(name) for name in values
    ]
    return Rendered(sql, rows.tables, tuple(fields))


def stored_rows(cube: Cube, query: Query, target: str | None) -> tuple[str, FactRows]:
    """The fact, and those rows with all its table's columns, from which their source rows can be found."""
    bound, fact, like = _reading(cube, query, target)
    columns = list(cube.catalog.tables[cube.catalog.star.facts[fact].table].columns)
    return fact, select_rows(cube.catalog, bound, fact, (), columns=columns, like=like)


def _reading(cube: Cube, query: Query, target: str | None) -> tuple[BoundQuery, str, Leaf | None]:
    """The fact to show; and a leaf, where a measure reads other rows than just those in the slice.

    `target` is a fact or a measure, by default the query's first. The rows then add up to its cell.
    """
    catalog = cube.catalog
    facts = {name.casefold(): name for name in catalog.star.facts}
    if target is not None and target.casefold() in facts:
        fact = facts[target.casefold()]
        return _conditions(cube, query, fact), fact, None
    if target and target in query.measures and target.isidentifier() and not catalog.find_measure(target):
        hint = suggest(target, [*catalog.star.facts, *catalog.star.measures])
        raise UsageError(f"There is no fact or measure {target!r}.", hint=hint)
    bound = cube.bind(query)
    named = [m for m in bound.measures if target is None or m.name.casefold() == target.casefold()]
    if not named and target is not None:
        named = [cube.bind(query.but(measures=(*query.measures, target))).measures[-1]]
    found = [leaf for measure in named[:1] for leaf in leaves(measure.value)]
    if not found:
        raise UsageError(f"{named[0].name} reads no fact.", hint="Name a fact or a measure.")
    alike = len({(leaf.fact, leaf.frame, leaf.filters) for leaf in found}) == 1
    return bound, found[0].fact, found[0] if alike else None


def _conditions(cube: Cube, query: Query, fact: str) -> BoundQuery:
    if query.keep:
        return cube.bind(query)
    binder = ConditionBinder(cube.catalog, cube.members, [fact])
    return BoundQuery(measures=(), conditions=tuple(c for text in query.where for c in binder.bind(text)))


def _described(catalog: Catalog, fact: str, role: str) -> list[Key]:
    dimension = catalog.roles[role]
    if dimension.is_calendar:
        return [Key(role, catalog.links[fact][role].grain or "day")]
    return [key for name in dimension.columns if catalog.has(fact, key := Key(role, name))]
