"""Drill-through to a fact's rows, which the cube finds, or to their source's, which the loader does."""

from collections.abc import Sequence

from starlode.cube.cube import Cube
from starlode.cube.drill_through import fact_rows, stored_rows
from starlode.cube.query import Query
from starlode.cube.rendering.render import Rendered
from starlode.warehouse.connection import reading
from starlode.warehouse.results.result import Field, Result


def drill_through(
    cube: Cube, query: Query, target: str | None, cell: Sequence[str] = (), *, source: bool
) -> Result:
    if not source:
        return cube.result(fact_rows(cube, query, target, cell))
    from starlode.etl.lineage import source_rows

    fact, rows = stored_rows(cube, query, target, cell)
    sql = source_rows(cube.snapshot, fact, rows.sql)
    with reading():
        columns = cube.engine.relation(sql, rows.tables).columns
    return cube.result(Rendered(sql, rows.tables, tuple(map(Field, columns))))
