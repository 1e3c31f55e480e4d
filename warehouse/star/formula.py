"""A measure's definition as a small tree, which the planner reads without parsing any SQL."""

from collections.abc import Iterator

import msgspec

from starlode.warehouse.model.facts import OverTime

# Each cube function: how it is written, and the fewest and most arguments after the measure.
FUNCTIONS = {
    "ytd": ("ytd(measure[, role])", 0, 1),
    "qtd": ("qtd(measure[, role])", 0, 1),
    "mtd": ("mtd(measure[, role])", 0, 1),
    "running": ("running(measure[, role])", 0, 1),
    "previous": ("previous(measure, unit[, n])", 1, 2),
    "growth": ("growth(measure, unit[, n])", 1, 2),
    "rolling": ("rolling(measure, n, unit)", 2, 2),
    "share": ("share(measure[, role])", 0, 1),
    "rank": ("rank(measure[, level])", 0, 1),
    "ntile": ("ntile(measure, n)", 1, 1),
    "recency": ("recency(role)", 0, 0),
}


class _Node(msgspec.Struct, frozen=True, tag=True, omit_defaults=True):
    pass


class MeasureName(_Node, frozen=True):
    name: str


class Aggregate(_Node, frozen=True):
    """An aggregate function over one column of a fact, or over its rows."""

    fact: str
    function: str
    column: str | None = None
    fraction: float | None = None  # of a percentile
    over_time: OverTime | None = None


class Arithmetic(_Node, frozen=True):
    operator: str
    left: "Formula"
    right: "Formula"


class Scalar(_Node, frozen=True):
    """Any other SQL: `text` holds what comes before, between and after the operands."""

    text: tuple[str, ...]
    operands: tuple["Formula", ...] = ()


class Filtered(_Node, frozen=True):
    """`operand filter (where condition)`"""

    operand: "Formula"
    condition: str


class Call(_Node, frozen=True):
    """A cube function, such as `previous(operand, year, 2)`."""

    function: str
    operand: "Formula"
    arguments: tuple[str, ...] = ()


class Recency(_Node, frozen=True):
    role: str


class Per(_Node, frozen=True):
    """An aggregate of cells: `function(operand per levels)`."""

    function: str
    operand: "Formula"
    levels: tuple[str, ...]
    fraction: float | None = None


Formula = MeasureName | Aggregate | Arithmetic | Scalar | Filtered | Call | Recency | Per


def operands(formula: Formula) -> tuple[Formula, ...]:
    match formula:
        case Arithmetic():
            return formula.left, formula.right
        case Scalar():
            return formula.operands
        case Filtered() | Call() | Per():
            return (formula.operand,)
    return ()


def walk(formula: Formula) -> Iterator[Formula]:
    yield formula
    for operand in operands(formula):
        yield from walk(operand)
