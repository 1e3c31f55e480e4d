"""A grid as HTML: a table for a notebook, or a page that needs no other file."""

from collections.abc import Iterable, Iterator, Mapping
from html import escape

from starlode.warehouse.results import cells
from starlode.warehouse.results.grid import Grid, lay_out
from starlode.warehouse.results.illustration import illustration
from starlode.warehouse.results.result import Result
from starlode.warehouse.results.terminal import PREVIEW_ROWS, table_lines
from starlode.warehouse.text import counted, printable

_STYLE = """<style>
table.starlode { border-collapse: collapse; font-variant-numeric: tabular-nums; }
table.starlode th, table.starlode td { padding: .25em .75em; text-align: left; white-space: pre-wrap; }
table.starlode thead th { border-bottom: 1px solid #8888; }
table.starlode thead th:empty { border: 0; }
table.starlode .number { text-align: right; white-space: nowrap; }
table.starlode .group { text-align: center; }
table.starlode .total { font-weight: 600; background: #8882; }
</style>"""

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ font: 14px/1.4 system-ui, sans-serif; color: #1b2430; max-width: 78rem; margin: auto; padding: 2em; }}
h1 {{ font-size: 1.75rem; margin: 0 0 .25rem; }}
h2 {{ font-size: 1.15rem; margin: 2rem 0 .75rem; padding-top: 1.25rem; border-top: 1px solid #e3e7ec; }}
p {{ color: #5b6675; margin: .25rem 0; }}
section {{ display: flex; flex-wrap: wrap; align-items: start; gap: 1rem 2.5rem; margin-top: 1rem; }}
section img {{ width: 40rem; max-width: 100%; }}
section div {{ max-width: 100%; overflow-x: auto; }}
.headline table.starlode :is(th, td).number {{ text-align: left; border: 0; padding: 0 2.5rem 0 0; }}
.headline th {{ font-weight: 400; color: #5b6675; }}
.headline td {{ font-size: 1.6rem; font-weight: 600; }}
@media print {{ body {{ padding: 0; }} h2 {{ break-after: avoid; }} }}
</style>"""


def notebook_display(result: Result) -> dict[str, str]:
    grid = lay_out(result, at_most=PREVIEW_ROWS)
    return {
        "text/html": "\n".join(html_lines(grid, result.notes)),
        "text/plain": "\n".join(table_lines(grid)),
    }


def page_lines(title: str, results: Mapping[str, Result], about: Iterable[str] = ()) -> Iterator[str]:
    """Each result beside its chart. One whose heading is empty is the whole page."""
    yield _HEAD.format(title=_text(title))
    if any(results):
        yield f"<h1>{_text(title)}</h1>"
    yield from (f"<p>{_text(line)}</p>" for line in about)
    for heading, result in results.items():
        result = result.held()
        grid = lay_out(result)
        yield f"<h2>{_text(heading)}</h2>\n<section>" if heading else "<section>"
        is_headline = len(grid.rows) == 1 and all(c.field.kind == "measure" for c in grid.columns)
        if not is_headline and (chart := illustration(result, titled=not heading)):
            yield f'<img src="{chart.address}" alt="{_text(chart.title)}">'
        yield f"<div{_classes(headline=is_headline and not grid.across)}>"
        yield from html_lines(grid, result.notes)
        yield "</div>\n</section>"


def html_lines(grid: Grid, notes: Iterable[str]) -> Iterator[str]:
    classes = [
        _classes(number=right, total=column.is_total)
        for column, right in zip(grid.columns, cells.right_aligned(grid), strict=True)
    ]
    *upper, last = cells.heading_rows(grid)
    yield _STYLE
    yield '<table class="starlode">\n<thead>'
    for row in upper:
        spans = (f'<th class="group" colspan="{s.stop - s.start}">{_text(s.text)}</th>' for s in row)
        yield f"<tr>{''.join(spans)}</tr>"
    headings = (f'<th scope="col"{classes[span.start]}>{_text(span.text)}</th>' for span in last)
    yield f"<tr>{''.join(headings)}</tr>\n</thead>\n<tbody>"
    for number, texts in enumerate(zip(*cells.column_texts(grid), strict=True)):
        if grid.left_out and number == grid.gap:
            yield f'<tr><td colspan="{len(classes)}">… {counted(grid.left_out, "more row")}</td></tr>'
        data = (f"<td{own}>{_text(text)}</td>" for own, text in zip(classes, texts, strict=True))
        yield f"<tr{_classes(total=grid.is_total(number))}>{''.join(data)}</tr>"
    yield "</tbody>\n</table>"
    yield from (f"<p>{_text(note)}</p>" for note in (*grid.footnotes, *notes))


def _classes(**wanted: bool) -> str:
    names = " ".join(name for name, on in wanted.items() if on)
    return f' class="{names}"' if names else ""


def _text(text: str) -> str:
    return escape(printable(text))
