"""`forecast`: a measure's trend, season and next periods, back-tested against a naive forecast."""

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from starlode.cube import periods
from starlode.mining.analysis import Analysis, Column, check_choice, listed, number, spoken, tabulate
from starlode.mining.forecasting.series import Calendar, Series, calendar_of, series_of, skipped
from starlode.mining.forecasting.smoothing import Fit, fit, seasonal_naive
from starlode.mining.inputs.table import Names, texts
from starlode.mining.observing.space import Slice, Space, Timeline, space_of
from starlode.mining.thresholds import Share, check_positive, read_share
from starlode.warehouse.connection import reading
from starlode.warehouse.errors import DataError, UsageError
from starlode.warehouse.progress import progress
from starlode.warehouse.results.result import Field, Result
from starlode.warehouse.text import counted

PARTS = ("forecast", "series", "quality")
MAX_HORIZON = 1_000

# For each unit, the periods in its cycle and in the usual horizon.
_UNITS = {"day": (7, 14), "week": (52, 8), "month": (12, 6), "quarter": (4, 4), "year": (1, 3)}
_LEAST_PERIODS = 6
_NUMBERS = ("actual", "so_far", "forecast", "lower", "upper", "trend", "season")


@dataclass(frozen=True)
class _Forecast:
    series: Series
    fit: Fit
    tested: int  # the last periods, which the back-test forecast from those before
    error: float
    naive_error: float
    covered: float


def forecast(
    data: Any,
    measure: str,
    /,
    *,
    time: str | None = None,
    unit: str | None = None,
    by: Names = (),
    where: Names = (),
    horizon: int | None = None,
    season: int | None = None,
    interval: Share = 0.95,
    show: str | None = None,
) -> Analysis:
    """The next periods of `measure`, with intervals. An unfinished last period is the first of them.

    Args:
        data: As for `profile`, like `where`.
        time: A level of the calendar, or a table's column of dates or periods. By default the months of
            the fact's first date, or the table's only dates.
        unit: The periods into which dates are gathered; in a table, by default as they are spaced.
        by: Forecast each member of these levels by itself.
        horizon: How many periods ahead.
        season: The periods in a cycle: by default a week of days, or else a year. 1 means none.
        interval: The share of outcomes that should fall between `lower` and `upper`.
        show: `forecast`; `series`, with the past, its trend and its season; or `quality`, the back-test.
    """
    check_choice("--show", show, PARTS)
    check_choice("--unit", unit, list(_UNITS))
    check_positive(horizon=horizon, season=season)
    coverage = read_share(interval, "--interval")
    if not 0 < coverage < 1:
        raise UsageError("An interval covers more than 0% and less than 100%.", location="--interval")
    if horizon and horizon > MAX_HORIZON:
        raise UsageError(f"A forecast reaches at most {MAX_HORIZON:,} periods.", location="--horizon")
    with reading(), progress("Forecasting") as task:
        timeline = _timeline(space_of(data), measure, time, unit, texts(where))
        unit = timeline.unit.removeprefix("fiscal_")
        cycle, horizon = int(season or _UNITS[unit][0]), int(horizon or _UNITS[unit][1])
        calendar = calendar_of(timeline, horizon)
        members = timeline.space.axis(texts(by)).columns if by else ()
        role = timeline.name.rpartition(".")[0]
        for name in {timeline.name, role, *(f"{role}.{period}" for period in periods.PERIODS)} & set(members):
            raise UsageError(f"{name} is the time, and cannot be in --by too.", hint="Name it with --time.")
        cells = timeline.space.cells([measure], [*texts(by), timeline.name], Slice.of(where))
        every = list(series_of(cells, members, timeline, calendar))
        usable = [series for series in every if len(series.values) >= _LEAST_PERIODS]
        if not usable:
            longest = counted(max((len(series.values) for series in every), default=0), f"whole {unit}")
            hint = f"A forecast takes at least {_LEAST_PERIODS}. Try shorter periods."
            raise DataError(f"{measure} has {longest} of history.", hint=hint)
        task.total, found = len(usable), []
        for series in usable:
            found.append(_forecast(series, cycle, horizon, coverage))
            task.advance()

    notes = [*cells.notes, *calendar.notes]
    if short := len(every) - len(usable):
        notes.append(
            f"Left out {counted(short, 'member')} with fewer than {_LEAST_PERIODS} {unit}s of history."
        )
    if cycle > 1 and calendar.whole < 2 * cycle:
        notes.append(
            f"A season takes {2 * cycle} {unit}s to learn, and there are {calendar.whole}: none is forecast."
        )
    notes += _verdict(found, unit)
    names, format = cells.table.select(members), cells.measures[0].format
    parts = {
        "forecast": lambda: _series(found, names, calendar, format, with_past=False),
        "series": lambda: _series(found, names, calendar, format, with_past=True),
        "quality": lambda: _quality(found, names, format),
    }
    return Analysis("forecast", parts, show, notes, subject=measure)


def _timeline(
    space: Space, measure: str, time: str | None, unit: str | None, where: Sequence[str]
) -> Timeline:
    """Periods that `where` cuts out of the middle would be learnt as periods in which nothing happened."""
    timeline = space.timeline(measure, time, unit, where)
    if where and (days := timeline.days):
        every_day = (days[0] + dt.timedelta(step) for step in range((days[-1] - days[0]).days))
        # Only a series with gaps is read again.
        if skipped(timeline, every_day) and (
            cut := skipped(timeline, space.timeline(measure, time, unit, ()).days)
        ):
            labels = [str(periods.label(start, timeline.unit, timeline.fiscal_year_start)) for start in cut]
            raise UsageError(
                f"--where cuts {listed(labels, 4)} out of the middle of the series.",
                hint="Keep one unbroken range of dates.",
            )
    return timeline


def _forecast(series: Series, cycle: int, horizon: int, coverage: float) -> _Forecast:
    values = series.values
    tested = min(horizon, len(values) // 4)
    past, held = values[:-tested], values[-tested:]
    trial = fit(past, cycle, tested, coverage)
    error, naive = (
        float(abs(line - held).mean()) for line in (trial.forecast, seasonal_naive(past, cycle, tested))
    )
    covered = float(((trial.lower <= held) & (held <= trial.upper)).mean())
    return _Forecast(series, fit(values, cycle, horizon, coverage), tested, error, naive, covered)


def _verdict(found: Sequence[_Forecast], unit: str) -> list[str]:
    if len(found) > 1:
        better = sum(each.error <= each.naive_error for each in found)
        return [
            f"Back-tested, {better:,} of {len(found):,} forecasts matched or beat the seasonal-naive one."
        ]
    [only] = found
    return [
        f"The model: {only.fit.model}.",
        f"Tested on the last {counted(only.tested, unit)}, it was off by {spoken(only.error)} on average,"
        f" and the seasonal-naive forecast by {spoken(only.naive_error)}.",
    ]


def _members(names: pa.Table, rows: Any) -> list[Column]:
    return [(Field(name, "level"), names[name].take(rows)) for name in names.column_names]


def _series(
    found: Sequence[_Forecast], names: pa.Table, calendar: Calendar, format: str | None, *, with_past: bool
) -> Result:
    rows, blocks = [], []
    places: list[int] = []
    for each in found:
        series, model, past = each.series, each.fit, len(each.series.values)
        block = np.full((len(_NUMBERS), len(model.trend)), math.nan)
        block[0, :past], block[1, past] = series.values, math.nan if series.so_far is None else series.so_far
        block[2:5, past:] = model.forecast, model.lower, model.upper
        block[5:] = model.trend, model.season
        own = range(series.first if with_past else calendar.whole, len(calendar.starts))
        rows += [series.row] * len(own)
        places += own
        blocks.append(block[:, -len(own) :])
    numbers = dict(zip(_NUMBERS, np.hstack(blocks), strict=True))
    columns = [
        *_members(names, rows),
        (Field("period", "level"), [calendar.labels[place] for place in places]),
    ]
    if with_past:
        columns.append((Field("start"), [calendar.starts[place] for place in places]))
    shown = _NUMBERS if with_past else ("forecast", "lower", "upper", "so_far")
    return tabulate([*columns, *((number(name, format), numbers[name]) for name in shown)])


def _quality(found: Sequence[_Forecast], names: pa.Table, format: str | None) -> Result:
    return tabulate(
        [
            *_members(names, [each.series.row for each in found]),
            (Field("model"), [each.fit.model for each in found]),
            (number("periods", "integer"), [len(each.series.values) for each in found]),
            (number("tested", "integer"), [each.tested for each in found]),
            (number("error", format), [each.error for each in found]),
            (number("naive_error", format), [each.naive_error for each in found]),
            (number("covered", "percent"), [each.covered for each in found]),
        ]
    )
