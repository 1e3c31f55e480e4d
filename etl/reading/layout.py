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


@dataclass(frozen=True)
class Layout:
    header_row: int  # from 1, and 0 if there is none
    header: tuple[str, ...]  # a cell for each column, without the unused ones at the end
    width: int  # the cells in a usual row, unused ones included
    body: Sequence[Row]  # the first rows of data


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
    return Layout(number, tuple(header), width, body)


def footnotes(last: Sequence[tuple[int, Row]], layout: Layout) -> list[int]:
    """The numbers of those among the `last` rows that are remarks under the table.

    Data may be sparse too, so some row of the block must be what no row of data is.
    """
    columns = len(layout.header)
    full = [row for row in layout.body if 2 * filled(row) > columns]
    valued = {at for at in range(columns) if full and all(map(is_value, _column(full[:20], at)))}
    block: list[int] = []
    certain = 0
    for (above, _), (number, row) in reversed(list(itertools.pairwise(last))):
        cells = {at: cell.strip() for at, cell in enumerate(row) if cell.strip()}
        start, first = next(iter(cells.items()))
        if not full or kind_of(first) != "text" or len(cells) > max(1, columns // 2):
            break
        apart, short = number > above + 1, len(row) < columns
        misplaced = any(at in valued and kind_of(cell) == "text" for at, cell in cells.items())
        prose = _is_prose(first, _column(full, start))
        if any(at in valued and is_value(cell) for at, cell in cells.items()) and not (
            (apart or short) and (prose or misplaced or is_total_label(first))
        ):
            break
        block.append(number)
        if (
            misplaced
            or (apart and (short or prose or bool(valued)))
            or (prose and (short or bool(valued)))
            or (short and is_total_label(first))
        ):
            certain = len(block)
    return block if certain and valued else block[:certain]


def _find_header(rows: dict[int, Row]) -> int:
    """The first row that spans the table, unless a fuller row of names follows: then it was a title."""
    counts = {number: filled(row) for number, row in rows.items()}
    usual = sorted(counts.values())[len(counts) * 3 // 4]
    numbers = list(rows)
    start = next(at for at, number in enumerate(numbers) if 2 * counts[number] > usual)
    header, most, values = numbers[start], counts[numbers[start]], 0
    for number, below in itertools.pairwise(numbers[start + 1 : start + _TITLE_ROWS]):
        row, apart = rows[number], number - 1 not in rows
        is_names = all(kind_of(cell) == "text" for cell in row if cell.strip())
        heads_values = any(
            cell.strip() and is_value(under) for cell, under in zip(row, rows[below], strict=False)
        )
        fuller = counts[number] > most
        if is_names and (
            (fuller and (heads_values or apart)) or (counts[number] == most and heads_values and apart)
        ):
            header = number
        values += not is_names and counts[number] >= usual > 2
        if values or (
            header != number and counts[number] >= usual and not apart and counts[header] >= usual > 2
        ):
            break
        most = max(most, counts[number])
    return header


def _is_data(header: Row, body: Sequence[Row]) -> bool:
    """Whether `header` is like the rows below it. Years, and numbered months, are names."""
    values = {at: cell.strip() for at, cell in enumerate(header) if is_value(cell)}
    if not values or not body:
        return False
    below = [kinds_of(_column(body, at)).most_common(1) for at in range(len(header))]
    if any(
        kinds and kinds[0][0] != kind_of(cell) and cell.strip()
        for cell, kinds in zip(header, below, strict=True)
        if kind_of(cell)
    ):
        return False
    if not all(cell.isdecimal() and len(cell) <= 6 for cell in values.values()):
        return True
    numbers = [int(cell) for cell in values.values()]
    counts_up = len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return not (
        counts_up or all(re.fullmatch("(19|20)[0-9]{2}(0[1-9]|1[0-2])?", cell) for cell in values.values())
    )


def _is_used(position: int, body: Sequence[Row]) -> bool:
    """Whether a nameless last column is one. A stray value in it is more likely the end of a ragged row."""
    return 2 * len(_column(body, position)) > len(body)


def _is_prose(cell: str, column: Sequence[str]) -> bool:
    if ":" in cell or cell[0] in "*#(©†-=":
        return not any(":" in other or other[0] == cell[0] for other in column)
    return len(cell.split()) > 1 + max((len(other.split()) for other in column), default=0)


def _column(rows: Sequence[Row], position: int) -> list[str]:
    return [row[position] for row in rows if position < len(row) and row[position].strip()]
