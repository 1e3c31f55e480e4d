"""The clauses of a SELECT that come after its rows are chosen, in terms of the cube's keys."""

from collections.abc import Callable, Iterator

from sqlglot import exp

from starlode.cube.catalog import Catalog
from starlode.cube.sql.calendar import in_levels
from starlode.cube.sql.nodes import has_only, is_aggregate, is_measure, key_of, own_nodes
from starlode.cube.sql.rows import FactRows, NotCubeError
from starlode.warehouse.expressions import DIALECT

_LATER = ("expressions", "group", "having", "qualify", "windows", "order", "distinct")
_OTHERS = ("from_", "joins", "where", "with_", "limit", "offset")


def later_clauses(select: exp.Select) -> list[exp.Expr]:
    return [clause for clause in select.iter_expressions() if clause.arg_key in _LATER]


def later_nodes(select: exp.Select) -> Iterator[exp.Expr]:
    return (node for clause in later_clauses(select) for node in own_nodes(clause))


def replace_nodes(select: exp.Select, replacement: Callable[[exp.Expr], exp.Expr | None]) -> None:
    """Offer each node of the later clauses, outermost first. One that is replaced is not looked into."""
    pending = later_clauses(select)[::-1]
    while pending:
        node = pending.pop()
        if (new := replacement(node)) is not None:
            node.replace(new)
        elif not isinstance(node, exp.Query):
            pending += node.iter_expressions(reverse=True)


def resolved(select: exp.Select, rows: FactRows, catalog: Catalog) -> exp.Select:
    """A copy of `select` in which each output has a name, and each column is a key or an output's name."""
    if not has_only(select, (*_LATER, *_OTHERS)) or any(item.is_star for item in select.expressions):
        raise NotCubeError("A SELECT with MEASURE() has to list its columns, and cannot take a sample.")
    select = select.copy()
    select.set("expressions", [_named(item) for item in select.expressions])
    outputs = {item.alias.lower(): item.this.copy() for item in select.expressions}
    # An output that is only its own name has to be a column.
    outputs = {name: value for name, value in outputs.items() if not _is_bare(value, name)}

    def resolve(node: exp.Expr) -> exp.Expr | None:
        if is_measure(node):
            return node
        if not isinstance(node, exp.Column):
            return None
        output = None if node.table else outputs.get(node.name.lower())
        if output is not None and _means_output(node):
            return node
        return rows.resolve(node, outputs)

    replace_nodes(select, resolve)
    # Grouping sets total each column by itself, so there `year(date_day)` is not `date_year`.
    has_sets = any(isinstance(node, exp.Rollup | exp.Cube | exp.GroupingSets) for node in later_nodes(select))
    named = {key for node in later_nodes(select) if has_sets and (key := key_of(node))}
    for clause in later_clauses(select):
        in_levels(clause, catalog, named)
    return select


def _named(item: exp.Expr) -> exp.Expr:
    if isinstance(item, exp.Alias):
        return item
    named = item.expressions[0] if is_measure(item) and item.expressions else item
    name = named.name if isinstance(named, exp.Column | exp.Literal) else named.sql(DIALECT)
    return exp.Alias(this=item, alias=exp.to_identifier(name, quoted=True))


def _is_bare(value: exp.Expr, name: str) -> bool:
    return isinstance(value, exp.Column) and not value.table and value.name.lower() == name


def _means_output(column: exp.Column) -> bool:
    """Whether a name that is both an output's and a column's is the output's here."""
    parent = column.parent
    while isinstance(parent, exp.Paren):
        parent = parent.parent
    if isinstance(parent, exp.Ordered) and parent.parent and isinstance(parent.parent.parent, exp.Select):
        return True
    while parent is not None and not isinstance(parent, exp.Select) and not is_aggregate(parent):
        if isinstance(parent, exp.Having | exp.Qualify) or parent.arg_key == "distinct":
            raise NotCubeError(
                f"{column.name!r} is the name of both a column and an output.",
                hint="Write out the expression, or give the output another name.",
            )
        parent = parent.parent
    return False
