"""`starlode mine sequences`."""

from typing import Annotated

from starlode.cli.mine import options as shared
from starlode.cli.mine.options import INPUT, THRESHOLDS, Texts, option
from starlode.cli.options import HERE, Format, Output, Project, Where
from starlode.cli.output import show


def sequences(
    file: shared.From = None,
    entity: Annotated[
        Texts, option("--entity", "LEVEL", "Whose histories to follow. Repeats.", INPUT)
    ] = None,
    item: shared.Item = None,
    time: Annotated[
        str | None,
        option(
            "--time", "LEVEL", "What orders events. Default: the fact's day, or a file's row order.", INPUT
        ),
    ] = None,
    band: shared.Band = None,
    fact: shared.Fact = None,
    where: Where = None,
    min_support: shared.MinSupport = None,
    min_count: shared.MinCount = None,
    min_confidence: Annotated[
        str | None, option("--min-confidence", "SHARE", "Give the rules that are this sure.", THRESHOLDS)
    ] = None,
    top: shared.Top = None,
    max_results: Annotated[
        int | None,
        option("--max-results", "N", "Refuse a threshold that gives more. Default: 1 million.", THRESHOLDS),
    ] = None,
    rules: Annotated[bool, option("--rules", None, "Give rules: after these events, that one.")] = False,
    min_size: shared.MinSize = None,
    max_size: shared.MaxSize = None,
    min_gap: Annotated[
        float | None, option("--min-gap", "DAYS", "The least time between two events.")
    ] = None,
    max_gap: Annotated[float | None, option("--max-gap", "DAYS", "The most time between two events.")] = None,
    max_span: Annotated[
        float | None, option("--max-span", "DAYS", "The most time from first to last.")
    ] = None,
    require: shared.Require = None,
    exclude: shared.Exclude = None,
    save: shared.Save = None,
    format: Format = None,
    output: Output = None,
    project: Project = HERE,
) -> None:
    """What customers buy, one thing after another.

    Example: starlode mine sequences --entity customer --item product --max-gap 60 --rules
    """
    result = shared.run(
        "sequences", project, file, save,
        entity=entity, item=item, time=time, band=band, fact=fact, where=where,
        min_support=min_support, min_count=min_count, min_confidence=min_confidence, top=top,
        max_results=max_results, rules=rules, min_size=min_size, max_size=max_size,
        min_gap=min_gap, max_gap=max_gap, max_span=max_span, require=require, exclude=exclude,
    )  # fmt: skip
    show(result, format, output)
