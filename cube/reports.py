"""From a report in the model, and a period, to the queries that it runs."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass

from starlode.cube import periods
from starlode.cube.binding.conditions import ConditionBinder
from starlode.cube.binding.measures import facts_of, parse_measure
from starlode.cube.binding.members import AnyMember
from starlode.cube.catalog import Catalog
from starlode.cube.query import Query, expand
from starlode.warehouse.errors import UsageError
from starlode.warehouse.model.reports import Report


@dataclass(frozen=True)
class ReportPlan:
    queries: dict[str, Query]  # by heading
    period: str | None = None  # spelt out: `2011-11` for `latest month`
    notes: tuple[str, ...] = ()
    is_outside: bool = False  # whether the period lies before or after all of its facts


def plan_report(catalog: Catalog, report: Report, period: str | None) -> ReportPlan:
    """The period is settled once, so that `latest month` is the same month in every part."""
    queries = {
        heading: expand(Query(measures=(f"@{part.query}",)), catalog.model)
        for heading, part in report.queries.items()
    }
    dated = {heading: _facts(catalog, queries[heading]) for heading, p in report.queries.items() if p.dated}
    if period is None or not dated:
        if period is not None:
            raise UsageError("No part of this report is dated, so it takes no period.")
        return ReportPlan(queries)
    roles = {heading: _role(catalog, report, heading, facts) for heading, facts in dated.items()}
    first = next(iter(dated))  # whose facts decide what `latest` means
    span = _span(catalog, roles[first], dated[first], period)
    start = catalog.roles[roles[first]].fiscal_year_start
    unit = _unit(catalog, roles[first], span)
    for heading, role in roles.items():
        condition = f"{role}.{unit}={_members(report.queries[heading].periods, span, unit, start)}"
        queries[heading] = queries[heading].but(where=(*queries[heading].where, condition))
    prefix = "FY" if unit == "fiscal_year" else ""  # whose members look like calendar years
    spelt = " to ".join(prefix + member for member in _members(1, span, unit, start).split(".."))
    dates = {(fact, roles[heading]): None for heading, facts in dated.items() for fact in facts}
    covered = filter(None, (catalog.joint_span([fact], role) for fact, role in dates))
    is_outside = not any(start <= span[1] and span[0] <= end for start, end in covered)
    return ReportPlan(queries, spelt, tuple(_shortfalls(catalog, list(dates), span)), is_outside)


def _shortfalls(catalog: Catalog, dates: list[tuple[str, str]], span: periods.Span) -> Iterator[str]:
    """A note for each fact, with its date role, that ends before `span` does or starts after it."""
    for fact, role in dates:
        if covered := catalog.joint_span([fact], role):
            subject = f"The facts of {fact}" if len(dates) > 1 else "The facts"
            if covered[1] < span[1]:
                yield f"{subject} end on {covered[1]}."
            elif covered[0] > span[1]:
                yield f"{subject} start on {covered[0]}."


def _facts(catalog: Catalog, query: Query) -> list[str]:
    return list(facts_of(catalog, [parse_measure(catalog, text)[1] for text in query.measures]))


def _role(catalog: Catalog, report: Report, heading: str, facts: list[str]) -> str:
    role = catalog.role(report.date) if report.date else catalog.star.facts[facts[0]].date_role
    if role is None or not catalog.is_calendar(role):
        raise UsageError(
            f"The report's part {heading!r} has no date for the period to apply to.",
            hint="Give it `dated: false`, or name a date role as the report's `date`.",
        )
    return role


def _span(catalog: Catalog, role: str, facts: list[str], period: str) -> periods.Span:
    conditions = ConditionBinder(catalog, AnyMember(), facts).bind(f"{role}={period}")
    spans = conditions[0].spans if len(conditions) == 1 else ()
    if len(spans) != 1 or spans[0][0] == dt.date.min or spans[0][1] == dt.date.max:
        raise UsageError(
            f"{period!r} is not one period.", hint="Write 2011-11, 2011-Q3, 2011-01..2011-06 or `last month`."
        )
    return spans[0]


def _unit(catalog: Catalog, role: str, span: periods.Span) -> str:
    """The coarsest level whose whole periods make up `span`."""
    calendar = catalog.roles[role]
    return next(
        unit
        for unit in reversed(periods.PERIODS)
        if unit in calendar.columns
        and span
        == tuple(periods.period_of(span[end], unit, calendar.fiscal_year_start)[end] for end in (0, 1))
    )


def _members(count: int, span: periods.Span, unit: str, start: int) -> str:
    """The members of `unit` in `count` periods as long as `span`, which is the last of them."""
    if unit in periods.DAYS:
        length = ((span[1] - span[0]).days + 1) // periods.DAYS[unit]
    else:
        length = ((span[1].year - span[0].year) * 12 + span[1].month - span[0].month + 1) // periods.MONTHS[
            unit
        ]
    first = periods.period_of(span[0], unit, start, length * (1 - count))[0]
    return "..".join(dict.fromkeys(str(periods.label(day, unit, start)) for day in (first, span[1])))
