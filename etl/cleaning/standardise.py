"""Steps that give one thing one spelling. They look at a single value, so nothing is fitted."""

from starlode.etl.cleaning.column import Column
from starlode.etl.cleaning.pipeline import Change
from starlode.warehouse.quoting import literal

_SPACES = " \t\r\n\u00a0\u2007\u202f\u3000\u200b\ufeff"


def trim(column: Column) -> Change | None:
    # A column of numbers or dates was read without its spaces.
    if not column.rules.trim or column.kind != "VARCHAR":
        return None
    return Change(f"nullif({_trimmed(column.sql)}, '')")


def case(column: Column) -> Change | None:
    if not column.rules.case or column.kind != "VARCHAR":
        return None
    return Change(_cased(column.sql, column.rules.case))


def map_values(column: Column) -> Change | None:
    """The column keeps its type if it can hold every replacement, and otherwise becomes text."""
    if not (pairs := column.rules.map):
        return None
    keeps_type = all(map(column.holds, pairs.values()))
    own = column.sql if keeps_type else f"CAST({column.sql} AS VARCHAR)"
    cases = " ".join(
        f"WHEN {_as_seen(column, 'map', old)} THEN {column.constant(new) if keeps_type else literal(new)}"
        for old, new in pairs.items()
    )
    mapped = f"CASE {column.sql} {cases} ELSE {own} END"
    return Change(mapped, f"{mapped} IS DISTINCT FROM {own}")


def missing(column: Column) -> Change | None:
    if not column.rules.missing:
        return None
    values = [_as_seen(column, "missing", text) for text in column.rules.missing]
    # What `map` made of a value has been through neither `trim` nor `case`.
    values += [literal(text) for text in column.rules.missing if text in column.rules.map.values()]
    found = f"{column.sql} IN ({', '.join(values)})"
    return Change(f"CASE WHEN {found} THEN NULL ELSE {column.sql} END", found)


def _as_seen(column: Column, step: str, text: str) -> str:
    """`text` as it would be after `trim` and `case`, so that the model may spell it either way."""
    if column.kind != "VARCHAR":
        return column.given(step, text)
    value = _trimmed(literal(text)) if column.rules.trim else literal(text)
    return _cased(value, column.rules.case) if column.rules.case else value


def _trimmed(text: str) -> str:
    return f"trim({text}, {literal(_SPACES)})"


def _cased(text: str, style: str) -> str:
    if style != "title":
        return f"{style}({text})"
    pieces = rf"regexp_extract_all({text}, '[\pL\pM\pN''’]+|[^\pL\pM\pN''’]+')"
    return f"array_to_string(list_transform({pieces}, lambda w: upper(w[1]) || lower(w[2:])), '')"
