"""Reading a source's values as keys and as dates."""

import re
from collections.abc import Iterable

_INTEGER_DIGITS = {
    **dict.fromkeys(("TINYINT", "UTINYINT"), 3),
    **dict.fromkeys(("SMALLINT", "USMALLINT"), 5),
    **dict.fromkeys(("INTEGER", "UINTEGER"), 10),
    "BIGINT": 19,
    "UBIGINT": 20,
}
_FLOATS = ("FLOAT", "DOUBLE")
_DECIMAL = re.compile(r"DECIMAL\((\d+), ?(\d+)\)")

EARLIEST = "TIMESTAMP '0001-01-01'"
LATEST = "TIMESTAMP '9999-12-31 23:59:59.999999'"


def digits(kind: str) -> tuple[int, int] | None:
    """For an exact number: how many digits it has before the point, and after it."""
    if decimal := _DECIMAL.fullmatch(kind):
        return int(decimal[1]) - int(decimal[2]), int(decimal[2])
    return (_INTEGER_DIGITS[kind], 0) if kind in _INTEGER_DIGITS else None


def is_exact(kind: str) -> bool:
    return digits(kind) is not None or kind in ("HUGEINT", "UHUGEINT")


def is_number(kind: str) -> bool:
    return kind in _FLOATS or is_exact(kind)


def is_time(kind: str) -> bool:
    return kind == "DATE" or (kind.startswith("TIMESTAMP") and not kind.endswith("]"))


def common_type(kinds: Iterable[str]) -> str:
    """The type in which keys of these types are compared, such that no two different keys become one."""
    distinct = set(kinds)
    if len(distinct) == 1:
        return distinct.pop()
    if distinct <= _INTEGER_DIGITS.keys() - {"UBIGINT"}:
        return "BIGINT"
    if all(sizes := [digits(kind) for kind in distinct]):
        whole, scale = (max(size[side] for size in sizes if size) for side in (0, 1))
        if whole + scale <= 38:
            return f"DECIMAL({whole + scale},{scale})"
    if all(kind in _FLOATS or (digits(kind) or (99,))[0] <= 10 for kind in distinct):
        return "DOUBLE"
    return "TIMESTAMP" if all(map(is_time, distinct)) else "VARCHAR"


def as_key(sql: str, kind: str, wanted: str) -> str:
    """`sql` in the type `wanted`. As text, 17850.0 is 17850."""
    if kind == wanted:
        return sql
    if wanted == "VARCHAR" and (kind in _FLOATS or (digits(kind) or (0, 0))[1]):
        return rf"regexp_replace(CAST({sql} AS VARCHAR), '\.0+$|(\.\d*[1-9])0+$', '\1')"
    return f"CAST({sql} AS {wanted})"


def can_be_time(kind: str) -> bool:
    return is_time(kind) or is_number(kind) or kind == "VARCHAR"


def as_time(sql: str, kind: str) -> str:
    """A date, timestamp, YYYYMMDD number or ISO text as a TIMESTAMP in the model's zone; else NULL."""
    if is_time(kind):
        return f"TRY_CAST({sql} AS TIMESTAMP)"
    if is_number(kind):
        whole = f"TRY_CAST({sql} AS INTEGER)"
        day = f"try(make_date({whole} // 10000, {whole} // 100 % 100, {whole} % 100))"
        return f"CASE WHEN {sql} = {whole} AND {whole} >= 10000101 THEN CAST({day} AS TIMESTAMP) END"
    # Only the cast to TIMESTAMPTZ heeds an offset, and it takes text without one as local time.
    spelled = f"CAST(TRY_CAST({sql} AS TIMESTAMPTZ) AS TIMESTAMP)"
    return (
        rf"CASE WHEN regexp_matches({sql}, '^\s*\d{{4}}[-/]') THEN {spelled} "
        rf"WHEN regexp_full_match({sql}, '\d{{8}}') THEN try_strptime({sql}, '%Y%m%d') END"
    )


def is_undated(sql: str, kind: str) -> str:
    """Whether the value says "no date", as 0 and -1 do among YYYYMMDD numbers."""
    if is_number(kind):
        return f"coalesce({sql} IN (0, -1), TRUE)"
    return f"coalesce(trim({sql}) = '', TRUE)" if kind == "VARCHAR" else f"{sql} IS NULL"
