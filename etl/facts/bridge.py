"""Many-to-many roles. Fact rows with the same members and weights share one group of the bridge."""

from collections.abc import Mapping

from starlode.etl.conflicts import find_conflicts, of_latest_load
from starlode.etl.dimensions.members import Members
from starlode.etl.feed import Feed
from starlode.etl.lineage import LINEAGE
from starlode.etl.rows import any_known, named, numbered, typed, union
from starlode.etl.run import Run
from starlode.etl.values import as_key, common_type
from starlode.warehouse.quoting import identifier
from starlode.warehouse.star.star import UNKNOWN_KEY, WEIGHT_COLUMN, FactTable, Link


class Bridge:
    def __init__(
        self, run: Run, fact: FactTable, link: Link, feeds: Mapping[str, Feed], members: Members
    ) -> None:
        self._role = run.model.facts[fact.name].dimensions[link.role]
        assert self._role.bridge and link.bridge
        self._run, self._link, self._members, self._spec = run, link, members, self._role.bridge
        self._place = ("facts", fact.name, "dimensions", link.role, "bridge")
        self._table, self._group = link.bridge, identifier(link.column)
        self.feed = feed = feeds[self._spec.source]
        self._match = numbered("match", map(feed.value, self._spec.match or self._role.key))
        self._key = numbered("key", map(feed.value, self._spec.key))
        weight = feed.value(self._spec.weight) if self._spec.weight else "1"
        values = self._match | self._key | {WEIGHT_COLUMN: weight} | {name: name for name in LINEAGE}
        self._list, self._kinds = named(values), feed.types(run.connection, values)
        self._columns = {link.column: "INTEGER", members.dimension.key_column: "INTEGER"}
        if link.weighted:
            self._columns[WEIGHT_COLUMN] = self._kinds[WEIGHT_COLUMN]
        self._stored = run.stored(self._table)
        self._new: str | None = None

    @property
    def is_new(self) -> bool:
        """Whether the stored groups are of no use, so that the fact must be rebuilt."""
        return self.feed.anew or not self._stored or self._stored.columns != self._columns

    def forget(self) -> None:
        self._stored = None

    def relinked(self, fact_feed: Feed) -> str | None:
        """The ids of the source rows whose links this load has changed."""
        if not (changed := union(self.feed.added, self.feed.removed)):
            return None
        own = numbered("own", map(fact_feed.value, self._role.key))
        rows = f"SELECT _id, {named(own)} FROM ({fact_feed.rows})"
        kinds = fact_feed.types(self._run.connection, own)
        links = f"SELECT {self._list} FROM ({changed})"
        return f"SELECT f._id FROM ({rows}) AS f SEMI JOIN ({links}) AS l ON {self._matches(kinds)}"

    def outdated(self, versions: str) -> str:
        """(_key, _from) for the groups that hold any of `versions`, which has the same columns."""
        return (
            f"SELECT {self._group} AS _key, min(_from) AS _from FROM ({self._held()}) "
            f"JOIN ({versions}) ON _key = {self._members.surrogate} GROUP BY ALL"
        )

    def groups(self, rows: str, key: Mapping[str, str]) -> str:
        """(_id, _group) for those of `rows` that have links. `key` has their role's columns, with types."""
        run, members = self._run, self._members
        links = self.feed.flagged(f"SELECT {self._list} FROM ({self.feed.rows})")
        values = {
            column: as_key(f"l.{name}", self._kinds[name], members.columns[column])
            for column, name in zip(members.key, self._key, strict=True)
        }
        joined = (
            f"SELECT l.*, f._id AS _fact, f._at FROM ({rows}) AS f JOIN (FROM ({links}) "
            f"WHERE {any_known(list(self._key))}) AS l ON {self._matches(key)}"
        )
        if self._spec.weight:
            joined = of_latest_load(run, joined, ["_fact", *self._key], "_present DESC, ")
        found = run.keep(joined)
        self._check_weights(found)
        members.infer(f"SELECT {named(values)} FROM ({found}) AS l")
        resolved = (
            f"SELECT DISTINCT _fact, d.{members.surrogate}, l.{WEIGHT_COLUMN} FROM ({found}) AS l "
            f"JOIN ({members.for_join(members.rows)}) AS d ON {members.finds(values, 'd', 'l._at')}"
        )
        sets = run.keep(f"SELECT _fact AS _id, {self._set()} AS _set FROM ({resolved}) GROUP BY ALL")
        known = f"SELECT {self._group} AS _group, {self._set()} AS _set FROM ({self._held()}) GROUP BY ALL"
        number = f"(SELECT max(_group) FROM ({known})) + row_number() OVER (ORDER BY _set)"
        self._new = run.keep_any(
            f"SELECT CAST({number} AS INTEGER) AS _group, _set "
            f"FROM (SELECT _set FROM ({run.engine.values(sets, ['_set'])}) EXCEPT SELECT _set FROM ({known}))"
        )
        groups = run.engine.local(union(known, self._new))
        return f"SELECT _id, _group FROM ({sets}) JOIN ({groups}) USING (_set)"

    def save(self) -> None:
        if self._stored and not self._new:
            self._run.tables[self._table] = self._stored
            return
        new = self._new and (
            f"SELECT _group AS {self._group}, link.member AS {self._members.surrogate}, "
            f"link.share AS {WEIGHT_COLUMN} FROM (SELECT _group, unnest(_set) AS link FROM ({self._new}))"
        )
        rows = union(self._held(), new)
        self._run.replace(self._table, f"SELECT {typed(self._columns)} FROM ({rows}) ORDER BY ALL")

    def _held(self) -> str:
        """The bridge's rows so far, each with a weight."""
        if self._stored:
            weight = "" if self._link.weighted else f", 1 AS {WEIGHT_COLUMN}"
            return f"SELECT *{weight} FROM ({self._run.draft.select(self._stored)})"
        return (
            f"SELECT {UNKNOWN_KEY} AS {self._group}, {UNKNOWN_KEY} AS {self._members.surrogate}, "
            f"CAST(1 AS {self._kinds[WEIGHT_COLUMN]}) AS {WEIGHT_COLUMN}"
        )

    def _set(self) -> str:
        return f"list_sort(list({{member: {self._members.surrogate}, share: {WEIGHT_COLUMN}}}))"

    def _matches(self, key: Mapping[str, str]) -> str:
        parts = []
        for (own, kind), theirs in zip(key.items(), self._match, strict=True):
            common = common_type([kind, self._kinds[theirs]])
            parts.append(
                f"{as_key(f'f.{own}', kind, common)} = {as_key(f'l.{theirs}', self._kinds[theirs], common)}"
            )
        return " AND ".join(parts)

    def _check_weights(self, found: str) -> None:
        run, spec = self._run, self._spec
        if not spec.weight:
            return
        [(id,)] = run.fetch(f"SELECT min(_id) FROM ({found}) WHERE {WEIGHT_COLUMN} IS NULL")
        if id is not None:
            message = f"The weight is empty in {run.where(spec.source, id)}."
            hint = f"Give it one, as in coalesce({spec.weight}, 1)."
            raise run.error((*self._place, "weight"), message, hint)
        key = dict(zip([*self._match, *self._key], [*(spec.match or self._role.key), *spec.key], strict=True))
        if conflicts := find_conflicts(run, spec.source, found, key, [WEIGHT_COLUMN]):
            hint = "Keep one row for each link, or add the weights up in a `sql` source."
            raise run.error(self._place, f"The bridge has different weights for {conflicts}", hint)
