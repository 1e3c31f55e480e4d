"""The measures of a table, which has no model to define them."""

from functools import partial

from sqlglot import exp

from starlode.cube.binding.measures import arithmetic, split_alias
from starlode.cube.bound import Leaf, Measure, Operation, Value, is_additive
from starlode.mining.inputs.lines import COUNT
from starlode.mining.inputs.table import TableSource
from starlode.warehouse.errors import UsageError
from starlode.warehouse.expressions import column_name
from starlode.warehouse.star import formula as f
from starlode.warehouse.star.aggregate_calls import read_call
from starlode.warehouse.star.parse_formula import parse_formula

ROWS = Leaf("", "count", None, "")


class TableMeasures:
    """Spells out measures. A name is an earlier measure, or `count`, or stands for its column's sum."""

    def __init__(self, source: TableSource) -> None:
        self._source = source
        self._named: dict[str, Value] = {COUNT: ROWS}
        self.arguments: dict[exp.Expr, str] = {}  # of the aggregates, each with its name in the lines
        self.leaves: list[Leaf] = []

    def measure(self, text: str) -> Measure:
        name = text = text.strip()
        if self._source.has_column(text):
            name = self._source.column(text) if text.casefold() != COUNT else COUNT
        else:
            text, alias = split_alias(text)
            name = alias or text
        value = self.value(text)
        self._named.setdefault(name.casefold(), value)
        return Measure(name, value)

    def value(self, text: str) -> Value:
        is_name = self._source.has_column(text) or text.strip().casefold() in self._named
        return self._bind(
            f.MeasureName(text.strip())
            if is_name
            else parse_formula(text, partial(read_call, self._aggregate)),
            text,
        )

    def _bind(self, formula: f.Formula, text: str) -> Value:
        match formula:
            case f.MeasureName(name) if name.casefold() in self._named:
                return self._named[name.casefold()]
            case f.MeasureName(name):
                return self._bind(self._aggregate("sum", exp.column(name, quoted=True), None), text)
            case f.Aggregate(_, function, column, fraction):
                self.leaves.append(Leaf("", function, column, "", fraction))
                return self.leaves[-1]
            case f.Arithmetic(operator, left, right):
                return arithmetic(operator, self._bind(left, text), self._bind(right, text))
            case f.Scalar(pieces, operands):
                values = tuple(self._bind(operand, text) for operand in operands)
                return Operation(pieces, values, additive=pieces == ("-", "") and is_additive(values[0]))
        raise UsageError(
            f"{text!r} needs a warehouse.",
            hint="On a table, a measure is made of aggregates of its columns, such as sum(price * units).",
        )

    def _aggregate(self, function: str, value: exp.Expr | None, fraction: float | None) -> f.Formula:
        return f.Aggregate("", function, None if value is None else self._argument(value), fraction)

    def _argument(self, value: exp.Expr) -> str:
        def resolve(node: exp.Expr) -> exp.Expr:
            if isinstance(node, exp.Column):
                return exp.column(self._source.column(column_name(node)), quoted=True)
            return node

        return self.arguments.setdefault(value.transform(resolve), f"value_{len(self.arguments)}")
