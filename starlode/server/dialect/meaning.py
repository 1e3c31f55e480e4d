"""Keeping PostgreSQL's meaning, where DuckDB would read the same SQL in another way or not at all."""

import re
from collections.abc import Callable
from functools import lru_cache

import sqlglot
from sqlglot import exp

from starlode.cube.sql.nodes import ROW_WISE, is_measure
from starlode.server import types
from starlode.server.dialect import functions
from starlode.server.dialect.formats import formatted, reading_format
from starlode.server.dialect.kinds import Kinds, cast_type, parameter_type
from starlode.server.errors import SqlError, State
from starlode.server.parameters import array_items, constant
from starlode.server.types import Type
from starlode.warehouse.quoting import literal

Macros = Callable[[str], str | None]  # from a function's name to that of the macro which stands for it

# Macros and templates may repeat an argument, so a nest of them grows exponentially.
_MAX_MACRO_DEPTH = 6
_MAX_REPEATED_NODES = 2_000
_MACROS = "macros"  # on a call: how many are nested in it

_NUMERIC_SIDE = "numeric side"  # on a quotient: the part that is a numeric, though maybe not to DuckDB

_ROUNDING = (exp.Round, exp.Trunc, exp.Floor, exp.Ceil)
_TYPED = (exp.Sum, exp.Div, exp.Cast, exp.AtTimeZone, *_ROUNDING)  # their meaning depends on a type
# A quotient is a float here, and 0.3 / 0.1 is just under 3. Its first 15 digits are PostgreSQL's.
_AS_DECIMAL = "CAST(printf('%.15g', CAST(x AS DOUBLE)) AS DECIMAL(38, 15))"
_WHOLE_TEXT = (  # DuckDB would round '1.5'
    "CASE WHEN regexp_matches(x, '[.eE]') THEN CAST(CAST('text ' || x AS INT) AS TEXT) ELSE x END"
)
_OFFSET_ZONE = re.compile(r"(?i)(UTC|GMT)[+-]\d")
_WHOLE = (types.INT2, types.INT4, types.INT8)
_FRACTION = re.compile(r"\s*[-+]?\d*[.eE][-+\deE]*\s*")
_TYPING = (exp.Cast, exp.Predicate, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Coalesce)  # give text a type
_SLOPED = ("regr_slope", "regr_intercept", "regr_r2")
_COUNTED_FROM_ZERO = ("indkey", "indoption", "indclass", "indcollation")  # the catalog's vectors
_CATALOG_TYPES = {
    "oid": "BIGINT",
    "xid": "BIGINT",
    "name": "TEXT",
    "char": "TEXT",
    "int2vector": "SMALLINT[]",
}
_IDENTIFIERS = ("regclass", "regtype", "regnamespace", "regproc")
_ISO_TEMPLATE = re.compile(r"(?i)YYYY-MM-DD( HH24:MI:SS(\.US)?)?")
_FRACTIONS = {"SECOND": "microsecond(x) * 0.000001", "MILLISECOND": "microsecond(x) * 0.001"}


class Meaning:
    def __init__(self, kinds: Kinds, macros: Macros) -> None:
        self._kinds, self._macros = kinds, macros

    def keep(self, tree: exp.Expr) -> None:
        """Types are told first, from the tree as written. Then each node is changed after its parts."""
        nodes = [
            (node, self._kinds.of(node.this) if isinstance(node, _TYPED) else None) for node in tree.dfs()
        ]
        for quotient in tree.find_all(exp.Div):
            sides = ("this", "expression")
            numerics = (side for side in sides if self._kinds.of(quotient.args[side]) is types.NUMERIC)
            quotient.meta[_NUMERIC_SIDE] = next(numerics, None)
        self._refuse_fractions(tree)
        for node, kind in reversed(nodes):
            if kind is types.NUMERIC and _cuts_digits(node) and node.this.find(exp.IntDiv, exp.Avg):
                _wrap(node.this, lambda x: _sql(_AS_DECIMAL, x))
            if isinstance(node, exp.Sum):
                self._sum(node, kind)
            elif isinstance(node, exp.Corr) or (
                isinstance(node, exp.Anonymous) and node.name.lower() in _SLOPED
            ):
                whole = _with_window(node)  # which is NaN to DuckDB where a side is constant
                _wrap(whole, lambda x: exp.Nullif(this=x, expression=_sql("CAST('NaN' AS DOUBLE)")))
                node.replace(self._changed(node, kind))
            elif (new := self._changed(node, kind)) is not node:
                node.replace(new)

    def _refuse_fractions(self, tree: exp.Expr) -> None:
        """DuckDB would round '1.5' where an integer is wanted."""
        for text in tree.find_all(exp.Literal):
            is_typed = text.is_string and isinstance(text.parent, _TYPING) and _FRACTION.fullmatch(text.name)
            if is_typed and (wanted := parameter_type(text, self._kinds)) in _WHOLE:
                constant(wanted, text.name)  # which raises

    def _changed(self, node: exp.Expr, kind: Type | None) -> exp.Expr:
        match node:
            case exp.Div() if kind is not types.INTERVAL:  # which truncates integers, and fails on zero
                if side := node.meta[_NUMERIC_SIDE]:
                    _wrap(node.args[side], lambda x: exp.Cast(this=x, to=exp.DataType.build("DOUBLE")))
                return exp.IntDiv(this=node.this, expression=node.expression)
            case exp.Cast():
                return self._cast(node, kind)
            case exp.Anonymous() if not is_measure(node):
                return self._call(node.name.lower(), node.expressions)
            case exp.Round() if node.args.get("decimals"):
                # A quotient is a float here. Its shortest spelling is the decimal that PostgreSQL has.
                node.set("this", _sql("CAST(CAST(x AS TEXT) AS DECIMAL(38, 12))", node.this))
            case exp.Round() if kind is types.FLOAT8:
                return _function("round_even", [node.this, exp.convert(0)])
            case exp.Fetch() if any(option.args.get("with_ties") for option in node.iter_expressions()):
                hint = "Keep the rows whose rank() is within the limit."
                raise SqlError(State.FEATURE_NOT_SUPPORTED, "WITH TIES is not available.", hint=hint)
            case exp.AtTimeZone():
                _at_time_zone(node, kind)
            case exp.EQ() | exp.NEQ() | exp.In() if isinstance(node.this, exp.Tuple):
                return _by_fields(node)
            case exp.Is(this=exp.Tuple() as row, expression=exp.Null()):  # of every field, either way
                negate = node.args.get("negate")
                tests = (
                    exp.Is(this=exp.Paren(this=x), expression=exp.Null(), negate=negate)
                    for x in row.expressions
                )
                return exp.Paren(this=exp.and_(*tests, copy=False))
            case exp.WithinGroup() if isinstance(node.this, exp.PercentileCont):
                # DuckDB would cut a value between two decimals to their scale.
                _wrap(node.expression.expressions[0].this, lambda x: _sql("CAST(x AS DOUBLE)", x))
            case exp.Extract():
                return _part_of(node.name, node.expression)
            case exp.Substring():
                return self._substring(node)
            case exp.Like() | exp.ILike() if not isinstance(node.parent, exp.Escape):
                if not node.expression.is_string or "\\" in node.expression.name:
                    return exp.Escape(this=node.copy(), expression=exp.Literal.string("\\"))
            case exp.SimilarTo():
                return _similar_to(node)
            case exp.EQ() if isinstance(node.expression, exp.Any):
                return _any(node)
            case exp.Bracket() if node.this.name in _COUNTED_FROM_ZERO:
                node.set("expressions", [index + 1 for index in node.expressions])
            case exp.Dot() if node.this.name == "information_schema":
                return node.expression  # type: ignore[no-any-return]
            case exp.Dot() if isinstance(node.expression, exp.Func):
                raise _no_function(f"{node.this.name}.{node.expression.name}")
        return node

    def _sum(self, call: exp.Sum, kind: Type | None) -> None:
        """The sum of bigints is a numeric, so that dividing it does not truncate."""
        whole = _with_window(call)
        term = call.this.expressions[0] if isinstance(call.this, exp.Distinct) else call.this
        if kind is types.INT8:
            _wrap(whole, lambda inner: exp.Cast(this=inner, to=exp.DataType.build("DECIMAL(38, 0)")))
        elif kind is None and _gathers(term):
            _wrap(whole, lambda inner: _sql("(x + CAST(0 AS DECIMAL(1, 0)))", inner))
        elif kind is None:
            _wrap(term, lambda inner: self._macro("summand", [inner]))

    def _cast(self, cast: exp.Cast, kind: Type | None) -> exp.Expr:
        value, to = cast.this, cast.to
        is_array = to.this == exp.DType.ARRAY
        name = (to.expressions[0] if is_array else to).sql().strip('"').lower()
        if name in _IDENTIFIERS and not is_array:
            return self._identified(cast, name)
        if name in (*_CATALOG_TYPES, *_IDENTIFIERS):
            cast.set(
                "to", to := exp.DataType.build(_CATALOG_TYPES.get(name, "TEXT") + "[]" * is_array, "duckdb")
            )
        target = cast_type(to)
        if value.is_string and target and (is_array or target is types.BYTEA or name == "decimal"):
            return _sql(constant(target, value.name))
        if name == "decimal" and not is_array:  # which to DuckDB has three places
            if kind in _WHOLE or (kind is None and _gathers(value)):
                return _sql("((x) + CAST(0 AS DECIMAL(1, 0)))", value)
            is_number = kind in (types.NUMERIC, types.FLOAT4, types.FLOAT8)
            return exp.Paren(this=value) if is_number else self._macro("as_numeric", [value])
        if target in _WHOLE and kind is types.TEXT:
            _wrap(value, lambda x: _sql(_WHOLE_TEXT, x))
        if target is types.TEXT and to.expressions:
            return _sql(f"left(CAST(x AS TEXT), {int(to.expressions[0].name)})", value)
        return cast

    def _identified(self, cast: exp.Cast, kind: str) -> exp.Expr:
        """A regclass or its like is a number when compared or passed on, and a name when shown."""
        if kind == "regproc":  # which the catalog holds as a name
            return _sql("replace(CAST(x AS TEXT), 'pg_catalog.', '')", cast.this)
        number, parent = self._macro(f"to_{kind}", [cast.this]), cast.parent
        is_shown = isinstance(parent, exp.Alias | exp.Ordered) or (
            isinstance(parent, exp.Cast) and cast_type(parent.to) is types.TEXT
        )
        return self._macro(f"{kind}_name", [number]) if is_shown else number

    def _call(self, name: str, arguments: list[exp.Expr]) -> exp.Expr:
        match name, arguments:
            case "all", [items]:
                return exp.All(this=exp.Subquery(this=exp.select(exp.Explode(this=items))))
            case "date_part", [part, value] if part.is_string and part.name.isalpha():
                return exp.cast(_part_of(part.name.upper(), value), exp.DType.DOUBLE)
            case "date", [value]:
                return exp.cast(value, exp.DType.DATE)
            case "to_char", [value, template] if template.is_string:
                return _sql(formatted(template.name), value)
            case "to_timestamp", [seconds]:
                return _function("to_timestamp", [seconds])
            case "to_date" | "to_timestamp", [text, template] if template.is_string:
                if not _ISO_TEMPLATE.fullmatch(template.name):
                    text = _function("strptime", [text, exp.Literal.string(reading_format(template.name))])
                return exp.cast(text, exp.DType.DATE if name == "to_date" else exp.DType.TIMESTAMP)
        if name in functions.AGGREGATE:
            return exp.AnonymousAggFunc(this=functions.AGGREGATE[name], expressions=arguments)
        if name in functions.SCALAR:
            return _function(functions.SCALAR[name], arguments, name not in functions.NOT_ROW_WISE)
        return self._macro(name, arguments)

    def _macro(self, name: str, arguments: list[exp.Expr]) -> exp.Expr:
        if not (macro := self._macros(name)):
            raise _no_function(name)
        depth = 1 + max((node.meta.get(_MACROS, 0) for part in arguments for node in part.walk()), default=0)
        if depth > _MAX_MACRO_DEPTH:
            raise _too_complex()
        call = _function(macro, arguments, name not in functions.NOT_ROW_WISE)
        call.meta[_MACROS] = depth
        return call

    def _substring(self, node: exp.Substring) -> exp.Expr:
        start, length = node.args.get("start") or exp.convert(1), node.args.get("length")
        if start.is_string and not length:
            group = int(bool(re.search(r"(?<!\\)\((?!\?)", start.name)))
            pattern = literal(start.name)
            return _sql(
                f"CASE WHEN regexp_matches(x, {pattern}) THEN regexp_extract(x, {pattern}, {group}) END",
                node.this,
            )
        if start.is_int and start.to_py() > 0:
            return node
        return self._macro("substr", [node.this, start, *([length] if length else [])])


def _part_of(part: str, value: exp.Expr) -> exp.Expr:
    """It is a numeric, and a second has its fraction."""
    if fraction := _FRACTIONS.get(part.upper().removesuffix("S")):
        return _sql(f"({fraction})", value)
    extract = exp.Extract(this=exp.var(part), expression=value)
    return exp.Cast(
        this=extract, to=exp.DataType.build(f"DECIMAL(18, {6 if part.upper() == 'EPOCH' else 0})")
    )


def _with_window(call: exp.Expr) -> exp.Expr:
    """An aggregate function's call, with any FILTER and OVER."""
    while isinstance(call.parent, exp.Filter | exp.Window) and call.arg_key == "this":
        call = call.parent
    return call


def _cuts_digits(node: exp.Expr) -> bool:
    if isinstance(node, exp.Cast):
        return cast_type(node.to) in _WHOLE
    return isinstance(node, _ROUNDING) and not isinstance(node, exp.Round)


def _at_time_zone(node: exp.AtTimeZone, kind: Type | None) -> None:
    if _OFFSET_ZONE.match(zone := node.text("zone")):
        raise SqlError(
            State.FEATURE_NOT_SUPPORTED,
            f"The zone {zone!r} is east of Greenwich to some and west to others.",
            hint="Name a place, such as 'Europe/Paris'.",
        )
    if kind is types.DATE:
        _wrap(node.this, lambda x: exp.cast(x, exp.DType.TIMESTAMPTZ))


def _by_fields(test: exp.Expr) -> exp.Expr:
    """Rows are compared field by field, so an empty one leaves the answer unknown. DuckDB would decide it."""
    fields, rows = test.this.expressions, test.expressions if isinstance(test, exp.In) else [test.expression]
    if not rows or not all(
        isinstance(row, exp.Tuple) and len(row.expressions) == len(fields) for row in rows
    ):
        return test
    if isinstance(test, exp.In) and len(rows) * len(list(test.this.walk())) > _MAX_REPEATED_NODES:
        if _only_picks_rows(test) and not any(row.find(exp.Null) for row in rows):
            return test
        raise SqlError(
            State.STATEMENT_TOO_COMPLEX, "This list of rows is too long.", hint="Join it as VALUES instead."
        )
    matches = (exp.and_(*(a.eq(b) for a, b in zip(fields, row.expressions, strict=True))) for row in rows)
    is_equal = exp.Paren(this=exp.or_(*matches, copy=False))
    return exp.Paren(this=exp.Not(this=is_equal)) if isinstance(test, exp.NEQ) else is_equal


def _only_picks_rows(test: exp.Expr) -> bool:
    """Whether it stands where false and unknown come to the same."""
    parent = test.parent
    while isinstance(parent, exp.And | exp.Or | exp.Paren):
        parent = parent.parent
    return isinstance(parent, exp.Where)


def _any(test: exp.EQ) -> exp.Expr:
    """A list of constants needs no subquery, and then its text takes the type of what it is compared with."""
    items = test.expression.this.unnest()
    if items.is_string:
        values = [exp.convert(item) for item in array_items(items.name)]
    elif isinstance(items, exp.Array) and not items.find(exp.Query):
        values = items.expressions
    else:
        return test
    return exp.Paren(this=exp.In(this=test.this, expressions=values)) if values else exp.false()


def _similar_to(test: exp.SimilarTo) -> exp.Expr:
    if not test.expression.is_string or isinstance(test.parent, exp.Escape):
        raise SqlError(
            State.FEATURE_NOT_SUPPORTED, "SIMILAR TO takes a constant pattern here, without ESCAPE."
        )
    signs = {"%": ".*", "_": ".", ".": r"\.", "^": r"\^", "$": r"\$"}
    pattern = re.sub(r"\\.|\[[^]]*\]|[%_.^$]", lambda m: signs.get(m[0], m[0]), test.expression.name)
    return _function("regexp_full_match", [test.this, exp.Literal.string(f"(?s){pattern}")])


def _gathers(node: exp.Expr) -> bool:
    """Whether it holds an aggregate, on whose type DuckDB cannot choose between macros."""
    return any(isinstance(part, exp.AggFunc | exp.Window) or is_measure(part) for part in node.walk())


def _function(name: str, arguments: list[exp.Expr], is_row_wise: bool = True) -> exp.Expr:
    call = exp.Anonymous(this=name, expressions=arguments)
    call.meta.update({ROW_WISE: True} if is_row_wise else {})
    return call


def _wrap(node: exp.Expr, around: Callable[[exp.Expr], exp.Expr]) -> None:
    node.replace(place := exp.Null())
    place.replace(around(node))


def _sql(template: str, value: exp.Expr | None = None) -> exp.Expr:
    """DuckDB's SQL, with `value` for each x in it."""
    tree = _parsed(template).copy()
    repeats = len(list(tree.find_all(exp.Column))) - 1
    if value is not None and repeats > 0 and repeats * len(list(value.walk())) > _MAX_REPEATED_NODES:
        raise _too_complex()
    for node in list(tree.find_all(exp.Column, exp.Func)):
        if isinstance(node, exp.Func):
            node.meta[ROW_WISE] = True
        elif value is not None:
            node.replace(value.copy())
    return tree


@lru_cache(maxsize=256)
def _parsed(template: str) -> exp.Expr:
    return sqlglot.parse_one(template, "duckdb")


def _too_complex() -> SqlError:
    return SqlError(State.STATEMENT_TOO_COMPLEX, "These functions are nested too deeply.")


def _no_function(name: str) -> SqlError:
    return SqlError(
        State.UNDEFINED_FUNCTION, f"function {name} does not exist here, or not with these arguments"
    )
