"""Exports that overlap: without a key, the rows that two files share would count twice."""

from collections.abc import Mapping
from typing import Any

from starlode.etl.intake.restatable import member_columns, restatable
from starlode.etl.intake.uses import facts_fed, replaces_rows
from starlode.etl.origins import columns_behind
from starlode.etl.reading.stacks import SHEET
from starlode.etl.rows import matching, named, numbered, union, without_ids
from starlode.etl.run import Run
from starlode.etl.values import is_number, is_time
from starlode.warehouse.quoting import identifier, identifiers, literal
from starlode.warehouse.text import counted

_PAIRS_SHOWN = 3
_CHANCE_ROWS = 2  # so many undated rows that agree only in their members say nothing
_TELLING_ROWS = 20  # undated values that more rows of a file share are a kind of event, and not one event
_KEEP = "If they are different events that look alike, say `repeated_rows: keep`."


def repeated_rows(run: Run, source: str, new: str, held: str, columns: Mapping[str, str]) -> str | None:
    """The ids of the `new` rows to skip because another file has them. Stops if the model has no rule."""
    rule = run.model.sources[source].repeated_rows
    if (
        rule == "keep"
        or (rule is None and replaces_rows(run, source))
        or len({r.series for r in run.sources[source].readings}) < 2
    ):
        return None
    date = _date_column(run, source, new, columns)
    if date:
        held = _on_days_of(run, held, new, date, columns[date])
    rows = union(f"SELECT *, TRUE AS _new FROM ({new})", f"SELECT *, FALSE AS _new FROM ({held})")
    rows = run.with_series(source, rows)
    day = _day(date, columns[date]) if date else None
    if day and not (rows := _shared(run, rows, [day]) or ""):
        return None
    repeated = _repeated(run, rows, list(columns))
    if repeated and rule is None:
        _stop_at_identical(run, source, rows, repeated, list(columns), day)
    if facts_fed(run, source):
        rows = without_ids(rows, rule and repeated)
        ignored = restatable(run, source, rows, columns, date)
        _stop_at_restated(run, source, rows, columns, date, ignored)
        if run.model.sources[source].has_sheet_pattern and SHEET in columns and date != SHEET:
            stamps = [name for name in ignored if not is_number(columns[name])]
            _stop_at_renamed_sheet(run, source, rows, columns, day, [SHEET, *stamps])
    return repeated if rule else None


def _day(date: str, kind: str) -> str:
    """A value that is no time, such as the label of a month, stands for itself."""
    return f"CAST({identifier(date)} AS DATE)" if is_time(kind) else identifier(date)


def _on_days_of(run: Run, held: str, new: str, date: str, kind: str) -> str:
    """The stored files' statistics spare those of other days from being read."""
    day = _day(date, kind)
    [bounds] = run.fetch(f"SELECT min({day})::VARCHAR, max({day})::VARCHAR FROM ({new})")
    low, high = (f"CAST({literal(bound)} AS {'DATE' if is_time(kind) else kind})" for bound in bounds)
    tests = (f"BETWEEN {low} AND {high}", "IS NULL")
    return union(*(f"FROM ({held}) WHERE {day} {test}" for test in tests))


def _shared(run: Run, rows: str, values: list[str], *, rare: bool = False) -> str | None:
    """The rows whose `values` may be those of a new row and of another file's. A hash only narrows them."""
    in_several = "GROUP BY ALL HAVING min(_series) <> max(_series) AND bool_or(_new)"
    in_several += f" AND count(*) <= {_TELLING_ROWS} * count(DISTINCT _series)" if rare else ""
    if run.engine.is_remote(rows):  # a cluster has no such hash
        keys = numbered("key", values)
        keyed = f"SELECT *, {named(keys)} FROM ({rows})"
        shared = run.keep_any(f"SELECT {identifiers(keys)} FROM ({keyed}) {in_several}")
        return shared and f"SELECT * EXCLUDE ({identifiers(keys)}) FROM ({matching(keyed, shared, keys)})"
    digest = f"hash({', '.join(values)})"
    hashes = run.keep_any(f"SELECT {digest} FROM ({rows}) {in_several}")
    return hashes and f"FROM ({rows}) WHERE {digest} IN ({hashes})"


def _repeated(run: Run, rows: str, columns: list[str], *, rare: bool = False) -> str | None:
    """The new rows that equal a row of an earlier file, `_first`, in `columns`. Each row matches once.

    With `rare`, values that many rows of a file share are left out.
    """
    names = identifiers(columns)
    if not (shared := _shared(run, rows, [*map(identifier, columns)], rare=rare)):
        return None
    ranked = (
        f"SELECT *, row_number() OVER (PARTITION BY _series, {names} ORDER BY _id) AS _nth FROM ({shared})"
    )
    return run.keep_any(
        f"SELECT *, arg_min(_file, _id) OVER (PARTITION BY _nth, {names}) AS _first FROM ({ranked}) "
        "QUALIFY _new AND _first <> _file"
    )


def _date_column(run: Run, source: str, new: str, columns: Mapping[str, str]) -> str | None:
    """That of a date role. Failing that, a time that varies within a file, as that of the export does not."""
    roles = ((run.model.facts[name], run.star.facts[name].date_role) for name in facts_fed(run, source))
    found = [columns_behind(run, f.source, f.dimensions[role].key, columns) for f, role in roles if role]
    if dates := [names[0] for names in found if len(names) == 1]:
        return dates[0]
    if not (times := [name for name, kind in columns.items() if is_time(kind)]):
        return None
    tests = ", ".join(f"min({name}) <> max({name})" for name in map(identifier, times))
    files = run.fetch(f"SELECT {tests} FROM ({new}) GROUP BY _file")
    return next((name for number, name in enumerate(times) if any(file[number] for file in files)), None)


def _pairs(repeated: str, day: str | None, *by: str) -> str:
    day = day or "NULL"
    return (
        f"SELECT {', '.join(['_file', '_first', *by])}, count(*) AS _rows, min({day})::VARCHAR AS _from, "
        f"max({day})::VARCHAR AS _at FROM ({repeated}) GROUP BY ALL"
    )


def _mostly_shared(run: Run, rows: str, repeated: str, day: str | None) -> str:
    """The pairs of files in which, on the days that both have, most rows of one are among `repeated`."""
    days = run.keep(f"SELECT _file, {day or 0} AS _at, count(*) AS _rows FROM ({rows}) GROUP BY ALL")
    return (
        f"SELECT p.* FROM ({_pairs(repeated, day)}) AS p JOIN ({days}) AS a ON a._file = p._file "
        f"JOIN ({days}) AS b ON b._file = p._first AND b._at = a._at GROUP BY p._file, p._first, 3, 4, 5 "
        "HAVING 2 * p._rows > least(sum(a._rows), sum(b._rows))"
    )


def _stop_at_identical(
    run: Run, source: str, rows: str, repeated: str, columns: list[str], day: str | None
) -> None:
    pairs = _pairs(repeated, day)
    is_dated = any(run.star.facts[name].date_role for name in facts_fed(run, source))
    if not (day or is_dated) and _repeat_by_chance(run, rows, columns):
        pairs = _mostly_shared(run, rows, repeated, None)
    if found := run.fetch(f"FROM ({pairs}) ORDER BY ALL"):
        raise run.error(
            ("sources", source),
            f"Files of {source} overlap, so rows would count twice:{_listed(run, source, found)}",
            "Give the fact a `key`, or count such rows once with `repeated_rows: skip` on the source. "
            + _KEEP,
        )


def _repeat_by_chance(run: Run, rows: str, columns: list[str]) -> bool:
    """Rows that do so between files also do within one."""
    alike = f"SELECT _file FROM ({rows}) GROUP BY _file, {identifiers(columns)} HAVING count(*) > 1"
    return bool(run.fetch(f"{alike} LIMIT 1"))


def _stop_at_restated(
    run: Run, source: str, rows: str, columns: Mapping[str, str], date: str | None, ignored: list[str]
) -> None:
    """Stop if, on the days that two files share, most rows of one are the other's but for `ignored`."""
    compared = [name for name in columns if name not in ignored]
    if not (ignored and compared and (alike := _repeated(run, rows, compared, rare=not date))):
        return
    day = _day(date, columns[date]) if date else None
    is_weak = not day and set(compared) <= member_columns(run, source, columns)
    enough = f"_rows > {_CHANCE_ROWS if is_weak else 0}"
    if pairs := run.fetch(f"FROM ({_mostly_shared(run, rows, alike, day)}) WHERE {enough} ORDER BY ALL"):
        raise _differing_only(run, source, ignored, pairs)


def _stop_at_renamed_sheet(
    run: Run, source: str, rows: str, columns: Mapping[str, str], day: str | None, ignored: list[str]
) -> None:
    """Stop if most rows of a sheet are another workbook's but for `ignored`.

    Amounts are compared, since a sheet's name may be all else that tells two shops apart.
    """
    compared = [name for name in columns if name not in ignored]
    if not (compared and (alike := _repeated(run, rows, compared))):
        return
    sizes = f"SELECT _file, {SHEET}, count(*) AS _rows_1 FROM ({rows}) GROUP BY ALL"
    if pairs := run.fetch(
        f"SELECT _file, _first, _rows, _from, _at FROM ({_pairs(alike, day, SHEET)}) "
        f"JOIN ({sizes}) USING (_file, {SHEET}) WHERE 2 * _rows > _rows_1 ORDER BY ALL"
    ):
        raise _differing_only(run, source, ignored, pairs)


def _differing_only(run: Run, source: str, ignored: list[str], pairs: list[tuple[Any, ...]]) -> Exception:
    return run.error(
        ("sources", source),
        f"Files of {source} have rows that differ only in {', '.join(ignored)}, so they may count twice:"
        + _listed(run, source, pairs),
        "Give the fact a `key`, so that the later row replaces the earlier. If a column describes the "
        f"export and not the row, `drop` it and say `repeated_rows: skip` on the source. {_KEEP}",
    )


def _listed(run: Run, source: str, pairs: list[tuple[Any, ...]]) -> str:
    readings, lines = run.sources[source].readings, []
    for file, first, count, start, end in pairs[:_PAIRS_SHOWN]:
        days = "" if start is None else f", on {start}" if start == end else f", from {start} to {end}"
        lines.append(
            f"\n    {readings[file].name} repeats {counted(count, 'row')} of {readings[first].name}{days}"
        )
    more = f"\n    and {counted(len(pairs) - _PAIRS_SHOWN, 'more pair')}" if len(pairs) > _PAIRS_SHOWN else ""
    return "".join(lines) + more
