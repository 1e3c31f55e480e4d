"""One snapshot as a cube: the planner's stages in order, and running what they give."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from starlode.cube.aggregates.log import Asked, record
from starlode.cube.aggregates.stored import as_sources
from starlode.cube.binding.bind import bind
from starlode.cube.bound import BoundQuery
from starlode.cube.catalog import Catalog
from starlode.cube.engine import Engine
from starlode.cube.holding import Files
from starlode.cube.members import StoredMembers
from starlode.cube.plan import Branch, Plan
from starlode.cube.prune import needed_files
from starlode.cube.query import Query
from starlode.cube.rendering.render import Rendered, render
from starlode.cube.route import needs, route
from starlode.cube.saved_levels import with_saved_levels
from starlode.cube.split import split
from starlode.warehouse.connection import Connection, connect, cursor
from starlode.warehouse.results.result import Result
from starlode.warehouse.store.snapshot import Snapshot

if TYPE_CHECKING:
    from starlode.warehouse.spark.cluster import Cluster


@dataclass(frozen=True)
class Planned:
    plan: Plan
    rendered: Rendered
    routed: Collection[str]  # the facts for which aggregates were looked for


class Cube:
    def __init__(self, snapshot: Snapshot, *, spark: str | None = None) -> None:
        """With the address of `spark`, that reads the facts."""
        self.snapshot = snapshot
        self.spark = spark
        # The tables that the catalog describes: the snapshot's, with the levels that were saved.
        self.extended = snapshot = with_saved_levels(snapshot)
        self.catalog = Catalog(snapshot.manifest.model, snapshot.star, snapshot.manifest.tables)
        self.aggregates = as_sources(snapshot)
        self.engine = Engine(snapshot, [source.table for own in self.aggregates.values() for source in own])
        self.members = StoredMembers(self.catalog, self.engine, self.aggregates, self._rows)

    def bind(self, query: Query) -> BoundQuery:
        return bind(query, self.catalog, self.members)

    def plan(self, query: Query) -> Planned:
        return self.plan_bound(self.bind(query), use_aggregates=query.aggregates)

    def plan_bound(self, bound: BoundQuery, *, use_aggregates: bool = True) -> Planned:
        plan = split(bound, self.catalog)
        aggregates = self.aggregates if use_aggregates else {}
        plan = route(plan, self.catalog, aggregates)
        return Planned(plan, render(plan, self.catalog), aggregates)

    def answer(self, planned: Planned) -> Result:
        self.log(planned.plan, planned.routed)
        files = needed_files(planned.plan, self.catalog)
        if self.is_for_spark(planned.rendered.tables):
            from starlode.cube.on_spark import answer

            return answer(planned.plan, self.catalog, self.cluster(planned.rendered.tables, files))
        return self.result(planned.rendered, planned.plan.query.notes, files, plain=planned.plan.is_plain)

    def log(self, plan: Plan, routed: Collection[str]) -> None:
        """Record what `plan` asks of the `routed` facts, for the next load to choose aggregates by."""
        if asked := [self._asked(branch) for branch in plan.branches() if branch.fact in routed]:
            record(self.snapshot.folder, asked)

    def is_for_spark(self, tables: Collection[str]) -> bool:
        return bool(self.spark) and any(fact.table in tables for fact in self.snapshot.star.facts.values())

    def cluster(self, tables: Collection[str], files: Files | None = None) -> "Cluster":
        """Spark, with a view of each of `tables`."""
        from starlode.warehouse.spark.cluster import Cluster

        assert self.spark
        cluster = Cluster(self.spark, cursor(self._beside_spark))
        for table in tables:
            cluster.define(table, self.extended.select(table, (files or {}).get(table)))
        return cluster

    @cached_property
    def _beside_spark(self) -> Connection:
        return connect(self.snapshot.manifest.model.time_zone)

    def result(
        self,
        rendered: Rendered,
        notes: Iterable[str] = (),
        files: Files | None = None,
        *,
        plain: bool = False,
    ) -> Result:
        statement = rendered.sql, rendered.tables, files
        relation = partial(self.engine.relation, *statement, plain=plain)
        started = partial(self.engine.started, *statement, plain=plain)
        return Result(relation, rendered.fields, notes, started=started)

    def _rows(self, sql: str, tables: Collection[str]) -> list[tuple[Any, ...]]:
        return self.cluster(tables).rows(sql) if self.is_for_spark(tables) else self.engine.rows(sql, tables)

    def _asked(self, branch: Branch) -> Asked:
        wanted = needs(branch, self.catalog)
        return Asked(branch.fact, branch.source.table, None if isinstance(wanted, str) else tuple(wanted))
