"""The colours and the wording of labels, which all charts share."""

import math
from dataclasses import replace
from typing import Any

from starlode.warehouse.results.numbers import NumberFormat
from starlode.warehouse.text import printable

# Okabe and Ito's colours, which stay apart in the common kinds of colour blindness.
BLUE, RED = "#0072b2", "#d55e00"
COLOURS = (BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", RED, "#222222")
MARKERS = "osD^vPX"
INK, MUTED, RULE, WASH, GREY = "#1b2430", "#5b6675", "#e3e7ec", "#e8f2f9", "#7d8896"

SETTINGS: dict[Any, Any] = {
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Helvetica Neue", "Arial"],
    "text.color": INK,
    "axes.edgecolor": RULE,
    "axes.labelcolor": MUTED,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "grid.color": RULE,
    "legend.frameon": False,
    "xtick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "ytick.left": False,
    "svg.fonttype": "none",  # the viewer's fonts then cover every script
    "svg.hashsalt": "starlode",  # the same chart gives the same bytes
}

_SHORT = 5
_UNITS = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))


def label(text: str, width: int = 32) -> str:
    """`text` as matplotlib must be given it. A long one loses its middle: names differ at their ends."""
    text = printable(text)
    if len(text) > width:
        text = f"{text[: width * 2 // 3].rstrip()}…{text[len(text) - width // 3 + 1 :].lstrip()}"
    return text.replace("$", r"\$")  # or two would enclose a formula


def exact(format: NumberFormat, value: float) -> str:
    return label(format(value)) if math.isfinite(value) else ""


def brief(format: NumberFormat, value: float) -> str:
    """`value` as a table has it if that is short, or else to three digits: `$1.25M`."""
    if not math.isfinite(value) or len(format(abs(value))) <= _SHORT:
        return exact(format, value)
    return _with_unit(format, float(f"{value:.3g}"), "#.3g")


def tick(format: NumberFormat, value: float) -> str:
    """A round number on an axis: `$20k`, `40%`."""
    return _with_unit(format, round(float(value), 12), ".10g")


def _with_unit(format: NumberFormat, value: float, digits: str) -> str:
    is_percent = "%" in format.prefix + format.suffix
    size, unit = next(((s, u) for s, u in _UNITS if abs(value) >= s and not is_percent), (1, ""))
    number = f"{value * 100 if is_percent else value / size:{digits}}"
    if "e" in number:
        return exact(format, value) if is_percent else f"{value:.3g}"
    places = len(number.partition(".")[2])
    return label(replace(format, places=places, suffix=unit + format.suffix)(value / size))
