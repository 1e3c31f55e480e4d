"""What BI tools write about a date, in terms of the calendar's levels.

`date_trunc('month', date_day)` needs only the month. Put so, a monthly aggregate can answer it, and a
balance or a time function knows its periods.
"""

import datetime as dt
import re
from collections.abc import Collection

import sqlglot
from sqlglot import exp

from starlode.cube.catalog import Catalog
from starlode.cube.levels import Key
from starlode.cube.sql.nodes import key_node, key_of, keys_in
from starlode.warehouse.expressions import DIALECT

_LEVEL = "level"  # marks an expression that has one value for each member of this key, and no two alike

_TRUNCATED = {
    "year": ("year", "make_timestamp(x, 1, 1, 0, 0, 0)"),
    "quarter": ("quarter", "make_timestamp(CAST(x[:-4] AS INT), 3 * CAST(x[-1] AS INT) - 2, 1, 0, 0, 0)"),
    "month": ("month", "make_timestamp(CAST(x[:-4] AS INT), CAST(x[-2:] AS INT), 1, 0, 0, 0)"),
    "week": ("week", "strptime(x || '-1', '%G-W%V-%u')"),
    "day": ("day", "CAST(x AS TIMESTAMP)"),
}
_EXTRACTED = {"year": "year", "quarter": "quarter_of_year", "month": "month_of_year"}
_MOMENTS = (exp.DType.DATE, exp.DType.TIMESTAMP, exp.DType.TIMESTAMPNTZ)
_HOLDS_ANY_PART = (exp.DType.INT, exp.DType.BIGINT, exp.DType.DOUBLE, exp.DType.DECIMAL)
_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)([ T]00:00(:00(\.0+)?)?)?")


def in_levels(root: exp.Expr, catalog: Catalog, avoided: Collection[Key] = ()) -> exp.Expr:
    """`root`, changed in place to use the coarsest levels that give the same value, other than `avoided`."""

    def coarser(node: exp.Expr) -> exp.Expr:
        match node:
            case exp.TimestampTrunc() | exp.DateTrunc() if not node.args.get("zone"):
                level, sql = _TRUNCATED.get(node.text("unit").lower(), ("", ""))
                return _of_level(node, _role(node.this, catalog), level, sql)
            case exp.Extract() | exp.Year() | exp.Quarter() | exp.Month():
                part, day = (
                    (node.name, node.expression) if isinstance(node, exp.Extract) else (node.key, node.this)
                )
                return _of_level(
                    node, _role(day, catalog), _EXTRACTED.get(part.lower(), ""), "CAST(x AS BIGINT)"
                )
            case exp.GTE() | exp.LT() | exp.GT() | exp.LTE() if role := _role(node.this, catalog):
                return _by_month(node, role)
        return node

    def unless_avoided(node: exp.Expr) -> exp.Expr:
        new = coarser(node)
        return new if new is node or not any(key in avoided for key in keys_in(new)) else node

    return root.transform(unless_avoided, copy=False)


def level_of(node: exp.Expr, catalog: Catalog) -> Key | None:
    """The key by which `node` groups: it is the key itself, or tells the same members apart."""
    node = node.unnest()
    if key := key_of(node) or node.meta.get(_LEVEL):
        return key
    if isinstance(node, exp.Cast | exp.Trunc) and (key := level_of(node.this, catalog)):
        kinds = (*_MOMENTS, *_HOLDS_ANY_PART)
        is_exact = node.to.this in kinds if isinstance(node, exp.Cast) else not node.args.get("decimals")
        return key if is_exact and catalog.is_calendar(key.owner) else None
    return None


def _role(node: exp.Expr, catalog: Catalog) -> str | None:
    """The role whose day `node` is."""
    key = key_of(_as_moment(node))
    return key.owner if key and key.column == "day" and catalog.is_calendar(key.owner) else None


def _as_moment(node: exp.Expr) -> exp.Expr:
    node = node.unnest()
    return _as_moment(node.this) if isinstance(node, exp.Cast) and node.to.this in _MOMENTS else node


def _of_level(node: exp.Expr, role: str | None, level: str, sql: str) -> exp.Expr:
    if not role or not level:
        return node
    value = sqlglot.parse_one(sql, DIALECT)
    for column in list(value.find_all(exp.Column)):
        column.replace(key_node(Key(role, level)))
    value.meta[_LEVEL] = Key(role, level)
    return value


def _by_month(test: exp.Expr, role: str) -> exp.Expr:
    """A limit on the day that falls between two months, as a limit on the month."""
    limit = _as_moment(test.expression)
    if not limit.is_string or not (match := _MIDNIGHT.fullmatch(limit.name)):
        return test
    try:
        day = dt.date.fromisoformat(match[1])
        after = day + dt.timedelta(isinstance(test, exp.GT | exp.LTE))
    except (ValueError, OverflowError):
        return test
    if after.day != 1:
        return test
    return type(test)(this=key_node(Key(role, "month")), expression=exp.Literal.string(match[1][:7]))
