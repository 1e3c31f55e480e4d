"""The SQL that summarises a fact, or a finer aggregate of it, to a grain."""

from collections.abc import Callable, Sequence

from starlode.cube.aggregates.lattice import Coordinate, Lattice
from starlode.cube.aggregates.stored import State
from starlode.cube.plan import Branch, Source
from starlode.cube.rendering.scans import Scan
from starlode.cube.rendering.statement import Statement, select
from starlode.warehouse.quoting import identifier


class Summary:
    """A SELECT over `source`, in which each table is read through the SELECT that `read` gives for it."""

    def __init__(self, lattice: Lattice, source: Source, read: Callable[[str], str]) -> None:
        self._read = read
        self._statement = Statement(lattice.catalog)
        self._scan = Scan(
            self._statement, Branch(fact=lattice.fact, leaves=(), keys=(), conditions=(), source=source)
        )

    def column(self, coordinate: Coordinate) -> str:
        return self._scan.key(coordinate.key) if coordinate.key else self._scan.own(coordinate.name)

    def select(self, columns: Sequence[str], *clauses: str) -> str:
        sql = select(columns, self._scan.clauses(()), *clauses)
        for table in sorted(self._statement.tables):
            self._statement.define(identifier(table), self._read(table))
        return self._statement.finish(sql)

    def grouped(self, columns: Sequence[Coordinate], states: Sequence[State], sign: str = "") -> str:
        """A row for each cell. With a minus `sign`, one that takes the cell's facts away."""
        levels = [f"{self.column(c)} AS {identifier(c.name)}" for c in columns]
        values = [
            f"{sign}{self._scan.state(state.function, state.column)} AS {identifier(state.name)}"
            for state in states
        ]
        return self.select([*levels, *values], self._scan.group_by_all())
