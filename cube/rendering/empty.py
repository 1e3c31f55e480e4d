"""The cells of all members, whether or not they have facts."""

import datetime as dt
from collections.abc import Sequence

from starlode.cube.bound import Condition
from starlode.cube.days import cell_days
from starlode.cube.levels import Key
from starlode.cube.plan import Cells
from starlode.cube.rendering.calendar import all_days, is_shown, of_day
from starlode.cube.rendering.groups import column, group
from starlode.cube.rendering.statement import MASK, Statement, select, where
from starlode.warehouse.quoting import identifier, literal, qualified
from starlode.warehouse.star.star import UNKNOWN_KEY

MAX_CELLS = 10_000_000

_TOO_MANY = (
    f"With --show-empty there would be over {MAX_CELLS:,} cells. Filter the members, or show fewer levels."
)


def all_members(statement: Statement, cells: Cells, conditions: Sequence[Condition]) -> str:
    """Each combination of the roles' members that the conditions on those roles admit."""
    owners = list(dict.fromkeys(key.owner for key in cells.keys))
    joint = [c for c in conditions if len(c.owners) > 1 and c.owners <= set(owners)]
    wanted = list(dict.fromkeys([*cells.keys, *(key for condition in joint for key in condition.keys)]))
    statement.tables.update(table for condition in conditions for table in condition.tables)
    tables = {}
    for owner in owners:
        keys = [key for key in wanted if key.owner == owner]
        own = [condition for condition in conditions if condition.owners == {owner}]
        members = _days if statement.catalog.is_calendar(owner) else _members
        tables[owner] = statement.step(f"all_{owner}", members(statement, cells, keys, own))

    def of(key: Key) -> str:
        return qualified(tables[key.owner], key.name)

    size = " * ".join(f"(SELECT CAST(count(*) AS DOUBLE) FROM {table})" for table in tables.values())
    guard = f"CASE WHEN {size} > {MAX_CELLS} THEN error({literal(_TOO_MANY)}) ELSE TRUE END"
    first, *rest = tables.values()
    groups = group(cells, {key: of(key) for key in cells.keys})
    return select(
        [*([f"{groups.mask} AS {MASK}"] if cells.masked else []), *groups.columns],
        f"FROM {', '.join([f'(FROM {first} WHERE {guard}) AS {first}', *rest])}",
        where(condition.sql(of) for condition in joint),
        groups.clause,
        "HAVING count(*) > 0" if cells.may_lack_facts else "",
    )


def _members(statement: Statement, cells: Cells, keys: list[Key], conditions: list[Condition]) -> str:
    catalog, owner = statement.catalog, keys[0].owner
    known = (
        [f"{identifier(catalog.roles[owner].key_column)} <> {UNKNOWN_KEY}"] if owner in catalog.roles else []
    )

    def of(key: Key) -> str:
        return qualified("members", key.column)

    return select(
        [f"{of(key)} AS {column(key)}" for key in keys],
        f"FROM {statement.table(catalog.table_of(owner))} AS members",
        where([*known, *(condition.sql(of) for condition in conditions)]),
        distinct=True,
    )


def _days(statement: Statement, cells: Cells, keys: list[Key], conditions: list[Condition]) -> str:
    """The periods from the facts' first to their last, and any others that a condition names."""
    catalog, role = statement.catalog, keys[0].owner
    span = catalog.joint_span({branch.fact for branch in cells.all_branches()}, role)
    bounds = [(min(c.spans)[0], max(c.spans)[1]) for c in conditions if c.spans]
    named = [day for ends in bounds if dt.date.min < ends[0] and ends[1] < dt.date.max for day in ends]
    if not span and not named:
        return select([f"NULL AS {column(key)}" for key in keys], "LIMIT 0")
    first, last = min([*(span or ()), *named]), max(span or named)
    days = cell_days(catalog, role, (first, last), keys, tuple(conditions))
    return select(
        [f"{of_day(statement, key, 'calendar.day')} AS {column(key)}" for key in keys],
        all_days(statement, days, is_shown(days)),
        distinct=True,
    )
