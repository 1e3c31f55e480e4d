"""From rows of a fact's source to rows of the fact: each business key becomes a surrogate key."""

from collections.abc import Mapping

from starlode.etl.conflicts import shown
from starlode.etl.dimensions.members import Members
from starlode.etl.dimensions.shrunken import by_name
from starlode.etl.facts.bridge import Bridge
from starlode.etl.facts.dates import role_key, role_time, role_undated
from starlode.etl.feed import Feed
from starlode.etl.origins import role_texts
from starlode.etl.rows import any_known, named, numbered, with_ids
from starlode.etl.run import Run
from starlode.etl.values import LATEST, as_key, is_time
from starlode.warehouse.errors import DataError
from starlode.warehouse.star.star import UNKNOWN_KEY, FactTable, Link


class Linker:
    def __init__(
        self,
        run: Run,
        fact: FactTable,
        feed: Feed,
        members: Mapping[str, Members],
        bridges: Mapping[str, Bridge],
    ) -> None:
        self._run, self._fact, self._feed, self._members, self._bridges = run, fact, feed, members, bridges
        self._dates = run.date_links(fact)
        # Working names keep the source's columns, the fact's and the dimensions' from clashing.
        self._keys = {
            role: numbered(
                f"role_{number}", map(feed.value, role_texts(run.model, run.star, fact.name, link))
            )
            for number, (role, link) in enumerate(fact.links.items())
        }
        texts = {column: feed.value(text) for column, text in fact.attributes.items()}
        texts |= {column: f"({sql})" for column, sql in fact.inputs.items()}
        self._values = numbered("value", texts.values())
        self._names = dict(zip(self._values, texts, strict=True))
        keys = {name: sql for role in self._keys.values() for name, sql in role.items()}
        values = {"_id": "_id", **keys, **self._values}
        self._list, self._kinds = named(values), feed.types(run.connection, values)
        self.columns = {link.column: "INTEGER" for link in fact.links.values()}
        self.columns |= {column: self._kinds[name] for name, column in self._names.items()}
        self.columns["_id"] = "BIGINT"

    def unlinked(self, rows: str) -> str:
        """The fact's columns that need no dimension. A date key is NULL where the value is no date."""
        return f"SELECT {named(self._own_values())} FROM ({self._project(rows)}) AS f"

    def link(self, rows: str) -> str:
        """The fact's rows for `rows` of the source."""
        projected, keys, joins = self._project(rows), {}, ""
        for number, link in enumerate(self._fact.links.values()):
            alias = f"d{number}"
            if link.bridge:
                own = {name: self._kinds[name] for name in self._keys[link.role]}
                groups = self._bridges[link.role].groups(projected, own)
                joins += f" LEFT JOIN ({groups}) AS {alias} ON {alias}._id = f._id"
                keys[link.column] = f"coalesce({alias}._group, {UNKNOWN_KEY})"
            elif link not in self._dates:
                joins += self._join(link, projected, alias)
                surrogate = self._members[link.dimension].surrogate
                keys[link.column] = f"coalesce({alias}.{surrogate}, {UNKNOWN_KEY})"
        return f"SELECT {named(keys | self._own_values())} FROM ({projected}) AS f{joins}"

    def not_a_date(self, link: Link, id: int, count: int) -> DataError:
        run, fact = self._run, self._fact
        [sql] = self._keys[link.role].values()
        row = with_ids(self._feed.rows, f"SELECT {id} AS _id")
        found = run.engine.local(f"SELECT {sql} AS _value FROM ({row})")
        [(value,)] = run.fetch(f"SELECT CAST(_value AS VARCHAR) FROM ({found})")
        others = f", nor are {count - 1:,} more values" if count > 1 else ""
        return run.error(
            ("facts", fact.name, "dimensions", link.role),
            f"{shown(value)} in {run.where(run.model.facts[fact.name].source, id)} is not a date{others}.",
            "A date role takes dates, timestamps and YYYYMMDD numbers. Correct the value, or name the "
            "source's `date_format` or `nulls`. For a spreadsheet's day numbers, use "
            "`types: {COLUMN: date}`.",
        )

    def _project(self, rows: str) -> str:
        rows, times = f"SELECT {self._list} FROM ({rows})", dict[str, str]()
        for number, link in enumerate(self._dates, 1):
            [name] = self._keys[link.role]
            start = self._run.star.dimensions[link.dimension].fiscal_year_start
            time = {f"_time_{number}": role_time(name, self._kinds[name], link.grain, start)}
            if is_time(self._kinds[name]):
                times |= time
            else:
                rows = self._run.engine.extended(rows, [name], time)
        # A row without a date is linked to the versions in force now.
        first = times.get("_time_1", "_time_1") if self._dates else "NULL"
        return f"SELECT *, {named(times | {'_at': f'least({first}, {LATEST})'})} FROM ({rows})"

    def _own_values(self) -> dict[str, str]:
        values = {}
        for number, link in enumerate(self._dates, 1):
            [name] = self._keys[link.role]
            values[link.column] = role_key(f"f._time_{number}", role_undated(f"f.{name}", self._kinds[name]))
        return values | {column: f"f.{name}" for name, column in self._names.items()} | {"_id": "f._id"}

    def _join(self, link: Link, projected: str, alias: str) -> str:
        """Give a member to every key that lacks one, and return the join that finds each row's."""
        run, members = self._run, self._members[link.dimension]
        names = list(self._keys[link.role])
        key = members.key[-len(names) :]
        values = {
            column: as_key(f"f.{name}", self._kinds[name], members.columns[column])
            for column, name in zip(key, names, strict=True)
        }
        keys = f"SELECT {named(values)} FROM ({projected}) AS f"
        if whole := members.dimension.shrinks:
            place = ("facts", self._fact.name, "dimensions", link.role)
            known = f"FROM ({keys}) WHERE {any_known(key)}"
            rows = by_name(run, members, self._members[whole], known, key, place)
        else:
            members.infer(keys)
            rows = members.rows
        return f" LEFT JOIN ({members.for_join(rows)}) AS {alias} ON {members.finds(values, alias, 'f._at')}"
