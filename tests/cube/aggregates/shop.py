"""A small star whose sales can be changed between loads."""

from starlode.cube.aggregates.stored import read_aggregates
from tests.cube.projects import load

MODEL = """
sources:
  sales: {path: sales.csv, on_change: replace}
  products: products.csv
dimensions:
  date: {type: date}
  product:
    source: products
    key: id
    attributes: [category, name]
    hierarchy: [category, name]
facts:
  sales:
    source: sales
    key: id
    dimensions: {date: day, product: product}
    attributes: [id, buyer]
    measures:
      revenue: sum(amount)
      lines: count(*)
      buyers: count(distinct buyer)
      MORE
aggregates:
  declare:
    sales: DECLARED
"""

PRODUCTS = [("id", "category", "name"), (1, "Food", "Bread"), (2, "Food", "Cheese"), (3, "Drink", "Tea")]
SALES = [
    (1, "2024-01-05", 1, "a", "10.00"),
    (2, "2024-01-20", 1, "b", "20.00"),
    (3, "2024-01-20", 2, "a", "60.00"),
    (4, "2024-02-03", 3, "a", "5.50"),
    (5, "2024-02-29", 2, "c", "7.25"),
]
BY_MONTH = "[[date.month, product.name]]"


def load_shop(folder, sales=SALES, products=PRODUCTS, declared=BY_MONTH, more=""):
    model = MODEL.replace("DECLARED", declared).replace("MORE", more)
    return load(folder, model, sales=[("id", "day", "product", "buyer", "amount"), *sales], products=products)


def both_ways(warehouse, *measures, routed=True, **options):
    """The rows of a query, which are the same with and without aggregates."""
    query, plain = (warehouse.query(*measures, aggregates=on, **options) for on in (True, False))
    assert ("agg_sales" in query.sql) == routed, query.explain()
    assert query.to_arrow().equals(plain.to_arrow())
    return query.rows()


def files_of(warehouse):
    """Each aggregate's files."""
    snapshot = warehouse.snapshot()
    return [snapshot.manifest.tables[a.table].files for a in read_aggregates(snapshot)["sales"].aggregates]
