"""What an analysis gives: a main table, others beside it, and words for its numbers."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from starlode.warehouse.charts.chart import Chart
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.results.result import Field, Result
from starlode.warehouse.store.manifest import SavedLevel

Column = tuple[Field, Any]  # the values are anything that Arrow takes


class Analysis(Result):
    """The part that was asked for, and the way to the others. Each is computed when first wanted."""

    def __init__(
        self,
        method: str,
        parts: Mapping[str, Callable[[], Result]],
        show: str | None,
        notes: Iterable[str],
        *,
        kept: str | None = None,
        level: SavedLevel | None = None,
        features: Sequence[str] = (),
        subject: str = "",
    ) -> None:
        """`kept` is the part that is saved, if not the one shown; `level` says how it then groups members.

        `subject` is the measure explained or what is predicted, for the title of a chart.
        """
        self.subject = subject
        self.method, self.level, self.features = method, level, tuple(features)
        self.parts = tuple(parts)
        self.shown = show or self.parts[0]
        self._kept, self._makers = kept or self.shown, parts
        self._made: dict[str, Result] = {}
        main = self.part(self.shown)
        super().__init__(main.arrow_table(), main.fields, dict.fromkeys((*notes, *main.notes)))

    def part(self, name: str) -> Result:
        if name not in self._makers:
            raise UsageError(f"There is no table {name!r} to show.", hint=suggest(name, self.parts))
        if name not in self._made:
            self._made[name] = self._makers[name]()
        return self._made[name]

    def chart(self) -> Chart:
        from starlode.mining.charts import CHARTS

        return CHARTS[self.method](self, self.subject) if self.method in CHARTS else super().chart()

    def kept(self) -> Result:
        """The part that `save` stores."""
        return self.part(self._kept)


def tabulate(columns: Sequence[Column], notes: Iterable[str] = ()) -> Result:
    """NaN becomes empty. Of two columns with one name the later keeps it, since ours come last."""
    fields, taken = [], set()
    for field, _ in reversed(columns):
        name = field.name
        while name.casefold() in taken:
            name = f"source_{name}"
        taken.add(name.casefold())
        fields.append(Field(name, field.kind, field.format))
    arrays = []
    for field, values in columns:
        array = values if isinstance(values, pa.Array | pa.ChunkedArray) else _array(values)
        if pa.types.is_null(array.type):
            array = array.cast(pa.float64() if field.kind == "measure" else pa.string())
        arrays.append(array)
    fields.reverse()
    return Result(pa.table(arrays, [field.name for field in fields]), fields, notes)


def _array(values: Any) -> pa.Array:
    if isinstance(values, list | tuple):
        return pa.array([None if value != value else value for value in values])
    return pa.array(values, mask=values != values if values.dtype.kind == "f" else None)


def tabulate_rows(
    fields: Sequence[Field], rows: Sequence[Sequence[Any]], notes: Iterable[str] = ()
) -> Result:
    return tabulate([(field, [row[place] for row in rows]) for place, field in enumerate(fields)], notes)


def number(name: str, format: str | None = None) -> Field:
    return Field(name, "measure", format)


def spoken(value: float) -> str:
    """A number within a sentence: three digits, or all of its whole part."""
    if not math.isfinite(value) or 0 < abs(value) < 1e-4 or abs(value) >= 1e15:
        return f"{value:.3g}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def listed(names: Sequence[str], most: int = 8) -> str:
    """`a, b and c`."""
    names = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def check_choice(option: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise UsageError(f"{value!r} is not a choice.", hint=suggest(str(value), choices), location=option)


def check_seed(seed: int) -> None:
    if not isinstance(seed, int) or not 0 <= seed < 2**32:
        raise UsageError(f"{seed!r} is not a whole number from 0 to {2**32 - 1}.", location="--seed")
