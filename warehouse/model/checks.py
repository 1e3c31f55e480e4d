"""The `checks` of a source: what each of its rows must satisfy."""

import datetime as dt
import re
from typing import Annotated

from msgspec import Meta

from starlode.warehouse.model.section import Section, about

_SECONDS = {"second": 1, "minute": 60, "hour": 3_600, "day": 86_400, "week": 604_800}
DURATION = rf"^([0-9]{{1,6}}) ?({'|'.join(_SECONDS)})s?$"


class Freshness(Section, frozen=True, kw_only=True):
    """How old a source may get before `starlode status` calls it stale."""

    shorthand = "max_age"

    max_age: Annotated[str, about("A time such as 26 hours or 2 days."), Meta(pattern=DURATION)]
    column: Annotated[
        str | None,
        about("The date or time whose latest value counts. By default, when a load last found new rows."),
    ] = None


class Checks(Section, frozen=True, kw_only=True):
    """A row that fails a check is rejected. Only `not_null` fails an empty value."""

    not_null: Annotated[tuple[str, ...], about("Columns that must hold a value.")] = ()
    unique: Annotated[
        tuple[tuple[str, ...], ...], about("Columns, or lists of columns, whose values may not repeat.")
    ] = ()
    range: Annotated[
        dict[str, str], about("For each column, its inclusive bounds: 1..100, 0.. or ..2030-12-31.")
    ] = {}
    allowed: Annotated[
        dict[str, tuple[str, ...]], about("For each column, the values that it may hold.")
    ] = {}
    pattern: Annotated[
        dict[str, str], about("For each column, a regular expression that its whole value must match.")
    ] = {}
    conditions: Annotated[dict[str, str], about("SQL conditions over a row, by name.")] = {}
    exists: Annotated[
        dict[str, tuple[str, ...]], about("Dimensions, each with the columns that must be one of its keys.")
    ] = {}
    freshness: Freshness | None = None


def duration(text: str) -> dt.timedelta | None:
    """`26 hours` as a length of time, or None if `text` is not one."""
    found = re.fullmatch(DURATION, text)
    return dt.timedelta(seconds=int(found[1]) * _SECONDS[found[2]]) if found else None
