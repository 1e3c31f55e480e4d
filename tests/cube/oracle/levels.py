"""What the model of `stars` declares, restated: its levels, their order, and its measures."""

from functools import cache

from tests.cube.oracle.days import CYCLES, PERIODS, WEEKDAYS

DATE_ROLES = ["date", "ship_date"]
MANY = ["tag", "campaign", "employee_subtree"]  # the roles in which a row has several members
CALENDAR = PERIODS + CYCLES
HIERARCHIES = [
    ["product.category", "product.subcategory", "product.name"],
    ["product.colour", "product.size"],
    ["customer.country", "customer.city"],
    ["customer.current_country", "customer.current_city"],
    ["tag.kind", "tag.name"],
]
ORDERS = {"size": ["S", "M", "L"], "weekday": WEEKDAYS}
LABELLED = {"product": "product_id", "employee": "employee_id", "employee_subtree": "employee_id"}

_DATE = [f"date.{name}" for name in CALENDAR]
_PRODUCT = ["product", *HIERARCHIES[0], *HIERARCHIES[1]]
_CUSTOMER = ["customer", "customer.segment", *HIERARCHIES[2], *HIERARCHIES[3]]
LEVELS = {
    "sales": [
        *_DATE,
        *(f"ship_date.{name}" for name in CALENDAR),
        *_PRODUCT,
        *_CUSTOMER,
        *["employee", "employee.title", "employee_subtree", "employee_subtree.title"],
        *["tag", "tag.kind", "tag.name", "campaign", "campaign.medium", "sales.channel"],
    ],
    "refunds": [*_DATE, *_PRODUCT, *_CUSTOMER],
    "plans": [*(name for name in _DATE if "day" not in name and "week" not in name), "product.category"],
    "stock": [*_DATE, *_PRODUCT, "stock.depot"],
}

# Each measure's fact, function and input.
MEASURES = {
    "revenue": ("sales", "sum", "revenue"),
    "units": ("sales", "sum", "units"),
    "returned": ("sales", "sum", "returned"),
    "lines": ("sales", "count", "id"),
    "large_lines": ("sales", "count", "large"),
    "priced": ("sales", "count", "price"),
    "buyers": ("sales", "distinct", "customer_id"),
    "pairs": ("sales", "distinct", "pair"),
    "cheapest": ("sales", "min", "price"),
    "dearest": ("sales", "max", "price"),
    "mean_price": ("sales", "avg", "price"),
    "unit_price": ("sales", "weighted_avg", "weighted"),
    "median_price": ("sales", "median", "price"),
    "high_price": ("sales", "percentile", "price"),
    "usual_quantity": ("sales", "mode", "units"),
    "price_spread": ("sales", "stddev", "price"),
    "quantity_variance": ("sales", "var_pop", "units"),
    "refunded": ("refunds", "sum", "amount"),
    "refund_count": ("refunds", "count", "id"),
    "budget": ("plans", "sum", "amount"),
    "received": ("stock", "sum", "received"),
    "closing": ("stock", "sum", "level"),
    "opening": ("stock", "sum", "level"),
    "mean_stock": ("stock", "sum", "level"),
    "on_hand": ("stock", "sum", "level"),
}
BALANCES = {"closing": "last", "opening": "first", "mean_stock": "average", "on_hand": "last_known"}


@cache
def role_of(level):
    return level.partition(".")[0]


@cache
def name_of(level):
    return level.partition(".")[2]


@cache
def path_of(*levels):
    """The levels, each after its ancestors, and each once."""
    found = []
    for level in levels:
        above = next((path[: path.index(level)] for path in HIERARCHIES if level in path), [])
        found += [one for one in (*above, level) if one not in found]
    return tuple(found)
