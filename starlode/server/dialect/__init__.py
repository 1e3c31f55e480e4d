"""PostgreSQL's SQL as DuckDB's. `translate` lists the steps."""
