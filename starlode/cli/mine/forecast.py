"""`starlode mine forecast`."""

from typing import Annotated, Literal

from starlode.cli import output as printing
from starlode.cli.mine import analysis_options as analysis
from starlode.cli.mine import options as shared
from starlode.cli.mine.cube_options import From
from starlode.cli.mine.options import INPUT, option
from starlode.cli.options import HERE, Chart, Format, Output, Project, Where


def forecast(
    measure: analysis.Measure,
    time: Annotated[
        str | None, option("--time", "LEVEL", "Such as date.week; by default, months.", INPUT)
    ] = None,
    unit: Annotated[
        Literal["day", "week", "month", "quarter", "year"] | None,
        option("--unit", None, "The periods into which to gather a file's dates.", INPUT),
    ] = None,
    file: From = None,
    by: Annotated[
        shared.Texts, option("--by", "LEVEL", "A forecast for each member. Repeats.", INPUT)
    ] = None,
    where: Where = None,
    horizon: Annotated[
        int | None, option("--horizon", "N", "How many periods ahead.", analysis.METHOD)
    ] = None,
    season: Annotated[
        int | None, option("--season", "N", "Periods in a cycle; 1 for none.", analysis.METHOD)
    ] = None,
    interval: Annotated[
        str | None, option("--interval", "SHARE", "The band's coverage. Default: 95%.", analysis.METHOD)
    ] = None,
    show: Annotated[
        Literal["forecast", "series", "quality"] | None, option("--show", None, "Which table to print.", None)
    ] = None,
    save: shared.Save = None,
    format: Format = None,
    output: Output = None,
    chart: Chart = None,
    project: Project = HERE,
) -> None:
    """A measure's trend, season and next periods, back-tested against a naive forecast.

    Example: starlode mine forecast revenue --time date.month --horizon 6
    """
    result = shared.run(
        "forecast", project, file, save, measure,
        time=time, unit=unit, by=by, where=where, horizon=horizon, season=season, interval=interval,
        show=show,
    )  # fmt: skip
    printing.show(result, format, output, chart)
