"""Deciding on a whole column of numbers written as text. Each distinct value is examined once."""

from collections.abc import Sequence
from dataclasses import dataclass

from starlode.etl.reading.batch import FILE
from starlode.etl.reading.cells import present
from starlode.etl.reading.columns import Slot
from starlode.etl.reading.conversions import STRAY_SHARE, Conversion, as_codes, is_bound
from starlode.etl.reading.floats import MAX_SCALE, decimal_form
from starlode.etl.reading.marks import Marks, choose_mark
from starlode.etl.reading.number_spelling import CURRENCY, canonical, is_number
from starlode.etl.reading.pinned import (
    FLOAT,
    FLOAT_DIGITS,
    INTEGER,
    MAX_DIGITS,
    NARROW_DIGITS,
    Column,
    exact_type,
)
from starlode.etl.reading.stage import Staged
from starlode.warehouse.errors import DataError
from starlode.warehouse.quoting import literal, literals

_MAX_EXACT_SCALE = 12  # longer decimals with a float's 17 digits were floats
_FLOAT_TEXT_DIGITS = 17
_UNIT = literal(f"{CURRENCY}|%")


@dataclass(frozen=True)
class _Style:
    """How a column's numbers are written."""

    mark: str
    other_files: Sequence[int]  # those with the other mark
    plain: bool
    unit: str | None  # where units are mixed, the commonest: dollars and euros have no sum

    def read(self, value: str) -> str:
        """The text `value` in the canonical spelling, or NULL if it is not such a number."""
        if self.plain:
            return value
        number = canonical(value, self.mark)
        if self.other_files:
            other = canonical(value, "," if self.mark == "." else ".")
            number = f"CASE WHEN {FILE} IN ({literals(self.other_files)}) THEN {other} ELSE {number} END"
        if self.unit is None:
            return number
        # Beside 12%, a bare 0.15 is a share too, but a bare 15 may be either.
        bare = f"abs(TRY_CAST({number} AS {FLOAT})) <= 1" if self.unit == "%" else "true"
        unit = f"regexp_extract({value}, {_UNIT})"
        fits = f"CASE {unit} WHEN '' THEN {bare} WHEN {literal(self.unit)} THEN true END"
        return f"CASE WHEN {fits} THEN {number} END"


@dataclass(frozen=True)
class _Sizes:
    """What a column's numbers are like."""

    table: str  # each distinct value `v`, its count `n`, and the `number` that it is
    count: int
    misfits: int
    errors: int  # those of the misfits that are a formula's error, such as #DIV/0!
    digits: int  # before the mark
    scale: int
    significant: int
    spelled: bool  # with separators, units or brackets
    has_codes: bool  # 007, +4930123456


def convert_numbers(staged: Staged, slot: Slot, marks: Marks, elsewhere: set[str]) -> Conversion:
    """The column as numbers, or as text if its values are codes. `elsewhere` holds other columns' marks."""
    mark, other_files = choose_mark(staged, slot, marks, elsewhere)
    style = _Style(mark, other_files, marks.plain and mark == ".", _main_unit(staged, marks))
    sizes = _measure(staged, slot, marks, style)
    if _is_text(slot, sizes):
        (odd,) = staged.workspace.row(f"SELECT arg_max(v, (n, v)) FROM {sizes.table} WHERE number IS NULL")
        return as_codes(staged, slot, odd, whole=not sizes.scale)
    type_, digits, value = _number_type(staged, slot, sizes, style.read(slot.present))
    fault = "it is not a whole number" if slot.declared == "integer" else "it is not a number"
    if style.unit:
        fault += f" in {style.unit}, as the others are"
    elif marks.shown - {mark}:
        fault += f" with {mark!r} as the decimal mark"
    is_spelled = sizes.spelled or (mark == "," and marks.ambiguous)
    is_news = is_spelled and mark == "," and not (staged.source.decimal or (slot.old and slot.old.decimal))
    return Conversion(
        Column(slot.name, type_, digits=digits, decimal=mark if is_spelled else None),
        f"TRY_CAST({value} AS {type_})",
        fault if sizes.misfits else None,
        f"{slot.name} has a decimal comma." if is_news else None,
        values=marks.values if sizes.spelled and not other_files else None,
    )


def _measure(staged: Staged, slot: Slot, marks: Marks, style: _Style) -> _Sizes:
    values = marks.values
    if style.other_files:
        text = present(slot.sql)
        values = f"(SELECT {FILE}, {text} AS v, count(*) AS n FROM {staged.rows_of(slot)} GROUP BY ALL)"
    table = staged.workspace.table(
        "SELECT v, n, number, length(ltrim(split_part(mantissa, '.', 1), '-+0')) + exponent AS digits,"
        " length(rtrim(split_part(mantissa, '.', 2), '0')) - exponent AS scale,"
        " length(trim(replace(mantissa, '.', ''), '-+0')) AS significant"
        " FROM (SELECT *, split_part(number, 'e', 1) AS mantissa,"
        " coalesce(TRY_CAST(split_part(number, 'e', 2) AS INTEGER), 0) AS exponent"
        f" FROM (SELECT v, n, {style.read('v')} AS number FROM {values} WHERE v IS NOT NULL))"
    )
    fits = "number IS NOT NULL"
    if slot.declared == "integer":
        fits += " AND (scale <= 0 OR significant = 0)"
    largest = (f"greatest(max({size}) FILTER ({fits}), 0)" for size in ("digits", "scale", "significant"))
    found = staged.workspace.row(
        f"SELECT sum(n), coalesce(sum(n) FILTER (NOT ({fits})), 0),"
        f" coalesce(sum(n) FILTER (regexp_full_match(v, '#[A-Z/0]+[!?]')), 0), {', '.join(largest)},"
        rf" bool_or({fits} AND NOT regexp_full_match(v, '[-+]?[0-9]+(\.[0-9]+)?')),"
        rf" bool_or({fits} AND regexp_matches(v, '^0[0-9]|^\+[0-9 ]{{7,}}$')) FROM {table}"
    )
    return _Sizes(table, *found)


def _is_text(slot: Slot, sizes: _Sizes) -> bool:
    is_code = sizes.has_codes or (
        sizes.digits > NARROW_DIGITS and sizes.significant > _FLOAT_TEXT_DIGITS and not sizes.scale
    )
    old = slot.old
    if old and old.type == INTEGER and not (old.empty or old.decimal or slot.computed or slot.declared):
        return sizes.misfits > sizes.errors or is_code  # a letter in an invoice number
    allowed = STRAY_SHARE * sizes.count if sizes.scale or sizes.spelled else 0
    return not is_bound(slot) and (is_code or sizes.misfits - sizes.errors > allowed)


def _number_type(staged: Staged, slot: Slot, sizes: _Sizes, value: str) -> tuple[str, int, str]:
    """The type, the digits before the mark, and the value to cast."""
    digits, scale = sizes.digits, sizes.scale
    may_be_floats = sizes.significant <= _FLOAT_TEXT_DIGITS
    if slot.declared == "float":
        return FLOAT, 0, value
    if slot.declared == "integer":
        scale, value = 0, f"CASE WHEN TRY_CAST({value} AS DECIMAL(38,12)) % 1 = 0 THEN {value} END"
    elif scale > MAX_SCALE and may_be_floats:
        short = decimal_form(staged.workspace, sizes.table, f"TRY_CAST(number AS {FLOAT})")
        if short and sizes.significant >= FLOAT_DIGITS:
            (digits, scale), value = short, f"TRY_CAST({value} AS {FLOAT})"
        elif scale > _MAX_EXACT_SCALE and not slot.declared:
            return FLOAT, 0, value
    if type_ := exact_type(digits, scale):
        return type_, digits, value
    if may_be_floats and not slot.declared:
        return FLOAT, 0, value
    (longest,) = staged.workspace.row(f"SELECT arg_max(v, significant) FROM {sizes.table}")
    raise DataError(
        f"The numbers in {slot.name!r} need more than {MAX_DIGITS} digits.",
        hint="In the source's `types`, make the column float or text.",
        location=staged.example(slot, slot.sql, f"contains({slot.sql}, {literal(longest)})")[0],
    )


def _main_unit(staged: Staged, marks: Marks) -> str | None:
    if marks.plain:
        return None
    units = staged.workspace.rows(
        f"SELECT regexp_extract(v, {_UNIT}) AS unit FROM {marks.values} WHERE unit <> ''"
        f" AND ({is_number('v', '.')} OR {is_number('v', ',')}) GROUP BY unit ORDER BY sum(n) DESC, unit"
    )
    return units[0][0] if len(units) > 1 or units == [("%",)] else None
