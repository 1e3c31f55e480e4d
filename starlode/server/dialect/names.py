"""The names of a query's tables and of its output columns."""

from collections.abc import Mapping

from sqlglot import exp

from starlode.server.catalog.catalog import SystemCatalog
from starlode.server.catalog.functions import GIVING_ROWS
from starlode.server.catalog.objects import DATABASE, SCHEMA
from starlode.server.dialect.kinds import cast_type
from starlode.server.errors import SqlError, State
from starlode.warehouse.errors import suggest

_NO_NAME = "?column?"
_SPELT_OTHERWISE: dict[type[exp.Expr], str] = {
    exp.AtTimeZone: "timezone",
    exp.StrPosition: "position",
    exp.GroupConcat: "string_agg",
}
_WRAPPERS = (exp.Paren, exp.Window, exp.Filter, exp.WithinGroup, exp.Bracket, exp.Collate, exp.Subquery)


def name_outputs(tree: exp.Expr, source: str) -> None:
    """Give each output the name that PostgreSQL would."""
    for select in tree.find_all(exp.Select):
        for item in list(select.expressions):
            if not isinstance(item, exp.Alias | exp.Column | exp.Star):
                name = exp.to_identifier(_name(item, source) or _weak_name(item), quoted=True)
                item.replace(alias := exp.Alias(alias=name))
                alias.set("this", item)


def _name(node: exp.Expr, source: str) -> str | None:
    if isinstance(node, exp.Column | exp.Alias):
        return node.alias_or_name
    if isinstance(node, exp.Anonymous) and node.name.lower() == "measure" and node.expressions:
        return str(node.expressions[0].name)
    if isinstance(node, exp.Select):
        return _name(node.expressions[0], source) if node.expressions else None
    if isinstance(node, (*_WRAPPERS, exp.Cast)):
        return _name(node.this, source)
    if isinstance(node, exp.Dot):
        return node.text("expression").lower()
    if isinstance(node, exp.Case):
        return _name(default, source) if (default := node.args.get("default")) else None
    if isinstance(node, exp.Trim):
        return {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(node.text("position"), "btrim")
    if type(node) in _SPELT_OTHERWISE:
        return _SPELT_OTHERWISE[type(node)]
    if isinstance(node, exp.Func) and "start" in node.meta:
        return source[node.meta["start"] : node.meta["end"] + 1].strip('"').lower()
    return (
        node.sql_name().lower() if isinstance(node, exp.Func) and not isinstance(node, exp.Binary) else None
    )


def _weak_name(node: exp.Expr) -> str:
    node = node.unnest()
    if isinstance(node, exp.Cast):
        kind = cast_type(node.to)
        return (kind.element or kind).name if kind else node.to.name.lower()
    return node.key if isinstance(node, exp.Case | exp.Interval) else _NO_NAME


def find_tables(tree: exp.Expr, catalog: SystemCatalog) -> list[Mapping[str, str]]:
    """Put each table's name in DuckDB in the place of its own. Returns the columns of each."""
    local = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    found = []
    for node in list(tree.find_all(exp.Table, exp.Column, exp.Unnest)):
        if isinstance(node, exp.Column):
            node.set("db", None)
            node.set("catalog", None)
        elif isinstance(node.this, exp.Anonymous) and (sql := GIVING_ROWS.get(node.this.name.lower())):
            node.replace(exp.Subquery(this=exp.var(sql), alias=node.args.get("alias")))
        elif not isinstance(node.this, exp.Identifier):
            alias = node.args.get("alias")
            if alias and not alias.columns:  # a function's one column has the name of its table
                alias.set("columns", [alias.this.copy()])
        elif isinstance(node, exp.Table) and (node.db or node.name.lower() not in local):
            table = catalog.find(node.db, node.name) if node.catalog in ("", DATABASE) else None
            if table is None:
                name = ".".join(part.name for part in node.parts)
                hint = suggest(node.name, catalog.names) if node.db in ("", SCHEMA) else None
                raise SqlError(State.UNDEFINED_TABLE, f'relation "{name}" does not exist', hint=hint)
            node.set("alias", node.args.get("alias") or exp.TableAlias(this=node.this.copy()))
            node.set("this", exp.to_identifier(table[0], quoted=True))
            node.set("db", exp.to_identifier("main") if table[0].lower() in local else None)
            node.set("catalog", None)
            found.append(table[1])
    return found
