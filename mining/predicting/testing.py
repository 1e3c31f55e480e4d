"""A model's quality on rows that it was not fitted to, beside a baseline that knows no feature."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from starlode.mining.observing.values import Array
from starlode.mining.predicting.model import Inputs, Model, predict

FOLDS = 5
MOST_ROWS_FOLDED = 20_000  # with more, holding out one fold measures closely enough

_LEAST_Z = 3


@dataclass(frozen=True)
class HeldOut:
    """For each row that was held out: the truth, the model's outcome and the baseline's."""

    truth: Array
    model: Array
    baseline: Array

    def metrics(self) -> list[tuple[str, float, float]]:
        scores = [
            (_of_numbers if self.truth.shape[1] == 1 else _of_classes)(self.truth, x)
            for x in (self.model, self.baseline)
        ]
        return [(name, scores[0][name], scores[1][name]) for name in scores[0]]

    def finds_a_pattern(self) -> bool:
        """Whether the model strays from the baseline towards the truth more than by chance.

        Unlike accuracy, this also credits rules that only raise the odds of a rare class.
        """
        agreement = ((self.model - self.baseline) * (self.truth - self.baseline)).sum(axis=1)
        return bool(agreement.sum() > _LEAST_Z * agreement.std() * math.sqrt(len(agreement)))


def folds(classes: Array, seed: int) -> Array:
    """Rows are shuffled and dealt class by class, so each fold has its share of every class."""
    order = np.random.default_rng(seed).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    fold_of = np.empty(len(order), np.int8)
    fold_of[order] = np.arange(len(order)) % FOLDS
    return fold_of


def hold_out(fit: Callable[[Inputs, Array], Model], inputs: Inputs, outcome: Array, seed: int) -> HeldOut:
    fold_of = folds(outcome.argmax(axis=1), seed)
    parts = []
    for fold in range(FOLDS if len(inputs) <= MOST_ROWS_FOLDED else 1):
        held, known = np.flatnonzero(fold_of == fold), np.flatnonzero(fold_of != fold)
        model = fit(inputs.subset(known), outcome[known])
        baseline = np.tile(outcome[known].mean(axis=0), (len(held), 1))
        parts.append((outcome[held], predict(model, inputs.subset(held)), baseline))
    return HeldOut(*map(np.concatenate, zip(*parts, strict=True)))


def _of_classes(truth: Array, shares: Array) -> dict[str, float]:
    classes = truth.argmax(axis=1)
    is_right, sizes = shares.argmax(axis=1) == classes, np.bincount(classes)
    return {
        "accuracy": float(is_right.mean()),
        "balanced_accuracy": float((np.bincount(classes, is_right)[sizes > 0] / sizes[sizes > 0]).mean()),
        "brier_score": float(((shares - truth) ** 2).sum(axis=1).mean()),
    }


def _of_numbers(truth: Array, predicted: Array) -> dict[str, float]:
    squared = float(((predicted - truth) ** 2).mean())
    return {
        "r_squared": 1 - squared / float(truth.var()) if truth.var() else math.nan,
        "rmse": math.sqrt(squared),
        "mae": float(abs(predicted - truth).mean()),
    }
