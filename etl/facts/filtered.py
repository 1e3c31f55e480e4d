"""A filter runs before a fact's key, so it can hide the row that should replace one of the fact's.

An order's `cancelled` row ends its `open` one, but its `refund` row leaves its `sale` alone. The rows cannot
show which is meant, so the load stops until the model does.

One test serves every kind of source. Find the stored rows that a later row with their key has outdated, and
derive the fact's source again without them. A key that is then missing rested on outdated rows alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from starlode.etl.conflicts import is_ascending, sharing_a_key, shown
from starlode.etl.facts.routes import Route, Tracer, Value, routes_to
from starlode.etl.feed import Feed, find_column
from starlode.etl.feeds.sql import over, plain
from starlode.etl.lineage import CELLS
from starlode.etl.rejects import Rejects
from starlode.etl.rows import (
    as_texts,
    distinct,
    lacking,
    matching,
    named,
    numbered,
    union,
    with_ids,
    without_ids,
)
from starlode.etl.run import Run
from starlode.etl.values import as_key, common_type, is_time
from starlode.warehouse.errors import DataError
from starlode.warehouse.quoting import identifiers, literal, qualified
from starlode.warehouse.text import counted

_ROW = f"_id - _id % {CELLS}"  # of the copy, also for a row unpivoted from it


def guard_filtered(
    run: Run, fact: str, feeds: Mapping[str, Feed], copies: Mapping[str, Feed], rejects: Rejects
) -> None:
    """Stop if the fact would hold a row although a filter has left out a later one with its key."""
    spec = run.model.facts[fact]
    routes = list(routes_to(run, spec.source)) if spec.key else []
    if any(route.filters for route in routes) and (
        run.changed("model") or any(feeds[name].changed for route in routes for name in route.sources)
    ):
        _Guard(run, fact, feeds, copies, rejects).check(routes)


@dataclass(frozen=True)
class _Entrant:
    """A stored source, with the values by which its rows compete for a key of the fact."""

    route: Route
    key: list[Value]
    latest: list[Value]


class _Guard:
    def __init__(
        self, run: Run, fact: str, feeds: Mapping[str, Feed], copies: Mapping[str, Feed], rejects: Rejects
    ) -> None:
        self._run, self._fact, self._feeds, self._copies, self._rejects = run, fact, feeds, copies, rejects
        self._spec = spec = run.model.facts[fact]
        self._feed = feeds[spec.source]
        self._key = numbered("key", map(self._feed.value, spec.key))
        self._has_lineage = run.sources[spec.source].origin in copies

    def check(self, routes: list[Route]) -> None:
        for entrants in self._contests(routes):
            if not (contest := self._rows_in_contest(entrants)):
                continue
            # Only `pick` says that the files of one load are in order, so without it both orders are tried.
            for tie in (
                ["_side DESC, _id DESC"] if self._spec.pick else ["_side DESC, _file DESC", "_side, _file"]
            ):
                outdated = self._outdated(entrants, contest, tie)
                if outdated and (stale := self._stale(contest, outdated)):
                    raise self._error(entrants, stale, outdated)

    def _contests(self, routes: list[Route]) -> list[list[_Entrant]]:
        """Sources compete with each other, as in a union, if the rows of each give the whole key."""
        contests: dict[object, dict[str, _Entrant]] = {}
        for route in routes:
            tracer = Tracer(self._run, self._feeds, route, self._copies[route.stored])
            if not (key := tracer.values(self._spec.key)):
                continue
            finer = self._finer(route, key) if route.merges or route.joined else []
            is_whole = all(tracer.parts(self._spec.key)) and not route.joined
            rivals = (len(key), *finer) if is_whole else (route.stored, *key, *finer)
            latest = tracer.values(filter(None, [self._spec.latest_by]))
            contests.setdefault(rivals, {}).setdefault(route.stored, _Entrant(route, key + finer, latest))
        return [
            list(entrants.values())
            for entrants in contests.values()
            if len(entrants) > 1 or not self._run.model.sources[next(iter(entrants))].key
        ]

    def _finer(self, route: Route, key: list[Value]) -> list[Value]:
        """Where one key may stand for many rows: the columns that tell those apart within a file.

        Times, and what is filtered on or aggregated, may as well differ between two states of one row.
        """
        copy = self._copies[route.stored]
        values = [
            (qualified("a", column), kind)
            for column, kind in copy.columns.items()
            if not (is_time(kind) or find_column(column, route.judged))
        ]
        if not (values := [value for value in values if value not in key]):
            return []
        varies = numbered("value", (f"min({sql}) <> max({sql})" for sql, _ in values))
        group = ", ".join(["_file", *(sql for sql, _ in key)])
        [found] = self._run.fetch(
            f"SELECT {', '.join(f'bool_or({name})' for name in varies)} "
            f"FROM (SELECT {named(varies)} FROM ({copy.rows}) AS a GROUP BY {group})"
        )
        return [value for value, does_vary in zip(values, found, strict=True) if does_vary]

    def _rows_in_contest(self, entrants: list[_Entrant]) -> str | None:
        """The stored rows that share a key. `_side` numbers the entrant that each is from."""
        run, key = self._run, _key_of(entrants)
        kinds = [
            common_type(kind for _, kind in part) for part in zip(*(e.key for e in entrants), strict=True)
        ]

        def entered(side: int, rows: str) -> str:
            entrant = entrants[side]
            values = numbered("key", (as_key(*v, kind) for v, kind in zip(entrant.key, kinds, strict=True)))
            values |= numbered("latest", (sql for sql, _ in entrant.latest))
            return f"SELECT {named(values)}, _id, _file, _load, {side} AS _side FROM ({rows}) AS a"

        rows = union(*(entered(side, self._accepted(e.route)) for side, e in enumerate(entrants)))
        if self._has_lineage and not (self._feed.anew or run.changed("model", "facts", self._fact)):
            copy = self._copies[entrants[0].route.stored]
            changes = (self._feed.added, self._feed.removed, copy.added)
            ids = union(*(part and f"SELECT {_ROW} AS _id FROM ({part})" for part in changes))
            if not (touched := union(ids and with_ids(copy.rows, ids), copy.removed)):
                return None
            rows = matching(rows, run.keep(distinct(entered(0, touched), key)), key)
        elif len(entrants) == 1 and is_ascending(run, rows, key):
            return None
        return sharing_a_key(run, rows, key)

    def _accepted(self, route: Route) -> str:
        """The rows of the copy, without those that have been rejected, which outdate nothing."""
        names = [name for name in route.sources if self._run.sources[name].origin == route.stored]
        ids = union(*(self._rejects.ids(name, stage) for name in names for stage in ("cleaning", "checks")))
        return without_ids(self._copies[route.stored].rows, ids and f"SELECT {_ROW} AS _id FROM ({ids})")

    def _outdated(self, entrants: list[_Entrant], contest: str, tie: str) -> str | None:
        """The `_id` and `_source_1` of each row that is not its key's latest, and that one as `_other`."""
        key = identifiers(_key_of(entrants))
        latest = numbered("latest", (sql for sql, _ in max((e.latest for e in entrants), key=len)))
        order = ", ".join([*(f"{name} DESC NULLS LAST" for name in latest), "_load DESC", tie])
        newest = f"OVER (PARTITION BY {key} ORDER BY {order})"
        sources = [entrant.route.stored for entrant in entrants]
        # The rows that a source's own key has left standing are different things.
        keyed = [-1, *(side for side, name in enumerate(sources) if self._run.model.sources[name].key)]
        return self._run.keep_any(
            f"SELECT _id, {literal(sources)}[_side + 1] AS _source_1, first_value(_id) {newest} AS _other "
            f"FROM ({contest}) QUALIFY rank() {newest} > 1 "
            f"AND NOT (_side = first_value(_side) {newest} AND list_contains({literal(keyed)}, _side))"
        )

    def _stale(self, contest: str, outdated: str) -> str | None:
        """The rows that the fact would hold, and whose keys it would lack without the `outdated` ones."""
        spec, feed, rows = self._spec, self._feed, self._feed.rows
        if self._has_lineage:  # then the rows of other keys have no bearing
            copy = self._copies[self._run.sources[spec.source].origin]
            rows = f"FROM ({rows}) WHERE {_ROW} IN (SELECT _id FROM ({contest}))"
            current = feed.derive(without_ids(with_ids(copy.rows, contest), outdated))
        else:
            current = self._without(spec.source, outdated)
        values = self._key | {
            "_latest": feed.value(spec.latest_by) if spec.latest_by else "0",
            "_fate": f"({feed.value(spec.delete_when)}) IS TRUE" if spec.delete_when else "FALSE",
        }
        lost = lacking(
            f"SELECT {named(values)}, _id, _load FROM ({rows})",
            f"SELECT {named(self._key)} FROM ({current})",
            self._key,
        )
        wins = f"PARTITION BY {identifiers(self._key)} ORDER BY _latest DESC NULLS LAST, _load DESC, _id DESC"
        return self._run.keep_any(f"FROM ({lost}) QUALIFY row_number() OVER ({wins}) = 1 AND NOT _fate")

    def _without(self, source: str, outdated: str) -> str:
        """The rows that `source` would have if the `outdated` ones had never been read."""
        origin = self._run.sources[source].origin
        if query := self._run.sources[origin].query:
            inputs = {name: plain(self._feeds[name], self._without(name, outdated)) for name in query.inputs}
            numbered_rows = f"SELECT *, row_number() OVER () AS _row FROM ({over(query.sql, inputs)})"
            rows = f"SELECT *, -_row * {CELLS} AS _id, 0 AS _file, 0 AS _load FROM ({numbered_rows})"
        else:
            ids = f"SELECT _id FROM ({outdated}) WHERE _source_1 = {literal(origin)}"
            rows = without_ids(self._copies[origin].rows, ids)
        return self._feeds[source].derive(rows)

    def _error(self, entrants: list[_Entrant], stale: str, outdated: str) -> DataError:
        run, sources = self._run, [entrant.route.stored for entrant in entrants]
        first = run.engine.local(f"FROM ({stale}) ORDER BY {identifiers(self._key)} LIMIT 1")
        [(id, *values)] = run.fetch(f"SELECT {_ROW}, {as_texts(self._key)} FROM ({first})")
        count = run.count(stale)
        key = ", ".join(f"{text} {shown(value)}" for text, value in zip(self._spec.key, values, strict=True))
        rows = f"its latest row in {' or '.join(sources)} is left out"
        for (other,) in (
            run.fetch(f"SELECT _other FROM ({outdated}) WHERE _id = {id}") if self._has_lineage else ()
        ):
            rows = f"{run.where(sources[0], other)} is left out, and {run.where(sources[0], id)} is not"
        replacing = "move the filter to the fact's `delete_when`"
        if len(sources) == 1:
            replacing = f"put the `key` on the source {sources[0]} too, or {replacing}"
        different = "add the column that tells them apart to the fact's `key`"
        if any(entrant.route.merges for entrant in entrants):
            different = "remove the fact's `key`, which a query that groups rows does not need"
        return run.error(
            ("facts", self._fact, "key"),
            f"A filter leaves out the latest row of {counted(count, 'key')} of {self._fact}, so an earlier "
            f"one would still count:\n    {key}: {rows}",
            f"If the later row replaces the earlier, {replacing}. If they are different things, {different}.",
        )


def _key_of(entrants: list[_Entrant]) -> list[str]:
    return list(numbered("key", (sql for sql, _ in entrants[0].key)))
