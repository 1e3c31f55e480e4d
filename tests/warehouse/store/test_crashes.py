"""Real loads are killed and starved of disk, while one of our readers and a DuckDB client look on."""

import ast
import os
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest

import starlode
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
    def __init__(self, folder, loader):
        self.wh = project(folder, MODEL)
        self.loader = loader
        self.written = 0
        self.committed = 0  # no read that starts from now on may see fewer batches
        self.over = threading.Event()
        (folder / "lines").mkdir()

    def add_batch(self):
        self.written += 1
        lines = (f"{self.written * ROWS + row},{self.written},{self.written}\n" for row in range(ROWS))
        (self.wh.project / "lines" / f"{self.written:03}.csv").write_text(
            "id,batch,amount\n" + "".join(lines)
        )

    def load(self, how):
        print(how, file=self.loader.stdin, flush=True)
        answer = ast.literal_eval(self.loader.stdout.readline())
        self.committed = self.wh.store.current().manifest.tables["fact_sales"].rows // ROWS
        return answer

    def read(self):
        reader, seen = starlode.open(self.wh.project), set()
        while not self.over.wait(0.1):
            at_least = self.committed
            seen.add(batches := whole_batches(reader.sql(EVERY_TABLE).rows()))
            assert batches >= at_least
        return seen

    def hold_the_views(self):
        seen = set()
        while not self.over.wait(0.1):
            with duckdb.connect(self.wh.project / "warehouse.duckdb", read_only=True) as client:
                try:
                    while not self.over.wait(0.1):
                        at_least = self.committed
                        seen.add(batches := whole_batches(client.execute(EVERY_TABLE).fetchall()))
                        assert batches >= at_least
                except duckdb.IOException as error:
                    assert "reconnect" in str(error)
        return seen

    def check_the_next_load_needs_no_help(self):
        assert self.load("whole")[0] == 0
        store = self.wh.store
        assert whole_batches(self.wh.sql(EVERY_TABLE).rows()) == self.written
        named = {
            store.folder / file.path for id in store.ids() for file in store.snapshot(id).manifest.files()
        }
        assert set(store.folder.rglob("0*.parquet")) == named
        assert not store.scratch.exists()


@contextmanager
def watched(folder, tmp_path):
    command = [sys.executable, Path(__file__).with_name("loads_on_demand.py"), folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=environment, **pipes) as loader, ThreadPoolExecutor() as pool:
        scene = Scene(folder, loader)
        scene.add_batch()
        assert scene.load("whole")[0] == 0
        watchers = [pool.submit(scene.read), pool.submit(scene.hold_the_views)]
        try:
            yield scene
            scene.add_batch()
            scene.check_the_next_load_needs_no_help()
        finally:
            scene.over.set()
        assert all(watcher.result() for watcher in watchers)
    with duckdb.connect(folder / "warehouse.duckdb", read_only=True) as client:
        assert whole_batches(client.execute(EVERY_TABLE).fetchall()) == scene.written


def test_a_hundred_killed_loads_lose_nothing_and_show_no_part_of_themselves(tmp_path):
    chance = random.Random(3)
    with watched(tmp_path / "shop", tmp_path) as scene:
        scene.add_batch()
        _, seconds, steps = scene.load("whole")
        committed_first = []  # for each killed load
        while len(committed_first) < 100:
            if scene.committed == scene.written:
                scene.add_batch()
            # The clock alone would seldom hit the few milliseconds of the commit, which are the last steps.
            by_clock = len(committed_first) % 2
            how = f"after {chance.uniform(0, seconds)}" if by_clock else f"at {steps - chance.randrange(40)}"
            code, _, detail = scene.load(how)
            assert code in (0, -signal.SIGKILL), detail
            if code:
                committed_first.append(scene.committed == scene.written)
            else:  # too late, so aim earlier
                seconds, steps = seconds * 0.8 if by_clock else seconds, detail
        assert set(committed_first) == {False, True}


def test_a_load_whose_files_cannot_grow_changes_nothing(tmp_path):
    with watched(tmp_path / "shop", tmp_path) as scene:
        outcomes = []
        for limit in (0, 300, 1500, 6000, 100_000):  # stops a table, a manifest, and at last only the views
            scene.add_batch()
            code, _, detail = scene.load(f"limit {limit}")
            assert code == 0 or (code == 1 and "Make room" in detail), detail
            assert (scene.committed == scene.written) == (code == 0)
            outcomes.append(code)
        assert (outcomes[0], outcomes[-1]) == (1, 0)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]
    if sys.platform != "linux" or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_load_on_a_full_disk_changes_nothing(small_disk, tmp_path):
    ballast = small_disk / "ballast"
    with watched(small_disk / "shop", tmp_path) as scene:
        outcomes = []
        for pages in (0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 40):
            scene.add_batch()
            disk = os.statvfs(small_disk)
            ballast.write_bytes(bytes((disk.f_bavail - pages) * disk.f_frsize))
            code, _, detail = scene.load("whole")
            assert code == 0 or (code == 1 and "No space left" in detail), detail
            assert (scene.committed == scene.written) == (code == 0)
            outcomes.append(code)
            ballast.unlink()
        assert (outcomes[0], outcomes[-1]) == (1, 0)
