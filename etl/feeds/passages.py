"""How the rows of its inputs pass through a source's `sql`, as far as its text shows."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace
from sqlglot import exp

from starlode.etl.feed import find_column
from starlode.etl.origins import made_of
from starlode.etl.state import Passage
from starlode.warehouse.expressions import DIALECT

Made = dict[str, tuple[str, ...]]

_TESTS = (exp.Where, exp.Having, exp.Qualify)


def passages(query: exp.Expr, sources: Collection[str], *, changes_grain: bool) -> tuple[Passage, ...]:
    """A joined table adds only columns, and so has no passage, unless the join may change the grain."""
    return tuple(_through(query, {name: [Passage(source=name)] for name in sources}, changes_grain))


def may_filter(query: exp.Expr) -> bool:
    """A test of a group's aggregates, or of a row's rank, has seen all of a key's rows and so hides none."""
    tested = (
        column for test in query.find_all(exp.Having, exp.Qualify) for column in test.find_all(exp.Column)
    )
    return bool(query.find(exp.Where, exp.Join, exp.Except, exp.Intersect)) or any(
        not column.find_ancestor(exp.AggFunc, exp.Window) for column in tested
    )


def made_by(select: exp.Select, table: str) -> Made:
    """The columns that each alias reads. One of another table than `table` keeps that table's name."""
    return {
        alias.alias: _columns([alias.this], table)
        for selected in select.expressions
        for alias in selected.find_all(exp.Alias)
    }


def _through(node: exp.Expr, tables: Mapping[str, list[Passage]], joins: bool) -> list[Passage]:
    for named in node.ctes if isinstance(node, exp.Query) else ():
        others = {name: found for name, found in tables.items() if not find_column(name, [named.alias])}
        tables = others | {named.alias: _through(named, tables, joins)}
    if isinstance(node, exp.Table):
        return tables.get(find_column(node.name, tables) or "", [])
    if isinstance(node, exp.Subquery | exp.CTE):
        return _renamed(_through(node.this, tables, joins), node.this, node.alias_column_names)
    if isinstance(node, exp.Union):
        names = [] if node.args.get("by_name") else node.named_selects
        left, right = _through(node.left, tables, joins), _through(node.right, tables, joins)
        return left + [p for p in _renamed(right, node.right, names) if p not in left]
    if isinstance(node, exp.SetOperation | exp.Pivot):
        return [
            replace(p, merges=isinstance(node, exp.Pivot) or p.merges)
            for p in _through(node.this, tables, joins)
        ]
    if isinstance(node, exp.Select) and node.args.get("from_"):
        return _selected(node, tables, joins)
    return []


def _selected(select: exp.Select, tables: Mapping[str, list[Passage]], joins: bool) -> list[Passage]:
    joined = select.args.get("joins") or []
    calls = [
        call
        for selected in select.expressions
        for call in selected.find_all(exp.AggFunc)
        if not call.find_ancestor(exp.Window)
    ]
    judging = [*select.find_all(*_TESTS), *(call for call in calls if not isinstance(call, exp.Count))]
    found = []
    for number, clause in enumerate([select.args["from_"], *(joined if joins else ())]):
        table = clause.this.alias_or_name
        matched = [*_columns(filter(None, (join.args.get("on") for join in joined)), table)]
        matched += [name.name for join in joined for name in join.args.get("using") or ()]
        made: Made = {}
        for alias, read in made_by(select, table).items():  # a name may be that of an earlier alias
            made[alias] = tuple(dict.fromkeys([*read, *made_of(read, made)]))
        found += [
            replace(
                _then(passage, made),
                judged=(*passage.judged, *made_of(_columns(judging, table), passage.made)),
                matched=(*passage.matched, *made_of(matched, passage.made)),
                merges=passage.merges or bool(calls or select.args.get("group")),
                joined=passage.joined or number > 0,
            )
            for passage in _through(clause.this, tables, joins)
        ]
    return found


def _renamed(found: list[Passage], query: exp.Expr, names: Sequence[str]) -> list[Passage]:
    """The columns of `query` take `names` by position. Those behind a star are taken to keep their own."""
    own = query.named_selects if isinstance(query, exp.Query) else []
    if "*" in [*own, *names]:
        return found
    return [_then(p, {new: (old,) for new, old in zip(names, own, strict=False)}) for p in found]


def _then(passage: Passage, made: Made) -> Passage:
    earlier = {name: read for name, read in passage.made.items() if not find_column(name, made)}
    later = {name: tuple(made_of(read, passage.made)) for name, read in made.items()}
    return replace(passage, made=earlier | later)


def _columns(nodes: Iterable[exp.Expr], table: str) -> tuple[str, ...]:
    return tuple(
        column.name if column.table.casefold() in ("", table.casefold()) else column.sql(DIALECT)
        for node in nodes
        for column in node.find_all(exp.Column)
    )
