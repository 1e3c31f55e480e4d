"""Which of a source's columns the model calculates with.

A letter in an invoice number makes its column text, but a letter in a quantity is a row to reject. Only the
model can tell them apart. DuckDB's own parser is used, since a small load has no time to import sqlglot.
"""

import json
from collections.abc import Iterator
from typing import Any

from starlode.etl.reading.pinned import key
from starlode.warehouse.connection import Connection
from starlode.warehouse.model.model import Model
from starlode.warehouse.quoting import literal

_CALCULATIONS = frozenset(
    (
        *("+", "-", "*", "/", "//", "%", "abs", "round", "floor", "ceil", "sqrt", "ln"),
        *(
            "sum",
            "avg",
            "mean",
            "median",
            "stddev",
            "stddev_samp",
            "stddev_pop",
            "variance",
            "var_samp",
            "var_pop",
        ),
    )
)

Node = dict[str, Any]


def computed_columns(connection: Connection, model: Model, name: str) -> frozenset[str]:
    """By key, the columns of `name` that the model adds up, calculates with or uses as dates."""
    queries = {other: source.sql for other, source in model.sources.items() if source.sql}
    measures = [
        (fact.source, measure.sql) for fact in model.facts.values() for measure in fact.measures.values()
    ]
    trees = _parse(connection, [*queries.values(), *(f"SELECT {sql}" for _, sql in measures)])
    query_trees = dict(zip(queries, trees, strict=False))

    reached, renamed, columns = {name}, set[str](), set[str]()
    for _ in model.sources:  # each pass follows one more step from source to source
        for other, source in model.sources.items():
            tables = {
                key(node["table_name"]) for node in _nodes(query_trees.get(other)) if "table_name" in node
            }
            if reached & source.lookup.keys() or tables & set(map(key, reached)):
                reached.add(other)
    for other in reached & query_trees.keys():
        columns |= _calculated(query_trees[other])
        renamed |= {key(node["alias"]) for node in _nodes(query_trees[other]) if "alias" in node}

    used: set[str] = set()
    for (source_name, _), tree in zip(measures, trees[len(queries) :], strict=True):
        if source_name in reached:
            used |= _calculated(tree)
    for fact in model.facts.values():
        for role_name, role in fact.dimensions.items():
            is_date = model.dimensions[role.dimension or role_name].type == "date"
            if is_date and not role.level and fact.source in reached:
                used |= set(map(key, role.key))
    # Preprocessing may be what turns a column's text into numbers.
    cleaning = model.sources[name].clean
    mapped = {key(column) for column, rules in cleaning.columns.items() if rules.map} if cleaning else set()
    return frozenset((columns | (used - renamed)) - mapped)


def _parse(connection: Connection, statements: list[str]) -> list[Any]:
    if not statements:
        return []
    texts = f"unnest({literal(statements)}) AS listed(text)"
    select = f"SELECT json_serialize_sql(text, skip_empty := true) FROM {texts}"
    return [json.loads(tree) for (tree,) in connection.execute(select).fetchall()]


def _nodes(tree: Any) -> Iterator[Node]:
    pending = [tree]
    while pending:
        if isinstance(item := pending.pop(), dict):
            yield item
            pending += item.values()
        elif isinstance(item, list):
            pending += item


def _calculated(tree: Any) -> set[str]:
    return {
        key(name)
        for node in _nodes(tree)
        if node.get("function_name") in _CALCULATIONS
        for argument in node.get("arguments", ())
        for name in _passed(argument["expression"])
    }


def _passed(node: Node) -> Iterator[str]:
    """The columns whose own values `node` may give."""
    match node.get("type"):
        case "COLUMN_REF":
            yield node["column_names"][-1]
        case "OPERATOR_COALESCE":
            for child in node["children"]:
                yield from _passed(child)
        case "CASE_EXPR":
            for branch in (*(check["then_expr"] for check in node["case_checks"]), node["else_expr"]):
                yield from _passed(branch)
