"""The options that the analyses share."""

from typing import Annotated

import typer

from starlode.cli.mine.options import INPUT, Texts, option

METHOD = "How"

Features = Annotated[
    Texts, typer.Argument(metavar="FEATURE", help="Measures, formulas, levels or columns. By default, all.")
]
Measure = Annotated[str, typer.Argument(metavar="MEASURE", help="A measure or formula, or a file's column.")]
By = Annotated[
    Texts, option("--by", "LEVEL", "One row for each member of this, not for each fact. Repeats.", INPUT)
]
Slice = Annotated[list[str], option("--slice", "CONDITION", "The facts of interest. Repeats.", INPUT)]
Seed = Annotated[int | None, option("--seed", "N", "For the random choices. Default: 0.", METHOD)]
Target = Annotated[str | None, option("--target", "FEATURE", "What to predict.", INPUT)]
Depth = Annotated[int | None, option("--depth", "N", "The most tests in a rule.", METHOD)]
Model = Annotated[str | None, option("--model", "FILE", "Score the rows with this saved model.", INPUT)]
SaveModel = Annotated[str | None, option("--save-model", "FILE", "Write the model as JSON.", None)]
SaveLevel = Annotated[
    str | None,
    option("--save", "NAME", "Keep each row's group as a table, and as a level of --by's dimension.", None),
]
