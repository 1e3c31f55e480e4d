"""Time functions and balances, as a table of the days that each period reads.

    previous(revenue, month), by month        period    reads
    with facts until 9 May                    2011-03   1 to 28 February
                                              2011-04   1 to 31 March: a whole month for a whole one
                                              2011-05   1 to 9 April: the same days, as May is partial

The table is made from the calendar and is small. The fact is grouped by date and joined to it, so
any aggregate function, a distinct count too, is computed from the facts of just those days.
"""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass

from starlode.cube import periods as calendar_periods
from starlode.cube.bound import Balance, Condition, Extend, Restrict, Shift, Step
from starlode.cube.levels import Key
from starlode.cube.plan import Cells, Periods
from starlode.cube.rendering.groups import column, group
from starlode.cube.rendering.scans import Scan, Spread
from starlode.cube.rendering.statement import MASK, Statement, over, select, where
from starlode.warehouse.quoting import identifier, literal, qualified
from starlode.warehouse.star import calendar

TOLERANCE = 3  # days that a period may lack at either end of the facts, and still be whole

COMPARABLE = "comparable"  # whether growth may be reckoned on what the period reads
SNAPSHOTS = "snapshots"  # how many days it reads


@dataclass(frozen=True)
class PeriodSpread(Spread):
    limit: str  # a condition on the fact that spares reading days that no period does
    partial: str | None  # the table of the periods that were cut short to be compared


def spread_over_periods(statement: Statement, scan: Scan, cut: Periods, cells: Cells) -> PeriodSpread:
    role = cut.frame.role
    steps = _Steps(statement, scan, cut)
    table = _periods(statement, cut, cells)
    days = statement.step("days", f"SELECT period, unnest(days) AS day FROM {table}")
    for step in cut.frame.steps:
        days = steps.apply(step, days)

    date_key = scan.own(statement.catalog.links[scan.fact][role].column)
    own, read = (
        (scan.key(Key(role, "month")), calendar.calendar_columns()["month"])
        if cut.by_month
        else (date_key, calendar.date_key("day"))
    )
    missing = f"count(*) FILTER (WHERE day < {literal(cut.first)}) OVER (PARTITION BY period)"
    reads = statement.step(
        "reads",
        select(
            [
                MASK,
                *map(column, cut.keys),
                f"{read} AS time_key",
                f"has_begun{'' if cut.whole else f' AND {missing} <= {TOLERANCE}'} AS {COMPARABLE}",
                f"count(*) OVER (PARTITION BY period) AS {SNAPSHOTS}",
            ],
            f"FROM {table} JOIN {days} USING (period)",
            distinct=True,
        ),
    )
    partial = None
    if steps.partial:
        partial = statement.step(
            "partial_periods",
            select(
                [MASK, *map(column, cut.keys)], f"FROM {table}", f"WHERE period IN (FROM {steps.partial})"
            ),
        )
    if cut.frame.steps[-1] == Balance("last_known"):
        _carry_forward(statement, scan, role)
        match = f"facts.time_key <= {reads}.time_key AND {reads}.time_key < facts.next_key"
        limit = f"{own} BETWEEN 1 AND (SELECT max(time_key) FROM {reads})"
        return PeriodSpread(
            reads, cut.keys, {"time_key": own, "next_key": scan.own("_next")}, match, limit, partial
        )
    limit = f"{own} IN (SELECT time_key FROM {reads})"
    return PeriodSpread(
        reads, cut.keys, {"time_key": own}, f"{reads}.time_key = facts.time_key", limit, partial
    )


def calendar_days(
    statement: Statement, role: str, first: dt.date, last: dt.date, conditions: Iterable[Condition]
) -> str:
    """FROM and WHERE for the days between two dates that meet `conditions`, as `calendar.day`."""
    series = f"generate_series({literal(first)}, {literal(last)}, INTERVAL 1 DAY)"
    tests = where(
        condition.sql(lambda key: of_day(statement, key, "calendar.day")) for condition in conditions
    )
    return f"FROM (SELECT CAST(unnest({series}) AS DATE) AS day) AS calendar\n{tests}".rstrip()


def of_day(statement: Statement, key: Key, day: str) -> str:
    sql = calendar.calendar_columns(statement.catalog.roles[key.owner].fiscal_year_start, day)[key.column]
    return f"({sql})" if "||" in sql else sql


def is_shown(last: dt.date, named_from: dt.date | None) -> str:
    """Whether `calendar.day` makes its period appear."""
    named = f" OR calendar.day >= {literal(named_from)}" if named_from else ""
    return f"calendar.day <= {literal(last)}{named}"


def _periods(statement: Statement, cut: Periods, cells: Cells) -> str:
    """A row for each cell along the date role, with the list of its days."""
    days = statement.step(
        "calendar",
        select(
            [
                "day",
                *(f"{of_day(statement, key, 'day')} AS {column(key)}" for key in cut.keys),
                f"{is_shown(cut.last, cut.named_from)} AS is_shown",
            ],
            calendar_days(statement, cut.frame.role, cut.start, cut.end, cut.conditions),
        ),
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


class _Steps:
    """Each step turns one table of (period, day) into another."""

    def __init__(self, statement: Statement, scan: Scan, cut: Periods) -> None:
        self._statement, self._scan, self._cut = statement, scan, cut
        self._fiscal_year_start = statement.catalog.roles[cut.frame.role].fiscal_year_start
        self._last = literal(cut.last)
        self.partial: str | None = None

    def apply(self, step: Step, days: str) -> str:
        match step:
            case Shift():
                return self._statement.step("earlier", self._shift(step, self._same_days(days)))
            case Extend():
                return self._statement.step("to_date", self._extend(step, days))
            case Restrict(condition):
                test = condition.sql(lambda key: of_day(self._statement, key, "day"))
                return self._statement.step("admitted", f"SELECT period, day FROM {days} WHERE {test}")
            case Balance():
                return self._statement.step("balance_days", self._balance(step, days))

    def _same_days(self, days: str) -> str:
        """A period in which the facts end keeps only the days that they cover."""
        if self._cut.whole:
            return days
        partial = self._statement.step(
            "cut_short",
            f"SELECT period FROM {days} GROUP BY period\n"
            f"HAVING min(day) <= {self._last} AND count(*) FILTER (WHERE day > {self._last}) > {TOLERANCE}",
        )
        self.partial = self.partial or partial
        test = f"day <= {self._last} OR period NOT IN (FROM {partial})"
        return self._statement.step("covered", f"SELECT period, day FROM {days} WHERE {test}")

    def _shift(self, step: Shift, days: str) -> str:
        if step.unit in calendar_periods.DAYS:
            return f"SELECT period, day - {step.count * calendar_periods.DAYS[step.unit]} AS day FROM {days}"
        if step.unit == "iso_year":  # 4 January is always in week 1; a year may have no week 53
            start = f"CAST(date_trunc('week', make_date(isoyear(day) - {step.count}, 1, 4)) AS DATE)"
            earlier = f"{start} + CAST(week(day) * 7 + isodow(day) - 8 AS INTEGER)"
            return f"SELECT period, {earlier} AS day FROM {days}\nWHERE week({earlier}) = week(day)"
        # The end of a whole month also reads the days that the earlier month has more.
        same = f"day - INTERVAL {step.count * calendar_periods.MONTHS[step.unit]} MONTH"
        ends_whole_month = (
            "day = last_day(day) AND count(*) OVER (PARTITION BY period, last_day(day)) = day(day)"
        )
        pairs = select(["period", "day", f"{same} AS same", f"{ends_whole_month} AS is_end"], f"FROM {days}")
        return select(
            ["period", _each_day("same", "CASE WHEN is_end THEN last_day(same) ELSE same END")],
            f"FROM {self._statement.step('paired', pairs)}",
            "WHERE day(same) = day(day)",
        )

    def _extend(self, step: Extend, days: str) -> str:
        """From a period's last day or, if the facts end before it, the end of the unit in which they do."""
        cut = self._cut
        if step.unit is None:
            limit, start = cut.last, literal(cut.first)
        else:
            unit = "year" if step.unit == "iso_year" else step.unit
            limit = calendar_periods.period_of(cut.last, unit, self._fiscal_year_start)[1]
            limit = cut.last if step.trailing or step.unit == "iso_year" else limit
            start = self._start_of(step, step.unit)
        # Each year's March has its own year to date.
        cyclic = any(key.column in ("month_of_year", "quarter_of_year") for key in cut.keys)
        years = (
            [self._truncated("fiscal_year" if "fiscal" in (step.unit or "") else "year", "day")]
            if cyclic
            else []
        )
        anchors = select(
            ["period", f"coalesce(max(day) FILTER (WHERE day <= {literal(limit)}), max(day)) AS anchor"],
            f"FROM {days}",
            f"GROUP BY {', '.join(['period', *years])}",
        )
        source = f"FROM {self._statement.step('anchors', anchors)}"
        return select(["period", _each_day(start, "anchor")], source, distinct=cyclic)

    def _start_of(self, step: Extend, unit: str) -> str:
        if step.trailing:
            return f"anchor + 1 - {_interval(unit, step.count)}"
        start = self._truncated(unit, "anchor")
        return f"{start} - {_interval(unit, step.count - 1)}" if step.count > 1 else start

    def _truncated(self, unit: str, day: str) -> str:
        part = unit.removeprefix("fiscal_").replace("_", "")
        if ahead := calendar_periods.months_ahead(unit, self._fiscal_year_start):
            return f"date_trunc('{part}', {day} + INTERVAL {ahead} MONTH) - INTERVAL {ahead} MONTH"
        return f"date_trunc('{part}', {day})"

    def _balance(self, step: Balance, days: str) -> str:
        """The dates of the whole fact count, so that every member is read on the same one."""
        if step.rule == "last_known":
            return f"SELECT period, max(day) AS day FROM {days} GROUP BY period"
        date_key = identifier(self._statement.catalog.links[self._scan.fact][self._cut.frame.role].column)
        recorded = (
            f"FROM {days} WHERE {calendar.date_key('day')} IN (SELECT {date_key} FROM {self._scan.table})"
        )
        if step.rule == "average":
            return f"SELECT period, day {recorded}"
        return (
            f"SELECT period, {'max' if step.rule == 'last' else 'min'}(day) AS day {recorded} GROUP BY period"
        )


def _carry_forward(statement: Statement, scan: Scan, role: str) -> None:
    """Give each row the date of the next one for the same members, until which its balance holds."""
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
    date_key = scan.own(fact.links[role].column)
    later = over(series, [f"{date_key} RANGE BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING"])
    columns = [f"{identifier(scan.fact)}.*", f"coalesce(min({date_key}) {later}, 99999999) AS _next"]
    scan.table = statement.step(
        "balances", select(columns, f"FROM {scan.table} AS {identifier(scan.fact)}", *joins)
    )


def _each_day(first: str, last: str) -> str:
    return f"CAST(unnest(generate_series({first}, {last}, INTERVAL 1 DAY)) AS DATE) AS day"


def _interval(unit: str, count: int) -> str:
    if unit in calendar_periods.DAYS:
        return f"INTERVAL {count * calendar_periods.DAYS[unit]} DAY"
    return f"INTERVAL {count * calendar_periods.MONTHS[unit]} MONTH"
