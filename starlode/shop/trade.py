"""Three years of the shop's customers, orders and stock, drawn from one seeded generator."""

import datetime as dt
import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate, count
from random import Random
from typing import NamedTuple

from starlode.shop.catalogue import CITIES, COST_SHARES, ERRANDS, PRODUCTS, SEGMENTS, STORES, Errand, Product

FIRST_DAY, LAST_DAY = dt.date(2023, 1, 1), dt.date(2025, 12, 31)
DAYS = [FIRST_DAY + dt.timedelta(days) for days in range((LAST_DAY - FIRST_DAY).days + 1)]

_CUSTOMERS = 5000
_ORDERS_A_DAY = 13
_YEARLY_GROWTH = 1.12
_MONTHS = (0.85, 0.8, 0.9, 1, 1.05, 1.1, 1.1, 0.9, 0.95, 1, 1.25, 1.5)
_WEEKDAYS = (0.85, 0.85, 0.9, 0.95, 1.15, 1.45, 0.85)
_CLOSURE = ("Madrid", 2025, 3)  # a store that was shut for a month: something to find


class Line(NamedTuple):
    order_id: int
    line_no: int
    ordered_at: dt.datetime
    shipped_on: dt.date
    customer_id: str | None  # a shopper without an account has none
    store_id: int
    channel: str
    product_id: str
    quantity: int
    price: Decimal
    unit_cost: Decimal


class Address(NamedTuple):
    """A row of the customers' change log."""

    customer_id: str
    country: str
    city: str
    segment: str
    updated_at: dt.date


class Count(NamedTuple):
    counted_on: dt.date
    store_id: int
    product_id: str
    units: int


@dataclass
class Customer:
    addresses: list[Address]  # oldest first
    eagerness: float
    leaves_on: dt.date
    next_errand: str | None = None

    def address_on(self, day: dt.date) -> Address:
        return next(address for address in reversed(self.addresses) if address.updated_at <= day)


def draw_customers(random: Random) -> list[Customer]:
    """Half are there from the start. One in seven moves, and one in four stops coming."""
    customers = []
    for number in range(1, _CUSTOMERS + 1):
        joined = (
            FIRST_DAY - dt.timedelta(random.randrange(1, 700))
            if number <= _CUSTOMERS // 2
            else random.choice(DAYS)
        )
        [segment] = random.choices(list(SEGMENTS), [share for share, _ in SEGMENTS.values()])
        moves = (
            [max(joined, FIRST_DAY) + dt.timedelta(random.randrange(60, 900))]
            if random.random() < 1 / 7
            else []
        )
        addresses: list[Address] = []
        for day in (day for day in (joined, *moves) if day <= LAST_DAY):
            [store] = random.choices(STORES, [store.size for store in STORES])
            cities = [city for city in CITIES[store.country] if not addresses or city != addresses[0].city]
            addresses.append(Address(f"C{number:05}", store.country, random.choice(cities), segment, day))
        stays = random.randrange(90, 900) if random.random() < 1 / 4 else len(DAYS)
        customers.append(
            Customer(addresses, random.lognormvariate(0, 0.6), max(joined, FIRST_DAY) + dt.timedelta(stays))
        )
    return customers


def draw_lines(random: Random, customers: list[Customer]) -> Iterator[Line]:
    order_ids = count(100_001)
    for day in DAYS:
        if day.day == 1:
            active = [c for c in customers if c.addresses[0].updated_at <= day < c.leaves_on]
            eagerness = list(accumulate(customer.eagerness for customer in active))
            appeal = {
                segment: [_appeal(errand, segment, day.month) for errand in ERRANDS] for segment in SEGMENTS
            }
        years = (day - FIRST_DAY).days / 365
        expected = _ORDERS_A_DAY * _YEARLY_GROWTH**years * _MONTHS[day.month - 1] * _WEEKDAYS[day.weekday()]
        orders = max(1, round(random.gauss(expected, math.sqrt(expected) / 2)))
        for minute in sorted(random.randrange(9 * 60, 20 * 60) for _ in range(orders)):
            [customer] = random.choices(active, cum_weights=eagerness)
            address = customer.address_on(day)
            store = random.choice([store for store in STORES if store.country == address.country])
            on_the_web = random.random() < 0.3 + 0.07 * years
            if not on_the_web and (store.name, day.year, day.month) == _CLOSURE:
                continue
            order_id = next(order_ids)
            shipped_on = day + dt.timedelta(random.choice((1, 1, 2, 2, 3, 5)) if on_the_web else 0)
            customer_id = address.customer_id if on_the_web or random.random() > 0.08 else None
            for line_no, product in enumerate(_basket(random, customer, appeal[address.segment]), 1):
                yield Line(
                    order_id,
                    line_no,
                    dt.datetime.combine(day, dt.time(*divmod(minute, 60))),
                    shipped_on,
                    customer_id,
                    store.id,
                    "web" if on_the_web else "store",
                    product.id,
                    _quantity(random, product, address.segment),
                    *_price_and_cost(product, day),
                )


def draw_counts(random: Random) -> Iterator[Count]:
    """Each store's stock at the end of each month, built up ahead of the busy ones."""
    for day in DAYS:
        if (day + dt.timedelta(1)).day == 1:
            for store in STORES:
                for product in PRODUCTS.values():
                    usual = store.size * _MONTHS[day.month % 12] * 300 / math.sqrt(product.cents)
                    yield Count(day, store.id, product.id, max(0, round(random.gauss(usual, usual / 4))))


def _appeal(errand: Errand, segment: str, month: int) -> float:
    season = math.exp(math.cos((month - errand.peak_month) * math.pi / 6)) if errand.peak_month else 1.3
    return errand.weight * season * (3 if PRODUCTS[errand.product].category == SEGMENTS[segment][1] else 1)


def _basket(random: Random, customer: Customer, appeal: list[float]) -> list[Product]:
    errands = random.choices(ERRANDS, appeal, k=random.choice((1, 1, 1, 1, 2)))
    if customer.next_errand and random.random() < 0.5:
        errands[0] = next(errand for errand in ERRANDS if errand.product == customer.next_errand)
    customer.next_errand = errands[0].leads_to
    names = []
    for errand in errands:
        chances = {errand.product: 0.9, **errand.companions}
        names += [name for name, chance in chances.items() if random.random() < chance]
    while not names or random.random() < 0.25:  # bought on a whim
        names.append(random.choice(list(PRODUCTS)))
    return [PRODUCTS[name] for name in dict.fromkeys(names)]


def _quantity(random: Random, product: Product, segment: str) -> int:
    usual = random.choice((1, 1, 1, 2, 2, 3, 4)) if product.cents < 1500 else 1
    return usual * random.randint(1, 4) if segment == "Business" else usual


def _price_and_cost(product: Product, day: dt.date) -> tuple[Decimal, Decimal]:
    """Prices rise each year and costs a little faster. There is a sale in the last week of November."""
    years = day.year - FIRST_DAY.year
    price = round(product.cents * 1.03**years, -1) * (0.8 if day.month == 11 and day.day > 23 else 1)
    cost = product.cents * COST_SHARES[product.category] * 1.045**years
    return Decimal(round(price)).scaleb(-2), Decimal(round(cost)).scaleb(-2)
