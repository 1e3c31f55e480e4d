"""A load with a cluster: a statement runs there if it reads rows of a fact that comes from Parquet files.

Those are remote in the files themselves, in their stored copy, in the fact, and in each step that is
kept of them. Everything else, and so all that is decided about dimensions, stays with DuckDB.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from starlode.etl import digest
from starlode.etl.engine import Engine, step_name
from starlode.etl.intake.copy import departed_table
from starlode.etl.intake.uses import facts_fed
from starlode.etl.lineage import copy_table
from starlode.etl.reading import Reader
from starlode.etl.reading.formats import is_parquet
from starlode.etl.rows import distinct, equal, named, typed
from starlode.etl.run import Run, columns_of, folder_of
from starlode.etl.workers import Workers
from starlode.warehouse.quoting import file_pattern, literal
from starlode.warehouse.spark.cluster import Cluster

_REMOTE = "_remote"  # starts the name of a view of remote rows


def use_cluster(run: Run, cluster: Cluster) -> None:
    """Choose the sources and facts whose rows stay on `cluster`, and note those whose rows cannot."""
    tables = []
    for name, fact in run.star.facts.items():
        sources = [source for source in run.model.sources if name in facts_fed(run, source)]
        queries = [source for source in sources if run.model.sources[source].kind == "sql"]
        remote = [source for source in sources if _is_parquet(run, source)]
        if others := [source for source in sources if source not in queries + remote]:
            listed = " and ".join(others)
            run.notes.append(f"DuckDB reads {listed} for the fact {name}: Spark reads only Parquet files.")
        if remote:
            bridges = (role.bridge for role in run.model.facts[name].dimensions.values())
            remote += [bridge.source for bridge in bridges if bridge and _is_parquet(run, bridge.source)]
            run.remote_sources.update(remote)
            tables.append(fact.table)
            tables += (table(source) for source in queries + remote for table in (copy_table, departed_table))
    folders = [run.draft.store.folder / folder_of(table) for table in tables]
    run.spark = SparkEngine(cluster, run.draft.scratch, folders)
    run.workers = Workers(cluster.connection, most=1)  # the cluster sees only this connection's tables


def _is_parquet(run: Run, source: str) -> bool:
    if run.model.sources[source].kind != "file":
        return False
    return all(map(is_parquet, Reader.of(run.connection, run.model_file, source).files(missing_ok=True)))


class SparkEngine(Engine):
    has_cluster = True

    def __init__(self, cluster: Cluster, scratch: Path, folders: Iterable[Path]) -> None:
        """The files in `folders` hold remote rows. Steps are kept in `scratch`, which the workers reach."""
        super().__init__(cluster.connection)
        self._cluster, self._scratch = cluster, scratch
        self._signs = {f"{_REMOTE}_load_step_", *(literal(file_pattern(f"{path}/"))[:-1] for path in folders)}
        self._local: dict[str, str] = {}

    def is_remote(self, select: str) -> bool:
        return any(sign in select for sign in self._signs)

    def remote(self, select: str) -> str:
        return f"FROM {self._view(select)}"

    def fetch(self, select: str) -> list[tuple[Any, ...]]:
        return self._cluster.rows(select) if self.is_remote(select) else super().fetch(select)

    def temporary(self, select: str) -> tuple[str, int]:
        if not self.is_remote(select):
            return super().temporary(select)
        columns = typed(columns_of(self.connection, select))
        name = _REMOTE + step_name()
        return name, self._cluster.hold(name, f"SELECT {columns} FROM ({select})", self._scratch / name)

    def local(self, select: str) -> str:
        if select not in self._local:
            if self.is_remote(select):
                self._cluster.keep(name := step_name(), select)
            else:
                name, _ = self.temporary(select)
            self._local[select] = f"FROM {name}"
        return self._local[select]

    def values(self, rows: str, columns: Iterable[str]) -> str:
        return self.local(distinct(rows, columns)) if self.is_remote(rows) else rows

    def extended(self, rows: str, columns: Sequence[str], values: Mapping[str, str]) -> str:
        if not self.is_remote(rows):
            return super().extended(rows, columns, values)
        computed = self.local(super().extended(self.values(rows, columns), columns, values))
        added = named({name: f"b.{name}" for name in values})
        return f"SELECT a.*, {added} FROM ({rows}) AS a LEFT JOIN ({computed}) AS b ON {equal(columns)}"

    def digests(self, files: Sequence[tuple[Path, int]]) -> Iterator[str]:
        from pyspark import cloudpickle
        from pyspark.sql.functions import udf

        # So that the workers need no Starlode.
        cloudpickle.register_pickle_by_value(digest)  # type: ignore[no-untyped-call]
        listed = [(number, str(path), length) for number, (path, length) in enumerate(files)]
        with self._cluster.running():
            frame = self._cluster.session.createDataFrame(listed, "number INT, path STRING, length BIGINT")
            hashed = udf(digest.digest, useArrow=False)("path", "length")
            found = frame.select("number", hashed).collect()
        return (text for _, text in sorted(found))

    def _view(self, select: str) -> str:
        self._cluster.define(name := _REMOTE + step_name(), select)
        return name
