"""The star as plain SQL sees it: its views, the guard on users' statements, and DuckDB files."""
