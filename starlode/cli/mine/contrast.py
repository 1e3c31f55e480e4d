"""`starlode mine contrast`."""

from typing import Annotated, Literal

from starlode.cli import output as printing
from starlode.cli.mine import analysis_options as analysis
from starlode.cli.mine import options as shared
from starlode.cli.mine.cube_options import From
from starlode.cli.mine.options import INPUT, option
from starlode.cli.options import HERE, Format, Output, Project, Where


def contrast(
    slice: analysis.Slice,
    features: analysis.Features = None,
    against: Annotated[
        shared.Texts,
        option("--against", "CONDITION", "The facts to compare with. By default the rest.", INPUT),
    ] = None,
    file: From = None,
    fact: shared.Fact = None,
    by: analysis.By = None,
    where: Where = None,
    top: Annotated[int | None, option("--top", "K", "The most differences. Default: 20.", None)] = None,
    show: Annotated[
        Literal["differences", "attributes", "typical"] | None,
        option("--show", None, "Which table to print.", None),
    ] = None,
    save: shared.Save = None,
    format: Format = None,
    output: Output = None,
    project: Project = HERE,
) -> None:
    """The members and amounts that set a slice apart.

    Example: starlode mine contrast --slice sales.channel=web
    """
    result = shared.run(
        "contrast", project, file, save, *(features or ()),
        fact=fact, by=by, where=where, slice=slice, against=against, top=top, show=show,
    )  # fmt: skip
    printing.show(result, format, output)
