"""Keyed rows that come again after another file has changed them: old news, or values that have gone back.

A price may go from 11 to 12 and back. The third export then looks like a second download of the first or,
if it overwrites the first, like no change. The rows cannot show which it is, so `repeated_rows` has to.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from starlode.etl.feed import find_column
from starlode.etl.intake.copy import Copy
from starlode.etl.intake.uses import replaces_rows, row_key
from starlode.etl.rows import equal, lacking, matching, with_ids, without_ids
from starlode.etl.run import Run
from starlode.etl.state import KnownFile
from starlode.warehouse.quoting import identifiers, literals

_RULES = (
    "If the values have gone back, say `repeated_rows: keep` on the source. With `repeated_rows: skip`, a "
    "row that has been read before never counts again."
)


@dataclass(frozen=True)
class Twin:
    """The file `name` has the content with this `digest`, which `original` has had."""

    name: str
    original: str
    holder: str  # the name under which the original's rows are known now
    digest: str


def is_named_as_a_copy(name: str, original: str, others: Iterable[str]) -> bool:
    """As `sales (1).csv` or `Copy of sales.csv` is, unless `others` show that new exports are named so."""
    stem = re.escape(PurePosixPath(original).name.partition(".")[0])
    in_last_part = re.compile(rf"(?<![^\W_]){stem}(?![^\W_])[^/]*$").search
    rivals = (other for other in others if other not in (name, original))
    return bool(in_last_part(name)) and not any(map(in_last_part, rivals))


def guard_twins(run: Run, copy: Copy, twins: Iterable[Twin], first_new: int) -> None:
    """Stop if a skipped twin would change a row. `first_new` is the number of this load's first reading."""
    state, key = run.sources[copy.source], _key(run, copy)
    for twin in twins:
        original = state.files[twin.holder]
        first = next(n for n, reading in enumerate(state.readings) if reading.series == original.series)
        later = [
            n
            for n, reading in enumerate(state.readings)
            if n > first and (n < first_new or _may_precede(reading.name, twin, state.files))
        ]
        if not later:
            continue
        held = copy.of_series(copy.log, [original.series])
        if original.digest == twin.digest:  # otherwise any state of a row may be the twin's
            held = _latest(held, key) if key else without_ids(held, copy.left)
        others = f"FROM ({copy.rows}) WHERE _file IN ({literals(later)})"
        if key:
            changes = f"SELECT _other AS _id FROM ({_overruled(copy, key, held, others)})"
        elif run.count(held):  # the key is computed, so any other row may have it
            changes = lacking(others, held, copy.columns)
        else:  # a bare header changes nothing
            continue
        [(id,)] = run.fetch(f"SELECT min(_id) FROM ({changes})")
        if id is not None:
            raise run.error(
                ("sources", copy.source),
                f"{twin.name} has been written with the content that was loaded from {twin.original}, but "
                f"later rows have changed that, such as {run.where(copy.source, id)}.",
                f"If it is a second download, delete it. {_RULES}",
            )


def renew_overruled(run: Run, copy: Copy, reread: str, rewritten: Collection[int]) -> None:
    """See to the rows that are in a file of the `rewritten` series again, although another has changed them.

    Under `repeated_rows: keep` they leave the copy, so that those in `reread` count as new.
    """
    name, source = copy.source, run.model.sources[copy.source]
    series = {reading.series for reading in run.sources[name].readings}
    if source.repeated_rows == "skip" or len(series) < 2 or not replaces_rows(run, name):
        return
    if not (key := _key(run, copy)):
        return
    held = run.with_series(name, without_ids(copy.of_series(copy.log, rewritten), copy.left))
    overruled = _overruled(copy, key, held, run.with_series(name, copy.rows), "a._series <> b._series")
    if not (pairs := run.keep_any(overruled)):
        return
    if not (again := run.keep_any(matching(with_ids(held, pairs), reread, ["_series", *copy.columns]))):
        return
    if source.repeated_rows == "keep":
        copy.depart(again, "deleted" if source.on_change == "replace" else "kept")
        return
    [(id, other)] = run.fetch(f"FROM ({with_ids(pairs, again)}) ORDER BY _id LIMIT 1")
    raise run.error(
        ("sources", name),
        f"A file of {name} has been written anew, and again has rows that another has changed since: "
        f"{run.where(name, id)} by {run.where(name, other)}.",
        f"If they are out of date, take them out of the file. {_RULES}",
    )


def _key(run: Run, copy: Copy) -> list[str]:
    own = (find_column(text, copy.columns) for text in run.model.sources[copy.source].key)
    return [column for column in own if column] or row_key(run, copy.source, copy.columns)


def _overruled(copy: Copy, key: list[str], held: str, others: str, where: str = "TRUE") -> str:
    """The `_id` of each row `held` whose key's latest row among `others` differs, and that one's `_other`."""
    return (
        f"SELECT a._id, b._id AS _other FROM ({held}) AS a "
        f"JOIN ({_latest(matching(others, held, key), key)}) AS b ON {equal(key)} "
        f"WHERE {where} AND b._id > a._id AND NOT ({equal(copy.columns)})"
    )


def _latest(rows: str, key: list[str]) -> str:
    return f"FROM ({rows}) QUALIFY _id = max(_id) OVER (PARTITION BY {identifiers(key)})"


def _may_precede(name: str, twin: Twin, files: Mapping[str, KnownFile]) -> bool:
    """A load that only skips a file leaves no record, so the twin may have come long before this file."""
    return name < twin.name or files[name].stamp[1] <= files[twin.name].stamp[1]
