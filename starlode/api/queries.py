"""Cube queries in Python."""

import datetime as dt
from collections.abc import Callable, Iterable
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any

from starlode.cube import navigate
from starlode.cube.binding.members import UNKNOWN
from starlode.cube.bound import BoundQuery
from starlode.cube.cube import Cube, Planned
from starlode.cube.query import Query
from starlode.warehouse.errors import UsageError
from starlode.warehouse.results.result import Result, TextFormat

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa
    from matplotlib.figure import Figure

    from starlode.warehouse.charts.chart import Chart

Names = str | Iterable[str]
Member = str | int | float | dt.date | None


class CubeQuery:
    """A query that has been checked against the model. Each operation gives a new one.

    It runs whenever its rows are asked for, on the snapshot that is current then.
    """

    def __init__(self, cube: Callable[[], Cube], query: Query) -> None:
        self._cube = cube
        self.query = query
        self._planned: tuple[Cube, Planned] | None = None
        self._plan()

    def drill_down(self, dimension: str, member: Member = None) -> "CubeQuery":
        """One level down the dimension's hierarchy, within `member` if given; or add the dimension."""
        name = None if member is None else _spelt(member)
        return self._then(navigate.drill_down(self._cube(), self.query, dimension, name))

    def roll_up(self, dimension: str) -> "CubeQuery":
        """One level up the dimension's hierarchy; from its top, drop the dimension."""
        return self._then(navigate.roll_up(self._cube(), self.query, dimension))

    def slice(self, level: str, member: Member) -> "CubeQuery":
        """Keep one member, and drop its level. None is the unknown member."""
        return self._then(navigate.slice_at(self._cube(), self.query, level, _spelt(member)))

    def dice(self, *conditions: str) -> "CubeQuery":
        """Keep the part of the cube that meets all `conditions`."""
        return self._then(navigate.dice(self.query, names(conditions)))

    def pivot(self, level: str | None = None) -> "CubeQuery":
        """Move a level to the other axis, or add it across the top. With none, swap the axes."""
        return self._then(navigate.pivot(self._cube(), self.query, level))

    def drill_across(self, *measures: str) -> "CubeQuery":
        """Add measures, of any fact that has the query's levels."""
        return self._then(navigate.drill_across(self.query, names(measures)))

    def drill_through(self, target: str | None = None, *, where: Names = (), source: bool = False) -> Result:
        """The rows behind the cells that `where` picks: of a fact, or those that a measure reads.

        With `source`, the source's own rows, with their file and row number.
        """
        from starlode.api.drill_through import drill_through

        return drill_through(self._cube(), self.query, target, names(where), source=source)

    @property
    def sql(self) -> str:
        return self._plan()[1].rendered.sql

    @property
    def bound(self) -> BoundQuery:
        """The query with its names resolved."""
        return self._plan()[1].plan.query

    @property
    def command(self) -> str:
        """The command line that asks the same."""
        return self.query.command()

    def explain(self) -> str:
        """The SQL, after comments that say which tables it reads and why."""
        from starlode.cube.explain import explain

        cube, planned = self._plan()
        return explain(planned, cube.is_for_spark(planned.rendered.tables))

    def result(self) -> Result:
        """The answer from the current snapshot, which later loads do not change."""
        cube, planned = self._plan()
        result = cube.answer(planned)
        result.charting = partial(self._chart, cube, planned)
        return result

    def rows(self) -> list[tuple[Any, ...]]:
        return self.result().rows()

    def to_arrow(self) -> "pa.Table":
        return self.result().to_arrow()

    def to_pandas(self) -> "pd.DataFrame":
        return self.result().to_pandas()

    def to_text(self, format: TextFormat = "table") -> str:
        return self.result().to_text(format)

    def write(self, path: str | PathLike[str], format: TextFormat | None = None) -> list[str]:
        return self.result().write(path, format)

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        """Lines over time, sorted bars or a heat map. With a `path`, it is also written as .png or .svg."""
        return self.result().plot(path)

    def __repr__(self) -> str:
        return repr(self.result())

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return self.result()._repr_mimebundle_(include, exclude)

    def _chart(self, cube: Cube, planned: Planned, result: Result) -> "Chart":
        from starlode.api.charts import query_chart

        return query_chart(cube.catalog, self.query, planned.plan.query, result)

    def _then(self, query: Query) -> "CubeQuery":
        return CubeQuery(self._cube, query)

    def _plan(self) -> tuple[Cube, Planned]:
        cube = self._cube()
        if self._planned is None or self._planned[0] is not cube:
            self._planned = cube, cube.plan(self.query)
        return self._planned


def names(given: Names | None) -> tuple[str, ...]:
    """One name or several, as a tuple."""
    listed = () if given is None else (given,) if isinstance(given, str) else given
    if isinstance(listed, dict) or not isinstance(listed, Iterable):
        raise UsageError(f"Expected text or a list of it, not {given!r}.")
    found = tuple(listed)
    for name in found:
        if not isinstance(name, str):
            raise UsageError(f"Expected text, not {name!r}.", hint="Give measures as separate arguments.")
    return found


def _spelt(member: Member) -> str:
    return UNKNOWN if member is None else str(member)
