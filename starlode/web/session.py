"""What the pages share while the explorer runs."""

import threading
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from flask import current_app

from starlode.api.queries import CubeQuery
from starlode.api.warehouse import Warehouse
from starlode.cube.cube import Cube
from starlode.cube.query import Query, expand
from starlode.warehouse.results.grid import Grid, arrange
from starlode.warehouse.results.result import Result

_ANSWERS_KEPT = 4


@dataclass(frozen=True)
class Answer:
    """A query's rows in memory, from which its pages, its chart and its downloads all come."""

    result: Result

    @cached_property
    def cross_tab(self) -> Grid:
        return self.grid(0, len(self.result.arrow_table()))

    def grid(self, first: int, count: int) -> Grid:
        columns = self.result.arrow_table().slice(first, count).columns
        return arrange(
            self.result.fields, list(zip(*(column.to_pylist() for column in columns), strict=True))
        )


class Session:
    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse
        self.mining = threading.Lock()  # a miner takes all the cores, and memory up to the limit
        self._opening = threading.Lock()
        self._kept = lru_cache(_ANSWERS_KEPT)(_run)

    def cube(self) -> Cube:
        with self._opening:
            return self.warehouse.cube()

    def ask(self, cube: Cube, query: Query) -> CubeQuery:
        """On `cube` alone, so that a load never comes between the parts of a page."""
        return CubeQuery(lambda: cube, expand(query, cube.catalog.model))

    def answer(self, cube: Cube, asked: CubeQuery) -> Answer:
        return self._kept(_Asked(cube, asked.query, asked.sql, asked))


@dataclass(frozen=True)
class _Asked:
    cube: Cube
    query: Query
    sql: str  # which changes overnight for `date=today`
    asked: CubeQuery = field(compare=False)


def _run(question: _Asked) -> Answer:
    result = question.asked.result()
    held = Result(result.arrow_table(), result.fields, result.notes)
    held.charting = result.charting
    return Answer(held)


def session() -> Session:
    own: Session = current_app.extensions["starlode"]
    return own
