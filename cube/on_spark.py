"""A query that reads a fact, shared between the engines.

Spark runs the steps that read the fact's rows, up to the ones that group them into cells. DuckDB runs the
rest as it always does: the calendar before, and formulas, ranks and the order after.
"""

from contextlib import suppress
from functools import cache

from sqlglot import exp, parse_one

from starlode.cube.catalog import Catalog
from starlode.cube.plan import Plan
from starlode.cube.rendering.render import render_steps
from starlode.cube.rendering.statement import Statement
from starlode.warehouse.expressions import DIALECT
from starlode.warehouse.results.result import Result
from starlode.warehouse.spark.cluster import Cluster
from starlode.warehouse.spark.types import UntranslatableError


def answer(plan: Plan, catalog: Catalog, cluster: Cluster) -> Result:
    statement = Statement(catalog)
    last, fields = render_steps(statement, plan)

    @cache
    def finished() -> str:
        # Where few of the cells are kept, they are better chosen where they are.
        if plan.is_plain and (plan.query.top or plan.query.having) and not plan.query.columns:
            with suppress(UntranslatableError):
                cluster.keep("answer", statement.finish(last))
                return "FROM answer"
        _run_steps(statement, cluster)
        return last

    return Result(lambda: cluster.connection.sql(finished()), fields, plan.query.notes)


def _run_steps(statement: Statement, cluster: Cluster) -> None:
    """Make each step a table or a view of its name, on the cluster's connection."""
    large = {fact.table.lower() for fact in statement.catalog.star.facts.values()}
    for quoted, sql in statement.steps.items():
        name = quoted.strip('"')
        if large.isdisjoint(table.name.lower() for table in parse_one(sql, read=DIALECT).find_all(exp.Table)):
            cluster.connection.execute(f"CREATE OR REPLACE TEMP VIEW {quoted} AS {sql}")
        elif quoted in statement.row_steps:
            cluster.define(name, sql)
            large.add(name)
        else:
            cluster.keep(name, sql)
