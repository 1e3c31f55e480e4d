"""`classify` and `regress`: readable models that predict a class or a number."""

from typing import Any, TypedDict, Unpack

from starlode.mining.analysis import Analysis
from starlode.mining.inputs.table import Names, texts
from starlode.mining.observing.space import Slice
from starlode.mining.predicting.learn import Path, Task, learn, score


class Options(TypedDict, total=False):
    target: str | None
    by: Names
    where: Names
    method: str | None
    depth: int | None
    seed: int
    model: Path | None
    save_model: Path | None
    show: str | None


def classify(data: Any, /, *features: str, **options: Unpack[Options]) -> Analysis:
    """Rules that predict the class `target`, with their support and confidence.

    Args:
        data: As for `profile`, like `features`, `by` and `where`.
        target: A column, level or formula. Rows in which it is empty are scored, but not learnt from.
        method: `tree`, a decision tree, or `rules`, an ordered list of association rules.
        depth: The most tests in a rule.
        seed: Decides which rows are held out.
        model: A file of `save_model`, with which to score the rows in place of learning.
        save_model: Where to write the model, as JSON.
        show: `rules`, `tree`, `quality` or `predictions`.
    """
    return _predict("classify", data, features, **options)


def regress(data: Any, /, *features: str, **options: Unpack[Options]) -> Analysis:
    """A linear model or a tree that predicts the number `target`.

    Args:
        data: As for `classify`, like the other arguments not listed here.
        method: `linear`, least squares, or `tree`.
        show: `terms` of a linear model, `rules` or `tree` of a tree, `quality` or `predictions`.
    """
    return _predict("regress", data, features, **options)


def _predict(
    command: str,
    data: Any,
    features: Names,
    by: Names = (),
    where: Names = (),
    model: Path | None = None,
    **more: Any,
) -> Analysis:
    task = Task(command, texts(features), texts(by), Slice.of(where), **more)
    return score(data, task, model) if model else learn(data, task)
