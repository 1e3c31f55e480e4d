"""Running DuckDB's SQL on Apache Spark, with DuckDB's meaning. `cluster.py` is the way in."""
