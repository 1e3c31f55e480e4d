"""Finding each table's key, and the foreign keys between tables. A name proposes, and the values decide."""

from collections.abc import Iterator, Sequence

from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.kinds import GROUPED, Kind
from starlode.etl.drafting.names import about_same, roots, subject
from starlode.etl.drafting.table import Column, Link, Table
from starlode.warehouse.quoting import identifier

_NEARLY_UNIQUE = 0.9
FOUND_IF_NAMED = 0.5  # of a column's rows, when its name points at the table
_FOUND_IF_UNNAMED = 0.95


def link_tables(tables: Sequence[Table]) -> None:
    """Add to what a database declares."""
    for table in tables:
        if not table.key and (key := _changing_key(table) or _key(table)):
            table.key = (key.name,)
    for table in tables:
        linked = {name for link in table.links for name in link.columns} | {table.parent}
        for column in table.columns.values():
            if column.name not in linked and (target := _target(table, column, tables)):
                if target is table:
                    table.parent = column.name
                else:
                    table.links.append(Link((column.name,), target.name))
    for table in tables:
        referred_to = any(link.target == table.name for other in tables for link in other.links)
        names = [name for link in table.links for name in link.columns] + [table.parent or ""]
        for column in filter(None, map(table.columns.get, [*names, *(table.key if referred_to else ())])):
            if column.values.is_number and column.kind is not Kind.DATE:
                column.kind = Kind.ID


def found_share(table: Table, columns: Sequence[str], other: Table, others: Sequence[str]) -> float:
    """The share of the rows with these `columns` whose values the `other` table has."""

    def texts(names: Sequence[str]) -> str:
        return ", ".join(f"{identifier(name)}::VARCHAR AS k{n}" for n, name in enumerate(names))

    keys = ", ".join(f"k{n}" for n in range(len(columns)))
    counted = f"SELECT {texts(columns)}, count(*) AS n FROM {table.relation} GROUP BY ALL"
    theirs = f"SELECT DISTINCT {texts(others)}, TRUE AS found FROM {other.relation}"
    (share,) = table.fetch_row(
        f"SELECT sum(n) FILTER (found) / sum(n) FROM ({counted}) LEFT JOIN ({theirs}) USING ({keys}) "
        "WHERE k0 IS NOT NULL"
    )
    return float(share or 0)


def _key(table: Table) -> Column | None:
    """Named for the table, or else its first unique identifier, or else its first column."""
    columns = [column for column in table.columns.values() if _can_identify(column)]
    named = [
        column
        for column in sorted(columns, key=lambda column: column.kind is not Kind.ID)
        if about_same(column.name, table.name) and column.values.distinct >= _NEARLY_UNIQUE * table.rows
    ]
    unique = [column for column in columns if column.values.is_unique]
    first = [column for column in unique if column is next(iter(table.columns.values()))]
    identifiers = [column for column in unique if column.kind is Kind.ID]
    named_identifiers = [column for column in named if column.kind is Kind.ID]
    bare = [column for column in identifiers if not subject(column.name) and column in first]
    dated = [column for column in unique if column.kind is Kind.DATE and column.values.is_number]
    return next(iter(bare + named_identifiers + identifiers + named + first + dated), None)


def _changing_key(table: Table) -> Column | None:
    """The key of a log of changes, which has a row for each key and time. That column is noted too."""
    keys = [c for c in table.of_kind({Kind.ID}) if about_same(c.name, table.name) and not c.values.is_unique]
    times = [
        c
        for c in table.of_kind({Kind.DATE})
        if known.CHANGED.among(c.terms) and c.values.filled == table.rows
    ]
    if (
        keys
        and times
        and not known.DOCUMENT.among(keys[0].terms)
        and table.is_settled_by([keys[0].name, times[0].name])
    ):
        table.effective = times[0].name
        return keys[0]
    return None


def _can_identify(column: Column) -> bool:
    if column.values.is_number:
        return column.values.whole and column.kind in (*GROUPED, Kind.NUMBER, Kind.DATE)
    return column.values.is_text and column.kind in GROUPED


def _target(table: Table, column: Column, tables: Sequence[Table]) -> Table | None:
    if not _can_identify(column):
        return None
    for other, needed in _candidates(table, column, [other for other in tables if len(other.key) == 1]):
        if found_share(table, [column.name], other, other.key) >= needed:
            return other
    return None


def _candidates(table: Table, column: Column, keyed: list[Table]) -> Iterator[tuple[Table, float]]:
    """The tables whose key `column` may hold, likeliest first, each with the share that must be found."""
    is_key = table.key == (column.name,)
    if table in keyed and not is_key and known.PARENT.among(column.terms) and not table.parent:
        own = table.columns[table.key[0]].values
        if own.is_unique and own.is_number == column.values.is_number and len(table.columns) > 3:
            elsewhere = any(about_same(column.name, other.name) for other in keyed)
            yield table, 2 if elsewhere else FOUND_IF_NAMED
    others = [other for other in keyed if other is not table]
    about = roots(subject(column.name))
    for other in sorted(others, key=lambda other: -len(subject(other.name))):
        if _ends_with(about, roots(subject(other.name))) and not (
            is_key and about_same(column.name, table.name)
        ):
            yield other, FOUND_IF_NAMED
    for other in others:
        key = other.columns[other.key[0]]
        is_copy = is_key and other.rows <= table.rows
        if (
            _ends_with(about, roots(subject(key.name)))
            and not is_copy
            and not about_same(column.name, table.name)
        ):
            yield other, FOUND_IF_NAMED
    for other in others:
        if not is_key and _is_telling(column, other.columns[other.key[0]]):
            yield other, _FOUND_IF_UNNAMED


def _ends_with(parts: tuple[str, ...], ending: tuple[str, ...]) -> bool:
    return bool(ending) and parts[-len(ending) :] == ending


def _is_telling(column: Column, key: Column) -> bool:
    """Whether matching values would mean something. Small whole numbers are found in any key."""
    values, keys = column.values, key.values
    if values.is_text != keys.is_text or not 3 <= values.distinct <= keys.distinct / _FOUND_IF_UNNAMED:
        return False
    if values.is_text:
        return key.kind is Kind.ID or values.distinct >= keys.distinct / 2
    return bool(keys.least >= 100 and values.within(keys.least, keys.greatest) and values.distinct >= 5)
