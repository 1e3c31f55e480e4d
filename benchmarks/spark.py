"""Growth on DuckDB and on Spark; and our Spark path against hand-written Spark SQL and MLlib's FP-growth."""

import multiprocessing
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.fpm import FPGrowth
from pyspark.sql import SparkSession, functions

import starlode
from benchmarks import spark_data
from benchmarks.measure import cached, table, verdict
from benchmarks.patterns import cases
from starlode.warehouse.spark.session import session

ENGINE = "local[2]"
SIZES, QUICK_SIZES = (500_000, 2_000_000, 6_000_000), (40_000,)
WARM_UP = 20_000
PUBLIC_SETS, QUICK_SETS = (
    {"retail": 265, "chess": 1918},
    {"groceries": 10},
)  # with min counts
QUERY_TARGET, ITEMSETS_TARGET = 1.2, 1.0

_EASY_SUPPORT = 0.01  # so little is frequent that the time goes on reading the baskets
_SECONDS_A_SAMPLE = 0.25
_SECONDS_WORTH_A_REPEAT = 8
_BASKETS_MODEL = """
sources: {lines: lines.parquet}
facts:
  lines: {source: lines, attributes: [basket, item], measures: {line_count: count(*)}}
aggregates: "off"
"""


class Timed(NamedTuple):
    seconds: float
    peak_mb: float  # of this process and all that it started
    rows: pa.Table


class Question(NamedTuple):
    measures: list[str]
    options: dict[str, object]
    sql: str


QUESTIONS = {
    "a sum by one level": Question(
        ["revenue"],
        {"by": ["product.category"]},
        """SELECT category, sum(revenue) FROM fact_sales JOIN dim_product USING (product_key)
           GROUP BY 1 ORDER BY 1""",
    ),
    "two levels, filtered": Question(
        ["revenue", "units"],
        {"by": ["date.month", "product.brand"], "where": ["customer.segment=Business", "channel=web"]},
        """SELECT month, brand, sum(revenue), sum(units) FROM fact_sales JOIN dim_date USING (date_key)
           JOIN dim_product USING (product_key) JOIN dim_customer USING (customer_key)
           WHERE segment = 'Business' AND channel = 'web' GROUP BY 1, 2 ORDER BY 1, 2""",
    ),
    "a distinct count": Question(
        ["orders"],
        {"by": ["customer.country"]},
        """SELECT country, count(DISTINCT order_id) FROM fact_sales JOIN dim_customer USING (customer_key)
           GROUP BY 1 ORDER BY 1""",
    ),
    "the top ten of 100,000": Question(
        ["revenue"],
        {"by": ["customer.customer_id"], "sort": ["-revenue"], "top": 10},
        """SELECT customer_id, sum(revenue) FROM fact_sales JOIN dim_customer USING (customer_key)
           GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10""",
    ),
}


def prepare(quick: bool) -> None:
    for lines in (WARM_UP, *(QUICK_SIZES if quick else SIZES)):
        spark_data.sources(lines)
    for name in QUICK_SETS if quick else PUBLIC_SETS:
        _public_project(name)


def figures(quick: bool) -> str:
    sizes = QUICK_SIZES if quick else SIZES
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:  # for its own peaks
            local = process.submit(_growth, folder / "duckdb", "duckdb", sizes).result()
        start = time.perf_counter()
        spark = session(ENGINE, "UTC")
        started = time.perf_counter() - start
        spread = _growth(folder / "spark", ENGINE, sizes)
        largest = folder / "spark" / str(sizes[-1])
        queries = _queries(spark, largest)

        searches = {
            f"{name}, count {count:,}": (_public_project(name), count)
            for name, count in (QUICK_SETS if quick else PUBLIC_SETS).items()
        }
        itemsets = [
            _itemsets(spark, label, project, project / "lines.parquet", ("basket", "item"), count)
            for label, (project, count) in searches.items()
        ]
        lines = sizes[len(sizes) // 2]
        count = max(2, round(lines / spark_data.LINES_AN_ORDER * _EASY_SUPPORT))
        itemsets.append(
            _itemsets(
                spark,
                f"{lines:,} generated lines, count {count:,}",
                folder / "spark" / str(lines),
                spark_data.sources(lines) / "lines_*.parquet",
                ("order_id", "product_id"),
                count,
            )
        )
    first = ", ".join(f"{run.seconds:.1f} s" for run in spread[WARM_UP].values())
    versus = ["Starlode", "ratio"]
    return "\n\n".join(
        [
            _growth_table(local, spread, sizes),
            f"Spark started in {started:.1f} s. Its first three jobs, on {WARM_UP:,} lines, took {first}.",
            table(
                [f"query on {sizes[-1]:,} lines", "Spark SQL", *versus, f"at most {QUERY_TARGET}"], queries
            ),
            table(["baskets", "itemsets", "MLlib", *versus, f"at most {ITEMSETS_TARGET}"], itemsets),
        ]
    )


def _growth(folder: Path, engine: str, sizes: tuple[int, ...]) -> dict[int, dict[str, Timed]]:
    folder.mkdir()
    runs = {}
    for lines in (WARM_UP, *sizes):
        project = spark_data.new_project(folder / str(lines), lines)
        runs[lines] = {name: _timed(job) for name, job in spark_data.jobs(project, engine).items()}
    return runs


def _growth_table(
    local: dict[int, dict[str, Timed]], spread: dict[int, dict[str, Timed]], sizes: tuple[int, ...]
) -> str:
    rows = []
    for job in local[WARM_UP]:
        for lines in sizes:
            one, other = local[lines][job], spread[lines][job]
            _check(f"{job} of {lines:,} lines", one.rows.to_pylist(), other.rows.to_pylist())
            rows.append([job, f"{lines:,}", _cost(one), _cost(other), f"{other.seconds / one.seconds:.1f}"])
    return table(["job", "lines", "DuckDB", "Spark", "Spark over DuckDB"], rows)


def _queries(spark: SparkSession, project: Path) -> list[list[str]]:
    warehouse = starlode.open(project, engine=ENGINE)
    snapshot = warehouse.cube().snapshot
    for name in ("fact_sales", "dim_date", "dim_product", "dim_customer"):
        files = (str(snapshot.folder / file.path) for file in snapshot.manifest.tables[name].files)
        spark.read.parquet(*files).createOrReplaceTempView(name)
    rows = []
    for label, (measures, options, sql) in QUESTIONS.items():
        theirs, ours = _in_turn(
            3,
            lambda: spark.sql(sql).toArrow(),  # noqa: B023 (called before the loop goes on)
            lambda: warehouse.query(*measures, **options).to_arrow(),  # noqa: B023
        )
        _check(label, *([column.to_pylist() for column in run.rows.columns] for run in (theirs, ours)))
        rows.append([label, *_compared(theirs, ours, QUERY_TARGET)])
    return rows


def _itemsets(
    spark: SparkSession, label: str, project: Path, files: Path, columns: tuple[str, str], count: int
) -> list[str]:
    basket, item = columns

    def fp_growth() -> pa.Table:
        lines = spark.read.schema(f"{basket} BIGINT, {item} BIGINT").parquet(str(files))
        baskets = (
            lines.groupBy(basket).agg(functions.collect_set(item).alias("items")).select("items").cache()
        )
        found = FPGrowth(minSupport=(count - 0.5) / baskets.count()).fit(baskets).freqItemsets.toArrow()
        baskets.unpersist()
        return found

    mine = starlode.open(project, engine=ENGINE).mine
    ask = partial(mine.itemsets, basket=basket, item=item, min_count=count)
    theirs, ours = _in_turn(2, fp_growth, lambda: ask().to_arrow())
    _check(label, _as_counts(theirs.rows), _as_counts(ours.rows))
    return [label, f"{len(ours.rows):,}", *_compared(theirs, ours, ITEMSETS_TARGET)]


def _public_project(name: str) -> Path:
    def make(folder: Path) -> None:
        pq.write_table(
            cases.lines(name).cast(pa.schema({"basket": "int64", "item": "int64"})), folder / "lines.parquet"
        )
        (folder / "starlode.yaml").write_text(_BASKETS_MODEL)
        starlode.open(folder).load()

    return cached(f"spark-baskets-{name}", make)


def _as_counts(found: pa.Table) -> dict[frozenset[int], int]:
    items = found[0].cast(pa.list_(pa.int64())).to_pylist()
    return dict(zip(map(frozenset, items), found[1].to_pylist(), strict=True))


def _in_turn(repeats: int, *jobs: Callable[[], pa.Table]) -> list[Timed]:
    """Each job's best run. They take turns, so that none has the warmer JVM."""
    runs: list[list[Timed]] = [[] for _ in jobs]
    for _ in range(repeats):
        for job, own in zip(jobs, runs, strict=True):
            if not own or own[0].seconds < _SECONDS_WORTH_A_REPEAT:
                own.append(_timed(job))
    return [min(own, key=lambda run: run.seconds) for own in runs]


def _timed(job: Callable[[], pa.Table]) -> Timed:
    finished, samples = threading.Event(), []

    def watch() -> None:
        while not finished.wait(_SECONDS_A_SAMPLE):
            samples.append(_resident_mb())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        start = time.perf_counter()
        rows = job()
        seconds = time.perf_counter() - start
    finally:
        finished.set()
        watcher.join()
    return Timed(seconds, max([*samples, _resident_mb()]), rows)


def _resident_mb() -> float:
    total = 0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 2**20


def _cost(run: Timed) -> str:
    return f"{run.seconds:.2f} s, {run.peak_mb:,.0f} MB"


def _compared(theirs: Timed, ours: Timed, target: float) -> list[str]:
    ratio = ours.seconds / theirs.seconds
    return [_cost(theirs), _cost(ours), f"{ratio:.2f}", verdict(ratio <= target)]


def _check(label: str, expected: object, found: object) -> None:
    if found != expected:
        raise AssertionError(f"The results differ: {label}")
