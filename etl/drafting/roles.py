"""A fact's roles in dimensions that it does not make itself: other tables, and other facts' levels."""

from collections.abc import Iterator

from starlode.etl.drafting.arrange import Arrangement
from starlode.etl.drafting.dimensions import table_dimension
from starlode.etl.drafting.document import Block, named_columns, one_or_list
from starlode.etl.drafting.joins import Joins
from starlode.etl.drafting.kinds import Kind
from starlode.etl.drafting.labels import attribute_names
from starlode.etl.drafting.links import FOUND_IF_NAMED, found_share
from starlode.etl.drafting.names import Namer, about_same, plain_name, roots, subject
from starlode.etl.drafting.sketch import Fact, Role, Sketch
from starlode.etl.drafting.table import Column, Table


def linked_roles(
    sketch: Sketch, plan: Arrangement, joins: Joins, table: Table, free: list[Column]
) -> Iterator[Role]:
    namer = Namer()
    for link in table.links:
        columns = tuple(table.columns[name] for name in link.columns)
        if plan.is_member_table(link.target) and all(column in free for column in columns):
            target = plan.tables[link.target]
            dimension = table_dimension(sketch, joins, target)
            about = subject(columns[0].own_name)
            is_plain = len(columns) > 1 or not about or about_same(columns[0].own_name, target.key[0])
            is_plain = is_plain or roots(about) == roots(subject(target.name))[-len(about) :]
            wanted = namer.take(
                *([dimension] if is_plain else []),
                plain_name(about, dimension),
                f"{columns[0].origin}_{dimension}",
            )
            free[:] = [column for column in free if column not in columns]
            yield Role(
                sketch.role_name(wanted, dimension), dimension, columns, one_or_list(list(link.columns))
            )


def bridged_roles(sketch: Sketch, plan: Arrangement, joins: Joins, table: Table) -> Iterator[Role]:
    reached = {link.target for link in table.links}
    for bridge in plan.bridges:
        targets = {link.columns[0]: link.target for link in bridge.table.links}
        own = {link.target: table.columns[link.columns[0]] for link in table.links}
        own |= {table.name: table.columns[table.key[0]]} if table.key else {}
        found = [own.get(targets.get(name, "")) or table.find(name) for name in bridge.match]
        names = [column.name for column in found if column]
        if None in found or bridge.link.target in (*reached, table.name):
            continue
        if found_share(bridge.table, bridge.match, table, names) < (
            0.01 if targets.keys() >= set(bridge.match) else FOUND_IF_NAMED
        ):
            continue
        joins.use(bridge.table)
        reached.add(bridge.link.target)
        dimension = table_dimension(sketch, joins, plan.tables[bridge.link.target])
        through = Block(source=bridge.table.name, key=one_or_list(list(bridge.link.columns)))
        if names != list(bridge.match):
            through["match"] = one_or_list(list(bridge.match))
        comment = f"A row can have several. It counts under each {dimension}, and once in any total."
        yield Role(dimension, dimension, (), one_or_list(names), Block(bridge=through), comment)


def conformed_roles(
    sketch: Sketch, plan: Arrangement, table: Table, fact: Fact, free: list[Column]
) -> Iterator[Role]:
    """Link the levels that another fact has too, so that sales and their targets can be compared."""
    taken = {role.name for role in fact.roles}
    for column in [c for c in free if c.kind is Kind.LEVEL and c.values.is_text and c.origin == table.name]:
        role = _coarser_role(sketch, table, column) or _shared_role(sketch, plan, table, column)
        if role and role.name not in taken:
            taken.add(role.name)
            free.remove(column)
            yield role


def _coarser_role(sketch: Sketch, table: Table, column: Column) -> Role | None:
    for top in sketch.tops:
        is_named = top.level in attribute_names(column, top.dimension) and top.members.name != table.name
        if is_named and found_share(table, [column.name], top.members, [top.column.name]) >= FOUND_IF_NAMED:
            return Role(top.dimension, top.dimension, (column,), column.name, Block(level=top.level))
    return None


def _shared_role(sketch: Sketch, plan: Arrangement, table: Table, column: Column) -> Role | None:
    sharing = ("level", column.terms)
    is_shared = any(
        (twin := other.find(column.name))
        and twin.kind is Kind.LEVEL
        and found_share(other, [twin.name], table, [column.name]) >= FOUND_IF_NAMED
        for other in plan.facts
        if other.name != table.name and other.name not in plan.headers
    )
    if is_shared and sharing not in sketch.shared:
        name = sketch.shared[sharing] = sketch.names.take(column.title, f"{table.noun}_{column.title}")
        attributes = named_columns({column.title: column.name})
        sketch.dimensions[name] = Block(source=table.name, key=column.name, attributes=attributes)
    name = sketch.shared.get(sharing, "")
    return Role(name, name, (column,), column.name) if name else None
