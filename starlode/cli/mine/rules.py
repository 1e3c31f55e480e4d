"""`starlode mine rules`."""

import sys
from typing import Annotated

from starlode.cli.mine import options as shared
from starlode.cli.mine.options import THRESHOLDS, Texts, option
from starlode.cli.options import HERE, Chart, Format, Output, Project, Where
from starlode.cli.output import show
from starlode.warehouse.results.result import Result

_GLANCE_ROWS = 30
_FURTHER_MEASURES = {"leverage", "conviction", "kulczynski", "imbalance", "p_value"}


def rules(
    file: shared.From = None,
    basket: shared.Basket = None,
    item: shared.Item = None,
    band: shared.Band = None,
    fact: shared.Fact = None,
    where: Where = None,
    min_support: shared.MinSupport = None,
    min_count: shared.MinCount = None,
    min_confidence: Annotated[
        str | None, option("--min-confidence", "SHARE", "Default: 50%.", THRESHOLDS)
    ] = None,
    min_lift: Annotated[
        float | None, option("--min-lift", "X", "1 is what chance gives.", THRESHOLDS)
    ] = None,
    max_p: Annotated[
        str | None, option("--max-p", "SHARE", "Only rules that are significant, such as at 5%.", THRESHOLDS)
    ] = None,
    top: shared.Top = None,
    max_results: shared.MaxResults = None,
    min_size: shared.MinSize = None,
    max_size: shared.MaxSize = None,
    max_consequent: Annotated[
        int | None, option("--max-consequent", "N", "The most items after the arrow. Default: 1.")
    ] = None,
    antecedent: Annotated[
        Texts, option("--antecedent", "ITEM", "Before the arrow, one of these items or levels. Repeats.")
    ] = None,
    consequent: Annotated[
        Texts, option("--consequent", "ITEM", "After the arrow, only these items or levels. Repeats.")
    ] = None,
    require: shared.Require = None,
    exclude: shared.Exclude = None,
    prune_redundant: Annotated[
        bool, option("--prune-redundant", None, "Leave out a rule if a shorter one is as confident.")
    ] = False,
    keep_explained: Annotated[
        bool, option("--keep-explained", None, "Keep rules that the rule a level up predicts.")
    ] = False,
    sort: Annotated[
        str | None, option("--sort", "MEASURE", "Best first by this. Default: lift.", None)
    ] = None,
    per: Annotated[
        str | None, option("--per", "LEVEL", "Compare the rules between its members.", None)
    ] = None,
    measure: shared.Measure = None,
    drill_through: Annotated[
        int | None, option("--drill-through", "ROW", "The baskets behind this row of the result.", None)
    ] = None,
    method: shared.Method = "auto",
    save: shared.Save = None,
    format: Format = None,
    output: Output = None,
    chart: Chart = None,
    project: Project = HERE,
) -> None:
    """Which items make which others likely.

    Example: starlode mine rules --basket sales.order_id --item product --min-support 1% --min-confidence 50%
    """
    result = shared.run(
        "rules", project, file, save,
        basket=basket, item=item, band=band, fact=fact, where=where,
        min_support=min_support, min_count=min_count, min_confidence=min_confidence, min_lift=min_lift,
        max_p=max_p, top=top, max_results=max_results,
        min_size=min_size, max_size=max_size, max_consequent=max_consequent,
        antecedent=antecedent, consequent=consequent, require=require, exclude=exclude,
        prune_redundant=prune_redundant, keep_explained=keep_explained,
        sort=sort, per=per, measure=measure, drill_through=drill_through, method=method,
    )  # fmt: skip
    if sys.stdout.isatty() and format is None and output is None and drill_through is None:
        asked = {(sort or "").lower().removeprefix("-"), "p_value" if max_p else ""}
        result = _at_a_glance(result, _FURTHER_MEASURES - asked, None if top else _GLANCE_ROWS)
    show(result, format, output, chart)


def _at_a_glance(result: Result, hidden: set[str], rows: int | None) -> Result:
    fields = [field for field in result.fields if field.name not in hidden]
    table = result.to_arrow().select([field.name for field in fields])
    notes = list(result.notes)
    if rows and len(table) > rows:
        notes.append(
            f"The first {rows} of {len(table):,} rows. --format table shows all, with more measures."
        )
    elif len(table):
        notes.append("--format table shows more measures.")
    glance = Result(table[:rows], fields, notes)
    glance.charting = lambda _: result.chart()
    return glance
