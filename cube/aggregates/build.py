"""Building aggregates, each from the smallest table that holds its grain, on integer member codes."""

from collections.abc import Collection, Mapping, Sequence

from starlode.cube.aggregates.files import write_rows
from starlode.cube.aggregates.lattice import Lattice
from starlode.cube.aggregates.stored import Aggregate, Grain, State, table_name
from starlode.cube.aggregates.summaries import Summary
from starlode.cube.engine import coded
from starlode.cube.plan import Source
from starlode.warehouse.progress import progress
from starlode.warehouse.quoting import identifier, identifiers
from starlode.warehouse.store.draft import Draft
from starlode.warehouse.store.manifest import Table


def build(
    draft: Draft,
    lattice: Lattice,
    selects: Mapping[str, str],
    states: Sequence[State],
    wanted: Collection[Grain],
    existing: Mapping[Aggregate, Table],
) -> dict[Grain, Table]:
    """`selects` reads the star's tables. `existing` are up to date, and may serve as parents."""
    if not wanted:
        return {}
    connection, fact = draft.connection, lattice.table.table
    connection.execute("CREATE SCHEMA building; SET schema = 'building'")
    tables = {**selects, **_coded_dimensions(draft, lattice, selects, frozenset().union(*wanted))}
    parents = {aggregate.grain: aggregate.source(table) for aggregate, table in existing.items()}
    tables |= {aggregate.table: draft.select(table) for aggregate, table in existing.items()}
    built = {}
    with progress(f"Summarising {lattice.fact}", total=len(wanted)) as task:
        for grain in sorted(wanted, key=len, reverse=True):  # a parent has more in its grain than its child
            holding = [source for finer, source in parents.items() if grain <= finer]
            parent = min(holding, key=lambda source: source.rows, default=Source(table=fact, rows=0))
            name = table_name(lattice.fact, grain)
            rows = identifier(f"rows_{name}")
            columns = lattice.columns(grain)
            connection.execute(
                f"CREATE TABLE {rows} AS {Summary(lattice, parent, tables).grouped(columns, states)}"
            )
            built[grain] = write_rows(draft, lattice, columns, states, rows)
            parents[grain] = Aggregate(table=name, grain=grain).source(built[grain])
            tables[name] = f"FROM {rows}"
            task.advance()
    connection.execute("RESET schema; DROP SCHEMA building CASCADE")
    return built


def _coded_dimensions(
    draft: Draft, lattice: Lattice, selects: Mapping[str, str], used: Grain
) -> dict[str, str]:
    """The dimensions in memory, with just the columns that are used."""
    catalog, wanted = lattice.catalog, dict[str, dict[str, str]]()
    for coordinate in lattice.coordinates.values():
        if coordinate.key and coordinate.link and coordinate.name in used:
            dimension = catalog.star.dimensions[coordinate.link.dimension]
            columns = wanted.setdefault(dimension.table, {dimension.key_column: "INTEGER"})
            columns[coordinate.key.column] = catalog.type_of(coordinate.key)
    found = {}
    for table, columns in wanted.items():
        plain, held = identifier(f"plain_{table}"), identifier(f"coded_{table}")
        draft.connection.execute(
            f"CREATE VIEW {plain} AS SELECT {identifiers(columns)} FROM ({selects[table]})"
        )
        draft.connection.execute(f"CREATE TABLE {held} AS {coded(draft.connection, plain, columns)}")
        found[table] = f"FROM {held}"
    return found
