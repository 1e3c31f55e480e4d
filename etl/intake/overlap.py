"""Exports that overlap: without a key, the rows that two files share would count twice."""

from collections.abc import Mapping

from starlode.etl.feed import find_column
from starlode.etl.intake.readers import facts_fed
from starlode.etl.rows import union
from starlode.etl.run import Run
from starlode.etl.values import as_time, is_time
from starlode.warehouse.quoting import identifier, identifiers, literal
from starlode.warehouse.text import counted

_PAIRS_SHOWN = 3


def repeated_rows(run: Run, source: str, new: str, held: str, columns: Mapping[str, str]) -> str | None:
    """The ids of the `new` rows to skip because another file has them. Stops if the model has no rule."""
    rule, facts = run.model.sources[source].repeated_rows, facts_fed(run, source)
    is_keyed = run.model.sources[source].key or all(run.model.facts[name].key for name in facts)
    if (
        rule == "keep"
        or (rule is None and is_keyed)
        or len({r.series for r in run.sources[source].readings}) < 2
    ):
        return None
    names, date = identifiers(columns), _date_column(run, facts, columns)
    if date:  # the stored files' statistics spare those of other dates from being read
        day = identifier(date)
        [bounds] = run.fetch(f"SELECT min({day})::VARCHAR, max({day})::VARCHAR FROM ({new})")
        low, high = (f"CAST({literal(bound)} AS {columns[date]})" for bound in bounds)
        held = union(
            *(f"FROM ({held}) WHERE {day} {test}" for test in (f"BETWEEN {low} AND {high}", "IS NULL"))
        )
    rows = union(f"SELECT *, TRUE AS _new FROM ({new})", f"SELECT *, FALSE AS _new FROM ({held})")
    rows = run.with_series(source, rows)
    # A hash only narrows the search. The rows that remain are compared by value.
    for narrowing in ([f"hash({identifier(date)})"] if date else []) + [f"hash({names})"]:
        shared = run.keep_any(
            f"SELECT {narrowing} FROM ({rows}) GROUP BY ALL "
            "HAVING min(_series) <> max(_series) AND bool_or(_new)"
        )
        if not shared:
            return None
        rows = f"FROM ({rows}) WHERE {narrowing} IN ({shared})"
    numbered = (
        f"SELECT *, row_number() OVER (PARTITION BY _series, {names} ORDER BY _id) AS _nth FROM ({rows})"
    )
    repeated = run.keep_any(
        f"SELECT *, arg_min(_file, _id) OVER (PARTITION BY _nth, {names}) AS _first FROM ({numbered}) "
        "QUALIFY _new AND _first <> _file"
    )
    if repeated and rule is None:
        _stop_at_overlap(
            run, source, repeated, new, as_time(identifier(date), columns[date]) if date else None
        )
    return repeated if rule else None


def _date_column(run: Run, facts: list[str], columns: Mapping[str, str]) -> str | None:
    roles = ((name, run.star.facts[name].date_role) for name in facts)
    texts = (run.model.facts[name].dimensions[role].key[0] for name, role in roles if role)
    named = (find_column(text, columns) for text in texts)
    return next(filter(None, [*named, *(name for name, kind in columns.items() if is_time(kind))]), None)


def _stop_at_overlap(run: Run, source: str, repeated: str, new: str, time: str | None) -> None:
    day = f"CAST(CAST({time or 'NULL'} AS DATE) AS VARCHAR)"
    pairs = run.fetch(
        f"SELECT _file, _first, count(*), min({day}), max({day}) FROM ({repeated}) GROUP BY ALL ORDER BY ALL"
    )
    if not time and not any(run.star.facts[name].date_role for name in facts_fed(run, source)):
        # Rows without a date repeat by chance, so only a file that is mostly another's is taken for a copy.
        sizes = dict(run.fetch(f"SELECT _file, count(*) FROM ({new}) GROUP BY ALL"))
        pairs = [pair for pair in pairs if 2 * pair[2] > sizes[pair[0]]]
    if not pairs:
        return
    readings, lines = run.sources[source].readings, []
    for file, first, count, start, end in pairs[:_PAIRS_SHOWN]:
        days = "" if start is None else f", on {start}" if start == end else f", from {start} to {end}"
        lines.append(
            f"\n    {readings[file].name} repeats {counted(count, 'row')} of {readings[first].name}{days}"
        )
    more = f"\n    and {counted(len(pairs) - _PAIRS_SHOWN, 'more pair')}" if len(pairs) > _PAIRS_SHOWN else ""
    raise run.error(
        ("sources", source),
        f"Files of {source} overlap, so rows would count twice:{''.join(lines)}{more}",
        "Give the fact a `key`, or count such rows once with `repeated_rows: skip` on the source. "
        "If they are different events that look alike, say `repeated_rows: keep`.",
    )
