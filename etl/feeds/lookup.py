"""Lookups: a source brings in the columns of another. No row is ever added or dropped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from starlode.etl.conflicts import find_conflicts, of_latest_load, sharing_a_key
from starlode.etl.feed import Brought, Feed, find_column
from starlode.etl.rows import matching, named, numbered, union, without_ids
from starlode.etl.run import Run
from starlode.etl.values import as_key, common_type
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.quoting import identifier, identifiers


@dataclass(frozen=True)
class Lookup:
    own: dict[str, str]  # the SQL of each matched column, by a working name
    theirs: dict[str, str]
    match: tuple[tuple[str, str], ...]  # own columns, each with the other source's
    brought: dict[str, str]  # its other columns, by the name that each gets here
    columns: dict[str, str]  # of the result


def split_match(text: str) -> tuple[str, str]:
    """`own = theirs`, or one name for both."""
    own, equals, theirs = text.partition("=")
    return (own.strip(), theirs.strip()) if equals else (text, text)


def plan_lookup(
    name: str, columns: Mapping[str, str], other: str, others: Mapping[str, str], match: Sequence[str]
) -> Lookup:
    if not match:
        raise UsageError("A lookup needs the columns to match.", hint=f"For example, {other}: {other}_id")
    own, theirs, pairs = [], [], []
    for text in match:
        texts = (text, text) if find_column(text, columns) else split_match(text)
        left, right = _column(name, texts[0], columns), _column(other, texts[1], others)
        kind = common_type([columns[left], others[right]])
        own.append(as_key(identifier(left), columns[left], kind))
        theirs.append(as_key(identifier(right), others[right], kind))
        pairs.append((left, right))
    result, brought = dict(columns), {}
    for column in (column for column in others if all(column != right for _, right in pairs)):
        free = column
        while find_column(free, result):
            free = f"{other}_{free}"
        result[free], brought[free] = others[column], column
    return Lookup(numbered("match", own), numbered("match", theirs), tuple(pairs), brought, result)


def look_up(run: Run, name: str, feed: Feed, other: str, others: Feed) -> Feed:
    """Of the other source's rows with one key, the one read last is matched."""
    lookup = plan_lookup(name, feed.columns, other, others.columns, run.model.sources[name].lookup[other])
    key = list(lookup.own)

    def keyed(rows: str) -> str:
        known = " AND ".join(f"{column} IS NOT NULL" for column in key)
        return f"FROM (SELECT *, {named(lookup.theirs)} FROM ({rows})) WHERE {known}"

    def own_keyed(rows: str) -> str:
        return f"SELECT *, {named(lookup.own)} FROM ({rows})"

    anew = feed.anew or others.anew
    changed = None if anew or not others.changed else keyed(union(others.added, others.removed))
    if anew or changed:
        candidates = others.flagged(keyed(others.rows))
        contest = matching(candidates, changed, key) if changed else candidates
        _check(run, name, other, lookup, contest)

    def join(rows: str, matches: str) -> str:
        matches = matches if rows == feed.rows else matching(matches, own_keyed(rows), key)
        latest = f"PARTITION BY {identifiers(key)} ORDER BY _load DESC, _id DESC"
        brought = "".join(f", b.{identifier(c)} AS {identifier(free)}" for free, c in lookup.brought.items())
        return (
            f"SELECT a.* EXCLUDE ({identifiers(key)}){brought} FROM ({own_keyed(rows)}) AS a "
            f"LEFT JOIN (FROM ({matches}) QUALIFY row_number() OVER ({latest}) = 1) AS b "
            f"ON {' AND '.join(f'a.{column} = b.{column}' for column in key)}"
        )

    added, removed = feed.added, feed.removed
    if changed:
        affected = matching(own_keyed(without_ids(feed.rows, added)), changed, key)
        if rows := run.keep_any(f"SELECT * EXCLUDE ({identifiers(key)}) FROM ({affected})"):
            added, removed = union(added, rows), union(removed, rows)
    now, before = keyed(others.rows), keyed(union(without_ids(others.rows, others.added), others.removed))
    return replace(
        feed,
        columns=lookup.columns,
        rows=join(feed.rows, now),
        added=added and join(added, now),
        removed=removed and join(removed, before),
        anew=anew,
        steps=(*feed.steps, lambda rows: join(rows, now)),
        looked_up=feed.looked_up
        | {free: Brought(other, c, lookup.match) for free, c in lookup.brought.items()},
    )


def _check(run: Run, name: str, other: str, lookup: Lookup, rows: str) -> None:
    key = list(lookup.own)
    if not (contest := sharing_a_key(run, rows, key)):
        return
    latest = of_latest_load(run, f"FROM ({contest}) WHERE _present", key)
    shown = {name: theirs for name, (_, theirs) in zip(key, lookup.match, strict=True)}
    if conflicts := find_conflicts(run, other, latest, shown, list(lookup.brought.values())):
        raise run.error(
            ("sources", name, "lookup", other),
            f"The lookup of {other} would repeat rows of {name}, since it has different rows for {conflicts}",
            f"Match on more columns, `drop` the column that differs from {other}, or choose one row for each "
            "key in a `sql` source.",
        )


def _column(source: str, text: str, columns: Mapping[str, str]) -> str:
    if (column := find_column(text, columns)) is None:
        hint = f"{suggest(text, columns)} Columns of different names are matched as `own = theirs`."
        raise UsageError(f"{source} has no column {text!r}.", hint=hint)
    return column
