"""Classroom examples, and counts on public data on which independent miners agree."""

import csv
import json
from functools import cache

import pyarrow as pa
import pytest

from starlode import mining
from tests.mining.oracles import as_counts, as_rules


@cache
def lines_in(path):
    baskets = [line.split() for line in path.read_text().splitlines()]
    numbers = [number for number, basket in enumerate(baskets) for _ in basket]
    return pa.table({"basket": numbers, "item": [item for basket in baskets for item in basket]})


def count_patterns(shared, case):
    kind, options = case["kind"], {"item": "item", "min_count": int(case["min_count"])}
    if kind == "sequential":
        lines = lines_in(shared / "data" / "sequences" / f"{case['dataset']}.txt")
        return len(mining.sequences(lines, entity="basket", **options).to_arrow())
    lines = lines_in(shared / "data" / "baskets" / f"{case['dataset']}.dat")
    if kind.startswith("rules"):
        options |= {"min_confidence": case["min_confidence"], "max_consequent": 99 if "any" in kind else 1}
        return len(mining.rules(lines, basket="basket", **options).to_arrow())
    options |= {"closed": kind == "closed", "maximal": kind == "maximal"}
    return len(mining.itemsets(lines, basket="basket", **options).to_arrow())


@pytest.mark.parametrize(
    "kind", ["frequent", "closed", "maximal", "rules_single_consequent", "rules_any_consequent", "sequential"]
)
def test_the_number_of_patterns_is_the_agreed_one(shared, kind):
    with (shared / "cases" / "pattern_counts.csv").open() as file:
        cases = [case for case in csv.DictReader(file) if case["kind"] == kind]
    assert cases
    assert [count_patterns(shared, case) for case in cases] == [int(case["count"]) for case in cases]


def test_apriori_gives_the_same_itemsets_and_rules_on_groceries(shared):
    options = {"basket": "basket", "item": "item", "min_count": 10}
    lines = lines_in(shared / "data" / "baskets" / "groceries.dat")
    for mine, read in ((mining.itemsets, as_counts), (mining.rules, as_rules)):
        assert read(mine(lines, method="apriori", **options)) == read(mine(lines, **options))


@pytest.mark.parametrize("method", ["memory", "apriori"])
@pytest.mark.parametrize("number", range(4))
def test_textbook_examples(shared, number, method):
    case = json.loads((shared / "cases" / "textbook.json").read_text())[number]
    is_whole = "these are all" in case["note"]
    data = case["baskets"]
    if "columns" in case:
        data = pa.Table.from_pylist([dict(zip(case["columns"], row, strict=True)) for row in data])

    def values(items):
        return frozenset(item.rpartition("=")[2] for item in items)

    threshold = {"min_support": "50%"} if is_whole else {"min_count": 1}
    counts = {
        values(items): n for items, n in as_counts(mining.itemsets(data, method=method, **threshold)).items()
    }
    expected = {frozenset(row["items"]): row["count"] for row in case["counts"]}
    assert counts == expected if is_whole else counts.items() >= expected.items()

    found = as_rules(mining.rules(data, method=method, min_confidence=0.5 * is_whole, **threshold))
    rules = {
        (values(left), values(right)): (round(row["support"], 4), round(row["confidence"], 4))
        for (left, right), row in found.items()
    }
    expected = {
        (frozenset(row["antecedent"]), frozenset(row["consequent"])): (row["support"], row["confidence"])
        for row in case["rules"]
    }
    assert rules == expected if is_whole else rules.items() >= expected.items()
