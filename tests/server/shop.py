"""A small star with every kind of column, and aggregates, for the server to serve."""

import csv
import datetime as dt
import random

import starlode
from starlode.server.limits import Limits
from starlode.server.listener import Server
from starlode.server.users import Users
from tests.waiting import PATIENCE

PASSWORD = "open sesame"
SECRET = "4111-1111-1111-1111"  # in a column of the source that the star leaves out

MODEL = """
sources:
  lines: {path: lines_*.csv}
  products: {path: products.csv}
  counts: {path: counts.csv}
dimensions:
  date: {type: date}
  product:
    source: products
    key: product_id
    attributes: [category, name]
    hierarchy: [category, name]
  place:
    source: lines
    attributes: [country, city]
    hierarchy: [country, city]
facts:
  sales:
    source: lines
    key: line
    dimensions:
      date: day
      ship_date: {dimension: date, key: shipped}
      product: product_id
      place:
    attributes:
      order_id: order_id
      channel: channel
      is_gift: gift
      parcels: CAST(quantity AS INTEGER)
      paid_at: paid_at
    measures:
      revenue: {sql: sum(quantity * price), description: What customers paid.}
      cost: sum(cost)
      units: sum(quantity)
      weight: sum(CAST(quantity AS DOUBLE) / 4)
      orders: count(distinct order_id)
      typical_units: median(quantity)
      mean_cost: avg(cost)
      most_units: max(quantity)
      line_count: count(*)
  inventory:
    source: counts
    dimensions: {date: day, product: product_id}
    measures:
      stock: {sql: sum(units), over_time: last}
measures:
  profit: revenue - cost
  margin: profit / revenue
  units_per_line: units / line_count
  yoy: growth(revenue, year)
aggregates:
  mode: declared
  declare:
    sales:
      - [date.month, product.name, place.city, sales.channel]
      - [date.day, product.category]
"""
PLACES = [("US", "Richmond"), ("UK", "Richmond"), ("UK", "York"), ("FR", "Orléans"), ("FR", "")]
NAMES = ["Tea", "O'Neil's mix", "100% oat_bar", "Milk", "Dairy", "back\\slash", "Ünï", "Dairy"]


def write_lines(folder, number, lines, seed=0):
    """A file of sales. A line that an earlier file has is updated."""
    rng, rows = random.Random(f"{number} {seed}"), []
    for line in lines:
        day = dt.date(2023, 11, 1) + dt.timedelta(rng.randrange(500))
        shipped = day + dt.timedelta(rng.randrange(9)) if rng.random() < 0.9 else ""
        price = f"{rng.randrange(50, 9000) / 100:.2f}"
        cost = f"{rng.randrange(10, 9000) / 100:.2f}" if rng.random() < 0.8 else ""
        product = f"P{rng.randrange(len(NAMES))}" if rng.random() < 0.97 else ""
        paid = f"{day} {rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}"
        sale = [line, line // 3, day, shipped, product, *rng.choice(PLACES), rng.choice(["web", "shop", ""])]
        rows.append([*sale, rng.random() < 0.2, rng.randrange(1, 12), price, cost, paid, SECRET])
    header = "line order_id day shipped product_id country city channel gift quantity price cost paid_at card"
    _write(folder / f"lines_{number}.csv", header, rows)


def load_shop(folder, lines=1500):
    folder.mkdir(exist_ok=True)
    (folder / "starlode.yaml").write_text(MODEL)
    write_lines(folder, 1, range(lines))
    products = [(f"P{n}", "Drink" if n < 5 else "Food", name) for n, name in enumerate(NAMES)]
    _write(folder / "products.csv", "product_id category name", products)
    days = [dt.date(2024, month, day) for month in range(1, 13) for day in (10, 25)]
    counts = [(day, f"P{n}", (day.toordinal() * (n + 3)) % 97) for day in days for n in range(len(NAMES))]
    _write(folder / "counts.csv", "day product_id units", counts)
    warehouse = starlode.open(folder)
    warehouse.load()
    Users(folder).add("ann", PASSWORD)
    return warehouse


def serving(warehouse, tls=None, **limits):
    return Server(warehouse, port=0, tls=tls, limits=Limits(**{"login_seconds": PATIENCE} | limits))


def address(server, **more):
    """What libpq's clients connect by."""
    return {"host": "127.0.0.1", "port": server.port, "user": "ann", "password": PASSWORD} | more


def _write(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(), *rows])
