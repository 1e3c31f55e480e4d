"""The quick reader of formulas agrees with the full one, or leaves the text to it."""

import random

import pytest

from starlode.warehouse.star.parse_formula import parse_formula
from starlode.warehouse.star.simple_formula import simple_formula

MEASURES = ("revenue", "Cost", "units_2")
CALLS = ("ytd({})", "GROWTH({}, year)", "previous({}, ship_date.month, 2)", "rolling({},3,week)", "({})")
CALLS += ("share({}, date)", "rank({}, product.category)", "ntile({}, 4)")


def random_formula(rng, depth):
    if not depth:
        return rng.choice([*MEASURES, *MEASURES, "100", "1.50"])
    if rng.random() < 0.4:
        return rng.choice(CALLS).format(random_formula(rng, depth - 1))
    operator = rng.choice(["+", " - ", "*", " / "])
    return operator.join(random_formula(rng, rng.randrange(depth)) for _ in range(2))


def test_it_reads_arithmetic_and_calls_as_the_full_parser_does():
    rng = random.Random(0)
    formulas = [random_formula(rng, 3) for _ in range(200)]
    for text in (*formulas, "revenue>=20", "share(Cost) < 0.5", "revenue / Cost > 1"):
        assert simple_formula(text, MEASURES.__contains__) == parse_formula(text), text


@pytest.mark.parametrize(
    "text",
    [
        *("revenue--Cost", "revenue**2", "revenue // 2", "1_0 * revenue", "0x10", "1or revenue", "007"),
        *("null", "True", "abs(revenue)", "ytd()", "growth(revenue)", "growth(revenue, unit=year)"),
        *("1 < revenue < 2", "revenue == 1", "revenue, Cost", "sum(revenue per date)", "recency(revenue)"),
    ],
)
def test_all_else_is_left_to_the_full_parser(text):
    assert simple_formula(text, MEASURES.__contains__) is None
