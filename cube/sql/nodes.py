"""Parse trees whose columns stand for the cube's keys, and what is known of their nodes."""

from collections.abc import Collection, Iterator

from sqlglot import exp

from starlode.cube.levels import Key

ROW_WISE = "row_wise"  # marks a function that sqlglot does not know, whose value follows from its arguments

_ROW_WISE_FUNCTIONS = (
    *(
        exp.Connector,
        exp.Case,
        exp.If,
        exp.Cast,
        exp.Coalesce,
        exp.Nullif,
        exp.Greatest,
        exp.Least,
        exp.Array,
    ),
    *(exp.Abs, exp.Round, exp.Floor, exp.Ceil, exp.Trunc, exp.Pow, exp.Sqrt, exp.Ln, exp.Exp, exp.Sign),
    *(
        exp.Lower,
        exp.Upper,
        exp.Concat,
        exp.Substring,
        exp.Left,
        exp.Right,
        exp.Trim,
        exp.Length,
        exp.Replace,
    ),
    *(exp.StartsWith, exp.StrPosition, exp.RegexpLike, exp.RegexpILike, exp.TimeToStr, exp.StrToTime),
    *(exp.Extract, exp.Year, exp.Quarter, exp.Month, exp.Day, exp.TimestampTrunc, exp.DateTrunc),
    *(exp.CurrentDate, exp.CurrentTimestamp),
)
_MANY_ROWS = (exp.Query, exp.Window, exp.Star, exp.PositionalColumn, exp.Lambda)


def key_node(key: Key) -> exp.Column:
    node = exp.column(key.column, key.owner, quoted=True)
    node.meta["key"] = key
    return node


def key_of(node: exp.Expr) -> Key | None:
    return node.meta.get("key") if isinstance(node, exp.Column) else None


def keys_in(node: exp.Expr) -> list[Key]:
    return [key for column in node.find_all(exp.Column, bfs=False) if (key := key_of(column))]


def own_nodes(root: exp.Expr) -> Iterator[exp.Expr]:
    """`root` and all under it, but nothing inside a subquery."""
    return root.dfs(prune=lambda node: isinstance(node, exp.Query) and node is not root)


def has_only(node: exp.Expr, parts: Collection[str]) -> bool:
    return all(name in parts or not value for name, value in node.args.items())


def is_plain(node: exp.Expr) -> bool:
    """Whether `node` itself is known to give one value for each row, and the same for equal rows."""
    if isinstance(node, exp.Func):
        return isinstance(node, _ROW_WISE_FUNCTIONS) or ROW_WISE in node.meta
    return not isinstance(node, _MANY_ROWS)


def is_row_wise(root: exp.Expr) -> bool:
    return all(map(is_plain, root.walk()))


def is_measure(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() == "measure"


def is_aggregate(node: exp.Expr) -> bool:
    """Whether `node` gathers a group's rows, with any FILTER. A window function works on the groups."""
    if isinstance(node.parent, exp.Window | exp.Filter | exp.WithinGroup) and node.arg_key == "this":
        return False
    call = node
    while isinstance(call, exp.Filter | exp.WithinGroup):
        call = call.this
    return is_measure(call) or (isinstance(call, exp.AggFunc) and not isinstance(call, exp.Grouping))


def without_filter(aggregate: exp.Expr) -> tuple[exp.Expr, exp.Expr | None]:
    """The call, and the condition of its FILTER."""
    return (
        (aggregate.this, aggregate.expression.this)
        if isinstance(aggregate, exp.Filter)
        else (aggregate, None)
    )
