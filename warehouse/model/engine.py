"""The `engine` setting: which engine does the heavy work, and where."""

import re

from starlode.warehouse.errors import UsageError
from starlode.warehouse.model.variables import expand

DUCKDB = "duckdb"
SPARK = "spark"  # as an address: wherever Spark's own configuration says, by default this machine

ENGINES = "Write duckdb, spark, a Spark master such as spark://host:7077 or local[4], or sc://host:15002."

_ADDRESS = re.compile(r"local(\[.+\])?|local-cluster\[.+\]|yarn|(spark|sc|k8s)://.+")


def is_engine(text: str) -> bool:
    return text.lower() in (DUCKDB, SPARK) or bool(_ADDRESS.fullmatch(text))


def spark_address(asked: str | None, in_model: str) -> str | None:
    """Where Spark runs, or None for DuckDB. To ask for `spark` is to ask for the model's, if it names one."""
    engine = asked or in_model
    if not asked or (asked.lower() == SPARK and in_model.lower() != DUCKDB):
        engine = expand(in_model)
    if not is_engine(engine):
        raise UsageError(f"There is no engine {engine.partition(';')[0]!r}.", hint=ENGINES)
    return {DUCKDB: None, SPARK: SPARK}.get(engine.lower(), engine)
