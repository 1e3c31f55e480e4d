"""Recognising a FROM clause that gives each row of one fact once, and what its columns mean."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache

import sqlglot
from sqlglot import exp

from starlode.cube.catalog import Catalog
from starlode.cube.levels import Key
from starlode.cube.sql.nodes import has_only, is_row_wise, key_node, key_of, own_nodes
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.expressions import DIALECT
from starlode.warehouse.sql.views import fact_views
from starlode.warehouse.star.star import Link
from starlode.warehouse.store.manifest import Manifest

Columns = dict[str, exp.Expr]  # each by the name that it has, with what it is in terms of keys

_PROJECTION = {"expressions", "from_", "joins", "where"}


class NotCubeError(UsageError):
    """The cube cannot answer this SELECT. That is an error only where it has a MEASURE."""


@dataclass
class FactRows:
    fact: str
    tables: dict[str, Columns]  # by alias
    conditions: list[exp.Expr] = field(default_factory=list)
    is_bridged: bool = False  # then a row comes once for each member, which only measures can allow for

    def find(self, column: exp.Column) -> exp.Expr | None:
        name, table = column.name.lower(), column.table.lower()
        found = [
            value
            for alias, columns in self.tables.items()
            if table in ("", alias)
            for own, value in columns.items()
            if own.lower() == name
        ]
        if len(found) > 1:
            raise NotCubeError(f"Ambiguous reference to the column {column.name!r}.")
        return found[0].copy() if found else None

    def resolve(self, root: exp.Expr, aliases: Collection[str] = ()) -> exp.Expr:
        """A copy of `root` in terms of keys. The names in `aliases` may stay, where no column has them."""
        holder = exp.Paren(this=root.copy())
        self._check_subqueries(holder)
        for column in [node for node in own_nodes(holder) if isinstance(node, exp.Column)]:
            if (value := self.find(column)) is not None:
                column.replace(value)
            elif column.table or column.name.lower() not in aliases:
                hint = suggest(column.name, [name for columns in self.tables.values() for name in columns])
                raise NotCubeError(f"Referenced column {column.sql(DIALECT)} was not found.", hint=hint)
        resolved: exp.Expr = holder.this.pop()
        return resolved

    def _check_subqueries(self, root: exp.Expr) -> None:
        """The cube gives its tables names of its own, so one of the user's could come to mean another."""
        for query in (node for node in own_nodes(root) if isinstance(node, exp.Query)):
            inner = {source.alias_or_name.lower() for source in query.find_all(exp.Table, exp.Subquery)}
            for column in query.find_all(exp.Column):
                if column.table.lower() in self.tables.keys() - inner - {""}:
                    raise NotCubeError(
                        f"Beside MEASURE(), a subquery cannot read the outer column {column.sql(DIALECT)}.",
                        hint="Write the condition as: column IN (SELECT ...).",
                    )


class RowFinder:
    """Sees through the star's joins, a fact's view, and subqueries that only pick columns and rows."""

    def __init__(self, manifest: Manifest, catalog: Catalog) -> None:
        self._catalog = catalog
        self._tables = {name.lower(): manifest.tables[name].public_columns for name in manifest.star.tables()}
        self._facts = {fact.table.lower(): name for name, fact in manifest.star.facts.items()}
        self._views = {name.lower(): sql for name, sql in fact_views(manifest).items()}
        self._view = cache(self._read_view)

    def rows_of(self, select: exp.Select, shadowed: Collection[str] = ()) -> FactRows:
        """The rows after FROM and WHERE. `shadowed` holds the names of the statement's WITH clauses."""
        joins: list[exp.Join] = select.args.get("joins") or []
        start = select.args.get("from_")
        sources = [clause.this for clause in ([start, *joins] if start else [])]
        for source in sources:
            is_ours = source.db.lower() in ("", "main") if isinstance(source, exp.Table) else True
            if not is_ours or source.name.lower() in shadowed or source.alias_column_names:
                raise _not_a_star()
        found = [(s, rows) for s in sources if (rows := self._fact_source(s, shadowed))]
        if len(found) != 1 or len({source.alias_or_name.lower() for source in sources}) < len(sources):
            raise _not_a_star()
        [(centre, inner)] = found
        alias = centre.alias_or_name.lower()
        rows = FactRows(inner.fact, {alias: dict(inner.tables[""])}, [*inner.conditions], inner.is_bridged)
        tests = _conjuncts(select.args["where"].this) if select.args.get("where") else []
        pending: list[tuple[exp.Expr, list[exp.Expr]]] = []
        for source, join in zip(sources, [None, *joins], strict=True):
            own = _join_tests(join) if join else []
            # Every fact row has its member, so it is all one to keep those without.
            is_outer = bool(join and join.side)
            if is_outer and (source is centre or sources[0] is not centre or len(own) != 1):
                raise _not_a_star()
            tests += [] if is_outer else own
            pending += [] if source is centre else [(source, own if is_outer else tests)]
        self._attach_all(rows, pending)
        for join in joins:
            for name in join.args.get("using") or ():  # the two columns have become one
                columns = rows.tables[join.this.alias_or_name.lower()]
                rows.tables[join.this.alias_or_name.lower()] = {
                    own: value for own, value in columns.items() if own.lower() != name.name.lower()
                }
        rows.conditions += map(rows.resolve, tests)
        return rows

    def _fact_source(self, source: exp.Expr, shadowed: Collection[str]) -> FactRows | None:
        """The rows of a source that holds a fact, as one table without a name."""
        if isinstance(source, exp.Subquery) and has_only(source, {"this", "alias"}):
            return self._project(source.this, shadowed)
        if not isinstance(source, exp.Table) or not has_only(source, {"this", "alias", "db"}):
            raise _not_a_star()
        name = source.name.lower()
        if fact := self._facts.get(name):
            return FactRows(fact, {"": {own: key_node(Key(fact, own)) for own in self._tables[name]}})
        return self._view(name) if name in self._views else None

    def _read_view(self, name: str) -> FactRows:
        return self._project(sqlglot.parse_one(self._views[name], DIALECT), ())

    def _project(self, select: exp.Expr, shadowed: Collection[str]) -> FactRows:
        if not isinstance(select, exp.Select) or not has_only(select, _PROJECTION):
            raise _not_a_star()
        rows, columns = self.rows_of(select, shadowed), []
        for item in select.expressions:
            if item.is_star and has_only(item.this if isinstance(item, exp.Column) else item, ()):
                table = item.text("table").lower()
                columns += [
                    c for alias, own in rows.tables.items() if table in ("", alias) for c in own.items()
                ]
            elif isinstance(item, exp.Column | exp.Alias) and is_row_wise(item):
                value = rows.resolve(item.unalias())
                columns.append((item.alias_or_name, value if key_of(value) else exp.Paren(this=value)))
            else:
                raise _not_a_star()
        first = {name.lower(): (name, value) for name, value in reversed(columns)}  # as DuckDB reads a repeat
        return FactRows(rows.fact, {"": dict(first.values())}, rows.conditions, rows.is_bridged)

    def _attach_all(self, rows: FactRows, pending: list[tuple[exp.Expr, list[exp.Expr]]]) -> None:
        while pending:
            left = [(source, tests) for source, tests in pending if not self._attach(rows, source, tests)]
            if len(left) == len(pending):
                raise _not_a_star()
            pending = left

    def _attach(self, rows: FactRows, source: exp.Expr, tests: list[exp.Expr]) -> bool:
        """Add a dimension or bridge, if one of `tests` joins it on its key. That test is taken out."""
        table, alias = source.name.lower(), source.alias_or_name.lower()
        for test in tests:
            sides = (
                [side.unnest() for side in (test.this, test.expression)] if isinstance(test, exp.EQ) else []
            )
            if not sides or not all(isinstance(side, exp.Column) for side in sides):
                continue
            for own, other in (sides, sides[::-1]):
                key = key_of(rows.find(other) or other)
                is_own = own.table.lower() == alias or not (own.table or rows.find(own))
                if key and is_own and (columns := self._joined(rows, table, own.name.lower(), key)):
                    rows.tables[alias] = columns
                    tests.remove(test)
                    return True
        return False

    def _joined(self, rows: FactRows, table: str, column: str, key: Key) -> Columns | None:
        for link in self._catalog.star.facts[rows.fact].links.values():
            dimension = self._catalog.star.dimensions[link.dimension]
            own, member = Key(rows.fact, link.column), self._member_key(rows.fact, link)
            if (table, column, key) == ((link.bridge or "").lower(), link.column.lower(), own):
                rows.is_bridged = True
                return {dimension.key_column: key_node(member)}
            if (table, column, key) == (dimension.table.lower(), dimension.key_column.lower(), member):
                columns: Columns = {name: key_node(Key(link.role, name)) for name in self._tables[table]}
                return columns | {dimension.key_column: key_node(member)}
        return None

    def _member_key(self, fact: str, link: Link) -> Key:
        dimension = self._catalog.star.dimensions[link.dimension]
        return Key(link.role, dimension.key_column) if link.bridge else Key(fact, link.column)


def _join_tests(join: exp.Join) -> list[exp.Expr]:
    if (
        not has_only(join, {"this", "on", "using", "side", "kind"})
        or join.side not in ("", "LEFT")
        or join.kind not in ("", "INNER", "OUTER", "CROSS")
    ):
        raise _not_a_star()
    using = (
        exp.column(name.name).eq(exp.column(name.name, join.this.alias_or_name))
        for name in join.args.get("using") or ()
    )
    return [*using, *(_conjuncts(join.args["on"]) if join.args.get("on") else ())]


def _conjuncts(condition: exp.Expr) -> list[exp.Expr]:
    found, pending = [], [condition]
    while pending:
        node = pending.pop().unnest()
        if isinstance(node, exp.And):
            pending += [node.expression, node.this]
        else:
            found.append(node)
    return found


def _not_a_star() -> NotCubeError:
    return NotCubeError(
        "MEASURE() needs a FROM clause that is a fact's view, or a fact joined to its dimensions by key.",
        hint="To join anything else, put the SELECT with MEASURE() in a subquery.",
    )
