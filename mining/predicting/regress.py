"""`regress`: a readable model that predicts a number."""

from typing import Any

from starlode.mining.analysis import Analysis
from starlode.mining.inputs.table import Names
from starlode.mining.observing.space import Slice, texts
from starlode.mining.predicting.learn import Path, Task, learn, score


def regress(
    data: Any,
    /,
    *features: str,
    target: str | None = None,
    by: Names = (),
    where: Names = (),
    method: str | None = None,
    depth: int | None = None,
    seed: int = 0,
    model: Path | None = None,
    save_model: Path | None = None,
    show: str | None = None,
) -> Analysis:
    """A linear model or a tree that predicts the number `target`.

    Args:
        data: As for `profile`, like `features`, `by` and `where`.
        target: A column, level or formula. Rows in which it is empty are scored, but not learnt from.
        method: `linear`, least squares, or `tree`.
        depth: The most tests in a rule.
        model: A file of `save_model`, with which to score the rows in place of learning.
        save_model: Where to write the model, as JSON.
        show: `terms` of a linear model, `rules` or `tree` of a tree, `quality` or `predictions`.
    """
    task = Task(
        "regress", texts(features), target, texts(by), Slice.of(where), method, depth, seed, save_model, show
    )
    return score(data, task, model) if model else learn(data, task)
