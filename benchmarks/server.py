"""The server beside DuckDB and PostgreSQL, on the TPC-H star.

The star replaces all that the throwaway PostgreSQL at STARLODE_TEST_POSTGRES_URL holds.
"""

import os
import random
import secrets
import statistics
import subprocess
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
from benchmarks.measure import STARLODE, best_of, listening, peak_mb, table, verdict
from benchmarks.server_peers import copy_to_postgresql
from benchmarks.tpch.prepare import load, project, scratch_copy
from benchmarks.tpch.questions import HIERARCHIES
from tests.server.shop import load_shop, write_lines

TARGETS = {"DuckDB": 10, "PostgreSQL": 50}
STREAM_TARGET = 0.5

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
# For a second dashboard, whose tiles nobody chose.
SEED = 11
COARSE = ["date.year", "date.quarter", "date.month", "customer.region", "customer.nation", "customer.segment"]
COARSE += ["supplier.region", "supplier.nation", "part.manufacturer", "part.category", "sales.ship_mode"]
STREAMED = "SELECT * FROM fact_sales LIMIT {}"
CLIENTS = 50

prepare = project


def figures(quick: bool) -> str:
    cache = project(quick).parent
    with scratch_copy(cache) as folder, postgresql() as theirs:
        theirs.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        copy_to_postgresql(starlode.open(folder / "project").snapshot(), theirs)
        with duckdb.connect(cache / "native.duckdb", read_only=True) as native:
            parts = [dashboards(folder, native, theirs)]
        parts.append(stream(folder / "project", theirs, 10_000 if quick else 1_000_000))
    return "\n\n".join([*parts, crowd(loads=1 if quick else 5)])


def random_tiles() -> list[tuple[str, str, str]]:
    generator = random.Random(SEED)
    return [
        (
            ", ".join(generator.sample(COARSE, generator.randint(1, 2))),
            generator.choice(TILES)[1],
            generator.choice(["", f"date.year = {generator.randint(1992, 1998)}"]),
        )
        for _ in TILES
    ]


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
    with listening(project, ["serve"], STARLODE_PASSWORD=password) as (url, pid):
        yield url.replace("@", f":{password}@"), pid


def postgresql() -> psycopg.Connection:
    url = os.environ["STARLODE_TEST_POSTGRES_URL"].replace("+psycopg", "")
    return psycopg.connect(url, autocommit=True, options="-c work_mem=256MB")


def dashboards(folder: Path, native: duckdb.DuckDBPyConnection, theirs: psycopg.Connection) -> str:
    fixed, drawn = ([tile_sql(*tile) for tile in tiles] for tiles in (TILES, random_tiles()))

    def timed(connection, queries, repeats=5, text=lambda sql: sql):
        return best_of(repeats, lambda: [connection.execute(text(sql)).fetchall() for sql in queries])

    def unseen(sql: str) -> str:
        return sql.replace("SELECT", f"SELECT /* {secrets.token_hex(4)} */", 1)

    with served(folder / "project") as (url, pid), psycopg.connect(url, autocommit=True) as ours:
        first = {
            "the server's first statements": timed(ours, fixed, 1),
            "as statements not seen before": timed(ours, fixed, text=unseen),
            "repeated": timed(ours, fixed),
        }
        second = {"random tiles, repeated": timed(ours, drawn, 3)}
        load(folder)
        second["the same after a load has read the log"] = timed(ours, drawn)
        memory = peak_mb(pid)
    cases = [(first, {"DuckDB": timed(native, fixed, 3), "PostgreSQL": timed(theirs, fixed, 1)})]
    cases.append((second, {"DuckDB": timed(native, drawn, 2)}))
    rows = []
    for runs, peers in cases:
        assert all(found == peers["DuckDB"][1] for _, found in (runs | peers).values())
        for case, (seconds, _) in runs.items():
            ratios = {name: peer / seconds for name, (peer, _) in peers.items()}
            cells = {
                name: f"{ratio:.1f}: {verdict(ratio >= TARGETS[name])}" for name, ratio in ratios.items()
            }
            rows.append([case, f"{seconds * 1000:,.0f}", *(cells.get(name, "") for name in TARGETS)])
    header = ["ten queries", "ms", *(f"times faster than {name}" for name in TARGETS)]
    return f"{table(header, rows)}\n\nThe server peaked at {memory:,.0f} MB."


def stream(project: Path, theirs: psycopg.Connection, count: int) -> str:
    def rate(connection, rows, binary):
        def fetch():
            assert connection.execute(STREAMED.format(rows), binary=binary).rowcount == rows

        return rows / best_of(2 if rows == count else 1, fetch)[0]

    lines = []
    with served(project) as (url, pid), psycopg.connect(url, autocommit=True) as ours:
        for rows, binary in (count, False), (count, True), (3 * count, False):
            own, peer = (rate(connection, rows, binary) for connection in (ours, theirs))
            ratio = f"{own / peer:.2f}: {verdict(own / peer >= STREAM_TARGET)}"
            case = f"{rows:,} as {'binary' if binary else 'text'}"
            lines.append([case, f"{own:,.0f}", f"{peer:,.0f}", ratio, f"{peak_mb(pid):.0f}"])
    return table(["rows", "rows a second", "PostgreSQL", "ratio", "server's peak MB so far"], lines)


def crowd(loads: int, added: int = 1000) -> str:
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
            return (
                f"The crowd met no error in {len(seconds):,} transactions on {len(set(counts))} snapshots. "
                f"The median took {statistics.median(seconds) * 1000:.0f} ms, "
                f"and the server peaked at {peak_mb(pid):.0f} MB."
            )
