"""Drawing numbers on axes."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import AsinhNorm, LinearSegmentedColormap, Normalize
from matplotlib.ticker import MaxNLocator, NullLocator

from starlode.warehouse.charts.chart import Bars, Headline, HeatMap, Lines, Scatter, Waterfall
from starlode.warehouse.charts.style import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    MARKERS,
    MUTED,
    RED,
    brief,
    exact,
    label,
    tick,
)
from starlode.warehouse.results.grid import THE_REST
from starlode.warehouse.results.numbers import NumberFormat

_TICK_STEPS = (1, 2, 3, 4, 6, 12)
_MARKED_POINTS = 40
_WRITTEN_COLUMNS = 13  # a heat map of more has no room for its numbers
_SKEWED = 20  # the ratio of the largest value to the median, past which a scale is logarithmic
_RISING = LinearSegmentedColormap.from_list("rising", ["#f0f6fb", "#7db7dc", BLUE, "#04395a"])
_DIVERGING = LinearSegmentedColormap.from_list("diverging", ["#8a3c00", RED, "#f7f7f7", BLUE, "#04395a"])


def lines(axes: Axes, panel: Lines) -> None:
    """A line breaks where a period has no value, and a point that then stands alone is marked."""
    gaps = np.flatnonzero(np.diff(panel.positions) > 1) + 1

    def broken(values: Sequence[float]) -> Any:
        return np.insert(np.array(values, float), gaps, np.nan)

    x, style = broken(panel.positions), -1
    for series in panel.series:
        style += series.band is None or style < 0  # an estimate goes on in the colour of what it estimates
        y = broken(series.values)
        known = np.pad(np.isfinite(y), 1)
        alone = known[1:-1] & ~known[:-2] & ~known[2:]
        is_sparse = len(x) <= _MARKED_POINTS
        axes.plot(
            x,
            y,
            "--" if series.band else "-",
            color=COLOURS[style],
            linewidth=1.8 if is_sparse else 1.2,
            marker=MARKERS[style],
            markersize=3.5 if is_sparse else 2,
            markevery=None if is_sparse and not series.band else list(alone),
            label=label(series.name, 24),
        )
        if series.band:
            axes.fill_between(x, *map(broken, series.band), color=COLOURS[style], alpha=0.15, linewidth=0)
    low, high = axes.dataLim.intervaly
    if 0 <= low <= high and high and "%" not in panel.format.suffix:  # a rate is read by its changes
        axes.set_ylim(0, high * 1.06)
    ticks = _spaced(panel.positions, 70 // (max(map(len, panel.labels)) + 3))
    axes.set_xticks([panel.positions[i] for i in ticks], [label(panel.labels[i]) for i in ticks])
    _scale(axes.yaxis, panel.format)


def bars(axes: Axes, panel: Bars) -> None:
    values = np.nan_to_num(panel.values)
    colours = [
        GREY if name is THE_REST else RED if value < 0 else BLUE
        for name, value in zip(panel.labels, values, strict=True)
    ]
    drawn = axes.barh(range(len(values)), values, 0.68, color=colours)
    for bar, value in zip(drawn, panel.values, strict=True):  # right of zero, so never over a member's name
        _write_after(axes, max(bar.get_width(), 0), bar.get_y() + 0.34, brief(panel.format, value))
    low, high = min(values.min(), 0), max(values.max(), 0)
    axes.set_xlim(low, high + 0.18 * (high - low or 1))
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.xaxis.set_visible(False)
    axes.spines["bottom"].set_visible(False)
    _name_rows(axes, panel.labels)


def heat_map(axes: Axes, panel: HeatMap) -> None:
    values = np.ma.masked_invalid(np.array(panel.values, float))
    low, high = (float(values.min()), float(values.max())) if values.count() else (0.0, 0.0)
    colours = _RISING
    if low < 0:
        colours, high = _DIVERGING, max(-low, high)
        low = -high
    edges = (np.arange(size + 1) - 0.5 for size in reversed(values.shape))
    width = len(panel.columns)
    typical = float(np.median(abs(values.compressed()))) if values.count() else 0
    is_skewed = 0 < _SKEWED * typical < high  # where one large cell would leave all others blank
    norm = AsinhNorm(typical, low, high) if is_skewed else Normalize(low, high)
    mesh = axes.pcolormesh(*edges, values, cmap=colours, norm=norm, edgecolors="white", linewidth=1)
    if width <= _WRITTEN_COLUMNS:
        for row, column in np.argwhere(np.isfinite(panel.values)):
            value = values[row, column]
            is_dark = np.dot(mesh.to_rgba(value)[:3], (0.3, 0.59, 0.11)) < 0.53
            text, colour = brief(panel.format, float(value)), "white" if is_dark else INK
            axes.text(column, row, text, ha="center", va="center", color=colour, size=9 if width < 9 else 7)
    else:
        key = axes.figure.colorbar(mesh, ax=axes, fraction=0.03, pad=0.02)
        key.ax.spines[:].set_visible(False)
        key.ax.minorticks_off()
        key.ax.yaxis.set_major_formatter(lambda value, _: tick(panel.format, value))
    names = [label(name, 20) for name in panel.columns]
    is_crowded = width * (max(map(len, names)) + 1) > 60
    slant: dict[str, Any] = {"rotation": 45, "ha": "left", "rotation_mode": "anchor"} if is_crowded else {}
    axes.xaxis.tick_top()
    axes.set_xticks(range(width), names, color=INK, size=9 if width < 20 else 7.5, **slant)
    axes.tick_params(length=0)
    axes.spines["bottom"].set_visible(False)
    _name_rows(axes, panel.rows)


def headline(axes: Axes, panel: Headline) -> None:
    axes.set_axis_off()
    axes.text(0, 0.75, label(panel.name, 24), color=MUTED)
    axes.text(0, 0.3, label(panel.text), size=14, weight="bold")


def waterfall(axes: Axes, panel: Waterfall) -> None:
    """The totals are marks and not bars, so that the axis need not start at zero."""
    levels = list(accumulate(panel.changes, initial=panel.before))
    colours = [RED if change < 0 else BLUE for change in panel.changes]
    axes.barh(range(1, len(levels)), panel.changes, 0.64, left=levels[:-1], color=colours)
    for row, level in enumerate(levels):
        axes.plot([level, level], [row, row + 1], color=GREY, linewidth=0.8)
    for row, change in enumerate(panel.changes, 1):
        _write_after(
            axes, max(levels[row - 1 : row + 1]), row, "+" * (change > 0) + exact(panel.format, change)
        )
    for row, level in ((0, levels[0]), (len(levels), levels[-1])):
        axes.plot(level, row, "D", color=INK, markersize=6)
        _write_after(axes, level, row, exact(panel.format, level), weight="bold")
    spread = max(levels) - min(levels) or 1
    axes.set_xlim(min(levels) - 0.04 * spread, max(levels) + 0.22 * spread)
    _scale(axes.xaxis, panel.format)
    _name_rows(axes, ["Before", *panel.labels, "After"])


def scatter(axes: Axes, panel: Scatter) -> None:
    for (name, x, y), colour, marker in zip(panel.groups, COLOURS, MARKERS, strict=False):
        axes.scatter(x, y, 14, color=colour, marker=marker, alpha=0.6, linewidths=0, label=label(name, 24))
    for place, axis, name in ((1, axes.xaxis, panel.x_name), (2, axes.yaxis, panel.y_name)):
        values = np.concatenate([np.array(group[place], float) for group in panel.groups])
        typical = float(np.nanmedian(abs(values)))
        _scale(axis, NumberFormat(2))
        if typical and np.nanmax(abs(values)) > _SKEWED * typical:
            rescale = axes.set_xscale if place == 1 else axes.set_yscale
            rescale("symlog", linthresh=10 ** math.floor(math.log10(typical) - 1))
            axis.set_major_formatter(lambda value, _: tick(NumberFormat(2), value))
            axis.set_minor_locator(NullLocator())
            name += " (log scale)"
        axis.set_label_text(label(name, 60))
    axes.autoscale()


def _spaced(positions: Sequence[int], most: int) -> list[int]:
    """Which of `positions` get a label."""
    least = (positions[-1] - positions[0] + 1) / most
    step = next((step for step in _TICK_STEPS if step >= least), 12 * math.ceil(least / 12))
    chosen = [0]
    for index, position in enumerate(positions):
        if position >= positions[chosen[-1]] + step:
            chosen.append(index)
    return chosen


def _scale(axis: Axis, format: NumberFormat) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=format == NumberFormat(0)))
    axis.set_major_formatter(lambda value, _: tick(format, value))
    axis.grid(True)


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [label(name) for name in names], color=INK)
    axes.set_ylim(len(names) - 0.5, -0.5)


def _write_after(axes: Axes, x: float, y: float, text: str, weight: str = "normal") -> None:
    axes.annotate(text, (x, y), (6, 0), textcoords="offset points", va="center", size=9, weight=weight)
