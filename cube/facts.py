"""The rows of one fact, as drill-through shows them and the miners read them."""

from collections.abc import Sequence
from dataclasses import dataclass

from starlode.cube.bound import BoundQuery, Leaf
from starlode.cube.catalog import Catalog
from starlode.cube.levels import Key
from starlode.cube.plan import Cells
from starlode.cube.rendering.branches import Reading
from starlode.cube.rendering.groups import column
from starlode.cube.rendering.render import render_picks
from starlode.cube.rendering.statement import Statement, select
from starlode.cube.route import row_filters
from starlode.cube.split import Splitter
from starlode.warehouse.quoting import identifier

WEIGHT = "_weight"  # no column of a user starts with an underscore


@dataclass(frozen=True)
class FactRows:
    sql: str
    tables: frozenset[str]
    weighted: bool  # whether it ends in the column WEIGHT, by which a row's sums count


def select_rows(
    catalog: Catalog,
    query: BoundQuery,
    fact: str,
    keys: Sequence[Key],
    *,
    columns: Sequence[str] = (),
    values: dict[str, Leaf] | None = None,
    like: Leaf | None = None,
) -> FactRows:
    """The rows of `fact` that the query's conditions admit, in no order.

    The SELECT has `keys` under their names, the fact's `columns`, and the argument of each leaf in
    `values`, which is empty where the leaf's filters reject the row. A row comes once for each
    member that it has of a many-to-many key. With `like`, only the rows that this leaf reads are given.
    """
    statement = Statement(catalog)
    splitter = Splitter(catalog, query.facts, whole_periods=query.whole_periods)
    render_picks(statement, query.picks, splitter.picks(query))
    # Under a time function the dates shown are the rows' own, and not the cell's.
    read = {key: Key(key.owner, key.column, of_facts=True) if like and like.frame else key for key in keys}
    branch = splitter.branch(fact, [like] if like else [], list(read.values()), query.conditions, query.keys)
    cells = Cells(keys=tuple(read.values()), groupings=(frozenset(read.values()),), branches=(), masked=False)
    reading = Reading(statement, branch, cells, row_filters(branch, like) if like else ())
    own = {identifier(name): reading.scan.own(name) for name in columns}
    own |= {identifier(name): reading.value(leaf) for name, leaf in (values or {}).items()}
    source = reading.spread(own)
    listed = [f"{reading.key(inner)} AS {column(key)}" for key, inner in read.items()]
    listed += [f"facts.{name}" for name in own]
    listed += [f"{' * '.join(reading.weights)} AS {WEIGHT}"] if reading.weights else []
    return FactRows(
        statement.finish(select(listed, source)), frozenset(statement.tables), bool(reading.weights)
    )
