"""A model and its predictions as tables."""

from typing import Any

import numpy as np
import pyarrow as pa

from starlode.mining.analysis import Column, number, tabulate, tabulate_rows
from starlode.mining.observing.features import Sample
from starlode.mining.observing.values import Array
from starlode.mining.predicting.model import Inputs, Model, Test, deciding, in_words, predict
from starlode.warehouse.results.result import Field, Result

PREDICTION = "prediction"


def rules_table(model: Model, inputs: Inputs, outcome: Array, format: str | None) -> Result:
    """Each rule with the rows that it decides. Support is the share of all rows that it gets right."""
    places, everyone = deciding(model.rules, inputs), outcome.mean(axis=0)
    rows = []
    for place, rule in enumerate(model.rules):
        own = outcome[places == place]
        prediction, count, quality = _verdict(model, np.array(rule.outcome), own)
        row = [in_words(rule.tests, inputs.inputs) if len(model.rules) > 1 else "always", prediction, count]
        if model.classes:
            share = everyone[np.argmax(rule.outcome)]
            rows.append([*row, count * np.nan_to_num(quality) / len(outcome), quality, quality / share])
        else:
            rows.append([*row, count / len(outcome), quality])
    prediction_field, count_field, quality_field = _fields(model, format)
    fields = [Field("rule"), prediction_field, count_field, number("support", "percent"), quality_field]
    return tabulate_rows([*fields, *([number("lift", "#,##0.00")] if model.classes else [])], rows)


def tree_table(model: Model, inputs: Inputs, outcome: Array, format: str | None) -> Result:
    """The nodes, each before those under it. The rules' tests are the paths to the leaves."""
    nodes: dict[tuple[Test, ...], int] = {}
    rows = []
    for rule in model.rules:
        for path in (rule.tests[:depth] for depth in range(len(rule.tests) + 1)):
            if path not in nodes:
                nodes[path], own = len(nodes) + 1, outcome[inputs.meets(path)]
                above = (nodes[path[:-1]], in_words(path[-1:], inputs.inputs)) if path else (None, None)
                rows.append(
                    [nodes[path], *above, *_verdict(model, own.mean(axis=0), own), path == rule.tests]
                )
    fields = [Field("node"), Field("parent"), Field("condition"), *_fields(model, format), Field("is_leaf")]
    return tabulate_rows(fields, rows)


def terms_table(model: Model, inputs: Inputs, format: str | None) -> Result:
    """The strongest first. `effect` is that of one standard deviation more, or of being the member."""
    rows = [
        (term.feature, term.coefficient, term.coefficient * float(inputs.value(term.feature).std()))
        if term.member is None
        else (f"{term.feature} is {term.member}", term.coefficient, term.coefficient)
        for term in model.terms
    ]
    rows.sort(key=lambda row: -abs(row[2]))
    fields = [Field("term"), number("coefficient"), number("effect", format)]
    return tabulate_rows(fields, [*rows, ("(intercept)", float(model.intercept), None)])


def predictions_table(model: Model, sample: Sample, inputs: Inputs, format: str | None) -> Result:
    outcome = predict(model, inputs)
    own: list[Column] = [(number(PREDICTION, format), outcome[:, 0])]
    if model.classes:
        own = [
            (Field(PREDICTION), pa.array(model.classes).take(outcome.argmax(axis=1))),
            (number("confidence", "percent"), outcome.max(axis=1)),
        ]
    return tabulate([*sample.columns(), *own])


def _fields(model: Model, format: str | None) -> tuple[Field, Field, Field]:
    if model.classes:
        return Field(PREDICTION), number("count", "integer"), number("confidence", "percent")
    return number(PREDICTION, format), number("count", "integer"), number("error", format)


def _verdict(model: Model, predicted: Array, own: Array) -> tuple[Any, int, float]:
    """The prediction for some rows, their number, and how often it is right or by how much it errs."""
    best = int(predicted.argmax())
    scores = own[:, best] if model.classes else abs(own[:, 0] - predicted[0])
    quality = float(scores.mean()) if len(own) else np.nan
    return model.classes[best] if model.classes else float(predicted[0]), len(own), quality
