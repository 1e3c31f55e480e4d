"""The PostgreSQL type of an expression, as far as it can be told without binding the statement."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from sqlglot import exp

from starlode.cube.sql.nodes import is_measure
from starlode.server import types
from starlode.server.types import Type, type_of

_NUMBERS = (types.INT2, types.INT4, types.INT8, types.NUMERIC, types.FLOAT4, types.FLOAT8)
_MOMENTS = (types.DATE, types.TIMESTAMP, types.TIMESTAMPTZ)
_SUMS = {types.INT2: types.INT8, types.INT4: types.INT8, types.INT8: types.NUMERIC}
_CASTS = {
    exp.DType.INT: types.INT4,
    exp.DType.UINT: types.OID,
    exp.DType.TEXT: types.TEXT,
    exp.DType.CHAR: types.TEXT,
    exp.DType.BPCHAR: types.TEXT,
    exp.DType.VARBINARY: types.BYTEA,
    exp.DType.TIMESTAMPTZ: types.TIMESTAMPTZ,
}
_FIXED: dict[type[exp.Expr], Type] = {
    exp.Count: types.INT8,
    exp.Avg: types.NUMERIC,
    exp.Extract: types.NUMERIC,
    exp.Length: types.INT4,
    exp.StrPosition: types.INT4,
    exp.Interval: types.INTERVAL,
    exp.Boolean: types.BOOL,
    exp.CurrentDate: types.DATE,
    exp.CurrentTimestamp: types.TIMESTAMPTZ,
    exp.TimestampTrunc: types.TIMESTAMP,
    exp.RowNumber: types.INT8,
    exp.Rank: types.INT8,
    exp.DenseRank: types.INT8,
}
_LIKE_THEIR_ARGUMENT = (
    *(exp.Paren, exp.Neg, exp.Abs, exp.Min, exp.Max, exp.Nullif, exp.Lag, exp.Lead),
    *(exp.Filter, exp.Window, exp.Alias),
)


class Kinds:
    """A name has a type if all the columns and outputs of that name in the statement agree on it."""

    def __init__(self, tree: exp.Expr, tables: Iterable[Mapping[str, str]]) -> None:
        self._meanings: dict[str, list[Type | exp.Expr | None]] = defaultdict(list)
        for columns in tables:
            for name, kind in columns.items():
                self._meanings[name.lower()].append(type_of(kind))
        for node in tree.find_all(exp.Alias, exp.TableAlias):
            if isinstance(node, exp.Alias):
                self._meanings[node.alias.lower()].append(node)
            for name in node.args.get("columns") or ():
                self._meanings[name.name.lower()].append(None)
        self._ctes = {cte.alias.lower(): cte for cte in tree.find_all(exp.CTE)}
        self._known: dict[tuple[str, int], Type | None] = {}

    def of(self, node: exp.Expr | None) -> Type | None:
        match node:
            case exp.Column():
                return self._of_name(node)
            case exp.Literal() if node.is_int:
                return types.INT4 if len(node.name) < 10 else types.INT8
            case exp.Literal() if node.is_number:
                return types.NUMERIC
            case exp.Cast():
                return cast_type(node.to)
            case exp.Sum():
                kind = self.of(node.this)
                return _SUMS.get(kind, kind) if kind else None
            case exp.Distinct():
                return self.of(node.expressions[0]) if node.expressions else None
            case exp.Case():
                return self._common(
                    [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]
                )
            case exp.Coalesce() | exp.Greatest() | exp.Least():
                return self._common([node.this, *node.expressions])
            case exp.Add() | exp.Sub() | exp.Mul() | exp.Div() | exp.IntDiv() | exp.Mod():
                return _arithmetic(self.of(node.left), self.of(node.right))
            case exp.Round() | exp.Trunc() | exp.Floor() | exp.Ceil() | exp.Sign():
                kind = self.of(node.this)
                return types.FLOAT8 if kind in (types.FLOAT4, types.FLOAT8) else types.NUMERIC
            case exp.Anonymous() if is_measure(node):  # so that it divides as it does in a formula
                return types.NUMERIC
            case _ if isinstance(node, _LIKE_THEIR_ARGUMENT):
                return self.of(node.this)
        return _FIXED.get(type(node)) if node else None

    def _of_name(self, column: exp.Column) -> Type | None:
        """A SELECT's own outputs are not among the columns that its expressions read."""
        name, select = column.name.lower(), column.find_ancestor(exp.Select)
        key = name, id(select)
        if key not in self._known:
            self._known[key] = None  # for names that are defined by each other
            meanings = self._in_source(name, select) or [
                m
                for m in self._meanings.get(name, ())
                if not isinstance(m, exp.Expr) or m.parent is not select
            ]
            kinds = {self.of(meaning) if isinstance(meaning, exp.Expr) else meaning for meaning in meanings}
            self._known[key] = kinds.pop() if len(kinds) == 1 else None
        return self._known[key]

    def _in_source(self, name: str, select: exp.Select | None) -> list[Type | exp.Expr | None]:
        """What `name` is, if `select` reads one subquery and that gives an output the name."""
        if not select or select.args.get("joins") or not (start := select.args.get("from_")):
            return []
        source = self._ctes.get(start.this.name.lower()) if isinstance(start.this, exp.Table) else start.this
        if not isinstance(source, exp.CTE | exp.Subquery) or source.alias_column_names:
            return []
        nodes = source.this.dfs(prune=lambda node: isinstance(node, exp.Select))
        parts = [node.expressions for node in nodes if isinstance(node, exp.Select)]  # several, in a UNION
        if not parts or any(item.is_star for items in parts for item in items):
            return []
        places = [place for place, item in enumerate(parts[0]) if item.alias_or_name.lower() == name]
        return [items[place] for items in parts for place in places if place < len(items)]

    def _common(self, nodes: Iterable[exp.Expr | None]) -> Type | None:
        kinds = {self.of(node) for node in nodes if node is not None and not isinstance(node, exp.Null)}
        return _widest(kinds) or (kinds.pop() if len(kinds) == 1 else None)


def _arithmetic(left: Type | None, right: Type | None) -> Type | None:
    if left in _MOMENTS and right in _MOMENTS:
        return types.INT4 if left is right is types.DATE else types.INTERVAL
    if left in _MOMENTS:
        return types.TIMESTAMP if left is types.DATE and right is types.INTERVAL else left
    return types.INTERVAL if types.INTERVAL in (left, right) else _widest({left, right})


def cast_type(to: exp.Expr) -> Type | None:
    if not isinstance(to.this, exp.DType):
        return None
    if to.this == exp.DType.ARRAY:
        return types.ARRAYS.get(cast_type(to.expressions[0]) or types.TEXT)
    return _CASTS.get(to.this) or type_of(to.this.value)


def _widest(kinds: set[Type | None]) -> Type | None:
    return max(kinds, key=_NUMBERS.index) if kinds and kinds <= set(_NUMBERS) else None


def parameter_type(parameter: exp.Expr, kinds: Kinds) -> Type:
    """The type that a parameter's place gives it."""
    node = parameter
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    parent, kind = node.parent, None
    if isinstance(parent, exp.Cast):
        kind = cast_type(parent.to)
    elif isinstance(parent, exp.Limit | exp.Offset | exp.Fetch):
        kind = types.INT8
    elif isinstance(parent, exp.Where | exp.Connector | exp.Not):
        kind = types.BOOL
    elif isinstance(parent, exp.Round) and node.arg_key == "decimals":
        kind = types.INT4
    elif parent and (isinstance(parent, exp.Any) or parent.name.lower() == "all") and parent.parent:
        kind = types.ARRAYS.get(kinds.of(parent.parent.this) or types.TEXT)
    elif isinstance(parent, exp.Binary | exp.In | exp.Between | exp.Coalesce):
        kind = next(
            filter(None, (kinds.of(other) for other in parent.iter_expressions() if other is not node)), None
        )
        if isinstance(parent, exp.Add | exp.Sub | exp.Mul | exp.Div) and kind not in _NUMBERS:
            kind = None
    return kind or types.UNKNOWN
