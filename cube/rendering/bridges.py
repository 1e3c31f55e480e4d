"""Many-to-many roles: a row counts once under each of its members, and once in every total."""

from starlode.cube.catalog import SUBTREE
from starlode.cube.levels import Key
from starlode.cube.plan import Bridged, Cells
from starlode.cube.rendering.groups import group
from starlode.cube.rendering.scans import Scan, Spread
from starlode.cube.rendering.statement import MASK, Statement, select, where
from starlode.warehouse.quoting import identifier, qualified
from starlode.warehouse.star.star import ANCESTOR_COLUMN, WEIGHT_COLUMN


def spread_over_members(statement: Statement, scan: Scan, bridged: Bridged, cells: Cells) -> Spread:
    """One row for each group of members and each cell that any of them is in, with their weight."""
    link = statement.catalog.links[scan.fact][bridged.role]
    dimension = statement.catalog.star.dimensions[link.dimension]
    is_tree = link.bridge == dimension.tree_table and bridged.role.endswith(SUBTREE)
    group_key = qualified("links", dimension.key_column if is_tree else link.column)
    member_key = qualified("links", ANCESTOR_COLUMN if is_tree else dimension.key_column)

    def of_member(key: Key) -> str:
        return qualified("members", key.column)

    groups = group(cells, {key: of_member(key) for key in bridged.keys}, always=[group_key])
    columns = [f"{group_key} AS group_key", f"{groups.mask} AS {MASK}", *groups.columns]
    if link.weighted:
        weight = f"sum(links.{WEIGHT_COLUMN})"
        if not bridged.conditions:  # a total over the whole role has each row once, whatever its weights
            totalled = sum(1 << cells.keys.index(key) for key in bridged.keys)
            weight = f"CASE WHEN {groups.mask} = {totalled} THEN 1 ELSE {weight} END"
        columns.append(f"{weight} AS {WEIGHT_COLUMN}")
    statement.tables.update(table for condition in bridged.conditions for table in condition.tables)
    table = statement.step(
        f"members_{bridged.role}",
        select(
            columns,
            f"FROM {statement.table(link.bridge or '')} AS links",
            f"JOIN {statement.table(dimension.table)} AS members"
            f" ON members.{identifier(dimension.key_column)} = {member_key}",
            where(condition.sql(of_member) for condition in bridged.conditions),
            groups.clause,
        ),
    )
    name = statement.name(f"group_{bridged.role}", (bridged.role, "group"))
    return Spread(table, bridged.keys, {name: scan.own(link.column)}, f"{table}.group_key = facts.{name}")
