"""Deciding on a whole column of dates written as text. Each distinct value is examined once."""

from dataclasses import dataclass, replace

import duckdb

from starlode.etl.reading.ambiguity import AmbiguityError
from starlode.etl.reading.cells import present
from starlode.etl.reading.columns import Slot
from starlode.etl.reading.conversions import STRAY_SHARE, Conversion, as_is, is_bound
from starlode.etl.reading.date_spelling import ISO_TIMESTAMP, Spelling, spelling_of, strptime_format
from starlode.etl.reading.months import is_polish, may_be_croatian
from starlode.etl.reading.pinned import DATE, INSTANT, TEXT, TIMESTAMP, Column
from starlode.etl.reading.stage import Staged
from starlode.warehouse.connection import reason
from starlode.warehouse.errors import DataError, ModelError
from starlode.warehouse.quoting import literal, literals

_MAX_SHAPES = 2_000
_ISO_INSTANT = r"[0-9-]{10}[ T][0-9:]{8}(?:\.[0-9]+)?(?:Z|[-+][0-9]{2}(?::?[0-9]{2})?)"


@dataclass(frozen=True)
class _Style:
    """How a column's dates are written."""

    spellings: tuple[Spelling, ...]
    day_first: bool
    zone: str | None  # if they are instants: the zone of those that name none
    setting: str | None = None  # a strptime format to try first
    numbers: bool = False  # whether 20240131 and a spreadsheet's count of days are dates too

    def read(self, value: str) -> str:
        """The text `value` as a timestamp or an instant, or NULL if it is no date."""
        cases = {
            f"regexp_full_match({value}, '{ISO_TIMESTAMP}')": self._placed(
                f"TRY_CAST({value} AS {TIMESTAMP})"
            )
        }
        if self.zone:
            cases[f"regexp_full_match({value}, '{_ISO_INSTANT}')"] = f"TRY_CAST({value} AS {INSTANT})"
        for spelling in self.spellings:
            format_ = spelling.day_first if self.day_first else spelling.month_first
            text = f"lower({value})"
            if spelling.month:
                text = f"replace({text}, {literals(spelling.month)})"
            parsed = self._parsed(text, format_, "UTC" if spelling.has_zone else None)
            cases[f"regexp_full_match(lower({value}), {literal(spelling.pattern)})"] = parsed
        if self.numbers:
            cases[f"regexp_full_match({value}, '[12][0-9]{{7}}')"] = self._parsed(value, "%Y%m%d")
            serial = f"TIMESTAMP '1899-12-30' + to_seconds(round(CAST({value} AS DOUBLE) * 86400))"
            cases[rf"regexp_full_match({value}, '[2-5][0-9]{{4}}(\.[0-9]+)?')"] = self._placed(serial)
        if self.setting:
            cases = {fits_format(value, self.setting): self._parsed(value, self.setting), **cases}
        return f"CASE {' '.join(f'WHEN {test} THEN {parsed}' for test, parsed in cases.items())} END"

    def _parsed(self, value: str, format_: str, zone: str | None = None) -> str:
        parsed = f"try_strptime({value}, {literal(format_)})"
        return parsed if "%z" in format_.lower() else self._placed(f"CAST({parsed} AS {TIMESTAMP})", zone)

    def _placed(self, timestamp: str, zone: str | None = None) -> str:
        return f"timezone({literal(zone or self.zone)}, {timestamp})" if self.zone else timestamp


@dataclass(frozen=True)
class Orders:
    """How a column's values are spelt, and what they say about the order of day and month."""

    values: str  # a table of the distinct values `v`, with their count `n`
    spellings: tuple[Spelling, ...]
    day_first: int = 0  # the values that are dates only if the day comes first
    month_first: int = 0
    ambiguous: bool = False  # some value is a different date under each

    @property
    def shown(self) -> set[bool]:
        return {order for order, count in ((True, self.day_first), (False, self.month_first)) if count}

    def readings(self, value: str) -> tuple[str, str]:
        """`value` with the day first, and with the month first."""
        style = _Style(self.spellings, day_first=True, zone="UTC" if self.has_zones else None)
        return style.read(value), replace(style, day_first=False).read(value)

    @property
    def polish_names(self) -> list[str]:
        names = (spelling.month[0] for spelling in self.spellings if spelling.month)
        return [name for name in names if is_polish(name)]

    @property
    def has_zones(self) -> bool:
        return any(spelling.has_zone for spelling in self.spellings)


def format_setting(staged: Staged) -> str | None:
    """The source's `date_format` as strptime takes it."""
    if staged.source.date_format is None:
        return None
    setting, hint = (
        strptime_format(staged.source.date_format),
        "Write it as dd/mm/yyyy, mm/dd/yy or %d.%m.%Y.",
    )
    if "%y" not in setting.lower():
        raise ModelError(f"The date_format {staged.source.date_format!r} has no year.", hint=hint)
    try:
        staged.workspace.row(f"SELECT {fits_format(literal('x'), setting)}")
    except duckdb.InvalidInputException as error:
        raise ModelError(f"The date_format is wrong: {reason(error)}", hint=hint) from None
    return setting


def fits_format(value: str, format_: str) -> str:
    return f"year(try_strptime({value}, {literal(format_)})) >= 1000"  # %Y would read 19 as 19 AD


def survey_orders(staged: Staged, slot: Slot) -> Orders:
    values = staged.distinct(slot)
    shapes = staged.workspace.rows(
        f"SELECT translate(lower(v), '012345678', '999999999') AS shape FROM {values} WHERE length(v) <= 60"
        f" GROUP BY shape ORDER BY sum(n) DESC, shape LIMIT {_MAX_SHAPES}"
    )
    orders = Orders(values, tuple(dict.fromkeys(filter(None, (spelling_of(shape) for (shape,) in shapes)))))
    if not any(spelling.has_order for spelling in orders.spellings):
        return orders
    day_first, month_first, ambiguous = staged.workspace.row(
        "SELECT sum(n) FILTER (a IS NOT NULL AND b IS NULL), sum(n) FILTER (b IS NOT NULL AND a IS NULL),"
        " bool_or(a <> b) FROM (SELECT n, {} AS a, {} AS b".format(*orders.readings("v"))
        + f" FROM {values})"
    )
    return Orders(values, orders.spellings, day_first or 0, month_first or 0, bool(ambiguous))


def convert_dates(
    staged: Staged, slot: Slot, orders: Orders, elsewhere: set[bool], setting: str | None, zone: str
) -> Conversion:
    """The column as dates or times, or as text if too much of it is not.

    The order of day and month is the `setting`'s, then that of earlier loads, then what the column's own
    values show, then what other columns show (`elsewhere`).
    """
    format_ = (setting or "").replace("%-", "%")
    day_first = _known_order(staged, slot, orders, elsewhere, format_)
    spellings = orders.spellings
    if format_.lower().startswith("%y") and not format_.startswith("%Y"):  # 24/01/02 is for the setting alone
        spellings = tuple(spelling for spelling in spellings if not spelling.has_order)
    was_instant = slot.old_type == INSTANT
    is_instant = orders.has_zones or "%z" in format_.lower() or was_instant
    style = _Style(
        spellings,
        bool(day_first),
        zone if is_instant else None,
        setting,
        bool(slot.declared or slot.old_type),
    )
    count, misfits, has_times = staged.workspace.row(
        f"SELECT sum(n), coalesce(sum(n) FILTER (t IS NULL), 0), bool_or(t <> CAST(t AS {DATE}))"
        f" FROM (SELECT n, {style.read('v')} AS t FROM {orders.values})"
    )
    in_other_order = orders.month_first if day_first else orders.day_first
    if misfits - in_other_order > STRAY_SHARE * count and not is_bound(slot):
        return as_is(slot, TEXT)
    polish = bool(slot.old and slot.old.polish) or not all(map(may_be_croatian, orders.polish_names))
    if orders.polish_names and not (polish or staged.glance):
        if is_bound(slot):
            raise _polish_or_croatian(staged, slot, orders.polish_names[0])
        return as_is(slot, TEXT)
    if day_first is None and orders.ambiguous and spellings == orders.spellings and not staged.glance:
        raise _ambiguous(staged, slot, orders)
    type_ = INSTANT if is_instant else TIMESTAMP if has_times or slot.declared == "timestamp" else DATE
    value = style.read(slot.present)
    if slot.declared == "date":
        type_, value = DATE, f"timezone({literal(zone)}, {value})" if is_instant else value
    in_use = day_first if orders.shown or orders.ambiguous else None
    order = "" if in_use is None else f" with the {'day' if in_use else 'month'} first"
    is_news = order and not setting and not (slot.old and slot.old.day_first is not None)
    return Conversion(
        Column(slot.name, type_, day_first=in_use, polish=polish),
        f"CAST({value} AS {type_})",
        f"it is not a date{order}" if misfits else None,
        f"{slot.name} has dates{order}." if is_news else None,
        orders.values if spellings and type_ == DATE else None,
    )


def _known_order(
    staged: Staged, slot: Slot, orders: Orders, elsewhere: set[bool], format_: str
) -> bool | None:
    if "%d" in format_ and "%m" in format_ and not format_.lower().startswith("%y"):
        return format_.index("%d") < format_.index("%m")
    pinned = slot.old.day_first if slot.old else None
    if pinned is not None:
        if orders.shown == {not pinned}:
            raise _reversed(staged, slot, orders, pinned)
        return pinned
    if orders.shown:
        return orders.day_first >= orders.month_first
    return next(iter(elsewhere)) if len(elsewhere) == 1 else None


def _ambiguous(staged: Staged, slot: Slot, orders: Orders) -> DataError:
    value = present(slot.sql)
    place, example = staged.example(slot, value, " <> ".join(orders.readings(value)))
    return AmbiguityError(
        f"{example!r} in {slot.name!r} may have the day or the month first, and no date tells which.",
        setting="date_format",
        choices=("dd/mm/yyyy", "mm/dd/yyyy"),
        location=place,
    )


def _polish_or_croatian(staged: Staged, slot: Slot, name: str) -> DataError:
    value = present(slot.sql)
    place, example = staged.example(slot, value, f"contains(lower({value}), {literal(name)})")
    return DataError(
        f"{example!r} in {slot.name!r} is one month in Polish and another in Croatian.",
        hint="Write the dates as 2024-01-31. If they are Polish, loading another month with them is enough.",
        location=place,
    )


def _reversed(staged: Staged, slot: Slot, orders: Orders, day_first: bool) -> DataError:
    value = present(slot.sql)
    old, new = orders.readings(value)[:: 1 if day_first else -1]
    place, example = staged.example(slot, value, f"{old} IS NULL AND {new} IS NOT NULL")
    first, other = ("day", "month") if day_first else ("month", "day")
    return DataError(
        f"{example!r} in {slot.name!r} has the {other} first, but earlier dates had the {first} first.",
        hint="Export the file again, with its dates written as before or as 2024-01-31.",
        location=place,
    )
