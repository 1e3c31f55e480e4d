"""Building aggregates, each from the smallest table that holds its grain, on integer member codes."""

from collections.abc import Collection, Mapping, Sequence

from starlode.cube.aggregates.files import write_rows
from starlode.cube.aggregates.lattice import Lattice
from starlode.cube.aggregates.stored import Aggregate, Grain, State, table_name
from starlode.cube.aggregates.summaries import Summary
from starlode.cube.codes import GROUP_ON_CODES, coded
from starlode.cube.plan import Source
from starlode.warehouse.progress import progress
from starlode.warehouse.quoting import identifier, identifiers
from starlode.warehouse.store.draft import Draft
from starlode.warehouse.store.manifest import Table
from starlode.warehouse.store.snapshot import Snapshot


def build(
    draft: Draft,
    lattice: Lattice,
    loaded: Snapshot,
    states: Sequence[State],
    wanted: Collection[Grain],
    existing: Mapping[Aggregate, Table],
) -> dict[Grain, Table]:
    """`existing` are up to date, and may serve as parents."""
    if not wanted:
        return {}
    connection, fact = draft.connection, lattice.table.table
    connection.execute(f"CREATE SCHEMA building; SET schema = 'building'; {GROUP_ON_CODES}")
    tables = {} if draft.cluster else _coded_dimensions(draft, lattice, loaded, frozenset().union(*wanted))
    parents = {aggregate.grain: aggregate.source(table) for aggregate, table in existing.items()}
    tables |= {aggregate.table: draft.select(table) for aggregate, table in existing.items()}
    built: dict[Grain, Table] = {}
    with progress(f"Summarising {lattice.fact}", total=len(wanted)) as task:
        for grain in sorted(wanted, key=len, reverse=True):  # a parent has more in its grain than its child
            holding = [source for finer, source in parents.items() if grain <= finer]
            parent = min(holding, key=lambda source: source.rows, default=Source(table=fact, rows=0))
            name = table_name(lattice.fact, grain)
            rows = f"rows_{len(built)}"
            columns = lattice.columns(grain)
            summary = Summary(lattice, parent, lambda table: tables.get(table) or loaded.select(table))
            draft.hold(rows, summary.grouped(columns, states))
            built[grain] = write_rows(draft, lattice, columns, states, rows)
            parents[grain] = Aggregate(table=name, grain=grain).source(built[grain])
            tables[name] = f"FROM {rows}"
            task.advance()
    connection.execute("RESET disabled_optimizers; RESET schema; DROP SCHEMA building CASCADE")
    return built


def _coded_dimensions(draft: Draft, lattice: Lattice, loaded: Snapshot, used: Grain) -> dict[str, str]:
    """The dimensions in memory, with just the columns that are used."""
    catalog, wanted = lattice.catalog, dict[str, dict[str, str]]()
    for coordinate in lattice.coordinates.values():
        if coordinate.key and coordinate.link and coordinate.name in used:
            dimension = catalog.star.dimensions[coordinate.link.dimension]
            columns = wanted.setdefault(dimension.table, {dimension.key_column: "INTEGER"})
            columns[coordinate.key.column] = catalog.type_of(coordinate.key)
    found = {}
    for table, columns in wanted.items():
        plain, held = f"plain_{table}", identifier(f"coded_{table}")
        draft.connection.execute(
            f"CREATE VIEW {identifier(plain)} AS SELECT {identifiers(columns)} FROM ({loaded.select(table)})"
        )
        draft.connection.execute(f"CREATE TABLE {held} AS {coded(draft.connection, plain, columns)}")
        found[table] = f"FROM {held}"
    return found
