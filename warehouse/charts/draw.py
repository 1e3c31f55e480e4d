"""From a chart to a matplotlib figure, a picture or a file. Importing this module imports matplotlib."""

import io
import math
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import wrap
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from starlode.warehouse.charts import diagrams, plots
from starlode.warehouse.charts.chart import (
    Bars,
    Chart,
    Graph,
    Headline,
    HeatMap,
    Lines,
    Panel,
    Scatter,
    Tree,
    Waterfall,
    picture_format,
)
from starlode.warehouse.charts.style import MUTED, SETTINGS, label
from starlode.warehouse.files import writing

_PAINTERS: dict[type, Callable[[Axes, Any], None]] = {
    Lines: plots.lines,
    Bars: plots.bars,
    HeatMap: plots.heat_map,
    Headline: plots.headline,
    Waterfall: plots.waterfall,
    Scatter: plots.scatter,
    Graph: diagrams.graph,
    Tree: diagrams.tree,
}
_WIDTH, _MARGIN, _LINE = 7.2, 0.15, 0.19  # inches
_LETTERS_PER_INCH = 14
_LEGEND_COLUMNS = 4
_DOTS_PER_INCH = 160
_NO_GLYPH = "The chart's font lacks some letters. An .svg chart uses the viewer's fonts."

_lock = threading.RLock()  # matplotlib's settings and caches belong to the whole process


class Drawing(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        return _render(self, "png")[0]


def draw(chart: Chart, *, titled: bool = True) -> Drawing:
    """Without `titled`, the heading is left to the page around it."""
    rows, columns, width, height = _layout(chart.panels)
    letters = int(width * _LETTERS_PER_INCH)
    subtitle = wrap(chart.subtitle, letters - 6, max_lines=2, placeholder=" …") if titled else []
    notes = wrap(" ".join(chart.notes), letters + 4)
    with _styled():
        engine = ConstrainedLayoutEngine(h_pad=0.07, w_pad=0.07, hspace=0.06)
        figure = Drawing(dpi=_DOTS_PER_INCH, layout=engine)
        handles = _paint(figure, chart.panels, rows, columns)
        heading = _MARGIN + (0.3 + _LINE * len(subtitle)) * titled
        above = heading + 0.23 * math.ceil(len(handles) / _LEGEND_COLUMNS)
        below = 0.08 + _LINE * len(notes)
        height += above + below
        figure.set_size_inches(width, height)
        left = _MARGIN / width
        plot = (left / 2, below / height, 1 - left, 1 - (above + below) / height)
        engine.set(rect=plot)

        def write(depth: float, text: str, **style: Any) -> None:
            figure.text(left, 1 - depth / height, label(text, letters + 4), va="top", **style)

        if titled:
            title = label(chart.title, int(letters * 0.62))
            figure.text(left, 1 - _MARGIN / height, title, va="top", size=12.5, weight="bold")
        for number, line in enumerate(subtitle):
            write(_MARGIN + 0.27 + _LINE * number, line, color=MUTED)
        for number, line in enumerate(notes):
            write(height - below + _LINE * number, line, color=MUTED, size=8.5)
        if handles:
            figure.legend(
                handles,
                [handle.get_label() for handle in handles],
                loc="upper left",
                bbox_to_anchor=(left, 1 - heading / height),
                ncols=_LEGEND_COLUMNS,
                borderaxespad=0,
                borderpad=0,
                columnspacing=1.2,
                fontsize=9 if max(len(handle.get_label()) for handle in handles) < 19 else 7,
            )
    return figure


def picture(chart: Chart, format: str, *, titled: bool = True) -> bytes:
    """The bytes of a `png` or `svg` file."""
    return _render(draw(chart, titled=titled), format)[0]


def save(figure: Figure, path: Path) -> list[str]:
    """Write a file in the format of its suffix, whole or not at all. Returns notes about the file."""
    content, notes = _render(figure, picture_format(path))
    with writing(path) as unfinished:
        unfinished.write_bytes(content)
    return notes


def _layout(panels: Sequence[Panel]) -> tuple[int, int, float, float]:
    """The rows and columns of panels, and the width and height that they take together."""
    count = len(panels)
    match panels[0] if panels else None:
        case Lines():
            return count, 1, _WIDTH, max(3.5, 1.9 * count)
        case Bars(labels=labels):
            return 1, count, _WIDTH + 1.2 * max(count - 2, 0), 0.3 * len(labels) + 0.25 + 0.3 * (count > 1)
        case HeatMap(rows=rows):
            return count, 1, _WIDTH, count * (0.32 * len(rows) + 1.1)
        case Headline():
            columns = 2 if count == 4 else 3
            return math.ceil(count / columns), columns, _WIDTH, 0.8 * math.ceil(count / columns)
        case Waterfall(labels=labels):
            return count, 1, _WIDTH, count * (0.34 * len(labels) + 1.3)
        case Scatter():
            return 1, 1, _WIDTH, 4.4
        case Graph(arrows=arrows):
            return 1, 1, _WIDTH, 0.38 * len(arrows) + 0.5
        case Tree() as root:
            return 1, 1, max(_WIDTH, 2.0 * root.depth), 0.62 * root.leaves + 0.15
        case _:
            return 1, 1, _WIDTH, 0.1


def _paint(figure: Figure, panels: Sequence[Panel], rows: int, columns: int) -> list[Any]:
    """Draw each panel, and give what the legend has to explain."""
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number)
        _PAINTERS[type(panel)](axes, panel)
        if len(panels) > 1 and isinstance(panel, Lines | Bars | HeatMap | Waterfall):
            axes.set_title(label(panel.name, 60 // columns + 6))
        if isinstance(panel, Bars) and number > 1:
            axes.tick_params(labelleft=False)
    if not panels or not isinstance(panels[0], Lines | Scatter):
        return []
    first = figure.axes[0]
    handles = list(first.lines or first.collections)
    return handles if len(handles) > 1 else []


def _render(figure: Figure, format: str) -> tuple[bytes, list[str]]:
    file = io.BytesIO()
    with _styled(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(file, format=format, metadata={"Date": None} if format == "svg" else None)
    lacks_glyphs = format == "png" and any("missing from font" in str(each.message) for each in caught)
    return file.getvalue(), [_NO_GLYPH] if lacks_glyphs else []


@contextmanager
def _styled() -> Iterator[None]:
    with _lock, matplotlib.style.context(["default", SETTINGS]):
        yield
