"""The options that iceberg cubes and gradients share."""

from pathlib import Path
from typing import Annotated

from starlode.cli.mine.options import INPUT, THRESHOLDS, Texts, option

CELLS = "Which cells"

From = Annotated[Path | None, option("--from", "FILE", "A table whose columns stand for levels.", INPUT)]
Fact = Annotated[
    str | None, option("--fact", "FACT", "Whose rows to count. By default the first measure's.", INPUT)
]
By = Annotated[Texts, option("--by", "LEVEL", "A level of the cube. Repeats.", INPUT)]
Hierarchy = Annotated[
    Texts,
    option(
        "--hierarchy", "A,B", "With --from: columns that form a hierarchy, coarsest first. Repeats.", INPUT
    ),
]
MinCount = Annotated[int | None, option("--min-count", "N", "The fewest facts in a cell.", THRESHOLDS)]
MinSupport = Annotated[
    str | None, option("--min-support", "SHARE", "The same, as a share of all facts: 1% or 0.01.", THRESHOLDS)
]
Having = Annotated[
    Texts, option("--having", "CONDITION", 'On a cell\'s measures: "revenue >= 1000". Repeats.', THRESHOLDS)
]
MaxDimensions = Annotated[
    int | None, option("--max-dimensions", "N", "The most dimensions in which a cell has a member.", CELLS)
]
