"""The commonest query as a person would write it: one SELECT, which DuckDB also plans soonest."""

from starlode.cube.bound import Above, Leaf, Nested, Rank, walk
from starlode.cube.functions import finish
from starlode.cube.plan import Plan
from starlode.cube.rendering.branches import Reading
from starlode.cube.rendering.ordering import member_order
from starlode.cube.rendering.rows import Rows
from starlode.cube.rendering.statement import Statement, clause
from starlode.cube.rendering.values import formula_sql
from starlode.warehouse.quoting import literal


def is_single(plan: Plan) -> bool:
    """Whether the query shows a plain branch's cells as they are."""
    query = plan.query
    if not plan.is_plain or query.columns or query.having or query.order or query.top or query.totals:
        return False
    [branch] = plan.cells.branches
    # Not every engine reads `ORDER BY product.name` rightly beside an output called `product`.
    tables = {name.casefold() for name in (branch.fact, *(key.owner for key in query.keys))}
    names = [measure.name for measure in query.measures]
    names += [output.name for level in query.rows for output in level.outputs]
    return (
        not branch.source.signed
        and tables.isdisjoint(map(str.casefold, names))
        and not any(isinstance(node, Above | Rank) for value in query.values for node in walk(value))
    )


def single_rows(statement: Statement, plan: Plan) -> Rows:
    [branch] = plan.cells.branches
    reading = Reading(statement, branch, plan.cells)

    def aggregated(leaf: Leaf | Nested | Above | Rank) -> str:
        assert isinstance(leaf, Leaf)
        return finish(leaf.function, reading.parts(leaf), leaf.kind)

    # A level that is filtered to one member, as the ancestors in a drill are, needs no grouping or sorting.
    # The last is grouped even so, since a SELECT without groups has a row over no facts.
    catalog, shown = statement.catalog, plan.query.keys
    fixed = {
        condition.keys[0]: literal(condition.member)
        for condition in branch.conditions
        if condition.member is not None
        and condition.keys[0] in shown[:-1]
        and catalog.type_of(condition.keys[0]) == "VARCHAR"
    }
    keys = {key: reading.scan.key(key) for key in shown if key not in fixed}
    measures = [formula_sql(measure.value, aggregated) for measure in plan.query.measures]
    order = member_order(catalog, keys, keys.__getitem__)
    clauses = [reading.clauses(), clause("GROUP BY", keys.values()), clause("ORDER BY", order)]
    return Rows("\n".join(filter(None, clauses)), measures, key=(keys | fixed).__getitem__)
