"""Rows that hold from their own date, `_date`, until another takes over on `_until`. Both are date keys.

A period then reads one row of each series, whatever the number of days before it.
"""

from collections.abc import Mapping, Sequence

from starlode.cube import periods
from starlode.cube.bound import ToDate
from starlode.cube.rendering.calendar import start_of
from starlode.cube.rendering.scans import Scan
from starlode.cube.rendering.statement import Statement, clause, over, select
from starlode.warehouse.quoting import identifier, qualified
from starlode.warehouse.star.calendar import date_key

_NEVER = 99_999_999


def holds_on(reads: str, *, by_month: bool) -> str:
    """The condition on which a row of `facts` is joined to the days in `reads`."""
    holds = f"facts._date <= {reads}._date AND {reads}._date < facts._until"
    return f"facts._month = {_month(f'{reads}._date')}\n  AND {holds}" if by_month else holds


def in_each_month(statement: Statement, rows: str, reads: str) -> str:
    """Each row once for each month in which it holds.

    On the dates alone, DuckDB would try every pair. Where many days are read, the month narrows the join.
    """
    first, last = (f"(SELECT {end}({_month('_date')}) FROM {reads})" for end in ("min", "max"))
    months = f"greatest({_month('_date')}, {first}),\n  least({_month('_until')}, {last})"
    columns = ["*", f"unnest(generate_series(\n  {months}\n)) AS _month"]
    return statement.row_step("held", select(columns, f"FROM {rows}"))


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
    scan.table = statement.row_step(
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
    """A table like `rows`, in which each state is merged with the earlier ones of its series and unit.

    Without states, the series includes the values to count, and each holds from the first time it is seen.
    """
    ends = str(_NEVER)
    if step.unit:
        day = "make_date(_date // 10000, _date // 100 % 100, _date % 100)"
        started = f"SELECT *, {start_of(day, step.unit, fiscal_year_start)} AS started FROM {rows}"
        rows, series = statement.row_step("dated", started), [*series, "started"]
        # No month has over 31 days, so this many days on is always in the next period.
        later = f"started + INTERVAL {31 * periods.MONTHS.get(step.unit, 12)} DAY"
        ends = date_key(start_of(later, step.unit, fiscal_year_start))
    if not merges:
        columns = [*series, "min(_date) AS _date", f"{ends} AS _until"]
        return statement.row_step("first_seen", select(columns, f"FROM {rows}", clause("GROUP BY", series)))
    totals = [f"{merge}({rows}.{name}) OVER so_far AS {name}" for name, merge in merges.items()]
    columns = [*series, "_date", f"coalesce(lead(_date) OVER so_far, {ends}) AS _until", *totals]
    window = over(series, ["_date ROWS UNBOUNDED PRECEDING"]).removeprefix("OVER ")
    return statement.row_step("so_far", select(columns, f"FROM {rows}", f"WINDOW so_far AS {window}"))


def _month(key: str) -> str:
    return f"{key} // 10000 * 12 + {key} // 100 % 100"
