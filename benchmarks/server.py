"""The server beside PostgreSQL and DuckDB, on the TPC-H star.

    .ci/with-servers python -m benchmarks.server PROJECT [prepare] [dashboard] [stream] [crowd]

PROJECT is a loaded copy of schemas/tpch.yaml, as `python -m benchmarks.tpch` leaves one. `prepare` copies
its star to PROJECT/native.duckdb, and to the throwaway PostgreSQL at STARLODE_TEST_POSTGRES_URL, in the
place of what that holds.
"""

import argparse
import os
import re
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import duckdb
import psycopg

import starlode
from benchmarks.measure import best_of, print_table
from benchmarks.server_peers import copy_to_duckdb, copy_to_postgresql
from benchmarks.tpch.questions import HIERARCHIES
from tests.server.shop import load_shop, write_lines

STARLODE = Path(sys.executable).with_name("starlode")

# Each tile: its levels, its values and its filter.
TILES = [
    ("", "sum(revenue), sum(revenue) - sum(cost), count(*)", ""),
    ("date.month", "sum(revenue)", ""),
    ("date.year, customer.region", "sum(revenue), sum(cost)", ""),
    ("customer.nation", "sum(revenue)", "date.year = 1997"),
    ("part.category", "sum(revenue) - sum(cost)", "date.year = 1997"),
    ("customer.segment, date.year", "count(*)", ""),
    ("supplier.region, customer.region", "sum(revenue)", "date.year BETWEEN 1995 AND 1997"),
    ("date.quarter, part.manufacturer", "sum(discounts)", "customer.region = 'EUROPE'"),
    ("supplier.nation", "sum(cost), count(*)", "part.manufacturer = 'Manufacturer#2'"),
    ("sales.ship_mode, date.year", "sum(revenue)", ""),
]
STREAMED = "SELECT * FROM fact_sales LIMIT {}"
CLIENTS = 50


def tile_sql(levels: str, values: str, condition: str) -> str:
    roles = [role for role in HIERARCHIES if f"{role}." in levels + condition]
    joins = " ".join(f"JOIN dim_{r} AS {r} ON {r}.{r}_key = sales.{r}_key" for r in roles)
    where = f"WHERE {condition}" if condition else ""
    groups = f"GROUP BY {levels} ORDER BY {levels}" if levels else ""
    columns = ", ".join(filter(None, [levels, values]))
    return f"SELECT {columns} FROM fact_sales AS sales {joins} {where} {groups}"


@contextmanager
def served(project: Path) -> Iterator[tuple[str, int]]:
    """A `starlode serve` process: its URL with the password, and its id."""
    password = secrets.token_hex()
    command = [STARLODE, "serve", "--port", "0", "-C", project]
    environment = os.environ | {"STARLODE_PASSWORD": password}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process.stderr.readline().split()[-1].replace("@", f":{password}@"), process.pid
        finally:
            process.terminate()


def postgresql() -> psycopg.Connection:
    url = os.environ["STARLODE_TEST_POSTGRES_URL"].replace("+psycopg", "")
    return psycopg.connect(url, autocommit=True, options="-c work_mem=256MB")


def peak_mb(pid: int) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def prepare(project: Path) -> None:
    snapshot = starlode.open(project).snapshot()
    (project / "native.duckdb").unlink(missing_ok=True)
    with duckdb.connect(project / "native.duckdb") as native, postgresql() as connection:
        copy_to_duckdb(snapshot, native)
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        copy_to_postgresql(snapshot, connection)


def dashboard(project: Path) -> None:
    queries = [tile_sql(*tile) for tile in TILES]

    def ask(connection, text=lambda sql: sql):
        return [connection.execute(text(sql)).fetchall() for sql in queries]

    def unseen(sql: str) -> str:
        return sql.replace("SELECT", f"SELECT /* {secrets.token_hex(4)} */", 1)

    with served(project) as (url, pid), psycopg.connect(url, autocommit=True) as ours:
        runs = {"before a load has seen the query log": best_of(3, lambda: ask(ours))}
        subprocess.run([STARLODE, "load"], cwd=project, check=True)
        runs["the first time after that load"] = best_of(1, lambda: ask(ours))
        runs["then, as statements not seen before"] = best_of(5, lambda: ask(ours, unseen))
        runs["then, repeated"] = best_of(5, lambda: ask(ours))
        memory = peak_mb(pid)
    with duckdb.connect(project / "native.duckdb", read_only=True) as native, postgresql() as theirs:
        peers = {"DuckDB": best_of(3, lambda: ask(native)), "PostgreSQL": best_of(1, lambda: ask(theirs))}
    assert all(rows == peers["PostgreSQL"][1] for _, rows in (runs | peers).values())
    cases = {case: seconds for case, (seconds, _) in runs.items()}
    print_table(
        [
            "ten queries",
            "ms",
            *(f"{name} ({seconds * 1000:,.0f} ms)" for name, (seconds, _) in peers.items()),
        ],
        (
            [case, f"{t * 1000:.0f}", *(f"{peer / t:.1f}x" for peer, _ in peers.values())]
            for case, t in cases.items()
        ),
    )
    print(f"The server's peak memory: {memory:.0f} MB")


def stream(project: Path) -> None:
    def fetch(connection, rows, binary=False):
        assert connection.execute(STREAMED.format(rows), binary=binary).rowcount == rows

    with served(project) as (url, pid), psycopg.connect(url, autocommit=True) as ours, postgresql() as theirs:
        table = []
        for rows, binary, repeats in [(1_000_000, False, 3), (1_000_000, True, 3), (5_000_000, False, 1)]:
            own, peer = (best_of(repeats, lambda: fetch(c, rows, binary))[0] for c in (ours, theirs))  # noqa: B023
            rates = (f"{rows / own:,.0f}", f"{rows / peer:,.0f}", f"{peer / own:.2f}", f"{peak_mb(pid):.0f}")
            table.append([f"{rows:,}, {'binary' if binary else 'text'}", *rates])
    print_table(["rows", "Starlode rows/s", "PostgreSQL rows/s", "ratio", "server's peak MB"], table)


def crowd(_: Path, loads: int = 5, added: int = 1000) -> None:
    """Each client checks, within a transaction, that an aggregate and the fact agree on a whole load."""
    done = Event()

    def client(url: str) -> list[tuple[float, int]]:
        seen = []
        with psycopg.connect(url) as connection:
            while not done.wait(0.5):
                start = time.perf_counter()
                parts = connection.execute("SELECT count(*), MEASURE(margin) FROM sales GROUP BY date_month")
                [(count,)] = connection.execute("SELECT count(order_id) FROM fact_sales")
                assert count == sum(part for part, _ in parts) and count % added == 0
                connection.commit()
                seen.append((time.perf_counter() - start, count))
        return seen

    with tempfile.TemporaryDirectory() as folder:
        project = load_shop(Path(folder), 20 * added).project
        with served(project) as (url, pid), ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(client, url) for _ in range(CLIENTS)]
            try:
                for number in range(20, 20 + loads):
                    write_lines(project, number, range(number * added, (number + 1) * added))
                    subprocess.run([STARLODE, "load"], cwd=project, check=True, capture_output=True)
            finally:
                done.set()
            seconds, counts = zip(*(seen for future in clients for seen in future.result()), strict=True)
            print(
                f"{CLIENTS} clients, {loads} loads, no error: {len(seconds):,} transactions "
                f"on {len(set(counts))} snapshots; median {statistics.median(seconds) * 1000:.0f} ms; "
                f"peak {peak_mb(pid):.0f} MB"
            )


if __name__ == "__main__":
    steps = {step.__name__: step for step in (prepare, dashboard, stream, crowd)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("steps", nargs="*", help="by default, all")
    arguments = parser.parse_args()
    for name in arguments.steps or steps:
        steps[name](arguments.project)
