"""From a SELECT in DuckDB's dialect to one in Spark's that gives the same rows, of the same types."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.pushdown_projections import pushdown_projections
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from starlode.warehouse.connection import Connection
from starlode.warehouse.expressions import DIALECT
from starlode.warehouse.spark.inputs import Input, with_inputs
from starlode.warehouse.spark.types import UntranslatableError, folded, quoted
from starlode.warehouse.spark.values import Columns, Scope, Value, Values

_CLAUSES = {"expressions", "distinct", "from_", "joins", "where", "group", "having", "windows", "qualify"}
_LAST_CLAUSES = {"order", "limit", "offset"}
_GROUPINGS: dict[type[exp.Expr], str] = {
    exp.GroupingSets: "GROUPING SETS ",
    exp.Rollup: "ROLLUP ",
    exp.Cube: "CUBE ",
    exp.Tuple: "",
}
_KEPT = "_qualifies"


@dataclass(frozen=True)
class Translation:
    sql: str
    inputs: dict[str, tuple[Input, set[str]]]  # by their names in `sql`, each with the columns that it reads


def translate(select: str, views: Mapping[str, str], connection: Connection) -> Translation:
    try:
        query, inputs = with_inputs(select, views, connection)
        query = _spelt_out(query, inputs)
    except SqlglotError as error:
        raise UntranslatableError(f"this query ({str(error).partition('. Line')[0]})") from None
    used: dict[str, set[str]] = {}
    for table in query.find_all(exp.Table):
        reader = table.parent_select
        assert reader is not None
        names = (column.name for column in reader.find_all(exp.Column) if column.table == table.alias)
        used.setdefault(table.name, set()).update(names)
    sql, _ = _Queries(connection, inputs).query(query, {})
    return Translation(sql, {name: (inputs[name], columns) for name, columns in used.items()})


def _spelt_out(query: exp.Query, inputs: Mapping[str, Input]) -> exp.Query:
    """With each column's table, without DuckDB's shorthands, and without columns that nothing reads."""
    columns = {name: dict.fromkeys(source.columns, "UNKNOWN") for name, source in inputs.items()}
    schema = MappingSchema({**columns}, dialect=DIALECT)
    for node in query.find_all(exp.Select):
        _inline_windows(node)
        node.set("expressions", [_named(value, number) for number, value in enumerate(node.selects)])
    query = qualify(query, dialect=DIALECT, schema=schema, quote_identifiers=False)
    for node in query.find_all(exp.Select):
        if (group := node.args.get("group")) and group.args.get("all"):
            keys = [value.unalias().copy() for value in node.selects if _is_key(value)]
            node.set("group", exp.Group(expressions=keys) if keys else None)
    for ordered in list(query.find_all(exp.Ordered)):
        if isinstance(ordered.this, exp.Var) and ordered.name.upper() == "ALL":
            _order_by_all(ordered)
    for union in reversed(list(query.find_all(exp.Union))):
        if union.args.pop("by_name", None):
            _align(union)
    return pushdown_projections(query)


def _named(value: exp.Expr, number: int) -> exp.Expr:
    """sqlglot would call `CAST(x AS INT)` x, which may be another column's name."""
    is_named = isinstance(value, exp.Alias | exp.Column | exp.Star)
    return value if is_named else exp.Alias(this=value, alias=exp.to_identifier(f"_value_{number}"))


def _inline_windows(node: exp.Select) -> None:
    """A named window may build on an earlier one, so those are completed first."""
    named = {folded(window.name): window for window in node.args.pop("windows", None) or ()}
    if not named:
        return
    used = [window for window in node.find_all(exp.Window) if window.parent_select is node]
    for window in [*named.values(), *used]:
        if base := named.get(folded(window.alias)):
            window.set("alias", None)
            for key in ("partition_by", "order", "spec"):
                window.set(key, window.args.get(key) or base.copy().args.get(key))


def _order_by_all(ordered: exp.Ordered) -> None:
    order, query = ordered.parent, ordered.find_ancestor(exp.Query)
    assert order is not None and query is not None
    columns = (exp.column(name) for name in query.named_selects)
    order.set("expressions", [exp.Ordered(**ordered.args | {"this": column}) for column in columns])


def _is_key(value: exp.Expr) -> bool:
    """Whether GROUP BY ALL groups by `value`."""
    own = list(value.walk(prune=lambda node: isinstance(node, exp.Query)))
    return bool(value.find(exp.Column)) and not any(isinstance(node, exp.AggFunc) for node in own)


def _align(union: exp.Union) -> None:
    """Give both sides of a UNION BY NAME the same columns, in the same order."""
    names = list(dict.fromkeys([*union.left.named_selects, *union.right.named_selects]))
    for key in ("this", "expression"):
        side = union.args[key].unnest()
        values = (exp.column(name, "side") if name in side.named_selects else exp.null() for name in names)
        aliased = (
            exp.alias_(value, exp.to_identifier(name)) for value, name in zip(values, names, strict=True)
        )
        union.set(key, exp.select(*aliased).from_(side.subquery("side", copy=False), copy=False))


class _Queries:
    """Each method gives Spark's SQL, and the columns that it has."""

    def __init__(self, connection: Connection, inputs: Mapping[str, Input]) -> None:
        self._connection, self._inputs = connection, inputs

    def query(self, node: exp.Expr, outer: Scope) -> tuple[str, Columns]:
        assert isinstance(node, exp.Query)
        if isinstance(node, exp.Select):
            return self._select(node, outer)
        if isinstance(node, exp.SetOperation):
            sql, columns = self._set_operation(node, outer)
        else:
            sql, columns = self.query(node.this, outer)
        if last := self._last_clauses(node, self._values({"": columns})):
            sql = f"SELECT * FROM ({sql}) {last}"
        return sql, columns

    def _select(self, node: exp.Select, outer: Scope) -> tuple[str, Columns]:
        for key in {key for key, clause in node.args.items() if clause} - _CLAUSES - _LAST_CLAUSES:
            raise UntranslatableError(key.upper())
        if (distinct := node.args.get("distinct")) and distinct.args.get("on"):
            raise UntranslatableError("DISTINCT ON")
        scope = dict(outer)
        values = self._values(scope)
        clauses = [self._source(node.args["from_"].this, "FROM", scope)] if node.args.get("from_") else []
        clauses += [self._join(join, scope, values) for join in node.args.get("joins") or ()]
        if where := node.args.get("where"):
            clauses.append(f"WHERE {values.test(where.this)}")
        if group := node.args.get("group"):
            clauses.append(
                f"GROUP BY {', '.join(self._key(key, values) for key in group.iter_expressions())}"
            )
        outputs = {output.alias_or_name: values.of(output.unalias()) for output in node.selects}
        if len(outputs) < len(node.selects):
            raise UntranslatableError("two columns of one name")
        scope[""] = {name: value.kind for name, value in outputs.items()}
        having, kept = node.args.get("having"), node.args.get("qualify")
        if having and any(window.parent_select is node for window in node.find_all(exp.Window)):
            clauses.append(f"HAVING {values.test(having.this)}")
        elif having:  # there Spark fails to find some of the columns
            kept = having
        listed = [f"{value.sql} AS {quoted(name)}" for name, value in outputs.items()]
        if kept:
            rows = f"SELECT {', '.join(listed)}, {values.test(kept.this)} AS {_KEPT} {' '.join(clauses)}"
            listed, clauses = list(map(quoted, outputs)), [f"FROM ({rows}) WHERE {_KEPT}"]
        keyword = "SELECT DISTINCT" if distinct else "SELECT"
        return " ".join([keyword, ", ".join(listed), *clauses, self._last_clauses(node, values)]), scope[""]

    def _source(self, node: exp.Expr, keyword: str, scope: dict[str, Columns]) -> str:
        if isinstance(node, exp.Subquery):
            sql, columns = self.query(node, scope)
            sql = f"({sql})"
        else:
            sql, columns = (
                node.name,
                {folded(name): kind for name, kind in self._inputs[node.name].columns.items()},
            )
        scope[node.alias] = columns
        return f"{keyword} {sql} AS {quoted(node.alias)}"

    def _join(self, node: exp.Join, scope: dict[str, Columns], values: Values) -> str:
        if node.method not in ("", "NATURAL"):
            raise UntranslatableError(f"{node.method} JOIN")
        source = self._source(node.this, f"{node.side} {node.kind} JOIN".strip(), scope)
        return f"{source} ON {values.test(node.args['on'])}" if node.args.get("on") else source

    def _key(self, node: exp.Expr, values: Values) -> str:
        if type(node) in _GROUPINGS:
            return (
                f"{_GROUPINGS[type(node)]}({', '.join(self._key(key, values) for key in node.expressions)})"
            )
        return values.of(node).sql

    def _last_clauses(self, node: exp.Query, values: Values) -> str:
        clauses = []
        if order := node.args.get("order"):
            clauses.append(f"ORDER BY {', '.join(map(values.ordered, order.expressions))}")
        for key in ("limit", "offset"):
            if count := node.args.get(key):
                if count.args.get("limit_options") or not count.expression:
                    raise UntranslatableError(count.sql(DIALECT).strip())
                clauses.append(f"{key.upper()} CAST({values.of(count.expression).sql} AS INT)")
        return " ".join(clauses)

    def _set_operation(self, node: exp.SetOperation, outer: Scope) -> tuple[str, Columns]:
        sides, values = [self.query(side, outer) for side in (node.left, node.right)], self._values({})
        operands = [[Value(quoted(name), kind) for name, kind in columns.items()] for _, columns in sides]
        pairs = zip(sides[0][1], zip(*operands, strict=True), strict=True)
        columns = {name: values.shared_type(pair) for name, pair in pairs}
        selects = []
        for (sql, _), own in zip(sides, operands, strict=True):
            casts = zip(own, columns.items(), strict=True)
            listed = (
                f"{values.cast(v, kind, exp.column(name))} AS {quoted(name)}" for v, (name, kind) in casts
            )
            selects.append(f"SELECT {', '.join(listed)} FROM ({sql})")
        return f" {node.key.upper()} {'DISTINCT' if node.args.get('distinct') else 'ALL'} ".join(
            selects
        ), columns

    def _values(self, scope: Scope) -> Values:
        return Values(self._connection, scope, lambda query: self.query(query, scope))
