"""Python values that stay on a cluster's workers, and the work that is sent to them.

Spark turns rows into Arrow once. From then on a part of the data is one pickled value, so caching and
shuffling it cost no more than copying its bytes. A part that is lost with its executor is made again from
the same rows, though perhaps in another order, so no caller may rely on that order from one job to the next.

A function that is sent to the workers is pickled with all that it refers to, so it must refer to no query.
"""

import math
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pyarrow as pa

from starlode.warehouse.connection import reading
from starlode.warehouse.errors import StarlodeError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from starlode.mining.inputs.lines import Query
    from starlode.warehouse.spark.cluster import Cluster

T = TypeVar("T")
R = TypeVar("R")
V = TypeVar("V")

Batches = Iterable[pa.RecordBatch]

_ROWS_A_PART = 2_000_000
_ROWS_WORTH_A_TASK = 500_000  # of reading alone; a search may be long however few its rows are
_FEW_PARTS = 16  # whose results the driver merges by itself
_LIMITS_COLLECTED = 4  # the most that reaches the driver from a search that proves too large
_COLUMNS = "place int, value binary"
_SCHEMA = pa.schema({"place": pa.int32(), "value": pa.binary()})


@dataclass(frozen=True)
class Workers:
    """A cluster, for the length of one question about at most so many `rows`."""

    cluster: "Cluster"
    rows: int
    cleanup: ExitStack  # which frees the parts, in the workers' memory or on their disks

    def parts(self, copies: int = 1) -> int:
        """Enough to keep every core busy, and to keep each small if the rows come in so many `copies`."""
        least = int(self.cluster.session.conf.get("spark.sql.shuffle.partitions") or 1)
        return max(least, math.ceil(self.rows * copies / _ROWS_A_PART))

    def split(
        self, query: "Query", build: Callable[[pa.Table], T], together: Sequence[str] = ()
    ) -> "Parts[T]":
        """Build each part from some rows of `query`. Rows that agree on the SQL in `together` share one."""
        empty = query.connection.sql(query.sql).limit(0).to_arrow_table()
        columns = [f"column_{place}" for place in range(empty.num_columns)]  # Spark reads a dot as a path
        routes = [f"route_{place}" for place in range(len(together))]
        routed = query.select(", ".join(["*", *map("{} AS {}".format, together, routes)]))
        count = min(self.parts(), self.rows // _ROWS_WORTH_A_TASK + 1)
        frame = self.cluster.frame(routed.sql).toDF(*columns, *routes).repartition(count, *routes)

        def read(batches: Batches) -> Iterator[tuple[int, T]]:
            if held := list(batches):
                rows = pa.Table.from_batches(held).rename_columns(empty.column_names)
                yield 0, build(rows.cast(empty.schema))

        kept = _apply(frame.select(*columns), read).persist()
        self.cleanup.callback(kept.unpersist)
        return Parts(self, kept, count, itemgetter(0), lambda: [build(empty)])


@dataclass(frozen=True)
class Parts(Generic[T]):
    """Each partition of `frame` holds pickled values, from which `assemble` makes one part."""

    workers: Workers
    frame: "DataFrame"
    count: int
    assemble: Callable[[list[Any]], T]
    of_no_rows: Callable[[], list[Any]]  # the values that stand in where Spark makes no part at all

    def collect(self, work: Callable[[T], R]) -> list[R]:
        """The result of `work` on each part, in no order. There is at least one."""
        done = self._each(lambda part: [(0, work(part))]).toArrow()
        return _values(done.to_batches()) or [work(self.assemble(self.of_no_rows()))]

    def merge(self, work: Callable[[T], R], combine: Callable[[list[R]], R]) -> R:
        """The results of `work` as one. If there are many, the workers `combine` them first."""
        if self.count <= _FEW_PARTS:
            return combine(self.collect(work))
        count = math.isqrt(self.count)
        merged = self.regroup(lambda part: [(_own_place() % count, work(part))], combine, count)
        return combine(merged.collect(lambda result: result))

    def search(self, work: Callable[[T], tuple[float, R] | None], limit: int) -> list[R] | None:
        """What `work` finds in each part; None if the amounts that it reports pass `limit` together.

        `work` gives None where one part alone does. A find far above its share of the limit is held back
        until the total is known to fit, so that a search that is refused never floods the driver.
        """

        def offer(part: T, most: float) -> tuple[float, R | None]:
            amount, found = work(part) or (math.inf, None)
            return amount, found if amount <= most else None

        offers = self.collect(partial(offer, most=_LIMITS_COLLECTED * limit / self.count))
        if sum(amount for amount, _ in offers) > limit:
            return None
        if any(found is None for _, found in offers):
            offers = self.collect(partial(offer, most=limit))
        return [found for _, found in offers if found is not None]

    def regroup(
        self, deal: Callable[[T], Iterable[tuple[int, V]]], assemble: Callable[[list[V]], R], count: int
    ) -> "Parts[R]":
        """New parts, each made from the values that `deal` gives for one place, from 0 to below `count`."""
        frame = self._each(deal).repartitionById(count, "place")

        def of_no_rows() -> list[V]:
            return [value for _, value in deal(self.assemble(self.of_no_rows()))]

        return Parts(self.workers, frame, count, assemble, of_no_rows)

    def seen_as(self, view: Callable[[T], R]) -> "Parts[R]":
        """The same parts, each passed through `view` whenever it is worked on."""
        assemble = self.assemble
        return Parts(self.workers, self.frame, self.count, lambda held: view(assemble(held)), self.of_no_rows)

    def _each(self, work: Callable[[T], Iterable[tuple[int, Any]]]) -> "DataFrame":
        assemble = self.assemble
        return _apply(self.frame, lambda batches: work(assemble(held)) if (held := _values(batches)) else ())


def _apply(frame: "DataFrame", work: Callable[[Batches], Iterable[tuple[int, Any]]]) -> "DataFrame":
    """A frame of the places and values that `work` gives for each partition.

    One of our errors travels on as a value, so that it reaches the user whole and Spark does not retry it.
    """

    def run(batches: Batches) -> Iterator[pa.RecordBatch]:
        try:
            with reading():
                yield from starmap(_row, work(batches))
        except StarlodeError as error:
            yield _row(0, error)

    return frame.mapInArrow(run, _COLUMNS)


def _row(place: int, value: object) -> pa.RecordBatch:
    return pa.record_batch([[place], [pickle.dumps(value, pickle.HIGHEST_PROTOCOL)]], _SCHEMA)


def _values(batches: Batches) -> list[Any]:
    values = [pickle.loads(value.as_buffer()) for batch in batches for value in batch["value"]]
    for value in values:
        if isinstance(value, StarlodeError):
            raise value
    return values


def _own_place() -> int:
    from pyspark import TaskContext

    task = TaskContext.get()
    return task.partitionId() if task else 0
