"""One page of a result, as a template shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from starlode.warehouse.connection import reading
from starlode.warehouse.results import cells
from starlode.warehouse.results.grid import Grid, arrange
from starlode.warehouse.results.result import Result
from starlode.web.address import requested_number
from starlode.web.session import Answer

ROWS = 100
COLUMNS = 48  # of a cross-tab's values


@dataclass(frozen=True)
class Page:
    """A stretch of rows or columns. `parameter` holds its number in the address."""

    parameter: str
    noun: str
    number: int
    size: int
    total: int

    @classmethod
    def requested(cls, parameter: str, noun: str, size: int, total: int) -> "Page":
        page = cls(parameter, noun, requested_number(parameter), size, total)
        return replace(page, number=min(page.number, page.last))

    @property
    def last(self) -> int:
        return max(-(-self.total // self.size), 1)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def stop(self) -> int:
        return min(self.start + self.size, self.total)


@dataclass
class Table:
    grid: Grid
    pages: Sequence[Page]
    notes: Sequence[str]
    links: Sequence[Sequence[str]] = ()  # for each cell; empty where it leads nowhere
    heading_links: dict[tuple[int, int], str] = field(default_factory=dict)  # by row and first column
    sorted: dict[int, str] = field(default_factory=dict)  # by column, as `aria-sort` has it

    def __post_init__(self) -> None:
        self.headings = cells.heading_rows(self.grid)
        self.rows = list(zip(*cells.column_texts(self.grid), strict=True))
        self.classes = [
            " ".join(["number"] * is_number + ["total"] * column.is_total)
            for column, is_number in zip(self.grid.columns, cells.right_aligned(self.grid), strict=True)
        ]
        self.links = [[""] * len(self.classes)] * len(self.rows)


def listing(result: Result, parameter: str = "page", size: int = ROWS) -> Table:
    """Only the page's rows are fetched, since there may be as many as a fact has."""
    with reading():
        [(total,)] = result.relation().aggregate("count(*)").fetchall()
        page = Page.requested(parameter, "row", size, total)
        rows = result.relation().limit(size, page.start).fetchall()
    return Table(arrange(result.fields, rows), [page], result.notes)


def cube_table(answer: Answer) -> Table:
    result = answer.result
    if not result.is_cross_tab:
        rows = Page.requested("page", "row", ROWS, len(result.arrow_table()))
        return Table(answer.grid(rows.start, ROWS), [rows], result.notes)
    grid = answer.cross_tab
    side, values = cells.leading_levels(grid), max(len(grid.values), 1)
    rows = Page.requested("page", "row", ROWS, len(grid.rows))
    columns = Page.requested("across", "column", max(COLUMNS // values, 1) * values, len(grid.columns) - side)
    down = range(rows.start, rows.stop)
    across = [*range(side), *range(side + columns.start, side + columns.stop)]
    window = replace(
        grid,
        columns=[grid.columns[column] for column in across],
        rows=[[grid.rows[row][column] for column in across] for row in down],
        rolled_up=grid.rolled_up and grid.rolled_up[rows.start : rows.stop],
        starred=frozenset(
            (row - rows.start, across.index(column))
            for row, column in grid.starred
            if row in down and column in across
        ),
    )
    return Table(window, [rows, columns] if columns.last > 1 else [rows], result.notes)
