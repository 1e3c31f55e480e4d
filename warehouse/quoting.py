"""The one way in which names and values reach SQL text."""

import datetime as dt
import re
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from pathlib import PurePath

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

# What duckdb_keywords() lists as other than unreserved; a test keeps the two in step.
_KEYWORD_TEXT = """
all analyse analyze and anti any array as asc asof asymmetric at authorization between bigint binary bit
boolean both by case cast char character check coalesce collate collation column columns columns
concurrently constraint create cross dec decimal default deferrable desc describe distinct do else end
except exists extract false fetch float for foreign freeze from full generated generated glob group grouping
grouping_id having ilike in initially inner inout int integer intersect interval into is isnull join lambda
lateral leading left like limit map map national natural nchar none not notnull null nullif numeric offset
on only or order out outer overlaps overlay pivot pivot_longer pivot_wider placing position positional
precision primary qualify real references returning right row select semi setof show similar smallint some
struct struct substring summarize symmetric table tablesample then time timestamp to trailing treat trim
true try_cast try_cast tuple tuple union unique unpack unpivot using values varchar variadic verbose when
where window with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi
xmlroot xmlserialize xmltable
"""
KEYWORDS = frozenset(_KEYWORD_TEXT.split())


@lru_cache(maxsize=4096)
def identifier(name: str) -> str:
    """`name` as a table or column name, quoted only where it must be."""
    if _PLAIN.fullmatch(name) and name.lower() not in KEYWORDS:
        return name
    return '"' + name.replace('"', '""') + '"'


def qualified(table: str, column: str) -> str:
    return f"{identifier(table)}.{identifier(column)}"


def identifiers(names: Iterable[str]) -> str:
    return ", ".join(map(identifier, names))


def literal(value: object) -> str:
    """A Python value as a SQL constant."""
    match value:
        case None:
            return "NULL"
        case bool():
            return "TRUE" if value else "FALSE"
        case int():
            return str(value)
        case Decimal():
            return format(value, "f")
        case float():
            return f"'{value!r}'::DOUBLE"
        case dt.datetime():
            return f"{'TIMESTAMPTZ' if value.tzinfo else 'TIMESTAMP'} '{value.isoformat(' ')}'"
        case dt.date():
            return f"DATE '{value.isoformat()}'"
        case str() | PurePath():
            text = "'" + str(value).replace("'", "''") + "'"
            # DuckDB's parser ends the statement at a NUL, even inside a string.
            return "(" + text.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else text
        case list() | tuple():
            return f"[{literals(value)}]"
    raise TypeError(f"no SQL constant for {type(value).__name__}")


def literals(values: Iterable[object]) -> str:
    return ", ".join(map(literal, values))


def file_pattern(path: PurePath | str) -> str:
    """A pattern that matches `path` alone: DuckDB reads every file name as a glob."""
    return re.sub(r"[*?\[]", r"[\g<0>]", str(path))
