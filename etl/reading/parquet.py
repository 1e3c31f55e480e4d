"""Parquet files, whose columns come with their types."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import duckdb

from starlode.etl.reading.parts import Field, Part, Scan, distinct_names
from starlode.etl.reading.pinned import FLOAT, INSTANT, INTEGER, MAX_DIGITS, NARROW_DIGITS, TEXT, TIMESTAMP
from starlode.etl.reading.workspace import Workspace
from starlode.warehouse.connection import reason
from starlode.warehouse.errors import DataError
from starlode.warehouse.quoting import file_pattern, literal

NO_TYPE = '"NULL"'

_OPTIONS = "hive_partitioning = false"  # a folder named year=1999 would overwrite a column
_STANDARD_TYPES = {
    **dict.fromkeys(("TINYINT", "SMALLINT", "INTEGER", "UTINYINT", "USMALLINT", "UINTEGER"), INTEGER),
    **dict.fromkeys(("UBIGINT", "HUGEINT", "UHUGEINT"), f"DECIMAL({MAX_DIGITS},0)"),
    **dict.fromkeys(("TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"), TIMESTAMP),
    "TIMESTAMPTZ_NS": INSTANT,
    **dict.fromkeys(("UUID", "JSON", "ENUM"), TEXT),
}


def parquet_parts(workspace: Workspace, paths: Mapping[int, Path], labels: Sequence[str]) -> dict[int, Part]:
    """Only files with the same schema share a scan, which reads them all in the first one's types."""
    if not paths:
        return {}
    try:
        schemas = _schemas(workspace, list(paths.values()))
    except duckdb.Error:
        for index, path in paths.items():
            try:
                _schemas(workspace, [path])
            except duckdb.Error as error:
                message = f"Cannot read the Parquet file: {reason(error)}"
                raise DataError(message, hint="Is it complete?", location=labels[index]) from None
        raise
    scans: dict[str, Scan] = {}
    for path in paths.values():
        if (schema := schemas[str(path)]) not in scans:
            columns = workspace.rows(f"DESCRIBE FROM read_parquet({literal(file_pattern(path))}, {_OPTIONS})")
            # By position, a column that is called file_index cannot hide DuckDB's own.
            alias = f" AS scanned({', '.join(f'f{at}' for at in range(len(columns)))})"
            fields = _fields({name: type_ for name, type_, *_ in columns})
            scans[schema] = Scan("read_parquet", _OPTIONS, fields, alias=alias, schema=schema)
    return {index: Part(path, scans[schemas[str(path)]], "Parquet") for index, path in paths.items()}


def _fields(columns: Mapping[str, str]) -> tuple[Field, ...]:
    """Fields for columns of known types, each as the one type of its family that the warehouse uses."""
    fields = []
    for at, (name, type_) in enumerate(zip(distinct_names(columns), columns.values(), strict=True)):
        sql = f"f{at}"
        if type_ == "FLOAT":
            sql, type_ = f"CAST({sql} AS {TEXT})", FLOAT  # 0.1 would become 0.10000000149
        elif decimal := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", type_):
            type_ = (
                f"DECIMAL({NARROW_DIGITS if int(decimal[1]) <= NARROW_DIGITS else MAX_DIGITS},{decimal[2]})"
            )
        else:
            type_ = _STANDARD_TYPES.get("ENUM" if type_.startswith("ENUM(") else type_, type_)
        if type_ == FLOAT:
            # A comparison with NaN would be skipped on the strength of statistics that leave NaN out.
            sql = f"CASE WHEN NOT isnan(CAST({sql} AS {FLOAT})) THEN {sql} END"
        fields.append(Field(name, "NULL" if type_ == NO_TYPE else f"CAST({sql} AS {type_})", type_))
    return tuple(fields)


def _schemas(workspace: Workspace, paths: Sequence[Path]) -> dict[str, str]:
    return dict(
        workspace.rows(
            "SELECT file_name, CAST(list((name, type, converted_type, logical_type, scale, precision,"
            " num_children) ORDER BY column_id) AS VARCHAR)"
            f" FROM parquet_schema({literal([file_pattern(path) for path in paths])}) GROUP BY file_name"
        )
    )
