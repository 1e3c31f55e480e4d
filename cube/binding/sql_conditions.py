"""Conditions written in SQL, over levels and the facts' measure columns."""

from typing import TYPE_CHECKING

from sqlglot import exp

from starlode.cube.binding.members import naming_keys
from starlode.cube.bound import Condition
from starlode.cube.catalog import Catalog
from starlode.cube.levels import Key, Level
from starlode.warehouse.errors import UsageError
from starlode.warehouse.expressions import DIALECT, column_name, cut_out, parse_expression

if TYPE_CHECKING:
    from starlode.cube.binding.conditions import ConditionBinder

_LIMITS: dict[type[exp.Expr], str] = {exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<="}


def bind_sql(binder: "ConditionBinder", text: str, missed: UsageError | None) -> list[Condition]:
    """`missed` is why `text` failed as a short form, which is the better report unless it is clearly SQL."""
    try:
        root = parse_expression(text).unnest()
        if missed and not isinstance(root, exp.Connector):
            _require_expression(root, missed)
        keys = {column: _key(binder.catalog, column) for column in root.find_all(exp.Column)}
    except UsageError as error:
        _explain_unknown_level(binder.catalog, text, missed)
        raise missed or error from None
    if root.find(exp.AggFunc, exp.Window):
        raise UsageError(
            f"{text!r} aggregates, but --where tests single rows.", hint="Use --having or --keep."
        )
    conjuncts = root.flatten() if isinstance(root, exp.And) else [root]
    return [_simple(binder, node, text) or _general(binder, node, keys, text) for node in conjuncts]


def _require_expression(root: exp.Expr, missed: UsageError) -> None:
    """`date.month = 2011-13` is a mistaken member, and not a subtraction."""
    if isinstance(root, exp.Binary) and not root.expression.find(exp.Column, exp.Func, exp.Interval):
        raise missed


def _explain_unknown_level(catalog: Catalog, text: str, missed: UsageError | None) -> None:
    """`contry=United Kingdom` is no SQL, but what is wrong with it is the level."""
    name, equals, _ = text.partition("=")
    name = name.rstrip("!<> ")
    if (
        equals
        and not missed
        and name.replace(".", "").replace("_", "").isalnum()
        and not catalog.find_input(name)
    ):
        catalog.level(name)


def _key(catalog: Catalog, column: exp.Column) -> Key:
    name = column_name(column)
    if not catalog.find_level(name) and (key := catalog.find_input(name)):
        return key
    return naming_keys(catalog, catalog.level(name))[0]


def _simple(binder: "ConditionBinder", node: exp.Expr, text: str) -> Condition | None:
    """A test of one level against constants, which then means just what its short form does."""
    level = _level(binder.catalog, node)
    if level is None:
        return None
    if (names := _listed(node)) is not None:
        return binder.one_of(level, names, text)
    if isinstance(node, exp.Between) and not node.args.get("symmetric"):
        limits = [(">=", node.args["low"]), ("<=", node.args["high"])]
    else:
        limits = [(_LIMITS[type(node)], node.expression)] if type(node) in _LIMITS else []
    if limits and all(isinstance(limit, exp.Literal) for _, limit in limits):
        return binder.within(level, [(operator, limit.name) for operator, limit in limits], text)
    return None


def _general(binder: "ConditionBinder", node: exp.Expr, keys: dict[exp.Column, Key], text: str) -> Condition:
    bound: dict[int, Condition] = {}

    def is_hole(inner: exp.Expr) -> bool:
        if (
            isinstance(inner, exp.NEQ)
            and (level := _level(binder.catalog, inner))
            and inner.expression.is_string
        ):
            binder.one_of(level, [inner.expression.name], text)  # only to report a misspelt member
        elif condition := _simple(binder, inner, text):
            bound[id(inner)] = condition
        return id(inner) in bound or isinstance(inner, exp.Column)

    pieces, holes = cut_out(node, is_hole)
    parts: list[str | Key] = ["(", pieces[0]]
    for hole, piece in zip(holes, pieces[1:], strict=True):
        if not isinstance(hole, exp.Column):
            parts += ["(", *bound[id(hole)].parts, ")"]
        elif binder.catalog.type_of(keys[hole]) == "VARCHAR":  # it may be held as an ENUM
            parts += ["CAST(", keys[hole], " AS VARCHAR)"]
        else:
            parts.append(keys[hole])
        parts.append(piece)
    if not holes:
        raise UsageError(
            f"{node.sql(DIALECT)!r} tests no level.", hint="Write a condition such as level=member."
        )
    return Condition((*parts, ")"), text)


def _level(catalog: Catalog, node: exp.Expr) -> Level | None:
    if isinstance(node, exp.Predicate) and isinstance(node.this, exp.Column):
        return catalog.find_level(column_name(node.this))
    return None


def _listed(node: exp.Expr) -> list[str] | None:
    values = (
        [node.expression]
        if isinstance(node, exp.EQ)
        else node.expressions
        if isinstance(node, exp.In)
        else []
    )
    return (
        [value.name for value in values]
        if values and all(isinstance(v, exp.Literal) for v in values)
        else None
    )
