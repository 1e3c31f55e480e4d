"""Type 2 history: the versions of the members that a load touches, worked out afresh.

Everything known about a member is an observation: at this time it had these tracked values. Each stored
version is one, and so is each row of a change log, or each extract. In order of time, a run of equal
observations is a version, so the order in which they arrived does not matter:

    stored     Paris since January (key 7), Rome since June (key 9)
    arrives    Oslo in March, Rome in May
    versions   Paris until March (7), Oslo until May (a new key), Rome since May (9)

A version keeps the key of the stored one that it contains. The first is valid from the beginning of time.
"""

import datetime as dt

from starlode.etl.dimensions.claims import Claims
from starlode.etl.dimensions.members import Members
from starlode.etl.feed import Feed
from starlode.etl.rows import distinct, equal, lacking, matching, named, union
from starlode.etl.run import Run
from starlode.etl.values import EARLIEST
from starlode.warehouse.quoting import identifier, identifiers, literal
from starlode.warehouse.star.star import CURRENT, INFERRED_COLUMN


def is_backdated(run: Run, members: Members, claims: Claims) -> bool:
    """Whether a row that is unchanged in its file may still be news.

    It is when this extract, or the one that the file held before, is not the latest.
    """
    if claims.effective or not members.extracts:
        return False
    return min(run.extract_time, members.extracts[-1]) < max(members.extracts)


def note_extract(run: Run, members: Members, claims: Claims, feed: Feed) -> None:
    """An extract that changes nothing still says that nothing had changed by its time."""
    is_extract = members.dimension.tracked and not claims.effective
    if is_extract and (feed.changed or run.options.as_of) and members.extracts[-1:] != (run.extract_time,):
        members.extracts = (*members.extracts, run.extract_time)


def update_versions(run: Run, members: Members, claims: Claims, feed: Feed, keys: str | None) -> None:
    key, tracked = claims.key, list(members.dimension.tracked)
    untracked = [column for column in claims.attributes if column not in tracked]
    gathered = claims.gather(keys)
    latest = claims.settle(gathered, key, claims.attributes)
    if members.is_new and not claims.effective:
        note_extract(run, members, claims, feed)
        _put_first_versions(run, members, latest)
        return
    latest = run.keep(latest)
    stored = None if members.is_new else run.keep_any(matching(members.rows, latest, key))
    if claims.effective:
        observed = claims.settle(gathered, [*key, "_since"], tracked)
    else:
        now = run.extract_time
        observed = f"SELECT {identifiers([*key, *tracked])}, _id, {literal(now)} AS _since FROM ({latest})"
        if stored and (following := min((time for time in members.extracts if time > now), default=None)):
            observed = union(observed, _as_seen_at(following, stored, [*key, *tracked]))
            known = f"FROM ({stored}) WHERE is_current AND NOT {INFERRED_COLUMN}"
            latest = union(lacking(latest, known, key), known)  # an old extract overwrites nothing
    note_extract(run, members, claims, feed)
    if stored:
        # A member without an `_id` has only been inferred, so nothing has been observed of it.
        earlier = f"SELECT {identifiers([*key, *tracked])}, _id, _since FROM ({stored}) WHERE _id IS NOT NULL"
        observed = union(observed, lacking(earlier, observed, [*key, "_since"]))
    versions = _with_keys(members, run.keep(_runs(observed, key, tracked)), stored)
    overwritten = "".join(f", b.{identifier(column)}" for column in untracked)
    rows = run.keep(
        f"SELECT a.*{overwritten}, FALSE AS {INFERRED_COLUMN} "
        f"FROM ({versions}) AS a JOIN ({latest}) AS b ON {equal(key)}"
    )
    _put(run, members, rows, stored)


def _as_seen_at(time: dt.datetime, stored: str, columns: list[str]) -> str:
    """What the next later extract showed. It began no version if it agreed with the one before it."""
    at = literal(time)
    return (
        f"SELECT {identifiers(columns)}, _id, {at} AS _since FROM ({stored}) "
        f"WHERE _id IS NOT NULL AND _since <= {at} AND coalesce({at} < valid_to, TRUE)"
    )


def _put_first_versions(run: Run, members: Members, latest: str) -> None:
    """The members of a first extract have one version each, which needs no search for runs."""
    keys = f"{members.new_keys(identifiers(members.key))} AS {members.surrogate}"
    table, members.summary.added = run.temporary(f"SELECT *, {keys} FROM ({latest})")
    values = {CURRENT + column: identifier(column) for column in members.dimension.tracked}
    values |= {INFERRED_COLUMN: "FALSE", "valid_from": EARLIEST, "valid_to": "CAST(NULL AS TIMESTAMP)"}
    values |= {"is_current": "TRUE", "_since": literal(run.extract_time)}
    if members.summary.added:
        members.put(f"SELECT *, {named(values)} FROM {table}")


def _runs(observed: str, key: list[str], tracked: list[str]) -> str:
    member = f"WINDOW member AS (PARTITION BY {identifiers(key)} ORDER BY _since)"
    names = [identifier(column) for column in tracked]
    differs = " OR ".join(f"{name} IS DISTINCT FROM lag({name}) OVER member" for name in names)
    starts = f"FROM ({observed}) {member} QUALIFY row_number() OVER member = 1 OR {differs}"
    to_the_end = "(member ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)"
    values = {
        "valid_from": f"CASE WHEN row_number() OVER member = 1 THEN {EARLIEST} ELSE _since END",
        "valid_to": "lead(_since) OVER member",
        "is_current": "lead(_since) OVER member IS NULL",
        **{CURRENT + column: f"last_value({identifier(column)}) OVER {to_the_end}" for column in tracked},
    }
    return f"SELECT *, {named(values)} FROM ({starts}) {member}"


def _with_keys(members: Members, runs: str, stored: str | None) -> str:
    key, surrogate = members.key, members.surrogate
    order = ", ".join(f"a.{identifier(column)}" for column in (*key, "_since"))
    if not stored:
        return f"SELECT *, {members.new_keys(order)} AS {surrogate} FROM ({runs}) AS a"
    inherited = (
        f"SELECT {order}, min(b.{surrogate}) AS {surrogate} FROM ({runs}) AS a JOIN ({stored}) AS b "
        f"ON {equal(key)} AND b._since >= a.valid_from AND coalesce(b._since < a.valid_to, TRUE) "
        f"WHERE b._id IS NULL OR b._since = a._since OR ({equal(members.dimension.tracked)}) GROUP BY ALL"
    )
    fresh = members.new_keys(order, f"b.{surrogate} IS NULL")
    return (
        f"SELECT a.*, coalesce(b.{surrogate}, {fresh}) AS {surrogate} FROM ({runs}) AS a "
        f"LEFT JOIN ({inherited}) AS b ON {equal([*key, '_since'])}"
    )


def _put(run: Run, members: Members, rows: str, stored: str | None) -> None:
    key, surrogate, summary = members.key, members.surrogate, members.summary
    new_members = run.count(distinct(lacking(rows, stored, key), key))
    summary.added = new_members
    summary.versions = run.count(f"FROM ({rows}) WHERE {surrogate} > {members.last_key}") - new_members
    if stored:
        members.outdated = run.keep_any(
            f"SELECT a.{surrogate} AS _key, CASE WHEN b.valid_from <= a.valid_from THEN b.valid_to "
            "ELSE a.valid_from END AS _from "
            f"FROM ({stored}) AS a LEFT JOIN ({rows}) AS b USING ({surrogate}) "
            f"WHERE b.{surrogate} IS NULL OR b.valid_from > a.valid_from "
            "OR b.valid_to < coalesce(a.valid_to, 'infinity')"
        )
        own = [members.dimension.key_column, INFERRED_COLUMN, *members.dimension.columns]
        summary.updated = run.count(distinct(lacking(stored, rows, own), key))
        times = [members.dimension.key_column, "_since", "valid_to"]
        if not (
            summary.added or summary.versions or summary.updated or run.count(lacking(stored, rows, times))
        ):
            return
    members.put(rows, replacing=key, replaced=stored)
