"""A slice's days: those to compare them with, and whether the facts cover them."""

import datetime as dt
from collections.abc import Sequence

from starlode.cube import periods
from starlode.cube.periods import Span

_DAY = dt.timedelta(1)
_SLACK = 3 * _DAY  # as in a query, facts that end so shortly before a period does still cover it


def span_before(span: Span, facts: Span | None) -> Span | None:
    """As many days or months before `span`. If the facts end within it, just the same part of those."""
    first, last = span
    if last - first >= first - dt.date.min:  # open at one end, so the calendar has no room before it
        return None
    is_unfinished = facts is not None and first <= facts[1] < last - _SLACK
    reached = facts[1] if facts and is_unfinished else last
    if first.day != 1 or periods.end_of(last, "month") != last:
        length = last - first + _DAY
        return first - length, reached - length
    months = (last.year - first.year) * 12 + last.month - first.month + 1
    start, end = periods.period_of(reached, "month", offset=-months)
    if reached != periods.end_of(reached, "month"):
        end = min(end, start + (reached.day - 1) * _DAY)
    return periods.period_of(first, "month", offset=-months)[0], end


def level_of_span(span: Span) -> str | None:
    """The calendar's level of which `span` is one period."""
    levels = (level for level in periods.PERIODS if not level.startswith("fiscal"))
    return next((level for level in levels if periods.period_of(span[0], level) == span), None)


def coverage_notes(text: str, spans: Sequence[Span], facts: Span | None) -> list[str]:
    """Where the facts start or end within the `spans` of the condition `text`."""
    notes = []
    if facts and any(first + _SLACK < facts[0] <= last for first, last in spans if first != dt.date.min):
        notes.append(f"{text} is a partial period: the facts start on {facts[0]}.")
    if facts and any(first <= facts[1] < last - _SLACK for first, last in spans if last != dt.date.max):
        notes.append(f"{text} is a partial period: the facts end on {facts[1]}.")
    return notes
