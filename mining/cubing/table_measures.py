"""The measures of a table, which has no model to define them."""

from sqlglot import exp

from starlode.cube.binding.measures import arithmetic, split_alias
from starlode.cube.bound import Leaf, Measure, Operation, Value, is_additive
from starlode.mining.cubing.question import COUNT
from starlode.mining.inputs.table import TableSource
from starlode.warehouse.errors import UsageError
from starlode.warehouse.expressions import column_name, parse_expression
from starlode.warehouse.star import formula as f
from starlode.warehouse.star.parse_formula import fraction_of, parse_formula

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
        if self._is_column(text):
            name = self._source.column(text) if text.casefold() != COUNT else COUNT
        else:
            text, alias = split_alias(text)
            name = alias or text
        value = self.value(text)
        self._named.setdefault(name.casefold(), value)
        return Measure(name, value)

    def value(self, text: str) -> Value:
        is_name = self._is_column(text) or text.strip().casefold() in self._named
        return self._bind(
            f.MeasureName(text.strip()) if is_name else parse_formula(text, self._aggregate), text
        )

    def _is_column(self, text: str) -> bool:
        return text.strip().casefold() in (column.strip().casefold() for column in self._source.columns)

    def _bind(self, formula: f.Formula, text: str) -> Value:
        match formula:
            case f.MeasureName(name) if name.casefold() in self._named:
                return self._named[name.casefold()]
            case f.MeasureName(name):
                return self._bind(self._aggregate("sum", [exp.column(name, quoted=True)], None), text)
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

    def _aggregate(self, function: str, arguments: list[exp.Expr], condition: str | None) -> f.Formula:
        if function == "weighted_avg" and len(arguments) == 2:
            value, weight = map(exp.paren, arguments)
            parts = value * weight, exp.case().when(value.is_(exp.null()).not_(), weight)
            return f.Arithmetic("/", *(self._aggregate("sum", [part], condition) for part in parts))
        if function == "weighted_avg":
            raise UsageError("weighted_avg() takes a value and its weight.")
        fraction, argument = fraction_of(arguments, function), arguments[0]
        if isinstance(argument, exp.Distinct | exp.Star) and function != "count":
            raise UsageError("Only count() takes DISTINCT or *.")
        if isinstance(argument, exp.Star) and not condition:
            return f.Aggregate("", function)
        if isinstance(argument, exp.Distinct):
            function, values = "count_distinct", argument.expressions
            if any(value.is_star for value in values):
                raise UsageError("count(distinct ...) needs the columns to tell apart.")
            argument = values[0] if len(values) == 1 else exp.Tuple(expressions=values)
        if condition:
            counted = exp.true() if isinstance(argument, exp.Star) else argument
            argument = exp.case().when(parse_expression(condition), counted)
        return f.Aggregate("", function, self._argument(argument), fraction)

    def _argument(self, value: exp.Expr) -> str:
        def resolve(node: exp.Expr) -> exp.Expr:
            if isinstance(node, exp.Column):
                return exp.column(self._source.column(column_name(node)), quoted=True)
            return node

        return self.arguments.setdefault(value.transform(resolve), f"value_{len(self.arguments)}")
