"""A date filter opens only the files that hold its days."""

from starlode.cube.prune import needed_files
from tests.cube.projects import load

MODEL = """
    sources: {sales: "sales_*.csv"}
    dimensions: {date: {type: date}}
    facts:
      sales:
        source: sales
        dimensions: {date: day}
        attributes: [channel]
        measures: {revenue: sum(amount)}
"""


def test_only_needed_files_are_read_and_no_needed_one_is_skipped(tmp_path):
    for month, channel in ((1, "web"), (2, "shop"), (3, "shop")):
        rows = f"day,channel,amount\n2024-0{month}-01,{channel},{month}\n2024-0{month}-28,{channel},10\n"
        shop = load(tmp_path, MODEL, **{f"sales_{month}": rows})

    def ask(*measures, **options):
        query = shop.query(*measures, where="date.month=2024-02", **options)
        files = needed_files(shop.cube().plan(query.query).plan, shop.cube().catalog)
        return query.rows(), len(files["fact_sales"]) if files else 3

    assert ask("revenue") == ([(12,)], 1)
    assert ask("ytd(revenue)") == ([(23,)], 3)
    assert ask("revenue", by="channel", show_empty=True) == ([("shop", 12), ("web", None)], 3)
    assert shop.query("revenue", where="date.year=2020").rows() == [(None,)]
    assert shop.query("revenue").rows() == [(36,)]
