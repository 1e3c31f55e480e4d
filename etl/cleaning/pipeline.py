"""A source's rows part-way through cleaning: a SELECT that each step wraps in another."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import duckdb
import msgspec

from starlode.etl.cleaning.fitted import Fit, Values
from starlode.etl.engine import Engine
from starlode.etl.feed import find_column
from starlode.etl.lineage import LINEAGE
from starlode.warehouse.connection import reason
from starlode.warehouse.errors import ModelError, UsageError, suggest
from starlode.warehouse.model.model import ModelFile, Place
from starlode.warehouse.quoting import identifier, identifiers
from starlode.warehouse.text import counted

Effect = Literal["changed", "flagged", "filtered out", "rejected", "added"]


@dataclass(frozen=True)
class Step:
    """What one step did to the rows of one load."""

    column: str | None
    name: str
    count: int
    effect: Effect

    def __str__(self) -> str:
        things = counted(self.count, "value" if self.effect == "changed" else "row")
        return f"{self.name}{f' on {self.column}' if self.column else ''}: {things} {self.effect}"


@dataclass(frozen=True)
class Change:
    """A column's new value. It affects the rows where it differs, unless `affects` says which."""

    sql: str
    affects: str | None = None


class Pipeline:
    """A step marks the rows that it affects in a hidden column, so that one scan counts many steps."""

    def __init__(
        self,
        engine: Engine,
        model_file: ModelFile,
        place: Place,
        rows: str,
        recorded: Mapping[str, Fit],
        *,
        count: bool,
    ) -> None:
        self.sql = rows
        self.fits: dict[str, Fit] = {}
        self.steps: list[Step] = []
        self.rejects: list[str] = []
        self._engine, self._model_file, self._place = engine, model_file, place
        self._recorded, self._count = recorded, count
        self._marks: dict[str, tuple[str | None, str, Effect]] = {}
        self._types: dict[str, str] | None = None

    @property
    def types(self) -> dict[str, str]:
        """Each column's type, without the hidden ones."""
        if self._types is None:
            described = self.describe(self.sql)
            self._types = {row[0]: row[1] for row in described if row[0] not in (*LINEAGE, *self._marks)}
        return self._types

    def find(self, name: str) -> str | None:
        return find_column(name, self.types)

    def column(self, name: str, *place: str) -> str:
        """The column that the model calls `name` at `place`."""
        if (column := self.find(name)) is None:
            raise self.error(place, f"{self._place[1]} has no column {name!r}.", suggest(name, self.types))
        return column

    def columns(self, names: Iterable[str], *place: str) -> list[str]:
        return list(dict.fromkeys(self.column(name, *place) for name in names))

    def new_column(self, name: str, *place: str) -> str:
        if name.startswith("_") or self.find(name):
            message = f"This step would add a column {name!r}, but that name is taken."
            raise self.error(place, message, "Choose another name, or `drop` the source's column.")
        return name

    def error(self, place: Place, message: str, hint: str | None = None) -> ModelError:
        return self._model_file.error((*self._place, *place), message, hint)

    @contextmanager
    def at(self, *place: str) -> Iterator[None]:
        """Report SQL that the user wrote, and that cannot run, at its line of the model."""
        try:
            yield
        except UsageError as error:
            raise self.error(place, error.message, error.hint) from None
        except (duckdb.ProgrammingError, duckdb.DataError) as error:
            raise self.error(place, f"This cannot be applied to {self._place[1]}: {reason(error)}") from None

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self._engine.fetch(sql)

    def describe(self, sql: str) -> list[tuple[Any, ...]]:
        """Each column's name and type. No row is read."""
        return self._engine.connection.execute(f"DESCRIBE {sql}").fetchall()

    def fit(self, key: str, rule: object, estimate: Callable[[], Iterable[Iterable[object]]]) -> Values:
        """The values recorded under `rule`, or else those that `estimate` finds (none, without rows)."""
        digest = hashlib.sha256(msgspec.json.encode(rule)).hexdigest()[:16]
        fit = self._recorded.get(key)
        if fit is None or fit.rule != digest:
            values = tuple(tuple(None if v is None else str(v) for v in row) for row in estimate())
            fit = Fit(digest, values)
        if fit.values:
            self.fits[key] = fit
        return fit.values

    def select(self, columns: str, rest: str = "") -> None:
        self.sql, self._types = f"SELECT {columns} FROM ({self.sql}) {rest}".rstrip(), None

    def change(self, step: str, changes: Mapping[str, Change]) -> None:
        if not changes:
            return
        replaced, marks = [], []
        for column, change in changes.items():
            name = identifier(column)
            replaced.append(f"{change.sql} AS {name}")
            affects = change.affects or f"{change.sql} IS DISTINCT FROM {name}"
            marks.append(f"{affects} AS {self._mark(column, step, 'changed')}")
        self.select(f"* REPLACE ({', '.join(replaced)}), {', '.join(marks)}")

    def flag(self, step: str, column: str | None, flag: str, condition: str) -> None:
        self.select(f"*, {condition} AS {identifier(flag)}")
        self.select(f"*, {identifier(flag)} AS {self._mark(column, step, 'flagged')}")

    def remove(
        self,
        step: str,
        column: str | None,
        condition: str,
        effect: Effect = "filtered out",
        *,
        is_costly: bool = False,
    ) -> None:
        """Leave out the rows where `condition` is true."""
        mark = self._mark(column, step, effect)
        self.select(f"*, {condition} AS {mark}")
        if is_costly:
            self.hold()
        self._settle(f"WHERE {mark} IS NOT TRUE")

    def multiply(self, step: str, factor: int) -> None:
        """Count the rows that the next step adds by making `factor` of each."""
        if self._count:
            [(rows,)] = self.fetch(f"SELECT count(*) FROM ({self.sql})")
            self.steps.append(Step(None, step, rows * (factor - 1), "added"))

    def hold(self) -> None:
        """Work out the rows once, so that later scans need not repeat a costly step.

        Rows that are not counted are those of earlier loads, which may never be scanned at all.
        """
        if self._count:
            table, _ = self._engine.temporary(self.sql)
            self.sql = f"SELECT * FROM {table}"

    def finish(self) -> None:
        if self._marks:
            self._settle("")

    def _mark(self, column: str | None, step: str, effect: Effect) -> str:
        mark = f"_step_{len(self._marks)}"
        self._marks[mark] = (column, step, effect)
        return mark

    def _settle(self, where: str) -> None:
        """Count the marks, before any row that bears one is left out."""
        if self._count:
            counts = ", ".join(f"count(*) FILTER ({mark})" for mark in self._marks)
            [found] = self.fetch(f"SELECT {counts} FROM ({self.sql})")
            self.steps += [
                Step(column, step, count, effect)
                for (column, step, effect), count in zip(self._marks.values(), found, strict=True)
            ]
        self.select(f"* EXCLUDE ({identifiers(self._marks)})", where)
        self._marks = {}
