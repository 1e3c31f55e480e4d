"""Time functions and balances, as a table of the days that each period reads.

    previous(revenue, month), by month        period    reads
    with facts until 9 May                    2011-03   1 to 28 February
                                              2011-04   1 to 31 March: a whole month for a whole one
                                              2011-05   1 to 9 April: the same days, as May is partial

The table is made from the calendar and is small. The fact is grouped by date and joined to it, so
any aggregate function, a distinct count too, is computed from the facts of just those days.
"""

from dataclasses import dataclass

from starlode.cube.bound import Balance, ToDate
from starlode.cube.levels import Key
from starlode.cube.plan import Cells, Periods
from starlode.cube.rendering.calendar import all_days, is_shown, of_day
from starlode.cube.rendering.carrying import carry_balances, holds_on
from starlode.cube.rendering.groups import column, group
from starlode.cube.rendering.scans import Scan, Spread
from starlode.cube.rendering.statement import MASK, Statement, over, select
from starlode.cube.rendering.steps import TOLERANCE, Steps
from starlode.warehouse.quoting import literal, qualified
from starlode.warehouse.star import calendar

COMPARABLE = "comparable"  # whether growth may be reckoned on what the period reads
SNAPSHOTS = "snapshots"  # how many days it reads


@dataclass(frozen=True)
class PeriodSpread(Spread):
    limit: str  # a condition on the fact that spares reading days that no period does
    partial: str | None  # the table of the periods that were cut short to be compared
    running: ToDate | None = None  # if the rows must be made running totals, of which a period reads one
    in_months: bool = False  # if carried rows must be repeated for each month in which they hold


def spread_over_periods(
    statement: Statement, scan: Scan, cut: Periods, cells: Cells, *, summed_up: bool
) -> PeriodSpread:
    """`summed_up` says that the rows to be spread are states or distinct values, and not the fact's own."""
    role, last_step = cut.frame.role, cut.frame.steps[-1]
    table = _periods(statement, cut, cells)
    steps = Steps(statement, scan, cut, table)
    # Day by day, the pairs of a period and a day that it reads would grow with the square of the days.
    is_fine = any(key.column in ("day", "week") for key in cut.keys)
    running = (
        last_step if isinstance(last_step, ToDate) and summed_up and is_fine and not steps.recurs else None
    )
    days = statement.step("days", f"SELECT period, unnest(days) AS day FROM {table}")
    for step in cut.frame.steps[: -1 if running else None]:
        days = steps.apply(step, days)

    own = scan.own(statement.catalog.links[scan.fact][role].column)
    if cut.by_month:
        own = scan.key(Key(role, "month"))
    if running:
        days = steps.windows(running, days)
    reads = _reads(statement, cut, f"FROM {table} JOIN {days} USING (period)", as_windows=bool(running))

    partial = None
    if steps.partial:
        cut_short = f"WHERE period IN (FROM {steps.partial})"
        partial = statement.step(
            "partial_periods", select([MASK, *map(column, cut.keys)], f"FROM {table}", cut_short)
        )
    joined = {"_date": own}
    if not running and cut.frame.balance != "last_known":
        match, limit = f"{reads}._date = facts._date", f"{own} IN (SELECT _date FROM {reads})"
        return PeriodSpread(reads, cut.keys, joined, match, limit, partial)
    since = f"(SELECT min({calendar.date_key('first_day')}) FROM {days})" if running else "1"
    limit = f"{own} >= {since}\n  AND {own} <= (SELECT max(_date) FROM {reads})"
    if not running:
        joined["_until"] = carry_balances(statement, scan, role)
    return PeriodSpread(
        reads, cut.keys, joined, holds_on(reads, by_month=is_fine), limit, partial, running, in_months=is_fine
    )


def _periods(statement: Statement, cut: Periods, cells: Cells) -> str:
    """A row for each cell along the date role, with the list of its days."""
    members = [f"{of_day(statement, key, 'day')} AS {column(key)}" for key in cut.keys]
    days = statement.step(
        "calendar",
        select(["day", *members, f"{is_shown(cut.days)} AS is_shown"], all_days(statement, cut.days)),
    )
    groups = group(cells, {key: qualified(days, key.name) for key in cut.keys})
    number = f"row_number() {over([], [*([groups.mask] if 'grouping' in groups.mask else []), 'min(day)'])}"
    return statement.step(
        "periods",
        select(
            [
                f"{number} AS period",
                f"{groups.mask} AS {MASK}",
                *groups.columns,
                "list(day) AS days",
                f"min(day) <= {literal(cut.last)} AS has_begun",
            ],
            f"FROM {days}",
            groups.clause,
            "HAVING bool_or(is_shown)",
        ),
    )


def _reads(statement: Statement, cut: Periods, source: str, *, as_windows: bool) -> str:
    """A row for each period and each day or month that it reads."""
    read = calendar.calendar_columns()["month"] if cut.by_month else calendar.date_key("day")
    first = literal(cut.first)
    missing = f"count(*) FILTER (WHERE day < {first}) OVER (PARTITION BY period)"
    is_covered = [] if cut.whole else [f"{f'{first} - first_day' if as_windows else missing} <= {TOLERANCE}"]
    columns = [MASK, *map(column, cut.keys), f"{read} AS _date"]
    columns.append(f"{' AND '.join(['has_begun', *is_covered])} AS {COMPARABLE}")
    if isinstance(balance := cut.frame.steps[-1], Balance) and balance.rule == "average":
        peers = ["period", *(of_day(statement, key, "day") for key in balance.per)]
        columns.append(f"count(*) {over(peers)} AS {SNAPSHOTS}")
    return statement.step("reads", select(columns, source, distinct=True))
