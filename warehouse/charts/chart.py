"""What a chart shows. Nothing here imports matplotlib. An empty value is NaN."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from starlode.warehouse.errors import UsageError
from starlode.warehouse.files import check_target
from starlode.warehouse.results.numbers import NumberFormat

MAX_SERIES = 7  # as many as there are colours that stay apart for every reader
MAX_PANELS = 4
MAX_CELLS = 1_000_000


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[float]
    band: tuple[Sequence[float], Sequence[float]] | None = None  # makes it an estimate, drawn dashed


@dataclass(frozen=True)
class Lines:
    name: str
    format: NumberFormat
    labels: Sequence[str]
    positions: Sequence[int]  # rising, by one from a period to the next
    series: Sequence[Series]


@dataclass(frozen=True)
class Bars:
    name: str
    format: NumberFormat
    labels: Sequence[str]
    values: Sequence[float]


@dataclass(frozen=True)
class HeatMap:
    name: str
    format: NumberFormat
    rows: Sequence[str]
    columns: Sequence[str]
    values: Sequence[Sequence[float]]


@dataclass(frozen=True)
class Headline:
    """One number, written large."""

    name: str
    text: str


@dataclass(frozen=True)
class Waterfall:
    name: str
    format: NumberFormat
    before: float
    labels: Sequence[str]
    changes: Sequence[float]


@dataclass(frozen=True)
class Scatter:
    x_name: str
    y_name: str
    groups: Sequence[tuple[str, Sequence[float], Sequence[float]]]


@dataclass(frozen=True)
class Arrow:
    start: str
    end: str
    label: str
    weight: float  # from 0 to 1


@dataclass(frozen=True)
class Graph:
    """Arrows from the left to the right, where those with one end meet."""

    headings: tuple[str, str]
    arrows: Sequence[Arrow]


@dataclass(frozen=True)
class Tree:
    label: str
    detail: str
    children: Sequence["Tree"] = ()

    @property
    def leaves(self) -> int:
        return sum(child.leaves for child in self.children) or 1

    @property
    def depth(self) -> int:
        return 1 + max((child.depth for child in self.children), default=0)


Panel = Lines | Bars | HeatMap | Headline | Waterfall | Scatter | Graph | Tree


@dataclass(frozen=True)
class Chart:
    title: str
    panels: Sequence[Panel]  # all of one form; none where there is nothing to show
    subtitle: str = ""
    notes: Sequence[str] = ()


def picture_format(path: Path) -> str:
    """The format in which a chart is written to `path`, or an error if it cannot be."""
    if path.suffix.lower() not in (".png", ".svg"):
        raise UsageError(f"A chart cannot be written as {path}.", hint="End its name with .png or .svg.")
    check_target(path)
    return path.suffix[1:].lower()
