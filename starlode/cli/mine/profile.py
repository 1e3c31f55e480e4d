"""`starlode mine profile`."""

from typing import Annotated, Literal

from starlode.cli import output as printing
from starlode.cli.mine import analysis_options as analysis
from starlode.cli.mine import options as shared
from starlode.cli.mine.cube_options import From
from starlode.cli.mine.options import option
from starlode.cli.options import HERE, Format, Output, Project, Where


def profile(
    features: analysis.Features = None,
    file: From = None,
    fact: shared.Fact = None,
    by: analysis.By = None,
    where: Where = None,
    weight: Annotated[
        str | None, option("--weight", "MEASURE", "Add a mean weighted by this.", analysis.METHOD)
    ] = None,
    show: Annotated[
        Literal["attributes", "histograms", "correlations"] | None,
        option("--show", None, "Which table to print.", None),
    ] = None,
    save: shared.Save = None,
    format: Format = None,
    output: Output = None,
    project: Project = HERE,
) -> None:
    """Each attribute's kind, missing values, centre, spread and shape, and their correlations.

    Example: starlode mine profile revenue orders --by customer
    """
    result = shared.run(
        "profile", project, file, save, *(features or ()),
        fact=fact, by=by, where=where, weight=weight, show=show,
    )  # fmt: skip
    printing.show(result, format, output)
