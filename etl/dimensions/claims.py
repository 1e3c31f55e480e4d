"""From the rows of a dimension's source to one value of each attribute for each key.

A claim is one combination of a key and values that some rows make. Claims are few even where the source
is a large fact's, so all the choosing is done on them.
"""

from collections.abc import Mapping, Sequence

from starlode.etl.conflicts import find_conflicts, is_ascending, of_latest_load, sharing_a_key
from starlode.etl.feed import Feed
from starlode.etl.intake.uses import feeds_a_fact
from starlode.etl.rows import any_known, lacking, matching, named, union
from starlode.etl.run import Run
from starlode.etl.values import EARLIEST, as_key, as_time, is_undated
from starlode.warehouse.model.dimensions import Dimension, DimensionAttribute
from starlode.warehouse.quoting import identifier, identifiers
from starlode.warehouse.star.star import DimensionTable


class Claims:
    def __init__(self, run: Run, dimension: DimensionTable, feed: Feed, types: Mapping[str, str]) -> None:
        self._run, self._dimension, self._feed = run, dimension, feed
        self._spec = spec = run.model.dimensions[dimension.name]
        self._source = spec.source or ""
        self.key = list(dimension.business_key or dimension.columns)
        self.attributes = [column for column in dimension.columns if column not in self.key]
        self._rules = {name: rule for name in self.attributes if (rule := _rule(spec, name))}
        self._latest_by = {
            name: f"_by_{number}" for number, (name, rule) in enumerate(self._rules.items()) if rule.latest_by
        }
        values = {column: feed.value(text) for column, text in dimension.columns.items()}
        self.effective = spec.history.effective if spec.history else None
        probe = values | ({"_since": feed.value(self.effective)} if self.effective else {})
        kinds = feed.types(run.connection, probe)
        self._values = {column: as_key(sql, kinds[column], types[column]) for column, sql in values.items()}
        if self.effective:
            since, kind = probe["_since"], kinds["_since"]
            self._values["_since"] = (
                f"CASE WHEN {is_undated(since, kind)} THEN {EARLIEST} ELSE {as_time(since, kind)} END"
            )

    @property
    def counts_votes(self) -> bool:
        return any(rule.pick == "most_common" for rule in self._rules.values())

    def project(self, rows: str) -> str:
        """Rows of the source in the dimension's terms, leaving out those without a key."""
        orders = {
            by: self._feed.value(self._rules[name].latest_by or "") for name, by in self._latest_by.items()
        }
        values = f"SELECT {named(self._values | orders)}, _id, _file, _load FROM ({rows})"
        return f"FROM ({values}) WHERE {any_known(self.key)}"

    def gather(self, keys: str | None) -> tuple[str, str | None]:
        """The claims on `keys`, or on all: those that are alone under their key, and the others."""
        rows = self.project(self._feed.rows)
        if not (keys or self.effective) and is_ascending(self._run, rows, self.key):
            return rows, None
        rows = self._feed.flagged(matching(rows, keys, self.key) if keys else rows)
        latest = "".join(f", max({by}) AS {by}" for by in self._latest_by.values())
        grouped = (
            f"SELECT {identifiers(self._values)}, _present, count(*) AS _votes, max(_id) AS _id, "
            f"max(_load) AS _load, bool_or(_again) AS _again{latest} FROM ({rows}) GROUP BY ALL"
        )
        claims = self._run.keep(self._run.engine.local(grouped))
        if self.effective:
            self._check_times(claims)
        contested = sharing_a_key(self._run, claims, self.key)
        if contested:
            self._check_agreement(contested)
        return lacking(claims, contested, self.key), contested

    def settle(self, claims: tuple[str, str | None], group: Sequence[str], columns: Sequence[str]) -> str:
        """One row for each `group`, with the winning value of each of `columns`."""
        alone, contested = claims
        sure = f"SELECT {identifiers([*group, *columns])}, _id FROM ({alone})"
        if not contested:
            return sure
        order = f"({'_since, ' if self.effective else ''}_present, _load, _id)"
        choices, tallies = {}, {}
        for number, column in enumerate(columns):
            name, rule = identifier(column), self._rules.get(column)
            if rule and rule.pick == "most_common":
                alike = f"OVER (PARTITION BY {identifiers([*group, column])})"
                votes = f"_votes_{number}"
                tallies[votes] = f"(-sum(_votes * _present::INTEGER) {alike}, -sum(_votes) {alike})"
                choices[column] = f"arg_min({name}, ({votes}, {name}))"
            elif rule and rule.latest_by:
                by = self._latest_by[column]
                choices[column] = f"arg_max({name}, ({by} IS NOT NULL, {by}, _present, {name}))"
            else:
                choices[column] = f"arg_max_null({name}, {order})"
        choices["_id"] = f"arg_max(_id, {order})"
        tallied = f"SELECT *, {named(tallies)} FROM ({contested})" if tallies else contested
        return union(sure, f"SELECT {identifiers(group)}, {named(choices)} FROM ({tallied}) GROUP BY ALL")

    def _check_times(self, claims: str) -> None:
        [(id,)] = self._run.fetch(f"SELECT min(_id) FROM ({claims}) WHERE _since IS NULL")
        if id is not None:
            raise self._run.error(
                ("dimensions", self._dimension.name, "history", "effective"),
                f"{self.effective} is not a date or a time in {self._run.where(self._source, id)}.",
                "Correct the value, or name the source's `date_format`.",
            )

    def _check_agreement(self, contested: str) -> None:
        """Stop where the model does not say which value wins, and no load has overwritten the other.

        Rows of a fact are events, so a later one does not overwrite an earlier: they all have to agree.
        """
        run, name = self._run, self._dimension.name
        key = {column: column for column in self.key} | ({"_since": self.effective} if self.effective else {})
        rows = f"FROM ({contested}) WHERE _present"
        if self._spec.history or not feeds_a_fact(run, self._source):
            rows = of_latest_load(run, rows, key)
        open_columns = [column for column in self.attributes if column not in self._rules]
        if conflicts := find_conflicts(run, self._source, rows, key, open_columns):
            raise run.error(
                ("dimensions", name),
                f"The dimension {name} has conflicting values for {conflicts}",
                "Say which wins, on the dimension or on one attribute: `pick: most_common`, `pick: last` or "
                "`latest_by: COLUMN`. If they are different members, use a wider `key`.",
            )


def _rule(spec: Dimension, column: str) -> Dimension | DimensionAttribute | None:
    """What says which of a column's values wins: its own entry, or else the dimension's."""
    return next((r for r in (spec.attributes.get(column), spec) if r and (r.pick or r.latest_by)), None)
