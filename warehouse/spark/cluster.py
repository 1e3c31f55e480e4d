"""The boundary between the engines: a SELECT that DuckDB could run goes in, and Spark runs it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from starlode.warehouse.connection import Connection
from starlode.warehouse.errors import BadValueError, DataError, EngineError
from starlode.warehouse.quoting import file_pattern, identifier, literal
from starlode.warehouse.spark.session import session
from starlode.warehouse.spark.translate import translate
from starlode.warehouse.spark.types import quoted

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyRelation
    from pyspark.sql import DataFrame, SparkSession

_BAD_VALUE = "22", "P0"  # the classes of SQLSTATE for a value that cannot be computed, and for raise_error()


class Cluster:
    """Each `select` must bind on `connection`.

    The workers read its Parquet files, in place. DuckDB computes any subquery that reads none, and its
    rows are sent to them. Columns have the names and the types that DuckDB would give them.
    """

    def __init__(self, address: str, connection: Connection) -> None:
        self.address = address
        self.connection = connection
        self._views: dict[str, str] = {}

    @property
    def session(self) -> "SparkSession":
        [(zone,)] = self.connection.execute("SELECT current_setting('TimeZone')").fetchall()
        return session(self.address, zone)

    def define(self, name: str, select: str) -> None:
        """Make a view that both engines can read. Any other view counts as DuckDB's own rows."""
        self.connection.execute(f"CREATE OR REPLACE TEMP VIEW {identifier(name)} AS {select}")
        self._views[name.lower()] = select

    def rows(self, select: str) -> list[tuple[Any, ...]]:
        return self.relation(select).fetchall()

    def relation(self, select: str) -> "DuckDBPyRelation":
        """The rows, brought to this process."""
        bound = self.connection.sql(select)
        names = [f"column_{number}" for number in range(len(bound.columns))]
        with self.running():
            rows: pa.Table = self._frame(select).toDF(*names).toArrow()
        columns = zip(names, bound.types, bound.columns, strict=True)
        casts = (f"CAST({name} AS {kind}) AS {identifier(shown)}" for name, kind, shown in columns)
        return self.connection.from_arrow(rows).select(", ".join(casts))

    def keep(self, name: str, select: str) -> int:
        """Bring the rows to a temporary table of DuckDB's, and count them."""
        self.connection.register("spark_rows", self.relation(select))
        try:
            created = f"CREATE OR REPLACE TEMP TABLE {identifier(name)} AS FROM spark_rows"
            return int(self.connection.execute(created).fetchall()[0][0])
        finally:
            self.connection.unregister("spark_rows")

    def hold(self, name: str, select: str, folder: Path) -> int:
        """As `keep`, for rows that stay with the workers: they write them to `folder`, behind a view."""
        bound = self.connection.sql(select)
        kinds = {identifier(name): str(kind) for name, kind in zip(bound.columns, bound.types, strict=True)}
        casts = ", ".join(f"CAST({name} AS {kind}) AS {name}" for name, kind in kinds.items())
        files = literal([file_pattern(path) for path in self.write(select, folder)])
        self.define(name, f"SELECT {casts} FROM read_parquet({files}, hive_partitioning = false)")
        footers = f"SELECT sum(num_rows) FROM parquet_file_metadata({files})"
        return int(self.connection.execute(footers).fetchall()[0][0])

    def write(
        self, select: str, folder: Path, file_rows: int = 0, *, files: int = 0, order: Sequence[str] = ()
    ) -> list[Path]:
        """Have the workers write Parquet files to a new `folder`. They are listed in the rows' order.

        Given a number of `files`, the rows are merged into so many, or sorted into them by `order`.
        One that would have more than `file_rows` is split.
        """
        with self.running():
            frame = self.frame(select)
            if files and (keys := [quoted(name) for name in order]):
                frame = frame.repartitionByRange(files, *keys).sortWithinPartitions(*keys)
            elif files:
                frame = frame.coalesce(files)
            writer = frame.write.options(maxRecordsPerFile=file_rows, compression="snappy")
            writer.parquet(f"file://{folder.absolute().as_posix()}")
        # Some file is always written, even of no rows.
        if not (parts := list(folder.glob("part-*.parquet"))):
            raise EngineError(
                f"What Spark's workers wrote is not in {folder}.",
                hint="They must reach the project by the same path as this machine does.",
            )
        return sorted(parts, key=lambda file: (int(file.name.split("-")[1]), len(file.name), file.name))

    def frame(self, select: str) -> "DataFrame":
        """For work that SQL cannot say. Use it inside `running`."""
        return self._frame(select).toDF(*self.connection.sql(select).columns)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Ctrl-C cancels the block's jobs, and what Spark raises becomes one of our errors."""
        try:
            with _cancellable(self.session):
                yield
        except Exception as error:
            if type(error).__module__.partition(".")[0] not in ("pyspark", "py4j", "grpc"):
                raise
            if isinstance(failure := _failure(error), EngineError):
                session.cache_clear()  # a server that has restarted, or waited for an hour, has forgotten it
            raise failure from None

    def _frame(self, select: str) -> "DataFrame":
        translation, spark = translate(select, self._views, self.connection), self.session
        sql, frames = translation.sql.replace("{", "{{").replace("}", "}}"), {}
        for name, (source, used) in translation.inputs.items():
            frames[name] = source.frame(spark, self.connection, used)
            sql = sql.replace(f"{name} ", f"{{{name}}} ")
        return spark.sql(sql if frames else translation.sql, args=None, **frames)


@contextmanager
def _cancellable(spark: "SparkSession") -> Iterator[None]:
    spark.addTag(tag := uuid4().hex)
    try:
        yield
    except KeyboardInterrupt:
        spark.interruptTag(tag)
        raise
    spark.removeTag(tag)


def _failure(error: Exception) -> DataError | EngineError:
    """Spark wraps a cause in others. Each is a line: `[CONDITION] Explanation. SQLSTATE: 22003`."""
    if "StatusCode.UNAVAILABLE" in str(error):
        return EngineError(
            "The Spark Connect server has stopped answering.",
            hint="The warehouse is as it was. Start the server again, or use --engine duckdb.",
        )
    causes = re.findall(r"\[[A-Z0-9_.]+\] (.*?)\s+SQLSTATE: (\w+)", str(error), re.DOTALL)
    explanation, state = causes[-1] if causes else (" ".join(str(error).splitlines()[:2])[:500], "")
    if type(error).__name__ == "PythonException":  # a worker's traceback, whose last line says the most
        raised = re.findall(r"^\w+(?:Error|Exception)\b.*", str(error), re.MULTILINE) or [explanation]
        return EngineError(
            f"A Spark worker's Python failed: {raised[-1]}",
            hint="Each worker needs this version of Starlode, and enough memory for its part.",
        )
    if state.startswith(_BAD_VALUE):
        return BadValueError(re.split(r" (Use|If necessary|Correct the value) ", explanation)[0])
    return EngineError(f"The Spark job failed: {explanation}", hint="The warehouse is as it was.")
