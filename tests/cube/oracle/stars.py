"""Small seeded stars with all that makes a cube's numbers go wrong, loaded through the real loader.

The dates cover 29 February 2020 and week 53 of 2020, leave a month out, and mostly start and end
inside a period. Amounts are multiples of a quarter, so that doubles hold them exactly.
"""

import datetime as dt
import random
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

import starlode

MODEL = """\
sources:
  products: products.parquet
  customers: customers.parquet
  employees: employees.parquet
  tags: tags.parquet
  campaigns: campaigns.parquet
  sales: {path: sales.parquet, on_change: replace}
  sale_tags: {path: sale_tags.parquet, on_change: replace}
  sale_campaigns: {path: sale_campaigns.parquet, on_change: replace}
  refunds: {path: refunds.parquet, on_change: replace}
  plans: {path: plans.parquet, on_change: replace}
  counts: {path: counts.parquet, on_change: replace}

dimensions:
  date: {type: date, fiscal_year_start: FISCAL_YEAR_START}
  product:
    source: products
    key: product_id
    attributes:
      category: category
      subcategory: subcategory
      name: name
      colour: colour
      size: {sql: size, order: [S, M, L]}
    label: name
    hierarchies:
      range: [category, subcategory, name]
      look: [colour, size]
  customer:
    source: customers
    key: customer_id
    attributes: [country, city, segment]
    hierarchy: [country, city]
    history: {track: [country, city], effective: since}
  employee:
    source: employees
    key: employee_id
    parent: boss_id
    attributes: [name, title]
    label: name
  tag:
    source: tags
    key: tag_id
    attributes: [kind, name]
    hierarchy: [kind, name]
  campaign:
    source: campaigns
    key: campaign_id
    attributes: [medium]

facts:
  sales:
    source: sales
    key: id
    dimensions:
      date: day
      ship_date: {dimension: date, key: shipped}
      product: product_id
      customer: customer_id
      employee: employee_id
      tag: {key: id, bridge: {source: sale_tags, key: tag_id}}
      campaign: {key: id, bridge: {source: sale_campaigns, key: campaign_id, weight: weight}}
    attributes: [id, channel]
    measures:
      revenue: sum(quantity * price)
      units: sum(quantity)
      returned: sum(quantity) filter (where quantity < 0)
      lines: count(*)
      large_lines: count(*) filter (where quantity > 3)
      priced: count(price)
      buyers: count(distinct customer_id)
      pairs: count(distinct (channel, quantity))
      cheapest: min(price)
      dearest: max(price)
      mean_price: avg(price)
      unit_price: weighted_avg(price, quantity)
      median_price: median(price)
      high_price: percentile(price, 0.75)
      usual_quantity: mode(quantity)
      price_spread: stddev(price)
      quantity_variance: var_pop(quantity)
  refunds:
    source: refunds
    key: id
    dimensions: {date: day, product: product_id, customer: customer_id}
    attributes: [id]
    measures:
      refunded: sum(amount)
      refund_count: count(*)
  plans:
    source: plans
    key: id
    dimensions:
      date: {key: month, level: month}
      product: {key: category, level: category}
    attributes: [id]
    measures:
      budget: sum(amount)
  stock:
    source: counts
    key: [day, product_id, depot]
    dimensions: {date: day, product: product_id}
    attributes: [depot]
    measures:
      received: sum(received)
      closing: {sql: sum(level), over_time: last}
      opening: {sql: sum(level), over_time: first}
      mean_stock: {sql: sum(level), over_time: average}
      on_hand: {sql: sum(level), over_time: last_known}

measures:
  net: revenue - refunded
  line_value: revenue / lines

filters:
  online: sales.channel = 'web'
"""

TYPES = {
    **dict.fromkeys(["id", "customer_id", "employee_id", "boss_id", "tag_id", "campaign_id"], pa.int64()),
    **dict.fromkeys(["quantity", "level", "received"], pa.int64()),
    **dict.fromkeys(["price", "amount", "weight"], pa.decimal128(9, 2)),
    **dict.fromkeys(["day", "shipped", "since", "month"], pa.date32()),
}

SHELVES = [
    ("Drink", "Dairy"),
    ("Drink", "Tea, Coffee"),
    ("Food", "Dairy"),
    ("Food", "Baker's"),
    ("Food", None),
    ("Home", "Lamps"),
    (None, "Lamps"),
]
PLACES = [("UK", "Newport"), ("UK", "Leeds"), ("US", "Newport"), ("US", None), ("日本", "東京"), (None, None)]
FIRST_DAYS = ["2019-11-01", "2019-11-03", "2019-11-18", "2019-12-30", "2020-01-01", "2020-01-10"]
LAST_DAYS = ["2021-01-02", "2021-02-26", "2021-03-09", "2021-03-20", "2021-03-31", "2021-04-28"]
HARD_DAYS = ["2020-01-31", "2020-02-28", "2020-02-29", "2020-03-01", "2020-03-31", "2020-12-31", "2021-01-01"]


@dataclass
class Star:
    """The rows of each source, as lists of dicts that may be changed between loads."""

    tables: dict
    fiscal_year_start: int
    days: list  # those on which facts may fall

    @property
    def model(self):
        return MODEL.replace("FISCAL_YEAR_START", str(self.fiscal_year_start))

    def load(self, folder, more_model=""):
        """Write the sources and the model, with `more_model` at its end, and load them."""
        for name, rows in self.tables.items():
            schema = pa.schema([(column, TYPES.get(column, pa.string())) for column in rows[0]])
            pq.write_table(pa.Table.from_pylist(rows, schema), folder / f"{name}.parquet")
        (folder / "starlode.yaml").write_text(self.model + more_model, encoding="utf-8")
        warehouse = starlode.open(folder)
        warehouse.load()
        return warehouse

    def change(self, rng):
        """Add, alter and delete some facts, overwrite an attribute and move a customer."""
        tables = self.tables
        for name, make in ("sales", _sale), ("refunds", _refund):
            rows = tables[name]
            for _ in range(rng.randint(0, 3)):
                place = rng.randrange(len(rows))
                rows[place] = make(rng, rows[place]["id"], rng.choice(self.days))
            for _ in range(rng.randint(0, 2)):
                rows.pop(rng.randrange(len(rows) - 1))  # the last stays, so that no id is used again
            for _ in range(rng.randint(0, 5)):
                rows.append(make(rng, rows[-1]["id"] + 1, rng.choice(self.days)))
        rng.choice(tables["counts"])["level"] = rng.randint(-2, 20)
        rng.choice(tables["plans"])["amount"] = _amount(rng)
        if rng.random() < 0.4:
            rng.choice(tables["products"])["colour"] = rng.choice(["red", "blue", "green"])
        if rng.random() < 0.4:
            customer = rng.choice(tables["customers"])
            latest = max(row["since"] for row in tables["customers"])
            country, city = rng.choice(PLACES)
            moved = {"country": country, "city": city, "since": latest + dt.timedelta(1)}
            tables["customers"].append(customer | moved)


def random_star(seed, sales=70):
    rng = random.Random(seed)
    first, last = (dt.date.fromisoformat(rng.choice(days)) for days in (FIRST_DAYS, LAST_DAYS))
    gap = rng.randint(5, 10)
    span = [first + dt.timedelta(days) for days in range((last - first).days + 1)]
    span = [day for day in span if day.month != gap]
    days = [first, last, *map(dt.date.fromisoformat, HARD_DAYS), *rng.sample(span, 25)]
    # The same days of other periods, for comparisons to find.
    days += [day for day in span if day.day in (9, 10, 28) and day.month <= 3 and rng.random() < 0.6]
    tables = {
        "products": [_product(rng, number) for number in range(1, 10)],
        "customers": [row for number in range(1, 8) for row in _versions(rng, number, days)],
        "employees": [_employee(rng, number) for number in range(1, 7)],
        "tags": [
            {"tag_id": number, "kind": kind, "name": name}
            for number, (kind, name) in enumerate(
                [("price", "low"), ("price", "other"), ("advice", "other"), (None, "gift"), ("idle", "none")],
                1,
            )
        ],
        "campaigns": [
            {"campaign_id": number, "medium": medium}
            for number, medium in enumerate(["TV", "TV", "Radio, TV", None], 1)
        ],
        "sales": [
            _sale(rng, number, days[number] if number < 9 else _maybe(rng, rng.choice(days)))
            for number in range(sales)
        ],
        "sale_tags": [
            {"id": number, "tag_id": tag}
            for number in range(sales)
            for tag in rng.sample([1, 2, 3, 4, 9], rng.randint(0, 3))
        ],
        "sale_campaigns": [link for number in range(sales) for link in _campaign_links(rng, number)],
        "refunds": [_refund(rng, number, _maybe(rng, rng.choice(days))) for number in range(sales // 3)],
        "plans": _plans(rng, span),
        "counts": _counts(rng, days),
    }
    return Star(tables, rng.choice([2, 4, 7]), days)


def _maybe(rng, value):
    return None if rng.random() < 0.08 else value


def _amount(rng):
    return Decimal(rng.randint(-8, 60)) / 4


def _product(rng, number):
    category, subcategory = SHELVES[number - 1] if number <= len(SHELVES) else rng.choice(SHELVES)
    return {
        "product_id": f"P{number}",
        "category": category,
        "subcategory": subcategory,
        "name": _maybe(rng, rng.choice(["Basic", "Classic", "de luxe", "Éclair", "select"])),
        "colour": _maybe(rng, rng.choice(["red", "blue"])),
        "size": _maybe(rng, rng.choice(["S", "M", "L", "XL", "Kids"])),
    }


def _product_id(rng):
    """P9 is never sold, and P0 is not in the catalogue."""
    return _maybe(rng, f"P{rng.randint(0, 8)}")


def _versions(rng, number, days):
    segment = _maybe(rng, rng.choice(["Family", "Student"]))
    starts = sorted(rng.sample(sorted(set(days)), rng.randint(1, 3)))
    return [
        {"customer_id": number, "country": country, "city": city, "segment": segment, "since": since}
        for since, (country, city) in zip(starts, rng.sample(PLACES, 3), strict=False)
    ]


def _employee(rng, number):
    return {
        "employee_id": number,
        "boss_id": rng.randint(1, number - 1) if number > 1 and rng.random() < 0.85 else None,
        "name": ["Noor", "Eli", "Sam", "Kim", "Sam", "Ada"][number - 1],
        "title": _maybe(rng, rng.choice(["Clerk", "Lead"])),
    }


def _sale(rng, number, day):
    return {
        "id": number,
        "day": day,
        "shipped": day and _maybe(rng, day + dt.timedelta(rng.choice([0, 1, 2, 12]))),
        "product_id": _product_id(rng),
        "customer_id": _maybe(rng, rng.randint(0, 6)),
        "employee_id": _maybe(rng, rng.randint(0, 5)),
        "channel": _maybe(rng, rng.choice(["web", "shop"])),
        "quantity": rng.randint(-2, 5),
        "price": _maybe(rng, _amount(rng)),
    }


def _refund(rng, number, day):
    return {
        "id": number,
        "day": day,
        "product_id": _product_id(rng),
        "customer_id": _maybe(rng, rng.randint(1, 6)),
        "amount": _maybe(rng, _amount(rng)),
    }


def _campaign_links(rng, number):
    weights = rng.choice([[], ["1"], ["0.25", "0.75"], ["0.5", "0.25", "0.25"], ["0.5", "0.25"]])
    return [
        {"id": number, "campaign_id": campaign, "weight": Decimal(weight)}
        for campaign, weight in zip(rng.sample([1, 2, 3, 4], 3), weights, strict=False)
    ]


def _plans(rng, span):
    months = sorted({day.replace(day=1) for day in span} | {dt.date(2021, 5, 1)})
    cells = [(month, category) for month in months for category in ("Drink", "Food", "Toys", None)]
    return [
        {"id": number, "month": month, "category": category, "amount": _amount(rng)}
        for number, (month, category) in enumerate(rng.sample(cells, 25))
    ]


def _counts(rng, days):
    dates = [*rng.sample(days, 9), None]
    places = {(rng.choice(dates), _product_id(rng), rng.choice(["north", "south"])) for _ in range(45)}
    return [
        {
            "day": day,
            "product_id": product,
            "depot": depot,
            "level": rng.randint(-2, 20),
            "received": rng.randint(0, 9),
        }
        for day, product, depot in sorted(places, key=str)
    ]
