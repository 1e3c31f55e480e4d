"""What a statement reads: Parquet files, which the workers open, and rows that DuckDB sends them."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from sqlglot import exp, parse_one

from starlode.warehouse.connection import Connection
from starlode.warehouse.errors import DataError
from starlode.warehouse.expressions import DIALECT
from starlode.warehouse.quoting import identifiers, literal
from starlode.warehouse.spark.types import Type, UntranslatableError, folded, quoted, schema, spark_type

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# What a scan knows of each row. The first two start as the file's URI: see `_by_file`.
_METADATA = {
    "filename": "_metadata.file_path",
    "file_index": "_metadata.file_path",
    "file_row_number": "_metadata.row_index",
}
_VIRTUAL = ("file_index", "file_row_number")  # need no option, in a SELECT that names them and has no *
_MODIFIERS = {"sample": "TABLESAMPLE", "pivots": "PIVOT or UNPIVOT", "joins": "a JOIN in brackets"}
_MICROS = "div({raw} + if({raw} < 0, -500, 500), 1000)"  # the nearest, as in DuckDB's cast
# The types that Spark lacks: what it reads them as, and the value that is made of that.
_RAW = {
    "timestamp_ns": ("BIGINT", f"TIMESTAMP_NTZ '1970-01-01' + make_dt_interval(0, 0, 0, 1e-6) * {_MICROS}"),
    "timestamptz_ns": ("BIGINT", f"timestamp_micros({_MICROS})"),
    "uuid": ("BINARY", "regexp_replace(lower(hex({raw})), '^(.{{8}})(....)(....)(....)', '$1-$2-$3-$4-')"),
}


@dataclass(frozen=True)
class Input:
    source: exp.Expr  # as it stood in FROM
    columns: dict[str, Type]

    def frame(self, spark: "SparkSession", connection: Connection, used: Collection[str]) -> "DataFrame":
        """Its rows in Spark, with the columns whose folded names are `used`."""
        columns = {name: kind for name, kind in self.columns.items() if folded(name) in used}
        if scan := self.source.find(exp.ReadParquet):
            return _read(spark, connection, scan, columns, list(self.columns))
        rows = connection.sql(f"SELECT {identifiers(columns) or 0} FROM {self.source.sql(DIALECT)}")
        kinds = dict(zip(rows.columns, rows.types, strict=True))
        return spark.createDataFrame(rows.to_arrow_table(), schema(kinds))


def with_inputs(
    select: str, views: Mapping[str, str], connection: Connection
) -> tuple[exp.Query, dict[str, Input]]:
    """`select` with no view or CTE left, reading only the inputs of these names.

    A subquery that reads no Parquet file is one input, so DuckDB computes it and it needs no translation.
    """
    inputs: dict[str, Input] = {}
    token = os.urandom(4).hex()  # so that no text of a user's holds a name

    def replace(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Table | exp.Subquery):
            for key, what in _MODIFIERS.items():
                if node.args.get(key) and node.find(exp.ReadParquet):
                    raise UntranslatableError(what)
        is_source = isinstance(node.parent, exp.From | exp.Join) and node.arg_key == "this"
        if not is_source or (isinstance(node, exp.Subquery) and node.find(exp.ReadParquet)):
            return node
        name = next((name for name, known in inputs.items() if known.source == node), None)
        if name is None:
            rows = connection.sql(f"SELECT * FROM {node.sql(DIALECT)}")
            if virtual := _virtual(node, rows.columns):
                rows = connection.sql(f"SELECT *, {', '.join(virtual)} FROM {node.sql(DIALECT)}")
            name = f"input_{token}_{len(inputs)}"
            inputs[name] = Input(node, dict(zip(rows.columns, rows.types, strict=True)))
        return exp.table_(name, alias=exp.to_identifier(node.alias_or_name) if node.alias_or_name else None)

    query = _inlined(parse_one(select, read=DIALECT), {}, views).transform(replace, copy=False)
    assert isinstance(query, exp.Query)
    return query, inputs


def _virtual(source: exp.Expr, columns: Collection[str]) -> list[str]:
    reader = source.parent_select
    if not (reader and source.find(exp.ReadParquet)):
        return []
    named = {column.name for column in reader.find_all(exp.Column)}
    return [name for name in _VIRTUAL if name in named and name not in columns]


def _inlined(node: exp.Expr, steps: Mapping[str, exp.Expr], views: Mapping[str, str]) -> exp.Expr:
    if clause := node.args.pop("with_", None):
        if clause.recursive:
            raise UntranslatableError("WITH RECURSIVE")
        for step in clause.expressions:
            rows = _inlined(step.this, steps, views)
            if step.alias_column_names:
                rows = exp.select("*").from_(exp.Subquery(this=rows, alias=step.args["alias"]), copy=False)
            steps = {**steps, step.alias.lower(): rows}
    if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier) and not node.db:
        alias, name = node.args.get("alias") or exp.TableAlias(this=node.this), node.name.lower()
        if name in steps or name in views:
            rows = (
                steps[name].copy()
                if name in steps
                else _inlined(parse_one(views[name], read=DIALECT), {}, views)
            )
            return exp.Subquery(this=rows, alias=alias, **{key: node.args.get(key) for key in _MODIFIERS})
    if not isinstance(node, exp.Connector) or node.find(exp.Query):
        exp.replace_children(node, _inlined, steps, views)
    return node


def _read(
    spark: "SparkSession", connection: Connection, scan: exp.Expr, columns: dict[str, Type], names: list[str]
) -> "DataFrame":
    """`names` are those of all the scan's columns, which an alias may have changed."""
    patterns, *options = scan.expressions
    stored = dict(zip(names, connection.sql(f"FROM {scan.sql(DIALECT)}").columns, strict=False))
    given = {option.this.name.lower(): option.expression for option in options}
    options_for = {"file_row_number": "file_row_number"} if "file_row_number" in given else {}
    if name := given.get("filename"):
        options_for[name.name if name.is_string else "filename"] = "filename"
    added = {name: options_for.get(stored[name]) if name in stored else name for name in columns}
    fields, values = [], []
    for name, kind in columns.items():
        if part := added[name]:
            value = _METADATA[part]
        else:
            raw, spelling = _RAW.get(kind.id) or (spark_type(kind), "{raw}")
            fields.append(f"{quoted(stored[name])} {raw}")
            value = spelling.format(raw=quoted(stored[name]))
        values.append(f"{value} AS {quoted(name)}")
    listed = [node.name for node in patterns.find_all(exp.Literal)]
    files = [path for (path,) in connection.execute(f"FROM glob({literal(listed)})").fetchall()]
    versions = tuple((_spark_path(file), Path(file).stat().st_mtime_ns) for file in files)
    rows = _scan(spark, versions, ", ".join(fields), tuple(values))
    for name, part in added.items():
        if part in ("filename", "file_index"):
            rows = _by_file(spark, rows, name, part, files, rows.inputFiles())
    return rows


@lru_cache(maxsize=64)
def _scan(
    spark: "SparkSession", versions: tuple[tuple[str, int], ...], fields: str, values: tuple[str, ...]
) -> "DataFrame":
    """Kept for each version of the files, since listing them takes Spark as long as a small query does."""
    # Told the columns, Spark starts no job to find them. Where none is read, any name will do.
    reader = spark.read.schema(fields or "_absent INT")
    return reader.parquet(*(path for path, _ in versions)).selectExpr(*values or ["0"])


def _by_file(
    spark: "SparkSession", rows: "DataFrame", name: str, part: str, files: list[str], uris: list[str]
) -> "DataFrame":
    """Replace the URI in the column `name` by that file's `part`: its name in `files`, or its index there.

    Decoding it in each row would take longer than the scan. Spark writes it with one slash or with three.
    """
    places = {os.path.normpath(Path(file).absolute()): place for place, file in enumerate(files)}
    known = []
    for uri in uris:
        path = "/" + uri.removeprefix("file:").lstrip("/")
        place = places[unquote(path)]
        known += [(scheme + path, files[place], place) for scheme in ("file:", "file://")]
    column = quoted(name)
    table = spark.createDataFrame(known, f"{column} STRING, _of_filename STRING, _of_file_index BIGINT")
    value = f"coalesce(_of_{part}, raise_error('Spark has another name for ' || {column})) AS {column}"
    joined = rows.join(table.hint("broadcast"), name, "left")
    return joined.selectExpr(f"* EXCEPT ({column}, _of_filename, _of_file_index)", value)


def _spark_path(file: str) -> str:
    path = Path(file).absolute()
    if path.name.startswith(("_", ".")) or path.name.endswith("._COPYING_") or ":" in path.name:
        raise DataError(f"Spark would skip {path}, because of its name.", hint="Rename the file.")
    return "file://" + re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", path.as_posix())
