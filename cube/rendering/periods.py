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
from starlode.cube.rendering.carrying import HOLDS, carry_balances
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
    running: ToDate | None  # if the fact's rows must be made running totals, of which a period reads one


def spread_over_periods(
    statement: Statement, scan: Scan, cut: Periods, cells: Cells, *, in_states: bool
) -> PeriodSpread:
    """`in_states` says that the rows to be spread hold nothing but states that can be merged."""
    role, last_step = cut.frame.role, cut.frame.steps[-1]
    table = _periods(statement, cut, cells)
    steps = Steps(statement, scan, cut, table)
    # Day by day, the pairs of a period and a day that it reads would grow with the square of the days.
    is_fine = any(key.column in ("day", "week") for key in cut.keys) and not steps.recurs
    running = last_step if in_states and is_fine and isinstance(last_step, ToDate) else None
    days = statement.step("days", f"SELECT period, unnest(days) AS day FROM {table}")
    for step in cut.frame.steps[: -1 if running else None]:
        days = steps.apply(step, days)

    own = scan.own(statement.catalog.links[scan.fact][role].column)
    read = calendar.date_key("day")
    if cut.by_month:
        own, read = scan.key(Key(role, "month")), calendar.calendar_columns()["month"]
    missing = f"count(*) FILTER (WHERE day < {literal(cut.first)}) OVER (PARTITION BY period)"
    if running:
        days = steps.windows(running, days)
        missing = f"{literal(cut.first)} - first_day"
    columns = [MASK, *map(column, cut.keys), f"{read} AS time_key"]
    columns.append(f"has_begun{'' if cut.whole else f' AND {missing} <= {TOLERANCE}'} AS {COMPARABLE}")
    if isinstance(last_step, Balance) and last_step.rule == "average":
        peers = ["period", *(of_day(statement, key, "day") for key in last_step.per)]
        columns.append(f"count(*) {over(peers)} AS {SNAPSHOTS}")
    source = f"FROM {table} JOIN {days} USING (period)"
    reads = statement.step("reads", select(columns, source, distinct=True))

    partial = None
    if steps.partial:
        cut_short = f"WHERE period IN (FROM {steps.partial})"
        partial = statement.step(
            "partial_periods", select([MASK, *map(column, cut.keys)], f"FROM {table}", cut_short)
        )
    joined = {"time_key": own}
    match, limit = f"{reads}.time_key = facts.time_key", f"{own} IN (SELECT time_key FROM {reads})"
    is_carried = last_step == Balance("last_known")
    if is_carried:
        joined["next_key"] = carry_balances(statement, scan, role)
    if is_carried or running:
        since = f"(SELECT {calendar.date_key('min(first_day)')} FROM {days})" if running else "1"
        match, limit = HOLDS.format(reads), f"{own} BETWEEN {since} AND (SELECT max(time_key) FROM {reads})"
    return PeriodSpread(reads, cut.keys, joined, match, limit, partial, running)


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
