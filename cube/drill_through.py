"""Drill-through: the fact rows behind a query's cells."""

from collections.abc import Sequence

import msgspec

from starlode.cube.binding.conditions import ConditionBinder
from starlode.cube.bound import BoundQuery, Leaf, Nested, leaves, walk
from starlode.cube.catalog import Catalog
from starlode.cube.cube import Cube
from starlode.cube.facts import WEIGHT, FactRows, select_rows
from starlode.cube.levels import Key, Output
from starlode.cube.query import Query
from starlode.cube.rendering.groups import column
from starlode.cube.rendering.render import Rendered, member_sql
from starlode.cube.rendering.statement import aliased, clause, indented, select
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.quoting import identifier
from starlode.warehouse.results.result import Field
from starlode.warehouse.star.star import WEIGHT_COLUMN


def fact_rows(cube: Cube, query: Query, target: str | None, cell: Sequence[str] = ()) -> Rendered:
    """Each row with its members and its measure columns, by date."""
    catalog = cube.catalog
    bound, fact, like = _reading(cube, query, target, cell)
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
    texts = {name for name in table.inputs if catalog.type_of(Key(fact, name)) == "VARCHAR"}  # held as ENUMs
    values = {n: f"CAST({identifier(n)} AS VARCHAR)" if n in texts else identifier(n) for n in table.inputs}
    if rows.weighted:
        is_taken = any(name.casefold() == WEIGHT_COLUMN for name in table.inputs)
        values[f"bridge.{WEIGHT_COLUMN}" if is_taken else WEIGHT_COLUMN] = WEIGHT
    columns = [f"{member_sql(catalog, Output(key.name, key), 'facts')} AS {column(key)}" for key in keys]
    columns += [aliased(sql, identifier(name)) for name, sql in values.items()]
    order = [*(column(key) for key in keys if key.owner == table.date_role), *map(identifier, lineage)]
    sql = select(columns, f"FROM (\n{indented(rows.sql)}\n) AS facts", clause("ORDER BY", order))
    measures = catalog.star.measures
    fields = [Field(key.name) for key in keys]
    fields += [
        Field(name, "measure", measures[name].format) if name in measures else Field(name) for name in values
    ]
    return Rendered(sql, rows.tables, tuple(fields))


def stored_rows(
    cube: Cube, query: Query, target: str | None, cell: Sequence[str] = ()
) -> tuple[str, FactRows]:
    """The fact, and those rows with all its table's columns, from which their source rows can be found."""
    bound, fact, like = _reading(cube, query, target, cell)
    columns = list(cube.catalog.tables[cube.catalog.star.facts[fact].table].columns)
    return fact, select_rows(cube.catalog, bound, fact, (), columns=columns, like=like)


def _reading(
    cube: Cube, query: Query, target: str | None, cell: Sequence[str]
) -> tuple[BoundQuery, str, Leaf | None]:
    """The fact to show; and a leaf, where a measure reads other rows than just those in the slice.

    `target` is a fact or a measure, by default the query's first. The rows then add up to its cell.
    """
    catalog = cube.catalog
    fact = next((name for name in catalog.star.facts if name.casefold() == (target or "").casefold()), None)
    if fact and not query.keep:
        binder = ConditionBinder(catalog, cube.members, [fact])
        conditions = tuple(c for text in (*query.where, *cell) for c in binder.bind(text))
        return BoundQuery(measures=(), conditions=conditions), fact, None
    if target and target in query.measures and target.isidentifier() and not catalog.find_measure(target):
        hint = suggest(target, [*catalog.star.facts, *catalog.star.measures])
        raise UsageError(f"There is no fact or measure {target!r}.", hint=hint)
    narrowed = query.but(where=(*query.where, *cell))
    bound = cube.bind(narrowed)
    if query.keep:  # its members were picked in the whole query, and not in this cell
        bound = msgspec.structs.replace(bound, picks=cube.bind(query).picks)
    if fact:
        return bound, fact, None
    measure = next((m for m in bound.measures if not target or m.name.casefold() == target.casefold()), None)
    if measure is None:
        measure = cube.bind(narrowed.but(measures=(*query.measures, target))).measures[-1]
    found = list(leaves(measure.value))
    if not found:
        raise UsageError(f"{measure.name} reads no fact.", hint="Name a fact or a measure.")
    first = found[0]
    cuts = [key for node in walk(measure.value) if isinstance(node, Nested) for key in node.keys]
    is_cut_in_time = first.frame and any(map(first.frame.governs, cuts))
    alike = len({(leaf.fact, leaf.frame, leaf.filters) for leaf in found}) == 1 and not is_cut_in_time
    return bound, first.fact, first if alike else None


def _described(catalog: Catalog, fact: str, role: str) -> list[Key]:
    dimension = catalog.roles[role]
    if dimension.is_calendar:
        return [Key(role, catalog.links[fact][role].grain or "day")]
    return [key for name in dimension.columns if catalog.has(fact, key := Key(role, name))]
