"""Whether a column's decimal mark is the point or the comma."""

from collections.abc import Sequence
from dataclasses import dataclass

from starlode.etl.reading.ambiguity import AmbiguityError
from starlode.etl.reading.batch import FILE
from starlode.etl.reading.cells import present
from starlode.etl.reading.columns import Slot
from starlode.etl.reading.number_spelling import EITHER, MARKS, PLAIN, is_number
from starlode.etl.reading.stage import Staged


@dataclass(frozen=True)
class Marks:
    """What a column's values say about the decimal mark."""

    values: str  # a table of the distinct values `v`, with their count `n`
    plain: bool  # all are like -12.5
    points: int  # the values that are numbers only with a decimal point
    commas: int
    ambiguous: bool  # some value is a different number under each: 1.234

    @property
    def shown(self) -> set[str]:
        return {mark for mark, count in ((".", self.points), (",", self.commas)) if count}


def survey_marks(staged: Staged, slot: Slot) -> Marks:
    workspace, values = staged.workspace, staged.distinct(slot)
    plain = not workspace.rows(f"SELECT 1 FROM {values} WHERE NOT regexp_full_match(v, '{PLAIN}') LIMIT 1")
    # The full patterns take longer to compile than most columns take to read.
    tests = (
        ("true", f"regexp_full_match(v, '{EITHER}')") if plain else (is_number("v", "."), is_number("v", ","))
    )
    points, commas, ambiguous = workspace.row(
        "SELECT sum(n) FILTER (point AND NOT comma), sum(n) FILTER (comma AND NOT point),"
        f" bool_or(point AND comma) FROM (SELECT n, {tests[0]} AS point, {tests[1]} AS comma"
        f" FROM {values} WHERE contains(v, '.') OR contains(v, ','))"
    )
    return Marks(values, plain, points or 0, commas or 0, bool(ambiguous))


def choose_mark(staged: Staged, slot: Slot, marks: Marks, elsewhere: set[str]) -> tuple[str, Sequence[int]]:
    """The column's decimal mark, and the files that have only the other one.

    The setting decides, then the column's own values, then the other columns', then earlier loads.
    """
    if staged.source.decimal:
        return staged.source.decimal, ()
    if marks.shown:
        mark, other = (".", ",") if marks.points >= marks.commas else (",", ".")
        return mark, _files_with(staged, slot, other, mark) if other in marks.shown else ()
    if len(elsewhere) == 1:
        return next(iter(elsewhere)), ()
    if slot.old and (slot.old.decimal or slot.old.scale):
        return slot.old.decimal or ".", ()
    if not marks.ambiguous or staged.glance:
        return ".", ()
    has_commas, has_bare = staged.workspace.row(
        f"SELECT bool_or(contains(v, ',')), bool_or(NOT regexp_matches(v, '[.,]')) FROM {marks.values}"
    )
    # Between commas, 1.234 is a decimal, and 1,234 beside 950 is thousands.
    if all(part.decimal == "." for part in staged.parts) and (has_bare or not has_commas):
        return ".", ()
    place, example = staged.example(
        slot, present(slot.sql), f"regexp_matches({slot.sql}, '[0-9][.,][0-9]{{3}}')"
    )
    raise AmbiguityError(
        f"{example!r} in {slot.name!r} may have a decimal mark or a thousands separator,"
        " and no value tells which.",
        setting="decimal",
        choices=MARKS,
        location=place,
    )


def _files_with(staged: Staged, slot: Slot, mark: str, without: str) -> list[int]:
    found = staged.workspace.rows(
        f"SELECT {FILE} FROM (SELECT DISTINCT {FILE}, {present(slot.sql)} AS v FROM {staged.rows_of(slot)})"
        f" WHERE {is_number('v', mark)} <> {is_number('v', without)}"
        f" GROUP BY {FILE} HAVING bool_and({is_number('v', mark)}) ORDER BY {FILE}"
    )
    return [file for (file,) in found]
