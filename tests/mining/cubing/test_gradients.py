"""Gradients: against every pair of cells compared one by one, and as users ask for them."""

import random
from fractions import Fraction
from itertools import pairwise, permutations

import pyarrow as pa
import pytest

from starlode import mining
from starlode.warehouse.errors import UsageError
from tests.mining.cubing.oracle import cube, random_dimensions, random_table

SHOPS = pa.table(
    {
        "town": ["Ayr", "Ayr", "Bath", "Bath", "Cork", None],
        "year": [1, 2, 1, 2, 1, 1],
        "price": [10, 30, 10, 11, 0, -5],
    }
)


def pairs_of(result, *columns):
    return [tuple(row[name] for name in columns) for row in result.to_arrow().to_pylist()]


def sharp_pairs(values, ratio):
    """Each as (cell, level, member of the neighbour or nothing for the parent)."""
    for (cell, ours), (other, theirs) in permutations(values.items(), 2):
        gained, lost = cell - other, other - cell
        small, large = sorted(map(abs, (ours, theirs)))
        if len(gained) != 1 or ours == theirs or (ours * theirs > 0 and large < ratio * small):
            continue
        [(level, member)] = gained
        if not lost:
            yield cell, level, ()
        elif [name for name, _ in lost] == [level]:
            [(_, neighbour)] = lost
            if neighbour is not None and (member is None or neighbour < member):
                yield cell, level, (pa.scalar(neighbour).cast(pa.string()).as_py(),)


@pytest.mark.parametrize("seed", range(20))
def test_the_pairs_are_those_that_comparing_all_cells_finds(seed):
    rng = random.Random(seed)
    table, levels = random_table(rng, most_levels=3)
    dimensions, least = random_dimensions(rng, levels), rng.choice([1, 3])
    measure, ratio = rng.choice(["sum(price)", "max(units)", "count(*)"]), rng.choice(["1.5", "2", "3"])
    hierarchy = [chain for chain in dimensions if len(chain) > 1]
    result = mining.gradients(
        table,
        f"{measure} as value",
        by=levels,
        hierarchy=hierarchy,
        min_count=least,
        min_ratio=float(ratio),
        compare="both",
    )
    cells, _ = cube(table, dimensions, [measure], f"count(*) >= {least} and {measure} is not null")
    values = {cell: Fraction(value) for cell, (_, value) in cells.items()}
    finer = dict(pair for chain in dimensions for pair in pairwise(chain))
    expected = {
        (cell, level, neighbour)
        for cell, level, neighbour in sharp_pairs(values, Fraction(ratio))
        if finer.get(level) not in dict(cell)
    }
    found, sharpness = [], []
    for row in result.to_arrow().to_pylist():
        cell = frozenset((level, row[level]) for level in levels if level not in row["rolled_up"].split(", "))
        neighbour = () if row["relation"] == "parent" else (row["neighbour"],)
        found.append((cell, row["differs_in"], neighbour))
        ours, theirs = Fraction(row["value"]), Fraction(row["neighbour_value"])
        assert (row["count"], ours) == (cells[cell][0], values[cell])
        assert row["change"] == (pytest.approx((ours - theirs) / abs(theirs)) if theirs else None)
        sharpness.append(float(abs(ours - theirs) / max(abs(ours), abs(theirs))))
    assert len(found) == len(expected) and set(found) == expected
    assert sharpness == pytest.approx(sorted(sharpness, reverse=True))


def test_a_later_member_is_compared_with_an_earlier_one():
    result = mining.gradients(SHOPS, "price", by=["town", "year"], where="town=Ayr", min_count=1)
    assert pairs_of(
        result, "town", "year", "price", "neighbour", "neighbour_price", "change", "rolled_up"
    ) == [
        ("Ayr", 2, 30, "1", 10, 2.0, ""),
        (None, 2, 30, "1", 10, 2.0, "town"),
    ]


@pytest.mark.parametrize(
    ("measure", "relations"), [("price", {"sibling"}), ("avg(price)", {"sibling", "parent"})]
)
def test_by_default_a_sum_is_not_compared_with_the_total_that_holds_it(measure, relations):
    result = mining.gradients(SHOPS, measure, by="town")
    assert set(result.to_arrow()["relation"].to_pylist()) == relations
    assert "1% of the facts" in result.notes[0]


def test_the_ratio_is_inclusive_although_doubles_round():
    table = pa.table({"kind": ["a", "b"], "rate": [0.1, 0.3]})
    assert len(mining.gradients(table, "rate", by="kind", min_ratio=3).rows()) == 1
    assert not mining.gradients(table, "rate", by="kind", min_ratio=3.0001).rows()


def test_the_count_itself_can_be_compared():
    result = mining.gradients(SHOPS, "count", by="year")
    assert pairs_of(result, "year", "count", "neighbour_count") == [(2, 2, 4)]


def test_the_top_pairs_are_found_among_billions_and_all_of_them_are_refused():
    table = pa.table({"shop": range(100_000), "sales": range(1, 100_001)})
    top = mining.gradients(table, "sales", by="shop", min_count=1, top=2)
    assert pairs_of(top, "sales", "neighbour_sales") == [(100_000, 1), (99_999, 1)]
    with pytest.raises(UsageError, match=r"(?s)2,500,000,000 pairs.*--top"):
        mining.gradients(table, "sales", by="shop", min_count=1)


@pytest.mark.parametrize(
    ("measure", "options", "message"),
    [
        ("price", {"min_ratio": 1}, "--min-ratio: 1 is not a number above 1"),
        ("price", {"min_ratio": float("nan")}, "not a number above 1"),
        ("price", {"compare": "siblings"}, "Did you mean 'sibling'"),
        ("max(town)", {}, "is not a number"),
        ("price as change", {}, "Two columns would be called 'change'"),
        (["price", "year"], {}, "one measure"),
    ],
)
def test_a_wrong_call_is_explained(measure, options, message):
    with pytest.raises(UsageError, match=message):
        mining.gradients(SHOPS, measure, by="year", **options)
