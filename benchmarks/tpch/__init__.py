"""Cube queries on a star made from TPC-H, against hand-written SQL on DuckDB's own tables and on chdb."""
