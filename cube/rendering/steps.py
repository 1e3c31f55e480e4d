"""The steps of a time function, each of which turns one table of (period, day) into another."""

from starlode.cube import periods
from starlode.cube.bound import Balance, Restrict, Shift, Step, ToDate, Trailing
from starlode.cube.plan import Periods
from starlode.cube.rendering.calendar import each_day, of_day, start_of
from starlode.cube.rendering.groups import column
from starlode.cube.rendering.scans import Scan
from starlode.cube.rendering.statement import Statement, case, clause, select
from starlode.warehouse.quoting import identifier, literal
from starlode.warehouse.star.calendar import date_key

TOLERANCE = 3  # days that a period may lack at either end of the facts, and still be whole

_YEARLY = ("month_of_year", "quarter_of_year")


class Steps:
    def __init__(self, statement: Statement, scan: Scan, cut: Periods, table: str) -> None:
        """`table` holds the periods."""
        self._statement, self._scan, self._cut = statement, scan, cut
        self._fiscal_year_start = statement.catalog.roles[cut.frame.role].fiscal_year_start
        self._last = literal(cut.last)
        self.partial: str | None = None  # the table of the periods that the first shift cut short
        # In a cell for all Marches, each has its own year to date. This tells them apart.
        self.recurs: str | None = None
        if any(key.column in _YEARLY for condition in cut.conditions for key in condition.keys):
            self.recurs = "year(day)"
        elif kept := [f"{column(key)} IS NOT NULL" for key in cut.keys if key.column in _YEARLY]:
            recurring = f"SELECT period FROM {table} WHERE {' OR '.join(kept)}"
            self.recurs = f"CASE WHEN period IN ({recurring}) THEN year(day) END"

    def apply(self, step: Step, days: str) -> str:
        match step:
            case Shift():
                return self._statement.step("earlier", self._shift(step, self._same_days(days)))
            case ToDate() | Trailing():
                source = f"FROM {self.windows(step, days)} AS windows"
                sql = select(
                    ["period", each_day("first_day", "windows.day")], source, distinct=bool(self.recurs)
                )
                return self._statement.step("to_date", sql)
            case Restrict(condition):
                test = condition.sql(lambda key: of_day(self._statement, key, "day"))
                return self._statement.step("admitted", f"SELECT period, day FROM {days} WHERE {test}")
            case Balance():
                return self._statement.step("balance_days", self._balance(step, days))

    def windows(self, step: ToDate | Trailing, days: str) -> str:
        """A table of the `first_day` and the last `day` that each period reads.

        That is the period's last or, if the facts end before it, the end of the unit in which they do.
        """
        last = "max(day)"
        if step.unit:
            limit = periods.end_of(self._cut.last, step.unit, self._fiscal_year_start)
            last = f"coalesce(max(day) FILTER (WHERE day <= {literal(limit)}), max(day))"
        groups = clause("GROUP BY", ["period", *([self.recurs] if self.recurs else [])])
        ends = self._statement.step("last_days", select(["period", f"{last} AS day"], f"FROM {days}", groups))
        first = f"CAST({self._first_day(step)} AS DATE) AS first_day"
        return self._statement.step("windows", select(["period", first, "day"], f"FROM {ends}"))

    def _first_day(self, step: ToDate | Trailing) -> str:
        first_fact = literal(self._cut.first)
        if isinstance(step, ToDate):
            return start_of("day", step.unit, self._fiscal_year_start) if step.unit else first_fact
        if step.unit in periods.DAYS:
            first = f"day - {step.count * periods.DAYS[step.unit] - 1}"
        else:
            months = f"INTERVAL {step.count * periods.MONTHS[step.unit]} MONTH"
            whole_months = f"WHEN day = last_day(day) THEN day + 1 - {months}"
            first = case("", [whole_months, f"ELSE day - {months} + INTERVAL 1 DAY"])
        # Of the days before the facts, enough are kept to show that the window is partial.
        return f"greatest({first}, {first_fact} - {TOLERANCE + 1})"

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
        if step.unit in periods.DAYS:
            return f"SELECT period, day - {step.count * periods.DAYS[step.unit]} AS day FROM {days}"
        if step.unit == "iso_year":  # 4 January is always in week 1; a year may have no week 53
            start = f"CAST(date_trunc('week', make_date(isoyear(day) - {step.count}, 1, 4)) AS DATE)"
            earlier = f"{start} + CAST(week(day) * 7 + isodow(day) - 8 AS INTEGER)"
            return f"SELECT period, {earlier} AS day FROM {days}\nWHERE week({earlier}) = week(day)"
        # The end of a whole month also reads the days that the earlier month has more.
        same = f"day - INTERVAL {step.count * periods.MONTHS[step.unit]} MONTH"
        ends_whole_month = (
            "day = last_day(day) AND count(*) OVER (PARTITION BY period, last_day(day)) = day(day)"
        )
        pairs = select(["period", "day", f"{same} AS same", f"{ends_whole_month} AS is_end"], f"FROM {days}")
        return select(
            ["period", each_day("same", "CASE WHEN is_end THEN last_day(same) ELSE same END")],
            f"FROM {self._statement.step('paired', pairs)}",
            "WHERE day(same) = day(day)",
        )

    def _balance(self, step: Balance, days: str) -> str:
        """The dates of the whole fact count, so that every member is read on the same one."""
        scan, recorded = self._scan, ""
        if step.rule != "last_known":
            own = scan.own(self._statement.catalog.links[scan.fact][self._cut.frame.role].column)
            dates = f"SELECT {own} FROM {scan.table} AS {identifier(scan.fact)} {scan.group_by_all()}"
            recorded = f"WHERE {date_key('day')} IN (FROM {self._statement.step('recorded', dates)})"
        if step.rule == "average":
            return select(["period", "day"], f"FROM {days}", recorded)
        groups = ["period", *(of_day(self._statement, key, f"{days}.day") for key in step.per)]
        day = f"{'min' if step.rule == 'first' else 'max'}(day) AS day"
        return select(["period", day], f"FROM {days}", recorded, clause("GROUP BY", groups))
