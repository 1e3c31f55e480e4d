"""`starlode mine outliers`."""

from typing import Annotated, Literal

from starlode.cli import output as printing
from starlode.cli.mine import analysis_options as analysis
from starlode.cli.mine import options as shared
from starlode.cli.mine.cube_options import From
from starlode.cli.mine.options import option
from starlode.cli.options import HERE, Format, Output, Project, Where


def outliers(
    features: analysis.Features = None,
    file: From = None,
    fact: shared.Fact = None,
    by: analysis.By = None,
    where: Where = None,
    method: Annotated[
        Literal["zscore", "iqr", "forest", "margins"] | None,
        option("--method", None, "By default zscore, or margins for several --by.", analysis.METHOD),
    ] = None,
    threshold: Annotated[
        float | None, option("--threshold", "SCORE", "Flag what scores above this.", analysis.METHOD)
    ] = None,
    top: Annotated[int | None, option("--top", "K", "Only the K most unusual.", None)] = None,
    seed: analysis.Seed = None,
    save: shared.Save = None,
    format: Format = None,
    output: Output = None,
    project: Project = HERE,
) -> None:
    """Unusual rows, members or cells, each with its reason.

    Example: starlode mine outliers revenue units --by sales.order_id
    """
    result = shared.run(
        "outliers", project, file, save, *(features or ()),
        fact=fact, by=by, where=where, method=method, threshold=threshold, top=top, seed=seed,
    )  # fmt: skip
    printing.show(result, format, output)
