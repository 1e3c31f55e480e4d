"""`Warehouse`: the entry to everything. Each method hands over to the module that does the work."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from starlode.api.project import find_project
from starlode.api.snapshots import Reader
from starlode.warehouse.model.engine import spark_address
from starlode.warehouse.results.result import Result
from starlode.warehouse.store.snapshot import Snapshot
from starlode.warehouse.store.store import Store

if TYPE_CHECKING:
    from collections.abc import Mapping
    from datetime import date, timedelta

    from starlode.api.mine import Mine
    from starlode.api.operations import Rollback, Status
    from starlode.api.quality import Quality
    from starlode.api.queries import CubeQuery, Names
    from starlode.api.reports import ReportResult
    from starlode.cube.cube import Cube
    from starlode.etl.summary import Summary
    from starlode.etl.validation.check import Checked
    from starlode.warehouse.sql.database import Parameters


class Warehouse:
    """A project: a model, and the warehouse loaded from it."""

    def __init__(
        self, project: str | PathLike[str] = ".", *, snapshot: int | None = None, engine: str | None = None
    ) -> None:
        self.project = find_project(Path(project))
        self.store = Store(self.project)
        self._reader = Reader(self.store, snapshot)
        self.engine = engine
        self._cube: Cube | None = None

    def __repr__(self) -> str:
        return f"Warehouse({str(self.project)!r})"

    def snapshot(self) -> Snapshot:
        """The snapshot that a read made now sees: the latest, unless an earlier one was opened."""
        return self._reader.snapshot()

    def load(
        self,
        *,
        tables: "Mapping[str, object] | None" = None,
        as_of: "str | date | None" = None,
        dry_run: bool = False,
        discard: bool = False,
        wait: float = 0,
    ) -> "Summary":
        """Bring the warehouse up to date. `tables` has a pandas or Arrow table for each Python source."""
        from starlode.api.loading import load

        return load(
            self.store,
            tables=tables,
            as_of=as_of,
            dry_run=dry_run,
            discard=discard,
            wait=wait,
            engine=self.engine,
        )

    def check(self) -> "Checked":
        """Check the model against its sources without loading them. Raises with all that is wrong."""
        from starlode.api.loading import check

        return check(self.store)

    def rejects(self, source: str | None = None) -> Result:
        """The rows that were not loaded, each with its file, row, value and reason."""
        from starlode.api.loading import rejects

        if self._reader.pinned is None:
            return rejects(self.store, self.store.current(), source, latest=True)
        return rejects(self.store, self.snapshot(), source, latest=False)

    def quality(self, *tables: str) -> "Quality":
        """What is missing, invalid, inconsistent, repeated or late in these sources and tables, or in all."""
        from starlode.api.quality import quality

        is_loaded = self._reader.pinned is not None or self.store.current() is not None
        return quality(self.project, self.snapshot() if is_loaded else None, tables)

    @property
    def mine(self) -> "Mine":
        """The miners, reading this warehouse: `wh.mine.rules(basket=..., item=...)`."""
        from starlode.api.mine import Mine

        return Mine(self)

    def cube(self) -> "Cube":
        """The current snapshot as a cube, which keeps its connection and small tables until the next load."""
        from starlode.cube.cube import Cube

        cube, snapshot = self._cube, self.snapshot()
        if cube is None or cube.snapshot is not snapshot:
            if cube:
                cube.engine.retire()
            cube = self._cube = Cube(
                snapshot, spark=spark_address(self.engine, snapshot.manifest.model.engine)
            )
        return cube

    def query(
        self,
        *measures: str,
        by: "Names" = (),
        columns: "Names" = (),
        where: "Names" = (),
        having: "Names" = (),
        keep: "Names" = (),
        sort: "Names" = (),
        top: int | None = None,
        per: "Names" = (),
        other: bool = False,
        totals: bool = False,
        show_empty: bool = False,
        whole_periods: bool = False,
        aggregates: bool = True,
    ) -> "CubeQuery":
        """Measures or formulas by levels. The options are those of `starlode query`."""
        from starlode.api.queries import CubeQuery, names
        from starlode.cube.query import Query, expand

        query = Query(
            measures=names(measures),
            by=names(by),
            columns=names(columns),
            where=names(where),
            having=names(having),
            keep=names(keep),
            sort=names(sort),
            top=top,
            per=names(per),
            other=other,
            totals=totals,
            show_empty=show_empty,
            whole_periods=whole_periods,
            aggregates=aggregates,
        )
        return CubeQuery(self.cube, expand(query, self.snapshot().manifest.model))

    def drill_through(self, fact: str, *, where: "Names" = (), source: bool = False) -> Result:
        """The rows of a fact, or those that a measure reads. With `source`, the source's own rows."""
        from starlode.api.drill_through import drill_through
        from starlode.api.queries import names
        from starlode.cube.query import Query

        return drill_through(self.cube(), Query(measures=(fact,), where=names(where)), fact, source=source)

    def report(self, name: str, *, period: "str | int | date | None" = None) -> "ReportResult":
        """A report of the model, all from the current snapshot: `wh.report("monthly").write("m.xlsx")`."""
        from starlode.api.reports import report

        return report(self.cube(), name, period)

    def describe(self, name: str | None = None) -> Result:
        """The measures and levels; or those of a fact or dimension; or the members of a level."""
        from starlode.api.describe import describe

        return describe(self.project, self.cube() if self.store.current() else None, name)

    def aggregates(self) -> Result:
        """The stored aggregates, with their sizes and how many queries each answered."""
        from starlode.api.aggregates import aggregates

        return aggregates(self.snapshot())

    def status(self, *, max_age: "str | timedelta | None" = None) -> "Status":
        """Sizes, and whether the data is stale: by its sources' freshness checks, or by `max_age`."""
        from starlode.api.operations import status

        return status(self.store, self.snapshot(), max_age)

    def history(self) -> Result:
        """The kept snapshots, newest first."""
        from starlode.api.operations import history

        return history(self.store)

    def rollback(self, snapshot: int | None = None, *, wait: float = 0) -> "Rollback":
        """Make the data of `snapshot` current again; by default, that from before the last load."""
        from starlode.api.operations import rollback

        return rollback(self.store, snapshot, wait)

    def sql(self, statement: str, parameters: "Parameters | None" = None) -> Result:
        """One read-only query over the star. `parameters` fill its `?` or `$name` marks."""
        from starlode.api.sql import database

        return database(self.snapshot()).query(statement, parameters)

    def export(self, path: str | PathLike[str]) -> dict[str, int]:
        """Write the star as a self-contained DuckDB file. Returns each table's number of rows."""
        from starlode.warehouse.sql.export import export

        return export(self.snapshot(), Path(path))

    def save(self, name: str, result: Result, description: str = "") -> int:
        """Keep a result as a table for SQL, until it is saved again or dropped. Returns its row count."""
        from starlode.api.sql import save

        return save(self.store, self.snapshot(), name, result, description)

    def drop(self, name: str) -> None:
        """Remove a saved result."""
        from starlode.api.sql import drop

        drop(self.store, name)
