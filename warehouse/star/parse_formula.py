"""From the text of a measure to a `Formula`.

A formula is a SQL expression with two additions, `m filter (where ...)` and `f(m per LEVEL)`. They
are respelt as plain SQL, token by token, and sqlglot parses the rest.
"""

from collections.abc import Callable, Mapping

from sqlglot import Parser, exp
from sqlglot.tokenizer_core import Token, TokenType

from starlode.warehouse.errors import UsageError
from starlode.warehouse.expressions import BRACKETS, DIALECT, column_name, cut_out, parse_expression, tokenize
from starlode.warehouse.star.formula import (
    FUNCTIONS,
    Arithmetic,
    Call,
    Filtered,
    Formula,
    MeasureName,
    Per,
    Recency,
    Scalar,
)

# Each spelling of an aggregate function, with the name that the planner knows it by.
AGGREGATES = {
    **{name: name for name in ("sum", "count", "min", "max", "avg", "median", "percentile", "mode")},
    **{name: name for name in ("var_samp", "var_pop", "stddev_samp", "stddev_pop", "weighted_avg")},
    "mean": "avg",
    "quantile_cont": "percentile",
    "variance": "var_samp",
    "stddev": "stddev_samp",
}

_OURS = "starlode_"  # prefixes our functions, so that sqlglot gives them no meaning of its own
_PER = _OURS + "per"
_OPERATORS: Mapping[type[exp.Expr], str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.IntDiv: "//",
    exp.Mod: "%",
}

# Makes the formula of an aggregate over a source: (function, arguments, condition on the rows).
SourceAggregate = Callable[[str, list[exp.Expr], str | None], Formula]


def parse_formula(text: str, source_aggregate: SourceAggregate | None = None) -> Formula:
    """Only a fact's own measures, which pass `source_aggregate`, may aggregate columns."""
    respelt, conditions = _respell(text)
    return _Converter(text, conditions, source_aggregate).formula(parse_expression(respelt, shown=text))


def fraction_of(arguments: list[exp.Expr], function: str) -> float | None:
    """The second argument of a percentile; other aggregates must have none."""
    if function != "percentile":
        if len(arguments) != 1:
            raise UsageError(f"{function}() takes one argument.")
        return None
    if len(arguments) == 2 and arguments[1].is_number and 0 <= (fraction := float(arguments[1].to_py())) <= 1:
        return fraction
    raise UsageError(
        "percentile() takes a value and a fraction from 0 to 1.", hint="For example, percentile(x, 0.9)."
    )


def _respell(text: str) -> tuple[str, dict[str, str]]:
    """`m filter (where C)` as `m['NAME']` with C set aside, and `f(m per L)` as `f(m, per, L)`."""
    tokens, conditions = tokenize(text), dict[str, str]()
    pieces, copied, index = [], 0, 0
    while index < len(tokens):
        token, following = tokens[index], [t.token_type for t in tokens[index + 1 : index + 3]]
        word, last, respelling = text[token.start : token.end + 1].lower(), index, None
        if word == "filter" and following == [TokenType.L_PAREN, TokenType.WHERE]:
            last = _closing(tokens, index + 1, text)
            name = f"{_OURS}filter_{len(conditions)}"
            conditions[name] = text[tokens[index + 2].end + 1 : tokens[last].start].strip()
            respelling = f"['{name}']"
        elif following[:1] == [TokenType.L_PAREN] and (word in AGGREGATES or word in FUNCTIONS):
            respelling = _OURS + word
        elif token.token_type in Parser.TYPE_TOKENS and following == [TokenType.FILTER, TokenType.L_PAREN]:
            respelling = f'"{word}"'  # else a measure called money would be read as an array's type
        elif word == "per" and index and following and _ends_operand(tokens[index - 1]):
            respelling = f", {_PER},"
        if respelling:
            pieces += [text[copied : token.start], respelling]
            copied = tokens[last].end + 1
        index = last + 1
    return "".join(pieces) + text[copied:], conditions


def _ends_operand(token: Token) -> bool:
    return token.text[-1:].isalnum() or token.token_type in (TokenType.R_PAREN, TokenType.IDENTIFIER)


def _closing(tokens: list[Token], opening: int, text: str) -> int:
    depth = 0
    for index in range(opening, len(tokens)):
        depth += BRACKETS.get(tokens[index].token_type, 0)
        if depth == 0:
            return index
    raise UsageError(f"A bracket is not closed in {text!r}.")


def _our_name(node: exp.Expr) -> str | None:
    prefix, _, name = node.name.lower().partition("_") if isinstance(node, exp.Anonymous) else ("", "", "")
    return name if f"{prefix}_" == _OURS and (name in AGGREGATES or name in FUNCTIONS) else None


def _word(node: exp.Expr) -> str:
    """A level, unit or number, given as an argument."""
    if isinstance(node, exp.Column):
        return column_name(node)
    return node.name if isinstance(node, exp.Literal) else node.sql(DIALECT).lower()


class _Converter:
    def __init__(
        self, text: str, conditions: dict[str, str], source_aggregate: SourceAggregate | None
    ) -> None:
        self._text = text
        self._conditions = conditions
        self._source_aggregate = source_aggregate

    def formula(self, node: exp.Expr, condition: str | None = None) -> Formula:
        node = node.unnest()
        name = _our_name(node)
        if name in AGGREGATES and not self._per_levels(node):
            return self._aggregate(AGGREGATES[name], node.expressions, condition)
        if condition is not None:
            return Filtered(self.formula(node), condition)
        if name in AGGREGATES:
            return self._per(AGGREGATES[name], node)
        if name:
            return self._call(name, node.expressions)
        if (inner := self._condition(node)) is not None:
            return self.formula(node.this, inner)
        if isinstance(node, exp.Column):
            return MeasureName(_word(node))
        if type(node) in _OPERATORS:
            return Arithmetic(_OPERATORS[type(node)], self.formula(node.this), self.formula(node.expression))
        return self._scalar(node)

    def _condition(self, node: exp.Expr) -> str | None:
        is_indexed = isinstance(node, exp.Bracket) and node.expressions
        return self._conditions.get(node.expressions[0].name) if is_indexed else None

    def _aggregate(self, function: str, arguments: list[exp.Expr], condition: str | None) -> Formula:
        if self._source_aggregate is None:
            raise UsageError(
                f"In {self._text!r}, {function}() has nothing to range over.",
                hint=f"Aggregate cells with {function}(MEASURE per LEVEL), or define the measure in a fact.",
            )
        inside = [inner for argument in arguments for inner in argument.walk()]
        if any(_our_name(n) or isinstance(n, exp.AggFunc) or self._condition(n) is not None for n in inside):
            raise UsageError(f"In {self._text!r}, one aggregate is inside another.")
        return self._source_aggregate(function, arguments, condition)

    @staticmethod
    def _per_levels(node: exp.Expr) -> list[exp.Expr]:
        arguments = node.expressions
        return arguments[2:] if len(arguments) > 2 and arguments[1].name == _PER else []

    def _per(self, function: str, node: exp.Expr) -> Formula:
        if function == "weighted_avg":
            raise UsageError(
                "weighted_avg() cannot aggregate cells.", hint="Divide one sum of cells by another."
            )
        rest = self._per_levels(node)
        levels = tuple(_word(argument) for argument in rest if not argument.is_number)
        fraction = fraction_of([node.expressions[0], *(a for a in rest if a.is_number)], function)
        return Per(function, self.formula(node.expressions[0]), levels, fraction)

    def _call(self, function: str, arguments: list[exp.Expr]) -> Formula:
        usage, fewest, most = FUNCTIONS[function]
        if not fewest <= len(arguments) - 1 <= most:
            raise UsageError(
                f"{function}() has the wrong number of arguments in {self._text!r}.", hint=f"Write {usage}."
            )
        if function == "recency":
            return Recency(_word(arguments[0]))
        return Call(function, self.formula(arguments[0]), tuple(map(_word, arguments[1:])))

    def _scalar(self, root: exp.Expr) -> Formula:
        def is_operand(node: exp.Expr) -> bool:
            if isinstance(node, exp.AggFunc | exp.Window):
                raise UsageError(
                    f"{node.sql(DIALECT)} cannot be used in a measure.",
                    hint=f"The aggregates are {', '.join(AGGREGATES)}.",
                )
            ours = bool(_our_name(node)) or self._condition(node) is not None
            return ours or isinstance(node, exp.Column) or type(node) in _OPERATORS

        text, operands = cut_out(root, is_operand)
        return Scalar(text, tuple(map(self.formula, operands)))
