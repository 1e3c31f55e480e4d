"""The options of the methods that describe, explain and predict."""

from typing import Annotated, Literal

import typer

from starlode.cli.groups import group
from starlode.cli.mine.method import INPUT, Fact, Method
from starlode.cli.options import Texts, option
from starlode.cli.output import OUTPUT, RowsAndChart

_HOW = "How"
_SHOW = option(None, "Which of the method's tables to print. Default: the first.", OUTPUT)

Measure = Annotated[str, typer.Argument(metavar="MEASURE", help="A measure or formula, or a file's column.")]
Slice = Annotated[list[str], option("CONDITION", "The fact rows of interest. Repeats.", INPUT)]
Seed = Annotated[int | None, option("N", "The seed of the random choices. Default: 0.", _HOW)]
SaveLevel = Annotated[
    str | None,
    option("NAME", "Keep each row's group as a table, and as a level of --by's dimension."),
]


@group
class _Features(Method):
    argument = "features"

    features: Annotated[
        Texts, typer.Argument(metavar="FEATURE", help="Measures, formulas, levels or columns. Default: all.")
    ] = None
    fact: Fact = None
    by: Annotated[
        Texts, option("LEVEL", "Study the members of this level, not the fact's rows. Repeats.", INPUT)
    ] = None


@group
class _Predicting(_Features):
    display = RowsAndChart

    target: Annotated[str | None, option("FEATURE", "What to predict.", INPUT)] = None
    model: Annotated[str | None, option("FILE", "Score the rows with a file of --save-model.", INPUT)] = None
    depth: Annotated[int | None, option("N", "The most tests in a rule.", _HOW)] = None
    seed: Seed = None
    save_model: Annotated[str | None, option("FILE", "Write what was learnt as JSON.", OUTPUT)] = None


@group
class Profile(_Features):
    """Describe each feature's kind, missing values, centre, spread and shape, and their correlations.

    Example: starlode mine profile revenue orders --by customer
    """

    weight: Annotated[str | None, option("MEASURE", "Add a mean weighted by this.", _HOW)] = None
    show: Annotated[Literal["attributes", "histograms", "correlations"] | None, _SHOW] = None


@group
class Contrast(_Features):
    """Find the members and amounts that set a slice apart.

    Example: starlode mine contrast --slice sales.channel=web
    """

    slice: Slice
    against: Annotated[
        Texts, option("CONDITION", "What to compare with. Repeats. Default: the rest.", INPUT)
    ] = None
    top: Annotated[int | None, option("N", "The most differences. Default: 20.", OUTPUT)] = None
    show: Annotated[Literal["differences", "attributes", "typical"] | None, _SHOW] = None


@group
class Why(Method):
    """Find the members that account for a measure's change between two periods or slices.

    Example: starlode mine why revenue --slice date=2025-03 --against date=2024-03
    """

    argument = "measure"
    display = RowsAndChart

    measure: Measure
    slice: Slice
    against: Annotated[
        Texts,
        option("CONDITION", "What to compare with. Repeats. Default: the period before, or the rest.", INPUT),
    ] = None
    by: Annotated[Texts, option("LEVEL", "Look only at this level. Repeats.", INPUT)] = None
    top: Annotated[int | None, option("N", "Members to list of each level. Default: 5.", OUTPUT)] = None


@group
class Classify(_Predicting):
    """Learn readable rules that predict a class, and test them on rows held out.

    Example: starlode mine classify revenue orders --by customer --target customer.segment
    """

    method: Annotated[
        Literal["tree", "rules"] | None, option(None, "A decision tree, or association rules.", _HOW)
    ] = None
    show: Annotated[Literal["rules", "tree", "quality", "predictions"] | None, _SHOW] = None
    save: SaveLevel = None


@group
class Regress(_Predicting):
    """Learn a readable formula or tree that predicts a number, and test it on rows held out.

    Example: starlode mine regress orders units --by customer --target profit
    """

    method: Annotated[
        Literal["linear", "tree"] | None, option(None, "Least squares, or a regression tree.", _HOW)
    ] = None
    show: Annotated[Literal["terms", "rules", "tree", "quality", "predictions"] | None, _SHOW] = None


@group
class Cluster(_Features):
    """Find groups of members that are alike, and describe each in plain terms.

    Example: starlode mine cluster "recency(date)" orders revenue --by customer --save tier
    """

    display = RowsAndChart

    clusters: Annotated[int | None, option("N", "How many. Default: chosen by silhouette.", _HOW)] = None
    name: Annotated[Texts, option("NAME", "Name the clusters, largest first. Repeats.", _HOW)] = None
    seed: Seed = None
    show: Annotated[Literal["clusters", "members", "silhouettes"] | None, _SHOW] = None
    save: SaveLevel = None


@group
class Outliers(_Features):
    """Find unusual rows, members or cells, each with its reason.

    Example: starlode mine outliers revenue units --by sales.order_id
    """

    method: Annotated[
        Literal["zscore", "iqr", "forest", "margins"] | None,
        option(None, "Default: zscore, or margins for one measure and several --by.", _HOW),
    ] = None
    threshold: Annotated[float | None, option("SCORE", "Flag what scores above this.", _HOW)] = None
    seed: Seed = None
    top: Annotated[int | None, option("N", "Only the N most unusual.", OUTPUT)] = None


@group
class Forecast(Method):
    """Forecast a measure's next periods, and back-test that against a naive forecast.

    Example: starlode mine forecast revenue --time date.month --horizon 6
    """

    argument = "measure"
    display = RowsAndChart

    measure: Measure
    time: Annotated[
        str | None, option("LEVEL", "The periods, such as date.week. Default: months.", INPUT)
    ] = None
    unit: Annotated[
        Literal["day", "week", "month", "quarter", "year"] | None,
        option(None, "The periods into which to gather a file's dates.", INPUT),
    ] = None
    by: Annotated[Texts, option("LEVEL", "Forecast each member of this level. Repeats.", INPUT)] = None
    horizon: Annotated[int | None, option("N", "How many periods ahead.", _HOW)] = None
    season: Annotated[int | None, option("N", "Periods in a cycle; 1 for none.", _HOW)] = None
    interval: Annotated[str | None, option("SHARE", "The band's coverage. Default: 95%.", _HOW)] = None
    show: Annotated[Literal["forecast", "series", "quality"] | None, _SHOW] = None


METHODS = (Profile, Contrast, Why, Classify, Regress, Cluster, Outliers, Forecast)
