"""`starlode mine baskets`."""

from starlode.cli.mine import options as shared
from starlode.cli.options import HERE, Format, Output, Project, Where
from starlode.cli.output import show


def baskets(
    file: shared.From = None,
    basket: shared.Basket = None,
    item: shared.Item = None,
    band: shared.Band = None,
    fact: shared.Fact = None,
    where: Where = None,
    require: shared.Require = None,
    measure: shared.Measure = None,
    save: shared.Save = None,
    format: Format = None,
    output: Output = None,
    project: Project = HERE,
) -> None:
    """The baskets behind an itemset or a rule.

    Example: starlode mine baskets --basket sales.order_id --item product --require Tent --measure revenue
    """
    result = shared.run(
        "baskets", project, file, save,
        basket=basket, item=item, band=band, fact=fact, where=where, require=require, measure=measure,
    )  # fmt: skip
    show(result, format, output)
