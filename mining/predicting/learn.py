"""What `classify` and `regress` share: from rows to a tested model, and from a saved model to scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import msgspec
import numpy as np

from starlode.mining.analysis import Analysis, check_choice, check_seed, listed, number, spoken, tabulate_rows
from starlode.mining.observing.features import Feature, Sample, filling_notes
from starlode.mining.observing.space import Slice, observe, space_of
from starlode.mining.observing.values import Array
from starlode.mining.predicting import layout
from starlode.mining.predicting.fitting import fit_line, fit_tree
from starlode.mining.predicting.leaks import leaks
from starlode.mining.predicting.model import Input, Inputs, Model, Rule, read_model, write_model
from starlode.mining.predicting.testing import HeldOut, hold_out
from starlode.warehouse.connection import reading
from starlode.warehouse.errors import DataError, UsageError
from starlode.warehouse.progress import progress
from starlode.warehouse.results.result import Field, Result
from starlode.warehouse.store.manifest import SavedLevel
from starlode.warehouse.text import counted

Path = str | PathLike[str]

MAX_CLASSES = 100
MAX_DEPTH = 12

_LEAST_ROWS = 10
_LEAST_ROWS_JUDGED = 40  # with fewer, no test could tell a pattern from chance
_DEPTHS = {"tree": 4, "rules": 3}


@dataclass(frozen=True)
class Task:
    command: str  # classify or regress
    features: tuple[str, ...]
    by: tuple[str, ...]
    cut: Slice
    target: str | None = None
    method: str | None = None
    depth: int | None = None
    seed: int = 0
    save_model: Path | None = None
    show: str | None = None

    @property
    def is_class(self) -> bool:
        return self.command == "classify"


def learn(data: Any, task: Task) -> Analysis:
    method = task.method or ("tree" if task.is_class else "linear")
    _check(task, method)
    with reading(), progress("Learning"):
        names = [str(task.target), *task.features]
        rows = observe(space_of(data), names, task.by, task.cut, rest=not task.features, identify=True)
        sample = Sample.of(rows, at_least=_LEAST_ROWS)
        target, *features = sample.features
        if len(features) < len(task.features):
            raise UsageError(f"{target.name} cannot predict itself, and a feature is named once.")
        known = np.flatnonzero(target.is_known)
        classes, outcome = _outcome(target, known, task.is_class, rows.noun)
        sample = sample.using(features)
        leaking = leaks(target, sample.features, known, is_class=task.is_class)
        told = listed([f"{name} {reason}" for name, reason in leaking.items()])
        if leaking and (task.features or len(leaking) == len(sample.features)):
            raise UsageError(f"{told}.", hint="A model would only repeat that. Choose other features.")
        usable = {feature.name: feature for feature in sample.features if feature.name not in leaking}
        inputs = Inputs([_input(feature) for feature in usable.values()], usable, known)
        blank = Model(
            format_version=1,
            target=target.name,
            inputs=tuple(inputs.inputs.values()),
            by=task.by,
            classes=classes,
            rules=(Rule(tests=(), outcome=tuple(outcome.mean(axis=0).tolist())),),
        )

        def fit(some: Inputs, wanted: Array) -> Model:
            return _fit(blank, method, some, wanted, task.depth or _DEPTHS.get(method, 0), task.seed)

        tested = hold_out(fit, inputs, outcome, task.seed)
        notes = [*sample.notes, *([f"Refused as a feature: {told}."] if leaking else [])]
        notes += _gaps(sample, target, list(usable.values()))
        notes.append(_quality(tested, len(known), rows.noun))
        if len(known) < _LEAST_ROWS_JUDGED:
            notes.append(f"With only {counted(len(known), rows.noun)}, the model may well be chance.")
        if len(known) < _LEAST_ROWS_JUDGED or tested.finds_a_pattern():
            model = fit(inputs, outcome)
        else:
            notes.append(
                f"Nothing here predicts {target.name} better than chance, so the model is the baseline."
            )
            model = (
                blank
                if method != "linear"
                else msgspec.structs.replace(blank, rules=(), intercept=float(outcome.mean()))
            )

    if task.save_model:
        write_model(model, task.save_model)
        notes.append(f"Wrote the model to {task.save_model}.")
    format = target.attribute.format
    everyone = Inputs(model.inputs, usable, np.arange(len(sample)))
    parts: dict[str, Callable[[], Result]] = {
        "terms": lambda: layout.terms_table(model, inputs, format),
        "rules": lambda: layout.rules_table(model, inputs, outcome, format),
        "tree": lambda: layout.tree_table(model, inputs, outcome, format),
        "quality": lambda: tabulate_rows(
            [Field("metric"), number("model"), number("baseline")], tested.metrics()
        ),
        "predictions": lambda: layout.predictions_table(model, sample, everyone, format),
    }
    parts = {name: parts[name] for name in _parts(method)}
    level = _level(sample, model)
    return Analysis(
        task.command,
        parts,
        task.show,
        notes,
        kept="predictions",
        subject=target.name,
        level=level,
        features=list(usable),
    )


def score(data: Any, task: Task, path: Path) -> Analysis:
    """The rows' own --by, if they have one, replaces the model's."""
    if task.features or task.target or task.method or task.depth or task.save_model:
        raise UsageError(
            "A saved model has its own target, features and method.", hint="Give just --model and the rows."
        )
    check_choice("--show", task.show, ["predictions"])
    model = read_model(path)
    if bool(model.classes) != task.is_class:
        raise UsageError(f"This model is not one of `mine {task.command}`.", location=str(path))
    with reading(), progress("Scoring"):
        space = space_of(data)
        # A table that has the features as columns needs no grouping.
        is_ready = not task.by and all(space.has_column(each.name) for each in model.inputs)
        names = [each.name if is_ready else each.formula for each in model.inputs]
        rows = observe(
            space, names, () if is_ready else task.by or model.by, task.cut, rest=False, identify=True
        )
        sample = Sample.of(rows, at_least=1)
        features = {each.name: feature for each, feature in zip(model.inputs, sample.features, strict=True)}
        for each in model.inputs:
            feature = features[each.name]
            if each.fill is not None and not feature.attribute.is_number and feature.is_known.any():
                needed = "dates" if each.is_date else "numbers"
                raise DataError(f"The model needs {needed} in {each.name}.", location=str(path))
        inputs = Inputs(model.inputs, features, np.arange(len(sample)))
        parts = {"predictions": lambda: layout.predictions_table(model, sample, inputs, None)}
        notes = [*sample.notes, f"Predicted {model.target} for {counted(len(sample), rows.noun)}."]
        return Analysis(
            task.command, parts, None, notes, level=_level(sample, model), features=list(features)
        )


def _parts(method: str) -> list[str]:
    return [
        *{"linear": ["terms"], "rules": ["rules"], "tree": ["rules", "tree"]}[method],
        "quality",
        "predictions",
    ]


def _check(task: Task, method: str) -> None:
    check_choice("--method", method, ("tree", "rules") if task.is_class else ("linear", "tree"))
    check_choice("--show", task.show, _parts(method))
    check_seed(task.seed)
    if not task.target:
        raise UsageError(
            "There is nothing to predict.", hint="Name it with --target, or give a saved --model."
        )
    if task.depth is not None and method == "linear":
        raise UsageError("A linear model has no depth.", hint="Add --method tree.")
    if task.depth is not None and task.depth not in range(1, MAX_DEPTH + 1):
        raise UsageError(f"{task.depth} is not a whole number from 1 to {MAX_DEPTH}.", location="--depth")


def _outcome(target: Feature, known: Array, is_class: bool, noun: str) -> tuple[tuple[str, ...], Array]:
    if len(known) < _LEAST_ROWS:
        hint = f"It takes at least {_LEAST_ROWS} to learn from."
        raise DataError(f"{target.name} is known in {counted(len(known), noun)}.", hint=hint)
    if not is_class:
        if target.attribute.is_date or not target.attribute.is_number:
            raise UsageError(f"{target.name} does not hold numbers.", hint="Predict it with `mine classify`.")
        if target.fault():
            raise DataError(
                f"{target.name} is always {spoken(target.numbers[known[0]])}, so it needs no model."
            )
        return (), target.numbers[known, None]
    members = target.members
    if len(members) == 1:
        raise DataError(f"{target.name} is always {members.name(0)}, so it needs no model.")
    if len(members) > min(MAX_CLASSES, len(known) / 2):
        raise UsageError(
            f"{target.name} has {len(members):,} classes among {counted(len(known), noun)}: too many.",
            hint="Predict a number with `mine regress`."
            if target.attribute.is_number
            else "Take a coarser level.",
        )
    return tuple(members.names.to_pylist()), members.codes[known, None] == np.arange(len(members))


def _input(feature: Feature) -> Input:
    attribute = feature.attribute
    fill = float(np.median(feature.numbers[feature.is_known])) if attribute.is_number else None
    return Input(
        name=feature.name, formula=attribute.formula or feature.name, fill=fill, is_date=attribute.is_date
    )


def _fit(blank: Model, method: str, inputs: Inputs, outcome: Array, depth: int, seed: int) -> Model:
    if method == "linear":
        terms, intercept = fit_line(inputs, outcome)
        return msgspec.structs.replace(blank, rules=(), terms=tuple(terms), intercept=intercept)
    from starlode.mining.predicting.associations import fit_associations

    rules = (fit_tree if method == "tree" else fit_associations)(inputs, outcome, depth, seed)
    return msgspec.structs.replace(blank, rules=tuple(rules))


def _gaps(sample: Sample, target: Feature, features: Sequence[Feature]) -> list[str]:
    notes = []
    if unlabelled := int((~target.is_known).sum()):
        notes.append(
            f"Scored, but learnt nothing from, {counted(unlabelled, sample.rows.noun)} without {target.name}."
        )
    return notes + filling_notes(features)


def _quality(tested: HeldOut, count: int, noun: str) -> str:
    (_, model, baseline), *_, (_, error, baseline_error) = tested.metrics()
    held = (
        f"Held out in turn, {counted(count, noun)}"
        if len(tested.truth) == count
        else f"{counted(len(tested.truth), noun)} held out"
    )
    if tested.truth.shape[1] > 1:
        return f"{held} give an accuracy of {model:.1%}, against {baseline:.1%} for the most common class."
    errors = f"a mean error of {spoken(error)}, against {spoken(baseline_error)} for the mean"
    return f"{held} give an R² of {model:.3f} and {errors}."


def _level(sample: Sample, model: Model) -> SavedLevel | None:
    level = sample.rows.level if model.classes else None
    return level and msgspec.structs.replace(level, column=layout.PREDICTION)
