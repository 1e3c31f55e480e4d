"""Generating TPC-H, loading it, and giving each peer the same star in its own format."""

import shutil
import subprocess
import sys
from pathlib import Path

import duckdb

import starlode
from benchmarks.measure import ROOT, Run, run_process

PROGRAMS = Path(sys.executable).parent


def generate(folder: Path, scale: float) -> None:
    command = [PROGRAMS / "tpchgen-cli", "parquet", "-q", "-s", str(scale), "--output-dir", folder / "data"]
    subprocess.run(command, check=True)


def load(folder: Path, *, aggregates: bool, afresh: bool = False) -> Run:
    """One `starlode load` process."""
    project = folder / "project"
    if afresh:
        shutil.rmtree(project, ignore_errors=True)
    project.mkdir(exist_ok=True)
    model = (ROOT / "schemas" / "tpch.yaml").read_text().replace("${TPCH_DIR}", "../data")
    (project / "starlode.yaml").write_text(model + ("" if aggregates else "aggregates: off\n"))
    return run_process([PROGRAMS / "starlode", "load"], cwd=project)


def copy_to_peers(folder: Path) -> None:
    """The fact is in date order there too, and has no indexes that a star query would not use."""
    from chdb.session import Session

    snapshot = starlode.open(folder / "project").snapshot()
    (folder / "native.duckdb").unlink(missing_ok=True)
    shutil.rmtree(folder / "chdb", ignore_errors=True)
    session = Session(str(folder / "chdb"))
    session.query("CREATE DATABASE star")
    with duckdb.connect(folder / "native.duckdb") as connection:
        for name in snapshot.star.tables():
            connection.execute(f"CREATE TABLE {name} AS {snapshot.select(name, hidden=False)}")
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
