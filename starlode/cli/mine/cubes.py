"""The options of the methods that search a cube's cells: iceberg cubes and gradients."""

from typing import Annotated, Literal

import typer

from starlode.cli.groups import group
from starlode.cli.mine.method import INPUT, THRESHOLDS, Method, MinSupport, result_limit
from starlode.cli.options import Engine, Texts, flag, option

_CELLS, _PAIRS = "Which cells", "Which pairs"


@group
class _Cells(Method):
    fact: Annotated[
        str | None, option("FACT", "Whose rows to count. Default: the first measure's.", INPUT)
    ] = None
    by: Annotated[Texts, option("LEVEL", "A level of the cube. Repeats.", INPUT)] = None
    hierarchy: Annotated[
        Texts, option("A,B", "With --from: columns that form a hierarchy, coarsest first. Repeats.", INPUT)
    ] = None
    min_count: Annotated[int | None, option("N", "The fewest fact rows in a cell.", THRESHOLDS)] = None
    min_support: MinSupport = None
    having: Annotated[
        Texts, option("TEST", 'Keep cells by their measures: "revenue >= 1000". Repeats.', THRESHOLDS)
    ] = None
    max_results: Annotated[int | None, result_limit("10 million")] = None
    max_dimensions: Annotated[
        int | None, option("N", "The most dimensions in which a cell has a member.", _CELLS)
    ] = None


@group
class Iceberg(_Cells):
    """Find the cells that have enough fact rows, over every combination of some levels.

    Example: starlode mine iceberg revenue --by product.category --by date.month --min-count 100
    """

    argument = "measures"

    measures: Annotated[
        Texts, typer.Argument(metavar="MEASURE", help="Measures or formulas to show beside the count.")
    ] = None
    engine: Engine = None
    closed: Annotated[bool, flag("--closed", "Only those that lose rows in every drill-down.", _CELLS)] = (
        False
    )
    sort: Annotated[
        Texts, option("NAME", "A measure or level; --sort=-revenue sorts downwards. Repeats.", _CELLS)
    ] = None
    top: Annotated[
        int | None, option("N", "Keep the first N cells; without --sort, the largest.", _CELLS)
    ] = None


@group
class Gradients(_Cells):
    """Find pairs of neighbouring cells between which a measure changes sharply.

    Example: starlode mine gradients margin --by product.category --by date.year --min-ratio 1.2
    """

    argument = "measure"

    measure: Annotated[str, typer.Argument(metavar="MEASURE", help="The measure or formula to compare.")]
    min_ratio: Annotated[
        float | None, option("X", "One value must be X times the other. Default: 2.", _PAIRS)
    ] = None
    compare: Annotated[
        Literal["parent", "sibling", "both"] | None,
        option(None, "Default: both, but only siblings for a sum or count.", _PAIRS),
    ] = None
    top: Annotated[int | None, option("N", "Only the N sharpest.", _PAIRS)] = None


METHODS = (Iceberg, Gradients)
