"""Trees and least squares: fitted by scikit-learn, and turned into data.

An outcome has a row for each row: a 1 under its class, or its number.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from starlode.mining.observing.values import Array
from starlode.mining.predicting.model import Inputs, Rule, Term, Test

_LEAST_LEAF = 0.002  # of the rows


def fit_tree(inputs: Inputs, outcome: Array, depth: int, seed: int) -> list[Rule]:
    """A rule for each leaf, whose tests are its path. Splits that chance would match are pruned."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    variables, count = inputs.variables(), len(inputs)
    is_number = outcome.shape[1] == 1
    target = outcome[:, 0] if is_number else outcome.argmax(axis=1)
    if not is_number:
        shares = outcome.mean(axis=0)
        noise = 2 * (1 - shares @ shares) / max(np.count_nonzero(shares) - 1, 1)
    else:
        noise = target.var()
    kind = DecisionTreeRegressor if is_number else DecisionTreeClassifier
    tree = kind(
        max_depth=depth,
        min_samples_leaf=max(2, int(count * _LEAST_LEAF)),
        ccp_alpha=noise * math.log(count) / count,
        random_state=seed,
    )
    # scikit-learn compares in single precision, which the centring makes enough for any column.
    centres = [inputs.inputs[name].fill or 0 for name, _ in variables]
    matrix = np.empty((count, len(variables)), np.float32, order="F")
    for place, variable in enumerate(variables):
        matrix[:, place] = inputs.value(*variable) - centres[place]
    nodes = tree.fit(matrix, target).tree_

    def leaves(node: int, rows: Array, tests: tuple[Test, ...]) -> Iterator[Rule]:
        if nodes.children_left[node] < 0:
            yield Rule(tests=tests, outcome=tuple(outcome[rows].mean(axis=0).tolist()))
            return
        name, member = variables[nodes.feature[node]]
        is_left = matrix[rows, nodes.feature[node]] <= nodes.threshold[node]
        if member is None:
            values = inputs.value(name)[rows]
            limit = round_between(values[is_left].max(), values[~is_left].min())
            left, right = Test(feature=name, at_most=limit), Test(feature=name, above=limit)
        else:
            left, right = (Test(feature=name, member=member, negated=negated) for negated in (True, False))
        yield from leaves(nodes.children_left[node], rows[is_left], (*tests, left))
        yield from leaves(nodes.children_right[node], rows[~is_left], (*tests, right))

    return list(leaves(0, np.arange(count), ()))


def round_between(low: Any, high: Any) -> float:
    """The shortest number near the middle that has `low` at or below it, and `high` above."""
    low, high = float(low), float(high)
    if high - low == 1 and low.is_integer():
        return float(low)
    middle = (low + high) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((x for x in rounded if low <= x < high and abs(x - middle) <= (high - low) / 4), float(low))


def fit_line(inputs: Inputs, outcome: Array) -> tuple[list[Term], float]:
    """The terms and the intercept. A level's most common member is the base that the others differ from."""
    from sklearn.linear_model import LinearRegression

    every = inputs.variables()
    variables = [
        (name, member)
        for n, (name, member) in enumerate(every)
        if member is None or (n and every[n - 1][0] == name)
    ]
    matrix = np.empty((len(inputs), len(variables)), order="F")
    for place, variable in enumerate(variables):
        matrix[:, place] = inputs.value(*variable)
    # Unscaled, a column of small numbers beside one of large ones would pass for empty.
    scales = matrix.std(axis=0)
    scales[scales == 0] = 1
    matrix /= scales
    line = LinearRegression(copy_X=False).fit(matrix, outcome[:, 0])
    coefficients = (line.coef_ / scales).tolist()
    terms = [
        Term(feature=n, member=m, coefficient=c) for (n, m), c in zip(variables, coefficients, strict=True)
    ]
    return terms, float(line.intercept_)
