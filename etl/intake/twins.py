"""A new file with the content of an older one: a second download, unless values have gone back to it.

Where rows have a key, a price may go from 11 to 12 and back, and the third export then equals the first.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from starlode.etl.feed import find_column
from starlode.etl.intake.copy import Copy
from starlode.etl.intake.readers import facts_fed, row_key
from starlode.etl.rows import equal, lacking, matching, without_ids
from starlode.etl.run import Run
from starlode.etl.state import KnownFile
from starlode.warehouse.quoting import identifiers, literals


@dataclass(frozen=True)
class Twin:
    """The file `name` has the content with this `digest`, which `original` has had."""

    name: str
    original: str
    holder: str  # the name under which the original's rows are known now
    digest: str


def replaces_rows(run: Run, source: str) -> bool:
    """Whether a row that is read again takes the place of the earlier one for all that read the source."""
    keys = (run.model.facts[name].key for name in facts_fed(run, source))
    return bool(run.model.sources[source].key) or all(keys)


def is_named_as_a_copy(name: str, original: str, others: Iterable[str]) -> bool:
    """As `sales (1).csv` or `Copy of sales.csv` is, unless `others` show that new exports are named so."""
    stem = re.escape(PurePosixPath(original).name.partition(".")[0])
    contains = re.compile(rf"(?<![^\W_]){stem}(?![^\W_])")

    def is_alike(path: str) -> bool:
        return bool(contains.search(PurePosixPath(path).name))

    return is_alike(name) and not any(is_alike(other) for other in others if other not in (name, original))


def guard_twins(run: Run, copy: Copy, twins: Iterable[Twin], first_new: int) -> None:
    """Stop if one of the skipped `twins` would change a row. `first_new` is this load's first reading."""
    state = run.sources[copy.source]
    own_key = [find_column(text, copy.columns) or text for text in run.model.sources[copy.source].key]
    key = own_key or row_key(run, copy.source, copy.columns)
    if not set(key) <= set(copy.columns):
        return  # reported with the model's other errors
    for twin in twins:
        original = state.files[twin.holder]
        own = [n for n, reading in enumerate(state.readings) if reading.series == original.series]
        later = [n for n, reading in enumerate(state.readings) if n > own[0]]
        later = [n for n in later if n < first_new or _may_precede(state.readings[n].name, twin, state.files)]
        if not later:
            continue
        held = f"FROM ({copy.log}) WHERE _file IN ({literals(own)})"
        if original.digest == twin.digest:  # otherwise any state of a row may be the twin's
            held = _latest(held, key) if key else without_ids(held, copy.departed)
        others = f"FROM ({copy.rows}) WHERE _file IN ({literals(later)})"
        if key:
            pairs = (
                f"FROM ({held}) AS a JOIN ({_latest(matching(others, held, key), key)}) AS b ON {equal(key)}"
            )
            changed = f"SELECT b._id {pairs} WHERE b._id > a._id AND NOT ({equal(copy.columns)})"
        else:  # the key is computed, so any other row may have it
            changed = lacking(others, held, copy.columns)
        [(id,)] = run.fetch(f"SELECT min(_id) FROM ({changed})")
        if id is not None:
            raise run.error(
                ("sources", copy.source),
                f"{twin.name} has the content that {twin.original} was loaded with, but later rows have "
                f"changed that, such as {run.where(copy.source, id)}.",
                "If it is a second download, delete it. If the values have gone back, say on the source "
                "`repeated_rows: keep`, which loads such files as new exports. `skip` always skips them.",
            )


def _latest(rows: str, key: list[str]) -> str:
    return f"FROM ({rows}) QUALIFY _id = max(_id) OVER (PARTITION BY {identifiers(key)})"


def _may_precede(name: str, twin: Twin, files: Mapping[str, KnownFile]) -> bool:
    """A load that only skips a file leaves no record, so the twin may have come long before this file."""
    return name < twin.name or files[name].stamp[1] <= files[twin.name].stamp[1]
