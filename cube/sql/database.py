"""The database that answers users' SQL, with the cube behind it."""

import re
import threading
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from starlode.cube.aggregates.stored import as_sources
from starlode.cube.saved_levels import with_saved_levels
from starlode.warehouse.connection import cursor, reading
from starlode.warehouse.errors import UsageError
from starlode.warehouse.quoting import identifier
from starlode.warehouse.results.result import Result
from starlode.warehouse.sql.database import Database, Parameters
from starlode.warehouse.store.snapshot import Snapshot

if TYPE_CHECKING:
    from sqlglot import exp

    from starlode.cube.sql.rewrite import Rewriter

_MAY_MEASURE = re.compile(r"\bmeasure\b", re.IGNORECASE)
_MAY_GROUP = re.compile(r"\b(group|distinct|sum|count|min|max|avg)\b", re.IGNORECASE)


class CubeDatabase(Database):
    """Up to `held_bytes` of the aggregates and dimensions that the cube reads are kept in memory."""

    def __init__(self, snapshot: Snapshot, held_bytes: int = 0, **settings: str | bool | int) -> None:
        self.snapshot = snapshot = with_saved_levels(snapshot)
        self._aggregates = [source.table for sources in as_sources(snapshot).values() for source in sources]
        super().__init__(snapshot, self._aggregates, **settings)
        self._room = held_bytes
        self._held: set[str] = set()
        self._holding = threading.Lock()

    def bind(self, explain: str, query: str, parameters: Parameters | None) -> Result:
        may_concern_us = _MAY_MEASURE.search(query) or (self._aggregates and _MAY_GROUP.search(query))
        tree, has_measures = _parse(query) if may_concern_us else (None, False)
        with reading():
            sql = self.rewrite(tree) if tree else None
        if not sql or has_measures or explain:
            return super().bind(explain, sql or query, parameters)
        written = super().bind(explain, query, parameters)
        with suppress(UsageError):  # sqlglot does not know all of DuckDB's SQL
            routed = super().bind(explain, sql, parameters)
            if routed.relation().types == written.relation().types:
                return Result(routed.relation, written.fields)
        return written

    def rewrite(self, tree: "exp.Expr", *, identify: bool = False) -> str | None:
        """The SQL that answers a checked statement through the cube, if it should. Then `tree` is used up."""
        rewritten = self._rewriter.rewrite(tree)
        return rewritten.sql("duckdb", copy=False, comments=False, identify=identify) if rewritten else None

    @cached_property
    def _rewriter(self) -> "Rewriter":
        from starlode.cube.cube import Cube
        from starlode.cube.sql.rewrite import Rewriter

        return Rewriter(Cube(self.snapshot), self._table_sql)

    def _table_sql(self, name: str) -> str:
        """Qualified, so that no WITH clause of the user's can stand in for it."""
        table = self.snapshot.manifest.tables[name]
        rows = f"({self.snapshot.select(name)})" if name in self._aggregates else f"main.{identifier(name)}"
        held = f"held.{identifier(name)}"
        is_fact = any(name == fact.table for fact in self.snapshot.star.facts.values())
        with self._holding:
            if name not in self._held and not is_fact and 0 < table.bytes <= self._room:
                statements = f"CREATE SCHEMA IF NOT EXISTS held; CREATE TABLE {held} AS FROM {rows}"
                cursor(self.connection).execute(statements)
                self._held.add(name)
                self._room -= table.bytes
        return held if name in self._held else rows


def _parse(statement: str) -> "tuple[exp.Expr | None, bool]":
    """The tree, if sqlglot can read it as a query, and whether it has a MEASURE()."""
    import sqlglot
    from sqlglot import exp
    from sqlglot.tokenizer_core import TokenType

    from starlode.cube.sql.nodes import is_measure

    try:
        marks = [
            token
            for token in sqlglot.tokenize(statement, "duckdb")
            if token.token_type == TokenType.PLACEHOLDER
        ]
        for number, mark in reversed(list(enumerate(marks, 1))):  # the cube may move and repeat them
            statement = f"{statement[: mark.start]}${number} {statement[mark.end + 1 :]}"
        tree = sqlglot.parse_one(statement, "duckdb")
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None, False
    has_measures = any(map(is_measure, tree.find_all(exp.Anonymous)))
    return (tree if has_measures or isinstance(tree, exp.Query) else None), has_measures
