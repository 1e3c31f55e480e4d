"""`starlode mine gradients`."""

from typing import Annotated, Literal

import typer

from starlode.cli.mine import cube_options as cube
from starlode.cli.mine import options as shared
from starlode.cli.mine.options import option
from starlode.cli.options import HERE, Format, Output, Project, Where
from starlode.cli.output import show

_PAIRS = "Which pairs"


def gradients(
    measure: Annotated[str, typer.Argument(metavar="MEASURE", help="The measure or formula to compare.")],
    file: cube.From = None,
    fact: cube.Fact = None,
    by: cube.By = None,
    hierarchy: cube.Hierarchy = None,
    where: Where = None,
    min_count: cube.MinCount = None,
    min_support: cube.MinSupport = None,
    having: cube.Having = None,
    max_results: shared.MaxResults = None,
    max_dimensions: cube.MaxDimensions = None,
    min_ratio: Annotated[
        float | None, option("--min-ratio", "X", "One value must be X times the other. Default: 2.", _PAIRS)
    ] = None,
    compare: Annotated[
        Literal["parent", "sibling", "both"] | None,
        option("--compare", None, "By default both, but siblings only for a sum or count.", _PAIRS),
    ] = None,
    top: Annotated[int | None, option("--top", "K", "Only the K sharpest.", _PAIRS)] = None,
    save: shared.Save = None,
    format: Format = None,
    output: Output = None,
    project: Project = HERE,
) -> None:
    """Pairs of neighbouring cells between which a measure changes sharply.

    Example: starlode mine gradients margin --by product.category --by date.year --min-ratio 1.2
    """
    result = shared.run(
        "gradients", project, file, save, measure,
        fact=fact, by=by, hierarchy=hierarchy, where=where,
        min_count=min_count, min_support=min_support, having=having, max_results=max_results,
        max_dimensions=max_dimensions, min_ratio=min_ratio, compare=compare, top=top,
    )  # fmt: skip
    show(result, format, output)
