"""`classify`: readable rules that predict a class."""

from typing import Any

from starlode.mining.analysis import Analysis
from starlode.mining.inputs.table import Names
from starlode.mining.observing.space import Slice, texts
from starlode.mining.predicting.learn import Path, Task, learn, score


def classify(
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
    """Rules that predict the class `target`, with their support and confidence.

    Args:
        data: As for `profile`, like `features`, `by` and `where`.
        target: A column, level or formula. Rows in which it is empty are scored, but not learnt from.
        method: `tree`, a decision tree, or `rules`, an ordered list of association rules.
        depth: The most tests in a rule.
        model: A file of `save_model`, with which to score the rows in place of learning.
        save_model: Where to write the model, as JSON.
        show: `rules`, `tree`, `quality` or `predictions`.
    """
    task = Task(
        "classify", texts(features), target, texts(by), Slice.of(where), method, depth, seed, save_model, show
    )
    return score(data, task, model) if model else learn(data, task)
