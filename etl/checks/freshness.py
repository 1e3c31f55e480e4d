"""Whether a source's data is as recent as its `freshness` check demands."""

import datetime as dt
from collections.abc import Mapping

from starlode.etl.checks.resolve import Resolver
from starlode.etl.engine import Engine
from starlode.etl.values import as_time, can_be_time, is_number, is_time
from starlode.warehouse.connection import Connection
from starlode.warehouse.model.checks import Freshness, duration
from starlode.warehouse.model.model import ModelFile
from starlode.warehouse.quoting import literal
from starlode.warehouse.text import counted

# A date far ahead is a mistake or a plan. It would keep its source fresh for years.
_AHEAD = dt.timedelta(days=2)


def latest_instant(
    connection: Connection,
    model_file: ModelFile,
    name: str,
    rows: str,
    columns: Mapping[str, str],
    now: dt.datetime,
    engine: Engine | None = None,
) -> dt.datetime | None:
    """The latest value among `rows` of the column that the freshness check names, if it names one.

    A day counts as its end, so that yesterday's export is less than a day old.
    """
    checks = model_file.model.sources[name].checks
    if not (checks and checks.freshness and checks.freshness.column):
        return None
    resolver = Resolver(connection, model_file, ("sources", name, "checks", "freshness"), columns)
    value, type_ = resolver.value(("column",), checks.freshness.column)
    if not can_be_time(type_):
        resolver.fail(("column",), f"{checks.freshness.column!r} holds no dates or times.")
    resolver.raise_any()
    engine, values = engine or Engine(connection), f"SELECT {value} AS _value FROM ({rows})"
    values = values if is_time(type_) else engine.values(values, ["_value"])
    time, limit, instant = "_value", literal(now + _AHEAD), "_latest"
    if type_ != "TIMESTAMP WITH TIME ZONE":
        time = as_time(time, type_) + (" + INTERVAL 1 DAY" if type_ == "DATE" or is_number(type_) else "")
        zone = literal(model_file.model.time_zone)
        limit = literal(engine.fetch(f"SELECT timezone({zone}, {limit})")[0][0])
        instant = f"timezone({zone}, _latest)"
    latest = engine.local(f"SELECT max({time}) FILTER ({time} <= {limit}) AS _latest FROM ({values})")
    [(seconds,)] = engine.fetch(f"SELECT epoch({instant}) FROM ({latest})")
    return None if seconds is None else dt.datetime.fromtimestamp(0, dt.UTC) + dt.timedelta(seconds=seconds)


def staleness(name: str, freshness: Freshness, latest: dt.datetime | None, now: dt.datetime) -> str | None:
    """Why the source is stale, if it is. With no column, `latest` is when it last had new rows."""
    what = (
        f"The latest {freshness.column} in {name} is"
        if freshness.column
        else f"The last new rows in {name} are"
    )
    if latest is None:
        return f"{name} has no {freshness.column or 'rows'}, so it is not fresh."
    age = now - latest
    if age <= (duration(freshness.max_age) or dt.timedelta()):
        return None
    minutes = int(age.total_seconds() // 60)
    span = (minutes // 60, "hour") if minutes > 120 else (minutes, "minute")
    span = (age.days, "day") if age.days > 2 else span
    return f"{what} {counted(*span)} old, and the limit is {freshness.max_age}."
