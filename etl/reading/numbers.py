"""Deciding on a whole column of numbers written as text."""

from collections.abc import Sequence
from dataclasses import dataclass

from starlode.etl.reading.batch import FILE
from starlode.etl.reading.cells import present
from starlode.etl.reading.columns import Slot
from starlode.etl.reading.conversions import STRAY_SHARE, Conversion, is_bound
from starlode.etl.reading.floats import MAX_SCALE, decimal_form
from starlode.etl.reading.number_spelling import CURRENCY, canonical, is_number
from starlode.etl.reading.pinned import (
    FLOAT,
    FLOAT_DIGITS,
    INTEGER,
    MAX_DIGITS,
    NARROW_DIGITS,
    TEXT,
    Column,
    exact_type,
)
from starlode.etl.reading.stage import Staged
from starlode.warehouse.errors import DataError
from starlode.warehouse.quoting import literal, literals

_MAX_EXACT_SCALE = 12  # longer decimals with a float's 17 digits were floats
_FLOAT_TEXT_DIGITS = 17


@dataclass(frozen=True)
class Marks:
    """What a column's values say about the decimal mark."""

    values: str  # a table of the distinct values `v` in each file, with their count `n`
    points: dict[int, int]  # by file, the values that are numbers only with a decimal point
    commas: dict[int, int]
    ambiguous: bool  # some value is a different number under each: 1.234

    @property
    def shown(self) -> set[str]:
        return {mark for mark, found in ((".", self.points), (",", self.commas)) if found}


def survey_marks(staged: Staged, slot: Slot) -> Marks:
    values = staged.workspace.table(
        f"SELECT {FILE}, {present('text')} AS v, n FROM"
        f" (SELECT {FILE}, {slot.sql} AS text, count(*) AS n FROM {staged.relation} GROUP BY ALL)"
    )
    found = staged.workspace.rows(
        f"SELECT {FILE}, sum(n) FILTER (point AND NOT comma), sum(n) FILTER (comma AND NOT point),"
        f" bool_or(point AND comma) FROM (SELECT *, {is_number('v', '.')} AS point, {is_number('v', ',')} AS comma"
        f" FROM {values} WHERE contains(v, '.') OR contains(v, ',')) GROUP BY {FILE}"
    )
    return Marks(
        values,
        {file: points for file, points, _, _ in found if points},
        {file: commas for file, _, commas, _ in found if commas},
        any(ambiguous for *_, ambiguous in found),
    )


def convert_numbers(staged: Staged, slot: Slot, marks: Marks, elsewhere: set[str]) -> Conversion:
    """The column as numbers, or as text if its values are codes. `elsewhere` holds other columns' marks."""
    mark, others = _choose_mark(staged, slot, marks, elsewhere)

    def read(value: str) -> str:
        number = canonical(value, mark)
        if others:
            other = canonical(value, "," if mark == "." else ".")
            number = f"CASE WHEN {FILE} IN ({literals(others)}) THEN {other} ELSE {number} END"
        return number

    unit = _main_unit(staged, marks)

    def accepted(value: str) -> str:
        return f"CASE WHEN {unit.format(value)} THEN {read(value)} END" if unit else read(value)

    numbers = staged.workspace.table(
        "SELECT v, n, number, length(ltrim(split_part(mantissa, '.', 1), '-+0')) + exponent AS digits,"
        " length(rtrim(split_part(mantissa, '.', 2), '0')) - exponent AS scale"
        " FROM (SELECT *, split_part(number, 'e', 1) AS mantissa,"
        " coalesce(TRY_CAST(split_part(number, 'e', 2) AS INTEGER), 0) AS exponent"
        f" FROM (SELECT v, n, {accepted('v')} AS number FROM {marks.values} WHERE v IS NOT NULL))"
    )
    fits = f"number IS NOT NULL AND digits + greatest(scale, 0) <= {MAX_DIGITS}"
    fits = "number IS NOT NULL" if slot.declared == "float" else fits
    fits += " AND scale <= 0" if slot.declared == "integer" else ""
    count, misfits, digits, scale, significant, spelled, zeros, phones = staged.workspace.row(
        f"SELECT sum(n), coalesce(sum(n) FILTER (number IS NULL OR NOT ({fits})), 0),"
        f" greatest(max(digits) FILTER ({fits}), 0), greatest(max(scale) FILTER (number IS NOT NULL), 0),"
        " coalesce(max(length(trim(replace(split_part(number, 'e', 1), '.', ''), '-+0'))), 0),"
        r" count(*) FILTER (number IS NOT NULL AND NOT regexp_full_match(v, '[-+]?[0-9]+(\.[0-9]+)?')),"
        " count(*) FILTER (number IS NOT NULL AND regexp_matches(v, '^0[0-9]')),"
        rf" count(*) FILTER (regexp_full_match(v, '\+[0-9 ]{{7,}}')) FROM {numbers}"
    )
    if _is_text(
        slot,
        misfits / count,
        is_amount=bool(scale or spelled),
        is_code=bool(zeros or phones or (digits > NARROW_DIGITS and not scale)),
    ):
        return _codes(staged, slot, numbers, whole=not scale, misfit=bool(misfits) and not zeros)
    value = accepted(present(slot.sql))
    fault = "it is not a whole number" if slot.declared == "integer" else "it is not a number"
    if unit:
        fault = "it is not a number in the column's unit"
    elif len(marks.shown) > 1 or (staged.source.decimal and marks.shown - {mark}):
        fault += f" with {mark!r} as the decimal mark"
    if slot.declared == "integer":
        scale, value = 0, f"CASE WHEN TRY_CAST({value} AS DECIMAL(38,18)) % 1 = 0 THEN {value} END"
    type_, digits, value = _number_type(staged, slot, numbers, value, (digits, scale, significant))
    if type_ == FLOAT:
        misfits = staged.workspace.row(f"SELECT count(*) FROM {numbers} WHERE number IS NULL")[0]
    column = Column(slot.name, type_, digits=digits, decimal=mark if spelled else None)
    is_new = spelled and not (slot.old and slot.old.decimal == mark)
    note = (
        f"{slot.name} has a decimal comma." if is_new and mark == "," and not staged.source.decimal else None
    )
    return Conversion(column, f"TRY_CAST({value} AS {type_})", fault if misfits else None, note)


def _is_text(slot: Slot, misfit_share: float, *, is_amount: bool, is_code: bool) -> bool:
    old = slot.old
    if old and old.type == INTEGER and not (old.empty or old.decimal or slot.computed or slot.declared):
        return bool(misfit_share or is_code)  # a letter in an invoice number
    return not is_bound(slot) and (is_code or misfit_share > (STRAY_SHARE if is_amount else 0))


def _codes(staged: Staged, slot: Slot, numbers: str, *, whole: bool, misfit: bool) -> Conversion:
    note = None
    if misfit:
        (odd,) = staged.workspace.row(
            f"SELECT min(v) FROM {numbers} WHERE number IS NULL OR digits > {MAX_DIGITS}"
        )
        if odd is not None:
            place, value = staged.example(slot.sql, f"{present(slot.sql)} = {literal(odd)}")
            note = f"{slot.name} is text, because {place} holds {value[:60]!r}."
    return Conversion(Column(slot.name, TEXT, codes=whole), slot.sql, note=note)


def _number_type(
    staged: Staged, slot: Slot, numbers: str, value: str, size: tuple[int, int, int]
) -> tuple[str, int, str]:
    """The type, the digits before the mark, and the value to cast."""
    digits, scale, significant = size
    if slot.declared == "float":
        return FLOAT, 0, value
    if scale > MAX_SCALE and significant <= _FLOAT_TEXT_DIGITS:
        short = decimal_form(staged.workspace, numbers, f"TRY_CAST(number AS {FLOAT})")
        if short and significant >= FLOAT_DIGITS:
            (digits, scale), value = short, f"TRY_CAST({value} AS {FLOAT})"
        elif scale > _MAX_EXACT_SCALE and slot.declared != "decimal":
            return FLOAT, 0, value
    if type_ := exact_type(digits, scale):
        return type_, digits, value
    if significant <= _FLOAT_TEXT_DIGITS and slot.declared is None:
        return FLOAT, 0, value
    raise DataError(
        f"The numbers in {slot.name!r} need more than {MAX_DIGITS} digits.",
        hint=f"Add `types: {{{slot.name}: float}}` to the source, or read them as text.",
        location=staged.labels[0],
    )


def _choose_mark(staged: Staged, slot: Slot, marks: Marks, elsewhere: set[str]) -> tuple[str, Sequence[int]]:
    """The column's decimal mark, and the files that show the other one."""
    if staged.source.decimal:
        return staged.source.decimal, ()
    if marks.shown:
        if sum(marks.points.values()) >= sum(marks.commas.values()):
            return ".", sorted(marks.commas.keys() - marks.points.keys())
        return ",", sorted(marks.points.keys() - marks.commas.keys())
    old = slot.old
    known = next(iter(elsewhere)) if len(elsewhere) == 1 else old and (old.decimal or (old.scale and "."))
    if known or not marks.ambiguous or staged.glance:
        return known or ".", ()
    has_commas, has_bare = staged.workspace.row(
        f"SELECT bool_or(contains(v, ',')), bool_or(NOT regexp_matches(v, '[.,]')) FROM {marks.values}"
    )
    # Between commas, 1.234 is a decimal, and 1,234 beside 950 is thousands.
    if all(part.decimal == "." for part in staged.parts) and (has_bare or not has_commas):
        return ".", ()
    value = present(slot.sql)
    place, example = staged.example(value, f"regexp_matches({value}, '[0-9][.,][0-9]{{3}}')")
    raise DataError(
        f"{example!r} in {slot.name!r} may have a decimal mark or a thousands separator, and no value tells which.",
        hint='Name the decimal mark in the source: `decimal: "."` or `decimal: ","`',
        location=place,
    )


def _main_unit(staged: Staged, marks: Marks) -> str | None:
    """Where a column mixes currencies, or per cents with amounts, a condition for the commonest unit."""
    pattern = literal(f"{CURRENCY}|%")
    units = staged.workspace.rows(
        f"SELECT regexp_extract(v, {pattern}) AS unit FROM {marks.values}"
        f" WHERE unit <> '' AND ({is_number('v', '.')} OR {is_number('v', ',')}) GROUP BY unit ORDER BY sum(n) DESC, unit"
    )
    if len(units) < 2:
        return None
    template = pattern.replace("{", "{{").replace("}", "}}")
    return f"regexp_extract({{0}}, {template}) IN ('', {literal(units[0][0])})"
