"""Rows that hold from their own date, `time_key`, until another takes over on `next_key`.

A period then reads one row of each series, whatever the number of days before it.
"""

from collections.abc import Mapping, Sequence

from starlode.cube import periods
from starlode.cube.bound import ToDate
from starlode.cube.rendering.calendar import start_of
from starlode.cube.rendering.scans import Scan
from starlode.cube.rendering.statement import Statement, over, select
from starlode.warehouse.quoting import identifier, qualified
from starlode.warehouse.star.calendar import date_key

HOLDS = "facts.time_key <= {0}.time_key AND {0}.time_key < facts.next_key"  # on a day of the table {0}

_NEVER = 99_999_999


def carry_balances(statement: Statement, scan: Scan, role: str) -> str:
    """Make `scan` read rows that know the date of the next for the same members, and give its SQL."""
    catalog = statement.catalog
    fact = catalog.star.facts[scan.fact]
    series = [scan.own(name) for name in fact.attributes]
    joins = []
    for link in fact.links.values():
        dimension = catalog.star.dimensions[link.dimension]
        if dimension.tracked and not link.bridge:  # a member's versions are one series
            alias = identifier(link.role)
            on = f"{qualified(link.role, dimension.key_column)} = {scan.own(link.column)}"
            joins.append(f"JOIN {statement.table(dimension.table)} AS {alias} ON {on}")
            series += [qualified(link.role, name) for name in dimension.business_key]
        elif not dimension.is_calendar and not link.bridge:
            series.append(scan.own(link.column))
    own = scan.own(fact.links[role].column)
    later = over(series, [f"{own} RANGE BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING"])
    columns = [f"{identifier(scan.fact)}.*", f"coalesce(min({own}) {later}, {_NEVER}) AS _next"]
    scan.table = statement.step(
        "balances", select(columns, f"FROM {scan.table} AS {identifier(scan.fact)}", *joins)
    )
    return scan.own("_next")


def carry_totals(
    statement: Statement,
    rows: str,
    series: Sequence[str],
    merges: Mapping[str, str],
    step: ToDate,
    fiscal_year_start: int,
) -> str:
    """A table like `rows`, in which each state is merged with the earlier ones of its series and unit."""
    next_key = f"lead(time_key, 1, {_NEVER}) OVER so_far"
    if step.unit:
        day = "make_date(time_key // 10000, time_key // 100 % 100, time_key % 100)"
        started = f"SELECT *, {start_of(day, step.unit, fiscal_year_start)} AS started FROM {rows}"
        rows, series = statement.step("dated", started), [*series, "started"]
        # No month has over 31 days, so this many days on is always in the next period.
        later = f"started + INTERVAL {31 * periods.MONTHS.get(step.unit, 12)} DAY"
        next_key = f"least({next_key}, {date_key(start_of(later, step.unit, fiscal_year_start))})"
    totals = [f"{merge}({rows}.{name}) OVER so_far AS {name}" for name, merge in merges.items()]
    window = f"WINDOW so_far AS {over(series, ['time_key ROWS UNBOUNDED PRECEDING']).removeprefix('OVER ')}"
    return statement.step(
        "so_far", select([*series, "time_key", f"{next_key} AS next_key", *totals], f"FROM {rows}", window)
    )
