"""Every miner against brute force."""

import random
from math import comb

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from starlode import mining
from starlode.mining.frequent.market import Market
from starlode.mining.holders import find_holders
from starlode.mining.inputs.codes import encode
from starlode.mining.lists import Lists, starts_of
from starlode.mining.ranking import largest_first
from tests.mining import oracles
from tests.mining.oracles import as_counts, as_rules, as_sequences, lines_of

KINDS = ["frequent", "closed", "maximal"]
LINES = {"basket": "basket", "item": "item"}

some_baskets = st.lists(st.lists(st.sampled_from("abcdefg"), max_size=8), min_size=1, max_size=14).filter(any)


@st.composite
def limits(draw, baskets, least_size=1):
    items = draw(st.permutations(sorted(set().union(*baskets))))
    required, excluded = draw(st.sampled_from([0, 0, 0, 1, 2])), draw(st.sampled_from([0, 0, 1]))
    min_size = draw(st.integers(least_size, 3))
    return {
        "min_count": draw(st.integers(1, 4)),
        "min_size": min_size,
        "max_size": draw(st.none() | st.integers(min_size, 5)),
        "require": items[:required],
        "exclude": items[required : required + excluded],
    }


def mine(baskets, kind, **options):
    return mining.itemsets(
        lines_of(baskets), **LINES, closed=kind == "closed", maximal=kind == "maximal", **options
    )


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=120)
@given(baskets=some_baskets, data=st.data())
def test_itemsets_are_those_of_brute_force(kind, baskets, data):
    options = data.draw(limits(baskets))
    result = mine(baskets, kind, **options)
    assert as_counts(result) == oracles.itemsets(baskets, kind=kind, **options)
    rows = result.to_arrow().to_pylist()
    assert all(
        row["items"] == sorted(row["items"]) and row["support"] == row["count"] / len(baskets) for row in rows
    )
    assert [row["count"] for row in rows] == sorted((row["count"] for row in rows), reverse=True)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=8)
@given(baskets=some_baskets, data=st.data())
def test_apriori_finds_the_same_itemsets(kind, baskets, data):
    options = data.draw(limits(baskets))
    assert as_counts(mine(baskets, kind, method="apriori", **options)) == oracles.itemsets(
        baskets, kind=kind, **options
    )


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=50)
@given(baskets=some_baskets, top=st.integers(1, 40), data=st.data())
def test_the_top_itemsets_are_the_most_frequent(kind, baskets, top, data):
    options = data.draw(limits(baskets))
    every = oracles.itemsets(baskets, kind=kind, **options)
    found = as_counts(mine(baskets, kind, top=top, **options))
    assert found.items() <= every.items()
    assert list(found.values()) == sorted(every.values(), reverse=True)[:top]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("items", "size", "min_count"), [(12, 9, 40), (90, 7, 3), (3000, 6, 2)])
def test_many_baskets_dense_or_sparse(kind, items, size, min_count):
    """Enough baskets for several words, tasks and both ways of counting, and items that get no bitmap."""
    chance = random.Random(items)
    weights = [1 / (1 + rank) for rank in range(items)]
    baskets = [chance.choices(range(items), weights, k=chance.randint(1, size)) for _ in range(2500)]
    counts = {key: count for key, count in oracles.count_all(baskets).items() if count >= min_count}
    covered = {
        itemset - {item}
        for itemset, count in counts.items()
        for item in itemset
        if kind == "maximal" or (kind == "closed" and counts.get(itemset - {item}) == count)
    }
    expected = {itemset: count for itemset, count in counts.items() if itemset not in covered}
    assert as_counts(mine(baskets, kind, min_count=min_count)) == expected


@settings(max_examples=250)
@given(baskets=some_baskets, data=st.data())
def test_rules_are_those_of_brute_force(baskets, data):
    side = st.just([]) | st.lists(st.sampled_from(sorted(set().union(*baskets))), max_size=3)
    options = data.draw(limits(baskets, 2)) | {
        "min_confidence": data.draw(st.sampled_from([0, 0.4, 0.5, 0.75, 1])),
        "min_lift": data.draw(st.sampled_from([0, 0, 1, 1.2])),
        "max_consequent": data.draw(st.sampled_from([1, 2, 9])),
        "antecedent": data.draw(side),
        "consequent": data.draw(side),
        "prune_redundant": data.draw(st.booleans()),
    }
    found, expected = (
        as_rules(mining.rules(lines_of(baskets), **LINES, **options)),
        oracles.rules(baskets, **options),
    )
    assert found.keys() == expected.keys()
    total = len(baskets)
    for key, (both, left, right) in expected.items():
        assert {name: found[key][name] for name in list(found[key])[2:-1]} == pytest.approx(
            {
                "count": both,
                "support": both / total,
                "confidence": both / left,
                "lift": both / left / (right / total),
                "leverage": both / total - left / total * right / total,
                "conviction": (1 - right / total) / (1 - both / left) if both < left else None,
                "kulczynski": (both / left + both / right) / 2,
                "imbalance": abs(left - right) / (left + right - both),
            }
        )
    lifts = [row["lift"] for row in found.values()]
    assert lifts == sorted(lifts, reverse=True)


@settings(max_examples=40)
@given(baskets=some_baskets, top=st.integers(1, 30))
def test_without_a_threshold_rules_are_the_most_frequent(baskets, top):
    every = oracles.rules(baskets, 1, 0.5)
    found = as_rules(mining.rules(lines_of(baskets), **LINES, top=top))
    assert found.keys() <= every.keys()
    most = sorted((counts[0] for counts in every.values()), reverse=True)[:top]
    assert sorted((row["count"] for row in found.values()), reverse=True) == most


def test_p_values_are_fishers_times_the_number_of_possible_rules():
    chance = random.Random(1)
    baskets = [[item for item in "abcde" if chance.random() < 0.3] for _ in range(400)]
    baskets += [["a", "b"]] * 45 + [["c", "d", "e"]] * 25
    total, expected = len(baskets), oracles.rules(baskets, 5, 0, max_consequent=2)
    found = as_rules(
        mining.rules(lines_of(baskets), **LINES, min_count=5, min_confidence=0, max_consequent=2)
    )
    for (left, right), (both, lefts, rights) in expected.items():
        ways = sum(
            comb(lefts, k) * comb(total - lefts, rights - k) for k in range(both, min(lefts, rights) + 1)
        )
        size = len(left | right)
        tests = comb(5, size) * (size + (comb(size, 2) if size > 2 else 0)) * 2 ** (size - 1)
        assert found[left, right]["p_value"] == pytest.approx(
            min(1, tests * ways / comb(total, rights)), rel=1e-6
        )
    assert 0 < sum(row["p_value"] < 1 for row in found.values()) < len(found)


@settings(max_examples=30)
@given(seed=st.integers(0, 1000), spread=st.sampled_from([1e-15, 1e-9, 1, 1e9]))
def test_ranking_is_a_stable_sort(seed, spread):
    chance = np.random.default_rng(seed)
    values = chance.choice([*(1 + spread * chance.normal(size=500)), 0.0, -0.0, np.inf], 3000)
    assert largest_first(values).tolist() == sorted(range(3000), key=lambda place: -values[place])


def some_histories(most_an_event):
    event = st.lists(st.sampled_from("abc"), min_size=1, max_size=most_an_event)
    history = st.dictionaries(st.integers(0, 9), event, min_size=1, max_size=9 // most_an_event + 1)
    return st.lists(history, min_size=1, max_size=5)


def events_of(histories, chance):
    rows = [
        {"who": who, "time": time, "item": item}
        for who, history in enumerate(histories)
        for time, items in history.items()
        for item in items
    ]
    chance.shuffle(rows)
    return pa.Table.from_pylist(rows)


time_limits = st.just({}) | st.fixed_dictionaries(
    {},
    optional={
        "min_gap": st.integers(0, 2),
        "max_gap": st.integers(2, 4),
        "max_span": st.integers(2, 6),
        "max_size": st.integers(1, 4),
    },
)
EVENTS = {"entity": "who", "item": "item", "time": "time"}


@settings(max_examples=200)
@given(some_histories(1) | some_histories(3), st.integers(1, 3), time_limits, st.randoms())
def test_sequences_are_those_of_brute_force(histories, min_count, limits, chance):
    found = as_sequences(
        mining.sequences(events_of(histories, chance), **EVENTS, min_count=min_count, **limits)
    )
    assert found == oracles.sequences(histories, min_count, **limits)
    assert list(found.values()) == sorted(found.values(), reverse=True)


@settings(max_examples=60)
@given(some_histories(3), st.integers(1, 2), time_limits, st.sampled_from([0, 0.5, 1]), st.randoms())
def test_sequential_rules_are_those_of_brute_force(histories, min_count, limits, confidence, chance):
    counts = oracles.sequences(histories, min_count, **limits)
    expected = {
        pattern: (
            count,
            count / counts[pattern[:-1]],
            count * len(histories) / (counts[pattern[:-1]] * counts[pattern[-1:]]),
        )
        for pattern, count in counts.items()
        if len(pattern) > 1 and count / counts[pattern[:-1]] >= confidence
    }
    result = mining.sequences(
        events_of(histories, chance), **EVENTS, min_count=min_count, min_confidence=confidence, **limits
    )
    assert expected == {
        (*map(tuple, row["antecedent"]), tuple(row["consequent"])): (
            row["count"],
            row["confidence"],
            row["lift"],
        )
        for row in result.to_arrow().to_pylist()
    }


@settings(max_examples=60)
@given(
    st.lists(st.none() | st.text("ab ", max_size=20)) | st.lists(st.none() | st.integers(-(2**63), 2**63 - 1))
)
def test_values_are_numbered_in_order_of_first_appearance(values):
    known = list(dict.fromkeys(value for value in values if value is not None and str(value).strip()))
    column = pa.array(values)
    codes = encode(pa.chunked_array([column[:2], column[2:]]), "column")
    assert codes.rows.tolist() == [known.index(value) if value in known else -1 for value in values]
    assert codes.firsts.tolist() == [values.index(value) for value in known]


@pytest.mark.parametrize("in_order", [True, False])
def test_enough_lines_for_every_stage_to_use_threads(in_order):
    chance = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"basket": chance.integers(90_000, size=600_000), "item": chance.zipf(1.5, 600_000) % 500}
    )
    frame = (frame.sort_values("basket") if in_order else frame).astype({"basket": str})
    held = frame.drop_duplicates()
    pairs = held.merge(held, on="basket").query("item_x <= item_y").value_counts(["item_x", "item_y"])
    for min_count in (50, 15_000):  # sparse, then dense
        expected = {frozenset(items): count for items, count in pairs[pairs >= min_count].items()}
        assert as_counts(mining.itemsets(frame, **LINES, min_count=min_count, max_size=2)) == expected


@settings(max_examples=25)
@given(some_baskets, st.randoms())
def test_the_baskets_that_hold_an_itemset(baskets, chance):
    baskets = [*baskets] * 9
    held = Market.read(lines_of(baskets), "basket", "item", (), (), "memory").baskets
    names = held.catalogue.names.to_pylist()
    itemsets = [chance.sample(range(len(names)), chance.randint(1, min(3, len(names)))) for _ in range(9)]
    holders = find_holders(held, Lists(starts_of(np.array([*map(len, itemsets)])), np.concatenate(itemsets)))
    for row, itemset in enumerate(itemsets):
        expected = [n for n, basket in enumerate(baskets) if all(names[item] in basket for item in itemset)]
        assert holders.at(row).tolist() == expected
