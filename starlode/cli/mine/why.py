"""`starlode mine why`."""

from typing import Annotated

from starlode.cli import output as printing
from starlode.cli.mine import analysis_options as analysis
from starlode.cli.mine import options as shared
from starlode.cli.mine.cube_options import From
from starlode.cli.mine.options import INPUT, option
from starlode.cli.options import HERE, Chart, Format, Output, Project, Where


def why(
    measure: analysis.Measure,
    slice: analysis.Slice,
    against: Annotated[
        shared.Texts,
        option("--against", "CONDITION", "By default the period before, or else the rest.", INPUT),
    ] = None,
    file: From = None,
    by: Annotated[shared.Texts, option("--by", "LEVEL", "Look only at this level. Repeats.", INPUT)] = None,
    where: Where = None,
    top: Annotated[
        int | None, option("--top", "K", "Members to list of each level. Default: 5.", None)
    ] = None,
    save: shared.Save = None,
    format: Format = None,
    output: Output = None,
    chart: Chart = None,
    project: Project = HERE,
) -> None:
    """The members that account for a measure's change between two periods or slices.

    Example: starlode mine why revenue --slice date=2025-03 --against date=2024-03
    """
    result = shared.run(
        "why", project, file, save, measure,
        slice=slice, against=against, by=by, where=where, top=top,
    )  # fmt: skip
    printing.show(result, format, output, chart)
