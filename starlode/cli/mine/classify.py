"""`starlode mine classify`."""

from typing import Annotated, Literal

from starlode.cli import output as printing
from starlode.cli.mine import analysis_options as analysis
from starlode.cli.mine import options as shared
from starlode.cli.mine.cube_options import From
from starlode.cli.mine.options import option
from starlode.cli.options import HERE, Chart, Format, Output, Project, Where


def classify(
    features: analysis.Features = None,
    target: analysis.Target = None,
    file: From = None,
    fact: shared.Fact = None,
    by: analysis.By = None,
    where: Where = None,
    method: Annotated[
        Literal["tree", "rules"] | None,
        option("--method", None, "A decision tree, or association rules.", analysis.METHOD),
    ] = None,
    depth: analysis.Depth = None,
    seed: analysis.Seed = None,
    model: analysis.Model = None,
    save_model: analysis.SaveModel = None,
    show: Annotated[
        Literal["rules", "tree", "quality", "predictions"] | None,
        option("--show", None, "Which table to print.", None),
    ] = None,
    save: analysis.SaveLevel = None,
    format: Format = None,
    output: Output = None,
    chart: Chart = None,
    project: Project = HERE,
) -> None:
    """Readable rules that predict a class, tested on rows held out.

    Example: starlode mine classify revenue orders --by customer --target customer.segment
    """
    result = shared.run(
        "classify", project, file, save, *(features or ()),
        fact=fact, by=by, where=where, target=target, method=method, depth=depth, seed=seed,
        model=model, save_model=save_model, show=show,
    )  # fmt: skip
    printing.show(result, format, output, chart)
