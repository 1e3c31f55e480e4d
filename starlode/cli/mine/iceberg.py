"""`starlode mine iceberg`."""

from typing import Annotated

import typer

from starlode.cli.mine import cube_options as cube
from starlode.cli.mine import options as shared
from starlode.cli.mine.options import option
from starlode.cli.options import HERE, Format, Output, Project, Where
from starlode.cli.output import show


def iceberg(
    measures: Annotated[
        shared.Texts,
        typer.Argument(metavar="MEASURE", help="Measures or formulas to show beside the count."),
    ] = None,
    file: cube.From = None,
    fact: cube.Fact = None,
    by: cube.By = None,
    hierarchy: cube.Hierarchy = None,
    where: Where = None,
    min_count: cube.MinCount = None,
    min_support: cube.MinSupport = None,
    having: cube.Having = None,
    max_results: shared.MaxResults = None,
    closed: Annotated[
        bool, option("--closed", None, "Only those that lose facts in every drill-down.", cube.CELLS)
    ] = False,
    max_dimensions: cube.MaxDimensions = None,
    sort: Annotated[
        shared.Texts,
        option("--sort", "MEASURE", "Or a level; --sort=-revenue descends. Repeats.", cube.CELLS),
    ] = None,
    top: Annotated[
        int | None,
        option("--top", "K", "Only the first K; unsorted, the largest in the first measure.", cube.CELLS),
    ] = None,
    save: shared.Save = None,
    format: Format = None,
    output: Output = None,
    project: Project = HERE,
) -> None:
    """The cells that have enough facts, over every combination of some levels.

    Example: starlode mine iceberg revenue --by product.category --by date.month --min-count 100
    """
    result = shared.run(
        "iceberg", project, file, save, *(measures or ()),
        fact=fact, by=by, hierarchy=hierarchy, where=where,
        min_count=min_count, min_support=min_support, having=having, max_results=max_results,
        closed=closed, max_dimensions=max_dimensions, sort=sort, top=top,
    )  # fmt: skip
    show(result, format, output)
