"""A fitted model as plain data: what it is saved as, and how it scores rows."""

import math
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from starlode.mining.observing.features import Feature
from starlode.mining.observing.values import Array, spoken_value
from starlode.warehouse.errors import DataError, StoreError
from starlode.warehouse.files import replacing


class _Stored(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Input(_Stored, frozen=True, kw_only=True):
    name: str
    formula: str  # how to ask for it again
    fill: float | None = None  # of a number: its median, which stands in for an empty value
    is_date: bool = False


class Test(_Stored, frozen=True, kw_only=True):
    """On a number, `above < value <= at_most`. Otherwise whether the row has `member`."""

    feature: str
    above: float | None = None
    at_most: float | None = None
    member: str | None = None
    negated: bool = False


class Rule(_Stored, frozen=True, kw_only=True):
    tests: tuple[Test, ...]
    outcome: tuple[float, ...]  # each class's share, or the mean


class Term(_Stored, frozen=True, kw_only=True):
    feature: str
    coefficient: float
    member: str | None = None  # the term is then 1 for this member and 0 for others


class Model(_Stored, frozen=True, kw_only=True):
    """Either rules, of which the first that a row meets decides, or a sum of terms."""

    format_version: Literal[1]
    target: str
    inputs: tuple[Input, ...]
    by: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()
    terms: tuple[Term, ...] = ()
    intercept: float = 0

    def __post_init__(self) -> None:
        is_number = {each.name: each.fill is not None for each in self.inputs}
        parts: list[Test | Term] = [*self.terms, *(test for rule in self.rules for test in rule.tests)]
        if any(is_number.get(part.feature) != (part.member is None) for part in parts):
            raise ValueError("a rule or term does not fit the inputs")
        if any(len(rule.outcome) != max(len(self.classes), 1) for rule in self.rules) or (
            self.classes and not self.rules
        ):
            raise ValueError("the rules do not fit the classes")


class Inputs:
    """Some rows' values of a model's inputs."""

    def __init__(self, inputs: Sequence[Input], features: Mapping[str, Feature], rows: Array) -> None:
        self.inputs, self._features, self.rows = {each.name: each for each in inputs}, features, rows
        self._values: dict[str, Array] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, places: Array) -> "Inputs":
        return Inputs(list(self.inputs.values()), self._features, self.rows[places])

    def value(self, name: str, member: str | None = None) -> Array:
        """A number, or whether the row has `member`."""
        feature, fill = self._features[name], self.inputs[name].fill
        if name not in self._values:
            values = (feature.members.codes if fill is None else feature.numbers)[self.rows]
            self._values[name] = values if fill is None else np.where(np.isnan(values), fill, values)
        if member is None:
            return self._values[name]
        return np.asarray(feature.members.called(member)[self._values[name]])

    def variables(self) -> list[tuple[str, str | None]]:
        """Each number, and each common member, most common first."""
        found: list[tuple[str, str | None]] = []
        for name, each in self.inputs.items():
            feature = self._features[name]
            members = [None] if each.fill is not None else [feature.members.name(c) for c in feature.common()]
            found += [(name, member) for member in members]
        return found

    def meets(self, tests: Sequence[Test]) -> Array:
        met = np.ones(len(self), bool)
        for test in tests:
            value = self.value(test.feature, test.member)
            if test.member is not None:
                met &= value != test.negated
            if test.above is not None:
                met &= value > test.above
            if test.at_most is not None:
                met &= value <= test.at_most
        return met


def deciding(rules: Sequence[Rule], inputs: Inputs) -> Array:
    """For each row, the place of the first rule that it meets; that of the last if it meets none."""
    places = np.full(len(inputs), len(rules) - 1)
    for place in reversed(range(len(rules) - 1)):
        places[inputs.meets(rules[place].tests)] = place
    return places


def predict(model: Model, inputs: Inputs) -> Array:
    """A row for each row, with a column for each class or one for the number."""
    if model.rules:
        return np.asarray(np.array([rule.outcome for rule in model.rules])[deciding(model.rules, inputs)])
    total = np.full(len(inputs), float(model.intercept))
    for term in model.terms:
        total += term.coefficient * inputs.value(term.feature, term.member)
    return total[:, None]


def in_words(tests: Sequence[Test], inputs: Mapping[str, Input]) -> str:
    """All tests of one feature are said as one: `20 < orders ≤ 35`, `region is not East or West`."""
    said = []
    for name in dict.fromkeys(test.feature for test in tests):
        own = [test for test in tests if test.feature == name]
        if inputs[name].fill is None:
            wanted = [str(test.member) for test in own if not test.negated]
            said.append(
                f"{name} is {wanted[0] if wanted else 'not ' + ' or '.join(str(t.member) for t in own)}"
            )
            continue
        limits = (
            max((test.above for test in own if test.above is not None), default=None),
            min((test.at_most for test in own if test.at_most is not None), default=None),
        )
        low, high = (
            None if x is None else spoken_value(math.floor(x), True) if inputs[name].is_date else f"{x:,.15g}"
            for x in limits
        )
        said.append(
            f"{low} < {name} ≤ {high}" if low and high else f"{name} > {low}" if low else f"{name} ≤ {high}"
        )
    return " and ".join(said) or "otherwise"


def write_model(model: Model, path: str | PathLike[str]) -> None:
    """Without the inputs that nothing reads, so that new rows need not have them."""
    used = {term.feature for term in model.terms} | {
        test.feature for rule in model.rules for test in rule.tests
    }
    inputs = tuple(each for each in model.inputs if each.name in used)
    model = msgspec.structs.replace(model, inputs=inputs or model.inputs)
    try:
        with replacing(Path(path).expanduser()) as partial:
            partial.write_bytes(msgspec.json.format(msgspec.json.encode(model)) + b"\n")
    except OSError as error:
        raise StoreError(f"Cannot write the model: {error.strerror}.", location=str(path)) from None


def read_model(path: str | PathLike[str]) -> Model:
    try:
        return msgspec.json.decode(Path(path).expanduser().read_bytes(), type=Model)
    except OSError as error:
        raise DataError(f"Cannot read the model: {error.strerror}.", location=str(path)) from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise DataError(f"This is not a file of --save-model: {error}.", location=str(path)) from None
