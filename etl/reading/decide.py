"""A type for each column, from all of its values and from what earlier loads pinned."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from starlode.etl.reading.cells import SPACES, Kind, is_missing, kind_of, kinds_of, present
from starlode.etl.reading.columns import DECLARED_TYPES, Slot
from starlode.etl.reading.conversions import Conversion, as_codes, as_is, is_bound, nothing
from starlode.etl.reading.dates import convert_dates, fits_format, format_setting, survey_orders
from starlode.etl.reading.floats import decimal_form
from starlode.etl.reading.marks import survey_marks
from starlode.etl.reading.numbers import convert_numbers
from starlode.etl.reading.pinned import (
    BOOLEAN,
    DATE,
    FLOAT,
    INSTANT,
    INTEGER,
    TEXT,
    TIMES,
    TIMESTAMP,
    Column,
    exact_type,
    scale_of,
    widen,
)
from starlode.etl.reading.stage import Staged, as_text
from starlode.warehouse.errors import DataError
from starlode.warehouse.quoting import literal, literals

_SAMPLE_ROWS = 300
_BOOLEANS = (("true", "yes", "y", "t", "1"), ("false", "no", "n", "f", "0"))
_TYPE_NAMES = {
    TEXT: "text",
    INTEGER: "whole numbers",
    FLOAT: "floats",
    DATE: "dates",
    TIMESTAMP: "times without a zone",
    INSTANT: "times with a zone",
}


def decide(staged: Staged, zone: str) -> list[tuple[Slot, Conversion]]:
    """For each slot, the conversion to the type that holds both its values and those of earlier loads."""
    slots, setting = staged.slots, format_setting(staged)
    found = _typed(staged, [slot for slot in slots if slot.type])
    samples = _samples(staged, [slot for slot in slots if not slot.type])
    kinds = {slot: _kind(staged, slot, sample, setting) for slot, sample in samples.items()}
    for slot, sample in samples.items():
        if kinds[slot] == "number" and (code := _code_among_integers(slot, sample)):
            found[slot] = as_codes(staged, slot, code, whole=True)
            del kinds[slot]

    # A column whose own values leave the decimal mark or the date order open follows the others.
    marks = {slot: survey_marks(staged, slot) for slot, kind in kinds.items() if kind == "number"}
    shown_marks = {mark for survey in marks.values() for mark in survey.shown}
    shown_marks |= {"." for slot in slots if slot.guessed and scale_of(slot.type or "")}
    orders = {slot: survey_orders(staged, slot) for slot, kind in kinds.items() if kind == "date"}
    shown_orders = {order for survey in orders.values() for order in survey.shown}
    shown_orders |= {slot.old.day_first for slot in slots if slot.old and slot.old.day_first is not None}

    for slot, kind in kinds.items():
        match kind:
            case None:
                found[slot] = nothing(
                    slot, DECLARED_TYPES.get(slot.declared, INTEGER if slot.computed else TEXT)
                )
            case "number":
                found[slot] = convert_numbers(staged, slot, marks[slot], shown_marks)
            case "date":
                found[slot] = convert_dates(staged, slot, orders[slot], shown_orders, setting, zone)
            case "boolean":
                found[slot] = _booleans(staged, slot)
            case "text":
                found[slot] = _text(slot, samples[slot])
    kept = [slot for slot in slots if not (slot.nameless and found[slot].column.empty)]
    return [(slot, _reconcile(staged, slot, found[slot])) for slot in kept]


def _typed(staged: Staged, slots: Sequence[Slot]) -> dict[Slot, Conversion]:
    """Columns that came with a type, or were given one as they were staged."""
    found = {slot: as_is(slot, slot.type or TEXT) for slot in slots}
    numbers = [slot for slot in slots if found[slot].column.is_number]
    ends = staged.row(", ".join(f"min({slot.sql}), max({slot.sql})" for slot in numbers)) if numbers else ()
    for slot, least, greatest in zip(numbers, ends[::2], ends[1::2], strict=True):
        column = found[slot].column
        if least is None:
            found[slot] = nothing(
                slot, INTEGER if column.type == FLOAT and not slot.declared else column.type
            )
        elif column.scale is not None:
            digits = len(str(max(-int(least), int(greatest))).lstrip("0"))
            type_ = INTEGER if column.type == INTEGER else exact_type(digits, column.scale) or column.type
            found[slot] = as_is(slot, type_, digits=digits)
        elif not slot.declared and slot.old_type != FLOAT:
            form = decimal_form(staged.workspace, staged.rows_of(slot), slot.sql)
            if form and (exact := exact_type(*form)):
                found[slot] = Conversion(
                    Column(slot.name, exact, digits=form[0]), f"CAST({slot.sql} AS {exact})"
                )
    return found


def _samples(staged: Staged, slots: Sequence[Slot]) -> dict[Slot, list[str]]:
    """Each column's first values. Unless most are numbers or dates, it is text whatever follows."""
    samples: dict[Slot, list[str]] = {slot: [] for slot in slots}
    open_ = [slot for slot in slots if DECLARED_TYPES.get(slot.declared, slot.old_type) != TEXT]
    if not open_:
        return samples
    names = ", ".join(slot.sql for slot in open_)
    rows = staged.first(names, _SAMPLE_ROWS)
    for at, slot in enumerate(open_):
        samples[slot] = [row[at] for row in rows if row[at] and not is_missing(row[at])]
        if len(rows) == _SAMPLE_ROWS > 10 * len(samples[slot]):
            later = staged.where(slot, f"{present(slot.sql)} IS NOT NULL", slot.sql)
            samples[slot] = [value for (value,) in staged.first("value", _SAMPLE_ROWS, later)]
    return samples


def _kind(staged: Staged, slot: Slot, sample: Sequence[str], setting: str | None) -> Kind | None:
    """What to try the column as, or None if it holds nothing."""
    type_ = DECLARED_TYPES.get(slot.declared, slot.old_type)
    if type_ == TEXT:
        return "text"
    if not sample:  # among no numbers, None and NA are more likely words
        words = f"regexp_full_match({slot.sql}, ' *(?i:na|none|nil|nan|nat) *')"
        is_text = not is_bound(slot) and staged.first("value", 1, staged.where(slot, words, slot.sql))
        return "text" if is_text else None
    if type_ in TIMES:
        return "date"
    if type_:
        return "boolean" if type_ == BOOLEAN else "number" if Column("", type_).is_number else "text"
    if setting:
        values = f"unnest({literal(list(sample))}) AS sample(v)"
        (dates,) = staged.workspace.row(
            f"SELECT count(*) FROM {values} WHERE {fits_format('trim(v)', setting)}"
        )
        if 2 * dates > len(sample):
            return "date"
    kinds = kinds_of(sample)
    del kinds["text"]
    kind, count = kinds.most_common(1)[0] if kinds else ("text", 0)
    return kind if 2 * count > len(sample) or slot.computed else "text"


def _code_among_integers(slot: Slot, sample: Sequence[str]) -> str | None:
    """A value such as C536379 among whole numbers, which saves looking at the rest."""
    others = [value for value in sample if not value.removesuffix(".0").isdecimal()]
    if (
        others
        and not is_bound(slot)
        and all(kind_of(value) == "text" and "#" not in value for value in others)
    ):
        return others[0].strip(SPACES)
    return None


def _text(slot: Slot, sample: Sequence[str]) -> Conversion:
    padded = 2 * sum(value != value.strip(SPACES) for value in sample) > len(sample)
    return Conversion(Column(slot.name, TEXT, padded=padded), slot.sql)


def _booleans(staged: Staged, slot: Slot) -> Conversion:
    """Yes and no are words like any other, unless the column is known to hold booleans."""
    true, false = (literals(words if is_bound(slot) else words[:1]) for words in _BOOLEANS)

    def read(text: str) -> str:
        return f"CASE WHEN lower({text}) IN ({true}) THEN true WHEN lower({text}) IN ({false}) THEN false END"

    (misfits,) = staged.workspace.row(
        f"SELECT count(*) FROM {staged.distinct(slot)} WHERE {read('v')} IS NULL"
    )
    if misfits and not is_bound(slot):
        return as_is(slot, TEXT)
    fault = "it is neither true nor false" if misfits else None
    return Conversion(Column(slot.name, BOOLEAN), read(slot.present), fault)


def _reconcile(staged: Staged, slot: Slot, found: Conversion) -> Conversion:
    """The conversion, to a type that also holds what earlier loads stored."""
    column, value = found.column, found.sql
    if slot.old and slot.old.empty:
        column = structs.replace(column, name=slot.old.name)
    elif slot.old:
        wider = widen(slot.old, column)
        if wider is None or (wider.type == TEXT and slot.declared not in (None, "text")):
            raise _changed(staged, slot, slot.old, column)
        column = wider
    if column.padded:
        value = f"nullif(trim({value}, {literal(SPACES)}), '')"
    if column.codes:
        whole = rf"regexp_replace({value}, '^(-?[0-9]+)\.0$', '\1')"
        value = f"CASE WHEN suffix({value}, '.0') THEN {whole} ELSE {value} END"
    column = structs.replace(column, rare=slot.rare)
    return replace(found, column=column, sql=f"CAST({value} AS {column.type})")


def _changed(staged: Staged, slot: Slot, old: Column, new: Column) -> DataError:
    place, value = staged.example(slot, as_text(slot.sql, slot.type), f"{slot.sql} IS NOT NULL")
    was, now = (_TYPE_NAMES.get(column.type, column.type) for column in (old, new))
    return DataError(
        f"The column {slot.name!r} held {was} and now holds {now}, such as {value[:60]!r}.",
        hint="No type keeps both. Export it as before, or choose one in the source's `types`.",
        location=place,
    )
