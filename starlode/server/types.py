"""PostgreSQL's types, and which of them each of DuckDB's is sent as."""

import re
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class Type:
    oid: int
    name: str  # as in pg_type
    title: str  # as in SQL
    sql: str  # in DuckDB
    size: int
    category: str
    array_oid: int = 0
    element: "Type | None" = None


BOOL = Type(16, "bool", "boolean", "BOOLEAN", 1, "B", 1000)
BYTEA = Type(17, "bytea", "bytea", "BLOB", -1, "U", 1001)
CHAR = Type(18, "char", '"char"', "VARCHAR", 1, "Z", 1002)
INT8 = Type(20, "int8", "bigint", "BIGINT", 8, "N", 1016)
INT2 = Type(21, "int2", "smallint", "SMALLINT", 2, "N", 1005)
INT4 = Type(23, "int4", "integer", "INTEGER", 4, "N", 1007)
TEXT = Type(25, "text", "text", "VARCHAR", -1, "S", 1009)
OID = Type(26, "oid", "oid", "BIGINT", 4, "N", 1028)
JSON = Type(114, "json", "json", "JSON", -1, "U", 199)
FLOAT4 = Type(700, "float4", "real", "FLOAT", 4, "N", 1021)
FLOAT8 = Type(701, "float8", "double precision", "DOUBLE", 8, "N", 1022)
DATE = Type(1082, "date", "date", "DATE", 4, "D", 1182)
TIME = Type(1083, "time", "time without time zone", "TIME", 8, "D", 1183)
TIMESTAMP = Type(1114, "timestamp", "timestamp without time zone", "TIMESTAMP", 8, "D", 1115)
TIMESTAMPTZ = Type(1184, "timestamptz", "timestamp with time zone", "TIMESTAMP WITH TIME ZONE", 8, "D", 1185)
INTERVAL = Type(1186, "interval", "interval", "INTERVAL", 16, "T", 1187)
NUMERIC = Type(1700, "numeric", "numeric", "DECIMAL(38, 0)", -1, "N", 1231)
UUID = Type(2950, "uuid", "uuid", "UUID", 16, "U", 2951)

# A parameter whose type its place in the statement decides. Clients are told that it is text.
UNKNOWN = Type(25, "unknown", "unknown", "", -1, "X")

_SCALARS = (
    *(BOOL, BYTEA, INT8, INT2, INT4, TEXT, OID, JSON, FLOAT4, FLOAT8, NUMERIC, UUID),
    *(DATE, TIME, TIMESTAMP, TIMESTAMPTZ, INTERVAL),
    CHAR,
    Type(19, "name", "name", "VARCHAR", 64, "S", 1003),
    Type(1042, "bpchar", "character", "VARCHAR", -1, "S", 1014),
    Type(1043, "varchar", "character varying", "VARCHAR", -1, "S", 1015),
)
# How the catalog lists an index's columns. It is held as an array, and written with spaces.
INT2VECTOR = Type(22, "int2vector", "int2vector", "SMALLINT[]", -1, "A", 0, INT2)
ARRAYS = {t: Type(t.array_oid, f"_{t.name}", f"{t.title}[]", f"{t.sql}[]", -1, "A", 0, t) for t in _SCALARS}
TYPES = {type.oid: type for type in (*_SCALARS, *ARRAYS.values())}

_BY_SQL = {type.sql: type for type in reversed(_SCALARS)} | {
    "TINYINT": INT2,
    "UTINYINT": INT2,
    "USMALLINT": INT4,
    "UINTEGER": INT8,
    "HUGEINT": INT8,  # the sum of integers; that of bigints is made a decimal, as in PostgreSQL
    "UBIGINT": NUMERIC,
    "UHUGEINT": NUMERIC,
    **dict.fromkeys(("TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"), TIMESTAMP),
}
# Columns of catalog queries that psqlODBC and asyncpg read by types which DuckDB cannot tell from others.
_BY_NAME = {"indkey": INT2VECTOR, "indoption": INT2VECTOR, "elemdelim": CHAR, "attrtypoids": ARRAYS[OID]}
_MODIFIER_HEADER = 4


@dataclass(frozen=True)
class Column:
    name: str
    type: Type
    digits: tuple[int, int] | None = None  # a decimal's precision and scale

    @property
    def modifier(self) -> int:
        return (self.digits[0] << 16 | self.digits[1]) + _MODIFIER_HEADER if self.digits else -1


def type_by_oid(oid: int) -> Type:
    return TYPES.get(oid, UNKNOWN)


def column_of(name: str, kind: str) -> Column:
    if (own := _BY_NAME.get(name)) and own.sql == kind:
        return Column(name, own)
    digits = re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", kind)
    return Column(name, type_of(kind), (int(digits[1]), int(digits[2])) if digits else None)


@lru_cache(maxsize=512)
def type_of(kind: str) -> Type:
    """What PostgreSQL has no like of is sent as JSON if it has parts, and else as text."""
    if kind.endswith("[]"):
        element = type_of(kind[:-2])
        return JSON if element.element or element is JSON else ARRAYS[element]
    if kind.startswith(("STRUCT", "MAP", "TUPLE", "UNION")) or kind.endswith("]"):
        return JSON
    return NUMERIC if kind.startswith("DECIMAL") else _BY_SQL.get(kind, TEXT)
