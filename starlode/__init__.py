"""Starlode: an OLAP warehouse, cube engine and pattern miner on DuckDB."""
