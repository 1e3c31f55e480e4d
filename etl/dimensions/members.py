"""A dimension's table while a load changes it."""

from collections.abc import Mapping, Sequence

from starlode.etl.rows import any_known, distinct, empty, lacking, named, typed, union
from starlode.etl.run import Run
from starlode.etl.state import DimensionState
from starlode.etl.summary import TableSummary
from starlode.etl.values import EARLIEST
from starlode.warehouse.quoting import identifier, identifiers, qualified
from starlode.warehouse.star.star import CURRENT, INFERRED_COLUMN, UNKNOWN_KEY, DimensionTable
from starlode.warehouse.store.manifest import DataFile, Table

PART_KEYS = 2**16

_NEVER = "TIMESTAMP '10000-01-01'"  # later than any row's time; Spark has no 'infinity'


class Members:
    """The rows of `dim_<name>`, without the unknown member.

    A version also has `_since`, the time of the row that began it (the first version is valid from the
    beginning of time), and `_id`, that row.
    """

    def __init__(self, run: Run, dimension: DimensionTable, types: Mapping[str, str]) -> None:
        self._run = run
        self.dimension = dimension
        self.key = list(dimension.business_key or dimension.columns)
        self.surrogate = identifier(dimension.key_column)
        self.columns = {dimension.key_column: "INTEGER", **types}
        self.columns |= {CURRENT + name: types[name] for name in dimension.tracked}
        if dimension.business_key:
            self.columns[INFERRED_COLUMN] = "BOOLEAN"
        if dimension.tracked:
            self.columns |= {"valid_from": "TIMESTAMP", "valid_to": "TIMESTAMP", "is_current": "BOOLEAN"}
            self.columns |= {"_since": "TIMESTAMP", "_id": "BIGINT"}
        before = run.before.dimensions.get(dimension.name, DimensionState())
        self.last_key = before.last_key
        self.extracts = before.extracts
        self.rows = empty(self.columns)
        self.is_new = True  # no key of an earlier load means anything, so the facts must be rebuilt
        self._reshaped = True
        self._altered_parts: set[int] = set()
        self.outdated: str | None = None  # (_key, _from): versions no longer in force at all later times
        self.summary = TableSummary(name=dimension.table)

    @property
    def altered(self) -> bool:
        return self._reshaped or bool(self._altered_parts)

    def for_join(self, rows: str) -> str:
        """Of `rows`, which are members, the columns by which a fact finds them."""
        validity = ["valid_from", "valid_to"] if self.dimension.tracked else []
        columns = identifiers([self.dimension.key_column, *self.key, *validity])
        return self._run.engine.local(f"SELECT {columns} FROM ({rows})")

    def finds(self, key: Mapping[str, str], alias: str, at: str) -> str:
        """The condition on which a row finds its member in `for_join`, named `alias`.

        `key` has the row's value for each key column, and `at` its time, which picks the version.
        """
        parts = [f"{sql} IS NOT DISTINCT FROM {qualified(alias, column)}" for column, sql in key.items()]
        if self.dimension.tracked:
            parts += [f"{at} >= {alias}.valid_from", f"{at} < coalesce({alias}.valid_to, {_NEVER})"]
        return " AND ".join(parts)

    def carry_over(self, rows: str, *, reshaped: bool) -> None:
        self.rows, self.is_new, self._reshaped = rows, False, reshaped

    def new_keys(self, order: str, wanted: str | None = None) -> str:
        """The SQL of fresh surrogate keys for the rows that `wanted` admits. They are taken by `put`."""
        numbers = f"row_number() OVER ({f'PARTITION BY {wanted} ' if wanted else ''}ORDER BY {order})"
        return f"CAST({self.last_key} + {numbers} AS INTEGER)"

    def put(self, rows: str, replacing: Sequence[str] = (), replaced: str | None = None) -> None:
        """Add `rows`, in place of those that equal one of them in the columns `replacing`.

        `replaced` has those, if any of their keys may not be among the new rows'.
        """
        kept = lacking(self.rows, rows, replacing) if replacing else self.rows
        keys = union(*(part and f"SELECT {self.surrogate} AS key FROM ({part})" for part in (rows, replaced)))
        for part, greatest in self._run.fetch(
            f"SELECT key // {PART_KEYS}, max(key) FROM ({keys}) GROUP BY ALL"
        ):
            self._altered_parts.add(part)
            self.last_key = max(self.last_key, greatest)
        self.rows = union(kept, rows)

    def infer(self, keys: str) -> None:
        """Give a member to each of `keys` that has none."""
        known = f"FROM ({self._run.engine.values(keys, self.key)}) WHERE {any_known(self.key)}"
        missing, count = self._run.temporary(distinct(lacking(known, self.rows, self.key), self.key))
        if not count:
            return
        values = {self.dimension.key_column: self.new_keys(identifiers(self.key))}
        if self.dimension.business_key:
            values[INFERRED_COLUMN] = "TRUE"
            self.summary.inferred += count
        else:
            self.summary.added += count
        if self.dimension.tracked:
            values |= {"valid_from": EARLIEST, "is_current": "TRUE", "_since": EARLIEST}
        self.put(self._run.keep(f"SELECT *, {named(values)} FROM {missing}"))

    def save(self) -> None:
        """Each file holds one range of surrogate keys, and is written again only if one of them changed."""
        run, name, column = self._run, self.dimension.table, self.dimension.key_column
        stored = None if self._reshaped else run.stored(name)
        files = {
            file.ranges.get(column, (0, 0))[0] // PART_KEYS: file for file in (stored.files if stored else ())
        }
        parts = sorted(self._altered_parts) if stored else range(self.last_key // PART_KEYS + 1)
        rows = union(f"SELECT {UNKNOWN_KEY} AS {self.surrogate}", self.rows)

        def write(part: int) -> DataFile:
            within = f"{self.surrogate} BETWEEN {part * PART_KEYS} AND {(part + 1) * PART_KEYS - 1}"
            select = f"SELECT {typed(self.columns)} FROM ({rows}) WHERE {within}"
            [file] = run.write(name, select, ranges=[column])
            return file

        files |= zip(parts, run.workers.map(write, parts), strict=True)
        held = tuple(files[part] for part in sorted(files) if files[part].rows)
        run.tables[name] = Table(columns=self.columns, files=held)
        run.dimensions[self.dimension.name] = DimensionState(last_key=self.last_key, extracts=self.extracts)
        self.summary.rows = run.tables[name].rows - 1
