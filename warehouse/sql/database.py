"""A database in memory that answers users' SQL from one snapshot."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from starlode.warehouse.connection import connect, cursor, reading
from starlode.warehouse.errors import StoreError
from starlode.warehouse.files import private_folder
from starlode.warehouse.quoting import file_pattern, identifier, literal
from starlode.warehouse.results.result import Field, Result
from starlode.warehouse.sql.guard import check_statement
from starlode.warehouse.sql.views import distinct_names, fact_views, public_tables
from starlode.warehouse.store.snapshot import Snapshot, select_table

Parameters = Sequence[object] | Mapping[str, object]

_EXPLAIN = re.compile(r"(?:\s|--.*\n)*+(explain(?:\s+analy[sz]e)?\s)", re.IGNORECASE)
_KEYS_A_DAY = 28  # a year spans 10,000 keys of the form YYYYMMDD


class Database:
    """The public views, on a connection that can reach no file but theirs. Threads may share it."""

    def __init__(self, snapshot: Snapshot, private: Iterable[str] = (), **settings: str | bool | int) -> None:
        """The connection may also read the `private` tables of the snapshot, which users cannot name."""
        tables = public_tables(snapshot.manifest)
        saved = {name: table for name, table in tables.items() if name not in snapshot.star.tables()}
        views = {name: select_table(snapshot.folder, table, hidden=False) for name, table in saved.items()}
        views |= {name: _star_view(snapshot, name) for name in snapshot.star.tables()}
        views |= fact_views(snapshot.manifest)
        readable = [*tables.values(), *(snapshot.manifest.tables[name] for name in private)]
        paths = [snapshot.folder / file.path for table in readable for file in table.files]
        self.names = list(dict.fromkeys([*tables, *views]))
        self.connection = connect(**settings)
        statements = [
            *(f"CREATE VIEW {identifier(name)} AS {select}" for name, select in views.items()),
            f"SET GLOBAL TimeZone = {literal(snapshot.manifest.model.time_zone)}",
            f"SET allowed_paths = {literal(sorted({*map(str, paths), *map(file_pattern, paths)}))}",
        ]
        with suppress(StoreError):  # only a result that is written out needs it
            statements.append(f"SET allowed_directories = {literal([private_folder()])}")
        statements += ["SET enable_external_access = false", "SET lock_configuration = true"]
        with reading():
            self.connection.execute(";\n".join(statements))

    def query(self, statement: str, parameters: Parameters | None = None) -> Result:
        """Check and bind `statement`. It runs when the result is read."""
        return self.bind(*self.check(statement), parameters)

    def check(self, statement: str) -> tuple[str, str]:
        """Raise unless a user may run `statement`. Returns any EXPLAIN that it starts with, and the rest."""
        match = _EXPLAIN.match(statement)
        explain, query = (match[1], statement[match.end() :]) if match else ("", statement)
        with reading():
            check_statement(cursor(self.connection), query, self.names)
        return explain, query

    def bind(self, explain: str, query: str, parameters: Parameters | None) -> Result:
        """The result of what has been checked."""
        connection = cursor(self.connection)
        with reading():
            if explain:
                plans = connection.execute(explain + query, parameters).fetchall()
                return Result.of([(line,) for _, plan in plans for line in plan.splitlines()], ["plan"])
            relation = connection.sql(query, params=parameters)
            names = relation.columns
        return Result(lambda: relation, [Field(name) for name in distinct_names(names)])


def _star_view(snapshot: Snapshot, name: str) -> str:
    """A calendar is planned as if it had a row for every number between its keys.

    Parquet has no count of distinct values, so DuckDB takes a key's range for it. It would expect few of
    a fact's rows to find their day, and then hash the fact to join the next dimension.
    """
    if not any(each.is_calendar and each.table == name for each in snapshot.star.dimensions.values()):
        return snapshot.select(name, hidden=False)
    table = snapshot.manifest.tables[name]
    return select_table(snapshot.folder, table, hidden=False, estimate=table.rows * _KEYS_A_DAY)
