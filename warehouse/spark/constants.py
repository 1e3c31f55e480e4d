"""Constants, which DuckDB computes and Spark is given as text."""

from sqlglot import exp

from starlode.warehouse.connection import Connection
from starlode.warehouse.spark.types import Type, UntranslatableError, parts, spark_type

_INTERVAL_PARTS = "['year', 'month', 'day', 'hour', 'minute', 'microseconds']"


def spark_constant(connection: Connection, sql: str) -> tuple[str, Type]:
    """Spark's SQL for the value of DuckDB's, and its type."""
    kind = connection.sql(f"SELECT {sql}").types[0]
    if kind.id == "interval":
        sizes = connection.execute(f"SELECT unnest(date_part({_INTERVAL_PARTS}, {sql}))").fetchall()[0]
        return "make_interval({}, {}, 0, {}, {}, {}, {}e-6BD)".format(*sizes), kind
    is_list = kind.id == "list"
    [(text,)] = connection.execute(
        f"SELECT CAST({sql} AS {'VARCHAR[]' if is_list else 'VARCHAR'})"
    ).fetchall()
    if text is None:
        return f"CAST(NULL AS {spark_type(kind)})", kind
    if (parts(kind)["child"] if is_list else kind).id in ("list", "struct", "blob"):
        raise UntranslatableError(sql)
    written = f"array({', '.join(map(text_literal, text))})" if is_list else text_literal(text)
    return f"CAST({written} AS {spark_type(kind)})", kind


def text_literal(text: str | None) -> str:
    return "NULL" if text is None else exp.Literal.string(text).sql("spark")
