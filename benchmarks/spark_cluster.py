"""A load, a query and a search for itemsets on a cluster of two executors, one of which is killed in each.

    python -m benchmarks.spark_cluster [LINES]

The cluster is this process's own, on loopback. Each job runs once undisturbed, which counts its stages, and
then again with an executor killed two thirds of the way through, when it holds shuffled or cached data.
Both results must equal DuckDB's.
"""

import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import psutil
import pyarrow as pa
from pyspark import SparkContext

from benchmarks import spark_data
from benchmarks.measure import table
from starlode.warehouse.spark.session import session

MASTER = "local-cluster[2,1,1024]"
EXECUTORS = 2
LINES = 1_000_000

_SECONDS_A_LOOK = 0.02
_SECONDS_TO_START = 300


def main() -> None:
    lines = int(sys.argv[1]) if len(sys.argv) > 1 else LINES
    context = session(MASTER, "UTC").sparkContext
    rows = []
    with tempfile.TemporaryDirectory() as name:
        local, calm, stormy = (
            spark_data.jobs(spark_data.new_project(Path(name, folder), lines), engine)
            for folder, engine in (("local", "duckdb"), ("calm", MASTER), ("stormy", MASTER))
        )
        for job in local:
            expected = local[job]().to_pylist()
            found, stages, _ = _run(context, calm[job], None)
            victim = 2 * stages // 3
            survived, _, failed = _run(context, stormy[job], victim)
            is_right = found.to_pylist() == expected == survived.to_pylist()
            rows.append(
                [job, f"{victim + 1} of {stages}", failed, len(expected), "yes" if is_right else "NO"]
            )
        _check_loopback()
    print(table(["job", "killed in stage", "tasks lost", "rows", "equal to DuckDB's"], rows))
    if any(row[-1] == "NO" for row in rows):
        sys.exit("A result differs from DuckDB's.")
    if not all(row[2] for row in rows):
        sys.exit("A job lost no task, so it proves nothing. Try more lines.")


def _run(context: SparkContext, job: Callable[[], pa.Table], victim: int | None) -> tuple[pa.Table, int, int]:
    """The job's result, the number of stages that kept both executors busy, and the number of failed tasks.

    An executor is killed in the first such stage that has `victim` others before it.
    """
    tracker, finished = context.statusTracker(), threading.Event()
    busy: set[int] = set()
    failures: dict[int, int] = {}
    _wait_for_executors(context)

    def watch() -> None:
        is_armed = victim is not None
        while not finished.wait(_SECONDS_A_LOOK):
            for stage in filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())):
                failures[stage.stageId] = max(stage.numFailedTasks, failures.get(stage.stageId, 0))
                if stage.numActiveTasks >= EXECUTORS:
                    busy.add(stage.stageId)
                    if is_armed and len(busy) > (victim or 0):
                        _executors()[0].kill()
                        is_armed = False

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = job()
    finally:
        finished.set()
        watcher.join()
    return result, len(busy), sum(failures.values())


def _executors() -> list[psutil.Process]:
    """Only those that this process started."""
    running = (
        own for own in psutil.Process().children(recursive=True) if own.status() != psutil.STATUS_ZOMBIE
    )
    return [own for own in running if any("CoarseGrainedExecutorBackend" in word for word in own.cmdline())]


def _wait_for_executors(context: SparkContext) -> None:
    """A killed executor is replaced. Spark lists the driver among the executors."""
    deadline = time.monotonic() + _SECONDS_TO_START
    while len(context.statusTracker().getExecutorInfos()) <= EXECUTORS:
        if time.monotonic() > deadline:
            sys.exit(f"The cluster did not get {EXECUTORS} executors.")
        time.sleep(0.2)


def _check_loopback() -> None:
    for process in psutil.Process().children(recursive=True):
        for socket in process.net_connections("tcp"):
            if socket.status == psutil.CONN_LISTEN and not socket.laddr.ip.endswith(("127.0.0.1", "::1")):
                sys.exit(f"{process.name()} listens on {socket.laddr.ip}, port {socket.laddr.port}.")


if __name__ == "__main__":
    main()
