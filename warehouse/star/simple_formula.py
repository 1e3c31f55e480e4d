"""Reading the formulas that people type most, without the 110 ms that importing sqlglot takes.

Arithmetic over names, numbers and the cube's functions is written the same in Python as in SQL, so
Python's own parser does. Anything else, and any mistake, is left to `parse_formula`.
"""

import ast
import re
from collections.abc import Callable

from starlode.warehouse.star.formula import FUNCTIONS, Arithmetic, Call, Formula, MeasureName, Scalar

_SIMPLE = re.compile(r"(?:[a-z]\w*+(?:\.[a-z]\w*+)?+|\d++(?:\.\d++)?+(?![\w.])|[-+*/(), <>=])++", re.A | re.I)
_MAX_LENGTH = 160  # and
_MAX_BRACKETS = 8  # keep it well inside the limits of an expression

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}


def simple_formula(text: str, is_measure: Callable[[str], object]) -> Formula | None:
    """What `parse_formula` gives for `text`, if that is simple and names only measures."""
    if len(text) > _MAX_LENGTH or text.count("(") > _MAX_BRACKETS or not _SIMPLE.fullmatch(text):
        return None

    def spelt(node: ast.expr) -> str:
        if isinstance(node, ast.Name | ast.Attribute) or _is_number(node):
            return text[node.col_offset : node.end_col_offset]
        raise SyntaxError

    def formula(node: ast.expr) -> Formula:
        match node:
            case ast.Name(name) if is_measure(name):
                return MeasureName(name)
            case ast.Constant() if _is_number(node):
                return Scalar((spelt(node),))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return Arithmetic(_OPERATORS[type(operator)], formula(left), formula(right))
            case ast.Compare(left, [test], [limit]) if type(test) in _COMPARISONS and _is_number(limit):
                return Scalar(("", f" {_COMPARISONS[type(test)]} {spelt(limit)}"), (formula(left),))
            case ast.Call(ast.Name(name), [operand, *words], []) if _takes(name.lower(), len(words)):
                return Call(name.lower(), formula(operand), tuple(map(spelt, words)))
        raise SyntaxError

    try:
        return formula(ast.parse(text, mode="eval").body)
    except SyntaxError:
        return None


def _is_number(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def _takes(function: str, words: int) -> bool:
    """Whether it is a function of a measure and of so many words."""
    _, fewest, most = FUNCTIONS.get(function, ("", 1, 0))
    return function != "recency" and fewest <= words <= most
