"""Which rows of its source a fact takes in, and which of its own it gives up."""

from dataclasses import dataclass

from starlode.etl.conflicts import find_conflicts, is_ascending, of_latest_load, sharing_a_key
from starlode.etl.feed import Feed
from starlode.etl.rows import distinct, equal, matching, named, numbered, union, with_ids, without_ids
from starlode.etl.run import Run
from starlode.warehouse.quoting import identifiers


@dataclass(frozen=True)
class Changes:
    """`outgoing` has a row for each `_id` that the fact gives up, if it holds it.

    `_successor` is the id of the incoming row that takes its place, if any, and `_alike` says that the two
    are the same in the source.
    """

    incoming: str | None
    outgoing: str | None = None
    repeated: int = 0  # new rows of the source that lose to another with their key


def find_changes(run: Run, name: str, feed: Feed, *, rebuild: bool) -> Changes:
    if run.model.facts[name].key:
        upsert = _Upsert(run, name, feed)
        return upsert.from_scratch() if rebuild else upsert.since_last_load()
    if rebuild:
        return Changes(feed.rows)
    return Changes(feed.added, feed.removed and _outgoing(feed.removed, feed.added))


def with_stale(run: Run, changes: Changes, feed: Feed, stale: str) -> Changes:
    """Also make again the fact rows with the ids `stale`, whose links may have changed."""
    if not (rows := run.keep_any(with_ids(feed.rows, without_ids(stale, changes.outgoing)))):
        return changes
    again = f"SELECT _id, _id AS _successor, TRUE AS _alike, TRUE AS _stale FROM ({rows})"
    return Changes(union(changes.incoming, rows), union(changes.outgoing, again), changes.repeated)


def _outgoing(removed: str, added: str | None) -> str:
    successor = f"CASE WHEN _id IN (SELECT _id FROM ({added})) THEN _id END" if added else "NULL::BIGINT"
    return f"SELECT _id, {successor} AS _successor, TRUE AS _alike, FALSE AS _stale FROM ({removed})"


class _Upsert:
    """Of the source's rows with one key, the fact holds the latest: by `latest_by`, then by load."""

    def __init__(self, run: Run, name: str, feed: Feed) -> None:
        self._run, self._name, self._feed = run, name, feed
        self._spec = spec = run.model.facts[name]
        self._key = numbered("key", map(feed.value, spec.key))
        self._latest = {"_latest": feed.value(spec.latest_by)} if spec.latest_by else {}
        self._order = "_latest DESC NULLS LAST, " if spec.latest_by else ""
        self._partition = f"PARTITION BY {identifiers(self._key)}"

    def from_scratch(self) -> Changes:
        rows, key = self._keyed(self._feed.rows), list(self._key)
        if is_ascending(self._run, rows, key) or not (contest := sharing_a_key(self._run, rows, key)):
            return Changes(self._not_deleted(self._feed.rows))
        self._check(contest)
        losers, count = self._run.temporary(f"SELECT _id FROM ({contest}) QUALIFY NOT {self._wins()}")
        return Changes(self._not_deleted(without_ids(self._feed.rows, f"FROM {losers}")), repeated=count)

    def since_last_load(self) -> Changes:
        run, feed, key = self._run, self._feed, list(self._key)
        if not feed.changed:
            return Changes(None)
        added, removed = (rows and self._keyed(rows) for rows in (feed.added, feed.removed))
        touched, keys = run.temporary(distinct(union(added, removed), key))
        table, count = run.temporary(matching(self._keyed(feed.rows), f"FROM {touched}", key))
        contest, offered = f"FROM {table}", run.count(added) if added else 0
        if not removed and count == keys == offered:
            return Changes(self._not_deleted(self._plain(contest)))  # every key is new
        self._check(contest)
        winners = run.keep(f"FROM ({contest}) QUALIFY {self._wins()}")
        incoming = self._not_deleted(winners)
        earlier = union(
            f"SELECT *, TRUE AS _kept FROM ({without_ids(contest, added)})",
            removed and f"SELECT *, FALSE AS _kept FROM ({removed})",
        )
        outgoing = (
            "SELECT a._id, b._id AS _successor, FALSE AS _stale, "
            f"a._id = b._id OR (a._kept AND {equal(feed.columns)}) AS _alike "
            f"FROM ({earlier}) AS a LEFT JOIN ({incoming}) AS b ON {equal(key)}"
        )
        repeated = run.count(without_ids(added, winners)) if added else 0
        return Changes(self._plain(incoming), run.keep_any(outgoing), repeated)

    def _keyed(self, rows: str) -> str:
        return f"SELECT *, {named(self._key | self._latest)} FROM ({rows})"

    def _plain(self, rows: str) -> str:
        return f"SELECT * EXCLUDE ({identifiers(self._key | self._latest)}) FROM ({rows})"

    def _wins(self) -> str:
        return f"row_number() OVER ({self._partition} ORDER BY {self._order}_load DESC, _id DESC) = 1"

    def _not_deleted(self, rows: str) -> str:
        condition = self._spec.delete_when
        return f"FROM ({rows}) WHERE ({self._feed.value(condition)}) IS NOT TRUE" if condition else rows

    def _check(self, contest: str) -> None:
        """Stop if different rows tie for a key."""
        run, spec = self._run, self._spec
        if spec.pick:
            return
        latest = of_latest_load(run, self._feed.flagged(contest), self._key, self._order)
        tied = f"FROM ({latest}) QUALIFY count(*) OVER ({self._partition}) > 1"
        key = dict(zip(self._key, spec.key, strict=True))
        if conflicts := find_conflicts(run, spec.source, tied, key, list(self._feed.columns)):
            rule = f"with the same {spec.latest_by}" if spec.latest_by else "in one load"
            fixes = "" if spec.latest_by else "`latest_by: COLUMN`, or "
            raise run.error(
                ("facts", self._name, "key"),
                f"The fact {self._name} has different rows {rule} for {conflicts}",
                f"If they are different facts, use a wider `key`. Otherwise say which wins: {fixes}"
                "`pick: last` for the one read last, with files in order of name.",
            )
