"""Deciding on a whole column of dates written as text."""

from dataclasses import dataclass

import duckdb

from starlode.etl.reading.cells import present
from starlode.etl.reading.columns import Slot
from starlode.etl.reading.conversions import STRAY_SHARE, Conversion, is_bound
from starlode.etl.reading.date_spelling import ISO_TIMESTAMP, Spelling, spelling_of, strptime_format
from starlode.etl.reading.pinned import DATE, INSTANT, TEXT, TIMESTAMP, Column
from starlode.etl.reading.stage import Staged
from starlode.warehouse.connection import reason
from starlode.warehouse.errors import DataError, ModelError
from starlode.warehouse.quoting import literal

_MAX_SHAPES = 2_000
_ISO_INSTANT = r"[0-9-]{10}[ T][0-9:]{8}(?:\.[0-9]+)?(?:Z|[-+][0-9]{2}(?::?[0-9]{2})?)"


@dataclass(frozen=True)
class Orders:
    """How a column's values are spelt, and what they say about the order of day and month."""

    values: str  # a table of the distinct values `v`, with their count `n`
    spellings: tuple[Spelling, ...]
    day_first: int  # the values that are dates only if the day comes first
    month_first: int
    ambiguous: str | None  # a value that is a different date under each

    @property
    def shown(self) -> set[bool]:
        return {order for order, count in ((True, self.day_first), (False, self.month_first)) if count}


def by_format(staged: Staged, value: str) -> str | None:
    """`value` as the source's `date_format` reads it."""
    if staged.source.date_format is None:
        return None
    parsed = f"try_strptime({value}, {literal(strptime_format(staged.source.date_format))})"
    return f"CASE WHEN year({parsed}) >= 1000 THEN {parsed} END"


def check_format(staged: Staged) -> None:
    if (parsed := by_format(staged, "'x'")) is None:
        return
    hint = "Write it as dd/mm/yyyy, mm/dd/yy or %d.%m.%Y."
    setting = strptime_format(staged.source.date_format or "")
    if "%y" not in setting.lower():
        raise ModelError(f"The date_format {staged.source.date_format!r} has no year.", hint=hint)
    try:
        staged.workspace.row(f"SELECT {parsed}")
    except duckdb.InvalidInputException as error:
        raise ModelError(f"The date_format is wrong: {reason(error)}", hint=hint) from None


def survey_orders(staged: Staged, slot: Slot) -> Orders:
    values = staged.workspace.table(
        f"SELECT * FROM (SELECT {present('text')} AS v, n FROM"
        f" (SELECT {slot.sql} AS text, count(*) AS n FROM {staged.relation} GROUP BY ALL)) WHERE v IS NOT NULL"
    )
    shapes = staged.workspace.rows(
        f"SELECT translate(lower(v), '012345678', '999999999') AS shape FROM {values} WHERE length(v) <= 60"
        f" GROUP BY shape ORDER BY sum(n) DESC, shape LIMIT {_MAX_SHAPES}"
    )
    spellings = tuple(dict.fromkeys(filter(None, (spelling_of(shape) for (shape,) in shapes))))
    if all(spelling.day_first == spelling.month_first for spelling in spellings):
        return Orders(values, spellings, 0, 0, None)
    day_first, month_first, ambiguous = staged.workspace.row(
        "SELECT sum(n) FILTER (a IS NOT NULL AND b IS NULL), sum(n) FILTER (b IS NOT NULL AND a IS NULL),"
        f" min(v) FILTER (a <> b) FROM (SELECT v, n, {_parse('v', spellings, True, 'UTC')} AS a,"
        f" {_parse('v', spellings, False, 'UTC')} AS b FROM {values})"
    )
    return Orders(values, spellings, day_first or 0, month_first or 0, ambiguous)


def convert_dates(staged: Staged, slot: Slot, orders: Orders, elsewhere: set[bool], zone: str) -> Conversion:
    """The column as dates or times, or as text if too much of it is not. `elsewhere` holds other columns' orders."""
    setting = strptime_format(staged.source.date_format or "")
    spellings, day_first = orders.spellings, _known_order(staged, slot, orders, elsewhere)
    if setting[:2].lower() == "%y" and any(s.day_first != s.month_first for s in spellings):
        spellings = tuple(
            s for s in spellings if s.day_first == s.month_first
        )  # 24/01/02 is the setting's alone
    is_instant = (
        any(s.has_zone for s in spellings)
        or "%z" in setting.lower()
        or bool(slot.old and slot.old.type == INSTANT and not slot.old.empty)
    )

    def read(value: str) -> str:
        readings = [
            by_format(staged, value),
            _parse(value, spellings, bool(day_first), zone if is_instant else None),
        ]
        if slot.declared:
            readings.append(_from_number(value))
        if is_instant:
            readings = [
                r and (r if at == 1 or "%z" in setting.lower() else f"timezone({literal(zone)}, {r})")
                for at, r in enumerate(readings)
            ]
        return f"coalesce({', '.join(filter(None, readings))})"

    count, misfits, has_times = staged.workspace.row(
        f"SELECT sum(n), coalesce(sum(n) FILTER (t IS NULL), 0), bool_or(t <> CAST(t AS {DATE}))"
        f" FROM (SELECT n, {read('v')} AS t FROM {orders.values})"
    )
    other_order = min(orders.day_first, orders.month_first)  # these are dates, so they cannot make it text
    if misfits - other_order > STRAY_SHARE * count and not is_bound(slot):
        return Conversion(Column(slot.name, TEXT), slot.sql)
    if day_first is None and orders.ambiguous and not setting and not staged.glance:
        raise _ambiguous(staged, slot, orders.ambiguous)
    type_ = INSTANT if is_instant else TIMESTAMP if has_times or slot.declared == "timestamp" else DATE
    value = read(present(slot.sql))
    if slot.declared == "date":
        type_, value = DATE, f"timezone({literal(zone)}, {value})" if is_instant else value
    in_use = day_first if orders.shown or orders.ambiguous else None
    order = "" if in_use is None else f" with the {'day' if in_use else 'month'} first"
    is_new = order and not setting and not (slot.old and slot.old.day_first is not None)
    return Conversion(
        Column(slot.name, type_, day_first=in_use),
        f"CAST({value} AS {type_})",
        f"it is not a date{order}" if misfits else None,
        f"{slot.name} has dates{order}." if is_new else None,
    )


def _known_order(staged: Staged, slot: Slot, orders: Orders, elsewhere: set[bool]) -> bool | None:
    setting = strptime_format(staged.source.date_format or "").replace("%-", "%")
    if "%d" in setting and "%m" in setting:
        return setting.index("%d") < setting.index("%m")
    pinned = slot.old.day_first if slot.old else None
    if pinned is not None:
        if orders.shown == {not pinned}:
            raise _reversed(staged, slot, orders, pinned)
        return pinned
    if orders.shown:
        return orders.day_first >= orders.month_first
    return next(iter(elsewhere)) if len(elsewhere) == 1 else None


def _parse(value: str, spellings: tuple[Spelling, ...], day_first: bool, zone: str | None) -> str:
    """`value` as a timestamp or, given the `zone` of those that name none, as an instant."""

    def placed(timestamp: str) -> str:
        return f"timezone({literal(zone)}, {timestamp})" if zone else timestamp

    cases = [
        f"WHEN regexp_full_match({value}, '{ISO_TIMESTAMP}') THEN {placed(f'TRY_CAST({value} AS {TIMESTAMP})')}"
    ]
    if zone:
        cases.append(f"WHEN regexp_full_match({value}, '{_ISO_INSTANT}') THEN TRY_CAST({value} AS {INSTANT})")
    for spelling in spellings:
        format_ = spelling.day_first if day_first else spelling.month_first
        parsed = f"try_strptime(lower({value}), {literal(format_)})"
        if "%z" not in format_:
            parsed = f"CAST({parsed} AS {TIMESTAMP})"
            parsed = f"timezone('UTC', {parsed})" if spelling.has_zone else placed(parsed)
        cases.append(f"WHEN regexp_full_match(lower({value}), {literal(spelling.pattern)}) THEN {parsed}")
    return f"CASE {' '.join(cases)} END"


def _from_number(value: str) -> str:
    """20240131, or a spreadsheet's count of days."""
    days = f"to_seconds(round(CAST({value} AS DOUBLE) * 86400))"
    return (
        f"CASE WHEN regexp_full_match({value}, '[12][0-9]{{7}}') THEN try_strptime({value}, '%Y%m%d')"
        rf" WHEN regexp_full_match({value}, '[1-9][0-9]{{4}}(\.[0-9]+)?') THEN TIMESTAMP '1899-12-30' + {days} END"
    )


def _ambiguous(staged: Staged, slot: Slot, value: str) -> DataError:
    place, _ = staged.example(slot.sql, f"{present(slot.sql)} = {literal(value)}")
    return DataError(
        f"{value!r} in {slot.name!r} may have the day or the month first, and no date tells which.",
        hint="Say which in the source: `date_format: dd/mm/yyyy` or `date_format: mm/dd/yyyy`",
        location=place,
    )


def _reversed(staged: Staged, slot: Slot, orders: Orders, day_first: bool) -> DataError:
    value = present(slot.sql)
    old, new = (_parse(value, orders.spellings, order, "UTC") for order in (day_first, not day_first))
    place, example = staged.example(value, f"{old} IS NULL AND {new} IS NOT NULL")
    first, other = ("day", "month") if day_first else ("month", "day")
    return DataError(
        f"{example!r} in {slot.name!r} has the {other} first, but earlier dates had the {first} first.",
        hint=f"Export it as before, or set `date_format: {'mm/dd' if day_first else 'dd/mm'}/yyyy` for new files.",
        location=place,
    )
