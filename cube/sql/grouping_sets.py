"""Spelling out a GROUP BY clause."""

from collections.abc import Iterable
from itertools import chain, combinations, islice, product

from sqlglot import exp

from starlode.cube.sql.nodes import is_aggregate, key_of, own_nodes
from starlode.warehouse.errors import UsageError
from starlode.warehouse.expressions import DIALECT

MAX_GROUPINGS = 256

Sets = list[list[exp.Expr]]


def grouping_sets(select: exp.Select) -> Sets:
    """What GROUP BY spells out to, with outputs in the place of their names and numbers."""
    group, outputs = select.args.get("group"), [item.this.unnest() for item in select.expressions]
    if not group:
        return [[]]
    if group.args.get("all"):
        gathering = (exp.Window, exp.Grouping)
        return [
            [o for o in outputs if not any(is_aggregate(n) or isinstance(n, gathering) for n in own_nodes(o))]
        ]
    named = {item.alias.lower(): output for item, output in zip(select.expressions, outputs, strict=True)}

    def sets(node: exp.Expr) -> Iterable[list[exp.Expr]]:
        node = node.unnest()
        if isinstance(node, exp.Group | exp.Tuple):
            return (list(chain(*parts)) for parts in product(*map(listed, node.iter_expressions())))
        if isinstance(node, exp.GroupingSets):
            return chain(*map(listed, node.expressions))
        if isinstance(node, exp.Rollup | exp.Cube):
            units = [listed(inner)[0] for inner in node.expressions]
            sizes = range(len(units), -1, -1)
            if isinstance(node, exp.Rollup):
                return (list(chain(*units[:size])) for size in sizes)
            return (list(chain(*chosen)) for size in sizes for chosen in combinations(units, size))
        if node.is_int:
            if not 1 <= node.to_py() <= len(outputs):
                raise UsageError(f"GROUP BY position {node.sql()} is not in the select list.")
            node = outputs[node.to_py() - 1]
        elif isinstance(node, exp.Column) and not key_of(node):
            node = named[node.name.lower()]
        if any(map(is_aggregate, own_nodes(node))) or any(not key_of(c) for c in node.find_all(exp.Column)):
            raise UsageError(f"GROUP BY cannot hold {node.sql(DIALECT)}.")
        return [[node]]

    def listed(node: exp.Expr) -> Sets:
        if len(found := list(islice(sets(node), MAX_GROUPINGS + 1))) > MAX_GROUPINGS:
            raise UsageError(f"With MEASURE(), a SELECT may have at most {MAX_GROUPINGS} grouping sets.")
        return found

    return listed(group)
