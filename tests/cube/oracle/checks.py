"""Holding a warehouse's answers against the oracle's."""

import math

from tests.cube.oracle import questions as q
from tests.cube.oracle.levels import BALANCES, LABELLED, MEASURES


def check_answer(query, lines, result=None):
    """The same rows in the same order, with the same members, values and marks."""
    result = result or query.result()
    rows = [
        {"partial": False, "rolled_up": ""} | dict(zip(result.columns, row, strict=True))
        for row in result.rows()
    ]
    for number, (row, line) in enumerate(zip(rows, lines, strict=False), 1):
        is_same = row.keys() == line.shown.keys() and all(_is_same(row[k], line.shown[k]) for k in row)
        assert is_same, f"{query.command}\nrow {number} is {_told(row)}\nand should be {_told(line.shown)}"
    extra = rows[len(lines) :] or [line.shown for line in lines[len(rows) :]]
    assert not extra, f"{query.command}\n{len(rows)} rows should be {len(lines)}: {_told(extra[0])}"


def check_drill_through(query, question, line):
    """If the first measure is a sum or a count of rows, the rows behind a cell add up to it."""
    measure = question.measures[0]
    while (
        isinstance(measure, q.Filtered | q.ToDate | q.Rolling)
        or getattr(measure, "function", "") == "previous"
    ):
        measure = measure.inner
    is_sum = isinstance(measure, str) and MEASURES[measure][1] == "sum" and BALANCES.get(measure) != "average"
    if line.cell.left_out or not (is_sum or measure == "lines"):
        return False
    cell = [
        str(q.Among(level, (member[1] if level in LABELLED else member,)))
        for level, member in line.cell.members
        if level in line.shown
    ]
    result = query.drill_through(where=cell)
    rows = [dict(zip(result.columns, row, strict=True)) for row in result.rows()]
    column = "closing_on_date" if measure in BALANCES else measure
    total = sum((row[column] or 0) * row.get("weight", 1) for row in rows) if is_sum else len(rows)
    assert _is_same(total, line.shown["m0"] or 0), f"{query.command}\n{cell} has {total}: {_told(line.shown)}"
    return True


def _is_same(found, expected):
    if isinstance(found, str | bool) or isinstance(expected, str) or found is None or expected is None:
        return found == expected
    return found == expected or math.isclose(found, expected, rel_tol=1e-9, abs_tol=1e-9)


def _told(row):
    return ", ".join(
        f"{name}={float(one) if hasattr(one, 'as_integer_ratio') else one}" for name, one in row.items()
    )
