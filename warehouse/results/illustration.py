"""A result's chart as a picture inside a page or a workbook."""

from base64 import b64encode
from dataclasses import dataclass

from starlode.warehouse.errors import UsageError
from starlode.warehouse.results.result import Result


@dataclass(frozen=True)
class Illustration:
    title: str
    content: bytes
    media_type: str

    @property
    def address(self) -> str:
        """For an `img`, in which no part of an SVG can run."""
        return f"data:{self.media_type};base64,{b64encode(self.content).decode()}"


def illustration(result: Result, format: str = "svg", *, titled: bool = True) -> Illustration | None:
    """None where the result has no chart, is too large for one, or has nothing to draw."""
    try:
        chart = result.chart()
    except UsageError:
        return None
    if not chart.panels:
        return None
    from starlode.warehouse.charts.draw import picture

    media_type = "image/svg+xml" if format == "svg" else f"image/{format}"
    return Illustration(chart.title, picture(chart, format, titled=titled), media_type)
