"""Translating one expression.

The engines differ mostly in the types that they give and the casts that they imply. So DuckDB itself
is asked for the type of each operation and the value of each constant, and Spark is told both.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import duckdb
from duckdb.sqltypes import BOOLEAN, DOUBLE, VARCHAR
from sqlglot import exp

from starlode.warehouse.connection import Connection
from starlode.warehouse.expressions import DIALECT
from starlode.warehouse.spark.constants import spark_constant, text_literal
from starlode.warehouse.spark.rules import OPERANDS, candidates
from starlode.warehouse.spark.types import (
    MOMENTS,
    NUMBERS,
    Type,
    UntranslatableError,
    cast,
    quoted,
    spark_type,
)

Columns = dict[str, Type]
Scope = Mapping[str, Columns]  # by table; under "" are the SELECT's own outputs

_NOT_CONSTANT = (exp.Column, exp.Star, exp.AggFunc, exp.Window, exp.Query, exp.Explode)
_NOT_VALUES = (exp.Any, exp.All, exp.Columns, exp.Slice)
_MAY_VARY = (exp.Rand, exp.Uuid, exp.Anonymous)
_VARIADIC = {exp.Coalesce: "coalesce", exp.Greatest: "greatest", exp.Least: "least"}


@dataclass(frozen=True)
class Value:
    sql: str  # Spark's
    kind: Type
    constant: str | None = None  # DuckDB's SQL, if it is one: a literal adapts to what stands beside it


class Values:
    def __init__(
        self, connection: Connection, scope: Scope, subquery: Callable[[exp.Expr], tuple[str, Columns]]
    ) -> None:
        """`subquery` translates a query that stands in an expression."""
        self._connection, self._scope, self._subquery = connection, scope, subquery
        self._known: dict[exp.Expr, Value] = {}

    def of(self, node: exp.Expr) -> Value:
        if node not in self._known:
            is_constant = not node.find(*_NOT_CONSTANT, *_NOT_VALUES, *_MAY_VARY)
            self._known[node] = self._constant(node.sql(DIALECT)) if is_constant else self._computed(node)
        return self._known[node]

    def test(self, node: exp.Expr) -> str:
        """A condition in a place where empty is as good as false."""
        node = node.unnest() if isinstance(node, exp.Paren) else node
        if isinstance(node, exp.And | exp.Or):
            return f"({f' {node.key.upper()} '.join(map(self.test, node.flatten()))})"
        if isinstance(node, exp.In) and node.args.get("query"):
            return "({} IN ({}))".format(*self._among(node))
        return self.cast(self.of(node), BOOLEAN, node)

    def cast(self, value: Value, kind: Type, within: exp.Expr) -> str:
        if value.constant and value.kind != kind:
            return self._constant(f"CAST({value.constant} AS {kind})").sql
        if (sql := cast(value.sql, value.kind, kind)) is None:
            raise UntranslatableError(f"{value.kind} as {kind}, in {shown(within)},")
        return sql

    def shared_type(self, values: Sequence[Value]) -> Type:
        return self._type(lambda names: f"coalesce({', '.join(names)}, NULL)", values)

    def _computed(self, node: exp.Expr) -> Value:
        match node:
            case exp.Column():
                name = ".".join(quoted(part.name) for part in node.parts)
                return Value(name, self._scope[node.table][node.name])
            case exp.Paren():
                return self.of(node.this)
            case exp.And() | exp.Or():
                tests = (self.cast(self.of(part), BOOLEAN, node) for part in node.flatten())
                return Value(f"({f' {node.key.upper()} '.join(tests)})", BOOLEAN)
            case exp.Cast():
                return self._explicit_cast(node)
            case exp.Case():
                return self._case(node)
            case exp.In() if not node.args.get("field"):
                return self._membership(node)
            case exp.Exists():
                return Value(f"(EXISTS ({self._subquery(node.this.unnest())[0]}))", BOOLEAN)
            case exp.Subquery():
                sql, columns = self._subquery(node.unnest())
                return Value(f"({sql})", next(iter(columns.values())))
            case exp.Window():
                return self._call(node.this, self._over(node))
            case exp.Coalesce() | exp.Greatest() | exp.Least():
                operands, kind = self._alike([node.this, *node.expressions], node)
                return Value(f"{_VARIADIC[type(node)]}({', '.join([*operands, 'NULL'])})", kind)
            case exp.Concat():
                texts = [self.cast(self.of(part), VARCHAR, node) for part in node.expressions]
                separator = [] if isinstance(node, exp.ConcatWs) else ["''"]  # that has its own, first
                return Value(f"concat_ws({', '.join(separator + texts)})", VARCHAR)
            case exp.Struct() if all(isinstance(field, exp.PropertyEQ) for field in node.expressions):
                fields = {field.name: self.of(field.expression) for field in node.expressions}
                listed = ", ".join(f"{text_literal(name)}, {value.sql}" for name, value in fields.items())
                kind = duckdb.struct_type({name: value.kind for name, value in fields.items()})
                return Value(f"named_struct({listed})", kind)
        return self._call(node)

    def _call(self, node: exp.Expr, over: str = "") -> Value:
        """By the first rule that fits."""
        call, only = (node.this, node.expression.this) if isinstance(node, exp.Filter) else (node, None)
        if isinstance(call, exp.Count | exp.ApproxDistinct):
            call = _plain_count(call)
        for pattern, nodes, spelling in candidates(call):
            operands = {name: self.of(operand) for name, operand in nodes.items()}
            if not all(_takes(name, value) for name, value in operands.items()):
                continue
            kind = self._result_type(pattern, operands, " OVER ()" if over else "")
            if kind.id == "interval":
                break
            texts = self._operands(operands, kind, node)
            if only:
                first = min(texts, key=spelling.find)
                texts[first] = f"if({self.test(only)}, {texts[first]}, NULL)"
            sql = spelling.format(**texts, over=over, type=spark_type(kind))
            is_open = kind.id in NUMBERS | MOMENTS and not isinstance(call, exp.Explode)
            return Value(f"CAST({sql} AS {spark_type(kind)})" if is_open else f"({sql})", kind)
        raise UntranslatableError(shown(node))

    def _operands(self, operands: Mapping[str, Value], result: Type, node: exp.Expr) -> dict[str, str]:
        kinds = {"same": result, "text": VARCHAR, "real": DOUBLE}
        if alike := [value for name, value in operands.items() if _role(name) == "alike"]:
            kinds["alike"] = self.shared_type(alike)
        return {
            name: value.constant
            if _role(name) == "size" and value.constant
            else self.cast(value, kinds.get(_role(name), value.kind), node)
            for name, value in operands.items()
        }

    def _alike(self, nodes: Sequence[exp.Expr], within: exp.Expr) -> tuple[list[str], Type]:
        values = [self.of(node) for node in nodes]
        kind = self.shared_type(values)
        return [self.cast(value, kind, within) for value in values], kind

    def _explicit_cast(self, node: exp.Cast) -> Value:
        value, kind = self.of(node.this), self._connection.sqltype(node.to.sql(DIALECT))
        sql = self.cast(value, kind, node)
        if isinstance(node, exp.TryCast) and sql != value.sql:
            if sql != f"CAST({value.sql} AS {spark_type(kind)})":
                raise UntranslatableError(shown(node))
            sql = f"TRY_{sql}"
        return Value(sql, kind)

    def _case(self, node: exp.Case) -> Value:
        branches = node.args["ifs"]
        tests = [self.test(node.this.eq(branch.this) if node.this else branch.this) for branch in branches]
        results = [*(branch.args["true"] for branch in branches), node.args.get("default") or exp.null()]
        (*values, otherwise), kind = self._alike(results, node)
        whens = " ".join(f"WHEN {test} THEN {value}" for test, value in zip(tests, values, strict=True))
        return Value(f"CASE {whens} ELSE {otherwise} END", kind)

    def _membership(self, node: exp.In) -> Value:
        if not node.args.get("query"):
            (value, *listed), _ = self._alike([node.this, *node.expressions], node)
            return Value(f"({value} IN ({', '.join(listed)}))", BOOLEAN)
        # Outside WHERE, Spark gives false where an empty value makes the answer unknown.
        value, members = self._among(node)
        has_empty = f"(SELECT bool_or(member IS NULL) FROM ({members}))"
        is_unknown = f"{has_empty} OR ({value} IS NULL AND NOT {has_empty})"
        return Value(
            f"CASE WHEN {value} IN ({members}) THEN TRUE WHEN {is_unknown} THEN NULL ELSE FALSE END", BOOLEAN
        )

    def _among(self, node: exp.In) -> tuple[str, str]:
        """The two sides of IN (SELECT ...), in one type."""
        sql, columns = self._subquery(node.args["query"].unnest())
        sides = [self.of(node.this), Value("listed.member", next(iter(columns.values())))]
        value, member = (self.cast(side, self.shared_type(sides), node) for side in sides)
        return value, f"SELECT {member} AS member FROM ({sql}) AS listed(member)"

    def _over(self, node: exp.Window) -> str:
        keys = [self.of(key).sql for key in node.args.get("partition_by") or ()]
        clauses = [f"PARTITION BY {', '.join(keys)}"] if keys else []
        if order := node.args.get("order"):
            clauses.append(f"ORDER BY {', '.join(map(self.ordered, order.expressions))}")
        elif isinstance(node.this, exp.RowNumber):  # Spark wants an order: that in which the rows come
            clauses.append("ORDER BY monotonically_increasing_id()")
        if frame := node.args.get("spec"):
            if frame.args.get("exclude") or frame.find(exp.Column):
                raise UntranslatableError(shown(node))
            clauses.append(frame.sql("spark"))
        return f" OVER ({' '.join(clauses)})"

    def ordered(self, node: exp.Ordered) -> str:
        direction = "DESC" if node.args.get("desc") else "ASC"
        empties = "FIRST" if node.args.get("nulls_first") else "LAST"
        return f"{self.of(node.this).sql} {direction} NULLS {empties}"

    def _result_type(self, pattern: exp.Expr, operands: Mapping[str, Value], over: str) -> Type:
        if isinstance(pattern, exp.Grouping):  # which binds only beside a GROUP BY
            return self._connection.sqltype("BIGINT")

        def filled(names: Sequence[str]) -> str:
            given = dict(zip(operands, names, strict=True))
            call = pattern.transform(lambda n: exp.var(given[n.name]) if isinstance(n, exp.Column) else n)
            return call.sql(DIALECT) + over

        return self._type(filled, list(operands.values()))

    def _type(self, expression: Callable[[Sequence[str]], str], operands: Sequence[Value]) -> Type:
        """The type that DuckDB gives an expression, which is written over its operands' stand-ins."""
        names = [value.constant or f"v{number}" for number, value in enumerate(operands)]
        columns = [
            f"CAST(NULL AS {v.kind}) AS v{number}" for number, v in enumerate(operands) if not v.constant
        ]
        return self._connection.sql(
            f"SELECT {expression(names)} FROM (SELECT {', '.join([*columns, '0'])})"
        ).types[0]

    def _constant(self, sql: str) -> Value:
        return Value(*spark_constant(self._connection, sql), sql if sql.isalnum() else f"({sql})")


def shown(node: exp.Expr) -> str:
    """For a message: without the names of tables, which the user never wrote."""
    return node.transform(lambda n: exp.var(n.name) if isinstance(n, exp.Column) else n).sql(DIALECT)


def _plain_count(call: exp.Expr) -> exp.Expr:
    """Count a constant for the rows, and distinct values for their hashes, which Spark's are not."""
    counted = call.this
    if counted is None or isinstance(counted, exp.Star):
        return exp.Count(this=exp.Literal.number(1), big_int=True)
    call = call.copy()
    hashed = call.this.expressions[0] if isinstance(counted, exp.Distinct) else call.this
    if isinstance(hashed, exp.Anonymous) and hashed.name.lower() == "hash":
        fields = enumerate(hashed.expressions)
        hashed.replace(
            exp.Struct(
                expressions=[exp.PropertyEQ(this=exp.to_identifier(f"v{n}"), expression=v) for n, v in fields]
            )
        )
    return call


def _role(operand: str) -> str:
    return operand.rstrip("23")


def _takes(operand: str, value: Value) -> bool:
    if _role(operand) == "size":
        return bool(value.constant and value.constant.isdigit())
    return value.kind.id in OPERANDS.get(_role(operand), {value.kind.id})
