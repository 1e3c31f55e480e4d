"""Admitting only a statement that reads the public tables, judged on DuckDB's own parse tree.

A read-only connection without external access is not enough. COPY can still overwrite a file that
queries may read, even from within a WITH clause, where DuckDB calls the statement a SELECT.
"""

import json
from collections.abc import Collection, Iterator
from typing import Any

from starlode.warehouse.connection import Connection
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.quoting import literal

MAX_LENGTH = 1_000_000

_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_TABLE_FUNCTIONS = {"range", "generate_series", "unnest", "json_each", "json_tree"}
# These bind SQL from a string, or change or reveal the state of the process.
_FORBIDDEN_FUNCTIONS = {
    "json_serialize_plan",
    "write_log",
    "sleep_ms",
    "setseed",
    "nextval",
    "setval",
    "getenv",
}
_CATALOG_SCHEMAS = ("information_schema", "pg_catalog")
_OWN_SCHEMAS = ((), ("main",), ("memory",), ("memory", "main"))

_Node = dict[str, Any]


def check_statement(connection: Connection, statement: str, tables: Collection[str]) -> None:
    """Raise unless `statement` is one query over `tables`, their catalog and generated rows."""
    known = {name.lower() for name in tables}
    for node, local in _nodes(_parse(connection, statement)):
        kind = str(node.get("type"))
        if kind.endswith("_NODE") and kind not in _READING_NODES:
            raise _not_a_query()
        if (
            kind == "TABLE_FUNCTION"
            and (name := node["function"].get("function_name", "")).lower() not in _TABLE_FUNCTIONS
        ):
            raise _not_available(name)
        if node.get("function_name", "").lower() in _FORBIDDEN_FUNCTIONS:
            raise _not_available(node["function_name"])
        if kind == "BASE_TABLE" or (kind == "SHOW_REF" and node.get("show_type") == "SHOW"):
            path = node.get("qualified_name", {}).get("path", [""])
            *schema, table = parts = [part.lower() for part in path]
            is_local = not schema and table in local and "." not in table  # with a dot it may be a file
            is_ours = is_local or (tuple(schema) in _OWN_SCHEMAS and table in known)
            if not is_ours and not _in_catalog(connection, parts):
                raise UsageError(f"There is no table {'.'.join(path)!r}.", hint=suggest(path[-1], tables))


def _nodes(tree: _Node) -> Iterator[tuple[_Node, frozenset[str]]]:
    """Every node of a tree, with the names that the WITH clauses around it have defined by then."""
    waiting: list[tuple[object, frozenset[str]]] = [(tree, frozenset())]
    while waiting:
        node, local = waiting.pop()
        if isinstance(node, list):
            waiting += [(item, local) for item in node]
        elif isinstance(node, dict):
            yield node, local
            for entry in node.get("cte_map", {}).get("map", ()):
                waiting.append((entry, local))
                local |= {entry["key"].lower()}
            for part, child in node.items():
                if part == "right" and node.get("type") == "RECURSIVE_CTE_NODE":
                    waiting.append((child, local | {node["cte_name"].lower()}))
                elif part != "cte_map":
                    waiting.append((child, local))


def _parse(connection: Connection, statement: str) -> _Node:
    if len(statement) > MAX_LENGTH:
        raise UsageError(f"The statement is longer than the limit of {MAX_LENGTH:,} characters.")
    if "\0" in statement or any("\ud800" <= letter <= "\udfff" for letter in set(statement)):
        raise UsageError("The statement holds a NUL character, or bytes that are not UTF-8.")
    [(text,)] = connection.execute(
        f"SELECT json_serialize_sql({literal(statement)}, skip_null := true, skip_empty := true)"
    ).fetchall()
    try:
        tree: _Node = json.loads(text)
    except RecursionError:
        raise UsageError("The statement is nested too deeply.") from None
    if tree["error"] and tree["error_type"] == "parser":
        raise UsageError(f"The SQL cannot be read: {tree['error_message']}.")
    if tree["error"]:
        raise _not_a_query()
    if (count := len(tree.get("statements", ()))) != 1:
        raise UsageError(f"Give one statement; there are {count}.", hint="To list the tables: SHOW TABLES")
    return tree


def _in_catalog(connection: Connection, path: list[str]) -> bool:
    views = connection.execute(
        f"SELECT schema_name, view_name FROM duckdb_views() WHERE schema_name IN {literal(_CATALOG_SCHEMAS)}"
    ).fetchall()
    return tuple(path if len(path) > 1 else ["pg_catalog", *path]) in views


def _not_a_query() -> UsageError:
    return UsageError(
        "Only a query can be run: the warehouse is read-only.",
        hint="Data changes by `starlode load`, and files are written by --output. "
        "A PIVOT has to list its values, as in ON year IN (2024, 2025).",
    )


def _not_available(function: str) -> UsageError:
    return UsageError(
        f"The function {function} is not available: SQL here reads the star and nothing else.",
        hint="To bring in a file, make it a source of the model.",
    )
