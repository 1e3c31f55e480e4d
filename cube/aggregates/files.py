"""Writing an aggregate's rows to the store."""

from collections.abc import Sequence

import msgspec

from starlode.cube.aggregates.lattice import Coordinate, Lattice
from starlode.cube.aggregates.stored import State
from starlode.cube.functions import is_integer
from starlode.cube.levels import Key
from starlode.warehouse.quoting import identifier, identifiers
from starlode.warehouse.store.draft import Draft
from starlode.warehouse.store.manifest import Table, layout_of

FOLDER = "aggregates"

_NARROW_DIGITS = 18  # a decimal of no more is a 64-bit integer, and adds up several times faster


def write_rows(
    draft: Draft, lattice: Lattice, levels: Sequence[Coordinate], states: Sequence[State], rows: str
) -> Table:
    """Write the held table `rows`, sorted so that a filter on its first levels skips most of it."""
    columns = {c.name: lattice.catalog.type_of(c.key or Key(lattice.fact, c.name)) for c in levels}
    order = f" ORDER BY {identifiers(columns)}" if columns else ""
    sums = [state for state in states if state.function == "sum"]
    measured = ", ".join(
        ["count(*)", *(f"coalesce(max(abs({identifier(state.name)})), 0)" for state in sums)]
    )
    [(count, *largest)] = draft.fetch(f"SELECT {measured} FROM {rows}")
    magnitudes = dict(zip(sums, largest, strict=True))
    columns |= {state.name: _type(state, lattice, magnitudes.get(state, 0)) for state in states}
    typed = [f"CAST({identifier(s.name)} AS {columns[s.name]}) AS {identifier(s.name)}" for s in states]
    select = f"SELECT * REPLACE ({', '.join(typed)}) FROM {rows}{order}"
    if draft.cluster and count:
        [file] = draft.write_parts(FOLDER, select, files=1)
    else:
        file = draft.write(FOLDER, select)
    # Member codes are written as the text that they stand for, in half the time that a cast would take.
    return Table(columns=columns, files=(msgspec.structs.replace(file, layout=layout_of(columns)),))


def wider(kind: str, other: str) -> str:
    """The type of a column that two files hold."""
    return other if other.startswith("DECIMAL(38") else kind


def _type(state: State, lattice: Lattice, magnitude: float) -> str:
    kind = lattice.types[state.column] if state.column else "BIGINT"
    if state.function != "sum":
        return "BIGINT" if state.function == "count" else kind
    if not is_integer(kind) and not kind.startswith("DECIMAL"):
        return "DOUBLE"
    scale = 0 if is_integer(kind) else int(kind.rstrip(")").rpartition(",")[2])
    if scale > _NARROW_DIGITS or magnitude >= 10 ** (_NARROW_DIGITS - scale):
        return f"DECIMAL(38,{scale})"
    return "BIGINT" if is_integer(kind) else f"DECIMAL({_NARROW_DIGITS},{scale})"
