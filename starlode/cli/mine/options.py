"""What the mining commands share: their options, and the way from those to a result."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from starlode.api.warehouse import Warehouse
from starlode.warehouse.errors import UsageError
from starlode.warehouse.results.result import Result

INPUT, THRESHOLDS, _ITEMS = "What to mine", "Thresholds", "Which patterns"


def option(name: str, metavar: str | None, help: str, panel: str | None = _ITEMS) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


Texts = list[str] | None

From = Annotated[
    Path | None,
    option(
        "--from",
        "FILE",
        "A table whose columns stand for levels; without --item, one list of items a line.",
        INPUT,
    ),
]
Fact = Annotated[str | None, option("--fact", "FACT", "Which fact, where several have those levels.", INPUT)]
Basket = Annotated[
    Texts, option("--basket", "LEVEL", "What makes a basket. Repeats. Without it, each row is one.", INPUT)
]
Item = Annotated[Texts, option("--item", "LEVEL", "The level whose members are the items. Repeats.", INPUT)]
Band = Annotated[
    Texts,
    option("--band", "LEVEL=N|EDGES", "Cut a number into N bands, or at edges: price=10,50. Repeats.", INPUT),
]
Measure = Annotated[str | None, option("--measure", "MEASURE", "Add up this measure, such as revenue.", None)]
Method = Annotated[
    Literal["auto", "memory", "apriori"],
    option("--method", None, "apriori runs in SQL; auto takes it for baskets larger than memory.", None),
]
MinSupport = Annotated[str | None, option("--min-support", "SHARE", "As 1% or 0.01.", THRESHOLDS)]
MinCount = Annotated[int | None, option("--min-count", "N", "The same, as a count.", THRESHOLDS)]
Top = Annotated[int | None, option("--top", "K", "Only the top K. With no threshold, 100.", THRESHOLDS)]
MaxResults = Annotated[
    int | None,
    option("--max-results", "N", "Refuse a threshold that gives more. Default: 10 million.", THRESHOLDS),
]
MinSize = Annotated[int | None, option("--min-size", "N", "The fewest items.")]
MaxSize = Annotated[int | None, option("--max-size", "N", "The most items.")]
Require = Annotated[Texts, option("--require", "ITEM", "An item that must be there. Repeats.")]
Exclude = Annotated[Texts, option("--exclude", "ITEM", "An item or level to leave out. Repeats.")]
Save = Annotated[str | None, option("--save", "NAME", "Keep the result as a table that SQL can read.", None)]


def run(
    method: str, project: Path, file: Path | None, save: str | None, /, *arguments: Any, **options: Any
) -> Result:
    """Call a miner on the warehouse or on `file`. An option that is None is left at the miner's default."""
    from starlode import mining

    given = {name: value for name, value in options.items() if value is not None}
    if file is not None and "fact" in given:
        raise UsageError("A file has no facts.", hint="Give one of --from and --fact.")
    result: Result
    if file is None or save is not None:
        result = Warehouse(project).mine.run(method, *arguments, data=file, save=save, **given)
    else:
        result = getattr(mining, method)(file, *arguments, **given)
    return result
