"""Resolving what a source's checks name against its columns."""

from collections.abc import Mapping
from decimal import Decimal

import duckdb

from starlode.etl.feed import find_column, value_sql
from starlode.etl.rows import empty
from starlode.etl.values import is_number, is_time
from starlode.warehouse.connection import Connection, reason
from starlode.warehouse.errors import ModelError, suggest
from starlode.warehouse.model.model import ModelFile, Place
from starlode.warehouse.quoting import identifier, literal


class Resolver:
    """Gathers all that does not fit, so that it is reported together."""

    def __init__(
        self, connection: Connection, model_file: ModelFile, place: Place, columns: Mapping[str, str]
    ) -> None:
        self.connection = connection
        self.columns = columns
        self._model_file = model_file
        self._place = place
        self._errors: dict[Place, ModelError] = {}

    def value(self, keys: Place, text: str) -> tuple[str, str]:
        """The SQL and the type of a column or an expression."""
        if column := find_column(text, self.columns):
            return identifier(column), self.columns[column]
        sql = value_sql(text, self.columns)
        try:
            # In a WHERE clause, an aggregate or a window is refused.
            select = f"SELECT {sql} FROM ({empty(self.columns)}) WHERE {sql} IS NULL"
            if len(self.connection.extract_statements(select)) == 1:
                return sql, self.connection.execute(f"DESCRIBE {select}").fetchall()[0][1]
            self.fail(keys, f"{text!r} must be one expression.")
        except (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException) as error:
            if text.isidentifier():
                self.fail(keys, f"There is no column {text!r}.", suggest(text, self.columns))
            else:
                self.fail(keys, f"Cannot use {text!r}: {reason(error)}")
        return "NULL", "VARCHAR"

    def constant(self, keys: Place, text: str, type_: str) -> str:
        """`text` as a value to compare with those of `type_`."""
        if type_ == "VARCHAR":
            return literal(text)
        # A cast to the column's own type would round 0.5 to a whole number.
        target = "DOUBLE" if type_ == "DOUBLE" else "DECIMAL(38,12)" if is_number(type_) else type_
        if self.connection.execute(f"SELECT TRY_CAST({literal(text)} AS {target}) IS NULL").fetchall()[0][0]:
            kind = (
                "a number" if is_number(type_) else "a date, such as 2024-01-31" if is_time(type_) else type_
            )
            self.fail(keys, f"{text!r} is not {kind}, as the values of {keys[-1]!r} are.")
        elif target.startswith("DECIMAL"):
            return literal(Decimal(text))
        return f"CAST({literal(text)} AS {target})"

    def fail(self, keys: Place, message: str, hint: str | None = None) -> None:
        self._errors.setdefault(keys, self._model_file.error((*self._place, *keys), message, hint))

    def raise_any(self) -> None:
        if self._errors:
            raise ModelError.of(list(self._errors.values()))
