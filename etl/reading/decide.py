"""A type for each column, from all of its values and from what earlier loads pinned."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from starlode.etl.reading.cells import SPACES, Kind, kinds_of, present
from starlode.etl.reading.columns import Slot
from starlode.etl.reading.conversions import Conversion, as_is, is_bound, nothing
from starlode.etl.reading.dates import by_format, check_format, convert_dates, survey_orders
from starlode.etl.reading.floats import decimal_form
from starlode.etl.reading.numbers import convert_numbers, survey_marks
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
from starlode.warehouse.model.sources import ColumnType
from starlode.warehouse.quoting import literal

_SAMPLE_VALUES = 500
_DECLARED: dict[ColumnType, tuple[Kind, str]] = {
    "text": ("text", TEXT),
    "integer": ("number", INTEGER),
    "decimal": ("number", INTEGER),
    "float": ("number", FLOAT),
    "date": ("date", DATE),
    "timestamp": ("date", TIMESTAMP),
    "boolean": ("boolean", BOOLEAN),
}


def decide(staged: Staged, zone: str) -> list[tuple[Slot, Conversion]]:
    """For each slot, the conversion to the type that holds both its values and those of earlier loads."""
    check_format(staged)
    slots = [_as_text_if_needed(slot) for slot in staged.slots]
    found = _typed(staged, [slot for slot in slots if slot.type])
    texts = [slot for slot in slots if not slot.type]
    samples = {slot: _sample(staged, slot) for slot in texts}
    kinds = {slot: _kind(staged, slot, samples[slot]) for slot in texts}

    # A column whose own values leave the decimal mark or the date order open follows the others.
    marks = {slot: survey_marks(staged, slot) for slot in texts if kinds[slot] == "number"}
    shown_marks = {mark for survey in marks.values() for mark in survey.shown}
    shown_marks |= {"." for slot in slots if slot.guessed and scale_of(slot.type or "")}
    orders = {slot: survey_orders(staged, slot) for slot in texts if kinds[slot] == "date"}
    shown_orders = {order for survey in orders.values() for order in survey.shown}
    shown_orders |= {slot.old.day_first for slot in slots if slot.old and slot.old.day_first is not None}

    for slot, kind in kinds.items():
        match kind:
            case None:
                found[slot] = nothing(slot, _type_of_empty(slot))
            case "number":
                found[slot] = convert_numbers(staged, slot, marks[slot], shown_marks)
            case "date":
                found[slot] = convert_dates(staged, slot, orders[slot], shown_orders, zone)
            case "boolean":
                found[slot] = _booleans(staged, slot)
            case "text":
                padded = 2 * sum(value != value.strip(SPACES) for value in samples[slot]) > len(samples[slot])
                found[slot] = Conversion(
                    Column(slot.name, TEXT, padded=padded and slot.declared is None), slot.sql
                )
    return [
        (slot, _reconcile(staged, slot, found[slot]))
        for slot in slots
        if not (slot.nameless and found[slot].column.empty)
    ]


def _as_text_if_needed(slot: Slot) -> Slot:
    """A column that came with a type is read as text where the model or earlier loads call for another."""
    if slot.type is None:
        return slot
    old = slot.old.type if slot.old and not slot.old.empty else None
    if slot.declared:
        is_wrong = slot.type != _DECLARED[slot.declared][1]
    else:
        is_wrong = (slot.computed or old not in (None, TEXT)) if slot.type == TEXT else old == TEXT
    return replace(slot, type=None, sql=as_text(slot.sql, slot.type)) if is_wrong else slot


def _typed(staged: Staged, slots: Sequence[Slot]) -> dict[Slot, Conversion]:
    numbers = [slot for slot in slots if slot.type == FLOAT or scale_of(slot.type or "") is not None]
    extremes = (
        staged.row(", ".join(f"[min({slot.sql}), max({slot.sql})]" for slot in numbers)) if numbers else ()
    )
    found = {slot: as_is(slot, slot.type or TEXT) for slot in slots}
    for slot, (least, greatest) in zip(numbers, extremes, strict=True):
        type_ = slot.type or TEXT
        if least is None:
            found[slot] = nothing(slot, INTEGER if type_ == FLOAT and not slot.declared else type_)
        elif type_ != FLOAT:
            digits = len(str(int(max(-least, greatest))).lstrip("0"))
            type_ = type_ if type_ == INTEGER else exact_type(digits, scale_of(type_) or 0) or type_
            found[slot] = as_is(slot, type_, digits=digits)
        elif not slot.declared and (form := decimal_form(staged.workspace, staged.relation, slot.sql)):
            type_ = exact_type(*form) or FLOAT
            if not (slot.old and slot.old.type == FLOAT and not slot.old.empty):
                found[slot] = Conversion(
                    Column(slot.name, type_, digits=form[0]), f"CAST({slot.sql} AS {type_})"
                )
    return found


def _sample(staged: Staged, slot: Slot) -> list[str]:
    """The column's first values. Only if most of them are numbers or dates need the rest be looked at."""
    if slot.declared == "text" or (slot.old and slot.old.type == TEXT and not slot.old.empty):
        return []
    select = f"SELECT {slot.sql} FROM {staged.relation} WHERE {present(slot.sql)} IS NOT NULL LIMIT {_SAMPLE_VALUES}"
    return [value for (value,) in staged.workspace.rows(select)]


def _kind(staged: Staged, slot: Slot, sample: Sequence[str]) -> Kind | None:
    """What to try the column as, or None if it holds nothing."""
    old = slot.old if slot.old and not slot.old.empty else None
    if slot.declared == "text" or (old and old.type == TEXT and not slot.declared):
        return "text"
    if not sample:
        # Among no numbers, None and NA are as likely to be words. A dash is not.
        if (
            is_bound(slot)
            or not staged.row("count(*)", f"regexp_matches({slot.sql}, '^ *(?i:na|none|nil|nan|nat) *$')")[0]
        ):
            return None
        return "text"
    if slot.declared:
        return _DECLARED[slot.declared][0]
    if old:
        return (
            "number"
            if old.is_number
            else "date"
            if old.type in TIMES
            else "boolean"
            if old.type == BOOLEAN
            else "text"
        )
    if parsed := by_format(staged, "trim(v)"):
        (dates,) = staged.workspace.row(
            f"SELECT count({parsed}) FROM unnest({literal(list(sample))}) AS sample(v)"
        )
        if 2 * dates > len(sample):
            return "date"
    kinds = kinds_of(sample)
    texts = kinds.pop("text", 0)
    kind, count = kinds.most_common(1)[0] if kinds else ("text", 0)
    return kind if 2 * count > texts + kinds.total() or (slot.computed and count) else "text"


def _type_of_empty(slot: Slot) -> str:
    return _DECLARED[slot.declared][1] if slot.declared else INTEGER if slot.computed else TEXT


def _booleans(staged: Staged, slot: Slot) -> Conversion:
    words = (
        ("'true', 'yes', 'y', 't', '1'", "'false', 'no', 'n', 'f', '0'")
        if is_bound(slot)
        else ("'true'", "'false'")
    )
    text = f"lower({present(slot.sql)})"
    value = f"CASE WHEN {text} IN ({words[0]}) THEN true WHEN {text} IN ({words[1]}) THEN false END"
    (misfits,) = staged.row("count(*)", f"{text} IS NOT NULL AND {value} IS NULL")
    if misfits and not is_bound(slot):
        return as_is(slot, TEXT)
    return Conversion(Column(slot.name, BOOLEAN), value, "it is neither true nor false" if misfits else None)


def _reconcile(staged: Staged, slot: Slot, found: Conversion) -> Conversion:
    column = widen(slot.old, found.column) if slot.old else found.column
    if slot.old and (
        column is None
        or (slot.declared and not found.column.empty and column.type == TEXT != found.column.type)
    ):
        raise _changed(staged, slot, slot.old, found.column)
    assert column is not None
    if slot.old and slot.old.empty and found.column.empty:
        column = structs.replace(found.column, name=column.name)
    value = found.sql
    if column.type == TEXT and found.column.type == TEXT:
        value = f"trim({value}, {literal(SPACES)})" if column.padded else value
        if column.codes:
            value = rf"CASE WHEN suffix({value}, '.0') THEN regexp_replace({value}, '^(-?[0-9]+)\.0$', '\1') ELSE {value} END"
    return replace(found, column=column, sql=f"CAST({value} AS {column.type})")


def _changed(staged: Staged, slot: Slot, old: Column, new: Column) -> DataError:
    place, value = staged.example(as_text(slot.sql, slot.type), f"{slot.sql} IS NOT NULL")
    names = {
        TEXT: "text",
        INSTANT: "times with a zone",
        TIMESTAMP: "times without a zone",
        DATE: "dates",
        FLOAT: "floats",
    }
    was, now = (names.get(column.type, column.type) for column in (old, new))
    return DataError(
        f"The column {slot.name!r} held {was} and now holds {now}, such as {value[:60]!r}. No type keeps both.",
        hint="Export it as before, or give the source a new name to read all its rows afresh.",
        location=place,
    )
