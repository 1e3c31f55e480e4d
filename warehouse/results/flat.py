"""CSV, JSON and Parquet, with exact values. DuckDB writes them, so no row becomes a Python object."""

import csv
import mmap
import re
from pathlib import Path
from typing import TYPE_CHECKING, cast

from starlode.warehouse.files import storable
from starlode.warehouse.quoting import identifier, literal
from starlode.warehouse.results import cells
from starlode.warehouse.results.grid import UNKNOWN, lay_out
from starlode.warehouse.results.result import PARTIAL, ROLLED_UP, Field, Result

if TYPE_CHECKING:
    import duckdb
    from duckdb.sqltypes import DuckDBPyType

# Text that a spreadsheet would run starts so, and is more than a sign or a signed number. The
# patterns mean the same to Python and to DuckDB.
_FORMULA_START = r"[=+\-@\t\r]"
_SIGNED_NUMBER = r"[+\-][0-9.,]*"
_DEFUSED = re.compile(rf"""'(?<![^,\n"]'){_FORMULA_START}""".encode())

_NESTED = ("list", "array", "struct", "tuple", "map")


def write_csv(result: Result, path: Path, *, defuse: bool = False) -> bool:
    """To `defuse` puts an apostrophe before what a spreadsheet would run. Returns whether it did."""
    if result.is_cross_tab:
        _write_cross_tab(result, path, defuse)
    else:
        relation = result.relation()
        columns = []
        for name, value, kind in _columns(result, relation):
            if kind.id in _NESTED:
                value = f"to_json({_json_value(value, kind)})"
            elif Field(name, "rolled_up") in result.fields:
                value = f"nullif({value}, '')"  # which would be written as two quotes
            elif defuse and kind.id in ("varchar", "enum"):
                value = _defused_sql(f"CAST({value} AS VARCHAR)")
            columns.append(f"{value} AS {identifier(_defused(name) if defuse else name)}")
        relation.project(", ".join(columns)).write_csv(str(path), use_tmp_file=False)
    if not defuse or not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as written:
        return _DEFUSED.search(written) is not None


def write_json_lines(result: Result, path: Path) -> None:
    relation = result.relation()
    members = (
        f"{literal(name)}, {_json_value(value, kind)}" for name, value, kind in _columns(result, relation)
    )
    # JSON text holds no raw line break, so one column of CSV without any quoting is JSON Lines.
    relation.project(f"json_object({', '.join(members)})").write_csv(
        str(path), header=False, quotechar="", escapechar="", use_tmp_file=False
    )


def write_parquet(result: Result, path: Path) -> None:
    relation = result.relation()
    columns = (
        f"{storable(value, str(kind))} AS {identifier(name)}"
        for name, value, kind in _columns(result, relation)
    )
    relation.project(", ".join(columns)).write_parquet(str(path), use_tmp_file=False)


def _columns(result: Result, relation: "duckdb.DuckDBPyRelation") -> list[tuple[str, str, "DuckDBPyType"]]:
    """The name, SQL and type of each column that is shown."""
    return [
        (field.name, f"#{number}", kind)
        for number, (field, kind) in enumerate(zip(result.fields, relation.types, strict=True), 1)
        if field.kind != "position"
    ]


def _json_value(value: str, kind: "DuckDBPyType") -> str:
    """JSON has no NaN or infinity, and a FLOAT would gain the digits of a DOUBLE."""
    if not re.search("DOUBLE|FLOAT", str(kind)):
        return value
    if kind.id in ("double", "float"):
        number = value if kind.id == "double" else f"CAST(CAST({value} AS VARCHAR) AS DOUBLE)"
        return f"CASE WHEN isfinite({value}) THEN {number} END"
    children = cast("list[tuple[str, DuckDBPyType]]", kind.children if kind.id in _NESTED else [])
    if kind.id in ("list", "array"):
        return f"list_transform({value}, lambda item: {_json_value('item', children[0][1])})"
    if kind.id == "map":
        item = _json_value("item", children[1][1])
        return f"map(map_keys({value}), list_transform(map_values({value}), lambda item: {item}))"
    if kind.id in ("struct", "tuple"):
        parts = [
            _json_value(f"struct_extract_at({value}, {n})", child) for n, (_, child) in enumerate(children, 1)
        ]
        pairs = (f"{literal(name)}, {part}" for (name, _), part in zip(children, parts, strict=True))
        built = (
            f"json_object({', '.join(pairs)})" if kind.id == "struct" else f"json_array({', '.join(parts)})"
        )
        return f"CASE WHEN {value} IS NOT NULL THEN {built} END"
    return value


def _defused(text: str) -> str:
    return f"'{text}" if re.match(_FORMULA_START, text) and not re.fullmatch(_SIGNED_NUMBER, text) else text


def _defused_sql(text: str) -> str:
    starts = f"regexp_matches({text}, {literal('^' + _FORMULA_START)})"
    number = f"regexp_full_match({text}, {literal(_SIGNED_NUMBER)})"
    return f"CASE WHEN {starts} AND NOT {number} THEN '''' || {text} ELSE {text} END"


def _write_cross_tab(result: Result, path: Path, defuse: bool) -> None:
    def text(value: object) -> str:
        if value is UNKNOWN:
            return ""
        return _defused(value) if defuse and isinstance(value, str) else cells.exact_text(value)

    grid = lay_out(result)
    rows = [cells.joined_headings(grid), *grid.rows]
    if grid.starred:
        rows = [[*row, own] for row, own in zip(rows, [PARTIAL, *cells.partial_headings(grid)], strict=True)]
    if grid.rolled_up is not None:
        rows = [[*row, total] for row, total in zip(rows, [ROLLED_UP, *grid.rolled_up], strict=True)]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(map(text, row) for row in rows)
