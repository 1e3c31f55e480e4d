"""Real loads are killed and starved of disk, while readers of every kind look on."""

import ast
import errno
import itertools
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
import psycopg
import pytest

import starlode
from starlode.server.users import Users
from starlode.warehouse.connection import connect
from starlode.warehouse.sql.view_file import ViewFile
from tests.server.shop import PASSWORD, address, serving
from tests.waiting import until
from tests.warehouse.store.building import project

MODEL = """\
sources:
  lines: lines/*.csv
dimensions:
  batch: {source: lines, key: batch}
facts:
  sales:
    source: lines
    key: id
    attributes: [id]
    dimensions: {batch: batch}
    measures: {revenue: sum(amount)}
  visits:
    source: lines
    measures: {seen: sum(1)}
"""
ROWS = 20
EVERY_TABLE = """
    SELECT (SELECT count(batch) FROM dim_batch), count(*), sum(revenue), (SELECT count(*) FROM visits)
    FROM sales
"""


def whole_batches(rows):
    """How many batches an answer shows, provided that it shows the same ones in every table."""
    [(batches, *totals)] = rows
    assert totals == [ROWS * batches, ROWS * batches * (batches + 1) // 2, ROWS * batches]
    return batches


class Scene:
    def __init__(self, wh, loader, pool):
        self.wh = wh
        self.loader = loader
        self.pool = pool
        self.written = 0
        self.committed = 0  # no read that starts from now on may see fewer batches
        self.watchers = {}  # each with the counts of batches that it has seen
        self.over = threading.Event()
        (wh.project / "lines").mkdir()

    def add_batch(self):
        self.written += 1
        lines = (f"{self.written * ROWS + row},{self.written},{self.written}\n" for row in range(ROWS))
        (self.wh.project / "lines" / f"{self.written:03}.csv").write_text(
            "id,batch,amount\n" + "".join(lines)
        )

    def load(self, how):
        """The exit code and the error of a load that has something new to read."""
        if self.committed == self.written:
            self.add_batch()
        print(how, file=self.loader.stdin, flush=True)
        answer = ast.literal_eval(self.loader.stdout.readline())
        self.committed = self.wh.store.current().manifest.tables["fact_sales"].rows // ROWS
        return answer

    def kill(self, how):
        """Whether the load died before it could end."""
        code, error = self.load(how)
        assert code in (0, -signal.SIGKILL, -signal.SIGXFSZ), error
        return code != 0

    def watch(self, count_batches):
        """Have a thread count again and again. An answer of None is a refusal, which is not wrong."""
        seen = set()

        def keep_counting():
            while not self.over.wait(0.2):
                at_least = self.committed
                if (batches := count_batches()) is not None:
                    assert batches >= at_least
                    seen.add(batches)

        self.watchers[self.pool.submit(keep_counting)] = seen

    def let_the_watchers_catch_up(self):
        until(lambda: all(task.done() or self.committed in seen for task, seen in self.watchers.items()))

    def mend_the_views(self):
        """Else the next reader does, at a moment of its own."""
        views = ViewFile(self.wh.store)
        with views.locked(), connect() as connection:
            assert views.refresh(connection) is None

    def check_the_next_load_needs_no_help(self):
        assert self.load("whole") == (0, "")
        store = self.wh.store
        assert whole_batches(self.wh.sql(EVERY_TABLE).rows()) == self.written
        named = {
            store.folder / file.path for id in store.ids() for file in store.snapshot(id).manifest.files()
        }
        assert set(store.folder.rglob("0*.parquet")) == named
        assert not store.scratch.exists()


class ViewsClient:
    """A DuckDB client that holds `warehouse.duckdb` open until it is told to reconnect."""

    def __init__(self, folder):
        self.path, self.connection = folder / "warehouse.duckdb", None

    def count_batches(self):
        self.connection = self.connection or duckdb.connect(self.path, read_only=True)
        try:
            return whole_batches(self.connection.execute(EVERY_TABLE).fetchall())
        except duckdb.IOException as error:
            assert "reconnect" in str(error)
        self.connection.close()
        self.connection = None
        return None


@contextmanager
def watched(folder, tmp_path, **variables):
    command = [sys.executable, Path(__file__).with_name("loads_on_demand.py"), folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = os.environ | {"TMPDIR": str(tmp_path)} | variables
    wh = project(folder, MODEL)
    with subprocess.Popen(command, env=environment, **pipes) as loader, ThreadPoolExecutor(8) as pool:
        scene = Scene(wh, loader, pool)
        assert scene.load("whole") == (0, "")
        reader = starlode.open(folder)
        scene.watch(lambda: whole_batches(reader.sql(EVERY_TABLE).rows()))
        scene.watch(ViewsClient(folder).count_batches)
        try:
            scene.let_the_watchers_catch_up()
            yield scene
            scene.check_the_next_load_needs_no_help()
            scene.let_the_watchers_catch_up()
        finally:
            scene.over.set()
        for task in scene.watchers:
            task.result()


def test_a_load_killed_at_any_step_loses_nothing_and_shows_no_part_of_itself(tmp_path):
    with watched(tmp_path / "shop", tmp_path) as scene:
        for step in itertools.count(1):
            scene.kill(f"at {step}")
            if scene.committed > 1:
                break
        assert step > 10
        for step in itertools.count(1):
            was_killed = scene.kill(f"past {step}")
            assert scene.committed == scene.written
            if not was_killed:
                break
        assert step > 5


def test_a_load_whose_files_cannot_grow_or_are_left_half_written_changes_nothing(tmp_path):
    with watched(tmp_path / "shop", tmp_path) as scene:
        outcomes = []
        for limit in (0, 300, 1500, 100_000):  # stops a table, a manifest, and at last only the views
            assert scene.kill(f"torn {limit}")
            code, error = scene.load(f"limit {limit}")
            assert code == 0 or (code == 1 and "Make room" in error), error
            assert (scene.committed == scene.written) == (code == 0)
            outcomes.append(code)
        assert (outcomes[0], outcomes[-1]) == (1, 0)


def test_queries_miners_and_the_server_answer_rightly_while_loads_short_of_memory_are_killed(tmp_path):
    folder = tmp_path / "shop"
    analyst = project(folder, MODEL)

    def by_the_cube():
        cells = analyst.query("revenue", by="batch").rows()
        assert cells == [(batch, ROWS * batch) for batch in range(1, len(cells) + 1)]
        return len(cells)

    def by_a_miner():
        found = analyst.mine.itemsets(basket="sales.id", item="batch", min_count=1).rows()
        assert {(count, round(1 / support)) for _, count, support in found} == {(ROWS, len(found))}
        return len(found)

    def by_the_server():
        with psycopg.connect(**address(server)) as client:
            return whole_batches(client.execute(EVERY_TABLE).fetchall())

    with ExitStack() as outlasting, watched(folder, tmp_path, STARLODE_MEMORY_LIMIT="200MB") as scene:
        Users(folder).add("ann", PASSWORD)
        server = outlasting.enter_context(serving(starlode.open(folder)))
        for count_batches in (by_the_cube, by_a_miner, by_the_server):
            scene.watch(count_batches)
        for how in ("at 10", "past 1", "torn 300", "past 4"):
            scene.mend_the_views()
            scene.let_the_watchers_catch_up()
            assert scene.kill(how)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]
    if sys.platform != "linux" or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(path, but_pages):
    with path.open("wb", buffering=0) as file:
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            while True:
                file.write(bytes(2**20))
        file.truncate(file.tell() - but_pages * os.statvfs(path).f_frsize)


def test_a_load_on_a_full_disk_changes_nothing(small_disk, tmp_path):
    ballast = small_disk / "ballast"
    with watched(small_disk / "shop", tmp_path) as scene:
        outcomes = []
        for pages in (0, 2, 4, 5, 6, 7, 8, 200):  # a page for each table, then the manifest and the pointer
            scene.add_batch()
            fill(ballast, but_pages=pages)
            code, error = scene.load("whole")
            assert code == 0 or (code == 1 and "No space left" in error), error
            assert (scene.committed == scene.written) == (code == 0)
            outcomes.append(code)
            ballast.unlink()
            scene.mend_the_views()  # which takes some 70 pages, and must not take those left to the next load
        assert (outcomes[0], outcomes[-1]) == (1, 0)
