"""Completeness, validity and spelling: what one column of a source shows by itself."""

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from starlode.etl.drafting.kinds import MEASURED, Kind
from starlode.etl.drafting.profile import folded
from starlode.etl.drafting.table import Column, Table
from starlode.etl.quality.finding import Aspect, Finding, quoted, tally
from starlode.warehouse.quoting import literal, literals

RARE = 0.05  # what is true of fewer rows than this is an exception, and of more is the column's nature

_PLACEHOLDERS = ("", "-", "--", "?", "??", ".", "n/a", "n.a.", "#n/a", "null", "nan", "unknown", "tbd", "\\n")
_COUNTED = "_quality_values"
_SAMPLE_ROWS = 1_000
_LONGEST_CODE = 100
_FAR = 3  # interquartile ranges: Tukey's "far out"


def column_findings(table: Table, column: Column, today: dt.date) -> Iterator[Finding]:
    values = column.values
    if values.filled < table.rows:
        yield Finding("completeness", column.name, "empty", table.rows - values.filled)
    if not values.distinct or column.kind is Kind.UNSTORED:
        return
    if values.type == "VARCHAR":
        yield from _text(table, column)
    elif values.is_date:
        day = f"{column.sql}::DATE"
        yield from _where(
            table, column, "validity", "in the future", f"{day} > {literal(today + dt.timedelta(1))}"
        )
        stand_ins = f"{day} <= DATE '1900-01-01' OR {day} = DATE '1970-01-01'"
        yield from _where(table, column, "validity", "a date that may stand for none", stand_ins)
    elif column.kind in MEASURED and values.is_number:
        yield from _numbers(table, column)


def shape(value: str) -> str:
    """The SQL of a code's form: AB-12 has the form AA-99."""
    return rf"regexp_replace(regexp_replace({value}, '\pL', 'A', 'g'), '[0-9]', '9', 'g')"


def shape_pattern(form: str) -> str:
    """The regular expression of the codes that have this form."""
    classes = {"A": r"\pL", "9": "[0-9]"}
    runs = [(letter, len(list(run))) for letter, run in groupby(form)]
    parts = (classes.get(letter) or re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", letter) for letter, _ in runs)
    return "".join(
        part + (f"{{{count}}}" if count > 1 else "") for part, (_, count) in zip(parts, runs, strict=True)
    )


def usual_shape(table: Table, column: Column) -> tuple[str, int] | None:
    """The form that nearly all of a column of codes has, and the number of rows that differ."""
    values = column.values
    if column.kind not in (Kind.ID, Kind.POSTCODE) or values.type != "VARCHAR" or values.filled < 20:
        return None
    # Working out a form is slow, and matching one is not. A form that nearly all have leads any sample.
    rows = f"FROM {table.relation} WHERE {column.sql} IS NOT NULL"
    sample = f"SELECT {column.sql} AS v {rows} ORDER BY hash(_file, _row) LIMIT {_SAMPLE_ROWS}"
    form, share = table.fetch_row(
        f"SELECT {shape('v')}, count(*) / sum(count(*)) OVER () FROM ({sample}) "
        "GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 1"
    )
    if share < 0.5 or len(form) > _LONGEST_CODE:
        return None
    (others,) = table.fetch_row(f"SELECT count(*) {rows} AND {_unlike(column.sql, form)}")
    return (form, others) if others <= RARE * values.filled else None


def _unlike(value: str, form: str) -> str:
    return f"NOT regexp_full_match({value}, {literal(shape_pattern(form))})"


def _text(table: Table, column: Column) -> Iterator[Finding]:
    name, connection = column.name, table.connection
    connection.execute(
        f"CREATE OR REPLACE TEMP TABLE {_COUNTED} AS SELECT *, hash({folded('v')}) AS spelling, "
        f"lower(trim(v)) IN ({literals(_PLACEHOLDERS)}) AS is_placeholder FROM (SELECT {column.sql} AS v, "
        f"count(*) AS n FROM {table.relation} WHERE {column.sql} IS NOT NULL GROUP BY 1)"
    )

    def those(aspect: Aspect, text: str, condition: str) -> list[Finding]:
        cases = f"SELECT {quoted('v')} AS example, n FROM {_COUNTED} WHERE {condition}"
        return tally(connection, aspect, name, text, cases)

    yield from those("completeness", "a placeholder for no value", "is_placeholder")
    yield from those("consistency", "outer spaces", r"regexp_matches(v[1] || v[-1], '[\s\pZ]')")
    if (usual := usual_shape(table, column)) and usual[1]:
        yield from those("validity", f"unlike the usual form {usual[0]}", _unlike("v", usual[0]))
    elif column.kind is not Kind.POSTCODE and column.values.codes > 0.5:
        wordy = "TRY_CAST(v AS DOUBLE) IS NULL"
        if table.fetch_row(f"SELECT sum(n) FILTER ({wordy}) <= {RARE} * sum(n) FROM {_COUNTED}")[0]:
            yield from those("validity", "text among numbers", wordy)
    # The commonest spelling is taken to be right. Only values whose hashes repeat are compared.
    repeated = f"SELECT spelling FROM {_COUNTED} GROUP BY 1 HAVING count(*) > 1"
    spellings = (
        f"SELECT v, n, first(v) OVER (PARTITION BY {folded('v')} ORDER BY n DESC, v) AS usual "
        f"FROM {_COUNTED} WHERE NOT is_placeholder AND spelling IN ({repeated})"
    )
    example = f"{quoted('v')} || ' for ' || {quoted('usual')}"
    variants = f"SELECT {example} AS example, n FROM ({spellings}) WHERE v <> usual"
    yield from tally(connection, "consistency", name, "another spelling of a value", variants)


def _numbers(table: Table, column: Column) -> Iterator[Finding]:
    values, real = column.values, f"isfinite({column.sql})"
    if values.type in ("FLOAT", "DOUBLE"):
        yield from _where(table, column, "validity", "not a finite number", f"NOT {real}")
    if values.sentinel is not None:
        is_sentinel = f"{column.sql} = {values.sentinel}"
        yield from _where(table, column, "validity", "a number that may stand for none", is_sentinel)
        real += f" AND {column.sql} <> {values.sentinel}"
    negative = _where(table, column, "validity", "negative, where few are", f"{real} AND {column.sql} < 0")
    yield from (finding for finding in negative if (finding.rows or 0) <= RARE * values.filled)

    # Money has a long tail by nature, so only what lies far beyond the 1st and 99th percentiles is reported.
    (cuts,) = table.fetch_row(
        f"SELECT quantile_disc({column.sql}::DOUBLE, [0.01, 0.25, 0.75, 0.99]) "
        f"FROM {table.relation} WHERE {real}"
    )
    if cuts and cuts[0] < cuts[3]:
        low, high = cuts[1:3] if values.filled < 200 and cuts[1] < cuts[2] else (cuts[0], cuts[3])
        reach = _FAR * (high - low)
        far = f"{real} AND {column.sql} NOT BETWEEN {literal(low - reach)} AND {literal(high + reach)}"
        for finding in _where(table, column, "validity", "far from the other values", far):
            beyond = (
                v
                for v in (values.greatest, values.least)
                if v != values.sentinel and not low - reach <= v <= high + reach
            )
            yield replace(finding, examples=tuple(map(str, beyond)) or finding.examples)


def _where(table: Table, column: Column, aspect: Aspect, text: str, condition: str) -> list[Finding]:
    rows = f"FROM {table.relation} WHERE {condition}"
    cases = f"SELECT {column.sql}::VARCHAR AS example, count(*) AS n {rows} GROUP BY 1"
    return tally(table.connection, aspect, column.name, text, cases)
