"""Checking a model against its sources' columns. No row is read, and all problems are reported together."""

import datetime as dt
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import duckdb

from starlode.etl.feed import find_column, value_sql
from starlode.etl.feeds.lookup import plan_lookup
from starlode.etl.feeds.order import source_order
from starlode.etl.feeds.sql import over
from starlode.etl.lineage import LINEAGE, is_working_name, own_columns
from starlode.etl.origins import aggregates_of
from starlode.etl.rows import empty
from starlode.etl.run import columns_of
from starlode.etl.state import SourceQuery
from starlode.etl.values import can_be_time, is_number
from starlode.warehouse.connection import Connection, reason
from starlode.warehouse.errors import ModelError, UsageError, suggest
from starlode.warehouse.model.model import ModelFile, Place
from starlode.warehouse.model.problems import Problems
from starlode.warehouse.star.star import Star

Columns = dict[str, str]

_ANY_TYPE = {"count", "count_distinct", "min", "max", "mode"}  # the aggregates that need no numbers
_UNKNOWN_COLUMN = re.compile(r'(?:Referenced column|does not have a column named) "(.+?)"(?: |$)')


def problems_of(model_file: ModelFile) -> Problems:
    return Problems(dict(model_file.lines), model_file.path.name)


class Binder:
    """Adds to `problems`. What depends on a source whose columns are unknown is passed over."""

    def __init__(self, connection: Connection, model_file: ModelFile, star: Star, problems: Problems) -> None:
        self._connection, self._model_file, self._star, self._problems = (
            connection,
            model_file,
            star,
            problems,
        )
        self._model = model_file.model
        self.columns: dict[str, Columns] = {}
        self.faults_a_type = False  # a problem may be one of a column's type, and not of a name

    def bind(self, stored: Mapping[str, Columns], queries: Mapping[str, SourceQuery]) -> None:
        for name in source_order(self._model_file, queries):
            columns = self._query(name, queries[name]) if name in queries else stored.get(name)
            if columns := columns and self._prepared(name, columns):
                self.columns[name] = columns
        for name in self._model.dimensions:
            self._dimension(name)
        for name in self._model.facts:
            self._fact(name)

    def _query(self, name: str, query: SourceQuery) -> Columns | None:
        if not all(source in self.columns for source in query.inputs):
            return None
        inputs = {source: empty(self.columns[source]) for source in query.inputs}
        place = ("sources", name, "sql")
        try:
            columns = columns_of(self._connection, over(query.sql, inputs))
        except duckdb.Error as error:
            known = [column for source in query.inputs for column in self.columns[source]]
            self._refused(place, error, f"The `sql` of {name}", known)
            return None
        if taken := [column for column in columns if is_working_name(column)]:
            self._problems.add(
                place, f"Loading needs the column name {taken[0]!r} itself.", "Choose another."
            )
        return columns

    def _prepared(self, name: str, columns: Columns) -> Columns | None:
        source = self._model.sources[name]
        for text in source.key:
            if not find_column(text, columns):
                message = f"{name} has no column {text!r}."
                self._problems.add(("sources", name, "key", text), message, suggest(text, columns))
        if source.clean:
            from starlode.etl.cleaning.clean import clean

            with self._gathered(("sources", name, "clean")):
                rows = empty(columns | LINEAGE)
                rows = clean(self._connection, self._model_file, name, rows, count=False).sql
                columns = own_columns(columns_of(self._connection, rows))
            if self._problems.within(("sources", name, "clean")):
                return None
        for other, match in source.lookup.items():
            place = ("sources", name, "lookup", other)
            if other in self.columns:
                with self._problems.at(place):
                    columns = plan_lookup(name, columns, other, self.columns[other], match).columns
            if other not in self.columns or self._problems.within(place):
                return None
        if source.checks:
            self._checks(name, columns)
        return columns

    def _checks(self, name: str, columns: Columns) -> None:
        from starlode.etl.checks.freshness import latest_instant
        from starlode.etl.checks.rules import failed_checks

        arguments = (self._connection, self._model_file, name, empty(columns | LINEAGE), columns)
        with self._gathered(("sources", name, "checks")):
            failed_checks(*arguments)
        with self._gathered(("sources", name, "checks", "freshness")):
            latest_instant(*arguments, dt.datetime.now(dt.UTC))

    @contextmanager
    def _gathered(self, below: Place) -> Iterator[None]:
        """Record the error of a part that raises its own, at the line that it names."""
        try:
            yield
        except ModelError as error:
            self.faults_a_type = True
            places = (place for place in self._model_file.lines if place[: len(below)] == below)
            place = next((p for p in places if self._model_file.location(p) == error.location), below)
            self._problems.add(place, error.message, error.hint)

    def _dimension(self, name: str) -> None:
        spec, place = self._model.dimensions[name], ("dimensions", name)
        if spec.source is None:
            return
        texts: dict[Place, str | None] = {(*place, "key", text): text for text in spec.key}
        texts |= {(*place, "parent"): spec.parent, (*place, "latest_by"): spec.latest_by}
        for column, attribute in spec.attributes.items():
            texts[*place, "attributes", column, "sql"] = attribute.sql
            texts[*place, "attributes", column, "latest_by"] = attribute.latest_by
        for at, text in texts.items():
            self._value(spec.source, text, at)
        if spec.history:
            self._time(spec.source, spec.history.effective, (*place, "history", "effective"))

    def _fact(self, name: str) -> None:
        spec, fact, place = self._model.facts[name], self._star.facts[name], ("facts", name)
        texts: dict[Place, str | None] = {(*place, "key", text): text for text in spec.key}
        texts |= {(*place, "latest_by"): spec.latest_by, (*place, "delete_when"): spec.delete_when}
        for at, text in texts.items():
            self._value(spec.source, text, at)
        for role_name, role in spec.dimensions.items():
            at, dimension = (
                (*place, "dimensions", role_name),
                self._star.dimensions[fact.links[role_name].dimension],
            )
            for text in role.key or dimension.columns.values():
                (self._time if dimension.is_calendar else self._value)(spec.source, text, (*at, "key", text))
            if bridge := role.bridge:
                for text in (*(bridge.match or role.key), *bridge.key):
                    self._value(bridge.source, text, (*at, "bridge", text))
                self._number(
                    self._value(bridge.source, bridge.weight, (*at, "bridge", "weight")), "A weight", at
                )
        kinds = {
            column: self._value(spec.source, text, (*place, "attributes", column, "sql"))
            for column, text in fact.attributes.items()
        }
        for measure, aggregate in aggregates_of(self._star, name):
            at, column = (*place, "measures", measure, "sql"), aggregate.column or ""
            if column not in kinds:
                kinds[column] = self._value(spec.source, fact.inputs[column], at, is_sql=True)
            if aggregate.function not in _ANY_TYPE:
                self._number(kinds[column], f"{aggregate.function}() in {measure}", at)

    def _value(self, source: str, text: str | None, place: Place, *, is_sql: bool = False) -> str | None:
        """The type of a value of the model, if it has one."""
        if text is None or (columns := self.columns.get(source)) is None:
            return None
        if not is_sql and (column := find_column(text, columns)) is not None:
            return columns[column]
        from sqlglot import exp

        from starlode.warehouse.expressions import parse_expression

        sql = value_sql(text, () if is_sql else columns)
        try:
            # Only the columns that it names are given, or a wide source would cost the square of its width.
            words = {word.name.casefold() for word in parse_expression(text).find_all(exp.Identifier)}
            read = {name: kind for name, kind in columns.items() if name.casefold() in words}
            # In a WHERE clause DuckDB refuses aggregates, windows and all else that spans or adds rows.
            select = f"SELECT {sql} AS _value FROM ({empty(read or LINEAGE)}) WHERE {sql} IS NULL"
            return columns_of(self._connection, select)["_value"]
        except UsageError as error:
            if re.fullmatch(r"[\w %#.-]+", text):  # a misspelt name with spaces is no SQL
                self._problems.add(place, f"{source} has no column {text!r}.", suggest(text, columns))
            self._problems.add(place, error.message, error.hint)
        except duckdb.Error as error:
            self._refused(place, error, source, columns, text)
        return None

    def _time(self, source: str, text: str | None, place: Place) -> None:
        if (kind := self._value(source, text, place)) and not can_be_time(kind):
            self.faults_a_type = True
            hint = "Dates, timestamps and YYYYMMDD numbers will do."
            self._problems.add(place, f"{text!r} is {kind}, which cannot be a date.", hint)

    def _number(self, kind: str | None, user: str, place: Place) -> None:
        if kind and not (is_number(kind) or kind == "BOOLEAN"):
            self.faults_a_type = True
            hint = "If the column should hold numbers, say so under the source's `types`."
            self._problems.add(place, f"{user} needs numbers, and is given {kind}.", hint)

    def _refused(
        self, place: Place, error: duckdb.Error, source: str, columns: Iterable[str], text: str | None = None
    ) -> None:
        """Put DuckDB's refusal of a value (`text`) or of a query in the model's terms."""
        explanation, hint = reason(error), None
        if unknown := _UNKNOWN_COLUMN.search(explanation):
            name = text if text and re.fullmatch(r"[\w-]+", text) else unknown[1]
            message = f"{source} {'has no column' if text else 'names an unknown column,'} {name!r}."
            hint = suggest(name, columns)
        elif text and "WHERE clause cannot contain" in explanation:
            message = f"{text!r} must be computed from one row, without aggregates or windows."
        else:
            self.faults_a_type = True
            message = f"Cannot compute {text!r}: {explanation}" if text else f"{source} fails: {explanation}"
        self._problems.add(place, message, hint)
