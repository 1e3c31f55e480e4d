"""Phrases of SQL that the stages share. Keys and values are always compared null-safely."""

from collections.abc import Iterable, Mapping, Sequence

from starlode.warehouse.quoting import identifier, identifiers


def equal(columns: Iterable[str], left: str = "a", right: str = "b") -> str:
    names = map(identifier, columns)
    return " AND ".join(f"{left}.{name} IS NOT DISTINCT FROM {right}.{name}" for name in names) or "TRUE"


def matching(rows: str, others: str, columns: Iterable[str]) -> str:
    """The `rows` that equal one of `others` in `columns`."""
    return f"SELECT a.* FROM ({rows}) AS a SEMI JOIN ({others}) AS b ON {equal(columns)}"


def lacking(rows: str, others: str | None, columns: Iterable[str]) -> str:
    """The `rows` that equal none of `others` in `columns`."""
    return f"SELECT a.* FROM ({rows}) AS a ANTI JOIN ({others}) AS b ON {equal(columns)}" if others else rows


def with_ids(rows: str, ids: str) -> str:
    return f"SELECT a.* FROM ({rows}) AS a SEMI JOIN ({ids}) AS b USING (_id)"


def without_ids(rows: str, ids: str | None) -> str:
    return f"SELECT a.* FROM ({rows}) AS a ANTI JOIN ({ids}) AS b USING (_id)" if ids else rows


def union(*selects: str | None) -> str:
    """The rows of those `selects` that are given, matched by column name; "" if none is."""
    return " UNION ALL BY NAME ".join(f"FROM ({select})" for select in selects if select)


def distinct(rows: str, columns: Iterable[str]) -> str:
    return f"SELECT DISTINCT {identifiers(columns)} FROM ({rows})"


def named(expressions: Mapping[str, str]) -> str:
    """A select list."""
    return ", ".join(f"{sql} AS {identifier(name)}" for name, sql in expressions.items())


def typed(columns: Mapping[str, str]) -> str:
    """A select list of `columns`, each cast to its type."""
    return named({name: f"CAST({identifier(name)} AS {kind})" for name, kind in columns.items()})


def as_texts(columns: Iterable[str]) -> str:
    """A select list of `columns` as a message shows them."""
    return ", ".join(f"CAST({identifier(name)} AS VARCHAR)" for name in columns)


def numbered(prefix: str, expressions: Iterable[str]) -> dict[str, str]:
    """Working names for `expressions`."""
    return {f"_{prefix}_{number}": sql for number, sql in enumerate(expressions, 1)}


def any_known(columns: Sequence[str]) -> str:
    """A key counts as empty only if all its columns are."""
    return "(" + " OR ".join(f"{identifier(column)} IS NOT NULL" for column in columns) + ")"


def empty(columns: Mapping[str, str]) -> str:
    return f"SELECT {named({name: f'CAST(NULL AS {kind})' for name, kind in columns.items()})} LIMIT 0"
