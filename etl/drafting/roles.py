"""A fact's roles in dimensions that it does not make itself: other tables, and other facts' levels."""

from collections.abc import Iterator

from starlode.etl.drafting.arrange import Arrangement, Bridge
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
    """A role for each foreign key: named for its dimension, or for the column if that says more."""
    namer = Namer()
    for link in table.links:
        columns = tuple(table.columns[name] for name in link.columns)
        if not plan.is_member_table(link.target) or not all(column in free for column in columns):
            continue
        free[:] = [column for column in free if column not in columns]
        target = plan.tables[link.target]
        dimension = table_dimension(sketch, joins, target)
        choices = [plain_name(subject(columns[0].own_name), dimension), f"{columns[0].origin}_{dimension}"]
        if len(columns) > 1 or _only_names(columns[0], target):
            choices.insert(0, dimension)
        name = sketch.role_name(namer.take(*choices), dimension)
        yield Role(name, dimension, columns, one_or_list(list(link.columns)))


def _only_names(column: Column, target: Table) -> bool:
    """Whether it says no more than which table it refers to: customer_id, but not ship_to_id."""
    about = roots(subject(column.own_name))
    return (
        not about
        or about == roots(subject(target.name))[-len(about) :]
        or about_same(column.own_name, target.key[0])
    )


def bridged_roles(sketch: Sketch, plan: Arrangement, joins: Joins, table: Table) -> Iterator[Role]:
    """A role for each dimension that the fact reaches only through a table of pairs."""
    reached = {table.name, *(link.target for link in table.links)}
    for bridge in plan.bridges:
        if bridge.link.target in reached or not (names := _matched_by(bridge, table)):
            continue
        joins.use(bridge.table)
        reached.add(bridge.link.target)
        dimension = table_dimension(sketch, joins, plan.tables[bridge.link.target])
        through = Block(source=bridge.table.name, key=one_or_list(list(bridge.link.columns)))
        if names != list(bridge.match):
            through["match"] = one_or_list(list(bridge.match))
        comment = f"A row can have several. It counts under each {dimension}, and once in any total."
        yield Role(dimension, dimension, (), one_or_list(names), Block(bridge=through), comment)


def _matched_by(bridge: Bridge, table: Table) -> list[str]:
    """The fact's columns for those that the bridge matches: keys of the same table, or of the same name."""
    targets = {link.columns[0]: link.target for link in bridge.table.links}
    keys = {link.target: table.columns[link.columns[0]] for link in table.links}
    keys |= {table.name: table.columns[table.key[0]]} if table.key else {}
    found = [keys.get(targets.get(name, "")) or table.find(name) for name in bridge.match]
    names = [column.name for column in found if column]
    if len(names) < len(found):
        return []
    is_linked = all(targets.get(name) in keys for name in bridge.match)
    return (
        names if is_linked or found_share(bridge.table, bridge.match, table, names) >= FOUND_IF_NAMED else []
    )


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
