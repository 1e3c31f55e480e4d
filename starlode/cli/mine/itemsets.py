"""`starlode mine itemsets`."""

from typing import Annotated

from starlode.cli.mine import options as shared
from starlode.cli.mine.options import option
from starlode.cli.options import HERE, Format, Output, Project, Where
from starlode.cli.output import show


def itemsets(
    file: shared.From = None,
    basket: shared.Basket = None,
    item: shared.Item = None,
    band: shared.Band = None,
    fact: shared.Fact = None,
    where: Where = None,
    min_support: shared.MinSupport = None,
    min_count: shared.MinCount = None,
    top: shared.Top = None,
    max_results: shared.MaxResults = None,
    closed: Annotated[
        bool, option("--closed", None, "Only those with no superset of the same count.")
    ] = False,
    maximal: Annotated[bool, option("--maximal", None, "Only those with no frequent superset.")] = False,
    min_size: shared.MinSize = None,
    max_size: shared.MaxSize = None,
    require: shared.Require = None,
    exclude: shared.Exclude = None,
    method: shared.Method = "auto",
    show_candidates: Annotated[
        bool, option("--show-candidates", None, "List all that Apriori tries, level by level.", None)
    ] = False,
    save: shared.Save = None,
    format: Format = None,
    output: Output = None,
    project: Project = HERE,
) -> None:
    """Sets of items that many baskets hold.

    Example: starlode mine itemsets --basket sales.order_id --item product --min-support 1%
    """
    result = shared.run(
        "itemsets", project, file, save,
        basket=basket, item=item, band=band, fact=fact, where=where,
        min_support=min_support, min_count=min_count, top=top, max_results=max_results,
        closed=closed, maximal=maximal, min_size=min_size, max_size=max_size,
        require=require, exclude=exclude, method=method, show_candidates=show_candidates,
    )  # fmt: skip
    show(result, format, output)
