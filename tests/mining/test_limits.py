"""Thresholds that would give too much."""

import random
import re

import pyarrow as pa
import pytest

from starlode import mining
from starlode.mining import footprint
from starlode.warehouse.errors import UsageError


def dense_baskets():
    chance = random.Random(3)
    return [chance.sample(range(24), 16) for _ in range(60)]


@pytest.mark.parametrize(
    ("miner", "options"),
    [
        ("itemsets", {}),
        ("itemsets", {"closed": True}),
        ("itemsets", {"method": "apriori"}),
        ("rules", {"max_consequent": 3}),
        ("sequences", {}),
    ],
)
def test_too_many_results_are_refused_with_a_threshold_that_fits(miner, options):
    def mine(**threshold):
        return getattr(mining, miner)(dense_baskets(), max_results=500, **options, **threshold).rows()

    with pytest.raises(UsageError, match="more than 500") as refusal:
        mine(min_count=1)
    count, share = re.search(r"--min-count (\d+) \(--min-support (\S+)\) fits", refusal.value.hint).groups()
    assert 0 < len(mine(min_count=int(count))) == len(mine(min_support=share)) <= 500


def test_exactly_as_many_results_as_the_limit_are_given():
    assert len(mining.itemsets([list("abcd")], min_count=1, max_results=15).rows()) == 15
    with pytest.raises(UsageError, match="more than 14 itemsets"):
        mining.itemsets([list("abcd")], min_count=1, max_results=14)


def test_one_huge_basket_does_not_run_for_ever():
    baskets = [list(range(3000)), [1, 2], [1, 2]]
    with pytest.raises(UsageError, match=r"--min-count 2 \("):
        mining.itemsets(baskets, min_count=1)
    with pytest.raises(UsageError, match="more than"):
        mining.itemsets(baskets, min_count=1, min_size=2998)  # few, but long
    assert [len(items) for items, *_ in mining.itemsets(baskets, min_count=1, closed=True).rows()] == [
        2,
        3000,
    ]
    assert [count for _, count, _ in mining.itemsets(baskets, top=5).rows()] == [3, 3, 3, 1, 1]
    assert len(mining.itemsets(baskets, min_count=1, max_size=1).rows()) == 3000


def test_with_no_threshold_the_top_hundred_are_given():
    result = mining.itemsets(dense_baskets())
    assert len(result.rows()) == 100
    assert "100 most frequent itemsets" in result.notes[0]


def test_a_top_that_is_out_of_reach_says_where_it_stopped():
    result = mining.rules([list(range(40)), [0, 1], [0, 1]], top=10, max_results=1000)
    assert len(result.rows()) == 2
    assert result.notes[0].startswith("Stopped at a count of 2, short of the top 10")


def test_constraints_on_rules_narrow_the_search_itself():
    baskets = [*dense_baskets(), *[[0, 1, 99]] * 2]
    for constraint in ("antecedent", "consequent", "require"):
        assert mining.rules(baskets, min_count=2, min_confidence=0, max_results=50, **{constraint: 99}).rows()


def test_no_rule_in_random_baskets_is_significant():
    chance = random.Random(5)
    baskets = [[item for item in range(60) if chance.random() < 0.08] for _ in range(2000)]
    options = {"min_count": 3, "min_confidence": 0.3}
    assert len(mining.rules(baskets, **options).rows()) > 1000
    assert not mining.rules(baskets, **options, max_p="5%").rows()
    assert len(mining.rules([*baskets, *[[70, 71]] * 8], **options, max_p="5%").rows()) == 2


def test_under_a_memory_limit_arrow_reserves_nothing_even_if_it_is_loaded(monkeypatch):
    pools = []
    monkeypatch.setattr(footprint, "memory_limit", lambda: 2 * 10**9)
    monkeypatch.setattr(footprint.sys, "platform", "other")  # leaves this process's malloc alone
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # so that it is put back
    monkeypatch.setattr(pa, "set_memory_pool", pools.append)
    footprint.reserve_little()
    assert [pool.backend_name for pool in pools] == ["system"]


def test_long_histories_of_few_items_are_refused_without_a_sweep(monkeypatch):
    chance = random.Random(7)
    lines = [(who, chance.randrange(150), chance.choice("abc")) for who in range(9) for _ in range(40 * who)]
    table = pa.table(list(zip(*lines, strict=True)), ["who", "day", "item"])
    options = {"entity": "who", "time": "day", "item": "item", "min_count": 8, "max_size": 5}
    swept = mining.sequences(table, **options, max_span=1000).rows()  # a limit on time needs the sweep
    monkeypatch.delattr("starlode.mining.sequential.search._search")
    assert mining.sequences(table, **options).rows() == swept
    with pytest.raises(UsageError, match="more than 1,000,000 sequences"):
        mining.sequences(table, **options | {"max_size": None})


def test_a_refusal_of_sequences_tries_only_small_searches():
    chance = random.Random(7)
    histories = [chance.choices("abcd", k=30) for _ in range(20)]
    with pytest.raises(UsageError, match="more than 1,000,000 sequences") as refusal:
        mining.sequences(histories, min_count=2)
    count = int(re.search(r"--min-count (\d+)", refusal.value.hint)[1])
    assert 0 < len(mining.sequences(histories, min_count=count).to_arrow()) <= 20_000
