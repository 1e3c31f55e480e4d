"""A grid as an aligned table of text, for a terminal or in Markdown."""

import re
import shutil
from collections.abc import Iterator, Sequence

from starlode.warehouse.results import cells
from starlode.warehouse.results.grid import TOTAL, Grid, Marker, lay_out
from starlode.warehouse.results.result import Result
from starlode.warehouse.text import counted, printable

PREVIEW_ROWS = 50
_MOST_PANELS = 4
_NARROWEST_TEXT = 24  # text is never cut shorter than this
_GAP = "  "
_BOLD, _DIM = "1", "2"
_MARKUP = re.compile(r"[\\`*\[\]<>|~&]|(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word is only text


def preview(result: Result) -> str:
    """The table for a Python prompt, with its notes."""
    lines = table_lines(
        lay_out(result, at_most=PREVIEW_ROWS), width=shutil.get_terminal_size((120, 0)).columns
    )
    return "\n".join([*lines, *(f"Note: {printable(note)}" for note in result.notes)])


def table_lines(
    grid: Grid, *, width: int | None = None, styled: bool = False, advice: str = ""
) -> Iterator[str]:
    """The lines of a table.

    To fit a `width`, long text is cut, and columns go on in further panels that repeat the levels.
    The last line then says what is not shown, and gives the `advice`.
    """
    table = _Table(grid, styled)
    missing = [counted(grid.left_out, "row")] if grid.left_out else []
    panels = [list(range(len(grid.columns)))]
    if width is not None:
        was_cut = table.cut_text(width)
        panels = table.panels(width)
        if len(panels) > _MOST_PANELS:
            panels = [*panels[: _MOST_PANELS - 1], panels[-1]]
            missing.append(counted(len(grid.columns) - len(set().union(*panels)), "column"))
        if was_cut:
            missing.append("the ends of long text")
    for number, panel in enumerate(panels):
        if number:
            yield ""
        yield from table.lines(panel)
    yield from grid.footnotes
    if not grid.rows:
        yield table.style("(no rows)", _DIM)
    if missing:
        count = counted(len(grid.rows) + grid.left_out, "row")
        yield table.style(f"{count}. Not shown: {' and '.join(missing)}. {advice}".rstrip(), _DIM)


class _Table:
    def __init__(self, grid: Grid, styled: bool) -> None:
        self.grid = grid
        self.styled = styled
        self.texts = [
            [t if t.isprintable() else printable(t) for t in column] for column in cells.column_texts(grid)
        ]
        self.right = cells.right_aligned(grid)
        self.levels = cells.leading_levels(grid)
        self.heading_widths = [_width(printable(span.text)) for span in cells.heading_rows(grid)[-1]]
        self.widths = [
            max([heading, *map(_width, column)])
            for heading, column in zip(self.heading_widths, self.texts, strict=True)
        ]

    def style(self, text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self.styled and text.strip() else text

    def cut_text(self, width: int) -> bool:
        """Cut the longest text: until the table fits, or else until the levels leave room for panels."""
        textual = [index for index, right in enumerate(self.right) if not right]

        def capped(cap: int) -> list[int]:
            return [
                max(min(own, cap), self.heading_widths[index]) if index in textual else own
                for index, own in enumerate(self.widths)
            ]

        caps = range(width, _NARROWEST_TEXT - 1, -1)
        fitting = (cap for cap in caps if _extent(capped(cap)) <= width)
        roomy = (
            cap for cap in caps if cap <= width // 2 and _extent(capped(cap)[: self.levels]) <= width * 0.6
        )
        widths = capped(next(fitting, None) or next(roomy, _NARROWEST_TEXT))
        was_cut, self.widths = widths != self.widths, widths
        for index in textual:
            self.texts[index] = [_cut(text, widths[index]) for text in self.texts[index]]
        return was_cut

    def panels(self, width: int) -> list[list[int]]:
        """The columns of each panel. Those under one member stay together where they can."""
        side = list(range(self.levels))
        step = max(len(self.grid.values), 1)
        groups = [list(range(at, at + step)) for at in range(self.levels, len(self.widths), step)]
        if any(_extent([self.widths[i] for i in side + group]) > width for group in groups):
            groups = [[index] for group in groups for index in group]
        panels = [side + (groups[0] if groups else [])]
        for group in groups[1:]:
            if _extent([self.widths[index] for index in panels[-1] + group]) > width:
                panels.append(side + group)
            else:
                panels[-1] += group
        return panels

    def lines(self, panel: Sequence[int]) -> Iterator[str]:
        grid = self.grid
        *upper, last = cells.heading_rows(grid, panel)
        widths = [self.widths[index] for index in panel]
        for span in (span for row in upper[:0:-1] for span in row):
            widths[span.start] += max(
                0, _width(printable(span.text)) - _extent(widths[span.start : span.stop])
            )
        right = [self.right[index] for index in panel]
        rule = self.style(_GAP.join("─" * width for width in widths), _DIM)

        for row in upper:
            yield _GAP.join(
                self._spanning(span, _extent(widths[span.start : span.stop])) for span in row
            ).rstrip()
        headings = map(_pad, (printable(span.text) for span in last), widths, right)
        yield self.style(_GAP.join(headings).rstrip(), _BOLD)
        yield rule

        padded = [
            [self._cell(text, width, is_right) for text in self.texts[index]]
            for index, width, is_right in zip(panel, widths, right, strict=True)
        ]
        after_subtotal = False
        for number, parts in enumerate(zip(*padded, strict=True)):
            is_total = grid.is_total(number)
            if grid.left_out and number == grid.gap:
                yield self.style(f"… {counted(grid.left_out, 'more row')}", _DIM)
            if is_total and number and grid.rows[number][0] is TOTAL:
                yield rule
            elif after_subtotal and grid.rows[number][0] != grid.rows[number - 1][0]:
                yield ""
            line = _GAP.join(parts).rstrip()
            yield self.style(line, _BOLD) if is_total else line
            after_subtotal = is_total

    def _cell(self, text: str, width: int, right: bool) -> str:
        padded = _pad(text, width, right)
        # Among the cells of a cube the members are what matters, so the totalled levels step back.
        return self.style(padded, _DIM) if isinstance(text, Marker) and not self.grid.nested else padded

    def _spanning(self, span: cells.Span, width: int) -> str:
        """A heading between rules that show which columns it covers."""
        text = printable(span.text)
        spare = width - _width(text) - 2
        if not text or spare < 2:
            return self.style(_pad(text, width, True), _BOLD)
        before, after = (self.style("─" * length, _DIM) for length in (spare // 2, spare - spare // 2))
        return f"{before} {self.style(text, _BOLD)} {after}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _extent(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _pad(text: str, width: int, right: bool) -> str:
    spaces = " " * (width - _width(text))
    return spaces + text if right else text + spaces


def _cut(text: str, width: int) -> str:
    if _width(text) <= width:
        return text
    from rich.cells import set_cell_size

    return set_cell_size(text, width - 1) + "…"


def markdown_lines(grid: Grid) -> Iterator[str]:
    """The lines of a GitHub-flavoured table, aligned so that its source reads well too."""
    totals = [grid.is_total(row) for row in range(len(grid.rows))]
    columns = []
    for heading, texts, right in zip(
        cells.joined_headings(grid), cells.column_texts(grid), cells.right_aligned(grid), strict=True
    ):
        escaped = {text: _MARKUP.sub(r"\\\g<0>", printable(text)) for text in {heading, *texts}}
        heading, *body = map(escaped.__getitem__, (heading, *texts))
        body = [
            f"**{text.strip()}**" if bold and text.strip() else text
            for text, bold in zip(body, totals, strict=True)
        ]
        width = max(3, *map(_width, (heading, *body)))
        rule = "-" * (width - 1) + (":" if right else "-")
        columns.append([_pad(text, width, right) for text in (heading, rule, *body)])
    for row in zip(*columns, strict=True):
        yield f"| {' | '.join(row)} |"
    for footnote in grid.footnotes:
        yield f"\n\\{footnote}"
