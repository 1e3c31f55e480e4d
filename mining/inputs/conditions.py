"""`--where` on a table. It is bound as a star of one fact, so a condition means what it does in a query."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from starlode.cube.binding.conditions import ConditionBinder
from starlode.cube.catalog import Catalog
from starlode.cube.levels import Key
from starlode.mining.inputs.lines import Query
from starlode.warehouse.model.model import Model
from starlode.warehouse.quoting import identifier, literal, literals
from starlode.warehouse.star.star import FactTable, Star
from starlode.warehouse.store.manifest import Table

_SUGGESTED_FROM = 200


class RowTest(NamedTuple):
    sql: str
    columns: list[str]  # that it reads


def row_test(query: Query, where: Sequence[str]) -> RowTest:
    """Whether a row of `query` meets all of `where`."""
    types = {name: "VARCHAR" if kind.startswith("ENUM") else kind for name, kind in query.sql_types.items()}
    fact = FactTable(name="table", attributes={name: name for name in types})
    star = Star(dimensions={}, facts={fact.name: fact}, measures={})
    catalog = Catalog(Model(sources={}, facts={}), star, {fact.table: Table(columns=types)})
    binder = ConditionBinder(catalog, _Values(query), [fact.name])
    bound = [condition for text in where for condition in binder.bind(text)]
    sql = " AND ".join(f"({each.sql(lambda key: identifier(key.column))})" for each in bound)
    return RowTest(sql, [key.column for each in bound for key in each.keys])


class _Values:
    """The members of a column are its values."""

    def __init__(self, query: Query) -> None:
        self._query = query

    def existing(self, key: Key, values: Collection[object]) -> set[object]:
        column = identifier(key.column)
        return (
            set(self._values(f"DISTINCT {column}", f"WHERE {column} IN ({literals(values)})"))
            if values
            else set()
        )

    def like(self, key: Key, text: str) -> list[str]:
        value = f"{identifier(key.column)}::VARCHAR"
        nearest = f"ORDER BY jaro_winkler_similarity(lower({value}), lower({literal(text)})) DESC, 1"
        return list(
            map(
                str,
                self._values(
                    value, f"WHERE {value} IS NOT NULL GROUP BY 1 {nearest} LIMIT {_SUGGESTED_FROM}"
                ),
            )
        )

    def _values(self, column: str, rest: str) -> list[object]:
        return [
            value for (value,) in self._query.connection.sql(self._query.select(column, rest).sql).fetchall()
        ]
