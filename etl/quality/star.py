"""The quality of the star's tables: what a query would show as unknown, twice or out of date."""

import datetime as dt
from collections.abc import Iterator
from itertools import pairwise

from starlode.etl.quality.finding import Finding, quoted, tally
from starlode.etl.quality.rows import span
from starlode.warehouse.connection import Connection
from starlode.warehouse.quoting import identifier, identifiers
from starlode.warehouse.star.star import INFERRED_COLUMN, UNKNOWN_KEY, DimensionTable, FactTable, Link
from starlode.warehouse.store.snapshot import Snapshot


def members(snapshot: Snapshot, dimension: DimensionTable) -> str:
    """A subquery of the dimension's members, each as it is now."""
    current = " AND is_current" if dimension.tracked else ""
    known = f"{identifier(dimension.key_column)} <> {UNKNOWN_KEY}"
    return f"(FROM ({snapshot.select(dimension.table)}) WHERE {known}{current})"


def dimension_findings(
    connection: Connection, snapshot: Snapshot, dimension: DimensionTable
) -> Iterator[Finding]:
    rows = members(snapshot, dimension)
    key = _key_text(dimension)
    if dimension.business_key:
        inferred = f"SELECT {key} AS example, 1 AS n FROM {rows} WHERE {INFERRED_COLUMN}"
        yield from tally(connection, "validity", None, "inferred from facts, and not in the source", inferred)
        rows = f"(FROM {rows} WHERE NOT {INFERRED_COLUMN})"
    counts = ", ".join(f"count(*) - count({identifier(name)})" for name in dimension.columns)
    [empty] = connection.execute(f"SELECT {counts} FROM {rows}").fetchall()
    for name, count in zip(dimension.columns, empty, strict=True):
        if count and name != dimension.parent:
            cases = f"SELECT {key} AS example, 1 AS n FROM {rows} WHERE {identifier(name)} IS NULL"
            yield from tally(connection, "completeness", name, "empty", cases)
    steps = dict.fromkeys(step for levels in dimension.hierarchies.values() for step in pairwise(levels))
    for parent, child in steps:
        if child != dimension.label:
            yield from _shared(connection, rows, child, parent)
    if dimension.label:
        label = identifier(dimension.label)
        cases = (
            f"SELECT {quoted(label)} AS example, count(*) AS n FROM {rows} WHERE {label} IS NOT NULL "
            f"GROUP BY {label} HAVING count(*) > 1"
        )
        yield from tally(connection, "duplicates", dimension.label, "the same label as another member", cases)


def _shared(connection: Connection, rows: str, child: str, parent: str) -> list[Finding]:
    inner, outer = identifier(child), identifier(parent)
    under = f"array_to_string(list(DISTINCT {outer}::VARCHAR ORDER BY {outer}::VARCHAR)[:2], ' and ')"
    cases = (
        f"SELECT {quoted(inner)} || ' in ' || {under} AS example, count(*) AS n FROM {rows} "
        f"WHERE {inner} IS NOT NULL AND {outer} IS NOT NULL "
        f"GROUP BY {inner} HAVING count(DISTINCT {outer}) > 1"
    )
    return tally(connection, "consistency", child, f"under more than one {parent}", cases)


def fact_findings(
    connection: Connection, snapshot: Snapshot, fact: FactTable, today: dt.date
) -> Iterator[Finding]:
    rows = f"({snapshot.select(fact.table)})"
    tests = {
        **{
            role: ("the unknown member", f"{identifier(k.column)} = {UNKNOWN_KEY}")
            for role, k in fact.links.items()
        },
        **{name: ("empty", f"{identifier(name)} IS NULL") for name in (*fact.attributes, *fact.inputs)},
    }
    if tests:
        counts = ", ".join(f"count(*) FILTER ({test})" for _, test in tests.values())
        [found] = connection.execute(f"SELECT {counts} FROM {rows}").fetchall()
        for (name, (text, _)), count in zip(tests.items(), found, strict=True):
            if count:
                yield Finding("completeness", name, text, count)
    for link in fact.links.values():
        yield from inferred_references(connection, snapshot, fact, link)
    if fact.date_role:
        key = identifier(fact.links[fact.date_role].column)
        ends = ", ".join(f"strptime({end}({key})::VARCHAR, '%Y%m%d')::DATE" for end in ("min", "max"))
        [(first, last)] = connection.execute(
            f"SELECT {ends} FROM {rows} WHERE {key} <> {UNKNOWN_KEY}"
        ).fetchall()
        if first:
            yield Finding("timeliness", fact.date_role, span(first, last, today))


def inferred_references(
    connection: Connection, snapshot: Snapshot, fact: FactTable, link: Link
) -> list[Finding]:
    dimension = snapshot.star.dimensions[link.dimension]
    if dimension.is_calendar or link.bridge or not dimension.business_key:
        return []
    inferred = (
        f"SELECT {identifier(dimension.key_column)} AS member, {_key_text(dimension)} AS example "
        f"FROM ({snapshot.select(dimension.table)}) WHERE {INFERRED_COLUMN}"
    )
    references = f"SELECT {identifier(link.column)} AS member FROM ({snapshot.select(fact.table)})"
    cases = (
        f"SELECT example, count(*) AS n FROM ({references}) JOIN ({inferred}) USING (member) GROUP BY example"
    )
    return tally(
        connection, "consistency", link.role, f"a key that the source of {dimension.name} lacks", cases
    )


def _key_text(dimension: DimensionTable) -> str:
    return f"concat_ws(', ', {identifiers(dimension.business_key or dimension.columns)})"
