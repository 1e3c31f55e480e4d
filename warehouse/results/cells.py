"""The text of a grid's cells and headings, which every format for people shares."""

import datetime as dt
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import groupby
from typing import Any, NamedTuple

from starlode.warehouse.results.grid import COVERED, PARTIAL_MARK, Grid, Marker
from starlode.warehouse.results.numbers import NumberFormat, is_number, number_format
from starlode.warehouse.results.result import Field

BLANK = Marker("(blank)")  # a member that is the empty text, which would look like a repeated ancestor


class Span(NamedTuple):
    """A heading over the columns from `start` up to `stop`."""

    text: str
    start: int
    stop: int


def exact_text(value: object) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case Decimal():
            return format(value, "f")
        case dt.datetime():
            return value.isoformat(" ")
        case list() | tuple():
            return ", ".join(map(_item_text, value))
        case dict():
            return ", ".join(f"{key}: {_item_text(item)}" for key, item in value.items())
    return str(value)


def _item_text(item: object) -> str:
    """Quoted or bracketed wherever its ends would not be clear in a list."""
    text = exact_text(item)
    if isinstance(item, list | tuple | dict):
        return f"({text})"
    if isinstance(item, str) and ("," in text or text.startswith('"') or not text):
        return '"' + text.replace('"', '""') + '"'
    return "null" if item is None else text


def number_formats(grid: Grid) -> dict[Field, NumberFormat]:
    """One format for each measure, in however many columns it stands."""
    places: dict[Field, list[int]] = {}
    for index, column in enumerate(grid.columns):
        if column.field.kind == "measure" or column.field.format:
            places.setdefault(column.field, []).append(index)
    return {
        field: number_format(
            field.format, (row[i] for row in grid.rows for i in indexes if is_number(row[i]))
        )
        for field, indexes in places.items()
    }


def column_texts(grid: Grid) -> list[list[str]]:
    """For each column, the text of its cells. An ancestor is named only in the first row of its group."""
    formats = number_formats(grid)
    texts = []
    for index, column in enumerate(grid.columns):
        values = [row[index] for row in grid.rows]
        if write := formats.get(column.field):
            texts.append([write(value) if is_number(value) else exact_text(value) for value in values])
        elif column.field.kind == "level":
            texts.append([member_text(value) for value in values])
        else:
            texts.append(list(map(exact_text, values)))
    for index, repeats in enumerate(_repeated_ancestors(grid)):
        for row in repeats:
            texts[index][row] = ""
    for index in {index for _, index in grid.starred}:
        # Numbers without the mark get a space in its place, to keep their digits in line.
        spare = " " if grid.columns[index].field.kind == "measure" else ""
        texts[index] = [
            text + (PARTIAL_MARK if (row, index) in grid.starred else spare)
            for row, text in enumerate(texts[index])
        ]
    return texts


def member_text(member: object) -> str:
    return BLANK if member == "" else exact_text(member)


def leading_levels(grid: Grid) -> int:
    kinds = [column.field.kind for column in grid.columns]
    return next((index for index, kind in enumerate(kinds) if kind != "level"), len(kinds))


def _repeated_ancestors(grid: Grid) -> Iterator[list[int]]:
    """For each level that keeps its members' rows together, the rows that repeat the one above."""
    for depth in range(1, leading_levels(grid) if grid.nested else 0):
        paths = [repr(row[:depth]) + str(type(row[depth - 1])) for row in grid.rows]
        repeats = [row for row in range(1, len(paths)) if paths[row] == paths[row - 1]]
        if len(paths) - len(repeats) != len(set(paths)):
            return  # sorted by something else
        yield [row for row in repeats if row != grid.gap]


def right_aligned(grid: Grid) -> list[bool]:
    """Which columns hold numbers, other than members."""

    def first_value(index: int) -> Any:
        return next((row[index] for row in grid.rows if row[index] is not None), None)

    return [
        column.field.kind == "measure" or (column.field.kind == "plain" and is_number(first_value(index)))
        for index, column in enumerate(grid.columns)
    ]


def heading_paths(grid: Grid) -> list[tuple[Any, ...]]:
    """For each column, its headings from the top down. A cross-tab of one measure ends with its members."""
    several = len(grid.values) > 1
    return [
        column.members if column.members and not several else (*column.members, column.field.name)
        for column in grid.columns
    ]


def joined_headings(grid: Grid) -> list[str]:
    """For formats that have one row of headings."""
    return [
        " / ".join(member_text(part) for part in path if part is not COVERED) for path in heading_paths(grid)
    ]


def partial_headings(grid: Grid) -> list[str]:
    """For each row of a cross-tab, the columns that compare a partial period. Exact formats have no star."""
    headings = [" / ".join(member_text(m) for m in c.members if m is not COVERED) for c in grid.columns]
    rows: list[dict[str, None]] = [{} for _ in grid.rows]
    for row, column in sorted(grid.starred):
        rows[row][headings[column]] = None
    return [", ".join(row) for row in rows]


def heading_rows(grid: Grid, columns: Sequence[int] | None = None) -> list[list[Span]]:
    """The headings over `columns` (by default all), from the top down. The last row has one for each."""
    every = heading_paths(grid)
    chosen = range(len(every)) if columns is None else columns
    caption = ", ".join(level.name for level in grid.across)
    if len(values := grid.values) == 1:
        caption = f"{values[0].name} by {caption}"
    paths = [(caption, *every[index]) if grid.columns[index].members else every[index] for index in chosen]
    depth = max(map(len, paths), default=1)
    paths = [(COVERED,) * (depth - len(path)) + path for path in paths]
    rows = []
    for height in range(1, depth):
        row, start = [], 0
        for above, run in groupby(path[:height] for path in paths):
            stop = start + len(list(run))
            row.append(Span(member_text(above[-1]), start, stop))
            start = stop
        rows.append(row)
    return [*rows, [Span(member_text(path[-1]), index, index + 1) for index, path in enumerate(paths)]]
