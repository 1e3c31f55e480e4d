"""The `clean` section of a source: preprocessing."""

from typing import Annotated, Literal

from msgspec import Meta, field

from starlode.warehouse.model.section import Section, about

BinCount = Annotated[int, Meta(ge=2, le=100)]
BinMethod = Annotated[
    Literal["equal_frequency", "equal_width"],
    about("Bins hold as many rows, or span as much, as each other."),
]


class Outliers(Section, frozen=True, kw_only=True):
    """What to do with values beyond two fences."""

    shorthand = "action"

    action: Annotated[
        Literal["flag", "cap", "reject"],
        about("Add COLUMN_is_outlier, move the value to the fence, or reject the row."),
    ]
    method: Annotated[
        Literal["iqr", "z_score"],
        about("Fences lie `factor` interquartile ranges outside the quartiles, or deviations from the mean."),
    ] = "iqr"
    factor: Annotated[Annotated[float, Meta(gt=0)] | None, about("By default 1.5, or 3 for z_score.")] = None
    min: Annotated[float | None, about("A given lower fence, instead of fitted ones.")] = None
    max: Annotated[float | None, about("A given upper fence, instead of fitted ones.")] = None


class Fill(Section, frozen=True, kw_only=True):
    """What replaces an empty value."""

    shorthand = "method"

    method: Annotated[Literal["mean", "median", "mode"] | None, about("A statistic of the column.")] = None
    value: Annotated[str | None, about("A constant.")] = None
    within: Annotated[tuple[str, ...], about("Columns whose groups each get their own statistic.")] = ()


class Smooth(Section, frozen=True, kw_only=True):
    """Replace each value by one that stands for its bin."""

    shorthand = "bins"

    bins: Annotated[BinCount, about("How many bins.")]
    method: BinMethod = "equal_frequency"
    by: Annotated[
        Literal["mean", "median", "boundary"], about("`boundary` is the nearer of the bin's extreme values.")
    ] = "mean"


class Bands(Section, frozen=True, kw_only=True):
    """Replace each number by the name of its band. The names sort in the bands' order."""

    shorthand = "bins"

    bins: Annotated[BinCount | None, about("How many bands to fit.")] = None
    method: BinMethod = "equal_frequency"
    edges: Annotated[
        tuple[float, ...], about("Instead of `bins`: where each band after the first starts.")
    ] = ()
    labels: Annotated[tuple[str, ...], about("A name for each band, from the lowest.")] = ()


class ColumnRules(Section, frozen=True, kw_only=True):
    """The steps for one column, which run in the order listed here."""

    origin: Annotated[str | None, about("Makes this a new column, which starts as a copy of that one.")] = (
        field(default=None, name="from")
    )
    trim: Annotated[bool, about("Remove outer spaces. Text of nothing else becomes empty.")] = False
    case: Annotated[Literal["lower", "upper", "title"] | None, about("The letter case to give text.")] = None
    map: Annotated[dict[str, str], about("Values, each with its replacement.")] = {}
    missing: Annotated[tuple[str, ...], about("Values that stand for no value, such as -999.")] = ()
    outliers: Outliers | None = None
    fill: Fill | None = None
    smooth: Smooth | None = None
    normalize: Annotated[
        Literal["min_max", "z_score"] | None, about("Scale to 0..1, or to mean 0 and deviation 1.")
    ] = None
    bands: Bands | None = None


class Unpivot(Section, frozen=True, kw_only=True):
    """Turn columns, such as one for each month, into rows."""

    shorthand = "columns"

    columns: Annotated[tuple[str, ...], about("The columns to turn.")] = ()
    keep: Annotated[tuple[str, ...], about("Instead: the columns that stay. All others are turned.")] = ()
    name: Annotated[str, about("The new column that holds a turned column's name.")] = "name"
    value: Annotated[str, about("The new column that holds its value.")] = "value"
    keep_empty: Annotated[bool, about("Make a row of an empty cell too.")] = False


class Duplicates(Section, frozen=True, kw_only=True):
    """What to do with a row that repeats an earlier one."""

    shorthand = "action"

    action: Annotated[Literal["drop", "flag"], about("Leave it out, or add the column is_duplicate.")] = (
        "drop"
    )
    by: Annotated[tuple[str, ...], about("The columns to compare. By default, all.")] = ()


class Sample(Section, frozen=True, kw_only=True):
    """Keep a repeatable random part of the rows."""

    shorthand = "share"

    share: Annotated[str, about("Such as 10% or 0.1."), Meta(pattern=r"^(\d{1,2}(\.\d+)? ?%|0?\.\d+)$")]
    seed: Annotated[int, about("Another seed gives another sample.")] = 0
    by: Annotated[tuple[str, ...], about("Keep or leave whole groups, such as orders.")] = ()


class Cleaning(Section, frozen=True, kw_only=True):
    """Preprocessing. The stored copy of the source keeps its own rows."""

    unpivot: Unpivot | None = None
    columns: Annotated[dict[str, ColumnRules], about("Steps, by column.")] = {}
    where: Annotated[str | None, about("A SQL condition. Other rows are filtered out.")] = None
    duplicates: Duplicates | None = None
    sample: Sample | None = None
    fit_version: Annotated[
        str | None, about("Any text. Change it to fit means, fences and edges again, on all rows.")
    ] = None
