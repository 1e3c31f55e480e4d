"""What a source's `sql` reads, and whether it takes the rows of one source one at a time."""

from collections.abc import Collection, Iterator

import sqlglot
from msgspec.structs import replace
from sqlglot import exp
from sqlglot.optimizer.scope import traverse_scope
from sqlglot.tokenizer_core import TokenType

from starlode.etl.feed import find_column
from starlode.etl.feeds.passages import made_by, may_filter, passages
from starlode.etl.feeds.sql import TRACE
from starlode.etl.lineage import LINEAGE
from starlode.etl.state import JoinCheck, SourceQuery
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.expressions import DIALECT, tokenize
from starlode.warehouse.quoting import identifier

_GENERATORS = (exp.GenerateSeries, exp.Unnest)
_ROW_CLAUSES = {"expressions", "from_", "joins", "where"}
_ACROSS_ROWS = (exp.AggFunc, exp.Window, exp.Explode, exp.Unnest, exp.Columns, exp.Pivot, exp.TableSample)


def parse_source_sql(text: str, sources: Collection[str], *, changes_grain: bool) -> SourceQuery:
    tokens = tokenize(text)
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        text = text[: tokens.pop().start]
    try:
        statements = sqlglot.parse(text, read=DIALECT)
    except sqlglot.ParseError as error:
        near = error.errors[0].get("highlight") if error.errors else None
        raise UsageError("Cannot read this SQL" + (f" near {near!r}." if near else ".")) from None
    except RecursionError:
        raise UsageError("This SQL is nested too deeply.") from None
    if len(statements) != 1 or not isinstance(query := statements[0], exp.Query | exp.Pivot | exp.Values):
        raise UsageError("A source's `sql` must be one SELECT.")
    for clause in list(query.find_all(exp.From)):
        _lift_joins(clause)
    tables = list(_source_tables(query, sources))
    inputs = tuple(dict.fromkeys(name for _, name in tables))
    joins = () if changes_grain else tuple(filter(None, map(_join_check, query.find_all(exp.Select))))
    whole = SourceQuery(
        sql=text,
        inputs=inputs,
        joins=joins,
        passages=passages(query, inputs, changes_grain=changes_grain),
        filters=may_filter(query),
    )
    if changes_grain or not isinstance(query, exp.Select) or not _is_row_by_row(query):
        return whole
    first = query.args["from_"].this
    base = next((name for table, name in tables if table is first), None)
    if [name for _, name in tables].count(base or "") != 1 or tokens[0].token_type != TokenType.SELECT:
        return whole
    # The user's text is kept as it is, since writing the tree out again might change its meaning.
    lineage = "".join(
        f"{identifier(first.alias_or_name)}.{column} AS {TRACE}{column}, " for column in LINEAGE
    )
    traced = f"SELECT {lineage}{text[tokens[0].end + 1 :]}"
    return replace(whole, base=base, traced=traced, made=made_by(query, first.alias_or_name))


def _lift_joins(clause: exp.From) -> None:
    """In `FROM (a JOIN b)`, and where FROM comes first, the parser hangs the joins on the first table."""
    table = clause.this
    while isinstance(table, exp.Subquery) and not table.alias and isinstance(table.this, exp.Table):
        table = table.this
    if isinstance(clause.parent, exp.Select) and isinstance(table, exp.Table) and table.args.get("joins"):
        clause.parent.set("joins", [*table.args["joins"], *(clause.parent.args.get("joins") or ())])
        table.set("joins", None)
        clause.set("this", table)


def _source_tables(query: exp.Expr, sources: Collection[str]) -> Iterator[tuple[exp.Table, str]]:
    own = {
        id(table)
        for scope in traverse_scope(query)
        for table in scope.tables
        if table.name.casefold() in map(str.casefold, scope.cte_sources)
    }
    for table in query.find_all(exp.Table):
        if id(table) in own or isinstance(table.this, _GENERATORS):
            continue
        if not isinstance(table.this, exp.Identifier) or table.db:
            hint = "Make a source of each file or table, and name that."
            raise UsageError(
                f"A source's `sql` reads only other sources, not {table.sql(DIALECT)}.", hint=hint
            )
        if (name := find_column(table.name, sources)) is None:
            raise UsageError(f"There is no source {table.name!r}.", hint=suggest(table.name, sources))
        yield table, name


def _is_row_by_row(query: exp.Select) -> bool:
    clauses = {name for name, value in query.args.items() if value}
    if not (clauses <= _ROW_CLAUSES and "from_" in clauses) or query.find(*_ACROSS_ROWS):
        return False
    if any(
        join.side in ("RIGHT", "FULL") or join.method == "POSITIONAL"
        for join in query.args.get("joins") or ()
    ):
        return False
    alias = query.args["from_"].this.args.get("alias")
    return not (alias and alias.columns)


def _join_check(select: exp.Select) -> JoinCheck | None:
    """Number the first table's rows, join them as the query does, and count. Filters are left out."""
    joins = [join for join in select.args.get("joins") or () if join.kind not in ("SEMI", "ANTI")]
    if not joins or not select.args.get("from_"):
        return None
    first = select.args["from_"].this
    alias = first.alias_or_name or "first"
    numbered = (
        exp.select("*", "row_number() OVER () AS _nth").from_(first.copy()).subquery(exp.to_identifier(alias))
    )
    rows = exp.select("count(*)").from_(first.copy()).subquery()
    check = exp.select(rows, "count(*)", "count(DISTINCT _nth)").from_(numbered)
    check.set("joins", [join.copy() for join in joins])
    where = select.args.get("where")
    if where and not all(join.args.get("on") or join.args.get("using") or join.method for join in joins):
        parts = where.this.flatten() if isinstance(where.this, exp.And) else [where.this]
        check = check.where(*(part.copy() for part in parts if len(set(part.find_all(exp.Column))) > 1))
    enclosing: exp.Expr | None = select
    while enclosing:
        if named := enclosing.args.get("with_"):
            check = exp.select("*").from_(check.subquery())
            check.set("with_", named.copy())
        enclosing = enclosing.parent
    return JoinCheck(table=first.name or alias, sql=check.sql(DIALECT))
