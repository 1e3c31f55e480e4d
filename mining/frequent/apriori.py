"""Apriori (Agrawal and Srikant, 1994) in DuckDB SQL, for baskets that do not fit in memory.

Each level joins the frequent itemsets of the one before into candidates, prunes those with an
infrequent subset, and counts the rest. `holds` pairs each frequent itemset with its baskets, so counting
a level is one join. DuckDB spills these tables to disk; only the itemsets come into memory.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from starlode.mining.frequent.log import Itemsets
from starlode.mining.frequent.request import Kind, Request
from starlode.mining.inputs.catalogue import Catalogue
from starlode.mining.inputs.codes import MISSING
from starlode.mining.inputs.items import ItemLines
from starlode.mining.inputs.lines import Query
from starlode.mining.kernels import Array
from starlode.mining.lists import Lists, code_type
from starlode.warehouse.progress import progress
from starlode.warehouse.quoting import identifiers, literal
from starlode.warehouse.text import counted

_CANDIDATES_A_RESULT = 10  # a level is not attempted with more candidates than this times the limit


@dataclass(frozen=True)
class StoredBaskets:
    """Baskets in the temporary table `basket_items` (basket, item) of a query's connection."""

    query: Query
    total: int
    catalogue: Catalogue
    notes: tuple[str, ...]

    @classmethod
    def of(cls, lines: ItemLines) -> "StoredBaskets":
        catalogue, query = lines.in_sql
        run, codes = query.connection.execute, lines.code_columns
        keys = identifiers(column for level in lines.groups for column in level.identity)
        known = " AND ".join(map(query.is_known, lines.groups)) or "TRUE"
        lacking = [f"NOT ({known})", *(f"{code} = {MISSING}" for code in codes)]
        [missing] = run(
            query.select(", ".join(f"count(*) FILTER ({test})" for test in lacking)).sql
        ).fetchall()
        number = f"dense_rank() OVER (ORDER BY {keys})" if keys else "row_number() OVER ()"
        numbered = query.select(f"{number} AS basket, {', '.join(codes)}", f"WHERE {known}")
        items = numbered.select(f"DISTINCT basket, unnest([{', '.join(codes)}]) AS item")
        run(f"CREATE OR REPLACE TEMP TABLE basket_items AS {items.sql}")
        [(total,)] = run("SELECT coalesce(max(basket), 0) FROM basket_items").fetchall()
        if catalogue.has_hierarchy:
            together = query.select(f"DISTINCT {', '.join(codes)}").fetch()
            catalogue = catalogue.with_ancestors([column.to_numpy() for column in together.columns])
        return cls(query, total, catalogue, lines.notes(missing))


class Round(NamedTuple):
    size: int
    candidates: int
    survivors: int

    def __str__(self) -> str:
        return f"Size {self.size}: {counted(self.candidates, 'candidate')}, {self.survivors:,} frequent."


@dataclass
class Apriori:
    """Answers one request, at any threshold."""

    baskets: StoredBaskets
    request: Request
    with_candidates: bool = False  # then the infrequent candidates are given too, level by level
    rounds: list[Round] = field(default_factory=list)  # of the last search that ended

    def fits(self, min_count: int, limit: int) -> bool:
        return self._search(min_count, limit)

    def find(self, min_count: int, limit: int, top: int | None = None) -> Itemsets | None:
        """The itemsets or the `top` ones, the most frequent first; None if the search passes `limit`."""
        if not self._search(min_count, limit):
            return None
        request = self.request
        wanted = [f"len(items) + {len(request.required)} BETWEEN {request.min_size} AND {request.max_size}"]
        if request.kind != Kind.FREQUENT:
            same_count = " AND larger.count = counted.count" * (request.kind == Kind.CLOSED)
            wanted += [f"NOT EXISTS (FROM ({_SUBSETS}) AS larger WHERE subset = counted.items{same_count})"]
        order = "len(items), items" if self.with_candidates else "count DESC, len(items), items"
        table = self.baskets.query.connection.sql(f"""
            SELECT list_sort(items || {literal(request.required.tolist())}) AS items, count FROM counted
            WHERE {" AND ".join(wanted)} ORDER BY {order} {f"LIMIT {top}" if top else ""}
        """).to_arrow_table()
        items = table["items"].cast(pa.large_list(pa.int32())).combine_chunks()
        values = np.asarray(items.values).astype(code_type(len(self.baskets.catalogue)))
        return Itemsets(Lists(np.array(items.offsets), values), np.array(table["count"]))

    def _search(self, min_count: int, limit: int) -> bool:
        """Fill the table `counted`, starting from the required items alone, unless it passes `limit`."""
        request, rounds = self.request, []
        self._start(min_count)
        # Whether an itemset is closed or maximal shows at the level after its own.
        last = request.max_size - len(request.required) + (request.kind != Kind.FREQUENT)
        with progress("Apriori, at size") as task:
            for size in range(1, last + 1):
                task.done = size
                candidates = self._propose(size, limit * _CANDIDATES_A_RESULT)
                if candidates is None:
                    return False
                if not candidates:
                    break
                survivors = self._count(size, min_count)
                rounds.append(Round(size + len(request.required), candidates, survivors))
                if self._number("SELECT count(*) FROM counted WHERE len(items) > 0") > limit:
                    return False
                if size < last:
                    self._advance()
        self.rounds = rounds
        return True

    def _start(self, min_count: int) -> None:
        catalogue, required = self.baskets.catalogue, self.request.required
        searched = self._share(item=np.flatnonzero(self.request.searched(catalogue)).astype(np.int32))
        self._create(
            "holds",
            f"""
            SELECT basket, 0::BIGINT AS itemset, {MISSING} AS item FROM basket_items GROUP BY basket
            HAVING count(*) FILTER (list_contains({literal(required.tolist())}, item)) = {len(required)}
        """,
        )
        self._create(
            "live_items",
            f"FROM basket_items SEMI JOIN {searched} USING (item) SEMI JOIN holds USING (basket)",
        )
        self._create(
            "counted",
            f"SELECT []::INTEGER[] AS items, count(*) AS count FROM holds HAVING count >= {min_count}",
        )
        self._create("frequent", "SELECT 0::BIGINT AS id, items FROM counted")
        lower, level = np.nonzero((catalogue.ancestors >= 0) & (self.request.kind == Kind.FREQUENT))
        pairs = self._share(one=lower, other=catalogue.ancestors[lower, level])
        self._create("related", f"SELECT least(one, other) AS low, greatest(one, other) AS high FROM {pairs}")

    def _propose(self, size: int, most: int) -> int | None:
        """Define the candidates (prefix, item, items) and count them, unless they could pass `most`."""
        if size == 1:
            joined = "SELECT DISTINCT id AS prefix, item, [item] AS items FROM frequent, live_items"
        else:
            pairs = "SELECT count(*) * (count(*) - 1) // 2 AS pairs FROM frequent GROUP BY prefix"
            # Pairs of items are counted as baskets show them, so only longer candidates take up room.
            stored = size > 2 or self.with_candidates
            if stored and self._number(f"SELECT coalesce(sum(pairs), 0) FROM ({pairs})") > most:
                return None
            joined = """
                SELECT one.id AS prefix, other.item, one.items || [other.item] AS items
                FROM frequent AS one
                JOIN frequent AS other ON one.prefix = other.prefix AND one.item < other.item
                ANTI JOIN related ON low = one.item AND high = other.item
            """
        pruned = f"FROM ({joined}) AS joined {' '.join(_subset_joins(size))}"
        if size == 2:
            self._sql(f"CREATE OR REPLACE TEMP VIEW pairs AS {pruned}")
        else:
            self._create("candidates", pruned)
        return self._number(f"SELECT count(*) FROM {_candidates(size)}")

    def _count(self, size: int, min_count: int) -> int:
        """Count the candidates, add them to `counted`, and tell how many are frequent."""
        allowed = "SEMI JOIN candidates USING (prefix, item)"
        if size == 2:
            allowed = "ANTI JOIN related ON low = last AND high = item"
        self._create(
            "tallies",
            f"""
            SELECT prefix, item, count(*) AS count FROM ({_EXTENDED}) {allowed}
            GROUP BY prefix, item {"" if self.with_candidates else f"HAVING count >= {min_count}"}
        """,
        )
        self._create(
            "survivors",
            f"""
            SELECT row_number() OVER () AS id, tallies.*, frequent.items || [tallies.item] AS items
            FROM tallies JOIN frequent ON frequent.id = tallies.prefix WHERE tallies.count >= {min_count}
        """,
        )
        kept = (
            f"{_candidates(size)} LEFT JOIN tallies USING (prefix, item)"
            if self.with_candidates
            else "survivors"
        )
        self._sql(f"INSERT INTO counted SELECT items, coalesce(count, 0) FROM {kept}")
        return self._number("SELECT count(*) FROM survivors")

    def _advance(self) -> None:
        self._create(
            "holds",
            f"SELECT basket, id AS itemset, item FROM ({_EXTENDED}) JOIN survivors USING (prefix, item)",
        )
        self._create("frequent", "FROM survivors")
        self._create("live_items", "FROM live_items WHERE item IN (SELECT item FROM survivors)")

    def _create(self, table: str, sql: str) -> None:
        self._sql(f"CREATE OR REPLACE TEMP TABLE {table} AS {sql}")

    def _share(self, **columns: Array) -> str:
        return self.baskets.query.share(pa.table(columns))

    def _number(self, sql: str) -> int:
        return int(self._sql(sql)[0][0])

    def _sql(self, sql: str) -> list[tuple[int]]:
        return self.baskets.query.connection.execute(sql).fetchall()


# Each frequent itemset in each basket, with each later item of that basket.
_EXTENDED = """
    SELECT holds.basket, holds.itemset AS prefix, holds.item AS last, live_items.item
    FROM holds JOIN live_items ON holds.basket = live_items.basket AND holds.item < live_items.item
"""
_SUBSETS = """
    SELECT unnest([list_filter(items, lambda other: other <> item) FOR item IN items]) AS subset, count
    FROM counted
"""


def _candidates(size: int) -> str:
    return "pairs" if size == 2 else "candidates"


def _subset_joins(size: int) -> Iterator[str]:
    """Checks that a candidate's subsets are frequent, but for the two that it was joined from."""
    for place in range(1, size - 1):
        subset = f"joined.items[:{place - 1}] || joined.items[{place + 1}:]"
        yield f"SEMI JOIN frequent AS subset_{place} ON subset_{place}.items = {subset}"
