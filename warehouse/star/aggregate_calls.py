"""From an aggregate as a user writes it to plain aggregates, each of one value in a row."""

from collections.abc import Callable

from sqlglot import exp

from starlode.warehouse.errors import UsageError
from starlode.warehouse.expressions import parse_expression
from starlode.warehouse.star.formula import Arithmetic, Formula
from starlode.warehouse.star.parse_formula import fraction_of

# Makes the formula of (function, value or None to count rows, a percentile's fraction).
PlainAggregate = Callable[[str, exp.Expr | None, float | None], Formula]


def read_call(
    plain: PlainAggregate, function: str, arguments: list[exp.Expr], condition: str | None
) -> Formula:
    """Spell out weights, DISTINCT, * and a condition on the rows."""
    if function == "weighted_avg":
        if len(arguments) != 2:
            raise UsageError("weighted_avg() takes a value and its weight.")
        value, weight = map(exp.paren, arguments)
        parts = value * weight, exp.case().when(value.is_(exp.null()).not_(), weight)
        return Arithmetic("/", *(read_call(plain, "sum", [part], condition) for part in parts))
    fraction, argument = fraction_of(arguments, function), arguments[0]
    if isinstance(argument, exp.Distinct) and function == "count":
        function, argument = "count_distinct", _as_one(argument.expressions)
    if isinstance(argument, exp.Star):
        if function != "count":
            raise UsageError("Only count() takes *.")
        if not condition:
            return plain(function, None, fraction)
        argument = exp.Literal.number(1)
    return plain(function, only_where(argument, condition), fraction)


def only_where(value: exp.Expr, condition: str | None) -> exp.Expr:
    if isinstance(value, exp.Distinct):
        raise UsageError("Only count() takes DISTINCT.")
    return exp.case().when(parse_expression(condition), value) if condition else value


def _as_one(values: list[exp.Expr]) -> exp.Expr:
    """Several columns as one value that Parquet can store."""
    parts = values[0].expressions if len(values) == 1 and isinstance(values[0], exp.Tuple) else values
    if not parts or any(part.is_star for part in parts):
        raise UsageError("count(distinct ...) needs the columns to tell apart.")
    if len(parts) == 1:
        return parts[0]
    fields = [
        exp.PropertyEQ(this=exp.to_identifier(f"part_{n}"), expression=p) for n, p in enumerate(parts, 1)
    ]
    return exp.Struct(expressions=fields)
