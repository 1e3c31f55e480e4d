"""Cuboids: the sets of cells that roll up the same axes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from starlode.mining.cubing.members import ranks
from starlode.mining.cubing.question import Question, Term
from starlode.mining.kernels import Array
from starlode.warehouse.progress import progress
from starlode.warehouse.quoting import identifier, identifiers

MAX_AXES = 60  # one bit of a word for each


@dataclass(frozen=True)
class Cuboids:
    codes: Sequence[Array]  # of the cells
    of_cells: Array
    kept: Array  # [cuboid, axis]: whether its cells have a member there

    @classmethod
    def of(cls, codes: Sequence[Array]) -> "Cuboids":
        masks = np.zeros(len(codes[0]), np.int64)
        for column in reversed(codes):
            masks += masks + (column >= 0)
        of_cells, distinct = ranks(pa.chunked_array([masks]))
        return cls(codes, of_cells, (distinct.to_numpy()[:, None] >> np.arange(len(codes))) & 1 == 1)


def group_by_cuboid(
    question: Question, cuboids: Cuboids, members: Sequence[pa.Table], terms: Sequence[Term]
) -> list[pa.ChunkedArray]:
    """Each cell's value of terms that cannot be merged, from one GROUP BY for each cuboid that has cells."""
    names = [f"term_{number}" for number in range(len(terms))]
    if not len(cuboids.kept):
        return list(question.cuboid((), terms).select("*", "LIMIT 0").fetch().columns)
    parts = []
    by_cuboid = np.argsort(cuboids.of_cells, kind="stable")
    groups = np.split(by_cuboid, np.cumsum(np.bincount(cuboids.of_cells))[:-1])
    with progress("Computing the other measures", len(groups)) as task:
        for kept, places in zip(cuboids.kept, groups, strict=True):
            keys: dict[str, pa.ChunkedArray] = {}
            for axis in np.flatnonzero(kept).tolist():
                own = members[axis].take(cuboids.codes[axis][places])
                keys |= dict(zip(own.column_names, own.columns, strict=True))
            grouped = question.cuboid(list(keys), terms)
            cells = grouped.share(pa.table({**keys, "_place": places}))
            same = [f"cells.{key} IS NOT DISTINCT FROM cuboid.{key}" for key in map(identifier, keys)]
            sql = (
                f"SELECT {identifiers(names)} FROM {cells} AS cells"
                f" LEFT JOIN ({grouped.sql}) AS cuboid({identifiers([*keys, *names])})"
                f" ON {' AND '.join(same) or 'TRUE'} ORDER BY _place"
            )
            parts.append(replace(grouped, sql=sql).fetch())
            task.advance()
    return list(pa.concat_tables(parts).take(np.argsort(by_cuboid)).columns)
