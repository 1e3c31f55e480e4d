"""DuckDB's types in Spark, and casts between them that give what DuckDB's give."""

from duckdb.sqltypes import DuckDBPyType

from starlode.warehouse.errors import UsageError

Type = DuckDBPyType

_SIGNED = {"tinyint": "TINYINT", "smallint": "SMALLINT", "integer": "INT", "bigint": "BIGINT"}
_UNSIGNED = {"utinyint": "SMALLINT", "usmallint": "INT", "uinteger": "BIGINT", "ubigint": "DECIMAL(20,0)"}
_OTHERS = {
    "null": "VOID",
    "boolean": "BOOLEAN",
    "hugeint": "DECIMAL(38,0)",
    "float": "FLOAT",
    "double": "DOUBLE",
    "varchar": "STRING",
    "enum": "STRING",
    "uuid": "STRING",
    "blob": "BINARY",
    "date": "DATE",
    "timestamp": "TIMESTAMP_NTZ",
    "timestamp_ns": "TIMESTAMP_NTZ",
    "timestamp with time zone": "TIMESTAMP",
    "timestamptz_ns": "TIMESTAMP",
}

WHOLE = {*_SIGNED, *_UNSIGNED, "hugeint"}
EXACT = {*WHOLE, "decimal"}
FLOATING = {"float", "double"}
NUMBERS = EXACT | FLOATING
TEXT = {"varchar", "enum"}
_INSTANTS = {"timestamp with time zone", "timestamptz_ns"}
MOMENTS = {"date", "timestamp", "timestamp_ns", *_INSTANTS}

_HOURS_24 = "make_interval(0, 0, 0, 0, 24)"  # Spark takes INTERVAL 24 HOURS for a day of the calendar

# The spellings that both engines read alike. They differ on '1.5' as an integer and '2024' as a date.
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_SPELLINGS = {
    **dict.fromkeys([*_SIGNED, "hugeint"], "[+-]?[0-9]+"),
    **dict.fromkeys(["decimal", *FLOATING], "[+-]?[0-9]+([.][0-9]+)?"),
    "date": _DAY,
    "timestamp": _DAY + "([ T][0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,6})?)?",
}


class UntranslatableError(UsageError):
    """Spark has nothing that means what some SQL means in DuckDB."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"Spark cannot compute {what} as DuckDB does.",
            hint="Write it another way, or use --engine duckdb. docs/scale.md lists what Spark can run.",
        )


def spark_type(kind: Type) -> str:
    if kind.id == "decimal":
        return str(kind)
    if kind.id == "list":
        return f"ARRAY<{spark_type(parts(kind)['child'])}>"
    if kind.id == "struct":
        return f"STRUCT<{schema(parts(kind))}>"
    if name := (_SIGNED | _UNSIGNED | _OTHERS).get(kind.id):
        return name
    raise UntranslatableError(f"values of type {kind}")


def schema(columns: dict[str, Type]) -> str:
    return ", ".join(f"{quoted(name)} {spark_type(kind)}" for name, kind in columns.items())


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def folded(name: str) -> str:
    """As DuckDB and sqlglot compare names: they ignore the case of ASCII letters only."""
    return name.encode().lower().decode()


def parts(kind: Type) -> dict[str, Type]:
    """The fields of a struct, or the `child` of a list."""
    return {name: part for name, part in kind.children if isinstance(part, Type)}


def cast(sql: str, source: Type, target: Type) -> str | None:
    """Spark's SQL for a value in another type, or None if it has none with DuckDB's meaning."""
    old, new = source.id, target.id
    if source == target or (old in ("enum", "uuid") and new == "varchar"):
        return sql
    if new == "enum":  # Spark would order its values as text
        return None
    if old in TEXT and new in _SPELLINGS:
        refusal = f"raise_error(concat('Spark cannot read the text ', {sql}, ' as {target}'))"
        sql = f"if({sql} NOT RLIKE '^{_SPELLINGS[new]}$', {refusal}, {sql})"
    elif new in TEXT:
        # DuckDB writes .50 for a decimal that has no room for units, and 1e+20 where Spark has 1.0E20.
        if old not in {*EXACT, "null", "boolean", "date", "timestamp"} or _is_fraction(source):
            return None
    elif old in FLOATING and new in WHOLE - _UNSIGNED.keys():
        sql = f"rint({sql})"
    elif old == "decimal" and new in WHOLE - _UNSIGNED.keys():
        sql = f"round({sql})"
    elif old == "double" and new == "decimal":  # DuckDB scales first: 1.005 is 1.00, where Spark has 1.01
        scale = _digits(target)[1]
        sql = f"CAST(round({sql} * 1e{scale}) AS DECIMAL(38,0)) * 1e-{scale}BD"
    elif old in MOMENTS - _INSTANTS and new in _INSTANTS:
        # Of an hour that the clocks repeat, DuckDB means the second and Spark the first.
        clock = f"CAST({sql} AS TIMESTAMP_NTZ)"
        later = f"CAST({clock} + {_HOURS_24} AS TIMESTAMP) - {_HOURS_24}"
        sql = f"if(CAST({later} AS TIMESTAMP_NTZ) = {clock}, {later}, CAST({clock} AS TIMESTAMP))"
    elif not _is_plain(old, new):
        return None
    return f"CAST({sql} AS {spark_type(target)})"


def _is_plain(old: str, new: str) -> bool:
    if new in _UNSIGNED:  # Spark's wider type would not stop a negative number
        return old in {*_UNSIGNED, "null"}
    is_number = {old, new} <= {*NUMBERS, "boolean"} and (old, new) != ("float", "decimal")
    return is_number or {old, new} <= MOMENTS or old == "null"


def _is_fraction(kind: Type) -> bool:
    return kind.id == "decimal" and len(set(_digits(kind))) == 1


def _digits(kind: Type) -> tuple[int, int]:
    precision, scale = (number for _, number in kind.children if isinstance(number, int))
    return precision, scale
