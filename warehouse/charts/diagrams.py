"""Drawing boxes and arrows, one row for each leaf or arrow, so that no two labels can overlap."""

from statistics import mean
from textwrap import wrap

from matplotlib.axes import Axes
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path

from starlode.warehouse.charts.chart import Graph, Tree
from starlode.warehouse.charts.style import BLUE, GREY, MUTED, WASH, label

_STARTS, _BENDS, _ENDS = 0.38, 0.57, 0.72  # across a graph, as shares of its width
_BOX_WIDTH, _BOX_HEIGHT = 0.86, 0.84  # of a tree's column and row


def graph(axes: Axes, panel: Graph) -> None:
    ends = list(dict.fromkeys(arrow.end for arrow in panel.arrows))
    arrows = sorted(panel.arrows, key=lambda arrow: ends.index(arrow.end))
    heights = {end: mean(row for row, arrow in enumerate(arrows) if arrow.end == end) for end in ends}
    for row, arrow in enumerate(arrows):
        axes.text(_STARTS - 0.015, row, _wrapped(arrow.start, 38), ha="right", va="center", size=8.5)
        axes.text(_STARTS + 0.012, row - 0.13, arrow.label, size=7.5, color=MUTED)
        _link(axes, _STARTS, (_BENDS, row), (_ENDS, heights[arrow.end]), "#7db7dc", 0.6 + 3.4 * arrow.weight)
        axes.plot(_STARTS, row, "o", color=BLUE, markersize=5)
    for end, height in heights.items():
        axes.plot(_ENDS, height, ">", color=BLUE, markersize=8)
        axes.text(_ENDS + 0.02, height, _wrapped(end, 24), va="center", size=8.5, weight="bold")
    axes.text(_STARTS - 0.015, -0.9, panel.headings[0], ha="right", color=MUTED)
    axes.text(_ENDS + 0.02, -0.9, panel.headings[1], color=MUTED)
    _frame(axes, 1, -1.3, len(arrows) - 0.5)


def tree(axes: Axes, root: Tree) -> None:
    def place(node: Tree, column: int, first_row: int) -> float:
        """Draw `node` beside the middle of its children, and give its height."""
        heights, row = [], first_row
        for child in node.children:
            heights.append(place(child, column + 1, row))
            row += child.leaves
        y = mean(heights) if heights else first_row
        right = column + _BOX_WIDTH
        for height in heights:
            _link(axes, right, (right, y), (column + 1, height), GREY, 1)
        fill, edge = ("white", GREY) if heights else (WASH, BLUE)
        corner = column, y - _BOX_HEIGHT / 2
        axes.add_patch(Rectangle(corner, _BOX_WIDTH, _BOX_HEIGHT, fc=fill, ec=edge, linewidth=0.9))
        axes.text(column + 0.03, y - 0.13, _wrapped(node.label, 22), va="center", size=8, weight="bold")
        axes.text(column + 0.03, y + 0.25, label(node.detail, 28), va="center", size=7.5, color=MUTED)
        return y

    place(root, 0, 0)
    _frame(axes, max(root.depth, 3) - 0.1, -0.5, root.leaves - 0.5)


def _link(
    axes: Axes, left: float, bend: tuple[float, float], end: tuple[float, float], colour: str, width: float
) -> None:
    """Straight from `left` to `bend`, and then in a curve to `end`."""
    middle = (bend[0] + end[0]) / 2
    points = [(left, bend[1]), bend, (middle, bend[1]), (middle, end[1]), end]
    path = Path(points, [Path.MOVETO, Path.LINETO, *[Path.CURVE4] * 3])
    axes.add_patch(PathPatch(path, fill=False, edgecolor=colour, linewidth=width))


def _wrapped(text: str, width: int) -> str:
    return "\n".join(label(line, 2 * width) for line in wrap(text, width, max_lines=2, placeholder="…"))


def _frame(axes: Axes, right: float, top: float, bottom: float) -> None:
    axes.set(xlim=(-0.01, right), ylim=(bottom, top))
    axes.set_axis_off()
