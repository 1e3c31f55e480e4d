"""A classifier made of association rules (CBA: Liu, Hsu and Ma, 1998).

Numbers are cut into bands, and the rules that imply a class are mined and ranked by confidence. In
that order a rule is kept if, among the rows that those before it leave, it is right more often than
chance would make it.
"""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from starlode import mining
from starlode.mining.observing.values import Array
from starlode.mining.predicting.fitting import round_between
from starlode.mining.predicting.model import Inputs, Rule, Test

_BANDS = 3
_MOST_FEATURES = 20  # the best by themselves; the rules number their power of `depth`
_MOST_RULES = 2_000
_LEAST_SUPPORT = 0.01


def fit_associations(inputs: Inputs, outcome: Array, depth: int, seed: int) -> list[Rule]:
    classes = outcome.argmax(axis=1)
    features = [_tests(inputs, name, classes, seed) for name in inputs.inputs]
    features.sort(key=lambda tests: -sum(_purity(outcome[inputs.meets([test])]) for test in tests))
    tests = [test for own in features[:_MOST_FEATURES] for test in own]
    met = [inputs.meets([test]) for test in tests]

    rules, left = [], np.ones(len(inputs), bool)
    remaining, least_z = outcome.sum(axis=0), 1.2 * np.sqrt(np.log(len(inputs)))
    for items, implied in _mine(met, classes, depth):
        covered = np.logical_and.reduce([left, *(met[item] for item in items)])
        counts = np.bincount(classes[covered], minlength=outcome.shape[1])
        share = remaining[implied] / remaining.sum() if counts.any() and counts.argmax() == implied else 1
        if counts[implied] - counts.sum() * share > least_z * np.sqrt(counts.sum() * share * (1 - share)):
            rules.append(
                Rule(
                    tests=tuple(tests[item] for item in items),
                    outcome=tuple((counts / counts.sum()).tolist()),
                )
            )
            left, remaining = left & ~covered, remaining - counts
    return [
        *rules,
        Rule(tests=(), outcome=tuple((outcome[left] if left.any() else outcome).mean(axis=0).tolist())),
    ]


def _tests(inputs: Inputs, name: str, classes: Array, seed: int) -> list[Test]:
    """A level's members, or the bands of a number that best part the classes."""
    from sklearn.tree import DecisionTreeClassifier

    if inputs.inputs[name].fill is None:
        return [Test(feature=name, member=member) for own, member in inputs.variables() if own == name]
    distinct, ranks = np.unique(inputs.value(name), return_inverse=True)
    tree = DecisionTreeClassifier(max_leaf_nodes=_BANDS, min_samples_leaf=0.05, random_state=seed)
    nodes = tree.fit(ranks[:, None], classes).tree_
    cuts = sorted(int(rank) for rank in nodes.threshold[nodes.children_left >= 0])
    edges = [None, *(round_between(distinct[cut], distinct[cut + 1]) for cut in cuts), None]
    return [Test(feature=name, above=low, at_most=high) for low, high in pairwise(edges)]


def _purity(outcome: Array) -> float:
    counts = outcome.sum(axis=0)
    return float(counts @ counts / max(counts.sum(), 1))


def _mine(met: list[Array], classes: Array, depth: int) -> list[tuple[list[int], int]]:
    """The rules as (tests, class), most confident first, and of those the rarer classes' first."""
    useful = [place for place, rows in enumerate(met) if not rows.all()]
    holders = [np.flatnonzero(met[place]) for place in useful]
    items = np.repeat(np.array(useful, np.int64), [len(rows) for rows in holders])
    lines = pa.table(
        {
            "row": np.concatenate([*holders, np.arange(len(classes))]),
            "item": np.concatenate([items, len(met) + classes]),
        }
    )
    found = mining.rules(
        lines,
        basket="row",
        item="item",
        consequent=(len(met) + np.unique(classes)).tolist(),
        min_count=max(2, int(len(classes) * _LEAST_SUPPORT)),
        max_size=depth + 1,
        prune_redundant=True,
    ).to_arrow()
    best = found.sort_by([("confidence", "descending"), ("count", "descending")])[:_MOST_RULES].to_pylist()
    best.sort(key=lambda rule: (-rule["confidence"], -rule["lift"], -rule["count"], len(rule["antecedent"])))
    return [(sorted(map(int, rule["antecedent"])), int(rule["consequent"][0]) - len(met)) for rule in best]
