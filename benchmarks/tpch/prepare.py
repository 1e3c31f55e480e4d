"""Generating TPC-H, loading it, and giving each peer the same star in its own format."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

import starlode
from benchmarks.measure import CACHE, ROOT, STARLODE, Run, cached, run_process
from starlode.warehouse.store.snapshot import Snapshot

QUICK_SCALE = 0.1  # enough to have every member of the Star Schema Benchmark


def at_scale(scale: float) -> Path:
    """A cached folder of `data`, the loaded `project`, and the peers' `native.duckdb` and `chdb`."""

    def make(folder: Path) -> None:
        generator = STARLODE.with_name("tpchgen-cli")
        subprocess.run(
            [generator, "parquet", "-q", "-s", str(scale), "--output-dir", folder / "data"], check=True
        )
        load(folder)
        snapshot = starlode.open(folder / "project").snapshot()
        _copy_to_duckdb(snapshot, folder / "native.duckdb")
        _copy_to_chdb(snapshot, folder / "chdb")

    return cached(f"tpch-{scale}", make)


def project(quick: bool) -> Path:
    """For queries only: load a `scratch_copy`."""
    return at_scale(QUICK_SCALE if quick else 2) / "project"


@contextmanager
def scratch_copy(folder: Path) -> Iterator[Path]:
    """The data and the project, with no query log. Parquet files never change, so they are only linked."""

    def copy(source: str, target: str) -> None:
        (os.link if source.endswith(".parquet") else shutil.copy2)(source, target)

    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        for part in ("data", "project"):
            without_log = shutil.ignore_patterns("queries.log*")
            shutil.copytree(folder / part, Path(scratch, part), copy_function=copy, ignore=without_log)
        yield Path(scratch)


def load(folder: Path, *, aggregates: bool = True) -> Run:
    """One `starlode load` process."""
    (folder / "project").mkdir(exist_ok=True)
    model = (ROOT / "schemas" / "tpch.yaml").read_text().replace("${TPCH_DIR}", "../data")
    (folder / "project" / "starlode.yaml").write_text(model + ("" if aggregates else "aggregates: off\n"))
    return run_process([STARLODE, "load"], cwd=folder / "project")


def _copy_to_duckdb(snapshot: Snapshot, path: Path) -> None:
    with duckdb.connect(path) as connection:
        for name in snapshot.star.tables():
            connection.execute(f"CREATE TABLE {name} AS {snapshot.select(name, hidden=False)}")


def _copy_to_chdb(snapshot: Snapshot, path: Path) -> None:
    """The fact is in date order there too, and has no indexes that a star query would not use."""
    from chdb.session import Session

    session = Session(str(path))
    session.query("CREATE DATABASE star")
    for name in snapshot.star.tables():
        table = snapshot.manifest.tables[name]
        columns = ", ".join(
            f"{column} {_clickhouse_type(kind)}" for column, kind in table.public_columns.items()
        )
        first = next(iter(table.columns))
        session.query(f"CREATE TABLE star.{name} ({columns}) ENGINE = MergeTree ORDER BY {first}")
        for file in table.files:
            rows = f"SELECT {', '.join(table.public_columns)} FROM file('{snapshot.folder / file.path}')"
            session.query(f"INSERT INTO star.{name} {rows}")
        session.query(f"OPTIMIZE TABLE star.{name} FINAL")
    session.close()


def _clickhouse_type(kind: str) -> str:
    names = {"VARCHAR": "LowCardinality(String)", "INTEGER": "Int32", "BIGINT": "Int64", "DATE": "Date32"}
    return names.get(kind, kind)
