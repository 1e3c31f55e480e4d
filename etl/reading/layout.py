"""Where the table is in a sheet or a delimited file: below any title, above any footnotes."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from starlode.etl.reading.cells import is_total_label, is_value, kind_of, kinds_of
from starlode.warehouse.errors import DataError

Row = Sequence[str]

HEAD_ROWS = 200  # looked at to find the header and to guess at plain types
_TITLE_ROWS = 30
_TYPICAL_ROWS = 20
_PERIOD = "(19|20)[0-9]{2}(0[1-9]|1[0-2])?"  # 2024, 202401


@dataclass(frozen=True)
class Layout:
    header_row: int  # from 1, and 0 if there is none
    header: tuple[str, ...]  # a cell for each column, without the unused ones at the end
    width: int  # the cells in a usual row, unused ones included
    body: Sequence[Row]  # the first rows of data
    has_units: bool = False  # in the row under the header

    @property
    def rows_above(self) -> int:
        return self.header_row + self.has_units


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def find_layout(head: Sequence[Row], header_row: int | None) -> Layout | None:
    """The layout of the table that starts in `head`, or None if there is nothing in it."""
    rows = {number: row for number, row in enumerate(head, 1) if filled(row)}
    if not rows:
        return None
    number = _find_header(rows) if header_row is None else header_row
    if number and number not in rows:
        raise DataError(f"Row {number} is empty, so it cannot be the header.", hint="Correct `header_row`.")
    body = [row for at, row in rows.items() if at > number]
    usual = Counter(map(len, body)).most_common(1)[0][0] if body else 0
    header = list(rows[number]) if number else [""] * usual
    if header_row is None and _is_data(header, body):
        raise DataError(
            f"Row {number} holds data, and no row above it names the columns.",
            hint="Set `header_row: 0` to call them column_1, column_2 and so on,"
            f" or `header_row: {number}` if those are their names.",
        )
    width = len(header)
    if usual > width and not any(filled(row[width:]) for row in body if len(row) == usual):
        width = usual  # every row ends in a delimiter
    while number and not header[-1].strip() and not _is_used(len(header) - 1, body):
        header.pop()
    has_units = bool(number) and number + 1 in rows and _are_units(body[0], body[1:])
    return Layout(number, tuple(header), width, body[has_units:], has_units)


def footnotes(last: Sequence[tuple[int, Row]], layout: Layout) -> list[int]:
    """The numbers of those among the `last` rows that are remarks under the table.

    Remarks are sparse and start with text. So may data, so one of them must also be what no row of data is.
    """
    columns = len(layout.header)
    full = [row for row in layout.body if 2 * filled(row) > columns]
    valued = _valued(full, columns)
    block: list[int] = []
    certain = 0
    for (above, _), (number, row) in reversed(list(itertools.pairwise(last))):
        cells = {at: cell.strip() for at, cell in enumerate(row) if cell.strip()}
        start, first = next(iter(cells.items()))
        if not full or kind_of(first) != "text" or len(cells) > max(1, columns // 2):
            break
        is_apart, is_short = number > above + 1, len(row) < columns
        is_misplaced = any(at in valued and _is_wording(cell) for at, cell in cells.items())
        is_remark = _is_prose(first, _column(full, start)) or is_total_label(first)
        has_values = any(at in valued and is_value(cell) for at, cell in cells.items())
        if has_values and is_total_label(first) and not is_short:
            break  # it is judged with the other totals
        if has_values and (is_apart or is_short) + is_remark + is_misplaced < 2:
            break
        block.append(number)
        if is_misplaced or is_apart + is_remark + (is_short or bool(valued)) >= 2:
            certain = len(block)
    # Where every row of data has a number or a date, the rows without one above a remark are remarks too.
    return block if certain and valued else block[:certain]


def _find_header(rows: dict[int, Row]) -> int:
    """The first row that spans the table, unless a better row of names follows: then it was a title."""
    counts = {number: filled(row) for number, row in rows.items()}
    usual = sorted(counts.values())[len(counts) * 3 // 4]
    numbers = list(rows)
    start = next(at for at, number in enumerate(numbers) if 2 * counts[number] > usual)
    header, most = numbers[start], counts[numbers[start]]
    for number, below in itertools.pairwise(numbers[start + 1 : start + _TITLE_ROWS]):
        row, is_apart = rows[number], number - 1 not in rows
        is_names = all(kind_of(cell) == "text" for cell in row if cell.strip())
        heads_values = any(
            name.strip() and is_value(cell) for name, cell in zip(row, rows[below], strict=False)
        )
        if is_names and counts[number] >= most and (counts[number] > most) + heads_values + is_apart >= 2:
            header = number
        elif counts[number] >= usual > 2 and (counts[header] >= usual or not is_names):
            break  # the data has begun; with two columns, it may still be "Date:, 2024-01-31"
        most = max(most, counts[number])
    return header


def _is_data(header: Row, body: Sequence[Row]) -> bool:
    """Whether `header` is like the rows below it. Years, and numbered months, are names."""
    values = [cell.strip() for cell in header if is_value(cell)]
    if not values or not body:
        return False
    for at, cell in enumerate(header):
        below = kinds_of(_column(body, at)).most_common(1)
        if below and kind_of(cell) not in (None, below[0][0]):
            return False
    if all(re.fullmatch(_PERIOD, value) for value in values):
        return False
    return not (len(values) > 2 and values == [str(month) for month in range(1, len(values) + 1)])


def _are_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether `row` holds only words above numbers, such as kg or (EUR), and nothing above text."""
    valued = _valued(below, len(row))
    cells = {at: cell.strip() for at, cell in enumerate(row) if kind_of(cell)}
    bare = [at for at, cell in cells.items() if cell[0] + cell[-1] not in ("()", "[]")]
    is_words = all(kind_of(cell) == "text" and len(cell) <= 20 for cell in cells.values())
    return is_words and bool(valued & cells.keys()) and valued.issuperset(bare) and (len(bare) < len(row))


def _valued(rows: Sequence[Row], columns: int) -> set[int]:
    """The columns in which each of the first rows has a number or a date."""
    rows = rows[:_TYPICAL_ROWS]
    return {at for at in range(columns) if rows and sum(map(is_value, _column(rows, at))) == len(rows)}


def _is_used(position: int, body: Sequence[Row]) -> bool:
    """Whether a nameless last column is one. A stray value in it is more likely the end of a ragged row."""
    return 2 * len(_column(body, position)) > len(body)


def _is_wording(cell: str) -> bool:
    """Words, as against a code such as C536379."""
    return kind_of(cell) == "text" and (" " in cell or not any(map(str.isdigit, cell)))


def _is_prose(cell: str, column: Sequence[str]) -> bool:
    if ":" in cell or cell[0] in "*#(©†-=":
        return not any(":" in other or other[0] == cell[0] for other in column)
    return len(cell.split()) > 1 + max((len(other.split()) for other in column), default=0)


def _column(rows: Sequence[Row], position: int) -> list[str]:
    return [row[position] for row in rows if position < len(row) and row[position].strip()]
