"""One snapshot as a cube: the planner's stages in order, and running what they give."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from starlode.cube.aggregates.stored import stored_aggregates
from starlode.cube.binding.bind import bind
from starlode.cube.bound import BoundQuery
from starlode.cube.catalog import Catalog
from starlode.cube.engine import Engine
from starlode.cube.members import StoredMembers
from starlode.cube.plan import Plan
from starlode.cube.query import Query
from starlode.cube.rendering.render import Rendered, render
from starlode.cube.route import route
from starlode.cube.split import split
from starlode.warehouse.results.result import Result
from starlode.warehouse.store.snapshot import Snapshot


@dataclass(frozen=True)
class Planned:
    plan: Plan
    rendered: Rendered


class Cube:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.catalog = Catalog(snapshot.manifest.model, snapshot.star, snapshot.manifest.tables)
        self.aggregates = stored_aggregates(snapshot)
        self.engine = Engine(snapshot)
        self.members = StoredMembers(self.catalog, self.engine, self.aggregates)

    def bind(self, query: Query) -> BoundQuery:
        return bind(query, self.catalog, self.members)

    def plan(self, query: Query) -> Planned:
        bound = self.bind(query)
        plan = split(bound, self.catalog)
        plan = route(plan, self.catalog, self.aggregates if query.aggregates else {})
        return Planned(plan, render(plan, self.catalog))

    def answer(self, planned: Planned) -> Result:
        return self.result(planned.rendered, planned.plan.query.notes)

    def result(self, rendered: Rendered, notes: Iterable[str] = ()) -> Result:
        return Result(partial(self.engine.relation, rendered.sql, rendered.tables), rendered.fields, notes)
