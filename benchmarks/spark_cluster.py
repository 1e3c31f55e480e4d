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
from functools import partial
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

Job = Callable[[], pa.Table]

_SECONDS_A_LOOK = 0.05
_SECONDS_TO_START = 300


def main() -> None:
    lines = int(sys.argv[1]) if len(sys.argv) > 1 else LINES
    context = session(MASTER, "UTC").sparkContext
    with tempfile.TemporaryDirectory() as name:
        rows = _trials(context, Path(name), lines)
        _check_loopback()
    context.stop()
    print(table(["job", "killed in stage", "tasks lost", "rows", "equal to DuckDB's"], rows))
    if any(row[-1] == "NO" for row in rows):
        sys.exit("A result differs from DuckDB's.")
    if not all(row[2] for row in rows):
        sys.exit("A job lost no task, so it proves nothing. Try more lines.")


def _trials(context: SparkContext, folder: Path, lines: int) -> list[list[object]]:
    projects: list[Path] = []

    def on_cluster(name: str) -> Job:
        if name == "load":
            projects.append(spark_data.new_project(folder / str(len(projects)), lines))
        return spark_data.jobs(projects[-1], MASTER)[name]

    local = spark_data.jobs(spark_data.new_project(folder / "local", lines), "duckdb")
    return [[name, *_trial(context, job, partial(on_cluster, name))] for name, job in local.items()]


def _trial(context: SparkContext, local: Job, new_job: Callable[[], Job]) -> list[object]:
    """A short task may end before its executor does. The job then runs again, with an earlier kill."""
    expected = local().to_pylist()
    found, stages, failed = _run(context, new_job(), None)
    is_right, victim = found.to_pylist() == expected, 2 * stages // 3 + 1
    while victim and not failed:
        victim -= 1
        found, _, failed = _run(context, new_job(), victim)
        is_right &= found.to_pylist() == expected
    return [f"{victim + 1} of {stages}", failed, len(expected), "yes" if is_right else "NO"]


def _run(context: SparkContext, job: Job, victim: int | None) -> tuple[pa.Table, int, int]:
    """The job's result, the number of stages that were seen running, and the number of failed tasks.

    An executor is killed in the middle of a task, once `victim` stages have gone before.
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
                if stage.numActiveTasks:
                    busy.add(stage.stageId)
            if is_armed and len(busy) > (victim or 0) and (executor := _at_work(context)):
                executor.kill()
                is_armed = False

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = job()
    finally:
        finished.set()
        watcher.join()
    return result, len(busy), sum(failures.values())


def _at_work(context: SparkContext) -> psutil.Process | None:
    """An executor that is running a task, known by the port on which it serves its data."""
    ports = {known.port for known in context.statusTracker().getExecutorInfos() if known.numRunningTasks}
    for executor in _executors():
        if any(
            own.status == psutil.CONN_LISTEN and own.laddr.port in ports for own in executor.net_connections()
        ):
            return executor
    return None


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
