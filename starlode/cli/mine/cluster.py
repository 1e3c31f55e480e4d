"""`starlode mine cluster`."""

from typing import Annotated, Literal

from starlode.cli import output as printing
from starlode.cli.mine import analysis_options as analysis
from starlode.cli.mine import options as shared
from starlode.cli.mine.cube_options import From
from starlode.cli.mine.options import option
from starlode.cli.options import HERE, Chart, Format, Output, Project, Where


def cluster(
    features: analysis.Features = None,
    file: From = None,
    fact: shared.Fact = None,
    by: analysis.By = None,
    where: Where = None,
    clusters: Annotated[
        int | None, option("--clusters", "K", "How many. By default, chosen by silhouette.", analysis.METHOD)
    ] = None,
    name: Annotated[
        shared.Texts, option("--name", "NAME", "Name the clusters, largest first. Repeats.", analysis.METHOD)
    ] = None,
    seed: analysis.Seed = None,
    show: Annotated[
        Literal["clusters", "members", "silhouettes"] | None,
        option("--show", None, "Which table to print.", None),
    ] = None,
    save: analysis.SaveLevel = None,
    format: Format = None,
    output: Output = None,
    chart: Chart = None,
    project: Project = HERE,
) -> None:
    """Groups of members that are alike, each described in plain terms.

    Example: starlode mine cluster "recency(date)" orders revenue --by customer --save tier
    """
    result = shared.run(
        "cluster", project, file, save, *(features or ()),
        fact=fact, by=by, where=where, clusters=clusters, name=name, seed=seed, show=show,
    )  # fmt: skip
    printing.show(result, format, output, chart)
