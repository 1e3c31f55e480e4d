"""How the rows of its inputs pass through a source's `sql`, as far as its text shows."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace
from sqlglot import exp

from starlode.etl.feed import find_column
from starlode.etl.origins import made_of
from starlode.etl.state import Passage
from starlode.warehouse.expressions import DIALECT

Made = dict[str, tuple[str, ...]]


def passages(query: exp.Expr, sources: Collection[str], *, changes_grain: bool) -> tuple[Passage, ...]:
    """A joined table adds only columns, and so has no passage, unless the join may change the grain."""
    tables = {name: [Passage(source=name)] for name in sources}
    # A source that is searched for other rows than the one at hand has a use for a key's earlier rows.
    searched = {
        find_column(table.name, sources)
        for table in query.find_all(exp.Table)
        if table.find_ancestor(exp.Where)
    }
    return tuple(p for p in _through(query, tables, changes_grain) if p.source not in searched)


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
    read = [clause.this for clause in (select.args["from_"], *(select.args.get("joins") or ()))]
    inner = [_through(table, tables, joins) for table in read]
    calls = [
        call
        for selected in select.expressions
        for call in selected.find_all(exp.AggFunc)
        if not call.find_ancestor(exp.Window)
    ]
    judging = [*select.find_all(exp.Where), *(call for call in calls if not isinstance(call, exp.Count))]
    found = []
    for number, table in enumerate(read if joins else read[:1]):
        beside = {p.source for other, group in enumerate(inner) if other != number for p in group}
        for passage in (p for p in inner[number] if p.source not in beside):
            judged = made_of(_columns(judging, table.alias_or_name), passage.made)
            found.append(
                replace(
                    _then(passage, made_by(select, table.alias_or_name)),
                    judged=tuple(dict.fromkeys([*passage.judged, *judged])),
                    merges=passage.merges or bool(calls or select.args.get("group")),
                    joined=passage.joined or number > 0,
                )
            )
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
